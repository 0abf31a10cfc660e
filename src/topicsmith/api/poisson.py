"""Poisson factor analysis, of counts and of presence."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np

from topicsmith.api.base import Arrays, Header, seed_from
from topicsmith.api.binary import WordPrediction
from topicsmith.api.catalogue import shipped_script
from topicsmith.api.given import GivenFit, given_fit, unpack_given
from topicsmith.api.models import ShippedModel, Specification
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.tokens import Tokens
from topicsmith.engine.estimates import Estimates
from topicsmith.engine.fitted import Fitted
from topicsmith.engine.fold_in import FoldIn
from topicsmith.engine.priors import LARGEST, SMALLEST, Floats
from topicsmith.errors import one_of
from topicsmith.likelihood import checks
from topicsmith.script.check import read_network
from topicsmith.script.shapes import resolve

_FIXED, _UNIT_SHAPES, _LEARNT_SHAPES = _FORMS = "gamma-poisson", "beta-gamma", "beta-gamma-gamma"


@dataclass(eq=False, repr=False)
class _Factors(ShippedModel):
    n_topics: int = 20
    _: KW_ONLY
    form: str = _FIXED
    r: Any = None
    eta: float | None = None

    @classmethod
    def from_parameters(
        cls, phi: Any, r: Any, p: Any, vocabulary: Iterable[str] | None = None
    ) -> Self:
        """A fitted model with these topics (topics x words), and an `r` and a `p` for each.

        Without a `vocabulary` it takes count matrices, whose columns are those of `phi`.
        """
        phi = checks.distributions(phi)
        r, p = checks.positive("r", r, len(phi)), checks.chances("p", p, len(phi))
        sizes = np.clip(r * p / (1 - p), SMALLEST, LARGEST)
        model = cls(len(phi))
        return model._adopt(model._with_rates(given_fit(phi, sizes, vocabulary), r, p))

    @property
    def r_(self) -> Floats:
        """By topic, the shape of the Gamma that a document's rate is drawn from."""
        return self._fit.alpha if isinstance(self._fit, GivenFit) else self.priors_["r"]

    @property
    def p_(self) -> Floats:
        """By topic: that Gamma's scale is p / (1 - p)."""
        return self.coefficients_["theta"]["p"]

    def _script(self, corpus: Corpus | None) -> str:
        one_of("form", self.form, _FORMS)
        return shipped_script(("" if self.form == _FIXED else "beta-") + self.script_name)

    def _specification(self, corpus: Corpus | None) -> Specification:
        network, sizes, priors = super()._specification(corpus)
        if self.form == _UNIT_SHAPES and self.r is None:
            priors = {**priors, "r": 1.0}
        return network, sizes, priors

    def _with_rates(self, fit: GivenFit, r: Floats, p: Floats) -> GivenFit:
        """Given topics under this model's script, in place of LDA's."""
        network = read_network(self._script(None), f"{self.script_name}.nomm")
        encoding, old = replace(fit.encoding, network=network), fit.estimates
        shapes = resolve(network, {"n_topics": len(r)}, encoding.sizes(0))
        priors = {"r": np.clip(r, SMALLEST, LARGEST)[None], "eta": old.priors["beta"]}
        estimates = Estimates(shapes, priors, old.counts, {"theta": {"p": p}})
        return replace(fit, encoding=encoding, fold_in=FoldIn(estimates), alpha=r)

    def _pack(self) -> tuple[Header, Arrays]:
        if not isinstance(self._fit, GivenFit):
            return super()._pack()
        header, arrays = self._fit.pack()
        return header, arrays | {"given/p": self.p_}

    def _unpack(self, header: Header, arrays: Arrays) -> Self:
        if (fit := unpack_given(header, arrays)) is None:
            return super()._unpack(header, arrays)
        words = fit.encoding.words["phi"]
        return self._adopt(self.from_parameters(fit.phi, fit.alpha, arrays["given/p"], words)._fit)


class PFA(_Factors):
    """Poisson factor analysis (Canny 2004; Zhou et al. 2012).

    A document has a rate l_k ~ Gamma(r_k, p_k / (1 - p_k)) for each topic, and word w occurs in it
    Poisson(sum_k l_k phi_kw) times.

    Parameters
    ----------
    n_topics : int
        How many topics; under the two beta forms, the most that may be used.
    form : "gamma-poisson", "beta-gamma" or "beta-gamma-gamma"
        The beta forms learn the number of topics. "beta-gamma" fixes `r`, at 1 unless it is given.
    r : float, array of n_topics, or None
        The shapes of the rates. None learns one for each topic.
    eta : float or None
        The symmetric prior on a topic's words. None learns it.
    """

    script_name = "pfa"


class BPFA(WordPrediction, _Factors):
    """PFA that observes only which words are present (Zhou 2015). Its parameters are `PFA`'s."""

    script_name = "bpfa"

    def _adopt(self, learnt: Fitted) -> Self:
        self._odds: Any = None
        return super()._adopt(learnt)

    def _log_odds(self, present: Tokens, asked: Tokens) -> Floats:
        from topicsmith.poisson.odds import WordOdds  # fitting never needs it

        if self._odds is None:
            self._odds = WordOdds(self.topic_word_, self.r_, self.p_)
        odds: WordOdds = self._odds
        return odds.log_odds(present, asked, seed_from(self.random_state))
