"""Cutting down the summits of a machine.

Every token of a long document pays for the highest state, which the gradient never sees. Putting
summits in the gradient makes training diverge, so they are lowered by the least change instead.
"""

from dataclasses import dataclass

import numpy as np

from topicsmith.binary.boltzmann.chains import Landscape
from topicsmith.binary.boltzmann.machine import LARGEST_WEIGHT, Machine
from topicsmith.binary.boltzmann.summits import climb
from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.engine.priors import Floats
from topicsmith.engine.special import log_expit, softmax

_MOST_SEARCHES = 16
_LEAST_SLOPE, _LARGEST_DROP = 0.01, 2.0  # of the steepest word's; in a word's input
_N_DOCUMENTS, _N_JUDGED = 8192, 16  # that show what share each state deserves; summits
_HARMLESS, _SLACK = 0.01, 1.0  # a share of the probability; nats


@dataclass(frozen=True, eq=False)
class Leveller:
    """Changes `machine` in place, leaving every word's input in the mean state as it was."""

    machine: Machine
    mean_state: Floats
    ceiling: float  # of F

    def shrink(self, peaks: Floats) -> None:
        """Scale down the words whose `one_word_heights` are over the ceiling."""
        machine, words = self.machine, np.flatnonzero(peaks > self.ceiling)
        inputs = machine.weights[words] + machine.unit_bias
        means = inputs @ self.mean_state
        spans = np.maximum(inputs, 0).sum(axis=1) - means
        cuts = np.minimum((peaks[words] - self.ceiling) / (spans + 1e-9), 1)
        self._move(words, cuts[:, None] * inputs)

    def lower(self, state: Floats) -> None:
        """A Newton step towards the ceiling: a word's chance is the slope of F in its input."""
        machine, away = self.machine, state - self.mean_state
        logs = machine.word_bias + machine.weights @ state
        if machine.counts:
            slopes = softmax(logs, 0)
            mass = logs.max() - np.log(slopes.max())
        else:
            slopes, mass = np.exp(log_expit(logs)), -log_expit(-logs).sum()
        excess = max(mass + state @ machine.unit_bias - self.ceiling, 0)
        words = np.flatnonzero(slopes >= _LEAST_SLOPE * slopes.max())
        drops = np.minimum(excess * slopes[words] / (slopes @ slopes), _LARGEST_DROP)
        self._move(words, np.outer(drops, away / (away @ away + 1)))

    def lower_all(
        self, starts: Floats, tolerance: float, rng: np.random.Generator, n_jobs: int | None
    ) -> None:
        """Search widely, and lower what is found, until nothing is far over the ceiling."""
        for _ in range(_MOST_SEARCHES):
            states, heights = climb(Landscape(self.machine), starts, rng, n_jobs)
            if heights.max() < self.ceiling + tolerance:
                return
            for state in np.unique(states[heights > self.ceiling], axis=0):
                self.lower(state)

    def _move(self, words: Offsets, moves: Floats) -> None:
        weights = self.machine.weights
        weights[words] = (weights[words] - moves).clip(-LARGEST_WEIGHT, LARGEST_WEIGHT)
        self.machine.word_bias[words] += moves @ self.mean_state


def lower_overrated(
    machine: Machine,
    tokens: Tokens,
    mean_state: Floats,
    chains: Floats,
    starts: Floats,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> None:
    """Over sets: lower any summit whose probability is far above its share of the documents.

    The two agree in the states of the `chains`, which gives log Z without a sum over states.
    """
    documents = tokens.take(rng.permutation(len(tokens))[:_N_DOCUMENTS])
    for _ in range(_MOST_SEARCHES):
        landscape, inputs = Landscape(machine), machine.inputs(documents)
        states, heights = climb(landscape, starts, rng, n_jobs)
        highest = np.unique(heights, return_index=True)[1][-_N_JUDGED:]
        logs = np.vstack([states[highest], chains]) @ inputs.T + log_expit(-inputs).sum(axis=1)
        top = logs.max(axis=1)
        log_shares = top + np.log(np.exp(logs - top[:, None]).mean(axis=1))
        log_z = np.median(landscape.heights(chains) - log_shares[len(highest) :])
        ceilings = log_z + np.maximum(log_shares[: len(highest)], np.log(_HARMLESS))
        if not len(over := np.flatnonzero(heights[highest] > ceilings + _SLACK)):
            return
        for n in over:
            Leveller(machine, mean_state, ceilings[n]).lower(states[highest[n]])
