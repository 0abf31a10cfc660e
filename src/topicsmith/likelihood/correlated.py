"""Shares that are logistic-normal.

The shares cannot be summed out, but the topics can. So the log-shares are annealed from a Gaussian
at their mode to their posterior, by Hamiltonian moves in the coordinates that whiten it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular

from topicsmith.likelihood.running import Stop, pieces
from topicsmith.likelihood.scores import Floats

_LEAPS, _FIRST_STRIDE = 3, 0.8
_MOST_ROUNDS, _LARGEST_STEP = 25, 2.0


class Effort(NamedTuple):
    n_chains: int
    n_steps: int


class Annealed(NamedTuple):
    """For each chain."""

    logs: Floats  # of an unbiased estimate of the tokens' probability
    likelihoods: Floats  # the log-probability of the tokens, given its last shares
    rows: dict[str, Floats]  # those `shares`, and what they are made from


@dataclass(frozen=True, eq=False)
class Correlated:
    mean: Floats
    covariance: Floats

    @cached_property
    def precision(self) -> Floats:
        return np.asarray(np.linalg.inv(self.covariance), dtype=np.float64)

    @cached_property
    def root(self) -> Floats:
        return np.ascontiguousarray(cholesky(self.covariance, lower=True))

    @cached_property
    def unshifted(self) -> Floats:
        """The precision with a common shift, which changes no share, summed out."""
        along = self.precision.sum(axis=1)
        return np.asarray(self.precision - np.outer(along, along) / along.sum())

    def _log_joint(self, phi: Floats, counts: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        """For each row of `eta`: the log joint but for a constant, its gradient, and the shares."""
        shares = np.exp(eta - eta.max(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
        chances, centred = shares @ phi.T, eta - self.mean
        pull = centred @ self.precision
        slopes = shares * ((counts / chances) @ phi - counts.sum()) - pull
        return np.log(chances) @ counts - (centred * pull).sum(axis=1) / 2, slopes, shares

    def _mode(self, phi: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """Near the posterior's mode, and a curvature there that errs on the flat side."""
        eta = self.mean
        for _ in range(_MOST_ROUNDS):
            _, (slope,), (shares,) = self._log_joint(phi, counts, eta[None])
            curvature = self.precision + counts.sum() * (np.diag(shares) - np.outer(shares, shares))
            step = cho_solve(cho_factor(curvature, check_finite=False), slope, check_finite=False)
            eta = eta + step / max(1, abs(step).max() / _LARGEST_STEP)
            if step @ slope < 1e-3:
                break
        # Half the information in the words, as too narrow a start would hide the tails.
        moves = phi * shares / (phi @ shares)[:, None] - shares
        return eta, self.precision + (moves.T * counts) @ moves / 2

    def anneal(
        self, phi: Floats, counts: Floats, effort: Effort, rng: np.random.Generator, stop: Stop
    ) -> Annealed:
        """`phi` is kinds of token x values, and `counts` says how many there are of each."""
        n_chains, n_steps = effort
        mode, curvature = self._mode(phi, counts)
        root = cholesky(curvature, lower=True)
        colour = solve_triangular(root, np.eye(len(root)), lower=True)

        def excess(x: Floats) -> tuple[Floats, Floats]:
            """log(joint / Gaussian), and its gradient."""
            values, slopes, _ = self._log_joint(phi, counts, mode + x @ colour)
            return values + (x * x).sum(axis=1) / 2, slopes @ colour.T + x

        x = rng.standard_normal((n_chains, len(mode)))
        (values, slopes), logs = excess(x), np.zeros(n_chains)
        for step, _ in enumerate(pieces(n_steps, 1, stop), 1):
            heat = (step / n_steps) ** 2
            logs += values * (2 * step - 1) / n_steps**2
            strides = _FIRST_STRIDE * len(mode) ** -0.125 * rng.uniform(0.3, 1, (n_chains, 1))
            y, speed, new_slopes = x, rng.standard_normal(x.shape), slopes
            gain = (x * x + speed * speed).sum(axis=1) / 2 - heat * values
            for _ in range(_LEAPS):
                speed = speed + strides / 2 * (heat * new_slopes - y)
                y = y + strides * speed
                new_values, new_slopes = excess(y)
                speed += strides / 2 * (heat * new_slopes - y)
            gain += heat * new_values - (y * y + speed * speed).sum(axis=1) / 2
            kept = gain > -rng.standard_exponential(n_chains)
            x[kept], values[kept], slopes[kept] = y[kept], new_values[kept], new_slopes[kept]
        volume = np.log(np.diag(root)).sum() + np.linalg.slogdet(self.covariance)[1] / 2
        shares = self._log_joint(phi, counts, logits := mode + x @ colour)[2]
        rows = {"shares": shares, "logits": logits}
        return Annealed(logs - volume, np.log(shares @ phi.T) @ counts, rows)
