"""Telling when two components are one event."""

import numpy as np

from topicsmith.corpus.tokens import offsets, ranges
from topicsmith.events.arrays import HOUR, Floats, Ints, components, number_keys, order_by, totals
from topicsmith.events.members import Extents, Members
from topicsmith.events.warble.words import OwnWords

WIDE = 1000.0  # metres of standard deviation, beyond which an event is no gathering

_SAME_PLACE, _SAME_TIME = 150.0, HOUR / 2  # differences this small are no sign of two events
_ALIKE = 0.3  # Bhattacharyya coefficient of own words
_NEAR, _TOGETHER = 2.0, 0.7  # Bhattacharyya distance in space and time
# Own words in a post, and people: with fewer, two events' words cannot be seen to keep apart.
_WORDY, _FEW = 1.3, 8


def merged_numbers(pairs: Members, extents: Extents, text: OwnWords) -> Ints:
    """A new number for each event; the same for those that are one."""
    small, large, rank = _meeting(pairs, extents)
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


def regional_numbers(pairs: Members, extents: Extents, text: OwnWords) -> Ints:
    """A number for each component; the same for those that one storm or earthquake needs, since it
    is felt wherever people live, which no single Gaussian fits."""
    a, b, _ = _meeting(pairs, extents)
    wider = np.maximum(extents.metres[a], extents.metres[b])
    same = (wider > WIDE) & (_likeness(text, a, b) > _ALIKE)
    same &= np.linalg.norm(extents.centre[a] - extents.centre[b], axis=1) < 3 * wider
    same &= abs(extents.middle[a] - extents.middle[b]) < 2 * (
        extents.seconds[a] + extents.seconds[b]
    )
    return components(pairs.n_events, a[same], b[same])


def _meeting(pairs: Members, extents: Extents) -> tuple[Ints, Ints, Ints]:
    """The smaller and larger of events that could have each other's posts; and ranks by size."""
    post, is_held = number_keys(pairs.post)[0], pairs.share > 0.2
    n_reaching, held = np.bincount(post), post[is_held]
    by_post = pairs.event[order_by(post.astype(np.int64))]
    a = np.repeat(pairs.event[is_held], n_reaching[held])
    b = by_post[ranges(offsets(n_reaching)[held], n_reaching[held])]
    a, b = a[a != b], b[a != b]
    rank = np.argsort(np.argsort(-extents.size, kind="stable"))
    keys = np.sort(number_keys(np.where(rank[a] > rank[b], a << 32 | b, b << 32 | a))[1])
    return keys >> 32, keys & 0xFFFFFFFF, rank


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
    keys, n_words = own.event << 32 | own.word, np.diff(own.starts)[a]
    pair, mine = np.repeat(np.arange(len(a)), n_words), ranges(own.starts[a], n_words)
    wanted = b[pair] << 32 | own.word[mine]
    theirs = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return totals(pair, np.sqrt(shares[mine] * shares[theirs]) * (keys[theirs] == wanted), len(a))
