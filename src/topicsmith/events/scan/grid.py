"""Posts in order of cell and then time, so that a post's neighbours lie in a few runs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topicsmith.events import earth
from topicsmith.events.arrays import Floats, Ints
from topicsmith.events.posts import Posts
from topicsmith.numerics.declare import inlined
from topicsmith.numerics.vector import padded

N_RUNS = 27  # a cubic cell and those that touch it
_BITS = 20  # of a cell's number along each axis
_SMALLEST = 4 * earth.RADIUS / 2**_BITS
_BLOCK = 2**14  # posts


class Radii(NamedTuple):
    metres: float
    seconds: float
    text: float  # Jensen-Shannon distance, in [0, 1]


class Grid(NamedTuple):
    keys: Ints  # of the cells, and one beyond the last
    starts: Ints  # of each cell's posts
    cell: Ints  # of each post
    seconds: Floats
    points: Floats
    rows: Ints  # of `topics`
    topics: Floats
    roots: NDArray[np.float32]  # of the topic shares, in whole vectors
    radii: Radii  # with the straight distance for metres


def lay_out(posts: Posts, topics: Floats, radii: Radii) -> tuple[Grid, Ints]:
    """The grid of the input's posts that have a place, and which post each of its items is."""
    radii = radii._replace(metres=earth.chord(radii.metres))
    chosen = np.flatnonzero(posts.placed & (posts.rows >= 0))
    side = max(radii.metres * (1 + 1e-9), _SMALLEST)
    x, y, z = np.floor(posts.points[chosen].T / side).astype(np.int64) + 2 ** (_BITS - 1)
    keys, cell, sizes = np.unique(
        (x << _BITS | y) << _BITS | z, return_inverse=True, return_counts=True
    )
    order = np.sort(cell << 32 | np.arange(len(cell))) & 0xFFFFFFFF
    chosen = chosen[order]
    rows = posts.rows[chosen]
    roots = np.zeros((len(rows), padded(topics.shape[1])), dtype=np.float32)
    for first in range(0, len(rows), _BLOCK):
        block = slice(first, first + _BLOCK)
        roots[block, : topics.shape[1]] = np.sqrt(topics.take(rows[block], 0).astype(np.float32))
    keys, starts = np.append(keys, np.iinfo(np.int64).max), np.append(0, np.cumsum(sizes))
    where = posts.seconds[chosen], posts.points.take(chosen, 0)
    return Grid(keys, starts, cell[order], *where, rows, topics, roots, radii), chosen


@inlined
def _first_from(values: Floats, low: int, high: int, least: float) -> int:
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < least:
            low = middle + 1
        else:
            high = middle
    return low


@inlined
def open_runs(grid: Grid, i: int, runs: Ints) -> int:
    """Fill a row of (first, last, cell) for each cell around item i, its own first; how many."""
    keys, starts, own = grid.keys, grid.starts, grid.cell[i]
    runs[0, 2], n_runs = own, 1
    for column in range(9):
        key = keys[own] + ((column // 3 - 1) << 2 * _BITS) + ((column % 3 - 1) << _BITS)
        cell = _first_from(keys, 0, len(keys) - 1, key - 1)
        while keys[cell] <= key + 1:
            if cell != own:
                runs[n_runs, 2] = cell
                n_runs += 1
            cell += 1
    since = grid.seconds[i] - grid.radii.seconds
    for run in range(n_runs):
        cell = runs[run, 2]
        runs[run, 0] = runs[run, 1] = _first_from(
            grid.seconds, starts[cell], starts[cell + 1], since
        )
    return n_runs


@inlined
def slide_runs(
    seconds: Floats, starts: Ints, now: float, radius: float, runs: Ints, n: int
) -> None:
    """Move the runs on to hold the items within `radius` of a later time."""
    for run in range(n):
        first, last, end = runs[run, 0], runs[run, 1], starts[runs[run, 2] + 1]
        while first < end and now - seconds[first] > radius:
            first += 1
        while last < end and seconds[last] - now <= radius:
            last += 1
        runs[run, 0], runs[run, 1] = first, last
