"""A mixture of independent Bernoulli words. A document costs its words times the topics."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from math import exp, log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.binary.passes import settle
from topicsmith.binary.presence import holds, summed
from topicsmith.binary.words import distinctive
from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.deferred import special
from topicsmith.engine.priors import Floats
from topicsmith.numerics.declare import kernel
from topicsmith.numerics.span import row, span
from topicsmith.storage.checked import within
from topicsmith.storage.trees import Arrays

_N_FOLDS = 8
_WEIGHT_PRIOR = 0.5
_TOLERANCE = 1e-4
_CELLS_PER_STEP = 2**18
_WORDS_PER_LOG = 16  # so many inverse chances of absence multiply without overflow


@dataclass(frozen=True, eq=False)
class Mixture:
    weights: Floats  # by topic
    on: Floats  # words x topics: the probability of being present

    def log_joint(self, matrix: Any) -> Floats:
        """Documents x topics, from a sparse matrix of documents x words."""
        log_odds, log_empty = self._terms
        return np.asarray(matrix @ log_odds + log_empty)

    def posteriors(self, present: Tokens) -> Floats:
        return np.asarray(special.softmax(self.log_joint(present.matrix(len(self.on))), axis=1))

    def log_likelihoods(self, present: Tokens) -> Floats:
        return np.asarray(special.logsumexp(self.log_joint(present.matrix(len(self.on))), axis=1))

    def log_odds(self, present: Tokens, asked: Tokens) -> Floats:
        """Adding a word multiplies the likelihood by the posterior mean of its odds, and taking
        one away by the mean of their inverse."""
        posteriors, sign = self.posteriors(present), np.where(holds(present, asked), -1, 1)
        docs, means = np.repeat(np.arange(len(asked)), asked.lengths), np.empty(len(sign))
        rows, step = asked.ids + len(self.on) * (sign < 0), _CELLS_PER_STEP // len(self.weights) + 1
        for cells in (slice(first, first + step) for first in range(0, len(sign), step)):
            means[cells] = np.einsum("ik,ik->i", posteriors[docs[cells]], self._odds[rows[cells]])
        return np.asarray(sign * np.log(means))

    def topic_words(self, n_documents: int, n_words: int) -> list[Offsets]:
        """Each topic's distinctive words; none if it took none of the training documents."""
        sizes = self.weights * (n_documents + _WEIGHT_PRIOR * len(self.weights)) - _WEIGHT_PRIOR
        share = self.on @ self.weights
        return [
            distinctive(own, share, n_words if size > 0.05 else 0)
            for own, size in zip(self.on.T, sizes, strict=True)
        ]

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"weights": self.weights, "on": self.on}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], n_words: int) -> "Mixture":
        n_topics = arrays["weights"].size
        weights = within(arrays, "weights", (n_topics,), 0, 2)
        if not np.isclose(weights.sum(), 1):
            raise ValueError("the weights do not sum to one")
        return cls(weights, within(arrays, "on", (n_words, n_topics), 0, 1))

    @cached_property
    def _terms(self) -> tuple[Floats, Floats]:
        log_off = np.log1p(-self.on)
        return np.log(self.on) - log_off, np.log(self.weights) + log_off.sum(axis=0)

    @cached_property
    def _odds(self) -> Floats:
        """Every word's odds, and then their inverses."""
        odds = self.on / (1 - self.on)
        return np.concatenate([odds, 1 / odds])


def fit_mixture(
    present: Tokens,
    n_topics: int,
    smoothing: float,
    n_sweeps: int | None,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> tuple[Mixture, int]:
    """The mixture, and how many sweeps it took."""
    return settle(
        partial(_em, present, n_topics, smoothing, rng, n_jobs), n_sweeps, _TOLERANCE, rng
    )


def _em(
    present: Tokens,
    n_topics: int,
    smoothing: float,
    rng: np.random.Generator,
    n_jobs: int | None,
    carried: Arrays,
) -> Iterator[tuple[Mixture, float]]:
    """For each pass: the mixture, and the cross-validated log-likelihood.

    Plain EM barely moves a long document, which finds its own words in its own topic. So each
    fold of the documents is assigned by a mixture estimated from the other folds.
    """
    n_words = len(present.vocabulary)
    share = (present.word_counts(n_words) + 0.5) / (len(present) + 1)
    # A Beta prior with the word's share as its mean, and `smoothing` cases of the rarer outcome.
    strength = smoothing / np.minimum(share, 1 - share)

    present_prior, absent_prior = strength * share, strength * (1 - share)
    odds = np.empty((n_words, n_topics))

    def estimate(hits: Floats, sizes: Floats) -> tuple[Floats, Floats]:
        """Fill `odds`. Returns the weights, and each topic's log chance of having no word."""
        log_empty = np.zeros(n_topics)
        _estimate(hits, sizes, present_prior, absent_prior, odds, log_empty, np.ones(n_topics))
        return (sizes + _WEIGHT_PRIOR) / (sizes.sum() + _WEIGHT_PRIOR * n_topics), log_empty

    rows = np.array_split(rng.permutation(len(present)), min(_N_FOLDS, len(present)))
    folds = [present.take(some) for some in rows]
    # By fold, rather than by document, so that memory does not grow with the corpus.
    fold_hits = np.zeros((len(folds), n_words, n_topics), np.float32)
    sizes = np.zeros((len(folds), n_topics))
    for number, fold in enumerate(folds):
        topics = rng.integers(n_topics, size=len(fold))
        np.add.at(fold_hits[number], (fold.ids, np.repeat(topics, fold.lengths)), np.float32(1))
        sizes[number] = np.bincount(topics, minlength=n_topics)
    hits = fold_hits.sum(axis=0, dtype=np.float64)
    carried |= {"hits": hits, "fold_hits": fold_hits, "sizes": sizes}
    while True:
        total = 0.0
        for number, fold in enumerate(folds):
            hits -= fold_hits[number]
            sizes[number] = 0
            weights, log_empty = estimate(hits, sizes.sum(axis=0))
            expect = partial(_expect, np.log(odds, out=odds), np.log(weights) + log_empty)
            fold_hits[number], sizes[number], log_likelihood = summed(expect, fold, n_jobs)
            hits += fold_hits[number]
            total += log_likelihood
        yield Mixture(estimate(hits, sizes.sum(axis=0))[0], odds / (1 + odds)), total


@kernel
def _estimate(
    hits: Any, sizes: Any, present: Any, absent: Any, odds: Any, log_empty: Any, product: Any
) -> None:
    """`present` and `absent` are the two sides of each word's prior."""
    n_words, n_topics = hits.shape
    for word in range(n_words):
        for_word, against = present[word], absent[word]
        for k in range(n_topics):
            seen = min(max(hits[word, k], 0.0), sizes[k])
            odds[word, k] = ratio = (seen + for_word) / (sizes[k] - seen + against)
            product[k] *= 1 + ratio
        if word % _WORDS_PER_LOG == 0 or word == n_words - 1:
            for k in range(n_topics):
                log_empty[k] -= log(product[k])
                product[k] = 1


def _expect(log_odds: Floats, log_empty: Floats, present: Tokens) -> tuple[Any, Floats, float]:
    """Expected documents by word and topic, and by topic; and the log-likelihood."""
    hits, (sizes, shares) = np.zeros(log_odds.shape), np.zeros((2, len(log_empty)))
    total = _add_expected(present.starts, present.ids, log_odds, log_empty, hits, sizes, shares)
    return hits, sizes, total


@kernel
def _add_expected(
    starts: Any, words: Any, log_odds: Any, log_empty: Any, hits: Any, sizes: Any, shares: Any
) -> float:
    log_odds, hits, n_topics, log_likelihood = span(log_odds), span(hits), len(shares), 0.0
    for doc in range(len(starts) - 1):
        for k in range(n_topics):
            shares[k] = log_empty[k]
        for i in range(starts[doc], starts[doc + 1]):
            of_word = row(log_odds, words[i], n_topics)
            for k in range(n_topics):
                shares[k] += of_word[k]
        largest, total = shares[0], 0.0
        for k in range(n_topics):
            largest = max(largest, shares[k])
        for k in range(n_topics):
            shares[k] = exp(shares[k] - largest)
            total += shares[k]
        log_likelihood += largest + log(total)
        for k in range(n_topics):
            shares[k] /= total
            sizes[k] += shares[k]
        for i in range(starts[doc], starts[doc + 1]):
            of_word = row(hits, words[i], n_topics)
            for k in range(n_topics):
                of_word[k] += shares[k]
    return log_likelihood
