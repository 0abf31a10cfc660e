"""The difference between two models on the same documents."""

from typing import NamedTuple

import numpy as np

from topicsmith.corpus.tokens import Offsets
from topicsmith.likelihood.scores import Scores


class Difference(NamedTuple):
    mean: float  # per document
    std_error: float  # from the choice of documents and from Monte Carlo, together
    monte_carlo_error: float


def difference(scores: Scores, reference: Scores, family: Offsets) -> Difference:
    """`scores` less `reference`, with each family of copies as one observation."""
    if scores is reference:
        return Difference(0.0, 0.0, 0.0)
    gaps = scores.values - reference.values
    residuals = np.bincount(family, gaps - gaps.mean())
    variance = residuals @ residuals * len(residuals) / (len(residuals) - 1)
    noise = np.bincount(family, np.nan_to_num(np.hypot(scores.errors, reference.errors)))
    # The spread of estimated gaps already holds their noise, so adding it would count it twice.
    total, monte_carlo = np.sqrt([max(variance, noise @ noise), noise @ noise]) / len(gaps)
    return Difference(float(gaps.mean()), float(total), float(monte_carlo))
