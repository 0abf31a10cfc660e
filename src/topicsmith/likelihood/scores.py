"""What is asked of a likelihood, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.tokens import Tokens

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]

# Follows a method's name in a row whose standard error may be too small.
UNRELIABLE = " (error bar unreliable)"

_MIXERS = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], dtype=np.uint64)


class Outcome(StrEnum):
    """What a likelihood is the probability of. Only those of one outcome can be compared."""

    SEQUENCE = auto()  # the tokens in their order, given how many there are
    BAG = auto()  # how often each word occurs
    PRESENCE = auto()  # which words occur
    PAIRS = auto()  # the pairs of nearby tokens, so each token several times


@dataclass(frozen=True)
class Request:
    method: str = "auto"
    n_samples: int | None = None  # None leaves the effort to the method
    seed: int = 0
    n_jobs: int | None = -1


@dataclass(frozen=True, eq=False)
class Scores:
    """For each document: a natural logarithm, its standard error, and how it was found."""

    values: Floats
    errors: Floats  # 0 if exact; NaN if the method has none
    methods: NDArray[Any]  # of str objects

    @classmethod
    def exact(cls, values: Floats) -> "Scores":
        return cls.estimated(values, np.zeros(len(values)), "exact")

    @classmethod
    def estimated(
        cls, values: Floats, errors: Floats, method: str, reliable: Any = True
    ) -> "Scores":
        names = np.array([method + UNRELIABLE, method], dtype=object)
        return cls(values, errors, names[np.broadcast_to(reliable, len(values)).astype(np.intp)])

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        columns = zip(*((x.values, x.errors, x.methods) for x in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    @property
    def unreliable(self) -> NDArray[np.bool_]:
        return np.array([name.endswith(UNRELIABLE) for name in self.methods], dtype=np.bool_)

    def take(self, rows: Any) -> "Scores":
        return Scores(self.values[rows], self.errors[rows], self.methods[rows])

    def plus(self, shift: Floats | float) -> "Scores":
        return Scores(self.values + shift, self.errors, self.methods)

    def given(self, part: "Scores") -> "Scores":
        """The probability of the rest of each document, given a part that was scored apart."""
        known = np.isfinite(part.values)  # else the whole is impossible too
        values = self.values - np.where(known, part.values, 0)
        methods = np.where(part.unreliable | (self.methods == "exact"), part.methods, self.methods)
        return Scores(values, np.hypot(self.errors, part.errors), methods)

    def put(self, rows: Any, other: "Scores") -> None:
        self.values[rows], self.errors[rows] = other.values, other.errors
        self.methods[rows] = other.methods


def document_keys(documents: Tokens, seed: int) -> NDArray[np.int64]:
    """A random key for each document, from the seed and its own tokens in any order."""
    salt = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    bits = documents.ids.astype(np.uint64) + salt
    for mixer in _MIXERS:
        bits *= mixer
        bits ^= bits >> np.uint64(29)
    return documents.sum_by_document(bits.view(np.int64))
