"""Running pure tasks on a Dask client, with its failures put as ours."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar
from uuid import uuid4

import dask
from distributed import KilledWorker
from distributed.comm.core import CommClosedError

from topicsmith.cluster.versions import check_scheduler, check_workers
from topicsmith.errors import ClusterError
from topicsmith.notes import collected, note

Future = Any
Place = tuple[str, int]  # a worker's address, and the threads that a task can take there
Result = TypeVar("Result")

FAN_IN = 8  # of a tree of sums
_AHEAD = 2  # tasks of a map under way, for each thread


class LostError(ClusterError):
    """Something that a task needs was on a worker that died, and Dask cannot make it again."""


class Cluster:
    """A client whose scheduler and workers have our versions."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._checked: set[str] = set()
        with self._translating():
            check_scheduler(client)
        self.workers()

    def workers(self) -> dict[str, int]:
        """The threads of each worker that there is now, by address. Waits for a first one."""
        with self._translating():
            while not (threads := self._client.nthreads()):
                note("Waiting for the cluster's first worker.")
                self._client.wait_for_workers(1)
            if new := sorted(threads.keys() - self._checked):
                check_workers(self._client, new)
                self._checked.update(new)
        return dict(sorted(threads.items()))

    def places(self, n_tasks: int) -> list[Place]:
        """One for each of some tasks that run at once."""
        workers = self.workers()
        turns = sorted((n / threads, at) for at, threads in workers.items() for n in range(threads))
        chosen = [turns[task % len(turns)][1] for task in range(n_tasks)]
        return [(at, max(1, workers[at] // chosen.count(at))) for at in chosen]

    def threads_each(self, n_tasks: int) -> int:
        """The threads that each of some tasks can take, wherever it runs."""
        return min(n_threads for _, n_threads in self.places(n_tasks))

    def submit(self, task: Callable[..., Any], *inputs: Any, at: str | None = None) -> Future:
        """`task(*inputs)`, for inputs that are futures or lists of them; at a worker if it lives.

        Dask would take other arguments apart, so bind those to the task with `partial`.
        """
        name = getattr(getattr(task, "func", task), "__name__", "task").strip("_")
        where = {"workers": [at], "allow_other_workers": True} if at else {}
        # What a task carries stays with the scheduler on purpose: it outlives any worker.
        unwarned = dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"})
        with self._translating(), unwarned:
            key = f"{name}-{uuid4().hex}"  # Dask would run equal calls only once
            return self._client.submit(partial(_silently, task), *inputs, key=key, **where)

    def submit_each(
        self, task: Callable[..., Any], places: Iterable[Place], *inputs: Iterable[Future]
    ) -> list[Future]:
        """A task at each place, with that place's item of each of the `inputs`."""
        each = zip(places, *inputs, strict=True)
        return [self.submit(task, *own, at=at) for (at, _), *own in each]

    def keep(self, value: Any, at: str | None = None) -> Future:
        """A value for many tasks, which is sent once and survives the loss of workers."""
        return self.submit(partial(_same, value), at=at)

    def send(self, value: Any, at: str) -> Future:
        """A value that the scheduler keeps no copy of. Its loss raises `LostError`."""
        with self._translating():
            to = [at] if at in self._client.nthreads() else None
            return self._client.scatter([value], workers=to, hash=False)[0]

    def result(self, future: Future) -> Any:
        with self._translating():
            return future.result()

    def finish(self, futures: Iterable[Future]) -> None:
        """Wait for tasks without fetching their results, and raise the error of the first."""
        with self._translating():
            for future in futures:
                if (error := future.exception()) is not None:
                    raise error

    def everywhere(self, task: Callable[[], Result]) -> dict[str, Result]:
        """What a quick task gives on each worker, by address."""
        with self._translating():
            return dict(self._client.run(task, on_error="ignore"))

    def map(
        self, task: Callable[..., Result], items: Iterable[Any], *shared: Any
    ) -> Iterator[Result]:
        """`task(*shared, item)` for each item, in order, with its notes shown here.

        Only a few results wait at a time, so that those of a long map need never be in memory.
        """
        kept = [self.keep(value) for value in shared]
        room, waiting = _AHEAD * sum(self.workers().values()), deque[Future]()
        for item in items:
            waiting.append(self.submit(partial(_noting, task, item), *kept))
            if len(waiting) > room:
                yield self._told(waiting.popleft())
        while waiting:
            yield self._told(waiting.popleft())

    def _told(self, future: Future) -> Any:
        result, notes = self.result(future)
        for message in notes:
            note(message)
        return result

    @contextmanager
    def _translating(self) -> Iterator[None]:
        self._require_connection()
        try:
            yield
        except KilledWorker as error:
            raise ClusterError(
                "One task killed every worker that tried it, most likely for lack of memory. "
                "Give the workers more, or use more shards (--shards)."
            ) from error
        except (CancelledError, CommClosedError) as error:
            self._require_connection()
            raise LostError(f"The cluster lost work that it cannot do again: {error}") from error

    def _require_connection(self) -> None:
        if self._client.status != "running":
            raise ClusterError("The connection to the cluster's scheduler is closed or lost.")


def _same(value: Result) -> Result:
    return value


def _silently(task: Callable[..., Result], *inputs: Any) -> Result:
    with collected():
        return task(*inputs)


def _noting(task: Callable[..., Result], item: Any, *shared: Any) -> tuple[Result, list[str]]:
    with collected() as notes:
        return task(*shared, item), notes
