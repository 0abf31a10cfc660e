"""Groups of words that are more closely linked to each other than to the rest."""

from collections import defaultdict
from typing import Any

import numpy as np

from topicsmith.corpus.tokens import Offsets
from topicsmith.deferred import sparse

LEAST_SHARE = 0.002  # smaller groups are pooled


def word_groups(links: Any, frequency: Offsets) -> Offsets:
    """Each word's group, from a symmetric sparse matrix of the links' weights.

    Groups are numbered from the largest by frequency, and the pool of small ones comes last.
    """
    groups = _louvain(links)
    shares = np.bincount(groups, frequency) / frequency.sum()
    is_large = (shares >= LEAST_SHARE) & (np.bincount(groups) > 1)
    ranks = np.argsort(np.argsort(np.where(is_large, -shares, 0), kind="stable"))
    return np.asarray(np.minimum(ranks, is_large.sum())[groups])


def _louvain(links: Any) -> Offsets:
    """Raise the modularity by moving nodes, merge each group to a node, and go round again.

    This is the method of Blondel et al. (2008).
    """
    groups = np.arange(links.shape[0])
    while True:
        names, moved = np.unique(_move_nodes(links), return_inverse=True)
        if len(names) == len(moved):
            return groups
        members = sparse.csr_array((np.ones(len(moved)), (np.arange(len(moved)), moved)))
        groups, links = moved[groups], (members.T @ links @ members).tocsr()


def _move_nodes(links: Any) -> list[int]:
    starts, others, weights = (part.tolist() for part in (links.indptr, links.indices, links.data))
    strength = links.sum(axis=1).tolist()
    group, mass, total = list(range(len(strength))), list(strength), sum(strength)
    moving = total > 0
    while moving:
        moving = False
        for node, own in enumerate(strength):
            pull: dict[int, float] = defaultdict(float)
            for i in range(starts[node], starts[node + 1]):
                if others[i] != node:
                    pull[group[others[i]]] += weights[i]
            best = home = group[node]
            mass[home] -= own
            # The margin keeps rounding from moving a node back and forth.
            most = pull[home] - own * mass[home] / total + 1e-9 * own
            for other, weight in pull.items():
                if (rise := weight - own * mass[other] / total) > most:
                    best, most = other, rise
            group[node], moving = best, moving or best != home
            mass[best] += own
    return group
