"""A row of counts as two lists: the components that have any, and their counts.

The lists are padded to whole vectors, with zero counts after the last entry. A search reads up to
SEARCHED keys past that entry.
"""

from topicsmith.numerics.declare import inlined
from topicsmith.numerics.masks import SEARCHED, first_equal
from topicsmith.numerics.span import Span, choose
from topicsmith.numerics.steps import steps


@inlined
def _narrowed(position: int, keys: Span, k: int, key: int) -> int:
    lane: int = first_equal(keys, k, key)
    return int(min(position, choose(lane < SEARCHED, k + lane, position)))


@inlined
def increment(keys: Span, counts: Span, length: int, key: int) -> int:
    """Add one to the count of `key`, and return the row's new length."""
    position = length
    for k in steps(length, SEARCHED):
        position = _narrowed(position, keys, k, key)
    keys[position] = key
    counts[position] += 1
    return max(length, position + 1)


@inlined
def transfer(keys: Span, counts: Span, length: int, old: int, new: int) -> int:
    """Move one count from key `old` to a different key `new`, and return the row's new length.

    Nothing branches on the row's contents.
    """
    at_old = at_new = length
    for k in steps(length, SEARCHED):
        at_old, at_new = _narrowed(at_old, keys, k, old), _narrowed(at_new, keys, k, new)
    last = length - 1
    absent: bool = at_new == length
    n_old, n_new = counts[at_old] - 1, counts[min(at_new, last)] * (at_new != length) + 1
    emptied: bool = n_old == 0
    # An emptied entry is filled by the last one, which may be that of `new`.
    at_new = choose(emptied & (at_new >= last), at_old, at_new)
    keys[at_old] = choose(emptied, keys[last], old)
    counts[at_old] = choose(emptied, counts[last], n_old)
    counts[choose(emptied > absent, last, at_new)] = 0
    keys[at_new], counts[at_new] = new, n_new
    return length + absent - emptied
