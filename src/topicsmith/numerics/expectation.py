"""Steps on a token's distribution over its hidden values. Beliefs are whole vectors long."""

from math import log
from typing import Any

from numpy import float32, float64

from topicsmith.numerics.declare import inlined
from topicsmith.numerics.exponents import exponent, mantissa, power_of_two
from topicsmith.numerics.span import Span
from topicsmith.numerics.vector import (
    LANES,
    absolute,
    lane_sum,
    larger,
    load,
    splat,
    store,
    where_equal,
)


@inlined
def fill(values: Span, value: float) -> None:
    for k in range(len(values)):
        values[k] = value


@inlined
def rescale(values: Span, factor: float) -> None:
    for k in range(len(values)):
        values[k] *= factor


@inlined
def total_of(weights: Span) -> Any:
    """The sum of any number of weights, but never zero."""
    totals, whole = splat(0), len(weights) // LANES * LANES
    for k in range(0, whole, LANES):
        totals += load(weights, k)
    total = lane_sum(totals)
    for k in range(whole, len(weights)):
        total += weights[k]
    return max(total, float32(1e-37))


@inlined
def revise(belief: Span, weights: Span, copies: float) -> float:
    """Set `belief` to `weights` normalised, and return how far it moved.

    One of the word's `copies` was taken out of the counts to compute the weights. They are
    overwritten with what must be added for all copies to count under the new belief.
    """
    scale = float32(1) / total_of(weights)
    moved = splat(0)
    for k in range(0, len(belief), LANES):
        old, new = load(belief, k), load(weights, k) * scale
        moved += absolute(new - old)
        store(belief, k, new)
        store(weights, k, (new - old) * copies + old)
    return float(lane_sum(moved) * copies)


@inlined
def start_product(chances: Span, powers: Span) -> None:
    """Let `chances` stand for chances x 2 ** powers, in which a zero stays zero."""
    for k in range(0, len(chances), LANES):
        store(powers, k, where_equal(load(chances, k), 0, -1e30))


@inlined
def multiply_in(chances: Span, powers: Span, factors: Span, copies: float) -> None:
    for k in range(0, len(chances), LANES):
        product, power = load(chances, k), load(powers, k)
        for _ in range(int(copies)):
            product *= load(factors, k)
            power += exponent(product)
            product = mantissa(product)
        store(chances, k, product)
        store(powers, k, power)


@inlined
def end_product(chances: Span, powers: Span) -> float:
    """Make `chances` the products, normalised, and return the log of what they summed to."""
    top = powers[0]
    for k in range(len(chances)):
        top = max(top, powers[k])
    for k in range(0, len(chances), LANES):
        scale = power_of_two(larger(load(powers, k) - top, splat(-127)))
        store(chances, k, load(chances, k) * scale)
    total = total_of(chances)
    rescale(chances, float32(1) / total)
    return float(log(float64(total)) + top * log(2.0))
