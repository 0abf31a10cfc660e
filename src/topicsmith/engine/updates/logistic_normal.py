"""A logistic-normal prior on a document's shares (Blei and Lafferty 2007).

Each document's log-shares eta are sampled by Metropolis steps, and their mean and covariance are
fitted to those samples. The token kernels need no change: a Dirichlet of enormous concentration
around softmax(eta) draws exactly as softmax(eta) does.
"""

from math import log1p
from typing import Any

import numpy as np
from numpy import float64

from topicsmith.engine.priors import SMALLEST, Floats, default_value, prior_table
from topicsmith.engine.sampler import Sampler
from topicsmith.engine.special import log_softmax, softmax
from topicsmith.engine.updates.base import Update, refuse_many_pairs
from topicsmith.numerics.declare import kernel
from topicsmith.script.network import Node
from topicsmith.storage.trees import Arrays, shaped

CONCENTRATION = 2.0**50
_PRIOR_DOCUMENTS = 10  # the weight of the covariance's pull towards independence
_PRIOR_VARIANCE = 4.0
_LARGEST_STEP = 2.0
_WIDTH = np.float32(7)  # of a uniform proposal, in about the deviations of its target
_LEAST_CURVATURE = 0.2  # keeps exp(step) - 1 away from -1
_CELLS_PER_BLOCK, _LEAST_BLOCK = 2**16, 16


def point_mass(eta: Floats) -> Floats:
    return np.asarray(np.maximum(softmax(eta, axis=1), 1e-12) * CONCENTRATION)


def metropolis_pass(
    eta: Floats, counts: Any, mean: Floats, precision: Floats, rng: np.random.Generator
) -> None:
    """Resample each row of `eta` (outcomes x documents) in place, given `counts` of that shape."""
    n_outcomes, n_docs = eta.shape
    curvature = np.maximum(np.diag(precision), _LEAST_CURVATURE).astype(np.float32)[:, None]
    block = max(_LEAST_BLOCK, _CELLS_PER_BLOCK // n_outcomes)
    for first in range(0, n_docs, block):
        own = np.ascontiguousarray(eta[:, first : first + block])
        seen = counts[:, first : first + block].astype(np.float32, order="C")
        steps, chances = rng.random((2, *own.shape), np.float32)
        steps -= 0.5
        steps *= _WIDTH / np.sqrt(seen + curvature)
        proposals = steps, np.expm1(steps), np.log(1 - chances)
        _accept(
            own,
            np.exp(own),
            seen,
            mean.copy(),
            precision.copy(),
            *proposals,
            np.empty((3, own.shape[1])),
        )
        eta[:, first : first + block] = own


@kernel
def _accept(
    eta: Any,
    powers: Any,
    counts: Any,
    mean: Any,
    precision: Any,
    steps: Any,
    growths: Any,
    log_chances: Any,
    scratch: Any,
) -> None:
    """Take those `steps` that pass. `powers` is exp(eta), and `growths` exp(steps) - 1."""
    n_outcomes, n_docs = eta.shape
    lengths, totals, pulls = scratch[0], scratch[1], scratch[2]
    for d in range(n_docs):
        lengths[d] = totals[d] = 0
    for k in range(n_outcomes):
        for d in range(n_docs):
            lengths[d] += counts[k, d]
            totals[d] += powers[k, d]
    for k in range(n_outcomes):
        for d in range(n_docs):
            pulls[d] = 0
        for j in range(n_outcomes):
            weight, centre = precision[k, j], mean[j]
            for d in range(n_docs):
                pulls[d] += weight * (eta[j, d] - centre)
        for d in range(n_docs):
            step, added = steps[k, d], powers[k, d] * growths[k, d]
            spare = (
                step * (counts[k, d] - pulls[d] - precision[k, k] * step / 2) - log_chances[k, d]
            )
            # The step is kept if `spare` passes N log(1 + x), which lies from N x / (1 + x) to N x.
            x = added / totals[d]
            cost = lengths[d] * x
            if (spare <= cost) & (spare * (1 + x) > cost):
                cost = lengths[d] * log1p(x)
            kept = float64(spare > cost)
            eta[k, d] += kept * step
            totals[d] += kept * added


def likeliest(eta: Floats, counts: Floats, mean: Floats, precision: Floats) -> Floats:
    """`eta` (documents x outcomes) moved towards its mode, by a Newton step for each outcome."""
    eta, lengths = eta.copy(), counts.sum(axis=1)
    powers = np.exp(eta)
    totals = powers.sum(axis=1)
    for k, row in enumerate(precision):
        share = powers[:, k] / totals
        slope = counts[:, k] - lengths * share - np.einsum("dj,j->d", eta - mean, row)
        step = slope / (lengths * share * (1 - share) + row[k])
        eta[:, k] += np.clip(step, -_LARGEST_STEP, _LARGEST_STEP)
        totals = np.maximum(totals - powers[:, k], 0) + np.exp(eta[:, k])
    return eta


class LogisticNormal(Update):
    """Starts as LDA, whose collapsed shares find topics far sooner.

    Where an earlier fit is continued, its mean and covariance are held.
    """

    interval = 1
    _mean: Floats
    _covariance: Floats

    def __init__(self, sampler: Sampler, node: Node) -> None:
        self._sampler, self._node = sampler, node
        refuse_many_pairs(node.name, sampler.shapes.outcomes(node))
        self._alpha = default_value(sampler.shapes, node)
        self._eta: Floats | None = None
        self._held: Arrays | None = sampler.problem.held.get(node.name)
        if self._held:
            self._mean, self._covariance = self._held["mean"], self._held["covariance"]
        self._publish(np.full((len(sampler.documents), sampler.shapes.outcomes(node)), self._alpha))

    def step(self, settled: bool) -> None:
        if not settled:
            return
        counts = self._counts = self._sampler.tabulate(self._node)[0].T.astype(
            np.float32, order="C"
        )
        if self._eta is None:
            self._eta = np.log(counts + self._alpha, dtype=np.float64)
            self._eta -= self._eta.mean(axis=0)
        else:
            precision = np.linalg.inv(self._covariance).astype(np.float64)
            metropolis_pass(self._eta, counts, self._mean, precision, self._sampler.rng)
        self._follow(self._eta)

    def state(self) -> Any:
        return self._eta

    def restore(self, saved: Any) -> None:
        if saved is not None:
            sampler = self._sampler
            self._eta = shaped(saved, (sampler.shapes.outcomes(self._node), len(sampler.documents)))
            self._follow(saved)

    def _follow(self, eta: Floats) -> None:
        self._publish(point_mass(eta.T))
        if self._held:
            return
        self._mean = eta.mean(axis=1)
        centred = eta - self._mean[:, None]
        scatter = centred @ centred.T + _PRIOR_DOCUMENTS * _PRIOR_VARIANCE * np.eye(len(centred))
        self._covariance = scatter / (centred.shape[1] + _PRIOR_DOCUMENTS)

    def log_likelihood(self) -> float:
        return (
            0.0
            if self._eta is None
            else float((self._counts * log_softmax(self._eta, axis=0)).sum())
        )

    def result(self) -> Arrays:
        if self._held:
            return self._held
        assert self._eta is not None
        # The Dirichlet with the same moments, from which new documents start.
        shares = softmax(self._eta, axis=0)
        mean, square = shares.mean(axis=1), (shares**2).mean(axis=1)
        strength = (mean - square).sum() / max((square - mean**2).sum(), 1e-6)
        alike = np.maximum(mean * strength, SMALLEST)
        return {"mean": self._mean, "covariance": self._covariance, "dirichlet": alike}

    def _publish(self, rows: Floats) -> None:
        self._sampler.state[f"{self._node.name}_prior"] = prior_table(rows)
