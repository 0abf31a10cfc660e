"""Prioritised forward selection of a chordal graph (Petitjean and Webb 2015).

Call the words that neighbour every word of a set S the *link* of S. An edge a-b keeps the graph
chordal exactly when a and b lie in different components of the link of their shared neighbours.
Components only merge, so a candidate that has become illegal can be dropped for good; and adding
a-b makes new candidates only of a with b's neighbours, and of b with a's.

The words of the newest clique each have a bit. Every word holds the set of those that it
neighbours, and every document the set of those that it contains.
"""

import math
from threading import Event
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topicsmith.binary.chordal.borrowing import borrowed
from topicsmith.binary.chordal.criteria import (
    ERROR_BUDGET,
    Criterion,
    pair_gain,
    priority_of,
)
from topicsmith.binary.chordal.forest import WORK_PER_CALL, spanning_forest
from topicsmith.binary.chordal.heap import CANDIDATE, Edges, Heap, pop, push
from topicsmith.binary.chordal.lists import Lists, append, items_of, toggle
from topicsmith.numerics.declare import inlined, kernel
from topicsmith.numerics.span import span

_N_EDGES, _N_LEGAL, _STAMP, _WORK = range(4)


class _Search(NamedTuple):
    documents_of: Lists
    neighbours_of: Lists
    clique: NDArray[np.int32]  # the shared neighbours, then a and b
    near: NDArray[np.int32]  # by word: its neighbours in the clique
    held: NDArray[np.int32]  # by document: its words of the clique
    seen: NDArray[np.int64]  # by word: the stamp of the last flood that reached it
    reached: NDArray[np.int32]  # the words of the last flood
    # By set of the clique's words:
    offered: NDArray[np.int64]  # the number of the last edge after which it was scored
    counts: NDArray[np.int32]  # documents with exactly that set
    margin: NDArray[np.int32]  # the same, ignoring some of the words
    with_word: NDArray[np.int32]  # those of `margin` that hold one more word
    cells: NDArray[np.int32]  # the sets that `counts` has
    contexts: NDArray[np.int32]  # the sets of shared neighbours that `margin` has
    edges: Edges
    tally: NDArray[np.int64]
    budget: NDArray[np.float64]  # one number: SMT's error rate, as yet unspent


def select_edges(presence: Any, criterion: Criterion, stop: Event) -> Edges:
    """The edges that greedy search adds, in order, given a sparse matrix of documents by words.

    Another thread can set `stop` to abandon the search.
    """
    n_docs, n_words = presence.shape
    size = len(criterion.least_gain) + 1  # of the largest clique
    if size < 2:
        return np.empty(0, CANDIDATE)
    documents_of = Lists.of(presence.tocsc())
    heap = Heap.of(spanning_forest(documents_of, Lists.of(presence.tocsr()), criterion, stop))
    most_edges = n_words * (size - 1)
    search = _Search(
        documents_of,
        Lists.empty(n_words, 2 * most_edges),
        clique=np.zeros(size, np.int32),
        near=np.zeros(n_words, np.int32),
        held=np.zeros(n_docs, np.int32),
        seen=np.zeros(n_words, np.int64),
        reached=np.zeros(n_words, np.int32),
        offered=np.zeros(2**size, np.int64),
        counts=np.zeros(2**size, np.int32),
        margin=np.zeros(2**size, np.int32),
        with_word=np.zeros(2**size, np.int32),
        cells=np.zeros(2**size, np.int32),
        contexts=np.zeros(2**size, np.int32),
        edges=np.empty(most_edges, CANDIDATE),
        tally=np.array([0, n_words * (n_words - 1) // 2, 0, 0]),
        budget=np.array([ERROR_BUDGET]),
    )
    while heap.size[0] and not stop.is_set():
        heap = heap.with_room(2 * n_words + 2)
        _advance(search, criterion, heap)
    return search.edges[: search.tally[_N_EDGES]].copy()


@kernel
def _advance(search: _Search, criterion: Criterion, heap: Heap) -> None:
    """Add the best legal edges until the heap is empty or nearly full, or it is time to return."""
    search, criterion, heap = borrowed((search, criterion, heap))
    graph, clique, near, tally = search.neighbours_of, search.clique, search.near, search.tally
    tally[_WORK] = 0
    while 0 < heap.size[0] <= len(heap.items) - len(near) - 2 and tally[_WORK] < WORK_PER_CALL:
        priority, gain, a, b, n_shared = pop(heap)
        if _find_shared(search, a, b) != n_shared:
            continue
        for i in range(n_shared):
            toggle(graph, clique[i], near, 1 << i)
        tally[_STAMP] += 1
        shared, n_parted = (1 << n_shared) - 1, 1
        if n_shared or criterion.by_significance:  # else it is an edge of the forest, so legal
            n_parted = _flood(search, a, shared)
            n_parted *= _flood(search, b, shared)
        if n_parted and criterion.by_significance:
            search.budget[0] -= math.exp(-priority) * tally[_N_LEGAL]
            tally[_N_LEGAL] -= n_parted
            if search.budget[0] < 0:
                heap.size[0] = 0
                return
        if n_parted:
            edge = search.edges[tally[_N_EDGES]]
            edge["priority"], edge["gain"], edge["n_shared"] = priority, gain, n_shared
            edge["low"], edge["high"] = a, b
            tally[_N_EDGES] += 1
            clique[n_shared], clique[n_shared + 1] = a, b
            edge["n_both"] = _join(search, criterion, heap, n_shared)
        for i in range(n_shared):
            toggle(graph, clique[i], near, 1 << i)


@inlined
def _find_shared(search: _Search, a: int, b: int) -> int:
    """Put the neighbours of both a and b at the start of `clique`, and count them.

    Only words that are linked already can share enough to fill it, and there counting stops.
    """
    graph, n_shared = search.neighbours_of, 0
    toggle(graph, a, search.near, 1)
    others = items_of(graph, b)
    for i in range(len(others)):
        if search.near[others[i]] and n_shared < len(search.clique):
            search.clique[n_shared] = others[i]
            n_shared += 1
    toggle(graph, a, search.near, 1)
    search.tally[_WORK] += 100 + graph.length[a] + graph.length[b]
    return n_shared


@inlined
def _flood(search: _Search, start: int, shared: int) -> int:
    """List the component of `start` in the link of `shared`. Empty if this stamp has been there."""
    near, seen, reached = span(search.near), span(search.seen), span(search.reached)
    stamp = search.tally[_STAMP]
    if seen[start] == stamp:
        return 0
    seen[start], reached[0] = stamp, start
    n_done, n_reached, work = 0, 1, 0
    while n_done < n_reached:
        others = items_of(search.neighbours_of, reached[n_done])
        n_done += 1
        work += len(others)
        for i in range(len(others)):
            other = others[i]
            if near[other] & shared == shared and seen[other] != stamp:
                seen[other], reached[n_reached] = stamp, other
                n_reached += 1
    search.tally[_WORK] += work
    return n_reached


@inlined
def _join(search: _Search, criterion: Criterion, heap: Heap, n_shared: int) -> int:
    """Link the last two words of `clique`, and score the pairs that this opens.

    Gives the number of documents that hold both.
    """
    graph, clique, near = search.neighbours_of, search.clique, search.near
    ends = ((n_shared, n_shared + 1), (n_shared + 1, n_shared))
    for end, other_end in ends:
        append(graph, clique[end], clique[other_end])
        toggle(graph, clique[end], near, 1 << end)
    n_cells = _count_cells(search, n_shared + 2)
    for end, other_end in ends:
        others = items_of(graph, clique[other_end])
        for i in range(len(others)):
            shared = near[others[i]]
            if others[i] == clique[end] or shared >> end & 1:
                continue
            if search.offered[shared] != search.tally[_N_EDGES]:
                search.offered[shared] = search.tally[_N_EDGES]
                _offer(search, criterion, heap, end, other_end, shared, n_cells)
    for i in range(n_shared + 2):
        toggle(search.documents_of, clique[i], search.held, 1 << i)
    n_both = 0
    for i in range(n_cells):
        cell = search.cells[i]
        n_both += search.counts[cell] * (cell >> n_shared == 0b11)
        search.counts[cell] = 0
    for end, _ in ends:
        toggle(graph, clique[end], near, 1 << end)
    return n_both


@inlined
def _count_cells(search: _Search, size: int) -> int:
    """Fill in `held`, `counts` and `cells` for the clique, and give the number of cells."""
    held, counts = span(search.held), span(search.counts)
    counts[0] = len(held)
    for i in range(size):
        documents, bit = items_of(search.documents_of, search.clique[i]), 1 << i
        for j in range(len(documents)):
            cell = held[documents[j]] | bit
            held[documents[j]] = cell
            counts[cell] += 1
        for cell in range(bit):
            counts[cell] -= counts[cell | bit]
        search.tally[_WORK] += len(documents) + bit
    n_cells = 0
    for cell in range(1 << size):
        if counts[cell]:
            search.cells[n_cells] = cell
            n_cells += 1
    return n_cells


@inlined
def _offer(
    search: _Search,
    criterion: Criterion,
    heap: Heap,
    end: int,
    other_end: int,
    shared: int,
    n_cells: int,
) -> None:
    """Score the word at `end` against the words that share exactly `shared` with it.

    Its edges to one component of the link exclude each other, so only the best is kept.
    """
    n_shared = 0
    for i in range(len(search.clique)):
        n_shared += shared >> i & 1
    if n_shared >= len(criterion.least_gain):
        return
    margin, bit, n_contexts = search.margin, 1 << end, 0
    for i in range(n_cells):
        cell = search.cells[i]
        context = cell & shared
        if margin[context] + margin[context | bit] == 0:
            search.contexts[n_contexts] = context
            n_contexts += 1
        margin[cell & (shared | bit)] += search.counts[cell]

    search.tally[_STAMP] += 1
    word, others = search.clique[end], items_of(search.neighbours_of, search.clique[other_end])
    _flood(search, word, shared)
    for i in range(len(others)):
        if search.near[others[i]] != shared:
            continue
        best, partner = criterion.least_gain[n_shared], -1
        for j in range(_flood(search, others[i], shared)):
            other = search.reached[j]
            gain = _gain(search, criterion.x_log_x, other, bit, shared, n_contexts)
            if gain > best or (gain == best and other < partner):
                best, partner = gain, other
            search.tally[_N_LEGAL] += 1
        if partner >= 0:
            push(heap, priority_of(criterion, best, n_shared), best, word, partner, n_shared)
    for i in range(n_contexts):
        margin[search.contexts[i]] = margin[search.contexts[i] | bit] = 0


@inlined
def _gain(
    search: _Search, x_log_x: NDArray[np.float64], word: int, bit: int, shared: int, n_contexts: int
) -> float:
    """The gain of an edge from `word` to the clique's word `bit`, given its words `shared`."""
    held, margin, with_word = span(search.held), span(search.margin), span(search.with_word)
    documents = items_of(search.documents_of, word)
    for i in range(len(documents)):
        with_word[held[documents[i]] & (shared | bit)] += 1
    gain = 0.0
    for i in range(n_contexts):
        context = search.contexts[i]
        n_both, n_other = with_word[context | bit], margin[context | bit]
        n_word = with_word[context] + n_both
        if n_word:
            gain += pair_gain(x_log_x, margin[context] + n_other, n_word, n_other, n_both)
            with_word[context] = with_word[context | bit] = 0
    search.tally[_WORK] += len(documents) + n_contexts
    return gain
