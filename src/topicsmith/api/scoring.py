"""Held-out likelihood, as models offer it."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from topicsmith.api.base import TextModel, row_table, seed_from
from topicsmith.api.elsewhere import table_on
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.deferred import pl
from topicsmith.engine.special import gammaln
from topicsmith.engine.workers import thread_count
from topicsmith.errors import TopicsmithError, did_you_mean, listing, whole_number
from topicsmith.likelihood.scores import Floats, Outcome, Request, Scores

MAX_SAMPLES = 100_000_000


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The likelihood of the words that a model knows. Models of one vocabulary can be compared."""

    scores: Scores
    outcome: Outcome
    known: Tokens  # numbered as `vocabulary_` is


class Scoring(TextModel):
    """A model that gives documents a probability.

    A subclass gives `_outcome`, `_methods`, `_log_likelihood` and `_log_rarest`.
    """

    @property
    @abstractmethod
    def _outcome(self) -> Outcome: ...

    @property
    @abstractmethod
    def _methods(self) -> tuple[str, ...]:
        """The methods that it has besides "auto"."""

    @abstractmethod
    def _log_likelihood(self, corpus: Corpus, known: Tokens, request: Request) -> Scores:
        """Score `known`: the corpus's tokens, repeats included, numbered as `vocabulary_` is.

        The method is "auto" or one of `_methods`. Estimates take their randomness from
        `document_keys`. A document without tokens gets the probability of an empty one.
        """

    @abstractmethod
    def _log_rarest(self, lengths: Offsets) -> Floats | float:
        """The least that a known word can add to the score of documents of these lengths."""

    def _log_length(self, lengths: Offsets) -> Floats | None:
        """The log-probability of these numbers of tokens, if a model of bags can tell."""
        return None

    @property
    def _given(self) -> tuple[str, ...]:
        """The columns that the probability of a text is conditional on."""
        return ()

    def likelihood(
        self,
        documents: Any,
        method: str = "auto",
        *,
        n_samples: int | None = None,
        client: Any = None,
    ) -> pl.DataFrame:
        """Each document's `log_likelihood`, its `std_error`, and the `method` that found it.

        An unknown word costs as much as the unlikeliest known one could. A document whose words
        are all unknown has no likelihood.

        Parameters
        ----------
        method : str
            "auto" is exact where that is quick, and otherwise takes the best estimator.
        n_samples : int or None
            An estimator's effort for each document. None chooses from the document's length.
        client
            A Dask client, whose workers share the documents. Those may then be a path or `Files`.
        """
        if client is not None:
            return table_on(
                client, self, "likelihood", documents, method=method, n_samples=n_samples
            )
        corpus = self._new_corpus(documents)
        scores, n_unknown = self._with_unknown(corpus, self._request(method, n_samples))
        return score_table(corpus, scores, corpus.unpruned.lengths, n_unknown)

    def score_samples(self, documents: Any) -> Floats:
        """Each document's log-likelihood. One with only unknown words gets what they cost."""
        return self._with_unknown(self._new_corpus(documents), self._request())[0].values

    def score(self, documents: Any, y: Any = None) -> float:
        """The total log-likelihood of the known words: higher is better.

        Unknown words are left out, as what they cost says nothing of how well a model fits.
        """
        return float(self._held_out(documents).scores.values.sum())

    def _held_out(
        self,
        documents: Any,
        method: str = "auto",
        n_samples: int | None = None,
        as_sequence: bool = False,
    ) -> HeldOut:
        """For comparing models. `as_sequence` converts a bag's likelihood, where that is valid."""
        corpus = self._new_corpus(documents)
        known = self._known(corpus)
        scores = self._log_likelihood(corpus, known, self._request(method, n_samples))
        convert = as_sequence and self._outcome is Outcome.BAG
        if not convert or (log_length := self._log_length(known.lengths)) is None:
            return HeldOut(scores, self._outcome, known)
        return HeldOut(scores.plus(-_log_orders(known) - log_length), Outcome.SEQUENCE, known)

    def _request(self, method: str = "auto", n_samples: int | None = None) -> Request:
        if method not in (known := ("auto", *self._methods)):
            raise TopicsmithError(
                f"This {type(self).__name__} has no method `{method}`."
                f"{did_you_mean(str(method), known)} It has: {listing(known)}."
            )
        if n_samples is not None:
            n_samples = whole_number("n_samples (--samples)", n_samples, 1, MAX_SAMPLES)
        thread_count(self.n_jobs, 1)
        return Request(method, n_samples, seed_from(self.random_state), self.n_jobs)

    def _with_unknown(self, corpus: Corpus, request: Request) -> tuple[Scores, Offsets]:
        tokens, numbers = corpus.unpruned, self._numbers(corpus)
        known = tokens.renumber(numbers)
        scores = self._log_likelihood(corpus, known, request)
        n_charged = n_unknown = tokens.lengths - known.lengths
        if self._outcome is Outcome.PRESENCE and n_unknown.any():
            n_charged = tokens.keep(numbers < 0).distinct().lengths
        return scores.plus(self._cost_of_unknown(n_charged, tokens.lengths)), n_unknown

    def _cost_of_unknown(self, n_unknown: Offsets, lengths: Offsets) -> Floats | float:
        if not n_unknown.any():
            return 0.0
        return np.asarray(n_unknown * np.minimum(self._log_rarest(lengths), 0.0), np.float64)


def score_table(
    corpus: Corpus, scores: Scores, n_tokens: Offsets, n_unknown: Offsets
) -> pl.DataFrame:
    table = {
        "log_likelihood": scores.values,
        "std_error": pl.Series(scores.errors, nan_to_null=True),
        "method": pl.Series(scores.methods.tolist(), dtype=pl.String),
        "n_tokens": n_tokens,
        "n_unknown": n_unknown,
    }
    scored = (pl.col("n_tokens") > pl.col("n_unknown")) | (pl.col("n_tokens") == 0)
    return row_table(corpus, table).with_columns(
        pl.when(scored).then(pl.col("log_likelihood", "std_error", "method"))
    )


def _log_orders(tokens: Tokens) -> Floats:
    """The log of how many different orders each document's tokens can stand in."""
    keys, repeats = np.unique(tokens.keys(), return_counts=True)
    alike = np.bincount(keys >> 32, gammaln(repeats + 1), len(tokens))
    return np.asarray(gammaln(tokens.lengths + 1) - alike)
