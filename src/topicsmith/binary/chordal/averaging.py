"""Several graphs, whose distributions are mixed in equal parts.

Greedy search commits to one of many graphs that fit about as well, so an average predicts better
than any of them. The first graph is that of the documents themselves, and each other that of a
resample with replacement. All take their parameters from the documents themselves.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from threading import Event
from typing import Any, TypeVar

import numpy as np

from topicsmith.binary.chordal.criteria import Criterion
from topicsmith.binary.chordal.heap import CANDIDATE, Edges
from topicsmith.binary.chordal.rates import Rates
from topicsmith.binary.chordal.search import select_edges
from topicsmith.binary.chordal.structure import Structure
from topicsmith.binary.chordal.tables import Tables
from topicsmith.corpus.tokens import MAX_TOKENS, Offsets
from topicsmith.deferred import sparse
from topicsmith.engine.workers import Team, thread_count
from topicsmith.errors import TopicsmithError
from topicsmith.likelihood.scores import Floats
from topicsmith.notes import progress
from topicsmith.storage.checkpoint import resumable
from topicsmith.storage.trees import refill, shaped

Network = TypeVar("Network", Tables, Rates)

_FIELDS = CANDIDATE.names or ()


def learn_networks(
    presence: Any,
    criterion: Criterion,
    estimate: Callable[[Structure, Event], Network],
    n_graphs: int,
    seed: int,
    n_jobs: int | None,
) -> tuple[list[Edges], list[Network]]:
    """The edges of each graph, and what `estimate` makes of each."""
    n_docs, n_words = presence.shape
    frequency = np.bincount(presence.indices, minlength=n_words)
    found: dict[int, tuple[Edges, Network]] = {}
    n_threads, stop = min(thread_count(n_jobs, n_graphs), n_graphs), Event()

    selected: list[Edges | None] = [None] * n_graphs

    def state() -> list[Any]:
        return [None if e is None else {n: e[n] for n in _FIELDS} for e in selected]

    def restore(saved: list[Any]) -> None:
        for number in range(n_graphs):
            if saved[number] is not None:
                selected[number] = _checked_edges(saved[number], frequency)

    def learn(
        safe_point: Callable[[], None], advance: Callable[[int], object], member: int
    ) -> None:
        for number in range(member, n_graphs, n_threads):
            if (edges := selected[number]) is None:
                rows = np.random.default_rng([seed, number]).integers(n_docs, size=n_docs)
                edges = select_edges(presence[rows] if number else presence, criterion, stop)
            if stop.is_set():
                return
            selected[number] = edges
            safe_point()
            found[number] = edges, estimate(Structure.of(edges, frequency), stop)
            advance(1)

    with (
        resumable("graphs", state, restore) as safe_point,
        progress("Searching", "graphs", n_graphs) as advance,
        Team(n_threads) as team,
    ):
        try:
            team.run(partial(learn, safe_point, advance), abort=stop.set)
        finally:
            stop.set()  # Ctrl-C may come while this thread only waits for the others
    return [found[n][0] for n in range(n_graphs)], [found[n][1] for n in range(n_graphs)]


def _checked_edges(saved: Any, frequency: Offsets) -> Edges:
    edges, n_words = np.zeros(len(saved["low"]), CANDIDATE), len(frequency)
    refill({name: edges[name] for name in _FIELDS}, saved)
    shaped(np.stack([edges["low"], edges["high"]]), (2, len(edges)), np.int32, 0, n_words - 1)
    Structure.unpack(Structure.of(edges, frequency).pack(), n_words)
    return edges


def mixed(log_likelihoods: Sequence[Floats]) -> Floats:
    return reduce(np.logaddexp, log_likelihoods) - math.log(len(log_likelihoods))


def mixed_log_odds(with_and_without: Iterable[tuple[Floats, Floats]]) -> Floats:
    on, off = zip(*with_and_without, strict=True)
    return mixed(on) - mixed(off)


def sample(networks: Sequence[Network], n_docs: int, rng: np.random.Generator) -> Any:
    """A sparse matrix of documents by words."""
    source = rng.integers(len(networks), size=n_docs)
    sizes = np.bincount(source, minlength=len(networks))
    parts = [_sample_one(net, size, rng) for net, size in zip(networks, sizes, strict=True) if size]
    return sparse.vstack(parts, "csr")[rng.permutation(n_docs)]


def _sample_one(network: Network, n_docs: int, rng: np.random.Generator) -> Any:
    structure, n_tokens = network.structure, 0
    rows: dict[int, Offsets] = {}
    counts: dict[int, Offsets] = {}
    for word in structure.order.tolist():
        parents = structure.parents_of(word)
        given = np.zeros((len(parents), n_docs))
        for row, parent in zip(given, parents, strict=True):
            row[rows[parent]] = counts[parent]
        drawn = network.draw(word, given, rng)
        rows[word] = np.flatnonzero(drawn)
        counts[word] = drawn[rows[word]].astype(np.int64)
        if (n_tokens := n_tokens + int(counts[word].sum())) > MAX_TOKENS:
            raise TopicsmithError(f"These documents would hold over {MAX_TOKENS:,} tokens.")
    columns = np.repeat(structure.order, list(map(len, rows.values())))
    cells = np.concatenate(list(rows.values())), columns
    return sparse.csr_array((np.concatenate(list(counts.values())), cells), (n_docs, len(rows)))
