"""The posts that each event could have. No table of all posts by all events is ever made."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from topicsmith.engine.workers import map_stretches
from topicsmith.events.arrays import Flags, Floats, Ints
from topicsmith.events.members import Extents, Members
from topicsmith.events.posts import Posts
from topicsmith.events.warble.words import Vocabularies
from topicsmith.notes import quiet
from topicsmith.numerics.declare import kernel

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
    firsts, lasts = (
        np.searchsorted(posts.seconds, extents.middle + side * _FURTHEST * extents.seconds)
        for side in (-1, 1)
    )
    shapes = np.column_stack(
        [extents.centre, extents.metres, extents.middle, extents.seconds, extents.log_peak]
    )
    arrays = posts.points, posts.seconds, posts.words.starts, posts.words.ids

    def gather(first: int, last: int) -> list[Ints]:
        is_own, found = np.zeros(len(posts.words.vocabulary), dtype=np.bool_), []
        room = np.empty((lasts - firsts)[first:last].max(), dtype=np.int64)
        for k in range(first, last):
            words = own.word[own.starts[k] : own.starts[k + 1]]
            is_own[words] = True
            n = _gather(shapes[k], firsts[k], lasts[k], is_own, *arrays, log_intensity, usual, room)
            is_own[words] = False
            found.append(room[:n].copy())
        return found

    n_events = len(shapes)
    stretches = list(pairwise([*range(0, n_events, _AT_ONCE), n_events]))
    with quiet():
        found = [one for some in map_stretches(gather, stretches, n_jobs, "") for one in some]
    event = np.repeat(np.arange(n_events), np.fromiter(map(len, found), np.int64))
    post = np.concatenate([event[:0], *found])
    return Members(event, post, np.zeros(len(post)), n_events)


@kernel
def _gather(
    shape: Floats,
    first: int,
    last: int,
    is_own: Flags,
    points: Floats,
    seconds: Floats,
    starts: Ints,
    words: NDArray[np.int32],
    log_intensity: Floats,
    usual: Floats,
    found: Ints,
) -> int:
    per_area, middle, duration, log_peak = 1 / shape[3] ** 2, shape[4], shape[5], shape[6]
    n_found = 0
    for n in range(first, last):
        x, y, z = points[n, 0] - shape[0], points[n, 1] - shape[1], points[n, 2] - shape[2]
        away = (x * x + y * y + z * z) * per_area
        if away > _FURTHEST**2:
            continue
        surprise = 1.0
        for i in range(starts[n], starts[n + 1]):
            if is_own[words[i]]:
                surprise /= usual[i]
        if away == away:
            away += ((seconds[n] - middle) / duration) ** 2
            if log_peak - away / 2 - log_intensity[n] + np.log(surprise) < _LEAST_LOG_ODDS:
                continue
        elif surprise == 1:
            continue
        found[n_found] = n
        n_found += 1
    return n_found
