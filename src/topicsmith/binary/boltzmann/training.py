"""Persistent contrastive divergence (Tieleman 2008), with centred gradients and RMSprop.

A step costs its batch's words for the data's side of the gradient. The model's side costs the
vocabulary for each of a few chains, however large the batch.
"""

import math
from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np

from topicsmith.binary.boltzmann.ascent import Ascent
from topicsmith.binary.boltzmann.chains import Landscape
from topicsmith.binary.boltzmann.gibbs import UnitSampler, table
from topicsmith.binary.boltzmann.levelling import Leveller, lower_overrated
from topicsmith.binary.boltzmann.machine import Machine, sum_by_document
from topicsmith.binary.boltzmann.summits import one_word_heights, one_word_states
from topicsmith.binary.presence import summed
from topicsmith.blas import one_blas_thread
from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.engine.priors import Floats
from topicsmith.engine.workers import map_quietly
from topicsmith.notes import progress
from topicsmith.storage.checkpoint import resumable
from topicsmith.storage.trees import Arrays, like, refill, shaped

_BATCH = 512
_STEPS, _MOST_SWEEPS = 1000, 300  # unless the sweeps are given
_N_CHAINS = 32
_CHAINS_PER_TOKEN, _COUNT_CHAINS = 3, (16, 48)  # over counts; the fewest and the most
_N_SCOUTS = 8  # further chains at shorter lengths, which move freely and pass on what they find
_N_PROBES = 2  # and two that look for summits: from a word, and from a long document
_N_SUSPECTS = 16  # the words that it chooses from
_FIRST_INPUT, _FIRST_SPREAD = -4.0, 0.01
_N_CANDIDATES = 16  # documents, for each unit to start from
_PATROL_AREA = 1500  # steps between patrols, times the square of a document's length
_MOST_UNWATCHED = 16, 4  # steps: over sets, and over counts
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
            learner.step(batches[step % n_batches], n_jobs)
            advance(learner.n_done % n_batches == 0)
        machine = learner.finish(n_jobs)
    (use,) = summed(lambda block: [machine.posteriors(block).sum(axis=0)], tokens, n_jobs)
    return machine.flipped(use > len(tokens) / 2), n_sweeps


def _first_weights(tokens: Tokens, n_units: int, rng: np.random.Generator) -> Floats:
    """Each unit leans to a document unlike the others'. From noise, all may learn one theme."""
    n_words, usable = len(tokens.vocabulary), np.flatnonzero(tokens.lengths)
    weights, taken = rng.normal(0, _FIRST_SPREAD, (n_words, n_units)), np.zeros(n_words)
    for unit in range(n_units):
        some = tokens.take(rng.choice(usable, _N_CANDIDATES))
        best = (sum_by_document(some, taken[:, None])[:, 0] / some.lengths).argmin()
        words = some.ids[some.starts[best] : some.starts[best + 1]]
        weights[words, unit] -= _FIRST_INPUT / len(words)
        taken[words] += 1
    return weights


class _Learner:
    """Gradients are per unit of the scale s: per document over sets, per token over counts."""

    def __init__(
        self, tokens: Tokens, n_units: int, counts: bool, n_steps: int, rng: np.random.Generator
    ) -> None:
        self._tokens, self._rng, self._n_steps, self.n_done = tokens, rng, n_steps, 0
        n_words, lengths = len(tokens.vocabulary), np.sort(tokens.lengths[tokens.lengths > 0])
        totals = tokens.word_counts(n_words) + 0.5
        total = totals.sum() if counts else len(tokens) + 1.0
        word_means = totals / total
        self._scale = float(lengths.mean()) if counts else 1.0
        # A unit's input sums a weight for each word, so long documents need short steps.
        self._rate = min(0.1, _RATE / math.sqrt(lengths.mean()))
        if counts:  # and a word's sums one for each unit, times the length
            self._rate *= min(1, _FULL_RATE_UNITS / n_units)
        first = Machine(
            _first_weights(tokens, n_units, rng),
            np.log(word_means if counts else word_means / (1 - word_means)),
            np.full(n_units, _FIRST_INPUT / self._scale),
            counts,
        )
        self._sampler = UnitSampler(first)
        self.machine = self._sampler.machine
        self._ascent = Ascent(self._sampler, word_means, 1 / total, self._scale)
        self._unit_means = self._ascent.unit_means
        self._unit_means[:] = 1 / (1 + math.exp(-_FIRST_INPUT))
        # Summits are as steep as documents are long, so short ones need few patrols and chains.
        length = lengths @ lengths / lengths.sum()  # of the average token's document
        self._patrol_every = int(np.clip(_PATROL_AREA / length**2, 1, _MOST_UNWATCHED[counts]))
        self._n_chains, self._scales = _N_CHAINS, np.ones(_N_PROBES + _N_CHAINS)
        if counts:  # the lengths of the documents that evenly spaced tokens are in
            self._n_chains = int(np.clip(_CHAINS_PER_TOKEN * length, *_COUNT_CHAINS))
            places = (np.arange(self._n_chains) + 0.5) / self._n_chains * lengths.sum()
            typical = lengths[np.searchsorted(np.cumsum(lengths), places)]
            scouts = np.geomspace(1, typical[0], min(typical[0] - 1, _N_SCOUTS), False)
            self._scales = np.concatenate([np.full(_N_PROBES, typical[-1]), scouts, typical])
        self._states = np.zeros((len(self._scales), n_units))
        self._heights = np.empty(len(self._scales))
        self._rates = table(len(self._scales), self._sampler.width)
        self._keys = rng.integers(2**62, size=len(self._scales))
        self._long_documents = deque[Floats](maxlen=_N_CHAINS)

    def step(self, batch: Offsets, n_jobs: int | None) -> None:
        """Learn from these documents."""
        is_patrol, sampler = self.n_done % self._patrol_every == 0, self._sampler
        keys, skipped = self._keys + self.n_done, 0 if is_patrol else _N_PROBES

        def sweep(first: int, last: int) -> None:
            own = slice(skipped + first, skipped + last)
            found = self._rates[own], self._heights[own]
            sampler.sweep(self._states[own], self._scales[own], keys[own], *found)

        sampler.refresh()
        if len(groups := sampler.groups(len(keys) - skipped)) > 1:
            map_quietly(sweep, groups, n_jobs)
        else:
            sweep(*groups[0])
        rate = self._rate * min(1, 2 * (1 - self.n_done / self._n_steps))
        self.n_done += 1
        dreams = self._states[-self._n_chains :], self._rates[-self._n_chains :]
        self._ascent.step(self._tokens, batch, *dreams, rate, self.n_done)
        if is_patrol:
            self._patrol(self._heights)
        if self.machine.counts:
            self._exchange(self._heights)

    def _patrol(self, heights: Floats) -> None:
        """Act on what the probes have found, and send them off again."""
        machine = self.machine
        self._long_documents.append(self._ascent.longest.round())
        peaks = one_word_heights(machine)
        idle = self._level(heights, peaks) if machine.counts else self._recruit(heights)
        suspects = np.argpartition(-peaks, min(_N_SUSPECTS, len(peaks)) - 1)[:_N_SUSPECTS]
        starts = one_word_states(machine, self._rng.choice(suspects, 1)), self._long_documents[-1]
        self._states[idle] = np.vstack(starts)[idle]

    def state(self) -> list[Any]:
        return [self._arrays(), self.n_done, list(self._long_documents)]

    def restore(self, saved: list[Any]) -> None:
        refill(self._arrays(), saved[0])
        self.n_done = shaped(saved[1], (), int, 0, self._n_steps - 1)
        self._long_documents.extend(like(units, self._unit_means, 0, 1) for units in saved[2])

    def _arrays(self) -> Arrays:
        """Those that steps change, all in place."""
        return {
            "weights": self._sampler.weights,
            "unit_bias": self.machine.unit_bias,
            "unit_means": self._unit_means,
            "squares": self._ascent.squares,
            "unit_squares": self._ascent.unit_squares,
            "states": self._states,
        }

    def finish(self, n_jobs: int | None) -> Machine:
        """In double precision. Without the summits that the probes have missed."""
        weights = np.ascontiguousarray(self.machine.weights, np.float64)
        word_bias = self.machine.word_bias.astype(np.float64)
        self.machine = replace(self.machine, weights=weights, word_bias=word_bias)
        starts = np.array(self._long_documents)
        if self.machine.counts:
            leveller = self._leveller(Landscape(self.machine).heights(self._states))
            leveller.lower_all(starts, 1 / self._scale, self._rng, n_jobs)
        else:
            states = self._unit_means, self._states[_N_PROBES:], starts
            lower_overrated(self.machine, self._tokens, *states, self._rng, n_jobs)
        return self.machine

    def _leveller(self, heights: Floats) -> Leveller:
        """With a ceiling above the chains by about the entropy of their states."""
        margin = (5 + len(self._unit_means) / 3) / self._scales[-1]
        ceiling = np.median(heights[-self._n_chains :]) + margin
        return Leveller(self.machine, self._unit_means, ceiling)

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
