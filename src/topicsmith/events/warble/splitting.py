"""Telling when one component is two events: by its times, or by its words alone."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from topicsmith.events.arrays import DAY, HOUR, Flags, Floats, Ints, Singles, blurred, totals
from topicsmith.events.members import Extents, Members
from topicsmith.events.posts import Posts
from topicsmith.events.warble.words import Vocabularies
from topicsmith.numerics.declare import inlined, kernel
from topicsmith.numerics.random import uniform

_LEAST_USERS = 4.5  # on each side
# Posts with words of both sides: the fewest that chance must predict, and the share of them seen.
_LEAST_DUE, _MOST_SEEN = 5.0, 0.15
_N_POWERS = 50  # ample where words keep apart, since one eigenvalue then stands out
_LEAST_PAUSE = 2.0  # between two sessions' middles, over the sum of their standard deviations
_LEAST_GAIN, _SHORTEST = 8.0, HOUR  # nats; a session's standard deviation
_ALL_DAY = DAY / 12**0.5  # the standard deviation of times spread evenly over a day
_LULL, _SMOOTHING = 0.2, 2  # of the lower of the peaks either side; in shortest sessions


def split_by_time(members: Members, posts: Posts) -> Members:
    """Each event that is several sessions, such as a week of matches, becomes one for each."""
    is_long = Extents.of(members, posts).seconds > _LEAST_PAUSE * _SHORTEST
    return _cut(members, posts, is_long, _pause)[0]


def split_at_lulls(members: Members, posts: Posts, wanted: Flags) -> tuple[Members, Ints]:
    """With the days or evenings of these events apart, if they take several; and their origins."""
    return _cut(members, posts, wanted & (Extents.of(members, posts).seconds > _ALL_DAY), _lull)


def _cut(
    members: Members, posts: Posts, wanted: Flags, find: Callable[[Floats, Floats, float], int]
) -> tuple[Members, Ints]:
    """Cut these events, and then their parts, wherever `find` says; and each part's event."""
    members = members.summed()
    weights, seconds = members.share * posts.weights[members.post], posts.seconds[members.post]
    starts = np.searchsorted(members.event, np.arange(members.n_events + 1))
    waiting = [(starts[k], starts[k + 1]) for k in np.flatnonzero(wanted)]
    event, origins = members.event.copy(), list(range(members.n_events))
    while waiting:
        first, last = waiting.pop()
        if cut := find(seconds[first:last], weights[first:last], max(_SHORTEST, posts.tick)):
            event[first + cut : last] = len(origins)
            origins.append(members.event[first])
            waiting += [(first, first + cut), (first + cut, last)]
    return Members(event, members.post, members.share, len(origins)), np.array(origins, np.int64)


def _pause(seconds: Floats, weights: Floats, shortest: float) -> int:
    """How many of these ordered times come before a pause, if two Gaussians fit them far better."""
    times = (seconds - seconds[0]) / shortest
    running = np.cumsum(weights * times ** np.arange(3)[:, None], axis=1)
    n, total, squares = np.stack([running, running[:, -1:] - running], axis=1)  # before, after
    n = np.maximum(n, 1e-6)
    spread = np.sqrt(np.maximum(squares / n - (total / n) ** 2, 0) + 1)
    fit = (n * np.log(n / n.sum(axis=0) / spread)).sum(axis=0)
    is_apart = np.diff(total / n, axis=0)[0] > _LEAST_PAUSE * spread.sum(axis=0)
    gain = (fit - fit[-1]) * is_apart * (n.min(axis=0) > 1)
    return int(gain.argmax()) + 1 if gain.max() > _LEAST_GAIN else 0


def _lull(seconds: Floats, weights: Floats, shortest: float) -> int:
    """How many of these ordered times come before the deepest lull, if they take more than a day.

    `_pause` misses these: two Gaussians fit several evenings little better than one does.
    """
    late = seconds - np.average(seconds, weights=weights)
    if np.average(late**2, weights=weights) < _ALL_DAY**2:
        return 0
    # A long silence is as good as a longer one, and takes less room.
    steps = np.diff(np.floor(seconds / shortest), prepend=np.floor(seconds[0] / shortest))
    step = np.cumsum(np.minimum(steps, 8 * _SMOOTHING)).astype(np.int64)
    rate = blurred(totals(step, weights), _SMOOTHING, "constant")
    before, after = np.maximum.accumulate(rate), np.maximum.accumulate(rate[::-1])[::-1]
    drop = _LULL * np.minimum(before, after) - rate
    return int(np.searchsorted(step, drop.argmax())) if drop.max() > 0 else 0


def split_by_words(members: Members, posts: Posts, usual: Singles) -> Members:
    """Each event whose own words fall into two sets, which few posts mix, becomes two."""
    members = members.summed()
    own = Vocabularies.of(members, posts, usual)
    pair, slot, _ = own.uses(members, posts)
    weights = members.share * members.votes(posts)
    starts = np.searchsorted(members.event, np.arange(members.n_events + 1))
    tried = np.flatnonzero((np.diff(own.starts) >= 4) & (members.total(weights) > _LEAST_DUE))
    most, leaning = np.diff(own.starts).max(initial=0), np.zeros(len(weights))
    uses = np.searchsorted(pair, np.arange(len(weights) + 1)), slot, own.starts
    _lean(tried, starts, weights, *uses, np.empty((most + 3, most)), leaning)
    parts = replace(members, share=members.share * leaning)
    kept = replace(members, share=members.share * (1 - leaning))
    both = kept + parts.of_events(members.total(leaning) > 0)
    return both[both.share > 0]


@inlined
def _lead(links: Floats, n: int, degree: Floats, vector: Floats, product: Floats) -> None:
    """Set `vector` to the leading one of the modularity matrix, by the power method. `links`
    becomes that matrix, with enough on its diagonal to leave no eigenvalue negative."""
    total = lift = 0.0
    for i in range(n):
        links[i, i] = degree[i] = 0
        for j in range(n):
            degree[i] += links[i, j]
        total += degree[i]
    for i in range(n):
        for j in range(n):
            links[i, j] -= degree[i] * degree[j] / (total + 1e-9)
            lift += links[i, j] ** 2
    for i in range(n):
        links[i, i] += math.sqrt(lift)
        vector[i] = uniform(0, i) - 0.5
    for _ in range(_N_POWERS):
        length = 1e-300
        for i in range(n):
            product[i] = 0
        for j in range(n):
            for i in range(n):
                product[i] += links[j, i] * vector[j]
        for i in range(n):
            length += product[i] ** 2
        for i in range(n):
            vector[i] = product[i] / math.sqrt(length)


@kernel
def _lean(
    tried: Ints,
    starts: Ints,
    weights: Floats,
    use_starts: Ints,
    slot: Ints,
    own_starts: Ints,
    room: Floats,
    leaning: Floats,
) -> None:
    """Give each pair its share of its event's second set of words, where there are two sets.

    The leading vector of the modularity matrix (Newman 2006) divides the words.
    """
    side = room[-1]
    for k in tried:
        base, n_own = own_starts[k], own_starts[k + 1] - own_starts[k]
        for i in range(n_own):
            for j in range(n_own):
                room[i, j] = 0
        for p in range(starts[k], starts[k + 1]):
            for u in range(use_starts[p], use_starts[p + 1]):
                for v in range(use_starts[p], use_starts[p + 1]):
                    room[slot[u] - base, slot[v] - base] += weights[p]
        _lead(room, n_own, room[-3], side, room[-2])
        firsts = seconds = mixed = of_second = of_both = due = 0.0
        for p in range(starts[k], starts[k + 1]):
            n_words, second = use_starts[p + 1] - use_starts[p], 0
            for u in range(use_starts[p], use_starts[p + 1]):
                second += (side[slot[u] - base] > 0) != (side[0] > 0)
            firsts += weights[p] * (2 * second < n_words)
            seconds += weights[p] * (2 * second > n_words)
            say = min(2 * weights[p], 1.0)  # a second post says a little more
            of_second, of_both = of_second + say * second, of_both + say * n_words
            mixed += say * (0 < second < n_words)
            leaning[p] = second / max(n_words, 1)
        chance = of_second / of_both
        for p in range(starts[k], starts[k + 1]):
            n_words = use_starts[p + 1] - use_starts[p]
            if n_words:
                due += min(2 * weights[p], 1.0) * (1 - chance**n_words - (1 - chance) ** n_words)
            else:
                leaning[p] = chance
        is_two = (
            min(firsts, seconds) >= _LEAST_USERS and due >= _LEAST_DUE and mixed <= _MOST_SEEN * due
        )
        for p in range(starts[k], starts[k] if is_two else starts[k + 1]):
            leaning[p] = 0
