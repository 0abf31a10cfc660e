"""Scoring authors for a query."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.blas import one_blas_thread
from topicsmith.experts.community import Community, Singles, Terms, best_first, cells_of

Floats = NDArray[np.float64]

# Chosen by how well held-out titles of papers found their authors.
_TOPIC_WEIGHT, _OWN_WEIGHT, _CAREER_WEIGHT = 1.6, 3.3, 0.013
_SHARPNESS = 0.6
_LEADING, _FEWEST_LEADING = 1500, 50  # documents; the first is shared between a query's terms
_TRAILING_WEIGHT = 1e-3

_MOST_TERMS = 100  # of a long query; the rest add time and no accuracy
_CELLS_PER_BLOCK = 2**19


@dataclass(frozen=True, eq=False)
class Wanted:
    """The words of a query, or its tags."""

    terms: Terms
    numbers: NDArray[Any]
    counts: NDArray[Any]

    def only(self, which: Any) -> "Wanted":
        return replace(self, numbers=self.numbers[which], counts=self.counts[which])

    def telling(self) -> "Wanted":
        """Without the commonest terms of a long query."""
        n_documents = self.terms.weights.shape[1]
        rarity = np.log1p(n_documents / self.terms.n_documents[self.numbers].clip(1))
        return self.only(best_first(self.weights * rarity, _MOST_TERMS))

    @property
    def weights(self) -> Singles:
        return np.asarray(1 + np.log(self.counts), dtype=np.float32)

    def blocks(self, width: int) -> Iterator["Wanted"]:
        size = max(_CELLS_PER_BLOCK // width, 1)
        return (self.only(slice(n, n + size)) for n in range(0, len(self.numbers), size))


@dataclass(frozen=True, eq=False)
class Match:
    """A query against the documents."""

    query: list[Wanted]
    documents: Floats  # above 0 where one fits better than a document of average topics would
    careers: Floats  # by author: how much of the query their documents hold between them


@one_blas_thread()  # waking a second would take longer than the product
def match(community: Community, query: list[Wanted]) -> Match:
    """With own(t, d) for a term's weight in a document, and lift(t, d) = p(t | d's topics) / p(t):

        document d:  sum over t of log((1 + 1.6 lift(t, d) + 3.3 own(t, d)) / (1 + 1.6))
        author a:    sum over t of log(1 + 0.013 (sum of own(t, d) over a's documents))

    Terms are far from independent, so both are divided by the root of their number.
    """
    query = [wanted.telling() for wanted in query]
    n_documents, n_authors = community.authorship.shape
    documents, careers = np.zeros(n_documents), np.zeros(n_authors)
    neutral, width = 1 + _TOPIC_WEIGHT, max(n_documents, n_authors)
    for block in (block for wanted in query for block in wanted.blocks(width)):
        terms, rows, own = cells_of(block.terms.weights, block.numbers)
        lifts = block.terms.lifts(block.numbers)
        fit = ((1 + _TOPIC_WEIGHT * lifts) / neutral) @ community.shares
        fit[:, community.empty] = 1
        fit[terms, rows] += own * (_OWN_WEIGHT / neutral)
        documents += np.einsum("t,td->d", block.weights, np.log(fit, out=fit))  # copies stay tied
        careers += _careers(community, block.weights, terms, rows, own)
    scale = _SHARPNESS / np.sqrt(sum(float(wanted.weights.sum()) for wanted in query))
    documents[np.abs(documents) < 1e-4] = 0  # rounding is no match
    return Match(query, documents * scale, careers * scale)


def _careers(community: Community, weights: Singles, terms: Any, rows: Any, own: Any) -> Any:
    """Each use of a term brings its share of the logarithm of its author's total."""
    uses, authors, _ = cells_of(community.authorship, rows)
    terms, own, n_authors = terms[uses], own[uses], len(community.names)
    pairs = terms * n_authors + authors
    totals = np.bincount(pairs, own)[pairs]
    gains = weights[terms] * np.log1p(_CAREER_WEIGHT * totals) * (own / totals)
    return np.bincount(authors, gains, n_authors)


def blend(community: Community, found: Match) -> Floats:
    """Each matching document votes for its authors. An author with none scores minus infinity.

    A vote is how far a document's exp(score) exceeds that of the last of the leading documents, so
    that many weak matches do not outweigh a few good ones. The rest only order the remainder.
    """
    rows = np.flatnonzero(found.documents > 0)
    odds = np.expm1(found.documents[rows].clip(max=600))
    n_terms = sum(len(wanted.numbers) for wanted in found.query)
    n_leading = max(min(_LEADING, len(found.documents) // 3) // n_terms, _FEWEST_LEADING)
    last = np.partition(odds, -n_leading)[-n_leading] if len(odds) > n_leading else 0
    votes = np.zeros(len(found.documents))
    votes[rows] = (odds - last).clip(0) + _TRAILING_WEIGHT * odds
    totals = community.works @ (votes * community.credits)
    return np.where(totals > 0, np.log1p(totals) + found.careers, -np.inf)


def query_likelihood(community: Community, query: list[Wanted]) -> Floats:
    """log p(query | author) = sum over t of log sum over k of theta[a, k] phi[k, t].

    This is equation 16 of Heinrich (2012). Every term must be one that the topics have.
    """
    scores = np.zeros(len(community.names))
    for block in (block for wanted in query for block in wanted.blocks(len(scores))):
        chances = community.author_topics @ block.terms.chances[block.numbers].T
        scores += np.einsum("at,t->a", np.log(chances + 1e-37), block.counts.astype(np.float64))
    return scores
