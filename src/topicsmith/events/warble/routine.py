"""Telling an event from a place's daily routine, such as a station's rush hour."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from topicsmith.events.arrays import DAY, Flags, Floats
from topicsmith.events.background import Background
from topicsmith.events.members import Extents, Members
from topicsmith.events.posts import Posts
from topicsmith.events.warble.words import Vocabularies

_DAYS = (*range(-7, 0), *range(1, 8))
_LEAST_DAYS = 3  # on which the same hours were watched
_AS_BUSY = 1 / 3  # of the event's own crowd
_CORE = 2.0  # standard deviations


def is_routine(
    members: Members,
    posts: Posts,
    background: Background,
    usual: Floats,
    reach: Callable[[Extents, Vocabularies], Members],
) -> Flags:
    """Do the same place, hours and words draw a like crowd on most days of the weeks around?"""
    extents, own = Extents.of(members, posts), Vocabularies.of(members, posts, usual)

    def watch(days: int) -> tuple[Floats, Floats]:
        """The crowd, and the posts due on the whole map."""
        moved = replace(extents, middle=extents.middle + days * DAY)
        half = _CORE * moved.seconds
        due = background.rhythm.expected(moved.middle - half, moved.middle + half)
        pairs = reach(moved, own)
        metres = np.linalg.norm(posts.points[pairs.post] - moved.centre[pairs.event], axis=1)
        is_near = metres < (_CORE * moved.metres)[pairs.event]
        is_then = abs(posts.seconds[pairs.post] - moved.middle[pairs.event]) < half[pairs.event]
        pairs = pairs[is_near & is_then]
        is_alike = (np.diff(own.starts) == 0)[pairs.event]
        is_alike[own.uses(pairs, posts)[0]] = True
        return pairs.total(posts.weights[pairs.post] * is_alike), due

    crowd, due = watch(0)
    n_watched, n_busy = np.zeros((2, members.n_events))
    for days in _DAYS:
        other_crowd, other_due = watch(days)
        is_watched = other_due > due / 2
        n_watched += is_watched
        n_busy += is_watched & (other_crowd > _AS_BUSY * crowd)
    return np.asarray((n_watched >= _LEAST_DAYS) & (2 * n_busy > n_watched))
