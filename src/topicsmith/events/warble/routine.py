"""Telling an event from a place's routine, by the posts like it at other times.

The background knows little of a quiet venue, and nothing of one station's rush hour.
"""

import numpy as np

from topicsmith.corpus.tokens import ranges
from topicsmith.events.arrays import DAY, Flags, Floats, Ints, components, totals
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


class Routines:
    """The posts like each event's in the weeks around. Its crowd is one sign of an event, and its
    use of each of its own words another."""

    def __init__(
        self, extents: Extents, own: Vocabularies, posts: Posts, rhythm: Rhythm, n_jobs: int | None
    ) -> None:
        half = _CORE * extents.seconds
        alike = look_alikes(
            extents, _SURROUNDS * extents.metres, _AROUND + half, own, posts, n_jobs
        )
        pair, slot, _ = own.uses(alike, posts)
        self._signs = signs = alike + Members(
            slot, alike.post[pair], alike.share[pair], len(own.word)
        )
        self._event = event = np.concatenate([np.arange(alike.n_events), own.event])
        self._sizes, middle, half = extents.size, extents.middle[event], half[event]
        # One of many words may stand out by chance.
        self._luck = np.append(np.zeros(alike.n_events), np.log1p(np.diff(own.starts))[own.event])

        self._due = np.maximum(rhythm.expected(middle - half, middle + half), 1)
        self._in_all = rhythm.expected(middle - half - _AROUND, middle + half + _AROUND)
        starts = (middle - half)[:, None] + _DAYS * DAY
        is_watched = rhythm.expected(starts, starts + 2 * half[:, None]) > self._due[:, None] / 2
        self._is_watched = is_watched & (_DAYS != 0)

        late, half = posts.seconds[signs.post] - middle[signs.event], half[signs.event]
        day = np.rint(late / DAY).clip(_DAYS[0], _DAYS[-1])
        self._is_then = abs(late) <= half
        self._at_those_hours = np.flatnonzero(abs(late - day * DAY) <= half)
        day = day[self._at_those_hours].astype(np.int64) - _DAYS[0]
        self._days = signs.event[self._at_those_hours] * len(_DAYS) + day

    def is_rare(self, weights: Floats, least_evidence: float) -> Flags:
        """Is some sign of each event far commoner during it than in the weeks around, and than at
        the same hours of most days? Posts count with these weights."""
        signs, due, is_watched = self._signs, self._due, self._is_watched
        weights, bar = weights[signs.post], least_evidence + self._luck
        crowd = signs.total(weights * self._is_then)
        is_burst = _stands_out(crowd, signs.total(weights) - crowd, (self._in_all - due) / due, bar)

        crowds = totals(self._days, weights[self._at_those_hours], is_watched.size)
        n_days = is_watched.sum(axis=1)
        ordered = np.sort(np.where(is_watched, crowds.reshape(is_watched.shape), np.inf), axis=1)
        middles = np.take_along_axis(ordered, (n_days[:, None] - [1, 0]) // 2, axis=1)
        median = np.where(n_days >= _LEAST_DAYS, middles.mean(axis=1), 0)
        is_rare = _stands_out(crowd, median * n_days, n_days.astype(np.float64), bar)
        is_sign = (
            is_burst & (is_rare | (median == 0)) & (crowd > _TELLING * self._sizes[self._event])
        )
        return np.asarray(np.bincount(self._event[is_sign], minlength=len(self._sizes)) > 0)


def festival_numbers(members: Members, posts: Posts, rhythm: Rhythm) -> Ints:
    """The same number for events at one place on days running, if the days around them were
    watched for longer; -1 for any other event."""
    each = Extents.of(members, posts)
    order = np.argsort(each.middle)
    after = np.arange(len(order)) + 1
    n_soon = np.searchsorted(each.middle[order], each.middle[order] + _NEXT_DAY, "right") - after
    a, b = np.repeat(order, n_soon), order[ranges(after, n_soon)]
    is_near = abs(each.centre[a] - each.centre[b]).max(axis=1) <= _SAME_VENUE
    run = components(members.n_events, a[is_near], b[is_near])
    whole = Extents.of(members.renumbered(run), posts)
    start, end = whole.middle - _CORE * whole.seconds, whole.middle + _CORE * whole.seconds
    is_brief = 2 * rhythm.expected(start, end) < rhythm.expected(start - _AROUND, end + _AROUND)
    is_festival = is_brief & (np.bincount(run) > 1) & (end - start > DAY)
    return np.asarray(np.where(is_festival, np.cumsum(is_festival) - 1, -1)[run])


def _stands_out(inside: Floats, outside: Floats, ratio: Floats, bar: Floats) -> Flags:
    """Is the rate inside far above that outside, which had `ratio` times the exposure?"""
    outside, ratio = np.maximum(outside, 0), np.maximum(ratio, 1e-9)
    if_even = (inside + outside + 1e-9) / (1 + ratio)
    evidence = inside * np.log(inside / if_even + 1e-300)
    evidence += outside * np.log(outside / (if_even * ratio) + 1e-300)
    return np.asarray((evidence > bar) & (inside * ratio > _LEAST_RISE * outside))
