"""How often each count occurs, in space that does not grow with the largest count."""

from topicsmith.numerics.declare import inlined
from topicsmith.numerics.span import Span

SMALL = 64


@inlined
def record(counts: Span, column: int, cell: int, small: Span, large: Span, n_large: int) -> int:
    """Move `counts[column]` to the histogram `small[cell]`, or list (cell, count) in `large`."""
    value = counts[column]
    counts[column] = 0
    if value < SMALL:
        small[cell * SMALL + value] += 1
        return n_large
    large[2 * n_large], large[2 * n_large + 1] = cell, value
    return n_large + 1
