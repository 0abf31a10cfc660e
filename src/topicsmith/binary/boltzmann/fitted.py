"""A trained machine, with what describes its units as topics."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.binary.boltzmann.chains import Landscape
from topicsmith.binary.boltzmann.machine import LARGEST_WEIGHT, Machine, sum_by_word
from topicsmith.binary.boltzmann.partition import Normaliser
from topicsmith.binary.boltzmann.training import train
from topicsmith.binary.presence import summed
from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.engine.priors import Floats
from topicsmith.storage.checked import within

_LARGEST_BIAS = 1e6
_N_CHAINS, _N_SWEEPS = 16, 10
_MOST_LANDMARKS = 256


@dataclass(frozen=True, eq=False)
class FittedMachine:
    machine: Machine
    sizes: Floats  # by unit: the share of training documents in which it is on
    profiles: Floats  # words x units: the share of those that hold the word
    landmarks: Floats  # states of the units in some documents, the longest above all

    @cached_property
    def normaliser(self) -> Normaliser:
        return Normaliser(self.machine, self.landmarks)

    def topic_words(self, share: Floats, n_words: int) -> list[Offsets]:
        """For each unit, the words that do most to switch it on: those whose part in its input
        has the most covariance with it. `share` is of all documents that hold each word."""
        weights = self.machine.weights
        if self.machine.counts:  # where adding one number to all of a unit's weights is no change
            weights = weights - share @ weights / share.sum()
        gains = np.maximum(weights, 0) * (self.profiles - share[:, None])
        orders = (np.argsort(-own, kind="stable")[:n_words] for own in gains.T)
        return [order[own[order] > 0] for order, own in zip(orders, gains.T, strict=True)]

    def log_step(self, length: float) -> float:
        """Over counts: about log Z(length + 1) / Z(length), which is log E exp F."""
        landscape, rng = Landscape(self.machine), np.random.default_rng(0)
        states = (rng.random((_N_CHAINS, len(self.sizes))) < self.sizes).astype(np.float64)
        for scale in np.linspace(0, length, _N_SWEEPS + 1)[1:]:
            heights = landscape.sweep(states, np.full(_N_CHAINS, scale), rng)
        return float(np.logaddexp.reduce(heights) - np.log(_N_CHAINS))

    def arrays(self) -> dict[str, NDArray[Any]]:
        learnt = {
            name: getattr(self.machine, name) for name in ("weights", "word_bias", "unit_bias")
        }
        return learnt | {
            "sizes": self.sizes,
            "profiles": self.profiles,
            "landmarks": self.landmarks,
        }

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, NDArray[Any]], n_words: int, counts: bool
    ) -> "FittedMachine":
        n_units, share = arrays["sizes"].size, (-1e-9, 1 + 1e-9)
        machine = Machine(
            within(arrays, "weights", (n_words, n_units), -LARGEST_WEIGHT - 1, LARGEST_WEIGHT + 1),
            within(arrays, "word_bias", (n_words,), -_LARGEST_BIAS, _LARGEST_BIAS),
            within(arrays, "unit_bias", (n_units,), -_LARGEST_BIAS, _LARGEST_BIAS),
            counts,
        )
        sizes = within(arrays, "sizes", (n_units,), *share)
        profiles = within(arrays, "profiles", (n_words, n_units), *share)
        n_landmarks = min(arrays["landmarks"].size // max(n_units, 1), _MOST_LANDMARKS)
        landmarks = within(arrays, "landmarks", (n_landmarks, n_units), *share).round()
        return cls(machine, sizes, profiles, landmarks)


def fit_machine(
    tokens: Tokens,
    n_units: int,
    counts: bool,
    n_sweeps: int | None,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> tuple[FittedMachine, int]:
    """The fit, and how many sweeps it took."""
    machine, n_sweeps = train(tokens, n_units, counts, n_sweeps, rng, n_jobs)

    def count(block: Tokens) -> tuple[Floats, Floats]:
        units = machine.posteriors(block)
        return units.sum(axis=0), sum_by_word(block.distinct(), units)

    use, hits = summed(count, tokens, n_jobs)
    ranks = np.unique(np.geomspace(1, len(tokens), _MOST_LANDMARKS).round().astype(np.int64)) - 1
    examples = tokens.take(np.argsort(-tokens.lengths, kind="stable")[ranks])
    landmarks = np.unique(machine.posteriors(examples).round(), axis=0)
    return FittedMachine(machine, use / len(tokens), hits / (use + 1e-300), landmarks), n_sweeps
