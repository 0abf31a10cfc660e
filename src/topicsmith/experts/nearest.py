"""From any author, document, tag or topic to the nearest of any kind.

In Heinrich's terms authors are actors, documents are media, and tags and topics are qualities. Each
stands for some documents, and so has words and topics by which it can be compared with the rest.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.tokens import blocks, offsets
from topicsmith.deferred import sparse
from topicsmith.experts.community import Community, row_lengths

KINDS = ("author", "document", "tag", "topic")

_CELLS_PER_BLOCK = 2**21
_SHORTEST = 1e-3  # a smaller difference from the whole community is rounding


class _Sets:
    """Things that are each a set of documents.

    They are compared by how they differ from the whole community, or every large set would be
    near every other.
    """

    def __init__(self, members: Any, words: Any, community: Community) -> None:
        self.sizes = row_lengths(members)
        has_words = (community.lengths > 0).astype(np.float64)
        self._means = sparse.diags_array(1 / (members @ has_words).clip(1)) @ members
        self._means.sort_indices()  # now, or sums would be rounded differently after first use
        self._words = words
        self._usual_words = (has_words / has_words.sum()) @ words
        self._usual_topics = community.topic_sizes
        self.use = members @ community.shares.T  # things x topics, in documents' worth
        self.topics = self.use / self.use.sum(axis=1, keepdims=True).clip(1e-30)
        self._present = self.use.any(axis=1)

    def similarities(self, source: "_Sets", number: int) -> NDArray[Any]:
        """The mean of two cosines: of the roots of topic shares, and of mean TF-IDF."""
        by_topics = self._topic_directions @ source._topic_directions[number]
        words = (source._means[[number]] @ self._words).toarray()[0] - self._usual_words
        by_words = self._means @ (self._words @ words) - self._usual_words @ words
        by_words /= self._word_lengths * source._word_lengths[number]
        both = (by_topics + by_words).clip(0, 2) / 2
        return np.asarray(both * self._present * source._present[number])

    @cached_property
    def _topic_directions(self) -> NDArray[Any]:
        excess = np.sqrt(self.topics) - np.sqrt(self._usual_topics)
        return np.asarray(excess / np.linalg.norm(excess, axis=1, keepdims=True).clip(_SHORTEST))

    @cached_property
    def _word_lengths(self) -> NDArray[Any]:
        """|x - usual|, from |x|^2 - 2 x.usual + |usual|^2, so that nothing is made dense."""
        means, words, usual = self._means, self._words, self._usual_words
        work = offsets(means.sign().astype(np.int64) @ np.diff(words.indptr))
        squares = [_squares(means[a:b] @ words) for a, b in blocks(work, _CELLS_PER_BLOCK)]
        lengths = np.concatenate(squares) - 2 * (means @ (words @ usual)) + usual @ usual
        return np.asarray(np.sqrt(lengths.clip(_SHORTEST**2)))


class Neighbours:
    def __init__(self, community: Community) -> None:
        self._community = community
        self._made: dict[str, _Sets] = {}

    def similarities(self, kind: str, number: int, other: str) -> NDArray[Any]:
        """Between one thing and every thing of the `other` kind, from 0 to 1."""
        shares = self._community.shares
        if kind == other == "topic":  # the cosine of their shares of the documents
            norms = np.linalg.norm(shares, axis=1).clip(1e-30)
            return np.asarray(shares @ shares[number] / (norms * norms[number]))
        if other == "topic":
            return np.asarray(self._sets(kind).topics[number])
        target = self._sets(other)
        if kind == "topic":  # the geometric mean of p(topic | thing) and p(thing | topic)
            covered = target.use[:, number] / max(shares[number].sum(), 1e-30)
            return np.asarray(np.sqrt(target.topics[:, number] * covered))
        return target.similarities(self._sets(kind), number)

    def sizes(self, kind: str) -> NDArray[Any]:
        """How many documents each thing of this kind has; a topic's are those that it leads."""
        shares = self._community.shares
        if kind == "topic":
            return np.bincount(shares.argmax(axis=0)[shares.any(axis=0)], minlength=len(shares))
        return self._sets(kind).sizes

    @cached_property
    def _words(self) -> Any:
        """Documents x words: TF-IDF, in rows of unit length."""
        counts = self._community.index.text.counts.astype(np.float64)
        held_by = np.bincount(counts.indices, minlength=counts.shape[1])
        rarity = np.log1p(counts.shape[0] / held_by.clip(1))
        counts.data = (1 + np.log(counts.data)) * rarity[counts.indices]
        counts.data /= np.repeat(np.sqrt(_squares(counts)), np.diff(counts.indptr))
        return counts

    def _sets(self, kind: str) -> _Sets:
        if kind not in self._made:
            index = self._community.index
            members = {
                "author": index.authors.counts.T,
                "document": sparse.eye_array(len(index)),
                "tag": index.tags.counts.T,
            }[kind]
            self._made[kind] = _Sets(
                members.tocsr().astype(np.float32), self._words, self._community
            )
        return self._made[kind]


def _squares(rows: Any) -> NDArray[Any]:
    """Each row's sum of squares."""
    return np.asarray(rows.power(2).sum(axis=1))
