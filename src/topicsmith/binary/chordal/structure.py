"""A chordal graph, directed so that each word's parents all neighbour each other."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.binary.chordal.borrowing import borrowed
from topicsmith.binary.chordal.heap import CANDIDATE, Edges, Heap, pop, push
from topicsmith.binary.chordal.lists import Lists, items_of
from topicsmith.corpus.tokens import Offsets, Tokens, offsets
from topicsmith.likelihood.scores import Floats
from topicsmith.numerics.declare import kernel

MAX_CLIQUE_SIZE = 20

Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Structure:
    order: Offsets  # the words, parents before their children
    parents: Tokens  # a "document" for each word, in the order that their edges were added

    @classmethod
    def of(cls, edges: Edges, frequency: Offsets) -> "Structure":
        """By maximum cardinality search (Tarjan and Yannakakis 1984), commonest words first."""
        n_words, low, high = len(frequency), edges["low"], edges["high"]
        ends, others = np.concatenate([low, high]), np.concatenate([high, low])
        lengths = np.bincount(ends, minlength=n_words)
        neighbours_of = Lists(offsets(lengths), lengths, others[np.argsort(ends)])
        roots = np.zeros(n_words, CANDIDATE)
        roots["low"] = roots["high"] = np.arange(n_words)
        roots["priority"] = frequency / (frequency.max() + 1)
        heap, places = Heap.of(roots).with_room(len(edges) + 2), np.full(n_words, -1)
        _place_words(neighbours_of, roots["priority"].copy(), heap, places)
        forwards = places[low] < places[high]
        parents, children = np.where(forwards, low, high), np.where(forwards, high, low)
        starts = offsets(np.bincount(children, minlength=n_words))
        return cls(np.argsort(places), Tokens(parents[np.argsort(children, kind="stable")], starts))

    @cached_property
    def children(self) -> Offsets:
        """For each of `parents.ids`, the word whose parent it is."""
        return self.parents.keys() >> 32

    def parents_of(self, word: int) -> list[int]:
        first, last = self.parents.starts[word : word + 2]
        return list(self.parents.ids[first:last].tolist())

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


@kernel
def _place_words(neighbours_of: Lists, priorities: Floats, heap: Heap, places: Offsets) -> None:
    """Keep taking the word with most neighbours placed. `priorities` start below 1, for ties."""
    neighbours_of, heap = borrowed((neighbours_of, heap))
    n_placed = 0
    while n_placed < len(places):
        word = pop(heap)[2]
        if places[word] >= 0:
            continue
        places[word] = n_placed
        n_placed += 1
        others = items_of(neighbours_of, word)
        for i in range(len(others)):
            if places[others[i]] < 0:
                priorities[others[i]] += 1
                push(heap, priorities[others[i]], 0.0, others[i], others[i], 0)
