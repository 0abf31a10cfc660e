"""A Gaussian for each event, under a Normal-Wishart prior (Normal-Gamma in one dimension)."""

from itertools import combinations_with_replacement

import numpy as np
from scipy.special import digamma, multigammaln

from topicsmith.events.arrays import Floats
from topicsmith.events.members import Members

_MEAN_WEIGHT = 1e-3  # the prior on the mean is worth this many posts


class Gaussians:
    """The posterior over each event's mean and precision, given its pairs' offsets.

    Parameters
    ----------
    offsets : dimensions x pairs, from each event's prior mean; NaN where unknown.
    spread, weight : the prior's standard deviation, and its degrees of freedom.
    blur : the uncertainty of each offset; log densities are averaged over it.
    """

    def __init__(
        self, pairs: Members, offsets: Floats, spread: float, weight: float, blur: float
    ) -> None:
        self._pairs, self._known = pairs, ~np.isnan(offsets[0])
        self._offsets, self._blur = np.nan_to_num(offsets), blur
        self._d = len(offsets)
        self._axes = list(combinations_with_replacement(range(self._d), 2))
        self._prior_dof, self._prior_scatter = weight, weight * spread**2

    def update(self, weights: Floats) -> None:
        total, x, d = self._pairs.total, self._offsets, self._d
        weights = weights * self._known
        n, weighted = total(weights), weights * x
        self.beta, self.dof = _MEAN_WEIGHT + n, self._prior_dof + n
        self.mean = np.stack([total(axis) for axis in weighted], axis=1) / self.beta[:, None]
        scatter = (self._prior_scatter + n * self._blur**2)[:, None, None] * np.eye(d)
        for i, j in self._axes:
            scatter[:, i, j] += total(weighted[i] * x[j])
            scatter[:, i, j] -= self.beta * self.mean[:, i] * self.mean[:, j]
            scatter[:, j, i] = scatter[:, i, j]
        self.precision = self.dof[:, None, None] * np.linalg.inv(scatter)  # its mean
        self._log_scatter = np.linalg.slogdet(scatter)[1]
        self._digammas = digamma((self.dof[:, None] - np.arange(d)) / 2).sum(axis=1)

    def scores(self) -> Floats:
        """E log N(offset | mean, precision) for each pair; 0 where the offset is unknown."""
        event, d = self._pairs.event, self._d
        blurring = self._blur**2 * np.trace(self.precision, axis1=1, axis2=2)
        twice = (self._digammas - self._log_scatter - d * np.log(np.pi) - d / self.beta - blurring)[
            event
        ]
        away = self._offsets - self.mean.T[:, event]
        for i, j in self._axes:
            twice -= ((1 if i == j else 2) * self.precision[:, i, j])[event] * away[i] * away[j]
        return np.asarray(twice / 2 * self._known)

    def divergence(self) -> float:
        """KL(posterior || prior), summed over events."""
        d, dof, prior_dof = self._d, self.dof, self._prior_dof
        ratio = _MEAN_WEIGHT / self.beta
        shift = np.einsum("ki,kij,kj->k", self.mean, self.precision, self.mean)
        of_mean = d * (ratio - np.log(ratio) - 1) + _MEAN_WEIGHT * shift
        of_precision = (
            prior_dof * (self._log_scatter - d * np.log(self._prior_scatter))
            + self._prior_scatter * np.trace(self.precision, axis1=1, axis2=2)
            - dof * d
            + (dof - prior_dof) * self._digammas
            + 2 * (multigammaln(prior_dof / 2, d) - multigammaln(dof / 2, d))
        )
        return float((of_mean + of_precision).sum() / 2)
