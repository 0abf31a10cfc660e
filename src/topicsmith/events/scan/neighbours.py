"""The two passes over each post's neighbours. Neither keeps a list of them."""

import math

import numpy as np

from topicsmith.events.arrays import Flags, Ints, root
from topicsmith.events.scan.grid import N_RUNS, ROOT_SCALE, Grid, Runs, cells_of, follow, runs_in
from topicsmith.numerics.declare import inlined, kernel
from topicsmith.numerics.span import Span, row, span
from topicsmith.numerics.vector import LANES, lane_sum, load, splat

# Roots of the topic shares, and their width; the shares, and theirs; each item's row of shares;
# the most divergence between neighbours; and the greatest error of the rough divergence.
Text = tuple[Span, int, Span, int, Span, float, float]

ENTROPY = 0.05639, 2.18734, -2.5977, 1.9935, -0.64006  # coefficients of u, u^2, ...
ROUGHNESS = 0.0008  # their greatest error, with room for single precision
_LOG_2 = math.log(2)
_BATCH = 16  # at most N_RUNS


@inlined
def _squared_metres(points: Span, i: int, j: int) -> float:
    x, y = points[3 * i] - points[3 * j], points[3 * i + 1] - points[3 * j + 1]
    z = points[3 * i + 2] - points[3 * j + 2]
    return float(x * x + y * y + z * z)


@inlined
def _divergence(topics: Span, width: int, a: int, b: int) -> float:
    """The square of the Jensen-Shannon distance between two rows, in bits."""
    total = 0.0
    for t in range(width):
        p, q = topics[a * width + t], topics[b * width + t]
        of_p = p * math.log(2 * p / (p + q)) if p > 0 else 0.0
        total += of_p + (q * math.log(2 * q / (p + q)) if q > 0 else 0.0)
    return total / (2 * _LOG_2)


@inlined
def _rough_divergence(text: Text, i: int, j: int) -> float:
    """The divergence of two items to within the roughness, without a logarithm.

    It is 1 - sum of m H(p / 2m), with m = (p + q) / 2 and H the binary entropy, which is nearly a
    polynomial in sqrt(p q) / m.
    """
    roots, n_lanes = text[:2]
    a, b, c, d, e = ENTROPY
    total = splat(0.0)
    for t in range(0, n_lanes, LANES):
        p, q = load(roots, i * n_lanes + t), load(roots, j * n_lanes + t)
        both = p * q
        u = (both + both) / (p * p + q * q + 1e-30)
        total += both * (a + u * (b + u * (c + u * (d + u * e))))
    return float(1 - lane_sum(total) * (1 / ROOT_SCALE**2))


@inlined
def _is_alike(text: Text, i: int, j: int) -> bool:
    _, _, topics, width, rows, most, roughness = text
    if most >= 1:
        return True
    rough = _rough_divergence(text, i, j)
    if abs(rough - most) > roughness:
        return bool(rough < most)
    return bool(_divergence(topics, width, rows[i], rows[j]) <= most)


@inlined
def _text_of(grid: Grid) -> Text:
    roots, topics, most = grid.roots, grid.topics, grid.radii.text**2
    width = topics.shape[1]
    roughness = ROUGHNESS + 4 * math.sqrt(width) / ROOT_SCALE  # and that of rounding the roots
    return span(roots), roots.shape[1], span(topics), width, span(grid.rows), most, roughness


@inlined
def _has_neighbours(
    points: Span,
    text: Text,
    reach: float,
    i: int,
    runs: Runs,
    n_runs: int,
    near: Span,
    n_left: int,
    n: int,
) -> bool:
    """Are `n` of the `n_left` items in these runs neighbours of item `i`?

    Those near in space are picked out a batch at a time, which leaves no branch to mispredict.
    """
    firsts, lasts, _ = runs
    n_near = 0
    for run in range(n_runs):
        for j in range(firsts[run], lasts[run]):
            near[n_near] = j
            n_near += _squared_metres(points, i, j) <= reach
            n_left -= 1
            if n_near == _BATCH or n_left == 0:
                if n_near + n_left < n:
                    return False
                for k in range(n_near):
                    n -= _is_alike(text, i, near[k])
                if n <= 0:
                    return True
                n_near = 0
    return False


@kernel
def find_cores(
    grid: Grid,
    first: int,
    last: int,
    room: Ints,
    users: Ints,
    repeats: Ints,
    users_of_cell: Ints,
    min_posts: int,
    diversity: float,
    seen_by: Ints,
    is_core: Flags,
) -> None:
    """A core has `min_posts` neighbours, and at least `diversity` users for each neighbour.

    Diversity can fall as neighbours are added, so counting stops early only on a bound. `repeats`
    is a running count of the items that might have an earlier one by their user among neighbours.
    """
    points, text, n_runs = span(grid.points), _text_of(grid), 0
    layout, reach = cells_of(grid), grid.radii.metres**2
    runs = firsts, lasts, cells = runs_in(span(room))
    near = row(span(room), 3, N_RUNS)
    for i in range(first, last):
        n_runs = follow(layout, i, runs, n_runs)
        n_left = most_repeats = most_users = 0
        for run in range(n_runs):
            low, high = firsts[run], lasts[run]
            n_left += high - low
            most_repeats += repeats[high] - repeats[low]
            most_users += min(high - low, users_of_cell[cells[run]])
        if min_posts - most_repeats >= diversity * min_posts:  # too few repeats to matter
            is_core[i] = _has_neighbours(
                points, text, reach, i, runs, n_runs, near, n_left, min_posts
            )
            continue
        n_posts = n_users = 0
        is_settled = False
        for run in range(n_runs):
            if is_settled or n_posts + n_left < min_posts:
                break
            n_left -= lasts[run] - firsts[run]
            for j in range(firsts[run], lasts[run]):
                if _squared_metres(points, i, j) <= reach and _is_alike(text, i, j):
                    n_posts += 1
                    n_users += seen_by[users[j]] != i
                    seen_by[users[j]] = i
                    is_settled = most_users < diversity * n_posts or (
                        n_posts >= min_posts and n_users >= diversity * (n_users + most_repeats)
                    )
                    if is_settled:
                        break
        is_core[i] = n_posts >= min_posts and n_users >= diversity * n_posts


@inlined
def _comes_before(grid: Grid, a: int, b: int) -> bool:
    """An order of equally near cores that owes nothing to the order of rows."""
    if grid.seconds[a] != grid.seconds[b]:
        return bool(grid.seconds[a] < grid.seconds[b])
    for axis in range(3):
        if grid.points[a, axis] != grid.points[b, axis]:
            return bool(grid.points[a, axis] < grid.points[b, axis])
    for t in range(grid.topics.shape[1]):
        if grid.topics[grid.rows[a], t] != grid.topics[grid.rows[b], t]:
            return bool(grid.topics[grid.rows[a], t] < grid.topics[grid.rows[b], t])
    return False


@kernel
def connect(
    grid: Grid,
    first: int,
    last: int,
    room: Ints,
    cores: Ints,
    cores_before: Ints,
    parents: Ints,
    nearest: Ints,
) -> None:
    """Join each core to the earlier cores that it neighbours, in the forest `parents`; and give
    any other item its nearest core, by the largest of the three distances over their radii."""
    points, text, parent, n_runs = span(grid.points), _text_of(grid), span(parents), 0
    layout, reach = cells_of(grid), grid.radii.metres**2
    _, _, _, seconds, wait = layout
    runs = firsts, lasts, _ = runs_in(span(room))
    _, _, topics, width, rows, most, roughness = text
    for i in range(first, last):
        n_runs = follow(layout, i, runs, n_runs)
        me = cores_before[i]
        if cores_before[i + 1] > me:
            nearest[i], mine = me, root(parent, me)
            for run in range(n_runs):
                for core in range(cores_before[firsts[run]], min(cores_before[lasts[run]], me)):
                    if parent[core] == mine or _squared_metres(points, i, cores[core]) > reach:
                        continue
                    theirs = root(parent, core)
                    if theirs != mine and _is_alike(text, i, cores[core]):
                        parent[max(mine, theirs)] = mine = min(mine, theirs)
            continue
        least = np.inf
        for run in range(n_runs):
            for core in range(cores_before[firsts[run]], cores_before[lasts[run]]):
                j = cores[core]
                metres = _squared_metres(points, i, j)
                distance = max(metres / reach, ((seconds[i] - seconds[j]) / wait) ** 2)
                if metres > reach or distance > least:
                    continue
                rough = _rough_divergence(text, i, j)
                if rough - roughness > most * min(least, 1.0):
                    continue
                if rough + roughness > most * distance:
                    exact = _divergence(topics, width, rows[i], rows[j])
                    if exact > most and most < 1:
                        continue
                    distance = max(distance, exact / most)
                if distance < least or (
                    distance == least and _comes_before(grid, j, cores[nearest[i]])
                ):
                    least, nearest[i] = distance, core
