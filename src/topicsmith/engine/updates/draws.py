"""Random draws that several updates make."""

from typing import Any

import numpy as np
from numpy.random import Generator

from topicsmith.engine.evidence import Histogram
from topicsmith.engine.priors import Floats


def log_gamma(shape: Any, rng: Generator) -> Floats:
    """The logarithms of Gamma draws of scale 1."""
    # Gamma(a) = Gamma(a + 1) U^(1/a), in logs: a direct draw underflows to 0 when a is small.
    with np.errstate(divide="ignore"):
        return np.asarray(
            np.log(rng.gamma(shape + 1)) - rng.standard_exponential(shape.shape) / shape
        )


def seat_tables(counts: Histogram, alpha: Floats, rng: Generator) -> Any:
    """For each topic, its tables in all documents: customer j opens one with chance a / (a + j)."""
    depth = int(counts.values.max(initial=1))
    exactly = np.bincount(
        counts.cells * depth + counts.values - 1, counts.times, len(alpha) * depth
    )
    at_least = np.cumsum(exactly.reshape(-1, depth)[:, ::-1], axis=1)[:, ::-1]
    topics, j = np.nonzero(at_least)
    opened = rng.binomial(at_least[topics, j].astype(int), alpha[topics] / (alpha[topics] + j))
    return np.bincount(topics, opened, len(alpha))
