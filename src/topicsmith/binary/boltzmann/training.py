"""Persistent contrastive divergence (Tieleman 2008), with centred gradients and RMSprop.

A step costs its batch's words for the data's side of the gradient. The model's side costs the
vocabulary for each of a few chains, however large the batch.
"""

import math

import numpy as np
from scipy.special import expit, logit
from threadpoolctl import threadpool_limits

from topicsmith.binary.boltzmann.chains import Landscape
from topicsmith.binary.boltzmann.machine import LARGEST_WEIGHT, Machine
from topicsmith.binary.presence import as_matrix, summed
from topicsmith.corpus.tokens import Tokens
from topicsmith.engine.priors import Floats
from topicsmith.notes import progress
from topicsmith.numerics.declare import kernel

_BATCH = 512
_STEPS, _MOST_SWEEPS = 1000, 300  # unless the sweeps are given
_N_CHAINS = 32
_N_SCOUTS = 8  # further chains at shorter lengths, which move freely and pass on what they find
_FIRST_INPUT, _FIRST_SPREAD = -4.0, 0.01
_MEMORY = 0.99  # of squared gradients
_RATE = 0.3


def train(
    tokens: Tokens,
    n_units: int,
    counts: bool,
    n_sweeps: int | None,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> tuple[Machine, int]:
    """A machine whose units are off in most documents, and the number of sweeps it took."""
    usable = np.flatnonzero(tokens.lengths) if counts else np.arange(len(tokens))
    n_batches = -(-len(usable) // _BATCH)
    n_sweeps = n_sweeps or min(-(-_STEPS // n_batches), _MOST_SWEEPS)
    learner = _Learner(tokens, n_units, counts, n_sweeps * n_batches, rng)
    with threadpool_limits(1, "blas"), progress("Fitting", "sweeps", n_sweeps) as advance:
        for _ in range(n_sweeps):
            for rows in np.array_split(rng.permutation(usable), n_batches):
                learner.step(tokens.take(rows), n_jobs)
            advance(1)
    (use,) = summed(lambda block: [learner.machine.posteriors(block).sum(axis=0)], tokens, n_jobs)
    return learner.machine.flipped(use > len(tokens) / 2), n_sweeps


class _Learner:
    """Gradients are per unit of the scale s: per document over sets, per token over counts."""

    def __init__(
        self, tokens: Tokens, n_units: int, counts: bool, n_steps: int, rng: np.random.Generator
    ) -> None:
        self._rng, self._n_steps, self._n_done = rng, n_steps, 0
        n_words, lengths = len(tokens.vocabulary), np.sort(tokens.lengths[tokens.lengths > 0])
        totals = tokens.word_counts(n_words) + 0.5
        self._total = totals.sum() if counts else len(tokens) + 1.0
        self._word_means = totals / self._total
        self._unit_means = np.full(n_units, expit(_FIRST_INPUT))
        self._scale = float(lengths.mean()) if counts else 1.0
        # A unit's input sums a weight for each word, so long documents need short steps.
        self._rate = min(0.1, _RATE / math.sqrt(lengths.mean()))
        self.machine = Machine(
            rng.normal(0, _FIRST_SPREAD, (n_words, n_units)),
            np.log(self._word_means) if counts else logit(self._word_means),
            np.full(n_units, _FIRST_INPUT / self._scale),
            counts,
        )
        self._squares = np.zeros((n_words + 1, n_units + 1))
        self._scales = np.ones(_N_CHAINS)
        if counts:  # the lengths of the documents that evenly spaced tokens are in
            places = (np.arange(_N_CHAINS) + 0.5) / _N_CHAINS * lengths.sum()
            typical = lengths[np.searchsorted(np.cumsum(lengths), places)]
            self._scales = np.append(np.geomspace(1, typical[0], _N_SCOUTS, False), typical)
        self._states = np.zeros((len(self._scales), n_units))

    def step(self, batch: Tokens, n_jobs: int | None) -> None:
        machine = self.machine
        units, scales = machine.posteriors(batch), machine.scales(batch)
        heights, words = Landscape(machine).dream(self._states, self._scales, self._rng, n_jobs)
        dreamt, words = self._states[-_N_CHAINS:], words[-_N_CHAINS:]
        seen = scales @ units / scales.sum()
        self._unit_means += 0.05 * (seen - self._unit_means)

        def centred(units: Floats) -> Floats:
            """With a last unit that is always on, for the words' biases."""
            return np.column_stack([units - self._unit_means, np.ones(len(units))])

        data = as_matrix(batch, len(machine.weights)).T @ (centred(units) / scales.sum())
        model = words.T @ (centred(dreamt) / _N_CHAINS)
        self._n_done += 1
        rate = self._rate * min(1, 2 * (1 - (self._n_done - 1) / self._n_steps))
        _climb(
            machine.weights,
            machine.word_bias,
            machine.unit_bias,
            data,
            model,
            seen - dreamt.mean(axis=0),
            self._word_means,
            self._unit_means,
            self._squares,
            rate * math.sqrt(1 - _MEMORY**self._n_done),
            1 / self._total,
            self._scale,
        )
        if machine.counts:
            self._exchange(heights)

    def _exchange(self, heights: Floats) -> None:
        """Parallel tempering: chains of neighbouring lengths may swap their states."""
        states, scales = self._states, self._scales
        low = np.arange(self._n_done % 2, len(scales) - 1, 2)
        gain = (scales[low + 1] - scales[low]) * (heights[low] - heights[low + 1])
        low = low[gain > -self._rng.exponential(size=len(low))]
        states[low], states[low + 1] = states[low + 1], states[low]


@kernel
def _climb(
    weights: Floats,
    word_bias: Floats,
    unit_bias: Floats,
    data: Floats,
    model: Floats,
    unit_gradient: Floats,
    word_means: Floats,
    unit_means: Floats,
    squares: Floats,
    rate: float,
    decay: float,
    scale: float,
) -> None:
    """One step, under a standard normal prior on the weights.

    The biases absorb what a change of weights does to the mean inputs (Montavon and Müller 2012).
    `squares` has a last row and column for them.
    """
    n_words, n_units = weights.shape
    moves = np.empty(n_units)
    for w in range(n_words):
        own, own_squares, own_data, own_model = weights[w], squares[w], data[w], model[w]
        mean = word_means[w]
        for j in range(n_units):
            gradient = own_data[j] - own_model[j] - mean * unit_gradient[j] - decay * own[j]
            own_squares[j] = _MEMORY * own_squares[j] + (1 - _MEMORY) * gradient * gradient
            moves[j] = rate * gradient / math.sqrt(own_squares[j] + 1e-24)
        gradient = own_data[n_units] - own_model[n_units]
        squares[w, n_units] = _MEMORY * squares[w, n_units] + (1 - _MEMORY) * gradient * gradient
        shift = rate * gradient / math.sqrt(squares[w, n_units] + 1e-24)
        for j in range(n_units):
            move = min(max(moves[j], -LARGEST_WEIGHT - own[j]), LARGEST_WEIGHT - own[j])
            own[j] += move
            unit_bias[j] -= mean * move
            shift -= unit_means[j] * move
        word_bias[w] += shift
    for j in range(n_units):
        gradient = unit_gradient[j]
        squares[n_words, j] = _MEMORY * squares[n_words, j] + (1 - _MEMORY) * gradient * gradient
        unit_bias[j] += rate * gradient / math.sqrt(squares[n_words, j] + 1e-24) / scale
