"""A tree's probabilities, by batch or stepwise expectation-maximisation."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from topicsmith.binary.passes import settle
from topicsmith.binary.presence import summed
from topicsmith.binary.tree.growing import grow_tree
from topicsmith.binary.tree.hierarchy import oriented
from topicsmith.binary.tree.inference import Tree
from topicsmith.binary.tree.moving import move_words
from topicsmith.binary.tree.partners import N_CLOSEST, Partners
from topicsmith.corpus.tokens import Tokens
from topicsmith.engine.priors import Floats
from topicsmith.storage.checkpoint import remembered
from topicsmith.storage.trees import Arrays, shaped

_LEAST_BATCH, _MOST_BATCHES = 500, 100
_STEPWISE_FROM = 100_000  # documents
_N_MOVES, _SWEEPS_PER_MOVE = 2, 4
_TOLERANCE = 3e-5
_DECAY = 0.75
_PSEUDO_COUNT = 0.1  # in every cell
_SHRINKAGE = 2.0  # documents in which a node is independent of its parent


def fit_tree(
    present: Tokens,
    n_top: int,
    max_island: int,
    inference: str,
    n_sweeps: int | None,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> tuple[Tree, int]:
    """Grow a tree and fit it. Also returns how many sweeps EM took on the final structure."""
    stepwise = inference == "stepwise" or (inference == "auto" and len(present) >= _STEPWISE_FROM)

    n_words = len(present.vocabulary)

    def fitted(tree: Tree, n_sweeps: int | None) -> tuple[Tree, int]:
        em = partial(stepwise_em, rng) if stepwise else batch_em
        return settle(partial(em, tree, present, n_jobs), n_sweeps, _TOLERANCE, rng)

    def grown() -> tuple[Tree, Any]:
        partners = Partners(present, n_words, n_jobs)
        return grow_tree(partners, n_top, max_island, n_jobs), partners.closest

    def restore_grown(saved: list[Any]) -> tuple[Tree, Any]:
        closest = shaped(saved[1], (n_words, N_CLOSEST), np.int64, 0, n_words - 1)
        return restore(saved[0]), closest

    def moved(tree: Tree) -> Tree:
        tree = fitted(tree, 1 if stepwise else _SWEEPS_PER_MOVE)[0]
        parents, counts = move_words(tree, present, closest, n_jobs)
        return _maximise(replace(tree, parents=parents), counts)

    restore = partial(Tree.from_arrays, n_words=n_words)
    tree, closest = remembered("grown", grown, restore_grown, lambda x: [x[0].arrays(), x[1]])
    for _ in range(_N_MOVES):
        tree = remembered("moved", partial(moved, tree), restore, Tree.arrays, rng)
    tree, n_sweeps = fitted(tree, n_sweeps)
    return oriented(tree), n_sweeps


def batch_em(
    tree: Tree, present: Tokens, n_jobs: int | None, carried: Arrays
) -> Iterator[tuple[Tree, float]]:
    """For each pass: the new tree, and the log-likelihood of the one before."""
    counts, log_likelihood = expect(tree, present, n_jobs)
    carried["counts"] = counts
    while True:
        yield _maximise(tree, counts), log_likelihood
        counts[:], log_likelihood = expect(_maximise(tree, counts), present, n_jobs)


def stepwise_em(
    rng: np.random.Generator, tree: Tree, present: Tokens, n_jobs: int | None, carried: Arrays
) -> Iterator[tuple[Tree, float]]:
    """The same, updating after each small batch: its counts are blended in with a weight of
    (step + 2)^-0.75 (Liang and Klein 2009)."""
    n_batches = min(-(-len(present) // _LEAST_BATCH), _MOST_BATCHES)
    counts, step = expect(tree, present, n_jobs)[0], np.zeros((), np.uint32)
    carried |= {"counts": counts, "step": step}
    while True:
        total = 0.0
        for rows in np.array_split(rng.permutation(len(present)), n_batches):
            tree = _maximise(tree, counts)
            found, log_likelihood = expect(tree, present.take(rows), n_jobs)
            counts += (int(step) + 2) ** -_DECAY * (found * (len(present) / len(rows)) - counts)
            step += 1
            total += log_likelihood
        yield _maximise(tree, counts), total


def expect(tree: Tree, present: Tokens, n_jobs: int | None) -> tuple[Floats, float]:
    """Expected counts, nodes x parent's state x own state, and the log-likelihood."""

    def infer(block: Tokens) -> tuple[Floats, Floats]:
        beliefs = tree.infer(block)
        return beliefs.visited, beliefs.log_likelihoods.sum()

    visited, log_likelihood = summed(infer, present, n_jobs)
    return tree.expected_counts(visited, len(present)), float(log_likelihood)


def _maximise(tree: Tree, counts: Floats) -> Tree:
    share = (counts[:, :1, 1] + counts[:, 1:, 1]) / counts[0].sum()
    hits = counts[:, :, 1] + _PSEUDO_COUNT + _SHRINKAGE * share
    on = hits / (counts[:, :, 0] + counts[:, :, 1] + 2 * _PSEUDO_COUNT + _SHRINKAGE)
    on[0, 1] = on[0, 0]
    return replace(tree, on=on)
