"""The strangest documents under any fitted model, and the words that make them so."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any

import numpy as np

from topicsmith.api.base import row_table
from topicsmith.api.elsewhere import table_on
from topicsmith.api.scoring import Scoring
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.tokens import Offsets, Tokens, offsets, ranges
from topicsmith.deferred import pl
from topicsmith.errors import (
    one_of,
    whole_number,
)
from topicsmith.likelihood.scores import Floats
from topicsmith.likelihood.surprise import idf_weighted, rarity, unexplained

METHODS = ("auto", "likelihood", "idf")


class FindsAnomalies(Scoring):
    """A model that can say how surprising each word of a document is."""

    @abstractmethod
    def _training_summary(self) -> tuple[int, Floats, float]:
        """The number of training documents, how many held each word, and their mean length."""

    @abstractmethod
    def _log_chances(self, corpus: Corpus, known: Tokens, mean_length: float) -> Floats:
        """For each distinct known word, in ascending order: log p(present | the other words)."""

    def anomalies(
        self, documents: Any, method: str = "auto", *, n_words: int = 5, client: Any = None
    ) -> pl.DataFrame:
        """Each document's `anomaly_score`, higher if stranger, and the `words` that raise it most.

        Parameters
        ----------
        method : "auto", "likelihood" or "idf"
            "auto" and "idf" are weighted means of the words' surprise; "likelihood" is minus the
            log-likelihood, which grows with a document's length.
        client
            A Dask client, whose workers share the documents. Those may then be a path or `Files`.
        """
        if client is not None:
            return table_on(client, self, "anomalies", documents, method=method, n_words=n_words)
        return _anomaly_table(self, self._new_corpus(documents), method, n_words)


def _anomaly_table(
    model: FindsAnomalies, corpus: Corpus, method: str, n_words: int
) -> pl.DataFrame:
    one_of("method", method, METHODS)
    n_words = whole_number("n_words (--top)", n_words, 1)
    tokens, numbers = corpus.unpruned, model._numbers(corpus)
    known = tokens.renumber(numbers, model._spellings)
    # A word that was pruned for being everywhere is unknown to the model, but no surprise.
    common = tokens.vocabulary.is_in(model.tokenizer_.too_common).to_numpy()
    tokens, numbers = tokens.keep(~common), numbers[~common]
    keys, repeats = np.unique(tokens.keys(), return_counts=True)
    documents, words = np.divmod(keys, 2**32)

    n_docs, training_frequency, mean_length = model._training_summary()
    frequency = np.append(training_frequency, 0)[numbers[words]]
    surprise = rarity(frequency, n_docs)
    entries = np.flatnonzero(numbers[words] >= 0)
    entries = entries[np.argsort(documents[entries] << 32 | numbers[words[entries]])]
    surprise[entries] = -model._log_chances(corpus, known, mean_length)

    if method == "likelihood":
        parts, scores = surprise, -model.score_samples(corpus)
    else:
        parts = (
            idf_weighted(documents, surprise, frequency, n_docs)
            if method == "idf"
            else unexplained(documents, repeats, surprise, frequency, n_docs, training_frequency)
        )
        scores = np.bincount(documents, parts, len(corpus)).astype(np.float64)
    table = {
        "anomaly_score": scores,
        "words": _largest(tokens, documents, words, parts, n_words),
        "n_tokens": corpus.unpruned.lengths,
        "n_unknown": corpus.unpruned.lengths - known.lengths,
    }
    return row_table(corpus, table)


def _largest(
    tokens: Tokens, documents: Offsets, words: Offsets, parts: Floats, n_words: int
) -> pl.Series:
    """For each document, a list of the words with the largest parts."""
    order = np.argsort(documents - 1j * parts, kind="stable")  # as lexsort, five times as fast
    lengths = np.bincount(documents)
    shown = order[ranges(offsets(lengths)[:-1], lengths.clip(max=min(n_words, len(order))))]
    named = pl.DataFrame({"row": documents[shown], "words": tokens.vocabulary.gather(words[shown])})
    lists = named.group_by("row", maintain_order=True).agg("words")
    rows = pl.DataFrame({"row": np.arange(len(tokens))})
    return rows.join(lists, "row", "left", maintain_order="left")["words"].fill_null([])
