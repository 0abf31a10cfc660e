"""Which words a model should see."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.tokens import Offsets
from topicsmith.corpus.word_counts import WordCounts
from topicsmith.deferred import pl
from topicsmith.errors import TopicsmithError, one_of, whole_number

# (documents in the corpus, documents that a word must then be in)
_AUTOMATIC_MIN_DF = ((10_000, 5), (2_000, 3), (100, 2))
_AUTOMATIC_MAX_DF = 0.5
_LARGE_VOCABULARY = 2_000


@dataclass(frozen=True)
class Pruning:
    """Limits on a word's documents: a whole number of them, a share, or None for automatic."""

    min_df: float | None = None
    max_df: float | None = None
    max_words: int | None = None
    rank_by: Literal["frequency", "tfidf"] = "frequency"

    def choose(
        self, counts: WordCounts, automatic: bool
    ) -> tuple[NDArray[np.bool_], tuple[str, ...]]:
        """Which words are kept, and those that are dropped for being too common."""
        one_of("rank_by", self.rank_by, ("frequency", "tfidf"))
        kept = np.ones(len(counts.words), dtype=np.bool_)
        if not automatic and self == Pruning():
            return kept, ()
        frequency, df, n_docs = counts.tokens, counts.documents, counts.n_documents
        if self.min_df is not None:
            kept &= df >= _documents("min_df", self.min_df, n_docs)
        elif automatic:
            kept &= df >= _safe_min_df(frequency, df, n_docs)
        most = np.inf
        if self.max_df is not None:
            most = _documents("max_df", self.max_df, n_docs)
        elif automatic and n_docs >= 100 and kept.sum() >= _LARGE_VOCABULARY:
            # In a small vocabulary, a word in most documents is a theme rather than filler.
            most = _AUTOMATIC_MAX_DF * n_docs
        kept &= df <= most
        if self.max_words is not None:
            weights = counts.tfidf() if self.rank_by == "tfidf" else frequency
            best_first = np.argsort(np.where(kept, -weights, 1), kind="stable")
            kept[best_first[whole_number("max_words", self.max_words, 1) :]] = False
        return kept, tuple(counts.words.filter(pl.Series(df > most)))


def _documents(name: str, limit: object, n_docs: int) -> float:
    if isinstance(limit, Integral):
        return whole_number(name, limit, 1)
    if not isinstance(limit, Real) or not 0 <= float(limit) <= 1:
        raise TopicsmithError(f"{name} is a number of documents or a share up to 1, not {limit!r}.")
    return float(limit) * n_docs


def _safe_min_df(frequency: Offsets, df: Offsets, n_docs: int) -> int:
    """The strictest floor for a corpus of this size that keeps three quarters of its tokens."""
    for least_docs, floor in _AUTOMATIC_MIN_DF:
        if n_docs >= least_docs and frequency[df >= floor].sum() >= 0.75 * frequency.sum():
            return floor
    return 1
