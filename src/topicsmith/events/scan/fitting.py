"""A whole scan: cores, the events that they form, and the strength of each."""

from collections import defaultdict
from collections.abc import Callable
from threading import get_ident

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from topicsmith.corpus.tokens import offsets
from topicsmith.engine.workers import map_stretches
from topicsmith.events.arrays import Flags, Floats, Ints, stretches, totals
from topicsmith.events.background import Surroundings
from topicsmith.events.found import Found
from topicsmith.events.members import Extents, Members
from topicsmith.events.posts import Posts
from topicsmith.events.scan.grid import N_RUNS, Grid, Radii, lay_out
from topicsmith.events.scan.neighbours import connect, find_cores

_AT_ONCE = 512  # posts; few enough that Ctrl-C is heard where all share a point


def scan(
    posts: Posts, topics: Floats, radii: Radii, min_posts: int, diversity: float, n_jobs: int | None
) -> tuple[Found, Ints]:
    """The events, and which posts are cores. `topics` has a row for each row of the input."""
    grid, chosen = lay_out(posts, topics, radii)
    is_core = _cores(grid, posts.users[chosen], min_posts, diversity, n_jobs)
    labels = _labels(grid, is_core, n_jobs)
    event = np.full(len(posts), -1)
    event[chosen] = labels
    post = np.flatnonzero(event >= 0)
    members = Members(event[post], post, np.ones(len(post)), labels.max() + 1)
    return _against_background(members, posts), chosen[is_core]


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
        work(first, last, np.empty((N_RUNS, 3), dtype=np.int64), scratches[get_ident()])

    map_stretches(one, stretches(len(grid.cell), _AT_ONCE), n_jobs, doing, "posts")
    return list(scratches.values())


def _cores(grid: Grid, users: Ints, min_posts: int, diversity: float, n_jobs: int | None) -> Flags:
    # Two neighbours of a post are within twice its radius of each other.
    by_user = np.lexsort((grid.seconds, users))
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


def _against_background(members: Members, posts: Posts) -> Found:
    """Strength takes each event as a Gaussian in space and time."""
    surroundings = Surroundings(posts)
    background = surroundings.background(posts.weights)
    extents, event, post = Extents.of(members, posts), members.event, members.post
    away = np.square(posts.points[post] - extents.centre[event]).sum(axis=1)
    late = np.square(posts.seconds[post] - extents.middle[event])
    spread = away / extents.metres[event] ** 2 + late / extents.seconds[event] ** 2
    excess = extents.log_peak[event] - spread / 2 - background.log_intensity[post]
    outside = 1 - totals(post, members.share, len(posts))
    return Found(members, members.strength(posts, excess), outside, background)
