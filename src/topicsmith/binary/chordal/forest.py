"""The edges that join separate parts of the graph.

Other edges never change which words are connected, so greedy search takes exactly the maximum
spanning forest of the pairs' gains. Prim's algorithm finds it from one word's co-occurrences at a
time, with no table of pairs.
"""

from threading import Event
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topicsmith.binary.chordal.borrowing import borrowed
from topicsmith.binary.chordal.criteria import Criterion, pair_gain, priority_of
from topicsmith.binary.chordal.heap import CANDIDATE, Edges, Heap, pop, push
from topicsmith.binary.chordal.lists import Lists, items_of
from topicsmith.numerics.declare import kernel

WORK_PER_CALL = 50_000_000  # items read before returning to Python, which then hears Ctrl-C


class _Growth(NamedTuple):
    by_frequency: NDArray[np.int64]  # words, commonest first
    best: NDArray[np.float64]  # each word's best gain with the forest; infinite once it is in
    best_with: NDArray[np.int32]  # the word of the forest that gives it
    together: NDArray[np.int32]  # documents shared with the word at hand
    partners: NDArray[np.int32]
    edges: Edges
    done: NDArray[np.int64]  # edges found, and words tried as roots


def spanning_forest(
    documents_of: Lists, words_of: Lists, criterion: Criterion, stop: Event
) -> Edges:
    n_words = len(documents_of.length)
    growth = _Growth(
        np.argsort(-documents_of.length, kind="stable"),
        np.full(n_words, criterion.least_gain[0]),
        np.zeros(n_words, np.int32),
        np.zeros(n_words, np.int32),
        np.empty(n_words + 1, np.int32),
        np.empty(n_words, CANDIDATE),
        np.zeros(2, np.int64),
    )
    heap = Heap.of(np.empty(0, CANDIDATE))
    while (heap.size[0] or growth.done[1] < n_words) and not stop.is_set():
        heap = heap.with_room(2 * n_words + 2)
        _grow(documents_of, words_of, criterion, growth, heap)
    return growth.edges[: growth.done[0]]


@kernel
def _grow(
    documents_of: Lists, words_of: Lists, criterion: Criterion, growth: _Growth, heap: Heap
) -> None:
    documents_of, words_of, criterion, heap = borrowed((documents_of, words_of, criterion, heap))
    by_frequency, best, best_with, together, partners, edges, done = borrowed(growth)
    frequency, n_docs, n_words = documents_of.length, len(words_of.length), len(best)
    x_log_x, least = criterion.x_log_x, criterion.least_gain[0]
    work = 0
    while work < WORK_PER_CALL and heap.size[0] + n_words + 2 <= len(heap.items):
        if heap.size[0]:
            _, gain, low, high, _ = pop(heap)
            word = high if best[low] == np.inf else low
            if best[word] == np.inf:
                continue
            edge = edges[done[0]]
            edge["priority"], edge["gain"] = priority_of(criterion, gain, 0), gain
            edge["low"], edge["high"], edge["n_shared"] = low, high, 0
            done[0] += 1
        elif done[1] < n_words:
            word = done[1]
            done[1] += 1
            if best[word] == np.inf:
                continue
        else:
            return
        best[word], n_word = np.inf, frequency[word]
        if pair_gain(x_log_x, n_docs, n_word, n_word, n_word) <= least:
            continue  # even a copy of it would not be worth an edge

        n_partners, documents = 0, items_of(documents_of, word)
        for i in range(len(documents)):
            others = items_of(words_of, documents[i])
            work += len(others)
            for j in range(len(others)):
                partners[n_partners] = others[j]
                n_partners += together[others[j]] == 0
                together[others[j]] += 1
        # Two words that never meet gain more the commoner they are, so the first miss ends it.
        for other in by_frequency:
            if together[other] == 0:
                if pair_gain(x_log_x, n_docs, n_word, frequency[other], 0) <= least:
                    break
                partners[n_partners] = other
                n_partners += 1

        for i in range(n_partners):
            other = partners[i]
            n_both, together[other] = together[other], 0
            if best[other] < np.inf:
                gain = pair_gain(x_log_x, n_docs, n_word, frequency[other], n_both)
                if gain > best[other] or (gain == best[other] and word < best_with[other]):
                    best[other], best_with[other] = gain, word
                    push(heap, gain, gain, word, other, 0)
        work += 10 * n_partners
