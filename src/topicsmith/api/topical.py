"""What can be asked of a fitted topic model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from topicsmith.api import results
from topicsmith.api.base import Arrays, Header
from topicsmith.api.topic_report import Reporting
from topicsmith.api.views import checked_listing
from topicsmith.aside import aside
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.tokenizer import Tokenizer
from topicsmith.corpus.tokens import Offsets
from topicsmith.deferred import pl
from topicsmith.engine import saving
from topicsmith.engine.expected import USE
from topicsmith.engine.fitted import Fitted, LeftOut, Overview
from topicsmith.engine.priors import Floats
from topicsmith.report.charts import rounded
from topicsmith.report.topics import RELEVANCES, Topics


@dataclass(eq=False, repr=False, kw_only=True)
class TopicModel(Reporting):
    """A model whose documents have shares of topics, each a distribution over words."""

    _relevances = RELEVANCES

    def transform(self, documents: Any) -> Floats:
        """Topic shares, documents x topics. A row depends on its own document alone."""
        corpus = self._new_corpus(documents)
        shares = np.empty((len(corpus), self._count_topics()))
        for rows, block in self._share_blocks(corpus):
            shares[rows] = block
        return shares

    def predict(self, documents: Any) -> NDArray[Any]:
        """The number or class that the script's first response expects for each document."""
        return results.predictions(self._fit, self._new_corpus(documents), self.n_jobs)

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

    @property
    def parameters_(self) -> Mapping[str, Floats]:
        """By node: components x outcomes, with rows that sum to one."""
        return self._fit.parameters

    @property
    def assignments_(self) -> Mapping[str, NDArray[np.int32]]:
        """By sampled variable: its value in the last sweep, for each token in input order."""
        sampled = any(v.sampled for v in self._fit.encoding.network.variables.values())
        if sampled and not self._fit.training.assignments:
            raise AttributeError('Only inference "auto" or "gibbs", unpooled, leaves assignments_.')
        return self._fit.training.assignments

    @property
    def priors_(self) -> Mapping[str, Floats]:
        """By name: a vector over hidden outcomes or one number, with a first axis if grouped."""
        return results.named_priors(self._fit.estimates)

    @property
    def coefficients_(self) -> Mapping[str, Mapping[str, NDArray[Any]]]:
        """By node, for those that are not Dirichlet: its fitted arrays, by name."""
        return self._fit.estimates.fitted

    @property
    def entries_(self) -> Mapping[str, list[str]]:
        """By column other than the text: its entries, in the order that numbers them."""
        return results.named_entries(self._fit.encoding)

    @property
    def trace_(self) -> pl.DataFrame:
        """Per token, by sweep: the `log_joint` of tokens and hidden values, and vb's `bound`."""
        trace = self._fit.trace
        bound = {"bound": trace.bound} if trace.bound else {}
        return pl.DataFrame({"sweep": trace.sweeps, "log_joint": trace.log_joint} | bound)

    @property
    def inference_(self) -> str:
        """The method that finished the fit: "gibbs", "cvb0" or "vb"."""
        return self._fit.trace.inference

    @property
    def n_sweeps_(self) -> int:
        return self._fit.trace.sweeps[-1]

    def _share_blocks(self, corpus: Corpus) -> Iterator[tuple[slice, Floats]]:
        return self._shares_and_unknown(corpus)[0]

    def _shares_and_unknown(self, corpus: Corpus) -> tuple[Iterator[tuple[slice, Floats]], Offsets]:
        documents = self._fit.encoding.encode(corpus)
        return self._fit.fold_in.share_blocks(documents, self.n_jobs), documents.n_unknown

    def _label_of(self, text: str) -> dict[str, Any] | None:
        fit = self._fit
        words, numbers = fit.encoding.tokenizer.words(text), fit.encoding.word_numbers
        known = [numbers[word] for word in words if word in numbers]
        if not known or (shares := fit.fold_in.shares_of_words(known)) is None:
            return None
        return {
            "row": 0,
            "topic": (topic := int(shares.argmax())),
            "probability": shares.item(topic),
            "n_tokens": len(words),
            "n_unknown": len(words) - len(known),
        }

    def _topic_table(self, n_words: int) -> pl.DataFrame:
        return results.topic_table(self._fit, n_words)

    def _relevant_table(self, n_words: int, relevance: float) -> pl.DataFrame:
        return results.topic_table(self._fit, n_words, relevance)

    def _topic_rows(self, n_words: int = 10, relevance: float = 1.0) -> list[dict[str, Any]]:
        sizes, words = results.sizes_and_words(self._fit, *checked_listing(n_words, relevance))
        names = [{"name": name} if self._names else {} for name in self.topic_names_]
        return [
            {"topic": topic, **names[topic], "size": size, "words": words[topic]}
            for topic, size in enumerate(sizes.tolist())
        ]

    def _describe(self, shown: Topics) -> None:
        from topicsmith.explanation.diagram import diagram  # fitting never needs it

        chances, columns = self.topic_word_, self._word_numbers
        overall = self.topics(1)["size"].to_numpy() @ chances
        for topic in shown.topics:
            for word in topic.words:
                own = topic.size * chances[topic.number, columns[word]]
                topic.uses[word] = rounded([own, overall[columns[word]]])
        numbers = [topic.number for topic in shown.topics]
        shown.likeness = aside(chances.size, _likeness, chances, numbers)
        shown.trace, shown.diagram = self.trace_, diagram(self._fit.encoding.network)

    def _count_topics(self) -> int:
        return len(self._fit.fold_in.topics)

    def _adopt(self, learnt: Fitted) -> Self:
        self._doc_topic = None
        return super()._adopt(learnt)

    def _without_documents(self, with_overview: bool) -> Self:
        overview = self._fit.training.overview if with_overview else Overview({}, np.zeros(0))
        bare = copy(self)._adopt(replace(self._fit, training=LeftOut(overview)))
        return bare.name_topics(self._names)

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


def _likeness(topic_word: Any, numbers: Any) -> Any:
    """Bhattacharyya's coefficient, for each two of these topics."""
    roots = np.sqrt(topic_word[numbers], dtype=np.float32)
    return roots @ roots.T
