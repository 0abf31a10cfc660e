"""The usual rate of posts over time: a daily rhythm, times a level that drifts over days."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from topicsmith.events.arrays import DAY, HOUR, MINUTE, Flags, Floats, totals

_N_BINS = 96
_BIN = DAY / _N_BINS
_SMOOTHING = 45 * MINUTE
# The level is the mean over this long either side; or longer, until there are enough posts.
_DRIFT, _SLOW_DRIFT, _ENOUGH = 1.5 * DAY, 15 * DAY, 50
_GAP = 12.0  # a silence in which this many posts were due is a gap in collection


@dataclass(frozen=True, eq=False)
class Rhythm:
    daily: Floats  # by quarter of an hour from midnight in UTC, with mean 1
    seconds: Floats  # of each post
    rate: Floats  # posts a second, at each post
    due: Floats  # posts expected up to each post, outside gaps

    def expected(self, start: Floats, end: Floats) -> Floats:
        """Posts due between two times. None are due in a gap, or beyond the data."""
        until_end = np.interp(end, self.seconds, self.due)
        return np.asarray(until_end - np.interp(start, self.seconds, self.due))


def learn_rhythm(seconds: Floats, weights: Floats, tick: float) -> Rhythm:
    """From posts in order of time, which is rounded to `tick` seconds."""
    bins = np.floor(seconds / _BIN).astype(np.int64) % _N_BINS
    counts = totals(bins, weights, _N_BINS)
    running = np.concatenate([[0], np.cumsum(weights)])
    # The level is worked out at the first post of each minute.
    is_knot = np.diff(np.floor(seconds / MINUTE), prepend=-np.inf) > 0
    knots, knot_of = seconds[is_knot], np.cumsum(is_knot) - 1
    sparse_since, sparse_until = (
        np.interp(running[1:][is_knot] + shift, running[1:], seconds)
        for shift in (-_ENOUGH, _ENOUGH)
    )
    since = sparse_since.clip(knots - _SLOW_DRIFT, knots - _DRIFT)
    until = sparse_until.clip(knots + _DRIFT, knots + _SLOW_DRIFT)
    first, last = np.searchsorted(seconds, since, "left"), np.searchsorted(seconds, until, "right")
    nearby = running[last] - running[first] + 0.5
    gaps = np.zeros(len(seconds) - 1, dtype=np.bool_)
    for is_final in False, True:
        daily = _daily(counts, seconds, gaps, tick)
        steps = np.diff(_busy_time(seconds, daily))
        open_time = np.concatenate([[0], np.cumsum(steps * ~gaps)])
        ends = (np.interp(end, seconds, open_time) for end in (until, since))
        level = (nearby / np.maximum(np.subtract(*ends), max(tick, HOUR)))[knot_of]
        if not is_final:
            busier = np.maximum(level[1:], level[:-1])
            gaps = (steps * busier > _GAP) & (np.diff(seconds) > max(1.5 * tick, 10 * MINUTE))
    due = np.concatenate([[0], np.cumsum(steps * ~gaps * np.minimum(level[1:], level[:-1]))])
    return Rhythm(daily, seconds, level * daily[bins], due)


def _daily(counts: Floats, seconds: Floats, gaps: Flags, tick: float) -> Floats:
    """Posts at each time of day, over how often that time was watched."""
    starts = seconds[np.concatenate([[True], gaps])] - tick / 2
    ends = seconds[np.concatenate([gaps, [True]])] + tick / 2
    watched = np.zeros(_N_BINS)
    for instants, sign in (ends, 1), (starts, -1):
        days, clock = np.divmod(instants, DAY)
        bins, part = np.divmod(clock / _BIN, 1)
        whole = np.bincount(bins.astype(np.int64), minlength=_N_BINS)
        passed = days.sum() + len(instants) - np.cumsum(whole)
        watched += sign * (passed + totals(bins.astype(np.int64), part, _N_BINS))
    width = max(_SMOOTHING, tick) / _BIN
    seen, watched = (gaussian_filter1d(x, width, mode="wrap") for x in (counts, watched))
    # Each bin also has one post at the mean rate, so that no hour is impossible.
    daily = (seen + 1) / (watched * (counts.sum() + 1) / watched.sum() + 1)
    return np.asarray(daily / daily.mean())


def _busy_time(seconds: Floats, daily: Floats) -> Floats:
    """A clock that runs as fast as people post."""
    days = np.floor(seconds / DAY)
    clock = seconds - days * DAY
    edges = np.arange(_N_BINS + 1) * _BIN
    return np.asarray(days * DAY + np.interp(clock, edges, np.append(0, np.cumsum(daily) * _BIN)))
