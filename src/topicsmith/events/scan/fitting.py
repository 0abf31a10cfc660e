"""A whole scan: cores, the events that they form, and the strength of each."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from threading import get_ident
from typing import NamedTuple

import numpy as np

from topicsmith.corpus.tokens import offsets
from topicsmith.engine.workers import even_stretches, map_stretches
from topicsmith.events.arrays import (
    Flags,
    Floats,
    Ints,
    components,
    count_distinct,
    order_by,
    side_by_side,
)
from topicsmith.events.background import Surroundings
from topicsmith.events.found import Found
from topicsmith.events.members import Extents, Members
from topicsmith.events.posts import Posts
from topicsmith.events.scan.grid import N_RUNS, Grid, Radii, lay_out
from topicsmith.events.scan.neighbours import connect, find_cores

Work = Callable[[int, int, Ints, Ints], None]
Each = Callable[[Work, Callable[[], Ints], str], list[Ints]]

_ENOUGH_POSTS, _ENOUGH_MEMBERS = 100_000, 100
_MOST_POSTS, _MOST_PAIRS = 2048, 10_000_000  # in one call of a kernel, which is deaf to Ctrl-C


class Rules(NamedTuple):
    radii: Radii
    min_posts: int
    diversity: float


def scan(posts: Posts, topics: Floats, rules: Rules, n_jobs: int | None) -> tuple[Ints, Flags]:
    """Each post's event or -1, and which are cores. `topics` has a row for each input row."""
    return chains(posts, topics, rules, n_jobs, slice(None), lambda: posts.weights)


def chains(
    posts: Posts,
    topics: Floats,
    rules: Rules,
    n_jobs: int | None,
    believed: slice,
    meanwhile: Callable[[], object] = bool,
) -> tuple[Ints, Flags]:
    """The same where only the `believed` posts have all their neighbours, and so can be cores."""
    (radii, min_posts, diversity), n_jobs = rules, posts.threads(n_jobs)
    # Two neighbours of a post are within twice its radius of each other.
    repeats = partial(_repeats, posts, 2.001 * radii.seconds)
    (grid, chosen), is_repeat, _ = side_by_side(
        [partial(lay_out, posts, topics, radii, n_jobs), repeats, meanwhile], n_jobs
    )
    parts = even_stretches(len(chosen), _at_once(posts.seconds, radii.seconds))
    each = partial(_each_stretch, parts, n_jobs)
    found = _cores(grid, each, posts.users[chosen], is_repeat[chosen], min_posts, diversity)
    first, last, _ = believed.indices(len(posts))
    found &= (first <= chosen) & (chosen < last)
    event, is_core = np.full(len(posts), -1), np.zeros(len(posts), dtype=np.bool_)
    event[chosen], is_core[chosen] = _labels(grid, each, found), found
    return event, is_core


def assessed(posts: Posts, event: Ints) -> Found:
    """The events that a scan gave, with their strengths."""
    post = np.flatnonzero(event >= 0)
    members = Members(event[post], post, np.ones(len(post)), event.max() + 1)
    strength = _strength(members, posts, posts.weights)
    return Found(members, strength, (event < 0).astype(np.float64))


def _repeats(posts: Posts, seconds: float) -> Flags:
    """Did each post's user post at most this long before?"""
    by_user = order_by(posts.users)
    is_soon = np.diff(posts.seconds[by_user]) <= seconds
    is_repeat = np.zeros(len(posts), dtype=np.bool_)
    is_repeat[by_user[1:]] = is_soon & (np.diff(posts.users[by_user]) == 0)
    return is_repeat


def _at_once(seconds: Floats, radius: float) -> int:
    """How many posts a kernel may take, if all that are near in time might be neighbours."""
    some = seconds[:: len(seconds) // 1000 + 1]
    near = np.searchsorted(seconds, some + radius, "right") - np.searchsorted(
        seconds, some - radius
    )
    return int(np.clip(_MOST_PAIRS // near.max(), 1, _MOST_POSTS))


def _each_stretch(
    parts: list[tuple[int, int]],
    n_jobs: int | None,
    work: Work,
    scratch: Callable[[], Ints],
    doing: str,
) -> list[Ints]:
    """Call `work(first, last, runs, scratch)`, with one scratch array a thread; those arrays."""
    scratches: dict[int, Ints] = defaultdict(scratch)

    def one(first: int, last: int) -> None:
        work(first, last, np.empty((4, N_RUNS), dtype=np.int64), scratches[get_ident()])

    map_stretches(one, parts, n_jobs, doing, "posts")
    return list(scratches.values())


def _cores(
    grid: Grid, each: Each, users: Ints, is_repeat: Flags, min_posts: int, diversity: float
) -> Flags:
    users_of_cell = count_distinct(grid.cell, users)
    counts, is_core = (users, offsets(is_repeat), users_of_cell), np.zeros_like(is_repeat)

    def work(first: int, last: int, runs: Ints, seen_by: Ints) -> None:
        find_cores(grid, first, last, runs, *counts, min_posts, diversity, seen_by, is_core)

    each(work, lambda: np.full(users.max() + 1, -1), "Counting neighbours")
    return is_core


def _labels(grid: Grid, each: Each, is_core: Flags) -> Ints:
    cores, cores_before, nearest = (
        np.flatnonzero(is_core),
        offsets(is_core),
        np.full(len(is_core), -1),
    )
    if not len(cores):
        return nearest

    def work(first: int, last: int, runs: Ints, parents: Ints) -> None:
        connect(grid, first, last, runs, cores, cores_before, parents, nearest)

    # Each thread grows a forest of its own; their union is the same however they shared the work.
    forests = each(work, lambda: np.arange(len(cores)), "Joining neighbours")
    children = np.tile(np.arange(len(cores)), len(forests))
    events = components(len(cores), children, np.concatenate(forests))
    return np.where(nearest >= 0, events[nearest], -1)


def _strength(members: Members, posts: Posts, weights: Floats) -> Floats:
    """Each event is taken as a Gaussian in space and time. In large data, a sample of the posts
    stands for the background, and a sample of a large event's posts for the event."""
    step = len(posts) // _ENOUGH_POSTS + 1
    by_event = members[order_by(members.event)]
    sizes = np.bincount(members.event, minlength=members.n_events)
    rank = np.arange(len(members.post)) - offsets(sizes)[by_event.event]
    some = by_event[rank % (sizes // _ENOUGH_MEMBERS + 1).clip(max=step)[by_event.event] == 0]
    is_taken = np.zeros(len(posts), dtype=np.bool_)
    is_taken[::step] = is_taken[some.post] = True
    taken = np.flatnonzero(is_taken)
    sample, some = posts[taken], replace(some, post=np.searchsorted(taken, some.post))
    background = Surroundings(sample).background(weights[taken] * (taken % step == 0))
    scale = members.n_users(posts) / some.n_users(sample) if step > 1 else 1.0

    extents, event = Extents.of(some, sample), some.event
    late = (sample.seconds[some.post] - extents.middle[event]) / extents.seconds[event]
    spread = extents.squared_metres(some, sample) / extents.metres[event] ** 2 + late**2
    log_peak = replace(extents, size=members.total(weights[members.post])).log_peak
    excess = log_peak[event] - spread / 2 - background.log_intensity[some.post] - np.log(step)
    return np.asarray(some.strength(sample, excess, scale))
