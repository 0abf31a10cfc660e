"""Distinct (document, word) pairs, cut into tiles that threads can revise side by side.

Documents and words are each dealt into the same number of groups, and a tile is one group of each.
The tiles of a round share no document and no word (Yan, Xu and Qi 2009).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.tokens import Offsets, offsets
from topicsmith.numerics.declare import kernel
from topicsmith.numerics.random import random_bits

LOOK_AHEAD = 16  # kernels read this many pairs past the last
_PAIRS_PER_TILE = 2048
_MOST_GROUPS = 32


@dataclass(frozen=True, eq=False)
class Tiles:
    """Tile `t` is the pairs from `starts[t]`; it belongs to round `t // n_groups`.

    Pairs name rows of the tables, in which each group lies together.
    """

    n_groups: int
    starts: Offsets
    docs: NDArray[np.uint32]
    words: NDArray[np.uint32]
    copies: NDArray[np.float32]
    word_rows: Offsets  # by word

    @classmethod
    def of(cls, counts: Any) -> "Tiles":
        """From a sparse matrix, documents by words. Nothing else decides the layout."""
        n = 1
        while n < _MOST_GROUPS and (2 * n) ** 2 * _PAIRS_PER_TILE <= counts.nnz:
            n *= 2
        doc_groups, doc_rows = _deal(np.diff(counts.indptr), n)
        word_groups, word_rows = _deal(np.bincount(counts.indices, minlength=counts.shape[1]), n)
        size = counts.nnz + LOOK_AHEAD
        pairs = np.zeros(size, np.uint32), np.zeros(size, np.uint32), np.zeros(size, np.float32)
        matrix = (
            counts.indptr.astype(np.int64),
            counts.indices.astype(np.int32, copy=False),
            counts.data.astype(np.int32, copy=False),
        )
        starts = np.zeros(n * n + 1, dtype=np.int64)
        _sort(*matrix, doc_groups, word_groups, doc_rows, word_rows, n, starts, *pairs)
        return cls(n, starts, *pairs, word_rows)

    @property
    def n_pairs(self) -> int:
        return int(self.starts[-1])


def _deal(loads: Offsets, n_groups: int) -> tuple[Offsets, Offsets]:
    """Each item's group and row. The heaviest go first, back and forth, to even the groups out."""
    order = np.argsort(-loads, kind="stable")
    turn, seat = np.divmod(np.arange(len(loads)), n_groups)
    dealt = np.where(turn % 2, n_groups - 1 - seat, seat)
    groups, rows = np.empty_like(dealt), np.empty_like(dealt)
    groups[order], rows[order] = dealt, offsets(np.bincount(dealt))[dealt] + turn
    return groups, rows


@kernel
def _sort(
    bounds: Any,
    columns: Any,
    values: Any,
    doc_groups: Any,
    word_groups: Any,
    doc_rows: Any,
    word_rows: Any,
    n: int,
    starts: Any,
    docs: Any,
    words: Any,
    copies: Any,
) -> None:
    """Put each pair in its tile, at a random place, so that neighbours seldom share a row."""
    for doc in range(len(doc_groups)):
        for i in range(bounds[doc], bounds[doc + 1]):
            group = word_groups[columns[i]]
            starts[((doc_groups[doc] - group) & (n - 1)) * n + group + 1] += 1
    for tile in range(n * n):
        starts[tile + 1] += starts[tile]
    ends = starts.copy()
    for doc in range(len(doc_groups)):
        for i in range(bounds[doc], bounds[doc + 1]):
            group = word_groups[columns[i]]
            tile = ((doc_groups[doc] - group) & (n - 1)) * n + group
            end = ends[tile]
            ends[tile] += 1
            at = starts[tile] + ((random_bits(0, i) & 0x7FFFFFFF) * (end - starts[tile] + 1) >> 31)
            docs[end], words[end], copies[end] = docs[at], words[at], copies[at]
            docs[at], words[at], copies[at] = doc_rows[doc], word_rows[columns[i]], values[i]
