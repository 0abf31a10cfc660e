"""Array types, and sums over groups and over windows of time."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsmith.corpus.tokens import number_items
from topicsmith.engine.workers import Team, thread_count
from topicsmith.numerics.declare import kernel

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
First = TypeVar("First")
Second = TypeVar("Second")

MINUTE, HOUR, DAY = 60.0, 3600.0, 86_400.0


def totals(groups: NDArray[Any], values: NDArray[Any], n_groups: int = 0) -> Floats:
    return np.bincount(groups, values, n_groups).astype(np.float64, copy=False)


def numbered(keys: NDArray[Any]) -> Ints:
    """Equal keys get equal numbers, from 0."""
    return number_items(pl.Series(keys))[0].astype(np.int64)


def ranked(keys: Ints) -> tuple[Ints, Ints]:
    """The distinct keys in order, and each key's place among them; quick where they are few."""
    numbers, distinct = number_items(pl.Series(keys))
    order = distinct.arg_sort().to_numpy()
    return distinct.to_numpy()[order], np.argsort(order)[numbers]


def order_by(keys: Ints) -> Ints:
    """A stable `argsort` of numbers below 2^31, several times as fast."""
    return np.sort(keys << 32 | np.arange(len(keys))) & 0xFFFFFFFF


def count_distinct(groups: Ints, items: Ints, n_groups: int = 0) -> Ints:
    """Of each group's items, which are numbers below 2^31."""
    pairs = np.sort(groups << 32 | items)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) != 0] >> 32, minlength=n_groups)


def each_on_a_thread(
    work: Callable[..., First], jobs: Sequence[tuple[Any, ...]], n_jobs: int | None
) -> list[First]:
    """`work(*job)` for each job, on as many threads as are allowed."""
    with Team(min(thread_count(n_jobs, len(jobs)), len(jobs))) as team:
        return team.share(work, jobs)


def side_by_side(
    first: Callable[[], First], second: Callable[[], Second], n_jobs: int | None
) -> tuple[First, Second]:
    """The results of both, on two threads if that is allowed."""
    one, other = each_on_a_thread(lambda work: work(), [(first,), (second,)], n_jobs)
    return one, other


def best_of_each(groups: Ints, values: Floats) -> Ints:
    """Where each group that occurs has its greatest value, first; in order of group."""
    best = np.full(groups.max(initial=-1) + 1, -np.inf)
    np.maximum.at(best, groups, values)
    at_best = np.flatnonzero(values == best[groups])
    return at_best[np.unique(groups[at_best], return_index=True)[1]]


def window_sums(keys: Ints, times: Floats, weights: Floats, before: float, after: float) -> Floats:
    """For items in order of time: the weight of those with the same key, in a window about each."""
    sums, running = np.empty(len(keys)), np.zeros(keys.max(initial=0) + 1)
    _slide(keys, times, weights, float(before), float(after), running, sums)
    return sums


@kernel
def _slide(
    keys: Ints,
    times: Floats,
    weights: Floats,
    before: float,
    after: float,
    running: Floats,
    sums: Floats,
) -> None:
    # Unsigned indices need no test for counting from the end.
    first, last, one, n_items = np.uint64(0), np.uint64(0), np.uint64(1), np.uint64(len(keys))
    for i in range(n_items):
        start, end = times[i] - before, times[i] + after
        while last < n_items and times[last] <= end:
            running[np.uint64(keys[last])] += weights[last]
            last += one
        while times[first] < start:
            running[np.uint64(keys[first])] -= weights[first]
            first += one
        sums[i] = max(running[np.uint64(keys[i])], 0.0)
