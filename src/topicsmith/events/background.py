"""What is usual: how many posts, where, and with which words.

What is usual for a post's place is learnt from the posts of other times, so that an event does not
explain itself away, while a station that is always busy does.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.tokens import Ids
from topicsmith.events.arrays import (
    DAY,
    HOUR,
    Floats,
    Singles,
    number_keys,
    numbered,
    side_by_side,
    totals,
)
from topicsmith.events.cells import N_LEVELS, SMALLEST, Cells
from topicsmith.events.posts import Posts
from topicsmith.events.rhythm import Clock, Rhythm
from topicsmith.events.windows import coarse, window_sums

PLACE_LEVELS = (10, 7, 4, 1)  # cells of 100 km, 13 km, 1.6 km and 200 m
WORD_LEVELS = (4, 1)

_SAME_TIME, _SAME_FESTIVAL = 12 * HOUR, 3 * DAY  # either side of a post; the second in long data
_BURST, _N_CUTS = 4 * HOUR, 6
_PSEUDO_COUNTS = 4 ** np.arange(-1, 9, dtype=np.float32)
_MOST_TRIED = 5000  # items on which the pseudo-counts are tried
_FEW_SPOTS, _SPOT, _FEW_HOURS = 3, 300.0, 12  # a spot's radius is in metres


@dataclass(frozen=True, eq=False)
class Background:
    rhythm: Rhythm
    density: Floats  # the share of posts in a square metre at each post; 1 if it has no place
    shares: Mapping[int, Singles]  # by level: the share of posts in each post's cell

    @cached_property
    def log_intensity(self) -> Floats:
        """Of posts a second and square metre, at each post."""
        return np.log(self.rhythm.rate * self.density)


class Surroundings:
    """Learns the background from the weight that each post has outside events."""

    def __init__(self, posts: Posts) -> None:
        self.posts = posts
        self.cells, self._clock = Cells(posts.lat, posts.lon), Clock(posts.seconds, posts.tick)
        self.span = span = float(np.ptp(np.quantile(posts.seconds, [0.01, 0.99])))
        self._same_time = max(min(_SAME_TIME, span / 4), min(_SAME_FESTIVAL, span / 30))
        self._moments = coarse(posts.seconds, max(self._same_time, 1))
        self._word_cells: dict[int, Ids] = {}
        self.is_only_gatherings = _is_only_gatherings(posts)

    def word_cells(self, level: int) -> Ids:
        """A number for each pair of a cell and a word, at each word of each post."""
        if level not in self._word_cells:
            cells, words = self.cells.of_level(level).astype(np.int64), self.posts.words
            pairs = np.repeat(cells << 32, words.lengths)
            pairs |= words.ids
            self._word_cells[level] = number_keys(pairs)[0]
        return self._word_cells[level]

    def steady(self, weights: Floats) -> Floats:
        """The weights, cut wherever a spot is far busier for some hours than it mostly is.

        Otherwise a stadium's matches would make each other look usual.
        """
        posts, cells = self.posts, self.cells.of_level(PLACE_LEVELS[-1])
        half = max(_BURST / 2, posts.tick / 2)
        rhythm = self._clock.rhythm(weights)
        part = rhythm.expected(posts.seconds - half, posts.seconds + half) / max(rhythm.due[-1], 1)
        seen = np.maximum(window_sums(cells, posts.seconds, weights, half)[0], 1)
        # A post that is alone in its window is never cut.
        busy, steady = np.flatnonzero((seen > 1) & posts.placed), weights.copy()
        whole, cells, part, seen = totals(cells, weights), cells[busy], part[busy], seen[busy]
        own = kept = weights[busy]
        for _ in range(_N_CUTS):
            due = (whole - totals(cells, own - kept, len(whole))).take(cells).clip(0) * part
            kept = own * np.minimum((1 + due + np.sqrt(due)) / seen, 1)
        steady[busy] = kept
        return steady

    def background(self, weights: Floats) -> Background:
        """Each cell shares its posts among its quarters as it did at other times: a Polya tree."""
        posts, counted = self.posts, weights * self.posts.placed
        reference, tried = counted * (not self.is_only_gatherings), _sample(counted)
        share, quarter = np.ones(len(posts), np.float32), np.full(len(posts), 0.25, np.float32)
        _, above = self._now_and_else(self.cells.of_level(N_LEVELS), reference)
        shares, undivided = {}, None
        for level in reversed(range(N_LEVELS)):
            if self.cells.counts[level] > self.cells.counts[level + 1]:
                _, inside = self._now_and_else(self.cells.of_level(level), reference)
                share *= _smoothed(inside, above, quarter, tried)
                above, undivided = inside, None
            else:  # every cell has one quarter in use
                if undivided is None:
                    undivided = _smoothed(above, above, quarter, tried)
                share *= undivided
            if level in PLACE_LEVELS:
                shares[level] = share.copy()
        density = np.where(posts.placed, share.astype(np.float64) / SMALLEST**2, 1)
        return Background(self._clock.rhythm(weights), density, shares)

    def learn(self, weights: Floats, n_jobs: int | None) -> tuple[Background, dict[int, Singles]]:
        """The background; and by level, the usual probability of each word of each post, in its
        cell at its time."""
        if self.is_only_gatherings:
            return self.background(weights), dict.fromkeys(WORD_LEVELS, self._overall)
        posts, post = self.posts, self.posts.post_of_word
        placed, lengths = weights * posts.placed, weights * posts.words.lengths

        def use(level: int | None) -> tuple[Singles, ...]:
            """In the cell, or on the whole map: of the word, and by post of all words."""
            if level is None:
                said = self._now_and_else(np.zeros(len(posts), np.int32), lengths)
                return *self._now_and_else(posts.words.ids, weights, post), *said
            said = self._now_and_else(self.cells.of_level(level), lengths * posts.placed)
            return *self._now_and_else(self.word_cells(level), placed, post), *said

        jobs: list[Callable[[], Any]] = [partial(use, level) for level in (*WORD_LEVELS, None)]
        *by_level, (usual, _, said, _), background = side_by_side(
            [*jobs, partial(self.background, weights)], n_jobs
        )

        # A word that the rest of the map is using too, such as the day's name, is no surprise.
        used_here, _, said_here, _ = by_level[0]
        usual -= used_here
        usual -= 2
        usual /= np.repeat(np.maximum(said - said_here, 0) + 100, posts.words.lengths)
        np.maximum(usual, self._overall, out=usual)

        found, tried = {}, weights[_sample(post)]
        for level, (_, used, _, said) in zip(WORD_LEVELS, by_level, strict=True):
            usual = found[level] = _smoothed(
                used, np.repeat(said, posts.words.lengths), usual, tried
            )
        return background, found

    @cached_property
    def _overall(self) -> Singles:
        """The share that each word of each post has of all the words."""
        counts = self.posts.word_weights
        return np.asarray((counts / counts.sum()).astype(np.float32).take(self.posts.words.ids))

    def _now_and_else(
        self, keys: Ids, weights: Floats, post: Ids | None = None
    ) -> tuple[Singles, Singles]:
        """The weight of each item's key at the same time, and at other times."""
        return window_sums(keys, self._moments, weights, self._same_time, post)


def _is_only_gatherings(posts: Posts) -> bool:
    """Is nearly every post from a few spots and hours, which leaves nothing to learn from?"""
    hours = np.bincount(numbered((posts.seconds / HOUR).astype(np.int64)))
    if len(hours) > len(posts) / 3 or np.sort(hours)[-_FEW_HOURS:].sum() < 0.95 * len(posts):
        return False
    left = everyone = posts.points[posts.placed]
    for _ in range(_FEW_SPOTS):
        tried = left[:: len(left) // 200 + 1]
        if len(tried):
            centre = tried[
                (np.linalg.norm(tried[:, None] - tried, axis=2) < _SPOT).sum(axis=1).argmax()
            ]
            left = left[np.linalg.norm(left - centre, axis=1) > _SPOT]
    return len(left) < 0.1 * len(everyone)


def _sample(items: NDArray[Any]) -> NDArray[Any]:
    return items[:: len(items) // _MOST_TRIED + 1].copy()


def _smoothed(part: Singles, whole: Singles, guess: Singles, weights: Floats) -> Singles:
    """part / whole, drawn towards `guess` by the pseudo-count that predicts a sample of the items
    best. `weights` are that sample's."""
    tried = _PSEUDO_COUNTS[:, None]
    logs = np.log((_sample(part) + tried * _sample(guess)) / (_sample(whole) + tried))
    pseudo_count = _PSEUDO_COUNTS[np.einsum("ti,i->t", logs, weights.astype(np.float32)).argmax()]
    smoothed: Singles = pseudo_count * guess
    smoothed += part
    smoothed /= whole + pseudo_count
    return smoothed
