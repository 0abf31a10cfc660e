"""Which posts are in which events."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from topicsmith.corpus.tokens import ranges
from topicsmith.events.arrays import (
    Flags,
    Floats,
    Ints,
    best_of_each,
    count_distinct,
    numbered,
    ranked,
    totals,
)
from topicsmith.events.cells import BLUR
from topicsmith.events.earth import RADIUS
from topicsmith.events.posts import Posts
from topicsmith.numerics.declare import kernel

_MOST_EVIDENCE = 12.0  # nats, from one person


@dataclass(frozen=True, eq=False)
class Members:
    """Pairs of an event and a post, with the probability that the post is the event's."""

    event: Ints
    post: Ints
    share: Floats
    n_events: int

    @classmethod
    def of_lists(cls, posts: Sequence[Ints]) -> "Members":
        """An event for each list of posts, which are wholly its own."""
        event = np.repeat(np.arange(len(posts)), np.fromiter(map(len, posts), np.int64))
        return cls(event, np.concatenate([event[:0], *posts]), np.ones(len(event)), len(posts))

    @classmethod
    def none(cls) -> "Members":
        return cls.of_lists([])

    def __add__(self, other: "Members") -> "Members":
        return Members(
            np.concatenate([self.event, other.event + self.n_events]),
            np.concatenate([self.post, other.post]),
            np.concatenate([self.share, other.share]),
            self.n_events + other.n_events,
        )

    def __getitem__(self, pairs: Flags | Ints | slice) -> "Members":
        return Members(self.event[pairs], self.post[pairs], self.share[pairs], self.n_events)

    def renumbered(self, numbers: Ints) -> "Members":
        """Event k becomes `numbers[k]`, or is dropped if that is negative."""
        kept = self[numbers[self.event] >= 0]
        return Members(numbers[kept.event], kept.post, kept.share, int(numbers.max(initial=-1)) + 1)

    def summed(self) -> "Members":
        """With each pair once, in order of event and then of post."""
        keys, pair = ranked(self.event << 32 | self.post)
        return Members(keys >> 32, keys & 0xFFFFFFFF, totals(pair, self.share), self.n_events)

    def of_events(self, wanted: Flags) -> "Members":
        return self.renumbered(np.where(wanted, np.cumsum(wanted) - 1, -1))

    def likeliest(self, outside: Floats) -> Ints:
        """The pairs in which a post has its likeliest event, if that beats being `outside` all."""
        likely = np.flatnonzero(self.share > outside[self.post])
        return likely[best_of_each(self.post[likely], self.share[likely])]

    def total(self, values: Floats) -> Floats:
        """The sum over each event's pairs."""
        return totals(self.event, values, self.n_events)

    def mean(self, values: Floats, weights: Floats) -> Floats:
        return self.total(np.where(weights > 0, values, 0) * weights) / (
            self.total(weights) + 1e-300
        )

    def words(self, posts: Posts) -> tuple[Ints, Ints]:
        """For each word of each pair's post: the pair, and where the word is in `posts.words`."""
        starts, lengths = posts.words.starts[self.post], self.lengths(posts)
        return np.repeat(np.arange(len(lengths)), lengths), ranges(starts, lengths)

    def lengths(self, posts: Posts) -> Ints:
        """Of each pair's post, in words."""
        return posts.words.starts[1:][self.post] - posts.words.starts[self.post]

    def n_words(self, posts: Posts) -> int:
        return int(self.lengths(posts).sum())

    def votes(self, posts: Posts) -> Floats:
        """Each pair's weight, if every account has one vote in an event."""
        voter = numbered(self.event << 32 | posts.users[self.post])
        return 1 / np.bincount(voter)[voter]

    def n_users(self, posts: Posts) -> Ints:
        return count_distinct(self.event, posts.users[self.post], self.n_events)

    def strength(self, posts: Posts, log_ratios: Floats, scale: Floats | float = 1.0) -> Floats:
        """The evidence for each event in nats, given how much likelier it makes each of its posts.

        This is the gain in Poisson log-likelihood, with one vote for each account. The best post
        gives nothing, since the event could have been put anywhere; and the event's five other
        numbers cost half of log(n) each. If these pairs are a sample, each event has `scale` times
        as many people.
        """
        votes = self.votes(posts)
        gains = np.minimum(np.logaddexp(0, log_ratios), _MOST_EVIDENCE)
        best = np.zeros(self.n_events)
        np.maximum.at(best, self.event, gains)
        crowd = scale * self.total(votes)
        return scale * self.total(votes * (gains - 1)) - best - 2.5 * np.log1p(crowd)


@dataclass(frozen=True, eq=False)
class Extents:
    """Each event's size, centre and standard deviations, from its members."""

    size: Floats
    centre: Floats  # a point in space
    metres: Floats  # along each of two axes
    middle: Floats
    seconds: Floats

    @classmethod
    def of(cls, members: Members, posts: Posts) -> "Extents":
        table, blurs = np.zeros((8, members.n_events)), (BLUR, posts.time_blur)
        where = posts.weights, posts.points, posts.seconds
        _measure(members.event, members.post, members.share, *where, *blurs, table)
        return cls(table[0], table[2:5].T, table[5], table[6], table[7])

    def squared_metres(self, members: Members, posts: Posts) -> Floats:
        """From each pair's post to its event's centre."""
        away = posts.points.take(members.post, 0) - self.centre.take(members.event, 0)
        return np.asarray(np.einsum("pi,pi->p", away, away))

    @cached_property
    def log_peak(self) -> Floats:
        """Of posts a second and square metre at the centre, if the event is Gaussian."""
        volume = (2 * np.pi) ** 1.5 * self.metres**2 * self.seconds
        return np.asarray(np.log((self.size + 1e-9) / volume))


@kernel
def _measure(
    event: Ints,
    post: Ints,
    share: Floats,
    weights: Floats,
    points: Floats,
    seconds: Floats,
    blur: float,
    time_blur: float,
    table: Floats,
) -> None:
    size, placed, x, y, z = table[0], table[1], table[2], table[3], table[4]
    metres, middle, duration = table[5], table[6], table[7]
    for p in range(len(event)):
        k, n, weight = event[p], post[p], share[p] * weights[post[p]]
        size[k] += weight
        middle[k] += weight * seconds[n]
        if points[n, 0] == points[n, 0]:
            placed[k] += weight
            for axis in range(3):
                table[2 + axis, k] += weight * points[n, axis]
    for k in range(len(size)):
        middle[k] /= size[k] + 1e-300
        for axis in range(3):
            table[2 + axis, k] /= placed[k] + 1e-300
        outward = RADIUS / max(math.sqrt(x[k] ** 2 + y[k] ** 2 + z[k] ** 2), 1e-9)
        x[k], y[k], z[k] = x[k] * outward, y[k] * outward, z[k] * outward
    for p in range(len(event)):
        k, n, weight = event[p], post[p], share[p] * weights[post[p]]
        duration[k] += weight * (seconds[n] - middle[k]) ** 2
        away = (points[n, 0] - x[k]) ** 2 + (points[n, 1] - y[k]) ** 2 + (points[n, 2] - z[k]) ** 2
        metres[k] += weight * away if away == away else 0.0
    for k in range(len(size)):
        metres[k] = math.sqrt(metres[k] / (placed[k] + 1e-300) / 2 + blur**2)
        duration[k] = math.sqrt(duration[k] / (size[k] + 1e-300) + time_blur**2)
