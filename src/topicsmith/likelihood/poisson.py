"""The likelihood of Poisson factor analysis, for counts (PFA) and for presence (BPFA)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.engine.special import gammaln
from topicsmith.likelihood.bags import Bags
from topicsmith.likelihood.scores import Floats, Outcome, Request, Scores
from topicsmith.likelihood.urn import METHODS, Urn


@dataclass(frozen=True, eq=False)
class GammaPoisson:
    """l_k ~ Gamma(r_k, p_k / (1 - p_k)), and word w occurs Poisson(sum_k l_k phi_kw) times."""

    phi: Floats  # topics x words; rows sum to one
    r: Floats
    p: Floats
    binary: bool = False  # only whether each word occurs is seen

    methods = METHODS

    @property
    def outcome(self) -> Outcome:
        return Outcome.PRESENCE if self.binary else Outcome.BAG

    def log_likelihood(self, documents: Tokens, request: Request) -> Scores:
        """Of each document's counts or, if `binary`, of its set of words."""
        bags = Bags.of(documents, self.binary)
        sums = self._urn.log_sums(bags, request)
        return sums.plus(self._log_empty - bags.total(gammaln(bags.counts + 1)))

    def log_rarest(self, lengths: Offsets) -> float:
        """The least that one more word can add to a document's log-likelihood."""
        rates = (self.r * self.p) @ self.phi
        return float(np.log(rates[rates > 0].min(initial=1.0)))

    def log_length(self, lengths: Offsets) -> Floats:
        """The log-probability that a document has each of these numbers of tokens."""
        # n P(n) = sum_k r_k u_k, where u_k becomes p_k (u_k + P(n - 1)) at each step.
        ratios, carried = np.ones(lengths.max(initial=0) + 1), np.zeros(len(self.r))
        for n in range(1, len(ratios)):
            carried = self.p * (carried + 1)  # in units of P(n - 1)
            ratios[n] = self.r @ carried / n
            carried /= ratios[n]
        return np.asarray(self._log_empty + np.cumsum(np.log(ratios))[lengths])

    @cached_property
    def _urn(self) -> Urn:
        return Urn(self.phi, self.r, self.p, self.binary)

    @property
    def _log_empty(self) -> float:
        return float(self.r @ np.log1p(-self.p))
