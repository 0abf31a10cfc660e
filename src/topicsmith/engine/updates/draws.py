"""Random draws that several updates make."""

from typing import Any

import numpy as np
from numpy.random import Generator

from topicsmith.corpus.tokens import offsets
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
    depths = np.zeros(len(alpha), dtype=np.int64)  # by topic: the most customers of one document
    np.maximum.at(depths, counts.cells, counts.values.astype(np.int64))
    starts, topics = offsets(depths), np.repeat(np.arange(len(alpha)), depths)
    exactly = np.bincount(starts[counts.cells] + counts.values - 1, counts.times, starts[-1])
    before = offsets(exactly.astype(np.int64))
    at_least, j = before[starts[topics + 1]] - before[:-1], np.arange(starts[-1]) - starts[topics]
    opened = rng.binomial(at_least, alpha[topics] / (alpha[topics] + j))
    return np.bincount(topics, opened, len(alpha))
