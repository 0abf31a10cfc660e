"""Restricted Boltzmann machines, over sets of words and over counts."""

from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np
import polars as pl

from topicsmith.api.base import Arrays
from topicsmith.api.binary import BinaryModel
from topicsmith.api.latent import LatentModel
from topicsmith.binary.boltzmann.fitted import FittedMachine, fit_machine
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.engine.priors import Floats
from topicsmith.engine.special import log_expit
from topicsmith.likelihood.scores import Outcome, Request, Scores


@dataclass(eq=False, repr=False, kw_only=True)
class BoltzmannMachine(LatentModel):
    """Topics that are independent given a document, and words given the topics."""

    _counts: ClassVar[bool]

    @property
    def components_(self) -> Floats:
        """Topics x words: the weights."""
        return self._fit.machine.weights.T.copy()

    @property
    def intercept_visible_(self) -> Floats:
        return self._fit.machine.word_bias.copy()

    @property
    def intercept_hidden_(self) -> Floats:
        return self._fit.machine.unit_bias.copy()

    @property
    def _fit(self) -> FittedMachine:
        return cast(FittedMachine, self._parameters[0])

    @property
    def _methods(self) -> tuple[str, ...]:
        return ("exact", "ais")

    def _train(self, tokens: Tokens, rng: np.random.Generator) -> tuple[FittedMachine, int]:
        self._refuse_large_table(tokens)
        n_units = int(self.n_topics)
        return fit_machine(tokens, n_units, self._counts, self.n_sweeps, rng, self.n_jobs)

    def _restore(self, arrays: Arrays, n_words: int) -> FittedMachine:
        return FittedMachine.from_arrays(arrays, n_words, self._counts)

    def _posteriors(self, tokens: Tokens) -> Floats:
        return self._fit.machine.posteriors(tokens)

    def _count_topics(self) -> int:
        return len(self._fit.sizes)

    def _topic_table(self, n_words: int) -> pl.DataFrame:
        share = self._lexicon.document_frequency / self._lexicon.n_documents
        return self._table(self._fit.sizes, self._fit.topic_words(share, n_words))

    def _log_likelihoods(self, tokens: Tokens) -> Floats:
        """Not yet normalised."""
        return self._fit.machine.log_unnormalised(tokens)

    def _log_likelihood(self, corpus: Corpus, known: Tokens, request: Request) -> Scores:
        values = super()._log_likelihood(corpus, known, request).values
        return self._fit.normaliser.scores(values, self._fit.machine.scales(known), request)

    def _log_rarest(self, lengths: Offsets) -> float:
        return self._fit.machine.log_rarest()


@dataclass(eq=False, repr=False, kw_only=True)
class RBM(BoltzmannMachine, BinaryModel):
    """A restricted Boltzmann machine over the words present, with a binary unit for each topic.

    Parameters
    ----------
    n_sweeps : int or None
        Passes of contrastive divergence over the corpus. None makes about 1,000 updates.
    """

    _counts: ClassVar[bool] = False

    def _log_odds(self, present: Tokens, asked: Tokens) -> Floats:
        return self._fit.machine.log_odds(present, asked)


@dataclass(eq=False, repr=False, kw_only=True)
class ReplicatedSoftmax(BoltzmannMachine):
    """A restricted Boltzmann machine over counts: the topics that are on weigh every token.

    Parameters
    ----------
    n_sweeps : int or None
        Passes of contrastive divergence over the corpus. None makes about 1,000 updates.
    """

    _counts: ClassVar[bool] = True

    @property
    def _outcome(self) -> Outcome:
        return Outcome.SEQUENCE

    def _log_chances(self, corpus: Corpus, known: Tokens, mean_length: float) -> Floats:
        """That a text of the usual length has each word, given the other words."""
        gains = self._by_block(self._fit.machine.log_gains, known, "Predicting")
        return np.asarray(log_expit(gains - self._fit.log_step(mean_length) + np.log(mean_length)))
