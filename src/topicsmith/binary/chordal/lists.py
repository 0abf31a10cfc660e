"""A list of numbers for each word: its documents, or its neighbours in a growing graph."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topicsmith.numerics.declare import inlined
from topicsmith.numerics.span import Span, part, span


class Lists(NamedTuple):
    """List `i` is `pool[first[i]:][:length[i]]`. The last of `first` is where the pool is free."""

    first: NDArray[np.int64]
    length: NDArray[np.int64]
    pool: NDArray[np.int32]

    @classmethod
    def of(cls, matrix: Any) -> "Lists":
        """The rows of a CSR matrix, or the columns of a CSC one."""
        first = matrix.indptr.astype(np.int64)
        return cls(first, np.diff(first), matrix.indices.astype(np.int32))

    @classmethod
    def empty(cls, n_lists: int, most_items: int) -> "Lists":
        first, length = np.zeros(n_lists + 1, np.int64), np.zeros(n_lists, np.int64)
        return cls(first, length, np.empty(4 * most_items, np.int32))


@inlined
def items_of(lists: Lists, i: int) -> Span:
    return part(span(lists.pool), lists.first[i], lists.length[i])


@inlined
def append(lists: Lists, i: int, item: int) -> None:
    """A list moves to twice the room at each power of two, so uses at most 4 places an item."""
    first, length, pool = lists
    n = length[i]
    if n & (n - 1) == 0:
        for j in range(n):
            pool[first[-1] + j] = pool[first[i] + j]
        first[i] = first[-1]
        first[-1] += max(2 * n, 1)
    pool[first[i] + n] = item
    length[i] += 1


@inlined
def toggle(lists: Lists, i: int, marks: NDArray[np.int32], bit: int) -> None:
    """Flip `bit` in the mark of each item of list `i`."""
    items, flags = items_of(lists, i), span(marks)
    for j in range(len(items)):
        flags[items[j]] ^= bit
