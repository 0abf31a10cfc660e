"""The difference between two models on the same documents."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from topicsmith.corpus.tokens import Offsets
from topicsmith.likelihood.scores import Floats, Outcome, Scores


@dataclass(frozen=True, eq=False)
class Scored:
    outcome: Outcome
    scores: Scores
    errs_alike: bool = False  # one estimate, such as a normaliser, is behind every document's error

    @property
    def mean(self) -> float:
        return float(self.scores.values.mean())

    def state(self) -> list[Any]:
        """For a checkpoint."""
        scores = self.scores
        return [self.outcome, scores.values, scores.errors, list(scores.methods), self.errs_alike]

    @classmethod
    def restored(cls, saved: list[Any], n_documents: int) -> "Scored":
        outcome, values, errors, methods, errs_alike = saved
        columns = values.astype(float), errors.astype(float), np.array([*map(str, methods)], object)
        scores = Scores(*(column.reshape(n_documents) for column in columns))
        return cls(Outcome(outcome), scores, bool(errs_alike))

    def errors(self) -> tuple[Floats, float]:
        """Each document's own, and the one that they share, which averaging does not shrink."""
        errors = np.nan_to_num(self.scores.errors)
        return (0 * errors, float(errors.mean())) if self.errs_alike else (errors, 0.0)


class Difference(NamedTuple):
    mean: float  # per document
    std_error: float  # from the choice of documents and from Monte Carlo, together
    monte_carlo_error: float


def difference(scored: Scored, reference: Scored, family: Offsets) -> Difference:
    """`scored` less `reference`, with each family of copies as one observation."""
    if scored is reference:
        return Difference(0.0, 0.0, 0.0)
    gaps = scored.scores.values - reference.scores.values
    residuals = np.bincount(family, gaps - gaps.mean())
    variance = residuals @ residuals * len(residuals) / (len(residuals) - 1)
    (own, shared), (other, other_shared) = scored.errors(), reference.errors()
    noise, shared = np.bincount(family, np.hypot(own, other)), np.hypot(shared, other_shared)
    # The spread of estimated gaps already holds their noise, so adding it would count it twice.
    spreads = np.sqrt([max(variance, noise @ noise), noise @ noise]) / len(gaps)
    return Difference(float(gaps.mean()), *np.hypot(spreads, shared).tolist())
