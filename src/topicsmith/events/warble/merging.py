"""Telling when two components are one event."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from topicsmith.events.arrays import HOUR, Floats, Ints, totals
from topicsmith.events.members import Extents, Members
from topicsmith.events.warble.words import OwnWords

WIDE = 1000.0  # metres of standard deviation, beyond which an event is no gathering

_SAME_PLACE, _SAME_TIME = 150.0, HOUR / 2  # differences this small are no sign of two events
_ALIKE = 0.3  # Bhattacharyya coefficient of own words
_NEAR, _TOGETHER = 2.0, 0.7  # Bhattacharyya distance in space and time
# Own words in a post, and people: with fewer, two events' words cannot be seen to keep apart.
_WORDY, _FEW = 1.3, 8


def merged_numbers(pairs: Members, extents: Extents, text: OwnWords, n_posts: int) -> Ints:
    """A new number for each event; the same for those that are one."""
    small, large, rank = _meeting(pairs, extents, n_posts)
    distance = _distance(extents, small, large)
    likeness = _likeness(text, small, large)
    wordy = (text.n_own > _WORDY * extents.size) & (extents.size > _FEW)
    same = (likeness > _ALIKE) & (distance < _NEAR)
    same |= ~(wordy[small] & wordy[large]) & (distance < _TOGETHER)

    # An event joins only one that has joined no other, so that no chain links unlike events.
    itself = np.arange(pairs.n_events)
    joins = itself.copy()
    for n in np.flatnonzero(same)[np.lexsort(((distance - likeness)[same], rank[small[same]]))]:
        if joins[small[n]] == small[n] and joins[large[n]] == large[n]:
            joins[small[n]] = large[n]
    return np.asarray(np.cumsum(joins == itself)[joins] - 1)


def regional_numbers(pairs: Members, extents: Extents, text: OwnWords, n_posts: int) -> Ints:
    """A number for each component; the same for those that one storm or earthquake needs, since it
    is felt wherever people live, which no single Gaussian fits."""
    a, b, _ = _meeting(pairs, extents, n_posts)
    wider = np.maximum(extents.metres[a], extents.metres[b])
    same = (wider > WIDE) & (_likeness(text, a, b) > _ALIKE)
    same &= np.linalg.norm(extents.centre[a] - extents.centre[b], axis=1) < 3 * wider
    same &= abs(extents.middle[a] - extents.middle[b]) < 2 * (
        extents.seconds[a] + extents.seconds[b]
    )
    links = sparse.csr_array((same[same], (a[same], b[same])), shape=(pairs.n_events,) * 2)
    return np.asarray(connected_components(links, directed=False)[1], dtype=np.int64)


def _meeting(pairs: Members, extents: Extents, n_posts: int) -> tuple[Ints, Ints, Ints]:
    """The smaller and larger of events that could have each other's posts; and ranks by size."""
    n_events = pairs.n_events
    index, shape = (pairs.event, pairs.post), (n_events, n_posts)
    reaches = sparse.csr_array((np.ones(len(pairs.post)), index), shape=shape)
    held = pairs[pairs.share > 0.2]
    holds = sparse.csr_array((held.share, (held.event, held.post)), shape=shape)
    meeting = holds @ reaches.T
    small, large = (meeting + meeting.T).nonzero()
    rank = np.argsort(np.argsort(-extents.size, kind="stable"))
    is_smaller = rank[small] > rank[large]
    return small[is_smaller], large[is_smaller], rank


def _distance(extents: Extents, a: Ints, b: Ints) -> Floats:
    def between(gap: Floats, variance: Floats, n_axes: int) -> Floats:
        both = variance[a] + variance[b]
        unlike = both / (2 * np.sqrt(variance[a] * variance[b]))
        return np.asarray(gap**2 / (4 * both) + n_axes / 2 * np.log(unlike))

    metres = np.linalg.norm(extents.centre[a] - extents.centre[b], axis=1)
    seconds = extents.middle[a] - extents.middle[b]
    in_space = between(metres, extents.metres**2 + _SAME_PLACE**2, 2)
    return in_space + between(seconds, extents.seconds**2 + _SAME_TIME**2, 1)


def _likeness(text: OwnWords, a: Ints, b: Ints) -> Floats:
    own = text.own
    shares = text.counts / (totals(own.event, text.counts)[own.event] + 1e-9)
    shape = len(own.starts) - 1, own.word.max(initial=0) + 1
    roots = sparse.csr_array((np.sqrt(shares), own.word, own.starts), shape=shape)
    return np.asarray(roots[a].multiply(roots[b]).sum(axis=1))
