"""The posts that each event could have. No table of all posts by all events is ever made."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from topicsmith.engine.workers import even_stretches, map_quietly
from topicsmith.events.arrays import Flags, Floats, Ints
from topicsmith.events.members import Extents, Members
from topicsmith.events.posts import Posts
from topicsmith.events.warble.words import Vocabularies
from topicsmith.numerics.declare import inlined, kernel

_FURTHEST = 5.0  # standard deviations
_LEAST_LOG_ODDS = -4.0
_AT_ONCE = 32  # events


def within_reach(
    extents: Extents,
    own: Vocabularies,
    posts: Posts,
    log_intensity: Floats,
    usual: Floats,
    n_jobs: int | None,
) -> Members:
    """The pairs whose odds against the background are not negligible, by event and then post.

    A post without a place must use one of the event's own words.
    """
    shapes = np.column_stack(
        [extents.centre, extents.metres, extents.middle, extents.seconds, extents.log_peak]
    )
    usual_parts = posts.seconds, log_intensity, usual
    half = _FURTHEST * extents.seconds
    return _each_event(
        _gather_likely, shapes, extents.middle, half, own, posts, usual_parts, n_jobs
    )


def look_alikes(
    extents: Extents,
    metres: Floats,
    seconds: Floats,
    own: Vocabularies,
    posts: Posts,
    n_jobs: int | None,
) -> Members:
    """The posts this near each event that use one of its own words, or any if it has none."""
    shapes = np.column_stack([extents.centre, metres, np.diff(own.starts)])
    return _each_event(_gather_alike, shapes, extents.middle, seconds, own, posts, (), n_jobs)


def _each_event(
    gather: Callable[..., int],
    shapes: Floats,
    middle: Floats,
    half: Floats,
    own: Vocabularies,
    posts: Posts,
    more: tuple[Floats, ...],
    n_jobs: int | None,
) -> Members:
    firsts, lasts = (np.searchsorted(posts.seconds, middle + side * half) for side in (-1, 1))
    arrays = posts.points, posts.words.starts, posts.words.ids, *more

    def some(first: int, last: int) -> list[Ints]:
        is_own, found = np.zeros(len(posts.words.vocabulary), dtype=np.bool_), []
        room = np.empty((lasts - firsts)[first:last].max(), dtype=np.int64)
        for k in range(first, last):
            words = own.word[own.starts[k] : own.starts[k + 1]]
            is_own[words] = True
            n_found = gather(shapes[k], firsts[k], lasts[k], is_own, room, *arrays)
            is_own[words] = False
            found.append(room[:n_found].copy())
        return found

    parts = map_quietly(some, even_stretches(len(shapes), _AT_ONCE), n_jobs)
    return Members.of_lists([posts for part in parts for posts in part])


@inlined
def _squared_metres(points: Floats, n: int, shape: Floats) -> float:
    x, y, z = points[n, 0] - shape[0], points[n, 1] - shape[1], points[n, 2] - shape[2]
    return float(x * x + y * y + z * z)


@kernel
def _gather_alike(
    shape: Floats,
    first: int,
    last: int,
    is_own: Flags,
    found: Ints,
    points: Floats,
    starts: Ints,
    words: NDArray[np.int32],
) -> int:
    most, is_wordless, n_found = shape[3] ** 2, shape[4] == 0, 0
    for n in range(first, last):
        if _squared_metres(points, n, shape) <= most:
            is_alike = is_wordless
            for i in range(starts[n], starts[n + 1]):
                is_alike |= is_own[words[i]]
            found[n_found] = n
            n_found += is_alike
    return n_found


@kernel
def _gather_likely(
    shape: Floats,
    first: int,
    last: int,
    is_own: Flags,
    found: Ints,
    points: Floats,
    starts: Ints,
    words: NDArray[np.int32],
    seconds: Floats,
    log_intensity: Floats,
    usual: Floats,
) -> int:
    per_area, middle, duration, log_peak = 1 / shape[3] ** 2, shape[4], shape[5], shape[6]
    n_found = 0
    for n in range(first, last):
        away = _squared_metres(points, n, shape) * per_area
        if away > _FURTHEST**2:
            continue
        surprise = 1.0
        for i in range(starts[n], starts[n + 1]):
            if is_own[words[i]]:
                surprise /= usual[i]
        if away == away:  # it has a place
            away += ((seconds[n] - middle) / duration) ** 2
            lacking = _LEAST_LOG_ODDS - (log_peak - away / 2 - log_intensity[n])
            if lacking > 0 and (surprise == 1 or np.log(surprise) < lacking):
                continue
        elif surprise == 1:
            continue
        found[n_found] = n
        n_found += 1
    return n_found
