"""An index joined to a model's topics, in the form that queries read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.tokens import numbering
from topicsmith.deferred import sparse
from topicsmith.engine.arrays import aligned_zeros
from topicsmith.experts.index import Index
from topicsmith.experts.tables import Table, by_name, joint_numbers, transposed
from topicsmith.numerics.keeping import Constants
from topicsmith.numerics.lanes import WIDE, padded
from topicsmith.storage.sparse import Sparse

Singles = NDArray[np.float32]

# Chosen by how well held-out titles of papers found their authors.
_SATURATION, _LENGTH_EFFECT = 5.0, 0.75  # BM25's k1 and b
_TITLE_WEIGHT = 7.0  # against one use of the word in a text of the usual length
_RARITY_POWER = 0.85
_CREDIT_POWER = 0.3  # each of n co-authors gets n^-0.3 of the credit for a document
_LOW_LIFT = 0.1  # reading lower lifts apart would take most of a query, and seldom moves a rank

WHOLE_SHARE = 2**16 - 1

_TAG_ROUNDS = 8
_TAG_PRIOR = 0.01  # documents' worth, spread over all the tags of a topic


@dataclass(frozen=True, eq=False)
class Terms:
    """The words, or the tags, that a query can hold."""

    numbers: dict[str, int]
    first: int  # of their rows in the community's `postings`
    chances: Singles  # terms x topics, p(term | topic), for the first terms: those that topics have
    topic_sizes: Singles

    @cached_property
    def names(self) -> list[str]:
        return list(self.numbers)

    @cached_property
    def lifts(self) -> Singles:
        """Terms x topics: p(term | topic) / p(term). A term's low lifts are replaced by their mean.

        A last row of ones serves the terms that no topic has, and columns of ones, which make
        whole vectors, serve empty documents.
        """
        chances = self.chances + np.float32(1e-30)
        own = chances / np.einsum("tk,k->t", chances, self.topic_sizes)[:, None]
        low = (own <= _LOW_LIFT) * self.topic_sizes
        means = np.einsum("tk,tk->t", own, low) / low.sum(axis=1).clip(1e-30)
        lifts = np.ones((len(own) + 1, padded(own.shape[1] + 1)), np.float32)
        lifts[:-1, : own.shape[1]] = np.where(low, means[:, None], own)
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
        self.lengths = index.text.cells.sum(axis=1)
        # Topics x documents. An empty document has only the prior's topics, which show nothing.
        self.shares: Singles = np.ascontiguousarray(shares.T, dtype=np.float32)
        self.shares[:, self.lengths == 0] = 0
        sizes = self.shares.sum(axis=1, dtype=np.float64)
        self.topic_sizes: Singles = (sizes / sizes.sum()).astype(np.float32)
        self.names = index.authors.names
        self.bylines = index.authors.cells  # documents x authors
        self.works = transposed(self.bylines)

    @cached_property
    def wide_shares(self) -> NDArray[np.uint16]:
        """The `shares` in whole vectors, as parts of WHOLE_SHARE, so that more stay in the cache.

        Empty documents lie wholly in a last row.
        """
        n_rows, n_documents = len(self.shares) + 1, len(self.lengths)
        table = aligned_zeros(n_rows * padded(n_documents, WIDE), np.uint16).reshape(n_rows, -1)
        for whole, shares in zip(table, [*self.shares, self.lengths == 0], strict=True):
            whole[:n_documents] = shares * np.float32(WHOLE_SHARE) + 0.5
        return table

    @cached_property
    def word_numbers(self) -> dict[str, int]:
        return joint_numbers(self._words.names, *(filter(None, t.names) for t in self._uses))

    @cached_property
    def _uses(self) -> list[Table]:
        """Words in texts and titles. A hashtag is also a use of its bare word."""
        text, usual = self.index.text, self.lengths[self.lengths > 0].mean()
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * self.lengths / usual)
        uses = text.cells.data.astype(np.float32)
        uses *= (1 + _SATURATION) / (
            uses + damping.astype(np.float32).repeat(row_lengths(text.cells))
        )
        tables = [text.holding(uses), self.index.title_words.present(_TITLE_WEIGHT, np.float32)]
        return tables + [
            replace(table, names=[name[1:] if name[:1] == "#" else "" for name in table.names])
            for table in tables
            if "#" in "".join(table.names)
        ]

    @cached_property
    def postings(self) -> Sparse:
        """Words and then tags x documents: how much having the term says of the document."""
        tags = self.index.tags.present(1, np.float32)
        tables = by_name(self._uses, self.word_numbers), transposed(tags.cells)
        return Sparse.stacked([_by_rarity(uses) for uses in tables if uses.shape[0]])

    @cached_property
    def for_kernels(self) -> Constants:
        """The parts of `postings` and of `bylines`, and the `wide_shares`."""
        own, by = self.postings, self.bylines
        return Constants(
            (own.indptr, own.indices, own.data, by.indptr, by.indices, self.wide_shares)
        )

    @cached_property
    def words(self) -> Terms:
        chances = np.ascontiguousarray(self._words.table, dtype=np.float32)
        return Terms(self.word_numbers, 0, chances, self.topic_sizes)

    @cached_property
    def tags(self) -> Terms:
        tags = self.index.tags
        chances = self._tags.of(tags.names) if self._tags else None
        if chances is None:
            chances = _tag_chances(tags, self.shares)
        return Terms(numbering(tags.names), len(self.word_numbers), chances, self.topic_sizes)

    def held_by(self, terms: Terms) -> NDArray[Any]:
        """For each term, how many documents have it."""
        return np.diff(self.postings.indptr[terms.first : terms.first + len(terms.numbers) + 1])

    @cached_property
    def authorship(self) -> Any:
        """The `bylines` as SciPy's matrix."""
        return self.index.authors.counts.astype(np.float32)

    @cached_property
    def author_topics(self) -> Singles:
        """Authors x topics: as learnt, or else the shares of all the words of their documents."""
        if self._authors and (learnt := self._authors.of(self.names)) is not None:
            return learnt
        use = self.authorship.T @ (self.shares.T * self.lengths.astype(np.float32)[:, None])
        use += self.topic_sizes
        return np.asarray(use / use.sum(axis=1, keepdims=True))

    @cached_property
    def n_authors(self) -> NDArray[Any]:
        """For each document."""
        return row_lengths(self.bylines)

    @cached_property
    def credits(self) -> Singles:
        """For each document, how much of it counts for each of its authors."""
        return np.asarray(self.n_authors.clip(1) ** -_CREDIT_POWER, np.float32)

    @cached_property
    def n_documents(self) -> NDArray[Any]:
        """For each author."""
        return row_lengths(self.works)

    def documents_of(self, author: int) -> NDArray[Any]:
        starts = self.works.indptr
        return np.asarray(self.works.indices[starts[author] : starts[author + 1]])


def row_lengths(matrix: Any) -> NDArray[Any]:
    return np.asarray(np.diff(matrix.indptr))


def best_first(scores: NDArray[Any], top: int) -> NDArray[Any]:
    """The places of the `top` highest scores above minus infinity. Ties go to the earliest."""
    least = np.partition(scores, -top)[-top] if top < len(scores) else -np.inf
    places = np.flatnonzero((scores >= least) & (scores > -np.inf))
    return places[np.argsort(-scores[places], kind="stable")[:top]]


def _by_rarity(uses: Sparse) -> Sparse:
    """Terms x documents, with rare terms weighing more.

    A use is measured against the term's mean in the documents that have it.
    """
    held_by = row_lengths(uses)
    rarity = (uses.shape[1] / held_by.clip(1)) ** _RARITY_POWER
    scales = (rarity * held_by / uses.sum(axis=1).clip(1e-9)).astype(np.float32)
    return replace(uses, data=uses.data * scales.repeat(held_by))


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
