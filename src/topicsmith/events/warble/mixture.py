"""Variational inference for a given set of events.

Posts are a Poisson process: the background's intensity plus, for each event, its size times a
Gaussian in space, a Gaussian in time and a distribution of words. Gamma priors on the sizes are the
thesis's Dirichlet prior on their shares, without its tie to how much data there is.
"""

from dataclasses import dataclass, replace
from typing import Generic, Protocol, TypeVar

import numpy as np
from scipy.special import digamma, gammaln

from topicsmith.events import earth
from topicsmith.events.arrays import Floats, totals
from topicsmith.events.cells import BLUR
from topicsmith.events.members import Extents, Members
from topicsmith.events.posts import Posts
from topicsmith.events.warble.gaussians import Gaussians

_SIZE_SHAPE, _SIZE_RATE = 0.5, 0.01
_PLACE_WEIGHT, _TIME_WEIGHT = 3.0, 1.0  # the priors' degrees of freedom


class Words(Protocol):
    def update(self, weights: Floats, background_weights: Floats) -> None: ...
    def scores(self) -> tuple[Floats, Floats | float]: ...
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
        self._background = np.where(has_background | (posts.rows < 0), 0, -np.inf)
        self.outside = np.maximum(1 - totals(pairs.post, pairs.share, len(posts)), 0)
        self.place, self.time = _gaussians(pairs, anchors, posts, priors)
        self.bounds: list[float] = []

    def run(self, n_steps: int, tolerance: float) -> None:
        """Until a step gains less than `tolerance` nats for each event."""
        for _ in range(n_steps):
            self.update()
            self.bounds.append(self.assign() - self._divergence())
            gain = self.bounds[-1] - self.bounds[-2] if len(self.bounds) > 1 else np.inf
            if gain <= tolerance * self.pairs.n_events:
                return

    def update(self) -> None:
        weights = self.pairs.share * self._weights
        self.size = self.pairs.total(weights)
        self.place.update(weights)
        self.time.update(weights)
        self.text.update(weights, self.outside * self._posts.weights)

    def assign(self) -> float:
        """Share each post among its events and the background; the expected log-likelihood."""
        post = self.pairs.post
        log_size = digamma(_SIZE_SHAPE + self.size) - np.log1p(_SIZE_RATE)
        self.log_excess = (
            log_size[self.pairs.event] + self.place.scores() + self.time.scores() - self._usual
        )
        of_words, of_background = self.text.scores()
        scores, background = self.log_excess + of_words, self._background + of_background
        top = background.copy()
        np.maximum.at(top, post, scores)
        shares, outside = np.exp(scores - top[post]), np.exp(background - top)
        whole = outside + totals(post, shares, len(top))
        self.pairs = replace(self.pairs, share=shares / whole[post])
        self.outside = outside / whole
        expected_posts = (_SIZE_SHAPE + self.size).sum() / (1 + _SIZE_RATE)
        return float((self._posts.weights * (top + np.log(whole))).sum() - expected_posts)

    def _divergence(self) -> float:
        shape = _SIZE_SHAPE + self.size
        of_sizes = (
            self.size * digamma(shape)
            - gammaln(shape)
            + gammaln(_SIZE_SHAPE)
            + _SIZE_SHAPE * np.log1p(1 / _SIZE_RATE)
            - shape / (1 + _SIZE_RATE)
        )
        return float(of_sizes.sum()) + sum(
            part.divergence() for part in (self.place, self.time, self.text)
        )


def _gaussians(
    pairs: Members, anchors: Extents, posts: Posts, priors: Priors
) -> tuple[Gaussians, Gaussians]:
    """Each event has a flat map of its own, and a clock of its own, about its anchor."""
    away = posts.points[pairs.post] - anchors.centre[pairs.event]
    axes = earth.compass(anchors.centre).transpose(1, 0, 2)
    metres = np.stack([np.einsum("pi,pi->p", away, axis[pairs.event]) for axis in axes])
    seconds = posts.seconds[pairs.post] - anchors.middle[pairs.event]
    return (
        Gaussians(pairs, metres, priors.metres, _PLACE_WEIGHT, BLUR),
        Gaussians(pairs, seconds[None], priors.seconds, _TIME_WEIGHT, posts.time_blur),
    )
