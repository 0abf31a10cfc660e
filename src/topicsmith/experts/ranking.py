"""Scoring authors for a query."""

from math import exp, inf, log, log1p, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy import float32, float64, int64
from numpy.typing import NDArray

from topicsmith.experts.community import WHOLE_SHARE, Community, Singles, Terms, best_first
from topicsmith.numerics.declare import inlined, kernel
from topicsmith.numerics.exponents import exponent, mantissa
from topicsmith.numerics.lanes import LANES, WIDE, padded
from topicsmith.numerics.span import Span, part, row, span
from topicsmith.numerics.steps import steps
from topicsmith.numerics.vector import load, load_wide, splat, splat_wide, store

Floats = NDArray[np.float64]

# Chosen by how well held-out titles of papers found their authors.
_TOPIC_WEIGHT, _OWN_WEIGHT, _CAREER_WEIGHT = 1.6, 3.3, 0.013
_SHARPNESS = 0.6
_LEADING, _FEWEST_LEADING = 1500, 50  # documents; the first is shared between a query's terms
_TRAILING_WEIGHT = 1e-3

LEAST_MATCH = 1e-4  # a document's score; less is rounding
_MOST_TERMS = 100  # of a long query; the rest add time and no accuracy
_CELLS_PER_BLOCK = 2**19
_LARGEST_PRODUCT = 1e37  # in 32 bits
_ROOT_2, _LOG_2 = sqrt(2), log(2)


class Wanted(NamedTuple):
    """The words of a query, or its tags."""

    terms: Terms
    counts: dict[int, int]  # by number


class Match(NamedTuple):
    """A query against the documents."""

    postings: NDArray[np.int64]  # each term's row of the community's
    weights: Floats
    lifts: Singles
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
    (n_documents, n_authors), (n_topics, width) = (
        community.bylines.shape,
        community.wide_shares.shape,
    )
    size = width + padded(n_authors, WIDE)
    scores = np.zeros(size, np.float32)
    scratch = np.empty(2 * size + n_topics + WIDE, np.float32), np.empty(n_topics, np.int64)
    _match(community.for_kernels, postings, weights, lifts, scores, *scratch)
    return Match(postings, weights, lifts, scores[:n_documents], scores[width:])


def _telling(community: Community, wanted: Wanted) -> tuple[Any, Any, Any]:
    """Postings, weights and lifts, without the commonest terms of a long query."""
    terms, counts = wanted
    order = sorted(sorted(counts), key=counts.__getitem__)  # equal weights share a logarithm
    numbers, weights = np.array(order), np.array([1 + log(counts[n]) for n in order])
    if len(order) > _MOST_TERMS:
        rarity = np.log1p(len(community.index) / community.held_by(terms)[numbers].clip(1))
        kept = np.sort(best_first(weights * rarity, _MOST_TERMS))
        numbers, weights = numbers[kept], weights[kept]
    lifts = terms.lifts.take(numbers, 0, mode="clip")
    return numbers + terms.first if terms.first else numbers, weights, lifts


@inlined
def _add_logs(scores: Span, weight: float, products: Span) -> None:
    """Add `weight` x log(`products`), and start those again from one."""
    for at in range(0, len(scores), LANES):
        scaled, power = mantissa(load(products, at)), exponent(load(products, at)) + 0.5
        x = (scaled - _ROOT_2) / (scaled + _ROOT_2)  # log(scaled / root 2) = 2 atanh(x)
        square = x * x
        series = x * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))
        store(scores, at, load(scores, at) + weight * (series + power * _LOG_2))
        store(products, at, splat(1))


@kernel
def _match(
    community: Any,
    postings: Any,
    weights: Any,
    lifts: Any,
    scores: Any,
    scratch: Any,
    offsets: Any,
) -> None:
    """`scores` has a place for each column of `shares`, and then for each author."""
    starts, rows, uses, byline_starts, authors, shares = community
    (n_topics, width), size = shares.shape, len(scores)
    aligned = -int64(scratch.ctypes.data) // 4 % WIDE
    products, own = part(span(scratch), aligned, size), part(span(scratch), aligned + size, size)
    gains = part(span(scratch), aligned + 2 * size, n_topics)
    rows, uses, shares, offsets = span(rows), span(uses), span(shares), span(offsets)
    byline_starts, authors = span(byline_starts), span(authors)
    for at in range(0, size, LANES):
        store(products, at, splat(1))
        store(own, at, splat(0))
    total, reach = 0.0, 1.0
    for term in range(len(weights)):
        total += weights[term]
    for term in range(len(weights)):
        lift, n_lifted = row(span(lifts), term, lifts.shape[1]), 0
        least = most = lift[0]
        for k in steps(n_topics, 1):
            least, most = min(least, lift[k]), max(most, lift[k])
        for k in steps(n_topics, 1):  # shares sum to one, so those of the least need not be read
            gains[n_lifted] = (lift[k] - least) * (
                _TOPIC_WEIGHT / (1 + _TOPIC_WEIGHT) / WHOLE_SHARE
            )
            offsets[n_lifted] = k * width
            n_lifted += lift[k] > least
        factor = 3 + most + 2 * width  # or its inverse: no factor is further from one
        if term and (weights[term] != weights[term - 1] or reach * factor > _LARGEST_PRODUCT):
            _add_logs(span(scores), weights[term - 1] * _SHARPNESS / sqrt(total), products)
            reach = 1.0
        reach *= factor
        first, last = starts[postings[term]], starts[postings[term] + 1]
        for cell in range(first, last):
            own[rows[cell]] = uses[cell] * float32(_OWN_WEIGHT / (1 + _TOPIC_WEIGHT))
            for n in range(byline_starts[rows[cell]], byline_starts[rows[cell] + 1]):
                own[width + authors[n]] += uses[cell]
        base = splat_wide((1 + _TOPIC_WEIGHT * least) / (1 + _TOPIC_WEIGHT))
        for at in range(0, width, WIDE):
            fit = base + load_wide(own, at)
            for n in steps(n_lifted, 1):
                fit += load_wide(shares, offsets[n] + at) * gains[n]
            store(products, at, load_wide(products, at) * fit)
            store(own, at, splat_wide(0))
        for at in range(width, size, WIDE):
            store(products, at, load_wide(products, at) * (1 + load_wide(own, at) * _CAREER_WEIGHT))
            store(own, at, splat_wide(0))
    _add_logs(span(scores), weights[-1] * _SHARPNESS / sqrt(total), products)


def blend(community: Community, found: Match) -> Floats:
    """Each matching document votes for its authors. An author with none scores minus infinity.

    A vote is how far a document's exp(score) exceeds that of the last of the leading documents, so
    that many weak matches do not outweigh a few good ones. The rest only order the remainder.
    """
    documents, last = found.documents, 0.0
    n_leading = max(min(_LEADING, len(documents) // 3) // len(found.weights), _FEWEST_LEADING)
    rows = (documents > LEAST_MATCH).nonzero()[0]
    if len(rows) > n_leading:
        ranked = documents.take(rows)
        ranked.partition(-n_leading)
        last = ranked.item(-n_leading)
    scores, voted = np.empty(len(community.names)), np.empty(len(community.names) + 1, np.int32)
    _vote(
        community.for_kernels,
        community.credits,
        documents,
        found.careers,
        rows,
        last,
        scores,
        voted,
    )
    return scores


@kernel
def _vote(
    community: Any,
    credits: Any,
    documents: Any,
    careers: Any,
    rows: Any,
    last: float,
    scores: Any,
    voted: Any,
) -> None:
    starts, authors, credits, rows = (
        span(community[3]),
        span(community[4]),
        span(credits),
        span(rows),
    )
    documents, careers, scores = span(documents), span(careers), span(scores)
    for author in range(len(scores)):
        scores[author] = -inf
    voted, n_voted, last_odds = span(voted), 0, exp(min(last, 600))
    for n in range(len(rows)):
        score = float64(documents[rows[n]])
        vote = _TRAILING_WEIGHT * score
        if score > last:
            vote += exp(min(score, 600)) - last_odds
        for cell in range(starts[rows[n]], starts[rows[n] + 1]):
            author = voted[n_voted] = authors[cell]
            n_voted += scores[author] < 0
            scores[author] = max(scores[author], 0) + vote * credits[rows[n]]
    for n in range(n_voted):
        total = scores[voted[n]]
        logged = log1p(total) if total > 0.01 else total * (1 - total * (1 / 2 - total * (1 / 3)))
        scores[voted[n]] = logged + careers[voted[n]]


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
