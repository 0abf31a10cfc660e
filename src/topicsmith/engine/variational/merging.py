"""Which topics to merge: those whose union costs the collapsed joint probability least."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.engine.priors import Floats
from topicsmith.engine.special import gammaln
from topicsmith.engine.variational.tile_kernels import ONE
from topicsmith.engine.variational.tiled import Tiled
from topicsmith.numerics.declare import kernel
from topicsmith.numerics.span import row, span
from topicsmith.numerics.vector import LANES, count_at_most, load

# At full weight, the documents' side merges any topics that occur together, however unlike.
DOCUMENT_WEIGHT = 0.5


def merge_gains(state: Tiled, alpha: float, beta: float) -> Floats:
    """Topics x topics, above the diagonal: the change in the log joint if the two were one."""
    n = state.n_topics
    totals, mass = np.maximum(state.totals[:n], 0) / ONE, beta * len(state.by_word)
    alone = gammaln(totals + mass)
    gains = alone[:, None] + alone - gammaln(totals[:, None] + totals + mass) - gammaln(mass)
    for table, prior, weight in (state.by_word, beta, 1), (state.by_doc, alpha, DOCUMENT_WEIGHT):
        rising = gammaln(np.arange(2 * int(table.max() / ONE) + 4) + prior) - gammaln(prior)
        _add_overlaps(table, weight * rising, gains, np.zeros((2, table.shape[1]), dtype=np.int64))
    return np.asarray(gains)


def best_merges(
    gains: Floats, n_merges: int, kept: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """(sources, targets), to merge in turn. The topics in `kept` are only targets.

    A merged topic gains from a third no more than either of its parts would have.
    """
    gains = np.triu(gains, 1)
    gains += gains.T
    np.fill_diagonal(gains, -np.inf)
    gains[np.ix_(kept, kept)] = -np.inf
    pairs = np.empty((2, n_merges), dtype=np.int64)
    for merge in range(n_merges):
        pair = divmod(int(gains.argmax()), len(gains))
        target, source = pairs[:, merge] = pair[::-1] if pair[1] in kept else pair
        gains[target] = gains[:, target] = np.minimum(gains[target], gains[source])
        gains[source] = gains[:, source] = -np.inf
    return pairs[1], pairs[0]


@kernel
def _add_overlaps(table: Any, rising: Any, gains: Any, scratch: Any) -> None:
    """For each two topics in each row, add log (prior)_(a + b) / ((prior)_a (prior)_b)."""
    (n_rows, width), n_topics = table.shape, len(gains)
    table, rising, gains = span(table), span(rising), span(gains)
    topics, counts = row(span(scratch), 0, width), row(span(scratch), 1, width)
    for number in range(n_rows):
        values, n_found = row(table, number, width), 0
        for first in range(0, width, LANES):
            if count_at_most(load(values, first), ONE / 2) < LANES:
                for k in range(first, first + LANES):
                    topics[n_found], counts[n_found] = k, int(values[k] * (1 / ONE) + 0.5)
                    n_found += counts[n_found] > 0
        for i in range(n_found):
            a, of_topic = counts[i], row(gains, topics[i], n_topics)
            for j in range(i + 1, n_found):
                of_topic[topics[j]] += rising[a + counts[j]] - rising[a] - rising[counts[j]]
