"""Sharing documents among threads, so that Ctrl-C is heard even within a whole book."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from topicsmith.aside import awaited
from topicsmith.corpus.tokens import blocks, offsets
from topicsmith.engine.workers import map_stretches
from topicsmith.likelihood.scores import Floats, Scores

Stop = NDArray[np.int64]  # one number; kernels return early once it is not zero

_STRETCH = 2 * 10**7  # nanoseconds
_NOTICEABLE = 2e8


def score_stretches(
    work: Callable[[int, int, Stop], Scores], costs: Floats, n_jobs: int | None
) -> Scores:
    """`work(first, last, stop)` over all documents, given the nanoseconds that each may take."""
    if not len(costs):
        return Scores.exact(np.zeros(0))
    stop = np.zeros(1, dtype=np.int64)
    stretches = list(blocks(offsets(np.minimum(costs, _STRETCH).astype(np.int64)), _STRETCH))

    def one(first: int, last: int) -> Scores:
        _heed(stop)
        return work(first, last, stop)

    def everything() -> Scores:
        return Scores.joined(map_stretches(one, stretches, n_jobs, "Scoring"))

    if costs.max() < _NOTICEABLE:
        return everything()
    try:
        return awaited(everything)
    finally:
        stop[0] = 1


def pieces(total: int, most: int, stop: Stop) -> Iterator[int]:
    """Sizes of at most `most` that add up to `total`."""
    most = max(most, 1)
    for first in range(0, total, most):
        _heed(stop)
        yield min(most, total - first)


def _heed(stop: Stop) -> None:
    if stop[0]:
        raise KeyboardInterrupt
