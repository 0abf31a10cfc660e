"""The largest few of some values, inside a kernel."""

from topicsmith.numerics.declare import inlined, step
from topicsmith.numerics.span import Span

_VACANT = -1


@inlined
def _is_worse(values: Span, one: int, other: int) -> bool:
    if one == _VACANT or other == _VACANT:
        return one < other
    return bool(values[one] < values[other] or (values[one] == values[other] and one > other))


@step
def _sink(values: Span, heap: Span, size: int, item: int) -> None:
    """Replace the worst of a heap, which is its first, by `item`."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and _is_worse(values, heap[child + 1], heap[child]):
            child += 1
        if not _is_worse(values, heap[child], item):
            break
        heap[at], at = heap[child], child
    heap[at] = item


@step
def largest(values: Span, floor: float, places: Span) -> int:
    """Fill `places` with those of the largest values above `floor`, and return how many there are.

    The largest comes first, and ties go to the earliest.
    """
    n_found = 0
    for at in range(len(places)):
        places[at] = _VACANT
    for place in range(len(values) if len(places) else 0):
        if values[place] > floor:
            _sink(values, places, len(places), place)
            n_found += 1
            if places[0] != _VACANT:
                floor = values[places[0]]
    for size in range(len(places) - 1, 0, -1):
        item, places[size] = places[size], places[0]
        _sink(values, places, size, item)
    return min(n_found, len(places))
