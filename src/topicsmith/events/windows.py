"""Sums over windows of time."""

import numpy as np

from topicsmith.corpus.tokens import Ids
from topicsmith.events.arrays import Floats, Singles
from topicsmith.numerics.declare import kernel
from topicsmith.numerics.span import span

_JUMPS = 32  # in which a window moves by its own length


def coarse(seconds: Floats, length: Floats | float) -> Floats:
    """Rounded down, so that a window this long moves in jumps. That is several times as fast."""
    return np.asarray(np.floor(seconds * (_JUMPS / length)) * (length / _JUMPS))


def window_sums(
    keys: Ids, seconds: Floats, weights: Floats, half: float, post: Ids | None = None
) -> tuple[Singles, Singles]:
    """For each item: the weight of those with its key within `half` of its time, and of the rest.

    Times, which are in order, and weights are of posts. Each item is of a `post`, or else is one.
    """
    post = np.arange(len(keys), dtype=np.int32) if post is None else post
    inside, outside = np.empty(len(keys), np.float32), np.empty(len(keys), np.float32)
    passed = np.zeros((keys.max(initial=0) + 1, 2))
    _slide(keys, post, seconds, weights, float(half), passed, inside, outside)
    return inside, outside


@kernel
def _slide(
    keys: Ids,
    posts: Ids,
    seconds: Floats,
    weights: Floats,
    half: float,
    passed: Floats,
    inside: Singles,
    outside: Singles,
) -> None:
    """`passed` has the weight of each key that has entered the window, and that has left it."""
    key, post, time, weight = span(keys), span(posts), span(seconds), span(weights)
    so_far, first, last, now = span(passed), 0, 0, -np.inf
    for i in range(len(key)):
        if time[post[i]] > now:
            now = time[post[i]]
            while last < len(key) and time[post[last]] <= now + half:
                so_far[2 * key[last]] += weight[post[last]]
                last += 1
            while time[post[first]] < now - half:
                so_far[2 * key[first] + 1] += weight[post[first]]
                first += 1
        inside[i] = so_far[2 * key[i]] - so_far[2 * key[i] + 1]
    for i in range(len(key)):
        outside[i] = np.float32(so_far[2 * key[i]]) - inside[i]
