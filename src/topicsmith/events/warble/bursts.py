"""Where events might be: bursts of posts in a cell, or of one word in a cell."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.tokens import Ids, offsets, ranges
from topicsmith.engine.arrays import aligned_zeros
from topicsmith.events.arrays import HOUR, Flags, Floats, Ints, Singles, side_by_side
from topicsmith.events.background import PLACE_LEVELS, WORD_LEVELS, Background, Surroundings
from topicsmith.events.members import Members
from topicsmith.events.posts import Posts
from topicsmith.events.windows import coarse
from topicsmith.numerics.declare import kernel
from topicsmith.numerics.exponents import exponent, mantissa
from topicsmith.numerics.masks import lowest_bit, reaching
from topicsmith.numerics.span import prefetch, span
from topicsmith.numerics.steps import steps
from topicsmith.numerics.vector import LANES, larger, load, splat, store

_DURATIONS = np.array([0.25, 1, 4, 16]) * HOUR
_FESTIVAL = 64 * HOUR
_LEAST_USERS, _LEAST_EXCESS, _LEAST_SCORE = 1.9, 2.0, 6.0
_MOST_RIVALS = 2  # bursts that may start with the same posts
_AHEAD = 24  # items


@dataclass(frozen=True, eq=False)
class Bursts:
    scores: Floats
    sizes: Ints
    posts: Ints  # of each in turn
    is_of_word: Flags

    def as_events(self, n_posts: int, noise: Floats) -> Members:
        """The best by score times `noise`, passing over those that mostly repeat others.

        Bursts of words go first, since only they can tell apart two events in one place.
        """
        order, starts = np.lexsort((-noise * self.scores, ~self.is_of_word)), offsets(self.sizes)
        taken = np.zeros(n_posts, dtype=np.int8)
        chosen = order[: _choose(order, starts, self.posts, self.is_of_word, taken)]
        sizes = self.sizes[chosen]
        post = self.posts[ranges(starts[chosen], sizes)]
        return Members(np.repeat(np.arange(len(sizes)), sizes), post, 1 / taken[post], len(sizes))


@dataclass(frozen=True, eq=False)
class _Signs:
    """The items of posts that can burst: cells, or words in cells, that more than one post has."""

    keys: Ids
    post: Ids
    chosen: Ints  # which they are among all the items

    @classmethod
    def of(cls, keys: Ids, post: Ids, posts: Posts) -> "_Signs":
        is_shared = np.bincount(keys) > 1
        usable = (posts.placed & (posts.rows >= 0)).take(post) & is_shared.take(keys)
        chosen, numbers = np.flatnonzero(usable), np.cumsum(is_shared, dtype=np.int32) - 1
        return cls(numbers.take(keys.take(chosen)), post.take(chosen), chosen)

    def bursts(
        self, share: Singles, seconds: Floats, weights: Floats, opening: Floats, due: Singles
    ) -> tuple[Floats, Ints, Ints]:
        """Windows in which a key has far more than its share: their scores, sizes and posts."""
        n_items, n_keys = len(self.keys), self.keys.max(initial=0) + 1
        previous, ends = np.empty((2, n_items), np.int32)
        scores, since = np.empty((2, n_items))
        firsts, latest = np.zeros(len(opening), np.int64), np.full(n_keys, -1, np.int32)
        room = firsts, np.eye(LANES, dtype=np.float32), aligned_zeros(n_keys * LANES, np.float32)
        items = self.keys, self.post, share, seconds, weights, opening, due
        n_ends = _score(*items, *room, latest, previous, ends, scores, since)
        order = np.argsort(scores[:n_ends], kind="stable")[::-1]
        sizes, members = np.zeros(n_ends, np.int64), np.empty(n_items, np.int64)
        windows, is_taken = (ends[order], since[order]), np.zeros(n_items, np.bool_)
        n_members = _claim(
            self.post, seconds, weights, previous, *windows, is_taken, sizes, members
        )
        return scores[order[sizes > 0]], sizes[sizes > 0], members[:n_members].copy()


class BurstFinder:
    def __init__(self, surroundings: Surroundings, n_jobs: int | None) -> None:
        self.surroundings, self._n_jobs = surroundings, n_jobs
        longest = [_FESTIVAL] if surroundings.span > 10 * _FESTIVAL else []
        posts = surroundings.posts
        durations = np.unique(np.maximum([*_DURATIONS, *longest], posts.tick / 2))[:, None]
        self._opening = coarse(posts.seconds - durations, durations)  # of each post's windows
        self._signs: dict[int | None, _Signs] = {}  # by the level of words; None for places

    def find(self, background: Background, usual: Mapping[int, Singles], weights: Floats) -> Bursts:
        """Among the posts, each with the weight that no event has taken."""
        posts, rhythm = self.surroundings.posts, background.rhythm
        due, least = (
            np.ones((len(posts), LANES), np.float32),
            rhythm.rate * max(_DURATIONS[0], posts.tick),
        )
        until = rhythm.due_by(posts.seconds)
        for lane, opening in enumerate(self._opening):
            due[:, lane] = np.maximum(until - rhythm.due_by(opening), least)
        mean_length = float(np.average(posts.words.lengths, weights=posts.weights))

        def at(level: int | None) -> tuple[Floats, Ints, Ints]:
            signs = self._signs[level] = self._signs.get(level) or self._signs_at(level)
            if level is None:
                share = np.stack([background.shares[n] for n in PLACE_LEVELS], 1).take(signs.chosen)
            else:
                share = np.minimum(usual[level].take(signs.chosen) * mean_length, 1)
                share *= background.shares[level].take(signs.post)
            return signs.bursts(share, posts.seconds, weights, self._opening, due)

        found = side_by_side([partial(at, level) for level in (*WORD_LEVELS, None)], self._n_jobs)
        scores, sizes, members = map(np.concatenate, zip(*found, strict=True))
        is_of_word = np.arange(len(sizes)) < len(sizes) - len(found[-1][0])
        return Bursts(scores, sizes, members, is_of_word)

    def _signs_at(self, level: int | None) -> _Signs:
        surroundings, posts = self.surroundings, self.surroundings.posts
        if level is not None:
            return _Signs.of(surroundings.word_cells(level), posts.post_of_word, posts)
        cells, n_levels = surroundings.cells, len(PLACE_LEVELS)
        keys = np.stack([cells.of_level(n) * n_levels + i for i, n in enumerate(PLACE_LEVELS)], 1)
        return _Signs.of(
            keys.ravel(), np.repeat(np.arange(len(posts), dtype=np.int32), n_levels), posts
        )


@kernel
def _score(
    keys: Ids,
    posts: Ids,
    shares: Singles,
    seconds: Floats,
    weights: Floats,
    opening: Floats,
    due: Singles,
    firsts: Ints,
    lanes: Singles,
    counts: Singles,
    latest: Ids,
    previous: Ids,
    ends: Ids,
    scores: Floats,
    since: Floats,
) -> int:
    """List the items that end a window of good Poisson log-likelihood ratio, and their best window.

    Each window has a lane of the vectors in `counts` (by key) and `due` (by post). `previous`
    links each item to the last of its key.
    """
    key, post, time, weight = span(keys), span(posts), span(seconds), span(weights)
    tally, last, now, n_ends = span(counts), 0, -np.inf, 0
    for i in range(len(key)):
        n = post[i]
        if time[n] > now:
            now = time[n]
            while last < len(key) and time[post[last]] <= now:
                prefetch(tally, key[min(last + _AHEAD, len(key) - 1)] * LANES)
                at = key[last] * LANES
                store(tally, at, load(tally, at) + weight[post[last]])
                if weight[post[last]] > 0:
                    span(previous)[last], span(latest)[key[last]] = span(latest)[key[last]], last
                last += 1
            for lane in steps(len(firsts), 1):
                first, start = span(firsts)[lane], span(opening)[lane * len(time) + n]
                while time[post[first]] < start:
                    at, gone = key[first] * LANES, load(span(lanes), lane * LANES)
                    store(tally, at, load(tally, at) - gone * weight[post[first]])
                    first += 1
                span(firsts)[lane] = first
        count, expected = load(tally, key[i] * LANES), load(span(due), n * LANES) * shares[i]
        ratio = count / expected
        log_at_most = (exponent(ratio) + mantissa(ratio) - 0.91) * math.log(2)
        hope = (count - 1) * log_at_most - (count - expected)
        least = larger(expected * _LEAST_EXCESS, splat(_LEAST_USERS))
        hopeful = reaching(hope, splat(_LEAST_SCORE)) & reaching(count, least)
        hopeful &= (1 << len(firsts)) - 1 if weight[n] > 0 else 0
        best = _LEAST_SCORE
        while hopeful:
            lane, hopeful = lowest_bit(hopeful), hopeful & (hopeful - 1)
            score = (count[lane] - 1) * math.log(ratio[lane]) - (count[lane] - expected[lane])
            if score > best:
                best, since[n_ends] = score, opening[lane, n]
        if best > _LEAST_SCORE:
            ends[n_ends], scores[n_ends] = i, best
            n_ends += 1
    return n_ends


@kernel
def _claim(
    post: Ids,
    seconds: Floats,
    weights: Floats,
    previous: Ids,
    ends: Ids,
    since: Floats,
    is_taken: Flags,
    sizes: Ints,
    members: Ints,
) -> int:
    """List each window's posts, unless it runs into a better window of the same key; how many."""
    n_members = 0
    for n in range(len(ends)):
        i, size = ends[n], 0
        while i >= 0 and not is_taken[i] and seconds[post[i]] >= since[n]:
            is_taken[i], members[n_members + size] = True, post[i]
            size += weights[post[i]] > 0.01
            i = previous[i]
        if i < 0 or seconds[post[i]] < since[n]:
            sizes[n] = size
            n_members += size
    return n_members


@kernel
def _choose(
    order: Ints, starts: Ints, posts: Ints, is_of_word: Flags, taken: NDArray[np.int8]
) -> int:
    """Move the chosen bursts to the front of `order`, counting them in `taken`; how many."""
    n_chosen = 0
    for n in range(len(order)):
        first, last, n_repeated = starts[order[n]], starts[order[n] + 1], 0
        for i in range(first, last):
            n_repeated += taken[posts[i]] >= (_MOST_RIVALS if is_of_word[order[n]] else 1)
        if 2 * n_repeated < last - first:
            for i in range(first, last):
                taken[posts[i]] = min(taken[posts[i]] + 1, _MOST_RIVALS)
            order[n_chosen] = order[n]
            n_chosen += 1
    return n_chosen
