"""Telling an event from a place's routine, by the posts like it at other times.

The background knows little of a quiet venue, and nothing of one station's rush hour.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.special import xlogy

from topicsmith.events.arrays import DAY, Flags, Floats, Ints, totals
from topicsmith.events.members import Extents, Members
from topicsmith.events.posts import Posts
from topicsmith.events.rhythm import Rhythm
from topicsmith.events.warble.reach import look_alikes
from topicsmith.events.warble.words import Vocabularies

_DAYS = np.arange(-7, 8)
_AROUND = 7.5 * DAY
_LEAST_DAYS = 3  # on which the same hours were watched
_SAME_VENUE, _NEXT_DAY = 300.0, 1.5 * DAY  # metres; seconds
_LEAST_RISE = 3.0
_TELLING = 0.25  # of an event's people must use a word, for it to speak for the event
_CORE, _SURROUNDS = 2.0, 3.0  # standard deviations in time, and in space


def is_routine(
    extents: Extents,
    own: Vocabularies,
    posts: Posts,
    weights: Floats,
    rhythm: Rhythm,
    least_evidence: float,
    n_jobs: int | None,
) -> Flags:
    """Is neither an event's crowd, nor its use of any one word, unusual for its place?"""
    half = _CORE * extents.seconds
    alike = look_alikes(extents, _SURROUNDS * extents.metres, _AROUND + half, own, posts, n_jobs)
    alike = replace(alike, share=weights[alike.post])
    pair, slot, _ = own.uses(alike, posts)
    signs = alike + Members(slot, alike.post[pair], alike.share[pair], len(own.word))
    event = np.concatenate([np.arange(alike.n_events), own.event])
    # One of many words may stand out by chance.
    bar = least_evidence + np.append(
        np.zeros(alike.n_events), np.log1p(np.diff(own.starts))[own.event]
    )
    crowd, is_unusual = _is_unusual(signs, extents.middle[event], half[event], posts, rhythm, bar)
    is_unusual &= crowd > _TELLING * extents.size[event]
    return ~np.isin(np.arange(alike.n_events), event[is_unusual])


def festival_numbers(members: Members, posts: Posts, rhythm: Rhythm) -> Ints:
    """The same number for events at one place on days running, if the days around them were
    watched for longer; -1 for any other event."""
    each = Extents.of(members, posts)
    where = np.column_stack([each.centre / _SAME_VENUE, each.middle / _NEXT_DAY])
    a, b = KDTree(where).query_pairs(1, p=np.inf, output_type="ndarray").T
    links = sparse.csr_array((np.ones(len(a)), (a, b)), shape=(members.n_events,) * 2)
    run = connected_components(links, directed=False)[1].astype(np.int64)
    whole = Extents.of(members.renumbered(run), posts)
    start, end = whole.middle - _CORE * whole.seconds, whole.middle + _CORE * whole.seconds
    is_brief = 2 * rhythm.expected(start, end) < rhythm.expected(start - _AROUND, end + _AROUND)
    is_festival = is_brief & (np.bincount(run) > 1) & (end - start > DAY)
    return np.asarray(np.where(is_festival, np.cumsum(is_festival) - 1, -1)[run])


def _is_unusual(
    signs: Members, middle: Floats, half: Floats, posts: Posts, rhythm: Rhythm, bar: Floats
) -> tuple[Floats, Flags]:
    """How many of these posts are within `half` of `middle`; and are they far commoner then than in
    the weeks around, and than at the same hours of most days?"""
    weights, late = signs.share, posts.seconds[signs.post] - middle[signs.event]
    crowd = signs.total(weights * (abs(late) <= half[signs.event]))
    due = np.maximum(rhythm.expected(middle - half, middle + half), 1)
    in_all = rhythm.expected(middle - half - _AROUND, middle + half + _AROUND)
    is_burst = _stands_out(crowd, signs.total(weights) - crowd, (in_all - due) / due, bar)

    day = np.rint(late / DAY).clip(_DAYS[0], _DAYS[-1]).astype(np.int64)
    at_those_hours = weights * (abs(late - day * DAY) <= half[signs.event])
    shape = signs.n_events, len(_DAYS)
    crowds = totals(signs.event * shape[1] + day - _DAYS[0], at_those_hours, shape[0] * shape[1])
    starts = (middle - half)[:, None] + _DAYS * DAY
    is_watched = rhythm.expected(starts, starts + 2 * half[:, None]) > due[:, None] / 2
    is_watched &= _DAYS != 0
    n_days = is_watched.sum(axis=1)
    ordered = np.sort(np.where(is_watched, crowds.reshape(shape), np.inf), axis=1)
    middles = np.take_along_axis(ordered, (n_days[:, None] - [1, 0]) // 2, axis=1)
    median = np.where(n_days >= _LEAST_DAYS, middles.mean(axis=1), 0)
    is_rare = _stands_out(crowd, median * n_days, n_days.astype(np.float64), bar)
    return crowd, is_burst & (is_rare | (median == 0))


def _stands_out(inside: Floats, outside: Floats, ratio: Floats, bar: Floats) -> Flags:
    """Is the rate inside far above that outside, which had `ratio` times the exposure?"""
    outside, ratio = np.maximum(outside, 0), np.maximum(ratio, 1e-9)
    if_even = (inside + outside + 1e-9) / (1 + ratio)
    evidence = xlogy(inside, inside / if_even) + xlogy(outside, outside / (if_even * ratio))
    return np.asarray((evidence > bar) & (inside * ratio > _LEAST_RISE * outside))
