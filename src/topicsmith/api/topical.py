"""What can be asked of a fitted topic model."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self, cast

import polars as pl

from topicsmith.api import results
from topicsmith.api.base import Arrays, Header
from topicsmith.api.views import HasTopics
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.tokenizer import Tokenizer
from topicsmith.engine import saving
from topicsmith.engine.fitted import Fitted
from topicsmith.engine.inference import USE
from topicsmith.engine.priors import Floats


@dataclass(eq=False, repr=False, kw_only=True)
class TopicModel(HasTopics):
    """A model whose documents have shares of topics, each a distribution over words."""

    def transform(self, documents: Any) -> Floats:
        """Topic shares, documents x topics. A row depends on its own document alone."""
        return self._fit.fold_in.shares(self._use(self._new_corpus(documents)))

    def to_pyldavis(self, documents: Any) -> dict[str, Any]:
        """The keywords for `pyLDAvis.prepare`. Its page counts from 1, so shows topic 0 as 1.

        `documents` give the topics their sizes; those with no known word are left out.
        """
        corpus = self._new_corpus(documents)
        known = self._known(corpus, needed=True)
        shares = self.transform(corpus)[known.lengths > 0]
        return {
            "topic_term_dists": self.topic_word_,
            "doc_topic_dists": shares,
            "doc_lengths": known.lengths[known.lengths > 0],
            "vocab": self.vocabulary_,
            "term_frequency": known.word_counts(len(self.vocabulary_)),
            "sort_topics": False,
        }

    @property
    def vocabulary_(self) -> list[str]:
        return self._fit.encoding.words[self._emitter]

    @property
    def tokenizer_(self) -> Tokenizer:
        return self._fit.encoding.tokenizer

    @property
    def topic_word_(self) -> Floats:
        """Topics x words; rows sum to one."""
        return self._fit.parameters[self._emitter]

    @property
    def doc_topic_(self) -> Floats:
        """Training documents x topics; rows sum to one."""
        if self._doc_topic is None:
            self._doc_topic: Floats | None = self._fit.fold_in.shares(
                self._fit.training.expected[USE]
            )
        return self._doc_topic

    def _use(self, corpus: Corpus) -> Any:
        """Documents x topics, sparse: how many tokens each is expected to emit."""
        return self._fit.fold_in.expected(self._fit.encoding.encode(corpus), self.n_jobs)[USE]

    def _share_blocks(self, corpus: Corpus) -> Iterator[tuple[slice, Floats]]:
        fold_in = self._fit.fold_in
        for first, expected in fold_in.in_turn(self._fit.encoding.encode(corpus), self.n_jobs):
            use = expected[USE]
            for rows in self._runs(n_rows := use.shape[0]):
                shares = fold_in.shares(use if rows == slice(0, n_rows) else use[rows])
                yield slice(first + rows.start, first + rows.stop), shares

    def _topic_table(self, n_words: int) -> pl.DataFrame:
        return results.topic_table(self._fit, n_words)

    def _relevant_table(self, n_words: int, relevance: float) -> pl.DataFrame:
        return results.topic_table(self._fit, n_words, relevance)

    def _count_topics(self) -> int:
        return len(self._fit.fold_in.topics)

    def _adopt(self, learnt: Fitted) -> Self:
        self._doc_topic = None
        return super()._adopt(learnt)

    def _pack(self) -> tuple[Header, Arrays]:
        return saving.pack(self._fit)

    def _unpack(self, header: Header, arrays: Arrays) -> Self:
        return self._adopt(saving.unpack(header, arrays))

    @property
    def _fit(self) -> Fitted:
        return cast(Fitted, self._learnt)

    @property
    def _emitter(self) -> str:
        return self._fit.encoding.network.topic_node.name
