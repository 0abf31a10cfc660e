"""Telling when one component is two events: by its times, or by its words alone."""

import numpy as np

from topicsmith.events.arrays import HOUR, Floats
from topicsmith.events.members import Extents, Members
from topicsmith.events.posts import Posts
from topicsmith.events.warble.words import Vocabularies

_LEAST_USERS = 4.5  # on each side
# Posts with words of both sides: the fewest that chance must predict, and the share of them seen.
_LEAST_DUE, _MOST_SEEN = 5.0, 0.15
_LEAST_PAUSE = 2.0  # between two sessions' middles, over the sum of their standard deviations
_LEAST_GAIN, _SHORTEST = 8.0, HOUR  # nats; a session's standard deviation


def split_by_time(members: Members, posts: Posts) -> Members:
    """Each event that is several sessions, such as a week of matches, becomes one for each."""
    members = members.summed()
    weights, seconds = members.share * posts.weights[members.post], posts.seconds[members.post]
    starts = np.searchsorted(members.event, np.arange(members.n_events + 1))
    is_long = Extents.of(members, posts).seconds > _LEAST_PAUSE * _SHORTEST
    waiting = [(starts[k], starts[k + 1]) for k in np.flatnonzero(is_long)]
    event, n_events = members.event.copy(), members.n_events
    while waiting:
        first, last = waiting.pop()
        if cut := _pause(seconds[first:last], weights[first:last], max(_SHORTEST, posts.tick)):
            event[first + cut : last], n_events = n_events, n_events + 1
            waiting += [(first, first + cut), (first + cut, last)]
    return Members(event, members.post, members.share, n_events)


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
    n_words, weights = (
        first + second,
        np.minimum(2 * weights, 1),
    )  # a second post says a little more
    chance = np.average(second, weights=weights) / np.average(n_words, weights=weights)
    due = (weights * np.maximum(1 - chance**n_words - (1 - chance) ** n_words, 0)).sum()
    if due < _LEAST_DUE or weights[(first > 0) & (second > 0)].sum() > _MOST_SEEN * due:
        return None
    return np.asarray(np.where(n_words > 0, second / np.maximum(n_words, 1), chance))
