"""From counts to the chance of a word given its parents (Capdevila 2019, section 9.1.2).

Counts are words x settings of the parents x (absent, present); parent j is bit j of a setting.
"""

from dataclasses import dataclass

import numpy as np

from topicsmith.likelihood.scores import Floats

SMOOTHINGS = ("backoff", "bayes", "markov")


@dataclass(frozen=True)
class Smoothing:
    method: str
    m: float  # imagined documents
    n0: float  # the documents at which back-off trusts a setting as much as the shorter one

    def log_odds(self, counts: Floats) -> Floats:
        """Words x settings."""
        if self.method == "backoff":
            chances = self._backed_off(counts)
        elif self.method == "bayes":
            chances = _m_estimate(counts, self.m)
        else:
            # Spreading m over every joint table makes them marginals of one distribution, so the
            # cliques' product over the separators' is a product of these conditionals.
            chances = _m_estimate(counts, self.m / counts.shape[1])
        return np.asarray(np.log(chances[..., 1] / chances[..., 0]))

    def _backed_off(self, counts: Floats) -> Floats:
        """Blend the estimate with that which ignores the last parent, and so on down to none."""
        estimate = _m_estimate(counts, self.m)
        if counts.shape[1] == 1:
            return estimate
        without, given = np.split(counts, 2, axis=1)
        shorter = np.tile(self._backed_off(without + given), (1, 2, 1))
        n = counts.sum(axis=2, keepdims=True)
        return np.asarray((n * estimate + self.n0 * shorter) / (n + self.n0))


def _m_estimate(counts: Floats, m: float) -> Floats:
    return np.asarray((counts + m / 2) / (counts.sum(axis=2, keepdims=True) + m))
