"""The likelihood of Poisson factor analysis, for counts (PFA) and for presence (BPFA)."""

from dataclasses import dataclass

import numpy as np

from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.likelihood.scores import Floats, Request, Scores

METHODS = (
    "exact",
    "ais",
    "smc",
    "l2r",
    "l2r-sampled",
    "lb-vis",
    "ub-vis",
    "elbo",
    "eubo",
    "ds",
    "hm",
)


@dataclass(frozen=True, eq=False)
class GammaPoisson:
    """l_k ~ Gamma(r_k, p_k / (1 - p_k)), and word w occurs Poisson(sum_k l_k phi_kw) times."""

    phi: Floats  # topics x words; rows sum to one
    r: Floats
    p: Floats
    binary: bool = False  # only whether each word occurs is seen

    def log_likelihood(self, documents: Tokens, request: Request) -> Scores:
        """Of each document's counts or, if `binary`, of its set of words."""
        raise NotImplementedError

    def log_rarest(self, lengths: Offsets) -> float:
        """The least that one more word can add to a document's log-likelihood."""
        rates = (self.r * self.p) @ self.phi
        return float(np.log(rates[rates > 0].min(initial=1.0)))

    def log_length(self, lengths: Offsets) -> Floats:
        """The log-probability that a document has each of these numbers of tokens."""
        raise NotImplementedError
