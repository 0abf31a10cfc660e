"""The usual rate of posts over time: a daily rhythm, times a level that drifts over days."""

from dataclasses import dataclass

import numpy as np

from topicsmith.events.arrays import DAY, HOUR, MINUTE, Flags, Floats, blurred, totals

_N_BINS = 96
_BIN = DAY / _N_BINS
_SMOOTHING = 45 * MINUTE
# The level is the mean over this long either side; or longer, until there are enough posts.
_DRIFT, _SLOW_DRIFT, _ENOUGH = 1.5 * DAY, 15 * DAY, 50
_GAP = 12.0  # a silence in which this many posts were due is a gap in collection
_SHORTEST_GAP = 10 * MINUTE


@dataclass(frozen=True, eq=False)
class Rhythm:
    daily: Floats  # by quarter of an hour from midnight in UTC, with mean 1
    rate: Floats  # posts a second, at each post
    seconds: Floats  # of some posts, the knots
    due: Floats  # posts expected up to each knot, outside gaps

    def expected(self, start: Floats, end: Floats) -> Floats:
        """Posts due between two times. None are due in a gap, or beyond the data."""
        return self.due_by(end) - self.due_by(start)

    def due_by(self, seconds: Floats) -> Floats:
        return np.asarray(np.interp(seconds, self.seconds, self.due))


class Clock:
    """The times of posts, in order and rounded to `tick` seconds. The rhythm is worked out at
    knots: the first and the last post of each quarter of an hour, and those by a silence."""

    def __init__(self, seconds: Floats, tick: float) -> None:
        edges = np.diff(np.floor(seconds / _BIN), prepend=-np.inf, append=np.inf) > 0
        is_silence = np.diff(seconds) > max(1.5 * tick, _SHORTEST_GAP)
        edges[1:-1] |= is_silence
        self._knots = np.flatnonzero(edges[1:] | edges[:-1])
        self._seconds, self._tick = seconds[self._knots], tick
        self._bins = np.floor(self._seconds / _BIN).astype(np.int64) % _N_BINS
        self._is_silence = is_silence[self._knots[:-1]]  # after each
        self._n_posts = np.diff(self._knots, append=len(seconds))

    def rhythm(self, weights: Floats) -> Rhythm:
        """Of the posts, with these weights."""
        seconds, tick, weights = self._seconds, self._tick, np.add.reduceat(weights, self._knots)
        counts, running = totals(self._bins, weights, _N_BINS), np.append(0, np.cumsum(weights))
        sparse_since, sparse_until = (
            np.interp(running[1:] + shift, running[1:], seconds) for shift in (-_ENOUGH, _ENOUGH)
        )
        since = sparse_since.clip(seconds - _SLOW_DRIFT, seconds - _DRIFT)
        until = sparse_until.clip(seconds + _DRIFT, seconds + _SLOW_DRIFT)
        first, last = np.searchsorted(seconds, since), np.searchsorted(seconds, until, "right")
        nearby = running[last] - running[first] + 0.5
        gaps = np.zeros(len(seconds) - 1, dtype=np.bool_)
        for is_final in False, True:
            daily = _daily(counts, seconds, gaps, tick)
            steps = np.diff(_busy_time(seconds, daily))
            open_time = np.append(0, np.cumsum(steps * ~gaps))
            ends = (np.interp(end, seconds, open_time) for end in (until, since))
            level = nearby / np.maximum(np.subtract(*ends), max(tick, HOUR))
            if is_final:
                break
            busier = np.maximum(level[1:], level[:-1])
            gaps = (steps * busier > _GAP) & self._is_silence
            if not gaps.any():
                break
        due = np.append(0, np.cumsum(steps * ~gaps * np.minimum(level[1:], level[:-1])))
        return Rhythm(daily, np.repeat(level * daily[self._bins], self._n_posts), seconds, due)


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
    seen, watched = blurred(np.column_stack([counts, watched]), width, "wrap").T
    # Each bin also has one post at the mean rate, so that no hour is impossible.
    daily = (seen + 1) / (watched * (counts.sum() + 1) / watched.sum() + 1)
    return np.asarray(daily / daily.mean())


def _busy_time(seconds: Floats, daily: Floats) -> Floats:
    """A clock that runs as fast as people post."""
    days = np.floor(seconds / DAY)
    clock = seconds - days * DAY
    edges = np.arange(_N_BINS + 1) * _BIN
    return np.asarray(days * DAY + np.interp(clock, edges, np.append(0, np.cumsum(daily) * _BIN)))
