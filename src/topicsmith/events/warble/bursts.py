"""Where events might be: bursts of posts in a cell, or of one word in a cell."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from topicsmith.corpus.tokens import offsets
from topicsmith.events.arrays import HOUR, Floats, Ints, each_on_a_thread, window_sums
from topicsmith.events.background import PLACE_LEVELS, Background, Surroundings
from topicsmith.events.members import Members
from topicsmith.numerics.declare import kernel

_DURATIONS = np.array([0.25, 1, 4, 16]) * HOUR
_FESTIVAL = 64 * HOUR
_LEAST_USERS, _LEAST_EXCESS, _LEAST_SCORE = 1.9, 2.0, 6.0
_MOST_RIVALS = 2  # bursts that may start with the same posts


class Burst(NamedTuple):
    score: float
    posts: Ints
    is_of_word: bool


def find_bursts(
    surroundings: Surroundings,
    background: Background,
    usual: Mapping[int, Floats],
    weights: Floats,
    n_jobs: int | None,
) -> list[Burst]:
    """Among the posts, each with the weight that no event has taken."""
    posts = surroundings.posts
    weights = weights * (posts.placed & (posts.rows >= 0))
    longest = [_FESTIVAL] if surroundings.span > 10 * _FESTIVAL else []
    durations = np.unique(np.maximum([*_DURATIONS, *longest], posts.tick / 2))
    rhythm = background.rhythm
    least = rhythm.rate * max(_DURATIONS[0], posts.tick)
    expected = rhythm.expected(posts.seconds - durations[:, None], posts.seconds)
    due = dict(zip(durations, np.maximum(expected, least), strict=True))
    everyone, post = np.arange(len(posts)), posts.post_of_word
    mean_length = np.average(posts.words.lengths, weights=posts.weights)
    word_cells = surroundings.word_cells

    def at(level: int, is_of_word: bool) -> list[Burst]:
        share = background.shares[level]
        if is_of_word:
            items = word_cells[level], post, share[post] * np.minimum(usual[level] * mean_length, 1)
        else:
            items = surroundings.cells(level), everyone, share
        return [Burst(*burst, is_of_word) for burst in _bursts(*items, posts.seconds, weights, due)]

    kinds = [(level, False) for level in PLACE_LEVELS] + [(level, True) for level in word_cells]
    return [burst for found in each_on_a_thread(at, kinds, n_jobs) for burst in found]


def as_events(bursts: list[Burst], n_posts: int, noise: Floats) -> Members:
    """The best bursts by score times `noise`, passing over those that mostly repeat others.

    Bursts of words go first, since only they can tell apart two events in one place.
    """
    taken, chosen = np.zeros(n_posts, dtype=np.int8), []
    scores = noise * [burst.score for burst in bursts]
    for number in np.lexsort((-scores, np.array([not burst.is_of_word for burst in bursts]))):
        _, posts, is_of_word = bursts[number]
        if 2 * np.count_nonzero(taken[posts] >= (_MOST_RIVALS if is_of_word else 1)) < len(posts):
            taken[posts] = np.minimum(taken[posts] + 1, _MOST_RIVALS)
            chosen.append(posts)
    members = Members.of_lists(chosen)
    return replace(members, share=members.share / taken[members.post])


def _bursts(
    keys: Ints,
    post: Ints,
    share: Floats,
    seconds: Floats,
    weights: Floats,
    due: Mapping[float, Floats],
) -> Iterator[tuple[float, Ints]]:
    """Windows in which a key has far more than its share, by Poisson log-likelihood ratio."""
    weights = weights[post]
    useful = np.flatnonzero((weights > 0) & (np.bincount(keys, weights)[keys] > _LEAST_USERS))
    keys, post, share, weights = keys[useful], post[useful], share[useful], weights[useful]
    times = seconds[post]
    best, lasting = np.full(len(keys), _LEAST_SCORE), np.zeros(len(keys))
    for duration, posts_due in due.items():
        count = window_sums(keys, times, weights, duration, 0)
        _keep_better(count, share, post, posts_due, duration, best, lasting)
    ends = np.flatnonzero(best > _LEAST_SCORE)
    ends = ends[np.lexsort((-ends, -best[ends]))]
    since, owner = times - lasting, np.full(len(keys), -1)
    _claim(keys, times, ends, since, np.full(keys.max(initial=0) + 1, -1), owner.copy(), owner)
    items = np.flatnonzero((owner >= 0) & (weights > 0.01))
    items = items[np.argsort(owner[items], kind="stable")]
    ends, sizes = np.unique(owner[items], return_counts=True)
    for end, (first, last) in zip(ends, pairwise(offsets(sizes)), strict=True):
        yield float(best[end]), post[items[first:last]]


@kernel
def _keep_better(
    count: Floats,
    share: Floats,
    post: Ints,
    posts_due: Floats,
    duration: float,
    best: Floats,
    lasting: Floats,
) -> None:
    """For each item: the best score of a window that ends with it, and that window's duration."""
    for i in range(len(count)):
        expected = share[i] * posts_due[post[i]]
        if count[i] > max(_LEAST_USERS, _LEAST_EXCESS * expected):
            score = (count[i] - 1) * np.log(count[i] / expected) - (count[i] - expected)
            if score > best[i]:
                best[i], lasting[i] = score, duration


@kernel
def _claim(
    keys: Ints, times: Floats, ends: Ints, since: Floats, latest: Ints, previous: Ints, owner: Ints
) -> None:
    """Give each window's items to its last, unless it runs into a better window of the same key."""
    for i in range(len(keys)):
        previous[i], latest[keys[i]] = latest[keys[i]], i
    for end in ends:
        first = end
        while first >= 0 and owner[first] == -1 and times[first] >= since[end]:
            first = previous[first]
        is_apart = first < 0 or times[first] < since[end]
        i = end
        while i != first:
            owner[i] = end if is_apart else -2
            i = previous[i]
