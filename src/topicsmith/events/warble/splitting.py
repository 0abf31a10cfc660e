"""Telling when one component is two events, which only their words keep apart."""

import numpy as np

from topicsmith.events.arrays import Floats, totals
from topicsmith.events.members import Members
from topicsmith.events.posts import Posts
from topicsmith.events.warble.words import Vocabularies

_LEAST_USERS = 4.5  # on each side
# Posts with words of both sides: the fewest that chance must predict, and the share of them seen.
_LEAST_DUE, _MOST_SEEN = 6.0, 0.15


def split_by_words(members: Members, posts: Posts, usual: Floats) -> Members:
    """Each event whose own words fall into two sets, which few posts mix, becomes two."""
    keys, pair = np.unique(members.event << 32 | members.post, return_inverse=True)
    members = Members(keys >> 32, keys & 0xFFFFFFFF, totals(pair, members.share), members.n_events)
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
    chance = np.average(second, weights=weights) / np.average(n_words, weights=weights)
    due = (weights * np.maximum(1 - chance**n_words - (1 - chance) ** n_words, 0)).sum()
    if due < _LEAST_DUE or weights[(first > 0) & (second > 0)].sum() > _MOST_SEEN * due:
        return None
    return np.asarray(np.where(n_words > 0, second / np.maximum(n_words, 1), chance))
