"""Candidate edges, best first: a binary heap in arrays, so that it outlives a kernel's call."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topicsmith.numerics.declare import inlined

CANDIDATE = np.dtype(
    [
        ("priority", "f8"),
        ("gain", "f8"),
        ("low", "i4"),  # its two words
        ("high", "i4"),
        ("n_shared", "i4"),  # words that neighbour both
        ("n_both", "i4"),  # documents that hold both, counted only once the edge is added
    ]
)


Edges = NDArray[Any]  # of CANDIDATE


class Heap(NamedTuple):
    items: Edges
    size: NDArray[np.int64]  # one number

    @classmethod
    def of(cls, candidates: Edges) -> "Heap":
        order = np.lexsort((candidates["high"], candidates["low"], -candidates["priority"]))
        return cls(candidates[order], np.array([len(candidates)]))

    def with_room(self, room: int) -> "Heap":
        size = int(self.size[0])
        if size + room <= len(self.items):
            return self
        items = np.empty(2 * (size + room), CANDIDATE)
        items[:size] = self.items[:size]
        return Heap(items, self.size)


@inlined
def _precedes(items: Edges, i: int, j: int) -> bool:
    """Ties go to the lowest pair of words, so that the order is total."""
    x, y = items[i], items[j]
    if x["priority"] != y["priority"]:
        return bool(x["priority"] > y["priority"])
    return bool(x["low"] < y["low"] or (x["low"] == y["low"] and x["high"] < y["high"]))


@inlined
def push(heap: Heap, priority: float, gain: float, a: int, b: int, n_shared: int) -> None:
    """Needs two free places: the new item waits in the second while its own is found."""
    items, hole = heap.items, heap.size[0]
    waiting = hole + 1
    heap.size[0] += 1
    new = items[waiting]
    new["priority"], new["gain"], new["n_shared"] = priority, gain, n_shared
    new["low"], new["high"] = min(a, b), max(a, b)
    while hole and _precedes(items, waiting, (hole - 1) // 2):
        items[hole] = items[(hole - 1) // 2]
        hole = (hole - 1) // 2
    items[hole] = items[waiting]


@inlined
def pop(heap: Heap) -> Any:
    """Remove the best candidate, giving its fields."""
    items, best = heap.items, heap.items[0]
    low, high, n_shared = np.int64(best["low"]), np.int64(best["high"]), np.int64(best["n_shared"])
    fields = best["priority"], best["gain"], low, high, n_shared
    heap.size[0] -= 1
    hole, last = 0, heap.size[0]
    while 2 * hole + 1 < last:
        child = 2 * hole + 1
        if child + 1 < last and _precedes(items, child + 1, child):
            child += 1
        if not _precedes(items, child, last):
            break
        items[hole] = items[child]
        hole = child
    items[hole] = items[last]
    return fields
