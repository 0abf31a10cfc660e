"""Scoring authors for a query."""

from math import exp, inf, log, log1p, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy import float64
from numpy.typing import NDArray

from topicsmith.experts.community import Community, Singles, Terms, best_first
from topicsmith.numerics.declare import inlined, kernel
from topicsmith.numerics.exponents import exponent, mantissa
from topicsmith.numerics.lanes import LANES, padded
from topicsmith.numerics.span import Span, choose, part, row, span
from topicsmith.numerics.steps import steps
from topicsmith.numerics.vector import load, splat, store

Floats = NDArray[np.float64]

# Chosen by how well held-out titles of papers found their authors.
_TOPIC_WEIGHT, _OWN_WEIGHT, _CAREER_WEIGHT = 1.6, 3.3, 0.013
_SHARPNESS = 0.6
_LEADING, _FEWEST_LEADING = 1500, 50  # documents; the first is shared between a query's terms
_TRAILING_WEIGHT = 1e-3

LEAST_MATCH = 1e-4  # a document's score; less is rounding
_MOST_TERMS = 100  # of a long query; the rest add time and no accuracy
_CELLS_PER_BLOCK = 2**19
_ROOT_2, _LOG_2 = sqrt(2), log(2)


class Wanted(NamedTuple):
    """The words of a query, or its tags."""

    terms: Terms
    counts: dict[int, int]  # by number


class Match(NamedTuple):
    """A query against the documents."""

    postings: NDArray[np.int64]  # each term's row of the community's
    weights: Floats
    lifts: Singles  # terms x the rows of the community's `wide_shares`
    documents: Singles  # above 0 where one fits better than a document of average topics would
    careers: Singles  # by author: how much of the query their documents hold between them


def match(community: Community, query: list[Wanted]) -> Match:
    """With own(t, d) for a term's weight in a document, and lift(t, d) = p(t | d's topics) / p(t):

        document d:  sum over t of log((1 + 1.6 lift(t, d) + 3.3 own(t, d)) / (1 + 1.6))
        author a:    sum over t of log(1 + 0.013 (sum of own(t, d) over a's documents))

    Terms are far from independent, so both are divided by the root of their number.
    """
    parts = [_telling(community, wanted) for wanted in query]
    joined = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    postings, weights, lifts = joined
    own, bylines, shares = community.postings, community.bylines, community.wide_shares
    (n_documents, n_authors), width = bylines.shape, shares.shape[1]
    size = width + padded(n_authors)
    scores, offsets = np.zeros(2 * size + len(shares), np.float32), np.empty(len(shares), np.int64)
    tables = own.indptr, own.indices, own.data, bylines.indptr, bylines.indices, shares
    _match(postings, weights, lifts, *tables, scores, offsets)
    return Match(postings, weights, lifts, scores[:n_documents], scores[width:size])


def _telling(community: Community, wanted: Wanted) -> tuple[Any, Any, Any]:
    """Postings, weights and lifts, without the commonest terms of a long query."""
    terms, counts = wanted
    order = sorted(counts)
    numbers, weights = np.array(order), np.array([1 + log(counts[n]) for n in order])
    if len(order) > _MOST_TERMS:
        rarity = np.log1p(len(community.index) / community.held_by(terms)[numbers].clip(1))
        kept = best_first(weights * rarity, _MOST_TERMS)
        numbers, weights = numbers[kept], weights[kept]
    lifts = terms.lifts.take(numbers, 0, mode="clip")
    return numbers + terms.first if terms.first else numbers, weights, lifts


@inlined
def _add_logs(scores: Span, own: Span, at: int, weight: Any, factors: Any) -> None:
    """Add `weight` x log(`factors`) to the lanes from `at`, and clear them in `own`."""
    scaled = mantissa(factors)
    x = (scaled - _ROOT_2) / (scaled + _ROOT_2)  # log(scaled / root 2) = 2 atanh(x)
    square = x * x
    series = x * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))
    store(scores, at, load(scores, at) + weight * (series + (exponent(factors) + 0.5) * _LOG_2))
    store(own, at, splat(0))


@kernel
def _match(
    postings: Any,
    weights: Any,
    lifts: Any,
    starts: Any,
    rows: Any,
    uses: Any,
    byline_starts: Any,
    authors: Any,
    shares: Any,
    scores: Any,
    offsets: Any,
) -> None:
    """`scores` has a place for each column of `shares`, and then for each author.

    As many again, and one for each topic, are scratch; so are `offsets`.
    """
    n_topics, width = shares.shape
    starts, rows, uses, shares = span(starts), span(rows), span(uses), span(shares)
    byline_starts, authors, scores = span(byline_starts), span(authors), span(scores)
    size, offsets, total = (len(scores) - n_topics) // 2, span(offsets), 0.0
    own, gains = part(scores, size, size), part(scores, 2 * size, n_topics)
    for term in range(len(weights)):
        total += weights[term]
    for term in range(len(weights)):
        for cell in range(starts[postings[term]], starts[postings[term] + 1]):
            own[rows[cell]] = uses[cell]
            for n in range(byline_starts[rows[cell]], byline_starts[rows[cell] + 1]):
                own[width + authors[n]] += uses[cell]
        # Shares sum to one, so only the topics above the least lift need be read.
        lift, n_lifted = row(span(lifts), term, n_topics), 0
        least = lift[0]
        for k in range(n_topics):
            least = min(least, lift[k])
        for k in range(n_topics):
            gains[n_lifted] = (lift[k] - least) * _TOPIC_WEIGHT / (1 + _TOPIC_WEIGHT)
            offsets[n_lifted] = k * width
            n_lifted += lift[k] > least
        base = splat((1 + _TOPIC_WEIGHT * least) / (1 + _TOPIC_WEIGHT))
        weight = splat(weights[term] * _SHARPNESS / sqrt(total))
        for at in range(0, width, LANES):
            fit = base + load(own, at) * (_OWN_WEIGHT / (1 + _TOPIC_WEIGHT))
            for n in steps(n_lifted, 1):
                fit += load(shares, offsets[n] + at) * gains[n]
            _add_logs(scores, own, at, weight, fit)
        for at in range(width, size, LANES):
            _add_logs(scores, own, at, weight, 1 + load(own, at) * _CAREER_WEIGHT)


def blend(community: Community, found: Match) -> Floats:
    """Each matching document votes for its authors. An author with none scores minus infinity.

    A vote is how far a document's exp(score) exceeds that of the last of the leading documents, so
    that many weak matches do not outweigh a few good ones. The rest only order the remainder.
    """
    documents, last = found.documents, 0.0
    n_leading = max(min(_LEADING, len(documents) // 3) // len(found.weights), _FEWEST_LEADING)
    if len(documents) > n_leading:
        ranked = documents.copy()
        ranked.partition(-n_leading)
        last = max(ranked.item(-n_leading), 0.0)
    scores, authors = np.zeros(len(community.names)), community.bylines.indices
    _vote(documents, last, *community.credits, authors, found.careers, scores)
    return scores


@kernel
def _vote(
    documents: Any, last: float, rows: Any, credits: Any, authors: Any, careers: Any, scores: Any
) -> None:
    """`rows`, `credits` and `authors` have an entry for each author of each document."""
    documents, rows, credits, authors = span(documents), span(rows), span(credits), span(authors)
    careers, scores = span(careers), span(scores)
    bar, last_odds = max(last, LEAST_MATCH), exp(min(last, 600))
    for n in range(len(rows)):
        score = float64(documents[rows[n]])
        vote = choose(score > LEAST_MATCH, _TRAILING_WEIGHT * score, 0.0)
        if score > bar:
            vote += exp(min(score, 600)) - last_odds
        scores[authors[n]] += vote * credits[n]
    for author in range(len(scores)):
        total = scores[author]
        logged = log1p(total) if total > 0.01 else total * (1 - total * (1 / 2 - total / 3))
        scores[author] = choose(total > 0, logged + careers[author], -inf)


def query_likelihood(community: Community, query: list[Wanted]) -> Floats:
    """log p(query | author) = sum over t of log sum over k of theta[a, k] phi[k, t].

    This is equation 16 of Heinrich (2012). Every term must be one that the topics have.
    """
    scores = np.zeros(len(community.names))
    size = max(_CELLS_PER_BLOCK // max(len(scores), 1), 1)
    for terms, wanted in query:
        numbers, counts = np.array(sorted(wanted.items())).T
        for block in (slice(n, n + size) for n in range(0, len(numbers), size)):
            chances = community.author_topics @ terms.chances[numbers[block]].T
            scores += np.einsum("at,t->a", np.log(chances + 1e-37), counts[block].astype(float))
    return scores
