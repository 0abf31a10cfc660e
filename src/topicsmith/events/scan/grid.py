"""Posts in order of cell and then time, so that a post's neighbours lie in a few runs."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.tokens import offsets
from topicsmith.engine.workers import even_stretches, map_quietly
from topicsmith.events import earth
from topicsmith.events.arrays import Floats, Ints, order_by, ranked
from topicsmith.events.posts import Posts
from topicsmith.numerics.declare import inlined, kernel
from topicsmith.numerics.span import Span, claim, row, span
from topicsmith.numerics.vector import padded

Runs = tuple[Span, Span, Span]  # the first item of each, the one after its last, and its cell

Cells = tuple[Span, Span, Span, Span, float]  # a grid's keys, starts, cell, seconds; that radius

N_RUNS = 27  # a cubic cell and those that touch it
ROOT_SCALE = 32_000
_BITS = 20  # of a cell's number along each axis
_SMALLEST = 4 * earth.RADIUS / 2**_BITS
_BLOCK, _AHEAD = 2**16, 16  # posts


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
    roots: NDArray[np.int16]  # of the topic shares, times ROOT_SCALE; in whole vectors
    radii: Radii  # with the straight distance for metres


def lay_out(posts: Posts, topics: Floats, radii: Radii, n_jobs: int | None) -> tuple[Grid, Ints]:
    """The grid of the input's posts that have a place, and which post each of its items is."""
    radii = radii._replace(metres=earth.chord(radii.metres))
    chosen = np.flatnonzero(posts.placed & (posts.rows >= 0))
    side = max(radii.metres * (1 + 1e-9), _SMALLEST)
    x, y, z = np.floor(posts.points.take(chosen, 0).T / side).astype(np.int64) + 2 ** (_BITS - 1)
    keys, cell = ranked((x << _BITS | y) << _BITS | z)
    order = order_by(cell)
    chosen = chosen[order]
    rows = posts.rows[chosen]
    roots = np.zeros((len(rows), padded(topics.shape[1])), dtype=np.int16)
    # Reading in order and writing at random is much the quicker way round.
    item_of_row = np.full(len(topics), -1)
    item_of_row[rows] = np.arange(len(rows))
    fill = partial(_fill_roots, topics, item_of_row, roots)
    map_quietly(fill, even_stretches(len(topics), _BLOCK), n_jobs)
    keys, starts = np.append(keys, np.iinfo(np.int64).max), offsets(np.bincount(cell))
    where = posts.seconds[chosen], posts.points.take(chosen, 0)
    return Grid(keys, starts, cell[order], *where, rows, topics, roots, radii), chosen


@kernel
def _fill_roots(
    topics: Floats, item_of_row: Ints, roots: NDArray[np.int16], first: int, last: int
) -> None:
    n_topics, width = topics.shape[1], roots.shape[1]
    for number in range(first, last):
        claim(span(roots), item_of_row[min(number + _AHEAD, last - 1)] * width)
        item = item_of_row[number]
        if item >= 0:
            shares, into = row(span(topics), number, n_topics), row(span(roots), item, width)
            for t in range(len(shares)):
                into[t] = np.sqrt(np.float32(shares[t])) * np.float32(ROOT_SCALE) + np.float32(0.5)


@inlined
def _first_from(values: Span, low: int, high: int, least: float) -> int:
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < least:
            low = middle + 1
        else:
            high = middle
    return low


@inlined
def _open_runs(keys: Span, starts: Span, seconds: Span, own: int, since: float, runs: Runs) -> int:
    """Begin a run at `since` in each cell around the cell `own`, that one first; how many."""
    firsts, lasts, cells = runs
    cells[0], n_runs = own, 1
    for column in range(9):
        key = keys[own] + ((column // 3 - 1) << 2 * _BITS) + ((column % 3 - 1) << _BITS)
        cell = _first_from(keys, 0, len(keys) - 1, key - 1)
        while keys[cell] <= key + 1:
            if cell != own:
                cells[n_runs] = cell
                n_runs += 1
            cell += 1
    for run in range(n_runs):
        cell = cells[run]
        firsts[run] = lasts[run] = _first_from(seconds, starts[cell], starts[cell + 1], since)
    return n_runs


@inlined
def _slide_runs(starts: Span, seconds: Span, now: float, radius: float, runs: Runs, n: int) -> None:
    """Move the runs on to hold the items within `radius` of a later time."""
    firsts, lasts, cells = runs
    for run in range(n):
        first, last, end = firsts[run], lasts[run], starts[cells[run] + 1]
        while first < end and now - seconds[first] > radius:
            first += 1
        while last < end and seconds[last] - now <= radius:
            last += 1
        firsts[run], lasts[run] = first, last


@inlined
def cells_of(grid: Grid) -> Cells:
    keys, starts = span(grid.keys), span(grid.starts)
    return keys, starts, span(grid.cell), span(grid.seconds), grid.radii.seconds


@inlined
def runs_in(room: Span) -> Runs:
    return row(room, 0, N_RUNS), row(room, 1, N_RUNS), row(room, 2, N_RUNS)


@inlined
def follow(cells: Cells, i: int, runs: Runs, n_runs: int) -> int:
    """Bring the last item's runs, if there are any yet, to item `i`; how many it has."""
    keys, starts, cell, seconds, wait = cells
    if n_runs == 0 or cell[i] != cell[i - 1]:
        n_runs = _open_runs(keys, starts, seconds, cell[i], seconds[i] - wait, runs)
    _slide_runs(starts, seconds, seconds[i], wait, runs, n_runs)
    return n_runs
