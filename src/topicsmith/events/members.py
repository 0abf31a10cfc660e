"""Which posts are in which events."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from topicsmith.corpus.tokens import ranges
from topicsmith.events import earth
from topicsmith.events.arrays import (
    Flags,
    Floats,
    Ints,
    best_of_each,
    count_distinct,
    numbered,
    totals,
)
from topicsmith.events.cells import BLUR
from topicsmith.events.posts import Posts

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
        keys, pair = np.unique(self.event << 32 | self.post, return_inverse=True)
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
        starts = posts.words.starts[self.post]
        lengths = posts.words.starts[self.post + 1] - starts
        return np.repeat(np.arange(len(lengths)), lengths), ranges(starts, lengths)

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
        weights = members.share * posts.weights[members.post]
        points, seconds = posts.points.take(members.post, 0), posts.seconds[members.post]
        if_placed = weights * posts.placed[members.post]
        centre = np.stack([members.mean(axis, if_placed) for axis in points.T], axis=1)
        centre *= earth.RADIUS / np.maximum(np.linalg.norm(centre, axis=1, keepdims=True), 1e-9)
        points -= centre.take(members.event, 0)
        away = np.einsum("pi,pi->p", points, points)
        middle = members.mean(seconds, weights)
        late = np.square(seconds - middle[members.event])
        return cls(
            members.total(weights),
            centre,
            np.sqrt(members.mean(away, if_placed) / 2 + BLUR**2),
            middle,
            np.sqrt(members.mean(late, weights) + posts.time_blur**2),
        )

    def squared_metres(self, members: Members, posts: Posts) -> Floats:
        """From each pair's post to its event's centre."""
        away = posts.points.take(members.post, 0) - self.centre.take(members.event, 0)
        return np.asarray(np.einsum("pi,pi->p", away, away))

    @cached_property
    def log_peak(self) -> Floats:
        """Of posts a second and square metre at the centre, if the event is Gaussian."""
        volume = (2 * np.pi) ** 1.5 * self.metres**2 * self.seconds
        return np.asarray(np.log((self.size + 1e-9) / volume))
