"""Gibbs sampling of the units with the words summed out, which mixes better than alternating.

Without the words, p(h) is proportional to exp(s F(h)). With x = exp(b + W h) by word,

    F(h) = c.h + sum log(1 + x)   over sets,        F(h) = c.h + log sum x   over counts.

So a document's length is an inverse temperature, and both machines anneal alike.
"""

import math
from collections.abc import Callable

import numpy as np

from topicsmith.binary.boltzmann.machine import Machine
from topicsmith.engine.priors import Floats
from topicsmith.numerics.declare import inlined, kernel
from topicsmith.numerics.span import Span, row, span

_STRIDE = 4  # independent running products
_RUN = 64  # words between checks for overflow
_LARGEST_LOG = 600.0


class Landscape:
    """F for one machine. Rows of words are padded with some that never occur."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        n_words, n_units = machine.weights.shape
        width = n_words + -n_words % _STRIDE
        self._weights, self._bias = np.zeros((n_units, width)), np.full(width, -np.inf)
        self._weights[:, :n_words], self._bias[:n_words] = machine.weights.T, machine.word_bias
        self._up = np.exp(self._weights)
        self._down = 1 / self._up

    def sweep(
        self, states: Floats, scales: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Redraw every unit of every chain in place. Returns each chain's F and its x, scaled."""
        rates, shifts = self._rates(states, self._bias, self._weights)
        masses, noise = np.empty(len(states)), rng.logistic(size=states.shape)
        machine = self.machine
        tables = self._up, self._down, machine.unit_bias, machine.counts
        _sweep(states, scales, noise, rates, *tables, masses)
        return masses + shifts + states @ machine.unit_bias, rates[:, : len(machine.weights)]

    def pairing(self, firsts: Floats) -> Callable[[Floats], Floats]:
        """Given states of the first units: a function from states of the last to F of each pair."""
        split, bias = firsts.shape[1], self.machine.unit_bias
        rates, shifts = self._rates(firsts, self._bias, self._weights[:split])
        shifts += firsts @ bias[:split]

        def heights(lasts: Floats) -> Floats:
            factors, more = self._rates(lasts, 0.0, self._weights[split:])
            if self.machine.counts:
                masses = np.log(rates @ factors.T)
            else:
                _pair(rates, factors, masses := np.empty((len(firsts), len(lasts))))
            return np.asarray(masses + shifts[:, None] + (more + lasts @ bias[split:]))

        return heights

    def _rates(
        self, states: Floats, bias: Floats | float, weights: Floats
    ) -> tuple[Floats, Floats]:
        logs = states @ weights
        logs += bias
        if self.machine.counts:
            shifts = logs.max(axis=1)
            logs -= shifts[:, None]
        else:
            shifts = np.zeros(len(states))
            np.minimum(logs, _LARGEST_LOG, out=logs)
        return np.exp(logs, out=logs), shifts


@inlined
def _log_product(rates: Span, factors: Span) -> float:
    """sum log(1 + rate * factor), with a logarithm only when the product grows large."""
    total, product = 0.0, 1.0
    for first in range(0, len(rates), _RUN):
        last = min(first + _RUN, len(rates))
        a = b = c = d = 1.0
        for w in range(first, last, _STRIDE):
            a *= 1 + rates[w] * factors[w]
            b *= 1 + rates[w + 1] * factors[w + 1]
            c *= 1 + rates[w + 2] * factors[w + 2]
            d *= 1 + rates[w + 3] * factors[w + 3]
        run = a * b * (c * d)
        if run < 1e150:
            product *= run
        else:
            for w in range(first, last):
                total += math.log1p(rates[w] * factors[w])
        if product > 1e150:
            total, product = total + math.log(product), 1.0
    return total + math.log(product)


@inlined
def _log_sum(rates: Span, factors: Span) -> float:
    a = b = c = d = 0.0
    for w in range(0, len(rates), _STRIDE):
        a += rates[w] * factors[w]
        b += rates[w + 1] * factors[w + 1]
        c += rates[w + 2] * factors[w + 2]
        d += rates[w + 3] * factors[w + 3]
    return math.log(a + b + (c + d))


@kernel
def _sweep(
    states: Floats,
    scales: Floats,
    noise: Floats,
    rates: Floats,
    up: Floats,
    down: Floats,
    unit_bias: Floats,
    counts: bool,
    masses: Floats,
) -> None:
    n_units, width = up.shape
    ones = np.ones(width)
    for chain in range(len(states)):
        own = row(span(rates), chain, width)
        mass = _log_sum(own, span(ones)) if counts else _log_product(own, span(ones))
        for j in range(n_units):
            is_on = states[chain, j] > 0
            factors = row(span(down), j, width) if is_on else row(span(up), j, width)
            other = _log_sum(own, factors) if counts else _log_product(own, factors)
            gain = other - mass + (-unit_bias[j] if is_on else unit_bias[j])
            if scales[chain] * gain > noise[chain, j]:
                states[chain, j], mass = 1 - states[chain, j], other
                for w in range(width):
                    own[w] *= factors[w]
        masses[chain] = mass


@kernel
def _pair(left: Floats, right: Floats, masses: Floats) -> None:
    width = left.shape[1]
    for i in range(len(left)):
        for j in range(len(right)):
            masses[i, j] = _log_product(row(span(left), i, width), row(span(right), j, width))
