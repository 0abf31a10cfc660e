"""What is usual: how many posts, where, and with which words.

What is usual for a post's place is learnt from the posts of other times, so that an event does not
explain itself away, while a station that is always busy does.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from topicsmith.events.arrays import DAY, HOUR, Flags, Floats, Ints, numbered, totals, window_sums
from topicsmith.events.cells import N_LEVELS, SMALLEST, Cells
from topicsmith.events.posts import Posts
from topicsmith.events.rhythm import Rhythm, learn_rhythm

PLACE_LEVELS = (10, 7, 4, 1)  # cells of 100 km, 13 km, 1.6 km and 200 m
WORD_LEVELS = (4, 1)

_SAME_TIME, _SAME_FESTIVAL = 12 * HOUR, 3 * DAY  # either side of a post; the second in long data
_BURST, _N_CUTS = 4 * HOUR, 6
_PSEUDO_COUNTS = 4.0 ** np.arange(-1, 9)
_MOST_TRIED = 20_000  # items on which the pseudo-counts are tried
_FEW_SPOTS, _SPOT, _FEW_HOURS = 3, 300.0, 12  # a spot's radius is in metres


@dataclass(frozen=True, eq=False)
class Background:
    rhythm: Rhythm
    density: Floats  # the share of posts in a square metre at each post; 1 if it has no place
    shares: Mapping[int, Floats]  # by level: the share of posts in each post's cell

    @cached_property
    def log_intensity(self) -> Floats:
        """Of posts a second and square metre, at each post."""
        return np.log(self.rhythm.rate * self.density)


class Surroundings:
    """Learns the background from the weight that each post has outside events."""

    def __init__(self, posts: Posts) -> None:
        self.posts = posts
        self._placed = np.flatnonzero(posts.placed)
        self._cells = Cells(posts.lat[self._placed], posts.lon[self._placed])
        self.span = span = float(np.ptp(np.quantile(posts.seconds, [0.01, 0.99])))
        self._same_time = max(min(_SAME_TIME, span / 4), min(_SAME_FESTIVAL, span / 30))
        self.is_only_gatherings = _is_only_gatherings(posts)

    def cells(self, level: int) -> Ints:
        """Each post's cell, from 1; 0 for those without a place."""
        cells = np.zeros(len(self.posts), dtype=np.int64)
        cells[self._placed] = self._cells.of_level(level) + 1
        return cells

    @cached_property
    def word_cells(self) -> dict[int, Ints]:
        """By level: a number for each pair of a cell and a word, at each word of each post."""
        words, post = self.posts.words.ids, self.posts.post_of_word
        return {level: numbered(self.cells(level)[post] << 32 | words) for level in WORD_LEVELS}

    def steady(self, weights: Floats) -> Floats:
        """The weights, cut wherever a spot is far busier for some hours than it mostly is.

        Otherwise a stadium's matches would make each other look usual.
        """
        posts, cells = self.posts, self.cells(PLACE_LEVELS[-1])
        half = max(_BURST / 2, posts.tick / 2)
        rhythm = learn_rhythm(posts.seconds, weights, posts.tick)
        part = rhythm.expected(posts.seconds - half, posts.seconds + half) / max(rhythm.due[-1], 1)
        seen = np.maximum(window_sums(cells, posts.seconds, weights, half, half), 1)
        steady = weights
        for _ in range(_N_CUTS):
            due = totals(cells, steady)[cells] * part
            steady = weights * np.minimum((1 + due + np.sqrt(due)) / seen, 1)
        return np.where(posts.placed, steady, weights)

    def background(self, weights: Floats) -> Background:
        """Each cell shares its posts among its quarters as it did at other times: a Polya tree."""
        posts, placed = self.posts, self._placed
        seconds, counted = posts.seconds[placed], weights[placed]
        reference = counted * (not self.is_only_gatherings)
        above = self._at_other_times(np.zeros(len(placed), dtype=np.int64), seconds, reference)
        share, shares, n_above = np.ones(len(placed)), {}, 1
        for level in reversed(range(N_LEVELS)):
            if (n_cells := self._cells.count(level)) > n_above:
                inside = self._at_other_times(self._cells.of_level(level), seconds, reference)
            else:
                inside = above
            share = share * _smoothed(inside, above, np.broadcast_to(0.25, len(placed)), counted)
            above, n_above = inside, n_cells
            if level in PLACE_LEVELS:
                shares[level] = self._everywhere(share)
        rhythm = learn_rhythm(posts.seconds, weights, posts.tick)
        return Background(rhythm, self._everywhere(share / SMALLEST**2), shares)

    def usual_words(self, weights: Floats) -> dict[int, Floats]:
        """By level: the usual probability of each word of each post, in its cell at its time."""
        posts, post = self.posts, self.posts.post_of_word
        words, seconds, placed = self._uses
        usual, lengths, by_word = self._overall, weights * posts.words.lengths, weights[post]
        if self.is_only_gatherings:
            return dict.fromkeys(WORD_LEVELS, usual)

        # A word that the rest of the map is using too, such as the day's name, is no surprise.
        district = WORD_LEVELS[0]
        used = self._at_the_time(words, seconds, by_word)
        used -= placed * self._at_the_time(self.word_cells[district], seconds, by_word)
        said = self._at_the_time(np.zeros(len(posts), dtype=np.int64), posts.seconds, lengths)
        said -= posts.placed * self._at_the_time(self.cells(district), posts.seconds, lengths)
        usual = np.maximum(usual, (used - 2) / (np.maximum(said[post], 0) + 100))

        by_level = {}
        for level in WORD_LEVELS:
            used = self._at_other_times(self.word_cells[level], seconds, by_word)
            said = self._at_other_times(self.cells(level), posts.seconds, lengths)[post]
            usual = by_level[level] = _smoothed(used * placed, said * placed, usual, by_word)
        return by_level

    @cached_property
    def _uses(self) -> tuple[Ints, Floats, Flags]:
        """For each word of each post: which it is, when it was used, and whether at a place."""
        posts, post = self.posts, self.posts.post_of_word
        return posts.words.ids.astype(np.int64), posts.seconds[post], posts.placed[post]

    @cached_property
    def _overall(self) -> Floats:
        """The share that each word of each post has of all the words."""
        words = self.posts.words.ids
        counts = totals(words, self.posts.weights[self.posts.post_of_word])
        return np.asarray(counts[words] / counts.sum())

    def _at_the_time(self, keys: Ints, seconds: Floats, weights: Floats) -> Floats:
        return window_sums(keys, seconds, weights, self._same_time, self._same_time)

    def _at_other_times(self, keys: Ints, seconds: Floats, weights: Floats) -> Floats:
        return np.maximum(
            totals(keys, weights)[keys] - self._at_the_time(keys, seconds, weights), 0
        )

    def _everywhere(self, values: Floats) -> Floats:
        filled = np.ones(len(self.posts))
        filled[self._placed] = values
        return filled


def _is_only_gatherings(posts: Posts) -> bool:
    """Is nearly every post from a few spots and hours, which leaves nothing to learn from?"""
    hours = np.bincount(numbered(np.floor(posts.seconds / HOUR)))
    if len(hours) > len(posts) / 3 or np.sort(hours)[-_FEW_HOURS:].sum() < 0.95 * len(posts):
        return False
    left = everyone = posts.points[posts.placed]
    for _ in range(_FEW_SPOTS):
        tried = left[:: len(left) // 200 + 1]
        if len(tried):
            centre = tried[(cdist(tried, tried) < _SPOT).sum(axis=1).argmax()]
            left = left[np.linalg.norm(left - centre, axis=1) > _SPOT]
    return len(left) < 0.1 * len(everyone)


def _smoothed(part: Floats, whole: Floats, guess: Floats, weights: Floats) -> Floats:
    """part / whole, drawn towards `guess` by the pseudo-count that predicts these items best."""
    some = slice(None, None, len(part) // _MOST_TRIED + 1)
    tried = _PSEUDO_COUNTS[:, None]
    logs = np.log((part[some] + tried * guess[some]) / (whole[some] + tried))
    pseudo_count = _PSEUDO_COUNTS[(logs * weights[some]).sum(axis=1).argmax()]
    return np.asarray((part + pseudo_count * guess) / (whole + pseudo_count))
