"""Telling when one component is two events: by its times, or by its words alone."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import gaussian_filter1d

from topicsmith.events.arrays import DAY, HOUR, Flags, Floats, Ints, totals
from topicsmith.events.members import Extents, Members
from topicsmith.events.posts import Posts
from topicsmith.events.warble.words import Vocabularies

_LEAST_USERS = 4.5  # on each side
# Posts with words of both sides: the fewest that chance must predict, and the share of them seen.
_LEAST_DUE, _MOST_SEEN = 5.0, 0.15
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
    rate = gaussian_filter1d(totals(step, weights), _SMOOTHING, mode="constant")
    before, after = np.maximum.accumulate(rate), np.maximum.accumulate(rate[::-1])[::-1]
    drop = _LULL * np.minimum(before, after) - rate
    return int(np.searchsorted(step, drop.argmax())) if drop.max() > 0 else 0


def split_by_words(members: Members, posts: Posts, usual: Floats) -> Members:
    """Each event whose own words fall into two sets, which few posts mix, becomes two."""
    members = members.summed()
    own = Vocabularies.of(members, posts, usual)
    pair, slot, _ = own.uses(members, posts)
    weights = members.share * members.votes(posts)
    starts = np.searchsorted(members.event, np.arange(members.n_events + 1))
    use_starts = np.searchsorted(pair, starts)
    kept, parts = members.share.copy(), Members.none()
    for k in np.flatnonzero((np.diff(own.starts) >= 4) & (members.total(weights) > _LEAST_DUE)):
        mine, uses = slice(*starts[k : k + 2]), slice(*use_starts[k : k + 2])
        has = np.zeros((starts[k + 1] - starts[k], own.starts[k + 1] - own.starts[k]))
        has[pair[uses] - starts[k], slot[uses] - own.starts[k]] = 1
        if (leaning := _leaning(has, weights[mine])) is not None:
            post = members.post[mine]
            parts += Members(np.zeros_like(post), post, kept[mine] * leaning, 1)
            kept[mine] *= 1 - leaning
    both = Members(members.event, members.post, kept, members.n_events) + parts
    return both[both.share > 0]


def _leaning(has: Floats, weights: Floats) -> Floats | None:
    """From posts x words: each post's share of the second set of words, if there are two sets."""
    together = np.einsum("pi,pj->ij", has * weights[:, None], has)
    np.fill_diagonal(together, 0)
    # The leading vector of the modularity matrix (Newman 2006) divides the words.
    degree = together.sum(axis=1)
    modularity = together - np.outer(degree, degree) / (degree.sum() + 1e-9)
    side = np.linalg.eigh(modularity)[1][:, -1] > 0
    side = side != side[0]
    first, second = has[:, ~side].sum(axis=1), has[:, side].sum(axis=1)
    if min(weights[first > second].sum(), weights[second > first].sum()) < _LEAST_USERS:
        return None
    n_words = first + second
    weights = np.minimum(2 * weights, 1)  # a second post says a little more
    chance = np.average(second, weights=weights) / np.average(n_words, weights=weights)
    due = (weights * np.maximum(1 - chance**n_words - (1 - chance) ** n_words, 0)).sum()
    if due < _LEAST_DUE or weights[(first > 0) & (second > 0)].sum() > _MOST_SEEN * due:
        return None
    return np.asarray(np.where(n_words > 0, second / np.maximum(n_words, 1), chance))
