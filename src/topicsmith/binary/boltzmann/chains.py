"""The heights of the units' states, and chains that move among them.

Without the words, p(h) is proportional to exp(s F(h)). With x = exp(b + W h) by word,

    F(h) = c.h + sum log(1 + x)   over sets,        F(h) = c.h + log sum x   over counts.

So a document's length is an inverse temperature, and both machines anneal alike.
"""

import math
from collections.abc import Callable
from typing import cast

import numpy as np

from topicsmith.binary.boltzmann.gibbs import UnitSampler, table
from topicsmith.binary.boltzmann.machine import Machine
from topicsmith.engine.priors import Floats
from topicsmith.engine.workers import map_quietly
from topicsmith.numerics.declare import Function, kernel, step
from topicsmith.numerics.span import Span, part, span

_RUN = 256  # words between checks for overflow
_TILE = 1024  # words, so that a table of them stays in cache
_LARGEST_LOG = 600.0


def _reduction(function: Function) -> Function:
    """Compile a step that is free to reorder its sum or product, and so to use vectors."""
    return cast(Function, step(function, fastmath={"reassoc", "contract"}))


class Landscape:
    """F for one machine."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._weights, self._bias = np.ascontiguousarray(machine.weights.T), machine.word_bias
        self._up = np.exp(self._weights)
        self._down, self._sampler = 1 / self._up, UnitSampler(machine)

    def sweep(
        self, states: Floats, scales: Floats, rng: np.random.Generator, n_jobs: int | None = 1
    ) -> Floats:
        """Redraw every unit of every chain in place. Returns each chain's F."""
        sampler, keys = self._sampler, rng.integers(2**63, size=len(states))

        def redraw(first: int, last: int) -> Floats:
            own, rates = slice(first, last), table(last - first, sampler.width)
            sampler.sweep(states[own], scales[own], keys[own], rates, np.empty(last - first))
            return self.heights(states[own])

        return np.concatenate(map_quietly(redraw, sampler.groups(len(states)), n_jobs))

    def heights(self, states: Floats) -> Floats:
        """F of each state."""
        rates, shifts = self._rates(states, self._bias, self._weights)
        masses = self._masses(rates, np.ones((1, len(self._bias))))[:, 0]
        return np.asarray(masses + shifts + states @ self.machine.unit_bias)

    def neighbours(self, states: Floats) -> Floats:
        """States x units: F with that one unit flipped."""
        rates, shifts = self._rates(states, self._bias, self._weights)
        masses = np.where(states > 0, *(self._masses(rates, x) for x in (self._down, self._up)))
        bias = self.machine.unit_bias
        return np.asarray(masses + (shifts + states @ bias)[:, None] + (1 - 2 * states) * bias)

    def pairing(self, firsts: Floats) -> Callable[[Floats], Floats]:
        """Given states of the first units: a function from states of the last to F of each pair."""
        split, bias = firsts.shape[1], self.machine.unit_bias
        rates, shifts = self._rates(firsts, self._bias, self._weights[:split])
        shifts += firsts @ bias[:split]

        def heights(lasts: Floats) -> Floats:
            factors, more = self._rates(lasts, 0.0, self._weights[split:])
            masses = self._masses(rates, factors)
            return np.asarray(masses + shifts[:, None] + (more + lasts @ bias[split:]))

        return heights

    def _masses(self, rates: Floats, factors: Floats) -> Floats:
        """The words' part of F, for each row of x times each row of factors."""
        if self.machine.counts:
            return np.asarray(np.log(rates @ factors.T))
        _pair(rates, factors, masses := np.zeros((len(rates), len(factors))))
        return masses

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


@_reduction
def _product(rates: Span, factors: Span) -> float:
    product = 1.0
    for w in range(len(rates)):
        product *= 1 + rates[w] * factors[w]
    return product


@_reduction
def _log_product(rates: Span, factors: Span) -> float:
    """sum log(1 + rate * factor), with a logarithm only when the product grows large."""
    total, product = 0.0, 1.0
    for first in range(0, len(rates), _RUN):
        length = min(_RUN, len(rates) - first)
        run = _product(part(rates, first, length), part(factors, first, length))
        if run > 1e300:
            for w in range(first, first + length):
                total += math.log1p(rates[w] * factors[w])
        elif run * product > 1e300:
            total, product = total + math.log(product), run
        else:
            product *= run
    return total + math.log(product)


@kernel
def _pair(left: Floats, right: Floats, masses: Floats) -> None:
    width = left.shape[1]
    for first in range(0, width, _TILE):
        length = min(_TILE, width - first)
        for i in range(len(left)):
            rates = part(span(left), i * width + first, length)
            for j in range(len(right)):
                masses[i, j] += _log_product(rates, part(span(right), j * width + first, length))
