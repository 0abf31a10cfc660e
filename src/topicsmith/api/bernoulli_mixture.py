"""`topicsmith.BernoulliMixture`."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import polars as pl

from topicsmith.api.base import Arrays
from topicsmith.api.binary import BinaryModel
from topicsmith.api.latent import LatentModel
from topicsmith.binary.mixture import Mixture, fit_mixture
from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.deferred import special
from topicsmith.engine.priors import Floats
from topicsmith.errors import real_number


@dataclass(eq=False, repr=False, kw_only=True)
class BernoulliMixture(LatentModel, BinaryModel):
    """One topic for each document, given which its words are present independently.

    Parameters
    ----------
    smoothing : float
        How far a topic's words are drawn to their overall frequency, in occurrences of each.
    n_sweeps : int or None
        Passes of EM over the corpus. None stops on convergence.
    """

    smoothing: float = 0.3

    def check(self) -> None:
        super().check()
        real_number("smoothing", self.smoothing, 1e-6, 1e6)

    @property
    def weights_(self) -> Floats:
        """The probability of each topic."""
        return self._mixture.weights.copy()

    @property
    def means_(self) -> Floats:
        """Topics x words: the probability of being present."""
        return self._mixture.on.T.copy()

    @property
    def _mixture(self) -> Mixture:
        return cast(Mixture, self._parameters[0])

    def _train(self, tokens: Tokens, rng: np.random.Generator) -> tuple[Mixture, int]:
        self._refuse_large_table(tokens)
        n_topics, smoothing = int(self.n_topics), float(self.smoothing)
        return fit_mixture(tokens, n_topics, smoothing, self.n_sweeps, rng, self.n_jobs)

    def _restore(self, arrays: Arrays, n_words: int) -> Mixture:
        return Mixture.from_arrays(arrays, n_words)

    def _posteriors(self, tokens: Tokens) -> Floats:
        return self._mixture.posteriors(tokens)

    def _count_topics(self) -> int:
        return len(self._mixture.weights)

    def _topic_table(self, n_words: int) -> pl.DataFrame:
        mixture = self._mixture
        return self._table(mixture.weights, mixture.topic_words(self._lexicon.n_documents, n_words))

    def _log_likelihoods(self, tokens: Tokens) -> Floats:
        return self._mixture.log_likelihoods(tokens)

    def _log_odds(self, present: Tokens, asked: Tokens) -> Floats:
        return self._mixture.log_odds(present, asked)

    def _log_rarest(self, lengths: Offsets) -> float:
        return float(special.logit(self._mixture.on.min()))
