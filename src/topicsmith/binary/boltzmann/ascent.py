"""One step up the likelihood, by centred gradients and RMSprop, under a standard normal prior."""

import math
from typing import Any

import numpy as np
from numpy import float32

from topicsmith.binary.boltzmann.gibbs import Singles, UnitSampler, single_exp, table
from topicsmith.binary.boltzmann.machine import LARGEST_WEIGHT
from topicsmith.corpus.tokens import Ids, Offsets, Tokens
from topicsmith.engine.priors import Floats
from topicsmith.numerics.declare import inlined, kernel
from topicsmith.numerics.span import Span, row, span
from topicsmith.numerics.steps import steps
from topicsmith.numerics.vector import WIDE, lane_sum, load_wide, padded, splat_wide, store

_MEMORY = 0.99  # of squared gradients
_FOLLOWING = 0.05  # how fast the units' means follow the batches'


class Ascent:
    """Changes the sampler's machine in place.

    Its tables have a last unit that is always on, for the words' biases. `decay` is the prior's
    weight, and `scale` the mean of s.
    """

    def __init__(
        self, sampler: UnitSampler, word_means: Floats, decay: float, scale: float
    ) -> None:
        n_rows, width = sampler.weights.shape
        self._sampler, self._decay, self._scale = sampler, decay, scale
        self._word_means = table(width)
        self._word_means[: len(word_means)] = word_means
        self._gradient, self.squares = table(n_rows + 1, width), table(n_rows, width)
        self._by_word = table(width, padded(n_rows, WIDE))
        self._units = table(0, 0)
        self._seen, self.longest, self.unit_means, self.unit_squares = np.zeros((4, n_rows - 1))

    def step(
        self,
        tokens: Tokens,
        batch: Offsets,
        states: Floats,
        rates: Singles,
        rate: float,
        number: int,
    ) -> None:
        """Towards the batch of documents, and away from chains with these states and rates.

        `longest` gets the units of the batch's longest document. Steps are numbered from 1.
        """
        weights, machine = self._sampler.weights, self._sampler.machine
        if len(self._units) < len(batch):
            self._units = table(len(batch), self._by_word.shape[1])
        both = weights, machine.unit_bias, machine.counts, self._gradient, self._seen
        _observe(*both, tokens.ids, tokens.starts, batch, self._by_word, self._units, self.longest)
        means, squares = (self._word_means, self.unit_means), (self.squares, self.unit_squares)
        rate *= math.sqrt(1 - _MEMORY**number)
        _climb(*both, states, rates, *means, *squares, rate, self._decay, self._scale)


@kernel
def _observe(
    weights: Singles,
    unit_bias: Floats,
    counts: bool,
    gradient: Singles,
    seen: Floats,
    ids: Ids,
    starts: Offsets,
    batch: Offsets,
    by_word: Singles,
    units: Singles,
    longest: Floats,
) -> None:
    """The data's side of the gradient: of the weights, and in `seen` of the units' biases."""
    n_units, (width, depth) = len(unit_bias), by_word.shape
    words, cells, total, most = span(ids), span(by_word), 0.0, -1
    by_unit, found = span(weights), span(gradient)
    for first in range(0, width, WIDE):
        for j in range(n_units):
            for w in range(WIDE):
                cells[(first + w) * depth + j] = by_unit[j * width + first + w]
    for n in range(len(batch)):
        own, start, end = row(span(units), n, depth), starts[batch[n]], starts[batch[n] + 1]
        scale = end - start if counts else 1
        for k in steps(depth, WIDE):
            inputs = splat_wide(0)
            for i in steps(end - start, 1):
                inputs += load_wide(cells, words[start + i] * depth + k)
            store(own, k, inputs)
        for j in range(n_units):
            own[j] += scale * unit_bias[j]
        own[n_units] = math.inf
        total += scale
    flat, share = span(units), float32(1 / total)
    for i in range(len(batch) * depth):
        flat[i] = share / (float32(1) + single_exp(-flat[i]))
    for i in range(len(cells)):
        cells[i] = 0
    for j in range(n_units):
        seen[j] = 0
    for n in range(len(batch)):
        own, start, end = row(flat, n, depth), starts[batch[n]], starts[batch[n] + 1]
        for k in steps(depth, WIDE):
            on = load_wide(own, k)
            for i in steps(end - start, 1):
                at = words[start + i] * depth + k
                store(cells, at, load_wide(cells, at) + on)
        for j in range(n_units):
            seen[j] += own[j] * (end - start if counts else 1)
        if end - start > most:
            most = end - start
            for j in range(n_units):
                longest[j] = own[j] * total
    for first in range(0, width, WIDE):
        for j in range(n_units + 1):
            for w in range(WIDE):
                found[j * width + first + w] = cells[(first + w) * depth + j]


@inlined
def _take(values: Span, taken: Span) -> None:
    for w in range(len(values)):
        values[w] -= taken[w]


@inlined
def _stride(gradient: Any, squares: Span, at: int) -> Any:
    squares[at] = float32(_MEMORY) * squares[at] + float32(1 - _MEMORY) * gradient * gradient
    return gradient / np.sqrt(squares[at] + float32(1e-24))


@kernel
def _climb(
    weights: Singles,
    unit_bias: Floats,
    counts: bool,
    gradient: Singles,
    seen: Floats,
    states: Floats,
    rates: Singles,
    word_means: Singles,
    unit_means: Floats,
    squares: Singles,
    unit_squares: Floats,
    rate: float,
    decay: float,
    scale: float,
) -> None:
    """The biases absorb what a change of weights does to the mean inputs (Montavon and Müller
    2012). `gradient` has a spare last row."""
    n_units, width, means = len(unit_bias), len(word_means), span(word_means)
    of_biases, moves = row(span(gradient), n_units, width), row(span(gradient), n_units + 1, width)
    for j in range(n_units):
        unit_means[j] += _FOLLOWING * (seen[j] - unit_means[j])
    for chain in range(len(states)):
        chances, share = row(span(rates), chain, width), float32(1 / len(states))
        if counts:
            total = splat_wide(0)
            for w in range(0, width, WIDE):
                total += load_wide(chances, w)
            share /= lane_sum(total)
        for w in range(width):
            chances[w] *= share if counts else share / (float32(1) + chances[w])
            of_biases[w] -= chances[w]
        for j in range(n_units):
            if states[chain, j] > 0:
                seen[j] -= 1 / len(states)
                _take(row(span(gradient), j, width), chances)
    biases, pace, limit = row(span(weights), n_units, width), float32(rate), float32(LARGEST_WEIGHT)
    for j in range(n_units):
        own, slopes = row(span(weights), j, width), row(span(gradient), j, width)
        own_squares, mean, of_unit = (
            row(span(squares), j, width),
            float32(unit_means[j]),
            float32(seen[j]),
        )
        for w in range(width):
            slope = slopes[w] - mean * of_biases[w] - means[w] * of_unit - float32(decay) * own[w]
            moves[w] = pace * _stride(slope, own_squares, w)
        shift = splat_wide(0)
        for w in range(width):
            moves[w] = min(max(moves[w], -limit - own[w]), limit - own[w])
            own[w] += moves[w]
            biases[w] -= mean * moves[w]
        for w in range(0, width, WIDE):
            shift += load_wide(means, w) * load_wide(moves, w)
        unit_bias[j] += rate * _stride(seen[j], span(unit_squares), j) / scale - lane_sum(shift)
    for w in range(width):
        biases[w] += pace * _stride(of_biases[w], row(span(squares), n_units, width), w)
