"""Finding documents that are copies of each other, such as retweets."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsmith.corpus.tokens import Offsets, Tokens, offsets, ranges
from topicsmith.likelihood.scores import document_keys

_LEAST_SHARED = 0.6  # of the longer document's runs of three words
_ROUNDS = 8  # each finds a pair that shares three quarters of them with probability 0.36


def families(tokens: Tokens) -> Offsets:
    """A number for each document, shared by those with the same words or mostly the same text."""
    from scipy.sparse.csgraph import connected_components  # slow to import

    first, second = np.hstack([_same(document_keys(tokens, 0)), *_nearly_same(tokens)])
    links = sparse.coo_array((np.ones(len(first)), (first, second)), (len(tokens), len(tokens)))
    return np.asarray(connected_components(links, directed=False)[1], dtype=np.int64)


def _same(keys: NDArray[Any]) -> Offsets:
    """Two rows: each repeat of a key, and where that key first stands."""
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    repeats = np.flatnonzero(first[which] != np.arange(len(keys)))
    return np.array([repeats, first[which][repeats]])


def _nearly_same(tokens: Tokens) -> list[Offsets]:
    """Pairs proposed by MinHash over runs of three words, and then checked."""
    rng = np.random.default_rng(0)
    long_enough = np.flatnonzero(tokens.lengths >= 5)
    if not len(long_enough):
        return []
    n_runs = tokens.lengths[long_enough] - 2
    places, starts = ranges(tokens.starts[long_enough], n_runs), offsets(n_runs)
    codes = rng.integers(2**32, size=(3, len(tokens.vocabulary)), dtype=np.uint32)
    runs = np.bitwise_xor.reduce([codes[n][tokens.ids[places + n]] for n in range(3)])
    proposed = []
    for multipliers in rng.integers(2**32, size=(_ROUNDS, 2), dtype=np.uint32) | 1:
        high, low = (np.minimum.reduceat(runs * m, starts[:-1]) for m in multipliers)
        proposed.append(_same(high.astype(np.uint64) << np.uint64(32) | low))
    pairs = np.unique(np.hstack(proposed), axis=1)
    holds = sparse.csr_array(
        (np.ones(len(runs), np.bool_), runs >> 1, starts), (len(n_runs), 2**31)
    )
    first, second = holds[pairs[0]], holds[pairs[1]]
    first.sum_duplicates()
    second.sum_duplicates()
    shared = np.diff(first.multiply(second).tocsr().indptr)
    return [long_enough[pairs[:, shared >= _LEAST_SHARED * n_runs[pairs].max(axis=0)]]]
