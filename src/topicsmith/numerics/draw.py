"""Drawing an index in proportion to its weight, with no branch that depends on the weights."""

from collections.abc import Callable
from math import exp
from typing import Any

from numpy import float32

from topicsmith.numerics.declare import inlined
from topicsmith.numerics.masks import reaching
from topicsmith.numerics.span import Span
from topicsmith.numerics.steps import steps
from topicsmith.numerics.vector import (
    LANES,
    WIDE,
    count_at_most,
    lane_sum,
    load,
    load_wide,
    running_sum,
    splat,
    store,
)

BLOCK = LANES * LANES


def _locating(load: Callable[..., Any], lanes: int) -> Callable[..., Any]:
    @inlined
    def locate(sums: Span, length: int, target: float) -> int:
        """The index at which the weights' running total passes `target`.

        `sums[k]` is the sum of the weights at k, k - lanes, k - 2 lanes and so on, so its last
        vector holds each lane's total. Those pick the lane, and its partial sums pick the vector.
        Once in about ten million calls, rounding gives an index of weight zero, or up to `length`.
        """
        totals = load(sums, length - lanes)
        running = running_sum(totals)
        lane = count_at_most(running, target)
        remainders = target - (running - totals)
        passed, in_lane = 0, 1 << (lane & (lanes - 1))
        for k in steps(length - lanes, lanes):
            passed += reaching(remainders, load(sums, k)) & in_lane
        return int((passed >> (lane & (lanes - 1))) * lanes + lane)

    return locate


locate, locate_wide = _locating(load, LANES), _locating(load_wide, WIDE)


@inlined
def draw(weights: Span, length: int, sums: Span, fraction: float) -> int:
    """An index drawn by a uniform `fraction`, or -1 in the rare case that rounding finds none.

    `length` is a multiple of BLOCK. Summing a block at a time keeps the chain of additions short.
    """
    totals = splat(0)
    for block in range(length // BLOCK):
        partial = load(weights, block * BLOCK)
        for k in range(LANES, BLOCK, LANES):
            partial += load(weights, block * BLOCK + k)
        totals += partial
        store(sums, block * LANES, totals)
    target = fraction * lane_sum(totals)
    found = min(locate(sums, length // LANES, target), length // LANES - 1)
    lane = found & (LANES - 1)
    remainder = target - (running_sum(totals) - totals)[lane]
    remainder -= sums[max(found - LANES, 0)] * float32(found >= LANES)
    index = first = (found - lane) * LANES + lane
    for k in range(0, BLOCK - LANES, LANES):
        remainder -= weights[first + k]
        index += LANES * (remainder >= 0)
    return int(index) if weights[index] > 0 else -1


@inlined
def draw_by_logs(logs: Span, length: int, fraction: float) -> int:
    """An index drawn in proportion to exp(logs), which are overwritten."""
    highest = logs[0]
    for k in range(length):
        highest = max(highest, logs[k])
    total = 0.0
    for k in range(length):
        total = logs[k] = total + exp(logs[k] - highest)
    index = 0
    while index < length - 1 and logs[index] <= fraction * total:
        index += 1
    return index
