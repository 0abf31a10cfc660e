"""A whole scan: cores, the events that they form, and the strength of each."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from threading import get_ident

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from topicsmith.corpus.tokens import offsets
from topicsmith.engine.workers import map_stretches
from topicsmith.events.arrays import Flags, Floats, Ints, order_by, stretches
from topicsmith.events.background import Surroundings
from topicsmith.events.found import Found
from topicsmith.events.members import Extents, Members
from topicsmith.events.posts import Posts
from topicsmith.events.scan.grid import N_RUNS, Grid, Radii, lay_out
from topicsmith.events.scan.neighbours import connect, find_cores

_ENOUGH_POSTS, _ENOUGH_MEMBERS = 100_000, 100
_AT_ONCE = 512  # posts; few enough that Ctrl-C is heard where all share a point


def scan(
    posts: Posts, topics: Floats, radii: Radii, min_posts: int, diversity: float, n_jobs: int | None
) -> tuple[Found, Ints]:
    """The events, and which posts are cores. `topics` has a row for each row of the input."""
    grid, chosen = lay_out(posts, topics, radii, n_jobs)
    is_core = _cores(grid, chosen, posts.users[chosen], min_posts, diversity, n_jobs)
    labels = _labels(grid, is_core, n_jobs)
    event = np.full(len(posts), -1)
    event[chosen] = labels
    post = np.flatnonzero(event >= 0)
    members = Members(event[post], post, np.ones(len(post)), labels.max() + 1)
    return Found(members, _strength(members, posts), (event < 0).astype(np.float64)), chosen[
        is_core
    ]


def _each_stretch(
    grid: Grid,
    work: Callable[[int, int, Ints, Ints], None],
    scratch: Callable[[], Ints],
    n_jobs: int | None,
    doing: str,
) -> list[Ints]:
    """Call `work(first, last, runs, scratch)`, with one scratch array a thread; those arrays."""
    scratches: dict[int, Ints] = defaultdict(scratch)

    def one(first: int, last: int) -> None:
        work(first, last, np.empty((3, N_RUNS), dtype=np.int64), scratches[get_ident()])

    map_stretches(one, stretches(len(grid.cell), _AT_ONCE), n_jobs, doing, "posts")
    return list(scratches.values())


def _cores(
    grid: Grid, chosen: Ints, users: Ints, min_posts: int, diversity: float, n_jobs: int | None
) -> Flags:
    # Two neighbours of a post are within twice its radius of each other.
    in_time = order_by(chosen)
    by_user = in_time[order_by(users[in_time])]
    is_soon = np.diff(grid.seconds[by_user]) <= 2.001 * grid.radii.seconds
    is_repeat = np.zeros(len(users), dtype=np.bool_)
    is_repeat[by_user[1:]] = is_soon & (np.diff(users[by_user]) == 0)
    visits = np.sort(grid.cell << 32 | users)
    users_of_cell = np.bincount(visits[np.diff(visits, prepend=-1) != 0] >> 32)
    counts, is_core = (users, offsets(is_repeat), users_of_cell), np.zeros_like(is_repeat)

    def work(first: int, last: int, runs: Ints, seen_by: Ints) -> None:
        find_cores(grid, first, last, runs, *counts, min_posts, diversity, seen_by, is_core)

    _each_stretch(grid, work, lambda: np.full(users.max() + 1, -1), n_jobs, "Counting neighbours")
    return is_core


def _labels(grid: Grid, is_core: Flags, n_jobs: int | None) -> Ints:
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
    forests = _each_stretch(grid, work, lambda: np.arange(len(cores)), n_jobs, "Joining neighbours")
    parents = np.stack(forests, axis=1)
    starts = np.arange(len(cores) + 1) * len(forests)
    links = sparse.csr_array((np.ones(parents.size), parents.ravel(), starts), (len(cores),) * 2)
    events = connected_components(links, directed=False)[1].astype(np.int64)
    return np.where(nearest >= 0, events[nearest], -1)


def _strength(members: Members, posts: Posts) -> Floats:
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
    background = Surroundings(sample).background(posts.weights[taken] * (taken % step == 0))

    extents, event = Extents.of(some, sample), some.event
    late = (sample.seconds[some.post] - extents.middle[event]) / extents.seconds[event]
    spread = extents.squared_metres(some, sample) / extents.metres[event] ** 2 + late**2
    log_peak = replace(extents, size=members.total(posts.weights[members.post])).log_peak
    excess = log_peak[event] - spread / 2 - background.log_intensity[some.post] - np.log(step)
    scale = members.n_users(posts) / some.n_users(sample)
    return np.asarray(some.strength(sample, excess, scale))
