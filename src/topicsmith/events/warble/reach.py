"""The posts that each event could have. No table of all posts by all events is ever made."""

import math

import numpy as np

from topicsmith.corpus.tokens import Ids, blocks, offsets
from topicsmith.engine.workers import map_quietly
from topicsmith.events.arrays import Flags, Floats, Ints, Singles
from topicsmith.events.members import Extents, Members
from topicsmith.events.posts import Posts
from topicsmith.events.warble.words import Vocabularies
from topicsmith.numerics.declare import kernel
from topicsmith.numerics.masks import lowest_bit, reaching
from topicsmith.numerics.span import prefetch, row, span
from topicsmith.numerics.steps import steps
from topicsmith.numerics.vector import WIDE, load_wide, splat_wide

_FURTHEST = 5.0  # standard deviations
_LEAST_LOG_ODDS = -4.0
_AT_ONCE = 2**21  # pairs that are near in time
_AHEAD = 8  # posts
_ROUGHNESS = 2.0  # metres; more than the error of a distance in single precision


def within_reach(
    extents: Extents,
    own: Vocabularies,
    posts: Posts,
    log_intensity: Floats,
    usual: Singles,
    n_jobs: int | None,
) -> Members:
    """The pairs whose odds against the background are not negligible, by event and then post.

    A post without a place must use one of the event's own words.
    """
    limits = _FURTHEST * extents.metres, _FURTHEST * extents.seconds
    return _near(extents, *limits, own, posts, log_intensity, usual, n_jobs)


def look_alikes(
    extents: Extents,
    metres: Floats,
    seconds: Floats,
    own: Vocabularies,
    posts: Posts,
    n_jobs: int | None,
) -> Members:
    """The posts this near each event that use one of its own words, or any if it has none."""
    return _near(extents, metres, seconds, own, posts, np.empty(0), np.empty(0, np.float32), n_jobs)


def _near(
    extents: Extents,
    metres: Floats,
    seconds: Floats,
    own: Vocabularies,
    posts: Posts,
    log_intensity: Floats,
    usual: Singles,
    n_jobs: int | None,
) -> Members:
    shapes = np.column_stack(
        [extents.centre, metres, extents.metres, extents.middle, extents.seconds, extents.log_peak]
    )
    firsts, lasts = (
        np.searchsorted(posts.seconds, extents.middle + x) for x in (-seconds, seconds)
    )
    most, sizes, words = offsets(lasts - firsts), np.zeros(len(shapes), np.int64), posts.words
    events = shapes, firsts, lasts, own.starts, own.word
    where, what = (posts.points, posts.rough_points, posts.seconds), (words.starts, words.ids)

    def some(first: int, last: int) -> Ints:
        is_own = np.zeros(len(words.vocabulary), dtype=np.bool_)
        room = np.empty(most[last] - most[first], np.int64)
        _gather(first, last, *events, *where, *what, log_intensity, usual, is_own, sizes, room)
        return room[: sizes[first:last].sum()].copy()

    post = np.concatenate(map_quietly(some, list(blocks(most, _AT_ONCE)), n_jobs))
    return Members(np.repeat(np.arange(len(sizes)), sizes), post, np.ones(len(post)), len(sizes))


@kernel
def _gather(
    first_event: int,
    last_event: int,
    shapes: Floats,
    firsts: Ints,
    lasts: Ints,
    own_starts: Ints,
    own_words: Ints,
    points: Floats,
    rough_points: Singles,
    seconds: Floats,
    starts: Ints,
    words: Ids,
    log_intensity: Floats,
    usual: Singles,
    is_own: Flags,
    sizes: Ints,
    found: Ints,
) -> None:
    """Without a `log_intensity`, the look-alikes. Most posts are ruled out a vector at a time."""
    n_found, width, by_odds = 0, rough_points.shape[1], len(log_intensity) > 0
    axes = span(rough_points)
    xs, ys, zs = row(axes, 0, width), row(axes, 1, width), row(axes, 2, width)
    for k in range(first_event, last_event):
        x, y, z, furthest, metres, middle, duration, log_peak = shapes[k]
        for i in range(own_starts[k], own_starts[k + 1]):
            is_own[own_words[i]] = True
        beyond, n_before = splat_wide((furthest + _ROUGHNESS) ** 2 * 1.00001), n_found
        n_near = n_found
        for block in range(firsts[k], lasts[k], WIDE):
            a, b, c = load_wide(xs, block) - x, load_wide(ys, block) - y, load_wide(zs, block) - z
            in_window = (1 << min(lasts[k] - block, WIDE)) - 1
            maybe = ~reaching(a * a + b * b + c * c, beyond) & in_window
            while maybe:
                found[n_near], maybe = block + lowest_bit(maybe), maybe & (maybe - 1)
                n_near += 1
        for near in range(n_before, n_near):
            n, ahead = found[near], found[min(near + _AHEAD, n_near - 1)]
            prefetch(span(words), starts[ahead])
            prefetch(span(points), 3 * ahead)
            away = (points[n, 0] - x) ** 2 + (points[n, 1] - y) ** 2 + (points[n, 2] - z) ** 2
            is_placed, is_alike = away == away, False
            if away > furthest**2 or not (is_placed or by_odds):
                continue
            # Eight words at a time, repeating the last, leave few branches to mispredict.
            for first in steps(starts[n + 1] - starts[n], 8):
                for i in range(8):
                    word = span(words)[min(starts[n] + first + i, starts[n + 1] - 1)]
                    is_alike |= is_own[np.uint64(word)]
            if not by_odds:
                is_alike |= own_starts[k] == own_starts[k + 1]
            elif is_placed:
                away = away / metres**2 + ((seconds[n] - middle) / duration) ** 2
                lacking = _LEAST_LOG_ODDS - (log_peak - away / 2 - log_intensity[n])
                for i in range(starts[n], starts[n + 1] if is_alike and lacking > 0 else 0):
                    lacking += math.log(usual[i]) if is_own[words[i]] else 0.0
                is_alike = lacking <= 0
            found[n_found] = n
            n_found += is_alike
        sizes[k] = n_found - n_before
        for i in range(own_starts[k], own_starts[k + 1]):
            is_own[own_words[i]] = False
