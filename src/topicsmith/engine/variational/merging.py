"""Which topics to merge: those whose union costs the collapsed joint probability least."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from topicsmith.engine.priors import Floats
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
    gains: Floats, n_merges: int, n_kept: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Up to `n_merges` (sources, targets), no topic twice. The first `n_kept` are only targets."""
    targets, sources = np.triu_indices(len(gains), 1)
    free, chosen = np.ones(len(gains), dtype=np.bool_), []
    for pair in np.argsort(-gains[targets, sources], kind="stable"):
        target, source = targets[pair], sources[pair]
        if free[target] and free[source] and source >= n_kept:
            free[target] = free[source] = False
            chosen.append(pair)
            if len(chosen) == n_merges:
                break
    return sources[chosen], targets[chosen]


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
