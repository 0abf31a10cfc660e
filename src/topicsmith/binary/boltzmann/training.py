"""Persistent contrastive divergence (Tieleman 2008), with centred gradients and RMSprop.

A step costs its batch's words for the data's side of the gradient. The model's side costs the
vocabulary for each of a few chains, however large the batch.
"""

import math
from collections import deque
from typing import Any

import numpy as np
from scipy.special import expit, logit

from topicsmith.binary.boltzmann.chains import Landscape
from topicsmith.binary.boltzmann.levelling import Leveller
from topicsmith.binary.boltzmann.machine import LARGEST_WEIGHT, Machine
from topicsmith.binary.boltzmann.summits import one_word_heights, one_word_states
from topicsmith.binary.presence import summed
from topicsmith.blas import one_blas_thread
from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.engine.priors import Floats
from topicsmith.notes import progress
from topicsmith.numerics.declare import kernel
from topicsmith.storage.checkpoint import resumable
from topicsmith.storage.trees import Arrays, like, refill, shaped

_BATCH = 512
_STEPS, _MOST_SWEEPS = 1000, 300  # unless the sweeps are given
_N_CHAINS = 32
_N_SCOUTS = 8  # further chains at shorter lengths, which move freely and pass on what they find
_N_PROBES = 2  # and two that look for summits: from a word, and from a long document
_N_SUSPECTS = 16  # the words that it chooses from
_FIRST_INPUT, _FIRST_SPREAD = -4.0, 0.01
_N_CANDIDATES = 16  # documents, for each unit to start from
_MEMORY = 0.99  # of squared gradients
_RATE, _FULL_RATE_UNITS = 0.3, 20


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
    # Once it has freed a block this large, glibc keeps a step's temporaries for the next step.
    # Otherwise it can return them each time, and page faults take a third of the fit.
    np.empty(2**24, np.uint8)
    order = usable.copy()
    batches = np.array_split(order, n_batches)  # views of it

    def restore(saved: list[Any]) -> None:
        order[:] = like(saved[0], order, 0, len(tokens) - 1)
        learner.restore(saved[1])

    with (
        resumable("steps", lambda: [order, learner.state()], restore, rng) as safe_point,
        one_blas_thread(),
        progress("Fitting", "sweeps", n_sweeps) as advance,
    ):
        advance(learner.n_done // n_batches)
        for step in range(learner.n_done, n_sweeps * n_batches):
            safe_point()
            if step % n_batches == 0:
                order[:] = rng.permutation(usable)
            learner.step(tokens.take(batches[step % n_batches]), n_jobs)
            advance(learner.n_done % n_batches == 0)
        if counts:
            learner.finish(n_jobs)
    (use,) = summed(lambda block: [learner.machine.posteriors(block).sum(axis=0)], tokens, n_jobs)
    return learner.machine.flipped(use > len(tokens) / 2), n_sweeps


def _first_weights(tokens: Tokens, n_units: int, rng: np.random.Generator) -> Floats:
    """Each unit leans to a document unlike the others'. From noise, all may learn one theme."""
    n_words, usable = len(tokens.vocabulary), np.flatnonzero(tokens.lengths)
    weights, taken = rng.normal(0, _FIRST_SPREAD, (n_words, n_units)), np.zeros(n_words)
    for unit in range(n_units):
        some = tokens.take(rng.choice(usable, _N_CANDIDATES))
        best = (some.matrix(n_words) @ taken / some.lengths).argmin()
        words = some.ids[some.starts[best] : some.starts[best + 1]]
        weights[words, unit] -= _FIRST_INPUT / len(words)
        taken[words] += 1
    return weights


class _Learner:
    """Gradients are per unit of the scale s: per document over sets, per token over counts."""

    def __init__(
        self, tokens: Tokens, n_units: int, counts: bool, n_steps: int, rng: np.random.Generator
    ) -> None:
        self._rng, self._n_steps, self.n_done = rng, n_steps, 0
        n_words, lengths = len(tokens.vocabulary), np.sort(tokens.lengths[tokens.lengths > 0])
        totals = tokens.word_counts(n_words) + 0.5
        self._total = totals.sum() if counts else len(tokens) + 1.0
        self._word_means = totals / self._total
        self._unit_means = np.full(n_units, expit(_FIRST_INPUT))
        self._scale = float(lengths.mean()) if counts else 1.0
        # A unit's input sums a weight for each word, so long documents need short steps.
        self._rate = min(0.1, _RATE / math.sqrt(lengths.mean()))
        if counts:  # and a word's sums one for each unit, times the length
            self._rate *= min(1, _FULL_RATE_UNITS / n_units)
        self.machine = Machine(
            _first_weights(tokens, n_units, rng),
            np.log(self._word_means) if counts else logit(self._word_means),
            np.full(n_units, _FIRST_INPUT / self._scale),
            counts,
        )
        self._squares = np.zeros((n_words + 1, n_units + 1))
        self._scales = np.ones(_N_PROBES + _N_CHAINS)
        if counts:  # the lengths of the documents that evenly spaced tokens are in
            places = (np.arange(_N_CHAINS) + 0.5) / _N_CHAINS * lengths.sum()
            typical = lengths[np.searchsorted(np.cumsum(lengths), places)]
            scouts = np.geomspace(1, typical[0], _N_SCOUTS, False)
            self._scales = np.concatenate([np.full(_N_PROBES, typical[-1]), scouts, typical])
        self._states = np.zeros((len(self._scales), n_units))
        self._long_documents = deque[Floats](maxlen=_N_CHAINS)

    def step(self, batch: Tokens, n_jobs: int | None) -> None:
        machine = self.machine
        units, scales = machine.posteriors(batch), machine.scales(batch)
        heights, chances = Landscape(machine).dream(self._states, self._scales, self._rng, n_jobs)
        dreamt, words = self._states[-_N_CHAINS:], chances[-_N_CHAINS:]
        seen = scales @ units / scales.sum()
        self._unit_means += 0.05 * (seen - self._unit_means)

        def centred(units: Floats) -> Floats:
            """With a last unit that is always on, for the words' biases."""
            return np.column_stack([units - self._unit_means, np.ones(len(units))])

        data = batch.matrix(len(machine.weights)).T @ (centred(units) / scales.sum())
        model = words.T @ (centred(dreamt) / _N_CHAINS)
        self.n_done += 1
        rate = self._rate * min(1, 2 * (1 - (self.n_done - 1) / self._n_steps))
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
            rate * math.sqrt(1 - _MEMORY**self.n_done),
            1 / self._total,
            self._scale,
        )
        self._long_documents.append(units[batch.lengths.argmax()].round())
        peaks = one_word_heights(machine)
        idle = self._level(heights, peaks) if machine.counts else self._recruit(heights)
        suspects = np.argpartition(-peaks, min(_N_SUSPECTS, len(peaks)) - 1)[:_N_SUSPECTS]
        starts = one_word_states(machine, self._rng.choice(suspects, 1)), self._long_documents[-1]
        self._states[idle] = np.vstack(starts)[idle]
        if machine.counts:
            self._exchange(heights)

    def state(self) -> list[Any]:
        return [self._arrays(), self.n_done, list(self._long_documents)]

    def restore(self, saved: list[Any]) -> None:
        refill(self._arrays(), saved[0])
        self.n_done = shaped(saved[1], (), int, 0, self._n_steps - 1)
        self._long_documents.extend(like(units, self._unit_means, 0, 1) for units in saved[2])

    def _arrays(self) -> Arrays:
        """Those that steps change, all in place."""
        return {
            "weights": self.machine.weights,
            "word_bias": self.machine.word_bias,
            "unit_bias": self.machine.unit_bias,
            "unit_means": self._unit_means,
            "squares": self._squares,
            "states": self._states,
        }

    def finish(self, n_jobs: int | None) -> None:
        """Over counts: level the summits that the probes have missed."""
        leveller = self._leveller(Landscape(self.machine).heights(self._states))
        leveller.lower_all(np.array(self._long_documents), 1 / self._scale, self._rng, n_jobs)

    def _leveller(self, heights: Floats) -> Leveller:
        """With a ceiling above the chains by about the entropy of their states."""
        margin = (5 + len(self._unit_means) / 3) / self._scales[-1]
        return Leveller(self.machine, self._unit_means, np.median(heights[-_N_CHAINS:]) + margin)

    def _level(self, heights: Floats, peaks: Floats) -> Offsets:
        """Over counts: lower what the probes have found. Returns those that are free again."""
        leveller = self._leveller(heights)
        leveller.shrink(peaks)
        excess = heights[:_N_PROBES] - leveller.ceiling
        for probe in np.flatnonzero(excess > 0):
            leveller.lower(self._states[probe])
        return np.flatnonzero(excess * self._scales[-1] < 1)

    def _recruit(self, heights: Floats) -> Offsets:
        """Over sets: move a chain to the highest state, if that outweighs all of theirs, so that
        the gradient sees it. Returns the probes, which are all free again."""
        if heights.max() - heights[_N_PROBES:].mean() > 2 + len(self._unit_means) / 2:
            chain = self._rng.integers(_N_PROBES, len(heights))
            self._states[chain] = self._states[heights.argmax()]
        return np.arange(_N_PROBES)

    def _exchange(self, heights: Floats) -> None:
        """Parallel tempering: chains of neighbouring lengths may swap their states."""
        states, scales = self._states, self._scales
        low = np.arange(_N_PROBES + self.n_done % 2, len(scales) - 1, 2)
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
