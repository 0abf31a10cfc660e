"""A Gaussian for each event, under a Normal-Wishart prior (Normal-Gamma in one dimension)."""

from math import lgamma, log, pi

import numpy as np

from topicsmith.engine.special import digamma_of
from topicsmith.events.arrays import Floats, Ints
from topicsmith.events.members import Members
from topicsmith.numerics.declare import kernel

_MEAN_WEIGHT = 1e-3  # the prior on the mean is worth this many posts


class Gaussians:
    """The posterior over each event's mean and precision, given its pairs' offsets.

    Parameters
    ----------
    offsets : one or two dimensions x pairs, from each event's prior mean; NaN where unknown.
    spread, weight : the prior's standard deviation, and its degrees of freedom.
    blur : the uncertainty of each offset; log densities are averaged over it.
    """

    def __init__(
        self, pairs: Members, offsets: Floats, spread: float, weight: float, blur: float
    ) -> None:
        self._pairs, self._offsets = pairs, offsets
        self._prior = float(weight), float(weight * spread**2), float(blur)

    def update(self, weights: Floats) -> None:
        self._scores, table = np.empty(len(weights)), np.zeros((self._pairs.n_events, 6))
        pairs = self._pairs.event, self._offsets, weights
        self._divergence = _fit(*pairs, *self._prior, table, self._scores)

    def scores(self) -> Floats:
        """E log N(offset | mean, precision) for each pair; 0 where the offset is unknown."""
        return self._scores

    def divergence(self) -> float:
        """KL(posterior || prior), summed over events."""
        return self._divergence


@kernel
def _fit(
    event: Ints,
    offsets: Floats,
    weights: Floats,
    prior_dof: float,
    prior_scatter: float,
    blur: float,
    table: Floats,
    scores: Floats,
) -> float:
    """An event's row of `table` gets its moments, and then a constant, its mean and the mean of
    its precision. In one dimension every y is 0. Returns the divergence."""
    d, divergence = len(offsets), 0.0
    for p in range(len(event)):
        k, weight, x, y = event[p], weights[p], offsets[0, p], offsets[d - 1, p] * (d - 1)
        if x == x:
            for column, moment in enumerate((1.0, x, y, x * x, x * y, y * y)):
                table[k, column] += weight * moment
    for k in range(len(table)):
        n = table[k, 0]
        beta, dof, least = _MEAN_WEIGHT + n, prior_dof + n, prior_scatter + n * blur**2
        x, y = table[k, 1] / beta, table[k, 2] / beta
        xx, xy = least + table[k, 3] - beta * x * x, table[k, 4] - beta * x * y
        yy = least + table[k, 5] - beta * y * y if d == 2 else 1.0
        scatter = xx * yy - xy * xy  # its determinant
        xx, xy, yy = dof * yy / scatter, -dof * xy / scatter, dof * xx / scatter * (d - 1)
        digammas = gammas = 0.0
        for axis in range(d):
            digammas += digamma_of((dof - axis) / 2)
            gammas += lgamma((prior_dof - axis) / 2) - lgamma((dof - axis) / 2)
        constant = digammas - log(scatter) - d * log(pi) - d / beta - blur**2 * (xx + yy)
        for column, value in enumerate((constant, x, y, xx, xy, yy)):
            table[k, column] = value
        ratio, shift = _MEAN_WEIGHT / beta, xx * x * x + 2 * xy * x * y + yy * y * y
        divergence += d * (ratio - log(ratio) - 1) + _MEAN_WEIGHT * shift  # of the mean
        divergence += prior_dof * (log(scatter) - d * log(prior_scatter)) - dof * d
        divergence += prior_scatter * (xx + yy) + n * digammas + 2 * gammas
    for p in range(len(event)):
        k = event[p]
        x, y = offsets[0, p] - table[k, 1], offsets[d - 1, p] * (d - 1) - table[k, 2]
        away = table[k, 3] * x * x + 2 * table[k, 4] * x * y + table[k, 5] * y * y
        scores[p] = (table[k, 0] - away) / 2 if x == x else 0.0
    return divergence / 2
