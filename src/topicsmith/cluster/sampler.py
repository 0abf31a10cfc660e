"""One chain over many shards (Newman et al. 2009; Heinrich 2012, method c).

In a round, each shard sweeps against the counts of all, and reports how it changed them. The
changes are summed in a tree, and the next round starts from the new counts.

Dask repeats lost tasks from the start of their history. So from time to time the shards' values
are put on this machine's disk, and a new history begins from those. If that beginning is lost too,
it is sent again and the rounds since are repeated.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np

from topicsmith.cluster import shard
from topicsmith.cluster.shard import Round
from topicsmith.cluster.spool import spooled
from topicsmith.cluster.tally import Counts, Tally, changed, combined, summary
from topicsmith.cluster.tasks import FAN_IN, Cluster, Future, LostError
from topicsmith.engine.assignments import Values
from topicsmith.engine.chain import Chain
from topicsmith.engine.evidence import Evidence
from topicsmith.engine.priors import Priors
from topicsmith.engine.problem import Problem
from topicsmith.notes import note
from topicsmith.script.network import Loop, Node
from topicsmith.storage.trees import Arrays

Result = TypeVar("Result")

SWEEPS_PER_ROUND = 5
_FORMING = 100  # sweeps
_LEAST_HISTORY, _WORK_PER_CUT = 120.0, 20  # seconds; and seconds for each that cutting takes
_MOST_REPLAYS = 3  # in a row


class ShardedSampler(Chain):
    """`problem` gives the settings, priors and known counts; `problems` has each shard's own.

    `topics` makes a future of topics to start from, or is None for a random start.
    """

    tally: Tally  # of the last round, without its changes

    def __init__(
        self,
        cluster: Cluster,
        problem: Problem,
        problems: Sequence[Future],
        topics: Callable[[], Future] | None,
    ) -> None:
        self.problem, self.shapes, self.priors = problem, problem.shapes, dict(problem.priors)
        self.network, self.rng = self.shapes.network, np.random.default_rng(problem.settings.seed)
        self.state = {}  # only what updates give the kernels
        self._cluster, self._problems, self._topics = cluster, problems, topics
        self._places = cluster.places(len(problems))
        if (n_workers := len(cluster.workers())) > len(problems):
            note(f"Only {len(problems):,} of {n_workers:,} workers have a shard; see --shards.")
        sizes = map(cluster.result, self._on_each(shard.sizes, problems))
        n_documents, self._first_tokens, draws = zip(*sizes, strict=True)
        self.n_documents = sum(n_documents)
        emits = {node.name: node.emits for node in self.network.shared_nodes}
        self._changed = partial(changed, emits, max(draws))
        self._n_done = 0
        self._shards: list[Future] = []
        self._saved: list[Arrays] = []  # where the history begins, once it has been cut
        self._sent: list[Future] = []  # the same, on the workers
        self._history: list[Round] = []
        self._n_played: int | None = 0  # of those rounds; None if the history must begin again
        self._snapshots: Counts | None = None
        self._next_cut = time.monotonic() + _LEAST_HISTORY

    def n_tokens(self, loop: Loop) -> int:
        if self._n_done and loop.distinct:  # repeats come and go
            return self.tally.n_tokens[loop.name]
        return sum(int(own[loop.name]) for own in self._first_tokens)

    def set_priors(self, priors: Priors) -> None:
        self.priors = priors

    def sweep(self, n_sweeps: int = 1, advance: Callable[[int], object] = int) -> None:
        if not self._shards:
            self._start()
        elif time.monotonic() > self._next_cut:
            self._cut()
        self._places, goal = self._cluster.places(len(self._shards)), self._n_done + n_sweeps
        while self._n_done < goal:
            step = min(self._round_length(), goal - self._n_done)
            given = dict(self.priors), dict(self.state)
            self._history.append(Round(self._n_done, step, *given, self._n_done + step == goal))
            self._n_done += step
        self._await_rounds()
        advance(n_sweeps)

    def snapshots(self) -> Counts:
        if self._snapshots is None:
            self._snapshots = self._ask(lambda: dict(self._cluster.result(self._counts)))
        return self._snapshots

    def local_evidence(self, node: Node) -> Evidence:
        return self.tally.evidence[node.name]

    def assignments(self) -> list[Values]:
        """For each shard, in input order."""
        return self._ask(lambda: list(self._of_states(shard.assignments)))

    def saved(self) -> dict[str, Any]:
        return {"shards": self._cut()}

    def _cut(self) -> list[Arrays]:
        """Each shard's values, from this machine's disk. The history now begins with them."""
        if not self._shards:
            self._start()
        if self._history or not self._saved:
            began = time.monotonic()
            self._saved = self._ask(lambda: spooled(self._of_states(shard.saved)))
            self._history, self._n_played = [], None
            self._await_rounds()
            now = time.monotonic()
            self._next_cut = now + max(_LEAST_HISTORY, _WORK_PER_CUT * (now - began))
        return self._saved

    def restore(self, saved: dict[str, Any], n_sweeps: int) -> None:
        if len(values := saved["shards"]) != len(self._problems):
            raise ValueError("it has another number of shards")
        self._lay_out(self._cluster.keep(None))
        self._saved, self._n_done, self._n_played = spooled(values), n_sweeps, None
        self._await_rounds()  # and so the workers' checks

    def _round_length(self) -> int:
        if self.network.head.sampled:  # whole documents move, so counts go stale at once
            return 1
        if self._topics is None:  # left alone, shards would give one number to different topics
            return 1 if self._n_done < _FORMING else 2
        return SWEEPS_PER_ROUND

    def _start(self) -> None:
        started = self._lay_out(self._topics() if self._topics else self._cluster.keep(None))
        self._add_up(self._on_each(itemgetter(1), started), self._cluster.keep(self.problem.known))

    def _lay_out(self, topics: Future) -> list[Future]:
        started = [
            self._cluster.submit(partial(shard.start, n_threads), own, topics, at=at)
            for own, (at, n_threads) in zip(self._problems, self._places, strict=True)
        ]
        self._shards = self._on_each(itemgetter(0), started)
        return started

    def _play(self, turn: Round) -> None:
        submit = self._cluster.submit
        each = zip(self._shards, self._states, self._places, strict=True)
        states = [
            submit(partial(shard.advance, turn, n_threads), own, state, self._counts, at=at)
            for own, state, (at, n_threads) in each
        ]
        self._add_up(states, self._counts)

    def _add_up(self, states: list[Future], counts: Future) -> None:
        """Each worker sums its own shards' changes first, so only those sums travel."""
        submit, by_worker = self._cluster.submit, dict[str, list[Future]]()
        for state, (at, _) in zip(states, self._places, strict=True):
            by_worker.setdefault(at, []).append(state)
        places = list(by_worker)
        sums = [submit(shard.tally_of, own, at=at) for at, own in by_worker.items()]
        while len(sums) > FAN_IN:
            firsts = range(0, len(sums), FAN_IN)
            sums = [submit(combined, sums[n : n + FAN_IN], at=places[n]) for n in firsts]
            places = places[::FAN_IN]
        self._states: list[Future] = states
        self._counts: Future = submit(self._changed, counts, sums, at=places[0])
        self._summary: Future = submit(summary, sums, at=places[0])

    def _begin_again(self) -> None:
        self._places = self._cluster.places(len(self._shards))
        self._sent = [
            self._cluster.send({name: np.array(array) for name, array in own.items()}, at)
            for own, (at, _) in zip(self._saved, self._places, strict=True)
        ]
        states = self._on_each(shard.restored, self._shards, self._sent)
        self._add_up(states, self._cluster.keep(self.problem.known))

    def _await_rounds(self) -> None:
        self._snapshots = None
        self.tally = self._ask(lambda: Tally(*self._cluster.result(self._summary)))

    def _ask(self, question: Callable[[], Result]) -> Result:
        """`question()`, once the whole history has been played; again if its beginning is lost."""
        n_replays = 0
        while True:
            try:
                if self._n_played is None:
                    self._begin_again()
                for turn in self._history[self._n_played :]:
                    self._play(turn)
                self._n_played = len(self._history)
                return question()
            except LostError:
                if not self._saved or n_replays == _MOST_REPLAYS:
                    raise
                note("A worker was lost. Repeating the sweeps since the last checkpoint.")
                self._n_played, n_replays = None, n_replays + 1

    def _on_each(self, task: Callable[..., Any], *inputs: Sequence[Future]) -> list[Future]:
        return self._cluster.submit_each(task, self._places, *inputs)

    def _of_states(self, task: Callable[..., Any]) -> Iterator[Any]:
        return map(self._cluster.result, self._on_each(task, self._shards, self._states))
