"""Omni-directional prediction: hide one word of a document, and predict it from all the others."""

from collections.abc import Callable
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from topicsmith.binary.presence import holds
from topicsmith.corpus.tokens import Ids, Tokens, blocks, offsets
from topicsmith.deferred import special
from topicsmith.engine.priors import Floats
from topicsmith.engine.workers import map_stretches
from topicsmith.errors import DataError

# (documents, the words asked of each) -> for each asked word, the log odds that it is present.
LogOdds = Callable[[Tokens, Tokens], Floats]

_CELLS_PER_BLOCK = 2**17
_DOCUMENTS_PER_BLOCK = 64  # at most, as a model may have to sample for each


def word_probabilities(
    log_odds: LogOdds, present: Tokens, words: Ids, n_jobs: int | None
) -> Floats:
    """Documents x `words`: the probability of each given the rest of its document."""
    distinct, columns = np.unique(words, return_inverse=True)
    table = np.empty((len(present), len(words)))

    def fill(first: int, last: int) -> None:
        asked = _asking(np.tile(distinct, (last - first, 1)), present)
        odds = log_odds(present.run(first, last), asked)
        table[first:last] = special.expit(odds).reshape(last - first, len(distinct))[:, columns]

    map_stretches(fill, _stretches(present, len(words)), n_jobs, "Predicting")
    return table


def prediction_scores(
    log_odds: LogOdds, present: Tokens, n_asked: int, seed: int, n_jobs: int | None
) -> dict[str, float]:
    """Precision-recall area and RMSE over `n_asked` random words of each document.

    The area is the average precision. It needs only the scores of the words that are present,
    and how many absent words reach each, so those are counted in a second pass and never kept.
    """
    n_words = len(present.vocabulary)
    stretches = _stretches(present, n_asked)

    def predict(first: int, last: int, truth: bool) -> tuple[NDArray[np.float32], float]:
        documents = present.run(first, last)
        if truth and n_asked == n_words:
            asked = documents
        else:
            asked = _asking(_candidates(range(first, last), n_words, n_asked, seed), present)
            wanted = holds(documents, asked) == truth
            asked = Tokens(
                asked.ids[wanted], offsets(asked.sum_by_document(wanted)), asked.vocabulary
            )
        odds = log_odds(documents, asked)
        # Single precision keeps rounding from breaking ties.
        return odds.astype(np.float32), float(
            np.square(special.expit(-odds if truth else odds)).sum()
        )

    hits = map_stretches(lambda a, b: predict(a, b, True), stretches, n_jobs, "Predicting")
    levels, n_hits = np.unique(np.concatenate([odds for odds, _ in hits]), return_counts=True)
    if len(levels) == 0:
        raise DataError("None of the words to predict is present, so precision is undefined.")
    n_false, lock = np.zeros(len(levels) + 1, dtype=np.int64), Lock()

    def count_false(first: int, last: int) -> float:
        odds, squared_error = predict(first, last, False)
        reached = np.searchsorted(levels, np.sort(odds), side="right")
        with lock:
            np.add.at(n_false, reached, 1)
        return squared_error

    errors = map_stretches(count_false, stretches, n_jobs, "Predicting")
    true_above, false_above = np.cumsum(n_hits[::-1]), np.cumsum(n_false[:0:-1])
    n_cells = len(present) * n_asked
    return {
        "pr_area": float(np.average(true_above / (true_above + false_above), weights=n_hits[::-1])),
        "chance": float(true_above[-1] / n_cells),
        "rmse": float(np.sqrt((sum(errors) + sum(error for _, error in hits)) / n_cells)),
    }


def _candidates(rows: range, n_words: int, n_asked: int, seed: int) -> NDArray[np.int64]:
    if n_asked == n_words:
        return np.tile(np.arange(n_words), (len(rows), 1))
    rng = np.random.default_rng([seed, rows.start])
    return np.sort([rng.choice(n_words, n_asked, replace=False) for _ in rows], axis=1)


def _asking(words: NDArray[np.integer], like: Tokens) -> Tokens:
    n_docs, width = words.shape
    return Tokens(words.astype(np.int32).ravel(), np.arange(n_docs + 1) * width, like.vocabulary)


def _stretches(present: Tokens, n_asked: int) -> list[tuple[int, int]]:
    width = max(n_asked, _CELLS_PER_BLOCK // _DOCUMENTS_PER_BLOCK)
    return list(blocks(np.arange(len(present) + 1) * width, _CELLS_PER_BLOCK))
