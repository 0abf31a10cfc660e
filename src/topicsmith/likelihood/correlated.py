"""The likelihood of a sequence of tokens when the shares are logistic-normal.

The shares cannot be summed out, but the topics can. So the log-shares are annealed from a Gaussian
at their mode to their posterior, by Hamiltonian moves in the coordinates that whiten it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular
from threadpoolctl import threadpool_limits

from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.likelihood.bags import Bags
from topicsmith.likelihood.replicates import combine
from topicsmith.likelihood.running import Stop, pieces, score_stretches
from topicsmith.likelihood.scores import Floats, Outcome, Request, Scores, document_keys

_CHAINS, _DEFAULT_SAMPLES = 32, 1024
_LEAPS, _FIRST_STRIDE = 3, 0.8
_MOST_ROUNDS, _LARGEST_STEP = 25, 2.0


@dataclass(frozen=True, eq=False)
class Correlated:
    phi: Floats
    mean: Floats
    covariance: Floats

    methods = ("ais",)
    outcome = Outcome.SEQUENCE

    def log_rarest(self, lengths: Offsets) -> float:
        """The least that one more token can add to a document's log-likelihood."""
        return float(np.log(self.phi.min()))

    def log_likelihood(self, documents: Tokens, request: Request) -> Scores:
        bags, keys = Bags.of(documents), document_keys(documents, request.seed)
        n_steps = -(-(request.n_samples or _DEFAULT_SAMPLES) // _CHAINS)

        def one(row: int, stop: Stop) -> Scores:
            if not bags.lengths[row]:
                return Scores.exact(np.zeros(1))
            own, rng = bags.take(np.array([row])), np.random.default_rng(int(keys[row]) % 2**64)
            return self._anneal(self.phi.T[own.words], own.counts.astype(float), n_steps, rng, stop)

        def work(first: int, last: int, stop: Stop) -> Scores:
            return Scores.joined([one(row, stop) for row in range(first, last)])

        costs = n_steps * _LEAPS * (3e4 + 20.0 * len(self.mean) * np.diff(bags.starts))
        with threadpool_limits(1, "blas"):  # so that sums keep their order
            return score_stretches(work, costs, request.n_jobs)

    @cached_property
    def _precision(self) -> Floats:
        return np.asarray(np.linalg.inv(self.covariance), dtype=np.float64)

    def _log_joint(self, phi: Floats, counts: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        """For each row of `eta`: the log joint but for a constant, its gradient, and the shares."""
        shares = np.exp(eta - eta.max(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
        chances, centred = shares @ phi.T, eta - self.mean
        pull = centred @ self._precision
        slopes = shares * ((counts / chances) @ phi - counts.sum()) - pull
        return np.log(chances) @ counts - (centred * pull).sum(axis=1) / 2, slopes, shares

    def _mode(self, phi: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """Near the posterior's mode, and a curvature there that errs on the flat side."""
        eta = self.mean
        for _ in range(_MOST_ROUNDS):
            _, (slope,), (shares,) = self._log_joint(phi, counts, eta[None])
            curvature = self._precision + counts.sum() * (
                np.diag(shares) - np.outer(shares, shares)
            )
            step = cho_solve(cho_factor(curvature, check_finite=False), slope, check_finite=False)
            eta = eta + step / max(1, abs(step).max() / _LARGEST_STEP)
            if step @ slope < 1e-3:
                break
        # Half the information in the words, as too narrow a start would hide the tails.
        moves = phi * shares / (phi @ shares)[:, None] - shares
        return eta, self._precision + (moves.T * counts) @ moves / 2

    def _anneal(
        self, phi: Floats, counts: Floats, n_steps: int, rng: np.random.Generator, stop: Stop
    ) -> Scores:
        mode, curvature = self._mode(phi, counts)
        root = cholesky(curvature, lower=True)
        colour = solve_triangular(root, np.eye(len(root)), lower=True)

        def excess(x: Floats) -> tuple[Floats, Floats]:
            """log(joint / Gaussian), and its gradient."""
            values, slopes, _ = self._log_joint(phi, counts, mode + x @ colour)
            return values + (x * x).sum(axis=1) / 2, slopes @ colour.T + x

        x = rng.standard_normal((_CHAINS, len(mode)))
        (values, slopes), logs = excess(x), np.zeros(_CHAINS)
        for step, _ in enumerate(pieces(n_steps, 1, stop), 1):
            heat = (step / n_steps) ** 2
            logs += values * (2 * step - 1) / n_steps**2
            strides = _FIRST_STRIDE * len(mode) ** -0.125 * rng.uniform(0.3, 1, (_CHAINS, 1))
            y, speed, new_slopes = x, rng.standard_normal(x.shape), slopes
            gain = (x * x + speed * speed).sum(axis=1) / 2 - heat * values
            for _ in range(_LEAPS):
                speed = speed + strides / 2 * (heat * new_slopes - y)
                y = y + strides * speed
                new_values, new_slopes = excess(y)
                speed += strides / 2 * (heat * new_slopes - y)
            gain += heat * new_values - (y * y + speed * speed).sum(axis=1) / 2
            kept = gain > -rng.standard_exponential(_CHAINS)
            x[kept], values[kept], slopes[kept] = y[kept], new_values[kept], new_slopes[kept]
        volume = np.log(np.diag(root)).sum() + np.linalg.slogdet(self.covariance)[1] / 2
        return combine(logs[None] - volume, "ais")
