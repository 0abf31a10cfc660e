"""Held-out likelihood of a model that is a script."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from topicsmith.api.elsewhere import table_on
from topicsmith.api.given import GivenFit
from topicsmith.api.scoring import score_table
from topicsmith.api.topic_anomalies import TopicAnomalies
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.tokens import Offsets, Tokens, offsets, ranges
from topicsmith.deferred import pl
from topicsmith.engine.encoding import Documents
from topicsmith.errors import TopicsmithError
from topicsmith.likelihood.scores import Floats, Outcome, Request, Scores
from topicsmith.script.network import Family

if TYPE_CHECKING:
    from topicsmith.likelihood.structures import Scorer


class ScriptScoring(TopicAnomalies):
    """Scores the text by whichever methods the script's structure allows."""

    def completion(
        self,
        documents: Any,
        method: str = "auto",
        *,
        n_samples: int | None = None,
        client: Any = None,
    ) -> pl.DataFrame:
        """As `likelihood`, but of the second half of each document given its first.

        `n_tokens` and `n_unknown` count the second half, which has the odd token if there is one.
        """
        if client is not None:
            return table_on(
                client, self, "completion", documents, method=method, n_samples=n_samples
            )
        if self._outcome is not Outcome.SEQUENCE:
            raise TopicsmithError(
                f"Completion needs a model of a sequence of tokens; this {type(self).__name__} is "
                f"one of a document's {self._outcome}. Use the likelihood of whole documents."
            )
        corpus, request = self._new_corpus(documents), self._request(method, n_samples)
        lengths, whole = corpus.unpruned.lengths, self._encoded(corpus, self._known(corpus))
        n_seen = _leading(corpus.unpruned, lengths // 2).renumber(self._numbers(corpus)).lengths
        text = self._fit.encoding.network.text_loop
        halves = {v.name: _leading(whole.tokens[v.name], n_seen) for v in text.given}
        seen = self._score_text(replace(whole, tokens=whole.tokens | halves), request)
        n_unknown = whole.n_unknown - (lengths // 2 - n_seen)
        scores = self._score_text(whole, request).given(seen)
        scores = scores.plus(self._cost_of_unknown(n_unknown, lengths))
        return score_table(corpus, scores, lengths - lengths // 2, n_unknown)

    @property
    def _scorer(self) -> Scorer:
        from topicsmith.likelihood.structures import choose_scorer  # fitting never needs these

        fit = self._fit
        if getattr(self, "_scoring", (None,))[0] is not fit:
            self._scoring = (
                fit,
                choose_scorer(fit, fit.alpha if isinstance(fit, GivenFit) else None),
            )
        return self._scoring[1]

    @property
    def _outcome(self) -> Outcome:
        return self._scorer.outcome

    @property
    def _methods(self) -> tuple[str, ...]:
        return self._scorer.methods

    @property
    def _given(self) -> tuple[str, ...]:
        from topicsmith.likelihood.structures import given_columns

        return given_columns(self._fit.encoding.network)

    def _log_likelihood(self, corpus: Corpus, known: Tokens, request: Request) -> Scores:
        from topicsmith.likelihood.structures import Urned

        if isinstance(scorer := self._scorer, Urned):
            return scorer.log_likelihood(known, request)
        return self._score_text(self._encoded(corpus, known), request)

    def _encoded(self, corpus: Corpus, known: Tokens) -> Documents:
        """With every known word: fitting skips a text that has nothing to copy; scoring may not."""
        documents, text = self._fit.encoding.encode(corpus), self._fit.encoding.network.text_loop
        if any(draw.node.family is Family.COPY for draw in text.draws):
            return replace(documents, tokens=documents.tokens | {text.name: known})
        return documents

    def _score_text(self, documents: Documents, request: Request) -> Scores:
        from topicsmith.likelihood.structures import score_text

        return score_text(self._scorer, self._fit.encoding.network, documents, request)

    def _log_rarest(self, lengths: Offsets) -> Floats | float:
        return self._scorer.log_rarest(lengths)

    def _log_length(self, lengths: Offsets) -> Floats | None:
        from topicsmith.likelihood.poisson import GammaPoisson

        scorer = self._scorer
        return scorer.log_length(lengths) if isinstance(scorer, GammaPoisson) else None


def _leading(tokens: Tokens, lengths: Offsets) -> Tokens:
    return replace(
        tokens, ids=tokens.ids[ranges(tokens.starts[:-1], lengths)], starts=offsets(lengths)
    )
