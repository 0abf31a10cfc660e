"""What can be asked of a fitted topic model."""

import html
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsmith.api import results
from topicsmith.api.base import Arrays, Header, TextModel
from topicsmith.corpus.tokenizer import Tokenizer
from topicsmith.engine import saving
from topicsmith.engine.fitted import Fitted
from topicsmith.engine.inference import USE
from topicsmith.engine.priors import Floats
from topicsmith.errors import whole_number


@dataclass(eq=False, repr=False, kw_only=True)
class TopicModel(TextModel):
    """A model whose documents have shares of topics, each a distribution over words."""

    def transform(self, documents: Any) -> Floats:
        """Topic shares, documents x topics. A row depends on its own document alone."""
        fold_in = self._fit.fold_in
        encoded = self._fit.encoding.encode(self._new_corpus(documents))
        return fold_in.shares(fold_in.expected(encoded, self.n_jobs)[USE])

    def label(self, documents: Any) -> pl.DataFrame:
        """Each document's largest topic and its share; both null if it has no known word."""
        return results.label_table(self._fit, self._new_corpus(documents), self.n_jobs)

    def topics(self, n_words: int = 10) -> pl.DataFrame:
        """Each topic's number, its `size` as a share of all tokens, and its likeliest `words`."""
        return results.topic_table(self._fit, whole_number("n_words (--top)", n_words, 1))

    @property
    def vocabulary_(self) -> list[str]:
        return self._fit.encoding.words[self._emitter]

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
    def tokenizer_(self) -> Tokenizer:
        return self._fit.encoding.tokenizer

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        return np.array([f"topic{k}" for k in range(len(self._fit.fold_in.topics))], dtype=object)

    def _repr_html_(self) -> str:
        title = f"<code>{html.escape(repr(self))}</code>"
        if not self.__sklearn_is_fitted__():
            return f"<p>{title}, not fitted</p>"
        rows = "".join(
            f"<tr><td>{topic}</td><td>{size:.1%}</td>"
            f'<td style="text-align:left">{html.escape(" ".join(words))}</td></tr>'
            for topic, size, words in self.topics().iter_rows()
        )
        return (
            f"<p>{title}</p><table><tr><th>topic</th><th>size</th><th>words</th></tr>{rows}</table>"
        )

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
