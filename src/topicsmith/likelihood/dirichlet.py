"""The likelihood of a sequence of tokens under LDA."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.likelihood.bags import Bags
from topicsmith.likelihood.scores import Floats, Outcome, Request, Scores
from topicsmith.likelihood.urn import METHODS, Urn, log_rising


@dataclass(frozen=True, eq=False)
class Admixture:
    """A document's shares are Dirichlet(alpha), and each token has a topic drawn from them."""

    phi: Floats  # topics x words; rows sum to one
    alpha: Floats

    methods = METHODS
    outcome = Outcome.SEQUENCE

    def log_likelihood(self, documents: Tokens, request: Request) -> Scores:
        bags = Bags.of(documents)
        sums = self._urn.log_sums(bags, request)
        return sums.plus(-log_rising(self.alpha.sum(), bags.lengths))

    def log_rarest(self, lengths: Offsets) -> Floats | float:
        """The least that one more token can add to the score of documents of these lengths."""
        if (least := self.phi.min()) > 0:
            return float(np.log(least))
        masses = self.alpha @ self.phi
        return np.asarray(np.log(masses[masses > 0].min() / (self.alpha.sum() + lengths)))

    @cached_property
    def _urn(self) -> Urn:
        return Urn(self.phi, self.alpha)
