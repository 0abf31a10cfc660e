"""A chordal graph, directed so that each word's parents all neighbour each other."""

import heapq
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.binary.chordal.heap import Edges
from topicsmith.corpus.tokens import Offsets, Tokens, offsets

MAX_CLIQUE_SIZE = 20

Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Structure:
    order: Offsets  # the words, parents before their children
    parents: Tokens  # a "document" for each word, in the order that their edges were added

    @classmethod
    def of(cls, edges: Edges, frequency: Offsets) -> "Structure":
        """By maximum cardinality search (Tarjan and Yannakakis 1984), commonest words first."""
        n_words = len(frequency)
        neighbours: list[list[int]] = [[] for _ in range(n_words)]
        for a, b in zip(edges["low"].tolist(), edges["high"].tolist(), strict=True):
            neighbours[a].append(b)
            neighbours[b].append(a)
        by_frequency = np.argsort(-frequency, kind="stable")
        # A word's key is its rank, less n_words for each neighbour already placed.
        keys, words = np.argsort(by_frequency).tolist(), by_frequency.tolist()
        waiting, order = list(range(n_words)), []
        placed = [False] * n_words
        parents: list[list[int]] = [[] for _ in range(n_words)]
        while len(order) < n_words:
            word = words[heapq.heappop(waiting) % n_words]
            if placed[word]:
                continue
            placed[word] = True
            order.append(word)
            for other in neighbours[word]:
                if placed[other]:
                    parents[word].append(other)
                else:
                    keys[other] -= n_words
                    heapq.heappush(waiting, keys[other])
        ids = np.fromiter(chain.from_iterable(parents), np.int32)
        return cls(np.array(order), Tokens(ids, offsets(np.array(list(map(len, parents))))))

    @cached_property
    def children(self) -> Offsets:
        """For each of `parents.ids`, the word whose parent it is."""
        return self.parents.keys() >> 32

    def parents_of(self, word: int) -> list[int]:
        return self.parents.ids[self.parents.starts[word] : self.parents.starts[word + 1]].tolist()

    def cliques(self) -> list[list[int]]:
        """The maximal cliques: each word with its parents, unless the next word extends them."""
        ends = np.diff(self.parents.lengths[self.order], append=0) <= 0
        return [[*self.parents_of(word), word] for word in self.order[ends].tolist()]

    def pack(self) -> Arrays:
        return {"order": self.order, "parents": self.parents.ids, "n_parents": self.parents.lengths}

    @classmethod
    def unpack(cls, arrays: Arrays, n_words: int) -> "Structure":
        order, lengths = (arrays[name].astype(np.int64) for name in ("order", "n_parents"))
        if not np.array_equal(np.sort(order), np.arange(n_words)):
            raise ValueError("a graph does not have each word once")
        if (
            lengths.shape != order.shape
            or not 0 <= lengths.min() <= lengths.max() < MAX_CLIQUE_SIZE
        ):
            raise ValueError("a word has an impossible number of parents")
        ids = arrays["parents"].astype(np.int32).reshape(lengths.sum())
        structure, place = cls(order, Tokens(ids, offsets(lengths))), np.argsort(order)
        if ((ids < 0) | (ids >= n_words)).any() or (place[ids] >= place[structure.children]).any():
            raise ValueError("a word's parent does not come before it")
        if len(np.unique(structure.parents.keys())) < len(ids):
            raise ValueError("a word has the same parent twice")
        return structure
