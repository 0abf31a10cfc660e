"""A row of counts as two lists: the components that have any, and their counts.

The lists are padded to whole vectors, with zero counts after the last entry.
"""

from topicsmith.numerics.declare import inlined
from topicsmith.numerics.masks import first_equal
from topicsmith.numerics.span import Span
from topicsmith.numerics.vector import LANES


@inlined
def _position(keys: Span, length: int, key: int) -> int:
    for k in range(0, length, LANES):
        lane: int = first_equal(keys, k, key)
        if lane < LANES:
            return min(k + lane, length)
    return length


@inlined
def increment(keys: Span, counts: Span, length: int, key: int) -> int:
    """Add one to the count of `key`, and return the row's new length."""
    position: int = _position(keys, length, key)
    keys[position] = key
    counts[position] += 1
    return max(length, position + 1)


@inlined
def decrement(keys: Span, counts: Span, length: int, key: int) -> int:
    """Take one from the count of `key`, and return the row's new length."""
    position = _position(keys, length, key)
    counts[position] -= 1
    # An emptied entry trades places with the last; any other trades with itself.
    emptied: bool = counts[position] == 0
    other = length - 1 if emptied else position
    keys[position], keys[other] = keys[other], keys[position]
    counts[position], counts[other] = counts[other], counts[position]
    return length - emptied
