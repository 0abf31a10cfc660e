"""How many threads to use, and running one function on all of them."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from itertools import pairwise
from numbers import Integral
from typing import Any, TypeVar

from topicsmith.errors import TopicsmithError
from topicsmith.notes import progress, quiet

Result = TypeVar("Result")

_ALWAYS_ALLOWED = 64  # threads


def thread_count(n_jobs: int | None, useful: int) -> int:
    """Threads for `n_jobs`. Negative counts back from all processors, using at most `useful`."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise TopicsmithError(
            f"n_jobs (--threads) must be 1 or more, or -1 for all; not {n_jobs!r}."
        )
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if n_jobs > 0:  # far more threads than processors would only wait for each other
        return min(n_jobs, max(available or 1, _ALWAYS_ALLOWED))
    return max(1, min((available or 1) + 1 + n_jobs, useful))


class Team:
    """The calling thread and its helpers. Nothing outlives the `with` block, so forking is safe."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._pool = ThreadPoolExecutor(max(size - 1, 1), thread_name_prefix="topicsmith")

    def __enter__(self) -> "Team":
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        # Ctrl-C does not wait for a helper to finish its call, which may be a whole book.
        self._pool.shutdown(wait=kind is not KeyboardInterrupt)

    def run(self, work: Callable[[int], None], abort: Callable[[], None]) -> None:
        """Call `work(member)` on every thread. If one fails, `abort` must make the rest return."""

        def guarded(member: int) -> None:
            try:
                work(member)
            except BaseException:
                abort()
                raise

        helpers = [self._pool.submit(copy_context().run, guarded, n) for n in range(1, self.size)]
        guarded(0)
        for helper in helpers:
            helper.result()

    def share(self, work: Callable[..., Result], jobs: Sequence[tuple[Any, ...]]) -> list[Result]:
        """`work(*job)` for each job, on whichever thread is free."""
        waiting, results = list(reversed(range(len(jobs)))), {}

        def drain(_member: int) -> None:
            while True:
                try:
                    number = waiting.pop()
                except IndexError:
                    return
                results[number] = work(*jobs[number])

        self.run(drain, abort=waiting.clear)
        return [results[number] for number in range(len(jobs))]


def even_stretches(n_items: int, size: int) -> list[tuple[int, int]]:
    """(first, last) for runs of `size` items; the last may be shorter."""
    return list(pairwise([*range(0, n_items, size), n_items]))


def map_stretches(
    work: Callable[[int, int], Result],
    stretches: Sequence[tuple[int, int]],
    n_jobs: int | None,
    doing: str,
    unit: str = "documents",
) -> list[Result]:
    """`work(first, last)` for each stretch, shared among threads, under a progress bar."""

    def counted(first: int, last: int) -> Result:
        result = work(first, last)
        advance(last - first)
        return result

    n_threads = max(1, min(thread_count(n_jobs, len(stretches)), len(stretches)))
    total = sum(last - first for first, last in stretches)
    with progress(doing, unit, total) as advance, Team(n_threads) as team:
        return team.share(counted, stretches)


def map_quietly(
    work: Callable[[int, int], Result], stretches: Sequence[tuple[int, int]], n_jobs: int | None
) -> list[Result]:
    """`map_stretches` for one step of a longer job, which has a progress bar of its own."""
    with quiet():
        return map_stretches(work, stretches, n_jobs, "")
