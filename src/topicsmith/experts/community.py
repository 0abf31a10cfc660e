"""An index joined to a model's topics, in the form that queries read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsmith.corpus.tokens import numbering, ranges
from topicsmith.experts.index import Index, Table

Singles = NDArray[np.float32]

# Chosen by how well held-out titles of papers found their authors.
_SATURATION, _LENGTH_EFFECT = 5.0, 0.75  # BM25's k1 and b
_TITLE_WEIGHT = 7.0  # against one use of the word in a text of the usual length
_RARITY_POWER = 0.85
_CREDIT_POWER = 0.3  # each of n co-authors gets n^-0.3 of the credit for a document

_TAG_ROUNDS = 8
_TAG_PRIOR = 0.01  # documents' worth, spread over all the tags of a topic


@dataclass(frozen=True, eq=False)
class Terms:
    """The words, or the tags, that a query can hold."""

    names: list[str]
    weights: Any  # sparse, terms x documents: how much having the term says of the document
    chances: Singles  # terms x topics, p(term | topic), for the first terms: those that topics have
    topic_sizes: Singles

    @cached_property
    def numbers(self) -> dict[str, int]:
        return numbering(self.names)

    @cached_property
    def n_documents(self) -> NDArray[Any]:
        return row_lengths(self.weights)

    def lifts(self, terms: NDArray[Any]) -> Singles:
        """Terms x topics: p(term | topic) / p(term), which is 1 for a term that no topic has."""
        lifts = np.ones((len(terms), len(self.topic_sizes)), dtype=np.float32)
        modelled = terms < len(self.chances)
        chances = self.chances[terms[modelled]] + np.float32(1e-30)
        lifts[modelled] = chances / (chances @ self.topic_sizes)[:, None]
        return lifts


@dataclass(frozen=True, eq=False)
class Learnt:
    """Distributions of a model, by name: a row for each of `names`, and a column for each topic."""

    names: Sequence[str]
    table: NDArray[Any]

    def of(self, wanted: Sequence[str]) -> Singles | None:
        """The rows for these names, if it has them all."""
        numbers = numbering(self.names)
        if not all(name in numbers for name in wanted):
            return None
        return self.table[[numbers[name] for name in wanted]].astype(np.float32)


class Community:
    """Authors, documents, words and tags, and the topics of each."""

    def __init__(
        self,
        index: Index,
        shares: NDArray[Any],
        words: Learnt,
        tags: Learnt | None = None,
        authors: Learnt | None = None,
    ) -> None:
        """`shares` is documents x topics. What a model has not learnt is estimated from those."""
        self.index, self._words, self._tags, self._authors = index, words, tags, authors
        self.lengths = index.text.counts.sum(axis=1)
        self.empty = np.flatnonzero(self.lengths == 0)
        # Topics x documents. An empty document has only the prior's topics, which show nothing.
        self.shares: Singles = np.ascontiguousarray(shares.T, dtype=np.float32)
        self.shares[:, self.empty] = 0
        sizes = self.shares.sum(axis=1, dtype=np.float64)
        self.topic_sizes: Singles = (sizes / sizes.sum()).astype(np.float32)
        self.names = index.authors.names
        self.authorship = index.authors.counts.astype(np.float32)  # documents x authors
        self.works = self.authorship.T.tocsr()  # authors x documents

    @cached_property
    def words(self) -> Terms:
        text, titles = self.index.text, self.index.title_words
        names = list(dict.fromkeys([*self._words.names, *text.names, *titles.names]))
        numbers = numbering(names)
        uses = text.under(numbers, len(names)).astype(np.float32)
        usual = self.lengths[self.lengths > 0].mean()
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * self.lengths / usual)
        uses.data *= (1 + _SATURATION) / (uses.data + np.repeat(damping, np.diff(uses.indptr)))
        uses += titles.present().under(numbers, len(names)).astype(np.float32) * _TITLE_WEIGHT
        chances = np.ascontiguousarray(self._words.table, dtype=np.float32)
        return Terms(names, _by_rarity(uses), chances, self.topic_sizes)

    @cached_property
    def tags(self) -> Terms:
        tags = self.index.tags
        chances = self._tags.of(tags.names) if self._tags else None
        if chances is None:
            chances = _tag_chances(tags, self.shares)
        return Terms(tags.names, _by_rarity(tags.counts), chances, self.topic_sizes)

    @cached_property
    def author_topics(self) -> Singles:
        """Authors x topics: as learnt, or else the shares of all the words of their documents."""
        if self._authors and (learnt := self._authors.of(self.names)) is not None:
            return learnt
        use = self.works @ (self.shares.T * self.lengths.astype(np.float32)[:, None])
        use += self.topic_sizes
        return np.asarray(use / use.sum(axis=1, keepdims=True))

    @cached_property
    def n_authors(self) -> NDArray[Any]:
        """For each document."""
        return row_lengths(self.authorship)

    @cached_property
    def credits(self) -> NDArray[Any]:
        """For each document, how much of it counts for each of its authors."""
        return np.asarray(self.n_authors.clip(1) ** -_CREDIT_POWER)

    @cached_property
    def n_documents(self) -> NDArray[Any]:
        """For each author."""
        return row_lengths(self.works)

    def documents_of(self, author: int) -> NDArray[Any]:
        starts = self.works.indptr
        return np.asarray(self.works.indices[starts[author] : starts[author + 1]])


def cells_of(matrix: Any, rows: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The rows, columns and values of `matrix[rows]`, without SciPy's cost for each new matrix."""
    starts = matrix.indptr.take(rows)
    lengths = matrix.indptr.take(rows + 1) - starts
    cells = ranges(starts, lengths)
    return np.arange(len(rows)).repeat(lengths), matrix.indices.take(cells), matrix.data.take(cells)


def row_lengths(matrix: Any) -> NDArray[Any]:
    return np.asarray(np.diff(matrix.indptr))


def best_first(scores: NDArray[Any], top: int) -> NDArray[Any]:
    """The places of the `top` highest scores above minus infinity. Ties go to the earliest."""
    least = np.partition(scores, -top)[-top] if top < len(scores) else -np.inf
    places = np.flatnonzero((scores >= least) & (scores > -np.inf))
    return places[np.argsort(-scores[places], kind="stable")[:top]]


def _by_rarity(uses: Any) -> Any:
    """From documents x terms to terms x documents, with rare terms weighing more.

    A use is measured against the term's mean in the documents that have it.
    """
    weights = uses.T.tocsr().astype(np.float32)
    held_by = np.diff(weights.indptr)
    rarity = (uses.shape[0] / held_by.clip(1)) ** _RARITY_POWER
    weights.data *= np.repeat(rarity * held_by / weights.sum(axis=1).clip(1e-9), held_by)
    return weights


def _tag_chances(tags: Table, shares: Singles) -> Singles:
    """p(tag | topic) by EM, were each tag drawn from its document's topics."""
    pairs, documents = tags.counts.tocoo(), np.ascontiguousarray(shares.T)
    chances = np.ones((len(tags.names), len(shares)), dtype=np.float32)
    for _ in range(_TAG_ROUNDS if tags.names else 0):
        expected = np.einsum("ik,ik->i", documents[pairs.row], chances[pairs.col]) + 1e-20
        surprise = sparse.csr_array((1 / expected, (pairs.col, pairs.row)), pairs.shape[::-1])
        chances = chances * (surprise @ documents) + _TAG_PRIOR / len(tags.names)
        chances /= chances.sum(axis=0)
    return chances
