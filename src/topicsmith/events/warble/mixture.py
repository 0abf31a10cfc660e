"""Variational inference for a given set of events.

Posts are a Poisson process: the background's intensity plus, for each event, its size times a
Gaussian in space, a Gaussian in time and a distribution of words. Gamma priors on the sizes are the
thesis's Dirichlet prior on their shares, without its tie to how much data there is.
"""

from dataclasses import dataclass, replace
from math import exp, inf, lgamma, log, log1p
from typing import Generic, Protocol, TypeVar

import numpy as np

from topicsmith.corpus.tokens import Ids
from topicsmith.engine.special import digamma_of
from topicsmith.events import earth
from topicsmith.events.arrays import Floats, Ints, number_keys, totals
from topicsmith.events.cells import BLUR
from topicsmith.events.members import Extents, Members
from topicsmith.events.posts import Posts
from topicsmith.events.warble.gaussians import Gaussians
from topicsmith.numerics.declare import kernel

_SIZE_SHAPE, _SIZE_RATE = 0.5, 0.01
_PLACE_WEIGHT, _TIME_WEIGHT = 3.0, 1.0  # the priors' degrees of freedom


class Words(Protocol):
    def update(self, weights: Floats, outside: Floats) -> None: ...
    def scores(self) -> tuple[Floats, Floats | None]:
        """Of each pair; and of each post in the background, unless they are relative to that."""

    def divergence(self) -> float: ...


Text = TypeVar("Text", bound=Words)


@dataclass(frozen=True)
class Priors:
    """A typical event's standard deviations."""

    metres: float
    seconds: float

    def widened(self, extents: Extents, factor: float = 1.0) -> Extents:
        """The extents that the posterior would have, times `factor`."""

        def blend(seen: Floats, prior: float, weight: float) -> Floats:
            scatter = extents.size * seen**2 + weight * prior**2
            return np.asarray(factor * np.sqrt(scatter / (extents.size + weight)))

        metres = blend(extents.metres, self.metres, _PLACE_WEIGHT)
        return replace(
            extents, metres=metres, seconds=blend(extents.seconds, self.seconds, _TIME_WEIGHT)
        )


class Mixture(Generic[Text]):
    """Coordinate ascent on the evidence bound, over the pairs in which a post may join an event.

    Each post counts with its weight. The bound is relative to the background's density in space
    and time, `log_intensity`; without `has_background` that is only a constant.
    """

    def __init__(
        self,
        pairs: Members,
        anchors: Extents,
        text: Text,
        posts: Posts,
        log_intensity: Floats,
        priors: Priors,
        has_background: bool = True,
    ) -> None:
        self.pairs, self.text, self._posts = pairs, text, posts
        self._usual = log_intensity[pairs.post]
        self._weights = posts.weights[pairs.post]
        self._background = 0.0 if has_background else -inf
        self._slot, self._reached = number_keys(pairs.post)
        self.outside = np.maximum(1 - totals(pairs.post, pairs.share, len(posts)), 0)
        self.place, self.time = _gaussians(pairs, anchors, posts, priors)
        self.bounds: list[float] = []

    def run(self, n_steps: int, tolerance: float) -> None:
        """Until a step gains less than `tolerance` nats for each event."""
        for _ in range(n_steps):
            self.update()
            parts = self.place, self.time, self.text
            self.bounds.append(self.assign() - sum(part.divergence() for part in parts))
            gain = self.bounds[-1] - self.bounds[-2] if len(self.bounds) > 1 else np.inf
            if gain <= tolerance * self.pairs.n_events:
                return

    def update(self) -> None:
        weights = self.pairs.share * self._weights
        self.size = self.pairs.total(weights)
        self.place.update(weights)
        self.time.update(weights)
        self.text.update(weights, self.outside)

    def assign(self) -> float:
        """Share each post among its events and the background. Returns the expected
        log-likelihood, less the divergence of the sizes."""
        pairs, (scores, of_background), bound = self.pairs, self.text.scores(), 0.0
        if of_background is not None:
            scores = scores - of_background[pairs.post]
            bound = (self._posts.weights * of_background).sum()
        self.log_excess = self.place.scores() + self.time.scores() - self._usual
        self.pairs = replace(pairs, share=np.empty(len(scores)))
        of_pairs = pairs.event, self._slot, scores, self.log_excess, self.pairs.share
        top, whole = np.full(len(self._reached), self._background), np.zeros(len(self._reached))
        room = top, whole, np.empty(len(self.size))
        of_posts = self._reached, self._posts.weights, self.outside
        return float(bound + _share(*of_pairs, *of_posts, self.size, self._background, *room))


@kernel
def _share(
    event: Ints,
    slot: Ids,
    of_words: Floats,
    log_excess: Floats,
    shares: Floats,
    reached: Ints,
    weights: Floats,
    outside: Floats,
    size: Floats,
    background: float,
    top: Floats,
    whole: Floats,
    log_size: Floats,
) -> float:
    """A pair's post is `reached[slot]`. Adds the events' sizes to `log_excess`."""
    bound = 0.0
    for k in range(len(size)):
        shape = _SIZE_SHAPE + size[k]
        log_size[k] = digamma_of(shape) - log1p(_SIZE_RATE)
        # The expected number of posts cancels with a term of the divergence.
        bound -= size[k] * digamma_of(shape) - lgamma(shape) + lgamma(_SIZE_SHAPE)
        bound -= _SIZE_SHAPE * log1p(1 / _SIZE_RATE)
    for p in range(len(event)):
        log_excess[p] += log_size[event[p]]
        top[slot[p]] = max(top[slot[p]], log_excess[p] + of_words[p])
    for p in range(len(event)):
        shares[p] = exp(log_excess[p] + of_words[p] - top[slot[p]])
        whole[slot[p]] += shares[p]
    for n in range(len(reached)):
        usual = exp(background - top[n])
        whole[n] += usual
        outside[reached[n]] = usual / whole[n]
        bound += weights[reached[n]] * (top[n] + log(whole[n]))
    for p in range(len(event)):
        shares[p] /= whole[slot[p]]
    return bound


def _gaussians(
    pairs: Members, anchors: Extents, posts: Posts, priors: Priors
) -> tuple[Gaussians, Gaussians]:
    """Each event has a flat map of its own, and a clock of its own, about its anchor."""
    away = posts.points.take(pairs.post, 0) - anchors.centre.take(pairs.event, 0)
    axes = earth.compass(anchors.centre).take(pairs.event, 0)
    metres = np.ascontiguousarray(np.einsum("pi,pai->ap", away, axes))
    seconds = posts.seconds[pairs.post] - anchors.middle[pairs.event]
    return (
        Gaussians(pairs, metres, priors.metres, _PLACE_WEIGHT, BLUR),
        Gaussians(pairs, seconds[None], priors.seconds, _TIME_WEIGHT, posts.time_blur),
    )
