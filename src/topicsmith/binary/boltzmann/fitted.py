"""A trained machine, with what describes its units as topics."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.binary.boltzmann.machine import LARGEST_WEIGHT, Machine
from topicsmith.binary.boltzmann.partition import Normaliser
from topicsmith.binary.boltzmann.training import train
from topicsmith.binary.words import profiles
from topicsmith.corpus.tokens import Tokens
from topicsmith.engine.priors import Floats
from topicsmith.storage.checked import within

_LARGEST_BIAS = 1e6


@dataclass(frozen=True, eq=False)
class FittedMachine:
    machine: Machine
    sizes: Floats  # by unit: the share of training documents in which it is on
    profiles: Floats  # words x units: the share of those that hold the word

    @cached_property
    def normaliser(self) -> Normaliser:
        return Normaliser(self.machine)

    def arrays(self) -> dict[str, NDArray[Any]]:
        learnt = {
            name: getattr(self.machine, name) for name in ("weights", "word_bias", "unit_bias")
        }
        return learnt | {"sizes": self.sizes, "profiles": self.profiles}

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
        return cls(machine, sizes, within(arrays, "profiles", (n_words, n_units), *share))


def fit_machine(
    tokens: Tokens,
    n_units: int,
    counts: bool,
    n_sweeps: int | None,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> tuple[FittedMachine, int]:
    """The fit, and how many sweeps it took."""
    machine, n_sweeps = train(tokens, n_units, counts, n_sweeps, rng)
    return FittedMachine(machine, *profiles(machine.posteriors, tokens, n_jobs)), n_sweeps
