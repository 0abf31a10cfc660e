"""A tree's probabilities, by batch or stepwise expectation-maximisation."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from topicsmith.binary.passes import settle
from topicsmith.binary.presence import summed
from topicsmith.binary.tree.growing import grow_tree
from topicsmith.binary.tree.hierarchy import oriented
from topicsmith.binary.tree.inference import Tree
from topicsmith.binary.tree.moving import move_words
from topicsmith.binary.tree.partners import Partners
from topicsmith.corpus.tokens import Tokens
from topicsmith.engine.priors import Floats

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

    def passes(tree: Tree) -> Iterator[tuple[Tree, float]]:
        return (
            stepwise_em(tree, present, rng, n_jobs) if stepwise else batch_em(tree, present, n_jobs)
        )

    partners = Partners(present, len(present.vocabulary), n_jobs)
    tree = grow_tree(partners, n_top, max_island, n_jobs)
    for _ in range(_N_MOVES):
        tree = settle(passes(tree), 1 if stepwise else _SWEEPS_PER_MOVE, _TOLERANCE)[0]
        parents, counts = move_words(tree, present, partners.closest, n_jobs)
        tree = _maximise(replace(tree, parents=parents), counts)
    tree, n_sweeps = settle(passes(tree), n_sweeps, _TOLERANCE)
    return oriented(tree), n_sweeps


def batch_em(tree: Tree, present: Tokens, n_jobs: int | None) -> Iterator[tuple[Tree, float]]:
    """For each pass: the new tree, and the log-likelihood of the one before."""
    while True:
        counts, log_likelihood = expect(tree, present, n_jobs)
        tree = _maximise(tree, counts)
        yield tree, log_likelihood


def stepwise_em(
    tree: Tree, present: Tokens, rng: np.random.Generator, n_jobs: int | None
) -> Iterator[tuple[Tree, float]]:
    """The same, updating after each small batch: its counts are blended in with a weight of
    (step + 2)^-0.75 (Liang and Klein 2009)."""
    n_batches = min(-(-len(present) // _LEAST_BATCH), _MOST_BATCHES)
    counts, steps = expect(tree, present, n_jobs)[0], count()
    while True:
        total = 0.0
        for rows in np.array_split(rng.permutation(len(present)), n_batches):
            tree = _maximise(tree, counts)
            found, log_likelihood = expect(tree, present.take(rows), n_jobs)
            counts += (next(steps) + 2) ** -_DECAY * (found * (len(present) / len(rows)) - counts)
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
