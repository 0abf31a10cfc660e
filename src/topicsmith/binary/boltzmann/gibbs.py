"""Gibbs sampling of the units with the words summed out, which mixes better than alternating.

It works in single precision, on tables with a row for each unit, so that vectors run over words.
"""

import math
from typing import Any

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from topicsmith.binary.boltzmann.machine import Machine
from topicsmith.engine.arrays import aligned_zeros
from topicsmith.engine.priors import Floats
from topicsmith.engine.workers import even_stretches
from topicsmith.numerics.declare import inlined, kernel
from topicsmith.numerics.random import uniform
from topicsmith.numerics.span import Span, row, span
from topicsmith.numerics.vector import (
    LANES,
    WIDE,
    absolute,
    lane_sum,
    larger,
    load,
    load_wide,
    padded,
    splat,
    splat_wide,
)

Singles = NDArray[np.float32]

_BLOCK = 4 * WIDE  # words, to which rows are padded
_RUN = 2048  # words between logarithms
_NO_WORD = -1e30  # the bias of padding
# Rates are kept in range: they start under the first log, and move by at most the second.
_LARGEST_LOG, _MOST_DRIFT = 50.0, 35.0
_WORK_PER_GROUP, _LEAST_GROUP = 2**23, 4  # chains x words x units; chains


def table(*shape: int) -> Singles:
    return aligned_zeros(math.prod(shape), float32).reshape(shape)


class UnitSampler:
    """Holds a copy of a machine. After changing that, call `refresh`."""

    def __init__(self, machine: Machine) -> None:
        n_words, n_units = machine.weights.shape
        self.width = padded(n_words, _BLOCK)
        self.weights = table(n_units + 1, self.width)  # the last row has the words' biases
        self.weights[-1] = _NO_WORD
        own: Any = self.weights[:, :n_words]
        own[:-1], own[-1] = machine.weights.T, machine.word_bias
        self.machine = Machine(own[:-1].T, own[-1], machine.unit_bias.copy(), machine.counts)
        self._factors, self._reaches = table(2 * n_units + 1, self.width), np.empty(n_units)
        self._factors[-1] = 1
        self.refresh()

    def refresh(self) -> None:
        _tabulate(self.weights, self._factors, self._reaches)

    def groups(self, n_chains: int) -> list[tuple[int, int]]:
        """Stretches of chains that are each worth a thread."""
        return even_stretches(n_chains, max(_WORK_PER_GROUP // self.weights.size, _LEAST_GROUP))

    def sweep(
        self, states: Floats, scales: Floats, keys: NDArray[Any], rates: Singles, heights: Floats
    ) -> None:
        """Redraw every unit of every chain, by the random numbers of its key. `heights` get about
        their F, and `rates` (chains x `width`) their x, which over counts is up to a factor."""
        tables = self.weights, self._factors, self._reaches, self.machine.unit_bias
        _sweep(states, scales, keys, *tables, self.machine.counts, rates, heights)


@inlined
def single_exp(x: Any) -> Any:
    """exp(x) by steps that vectorise; 0 under -88, and no more than at 50."""
    x = min(max(x, float32(-88)), float32(_LARGEST_LOG))
    shifted = x * float32(1.442695) + float32(2**23 + 127)  # its last bits are the exponent
    power = shifted - float32(2**23 + 127)
    r = x - power * float32(0.693359375) + power * float32(2.1219444e-4)
    tail = float32(0.16666505) + r * (float32(0.04191753) + r * float32(0.008369151))
    whole = np.int32(float32(shifted).view(np.int32) << 23).view(float32)
    return whole * (float32(1) + r * (float32(1) + r * (float32(0.49998994) + r * tail)))


@inlined
def _greatest(lanes: Any) -> Any:
    most = lanes[0]
    for lane in range(1, LANES):
        most = max(most, lanes[lane])
    return most


@kernel
def _tabulate(weights: Singles, factors: Singles, reaches: Floats) -> None:
    """What turning each unit on, and off, multiplies x by; and the largest log of that."""
    width = weights.shape[1]
    for j in range(len(reaches)):
        own, most = row(span(weights), j, width), splat(0)
        up, down = row(span(factors), 2 * j, width), row(span(factors), 2 * j + 1, width)
        for w in range(width):
            up[w] = single_exp(own[w])
            down[w] = float32(1) / up[w]
        for w in range(0, width, 2 * LANES):
            most = larger(most, larger(absolute(load(own, w)), absolute(load(own, w + LANES))))
        reaches[j] = _greatest(most)


@inlined
def _set_rates(rates: Span, state: Span, weights: Span, counts: bool) -> float:
    """Work out x afresh. Returns the words' part of F, less what `_mass` would give."""
    width, shift = len(rates), float32(0)
    biases = row(weights, len(state), width)
    for w in range(width):
        rates[w] = biases[w]
    for j in range(len(state)):
        if state[j] > 0:
            own = row(weights, j, width)
            for w in range(width):
                rates[w] += own[w]
    if counts:
        most = load(rates, 0)
        for w in range(0, width, 2 * LANES):
            most = larger(most, larger(load(rates, w), load(rates, w + LANES)))
        shift = _greatest(most)
    for w in range(width):
        rates[w] = single_exp(rates[w] - shift)
    return float(shift)


@inlined
def _terms(rates: Span, factors: Span, w: int) -> tuple[Any, ...]:
    return (
        load_wide(rates, w) * load_wide(factors, w),
        load_wide(rates, w + WIDE) * load_wide(factors, w + WIDE),
        load_wide(rates, w + 2 * WIDE) * load_wide(factors, w + 2 * WIDE),
        load_wide(rates, w + 3 * WIDE) * load_wide(factors, w + 3 * WIDE),
    )


@inlined
def _mass(rates: Span, factors: Span, counts: bool) -> float:
    """The words' part of F, if each rate were multiplied by its factor."""
    if counts:
        total = splat_wide(0)
        for w in range(0, len(rates), _BLOCK):
            a, b, c, d = _terms(rates, factors, w)
            total += (a + b) + (c + d)
        return math.log(np.float64(lane_sum(total)))
    mass = 0.0
    for first in range(0, len(rates), _RUN):
        last, lanes, product = min(first + _RUN, len(rates)), splat_wide(1), 1.0
        for w in range(first, last, _BLOCK):
            a, b, c, d = _terms(rates, factors, w)
            lanes *= ((1 + a) * (1 + b)) * ((1 + c) * (1 + d))
        for lane in range(WIDE):
            product *= lanes[lane]
        if product == math.inf:  # one word at a time, then
            product = 1.0
            for w in range(first, last):
                product *= 1.0 + rates[w] * factors[w]
                if product > 1e250:
                    mass, product = mass + math.log(product), 1.0
        mass += math.log(product)
    return mass


@kernel
def _sweep(
    states: Floats,
    scales: Floats,
    keys: NDArray[Any],
    weights: Singles,
    factors: Singles,
    reaches: Floats,
    unit_bias: Floats,
    counts: bool,
    rates: Singles,
    heights: Floats,
) -> None:
    n_units, width = len(unit_bias), weights.shape[1]
    for chain in range(len(states)):
        own, state = row(span(rates), chain, width), row(span(states), chain, n_units)
        drift, shift, mass = math.inf, 0.0, 0.0
        for j in range(n_units):
            if drift + reaches[j] > _MOST_DRIFT:
                drift, shift = 0.0, _set_rates(own, state, span(weights), counts)
                mass = _mass(own, row(span(factors), 2 * n_units, width), counts)
            is_on = state[j] > 0
            flip = row(span(factors), 2 * j + is_on, width)
            other = _mass(own, flip, counts)
            gain = other - mass + (-unit_bias[j] if is_on else unit_bias[j])
            fraction = uniform(keys[chain], j) + 2.0**-25
            if scales[chain] * gain > math.log(fraction / (1 - fraction)):
                state[j], mass, drift = 1 - state[j], other, drift + reaches[j]
                for w in range(width):
                    own[w] *= flip[w]
        heights[chain] = mass + shift
        for j in range(n_units):
            heights[chain] += state[j] * unit_bias[j]
