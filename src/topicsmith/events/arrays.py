"""Array types, and numbering, sums and components of groups."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.tokens import Ids
from topicsmith.engine.workers import Team, thread_count
from topicsmith.numerics.declare import inlined, kernel
from topicsmith.numerics.random import random_bits
from topicsmith.numerics.span import Span, prefetch, span

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Singles = NDArray[np.float32]
Flags = NDArray[np.bool_]

MINUTE, HOUR, DAY = 60.0, 3600.0, 86_400.0

_AHEAD = 16  # keys


def totals(groups: NDArray[Any], values: NDArray[Any], n_groups: int = 0) -> Floats:
    return np.bincount(groups, values, n_groups).astype(np.float64, copy=False)


def numbered(keys: Ints) -> Ints:
    """Equal keys get equal numbers, from 0 in order of appearance."""
    return number_keys(keys)[0].astype(np.int64)


def number_keys(keys: Ints) -> tuple[Ids, Ints]:
    """Those numbers, and the distinct keys."""
    numbers, distinct = np.empty(len(keys), np.int32), np.empty(len(keys), np.int64)
    slots = np.zeros(1 << (3 * len(keys) // 2).bit_length(), np.int32)
    return numbers, distinct[: _number(keys, slots, numbers, distinct)]


def ranked(keys: Ints) -> tuple[Ints, Ints]:
    """The distinct keys in order, and each key's place among them; quick where they are few."""
    numbers, distinct = number_keys(keys)
    order, places = np.argsort(distinct), np.empty(len(distinct), np.int64)
    places[order] = np.arange(len(order))
    return distinct[order], places.take(numbers)


def components(n_nodes: int, a: Ints, b: Ints) -> Ints:
    """A number for each node, in order of appearance; the same for those that links a-b connect."""
    parents = np.arange(n_nodes)
    _link(np.ascontiguousarray(a), np.ascontiguousarray(b), parents)
    return parents


def order_by(keys: Ints) -> Ints:
    """A stable `argsort` of numbers below 2^31, several times as fast."""
    return np.sort(keys << 32 | np.arange(len(keys))) & 0xFFFFFFFF


def count_distinct(groups: Ints, items: Ints, n_groups: int = 0) -> Ints:
    """Of each group's items, which are numbers below 2^31."""
    pairs = np.sort(groups << 32 | items)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) != 0] >> 32, minlength=n_groups)


def side_by_side(jobs: Sequence[Callable[[], Any]], n_jobs: int | None) -> list[Any]:
    """The result of each, on as many threads as are allowed."""
    with Team(min(thread_count(n_jobs, len(jobs)), len(jobs))) as team:
        return team.share(lambda work: work(), [(job,) for job in jobs])


def best_of_each(groups: Ints, values: Floats) -> Ints:
    """Where each group that occurs has its greatest value, first; in order of group."""
    best = np.full(groups.max(initial=-1) + 1, -np.inf)
    np.maximum.at(best, groups, values)
    at_best = np.flatnonzero(values == best[groups])
    return at_best[np.unique(groups[at_best], return_index=True)[1]]


def blurred(values: Floats, width: float, mode: Literal["constant", "wrap", "symmetric"]) -> Floats:
    """Along the first axis, by a Gaussian of this standard deviation. `mode` is for `np.pad`."""
    reach = int(4 * width + 0.5)
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
    wider = np.pad(values, [(reach, reach)] + [(0, 0)] * (values.ndim - 1), mode)
    windows = np.lib.stride_tricks.sliding_window_view(wider, len(bell), axis=0)
    return np.asarray(np.einsum("...i,i->...", windows, bell / bell.sum()))


@inlined
def root(parent: Span, i: int) -> int:
    while parent[i] != i:
        parent[i] = parent[parent[i]]
        i = parent[i]
    return i


@kernel
def _link(a: Ints, b: Ints, parents: Ints) -> None:
    """A parent is never after its child, so one pass in order turns the forest into numbers."""
    for n in range(len(a)):
        one, other = root(span(parents), a[n]), root(span(parents), b[n])
        parents[max(one, other)] = min(one, other)
    n_found = 0
    for i in range(len(parents)):
        is_root = parents[i] == i
        parents[i] = n_found if is_root else parents[parents[i]]
        n_found += is_root


@kernel
def _number(keys: Ints, slots: Ids, numbers: Ids, distinct: Ints) -> int:
    """`slots` is a hash table of numbers plus one. Returns how many keys are distinct."""
    table, mask, n_distinct = span(slots), len(slots) - 1, 0
    for i in range(len(keys)):
        prefetch(table, random_bits(keys[min(i + _AHEAD, len(keys) - 1)], 0) & mask)
        at = random_bits(keys[i], 0) & mask
        while table[at] and span(distinct)[table[at] - 1] != keys[i]:
            at = (at + 1) & mask
        if not table[at]:
            distinct[n_distinct], table[at] = keys[i], n_distinct + 1
            n_distinct += 1
        numbers[i] = table[at] - 1
    return n_distinct
