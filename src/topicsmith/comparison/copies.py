"""Finding documents that are copies of each other, such as retweets."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.tokens import Offsets, Tokens, offsets, ranges
from topicsmith.likelihood.scores import document_keys

_LEAST_SHARED = 0.6  # of the longer document's runs of three words
_ROUNDS = 8  # each finds a pair that shares three quarters of them with probability 0.36


def families(tokens: Tokens) -> Offsets:
    """A number for each document, shared by those with the same words or mostly the same text."""
    links = np.hstack([_same(document_keys(tokens, 0)), *_nearly_same(tokens)])
    eldest = np.arange(len(tokens))  # the first document known to be of each one's family
    while (links := links[:, eldest[links[0]] != eldest[links[1]]]).size:
        np.minimum.at(eldest, eldest[links].max(axis=0), eldest[links].min(axis=0))
        while not np.array_equal(eldest, eldest[eldest]):
            eldest = eldest[eldest]
    return np.unique(eldest, return_inverse=True)[1]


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
    holds = Tokens((runs >> 1).astype(np.int32), starts)
    first, second = (np.sort(holds.take(side).keys()) for side in pairs)
    both = np.sort(
        np.concatenate([keys[np.diff(keys, prepend=-1) > 0] for keys in (first, second)])
    )
    shared = np.bincount(both[1:][both[1:] == both[:-1]] >> 32, minlength=pairs.shape[1])
    return [long_enough[pairs[:, shared >= _LEAST_SHARED * n_runs[pairs].max(axis=0)]]]
