"""A tree's latents as topics: their levels, sizes and words."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from topicsmith.binary.tree.inference import Tree
from topicsmith.binary.words import distinctive
from topicsmith.corpus.tokens import Ids, Offsets
from topicsmith.engine.priors import Floats


def oriented(tree: Tree) -> Tree:
    """The same distribution, with each latent on in the state that has more of its words."""
    latents, _, chances = _descendants(tree)
    flip = np.bincount(latents, chances[:, 1] - chances[:, 0], len(tree.parents)) < 0
    on = np.where(flip[tree.parents, None], tree.on[:, ::-1], tree.on)
    return replace(tree, on=np.where(flip[:, None], 1 - on, on))


def sizes(tree: Tree) -> Floats:
    """Each node's probability of being on."""
    found = np.zeros(len(tree.parents))
    off_on, n_latents = tree.on.T, tree.n_latents
    for node in (*range(n_latents), slice(n_latents, None)):
        above = found[tree.parents[node]]
        found[node] = (1 - above) * off_on[0, node] + above * off_on[1, node]
    return found


def levels(tree: Tree) -> Offsets:
    """By latent: 1 if it has only words under it, and otherwise one more than its highest child."""
    found = np.ones(tree.n_latents, dtype=np.int64)
    for latent in range(tree.n_latents - 1, tree.n_top - 1, -1):
        parent = tree.parents[latent]
        found[parent] = max(found[parent], found[latent] + 1)
    return found


def outline(tree: Tree, tops: Iterable[int], depth: int | None) -> list[int]:
    """`tops` and the latents under them, each followed by its children, to `depth` generations."""
    children: list[list[int]] = [[] for _ in range(tree.n_latents)]
    for latent in range(tree.n_top, tree.n_latents):
        children[tree.parents[latent]].append(latent)
    found, waiting = [], [(top, 1) for top in tops][::-1]
    while waiting:
        latent, generation = waiting.pop()
        found.append(latent)
        if generation != depth:
            waiting += [(child, generation + 1) for child in reversed(children[latent])]
    return found


def topic_words(tree: Tree, n_topics: int, n_words: int) -> list[Offsets]:
    """For each of the first latents: the words under it that it raises most."""
    latents, words, chances = _descendants(tree)
    order, share = np.argsort(latents, kind="stable"), sizes(tree)[tree.n_latents :]
    groups = np.split(order, np.searchsorted(latents[order], np.arange(1, n_topics + 1)))[:-1]
    return [words[own][distinctive(chances[own, 1], share[words[own]], n_words)] for own in groups]


def _descendants(tree: Tree) -> tuple[Ids, Offsets, Floats]:
    """Each pair of a latent and a word under it, with p(word present | the latent's state)."""
    latents, chances = tree.parents[tree.n_latents :], tree.on[tree.n_latents :]
    words: Offsets = np.arange(len(latents))
    found: list[tuple[Any, ...]] = []
    while len(words):
        found.append((latents, words, chances))
        latents, words, chances = (part[latents >= tree.n_top] for part in found[-1])
        chances = chances[:, :1] * (1 - tree.on[latents]) + chances[:, 1:] * tree.on[latents]
        latents = tree.parents[latents]
    latents, words, chances = map(np.concatenate, zip(*found, strict=True))
    return latents, words, chances
