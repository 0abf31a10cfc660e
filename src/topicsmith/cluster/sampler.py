"""One chain over many shards (Newman et al. 2009; Heinrich 2012, method c).

In a round, each shard sweeps against the counts of all, and reports how it changed them. The
changes are summed in a tree, and the next round starts from the new counts.

Dask repeats lost tasks from the start of their history. So from time to time the shards' values
are put on this machine's disk, and a new history begins from those. If that beginning is lost too,
it is sent again and the rounds since are repeated.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np

from topicsmith.cluster import shard
from topicsmith.cluster.shard import Arrays, Round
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

Result = TypeVar("Result")

SWEEPS_PER_ROUND = 5
_FORMING = 100  # sweeps
_LEAST_HISTORY, _WORK_PER_CUT = 120.0, 20  # seconds; and seconds for each that cutting takes
_MOST_REPLAYS = 3  # in a row


class ShardedSampler(Chain):
    """`problem` gives the settings, priors and known counts; `problems` has each shard's own.

    `topics` makes a future of topics to start from, or is None for a random start.
    """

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
        sizes = self._gathered(self._on_each(shard.sizes, problems))
        n_documents, self._first_tokens, draws = zip(*sizes, strict=True)
        self.n_documents = sum(n_documents)
        emits = {node.name: node.emits for node in self.network.shared_nodes}
        self._changed = partial(changed, emits, max(draws))
        self._n_done = 0
        self._shards: list[Future] = []
        self._saved: list[Arrays] = []  # where the history begins, once it has been cut
        self._sent: list[Future] = []  # the same, on the workers
        self._history: list[Round] = []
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
        turns = []
        while self._n_done < goal:
            step = min(self._round_length(), goal - self._n_done)
            is_last = self._n_done + step == goal
            turns.append(Round(self._n_done, step, dict(self.priors), dict(self.state), is_last))
            self._n_done += step
        self._history += turns
        self._surviving(partial(self._play, turns), again=_nothing)
        self.tally  # noqa: B018 (waits for the rounds)
        advance(n_sweeps)

    @cached_property
    def tally(self) -> Tally:
        """Of the last round, without its changes."""
        return self._surviving(lambda: Tally(*self._cluster.result(self._summary)))

    @cached_property
    def _snapshots(self) -> Counts:
        return self._surviving(lambda: dict(self._cluster.result(self._counts)))

    def snapshots(self) -> Counts:
        return self._snapshots

    def local_evidence(self, node: Node) -> Evidence:
        return self.tally.evidence[node.name]

    def assignments(self) -> list[Values]:
        """For each shard, in input order."""
        return self._surviving(lambda: list(self._of_states(shard.assignments)))

    def saved(self) -> dict[str, Any]:
        return {"shards": self._cut()}

    def _cut(self) -> list[Arrays]:
        """Each shard's values, from this machine's disk. The history now begins with them."""
        if not self._shards:
            self._start()
        if self._history or not self._saved:
            began = time.monotonic()
            self._saved = self._surviving(lambda: spooled(self._of_states(shard.saved)))
            self._history = []
            self._surviving(self._replay, again=_nothing)
            now = time.monotonic()
            self._next_cut = now + max(_LEAST_HISTORY, _WORK_PER_CUT * (now - began))
        return self._saved

    def restore(self, saved: dict[str, Any], n_sweeps: int) -> None:
        if len(values := saved["shards"]) != len(self._problems):
            raise ValueError("it has another number of shards")
        self._lay_out(self._cluster.keep(None))
        self._saved, self._n_done = spooled(values), n_sweeps
        self._surviving(self._replay, again=_nothing)
        self.tally  # noqa: B018 (waits for the workers' checks)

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

    def _play(self, turns: Sequence[Round]) -> None:
        submit = self._cluster.submit
        for turn in turns:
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
        for stale in ("tally", "_snapshots"):
            vars(self).pop(stale, None)

    def _replay(self) -> None:
        self._places = self._cluster.places(len(self._shards))
        self._sent = [
            self._cluster.send({name: np.array(array) for name, array in own.items()}, at)
            for own, (at, _) in zip(self._saved, self._places, strict=True)
        ]
        states = self._on_each(shard.restored, self._shards, self._sent)
        self._add_up(states, self._cluster.keep(self.problem.known))
        self._play(self._history)

    def _surviving(
        self, work: Callable[[], Result], again: Callable[[], Result] | None = None
    ) -> Result:
        """`work()`; after a loss, a replay and then `again`, which is by default the same."""

        def after_replay() -> Result:
            self._replay()
            return (again or work)()

        attempt = work
        for _ in range(_MOST_REPLAYS if self._saved else 0):
            with suppress(LostError):
                return attempt()
            note("A worker was lost. Repeating the sweeps since the last checkpoint.")
            attempt = after_replay
        return attempt()

    def _on_each(self, task: Callable[..., Any], *inputs: Sequence[Future]) -> list[Future]:
        each = zip(self._places, *inputs, strict=True)
        return [self._cluster.submit(task, *own, at=at) for (at, _), *own in each]

    def _of_states(self, task: Callable[..., Any]) -> Iterator[Any]:
        return self._gathered(self._on_each(task, self._shards, self._states))

    def _gathered(self, futures: list[Future]) -> Iterator[Any]:
        return map(self._cluster.result, futures)


def _nothing() -> None:
    """What is left to do of work that a replay does too."""
