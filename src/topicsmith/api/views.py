"""Listing, naming and assigning the topics of a fitted model, whether or not it is a script."""

from __future__ import annotations

import html
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from topicsmith.api import naming
from topicsmith.api.base import Header, TextModel, row_table
from topicsmith.api.elsewhere import table_on
from topicsmith.api.inputs import training_corpus
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.tokens import Offsets, blocks
from topicsmith.deferred import pl
from topicsmith.errors import TopicsmithError, real_number, whole_number
from topicsmith.likelihood.scores import Floats

_CELLS_PER_BLOCK = 2**20
_SHORT_TEXT = 2**13  # characters


class HasTopics(TextModel):
    """A model with topics. A subclass gives `transform` and `_topic_table`."""

    _names: naming.Names

    @abstractmethod
    def transform(self, documents: Any) -> Floats:
        """Documents x topics: how much each has of each topic."""

    @abstractmethod
    def _topic_table(self, n_words: int) -> pl.DataFrame:
        """`topic`, `size` and `words`, then any further columns."""

    def _relevant_table(self, n_words: int, relevance: float) -> pl.DataFrame:
        raise TopicsmithError(f"A {type(self).__name__} cannot rank words by relevance.")

    def fit_transform(self, documents: Any, y: Any = None) -> Floats:
        corpus = training_corpus(documents)
        return self.fit(corpus).transform(corpus)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        return np.array([f"topic{k}" for k in range(self._count_topics())], dtype=object)

    def topics(self, n_words: int = 10, *, relevance: float = 1.0) -> pl.DataFrame:
        """Each topic's number, its `name` if any has one, its `size`, and its top `words`.

        Parameters
        ----------
        relevance : float
            1 ranks words by their probability in the topic, and 0 by that over their probability
            in the corpus. About 0.6 brings out what sets a topic apart.
        """
        from topicsmith.api.display import TopicTable

        n_words, relevance = checked_listing(n_words, relevance)
        if relevance == 1:
            return TopicTable(self._named(self._topic_table(n_words)))
        return TopicTable(self._named(self._relevant_table(n_words, relevance)))

    def _topic_rows(self, n_words: int = 10, relevance: float = 1.0) -> list[dict[str, Any]]:
        """The rows of `topics`, which a subclass may give without waiting for Polars."""
        return self.topics(n_words, relevance=relevance).to_dicts()

    def name_topics(self, names: Mapping[Any, str | None] | Iterable[str | None]) -> Self:
        """Name some topics, as in `{0: "sport"}`, or all from a list. None removes a name.

        Names are saved with the model and shown in its tables. `fit` forgets them.
        """
        n_topics = self._count_topics()
        self._names = naming.renamed(self._names, names, n_topics)
        return self

    @property
    def topic_names_(self) -> list[str | None]:
        return [self._names.get(topic) for topic in range(self._count_topics())]

    def label(self, documents: Any, *, client: Any = None) -> pl.DataFrame:
        """Each document's largest topic and its share; both null if it has no known word.

        With a Dask `client`, its workers share the documents, which may be a path or `Files`.
        """
        if client is not None:
            return table_on(client, self, "label", documents)
        is_one = type(documents) is list and len(documents) == 1 and type(documents[0]) is str
        if is_one and len(documents[0]) <= _SHORT_TEXT and (row := self._label_of(documents[0])):
            return self._named(pl.DataFrame([row]))
        corpus = self._new_corpus(documents)
        topic, probability = np.zeros(len(corpus), dtype=np.int64), np.zeros(len(corpus))
        share_blocks, n_unknown = self._shares_and_unknown(corpus)
        for rows, shares in share_blocks:
            topic[rows], probability[rows] = shares.argmax(axis=1), shares.max(axis=1)
        n_tokens = corpus.unpruned.lengths
        labels = {"topic": pl.Series(topic), "probability": pl.Series(probability)}
        if len(wordless := (n_tokens == n_unknown).nonzero()[0]):
            labels = {name: column.scatter(wordless, None) for name, column in labels.items()}
        return self._named(
            row_table(corpus, labels | {"n_tokens": n_tokens, "n_unknown": n_unknown})
        )

    def coherence(
        self,
        documents: Any,
        measure: str = "npmi",
        *,
        window: int | None = None,
        n_words: int = 10,
        relevance: float = 1.0,
    ) -> pl.DataFrame:
        """The table of `topics`, with the `coherence` of their words in these documents.

        It is null for a topic of fewer than two words. See `topicsmith.metrics.coherence`.
        """
        from topicsmith import metrics
        from topicsmith.api.display import TopicTable

        table = self.topics(whole_number("n_words (--top)", n_words, 2), relevance=relevance)
        scores = metrics.coherence(table, self._new_corpus(documents), measure, window=window)
        has_pairs = pl.col("words").list.len() > 1
        return TopicTable(table.with_columns(coherence=pl.when(has_pairs).then(pl.Series(scores))))

    def _repr_html_(self) -> str:
        title = f"<code>{html.escape(repr(self))}</code>"
        if not self.__sklearn_is_fitted__():
            return f"<p>{title}, not fitted</p>"
        table = self.topics().select(pl.col("^(topic|name|size|words)$"))
        head = "".join(f"<th>{name}</th>" for name in table.columns)
        rows = "".join(f"<tr>{''.join(map(_html_cell, row))}</tr>" for row in table.iter_rows())
        return f"<p>{title}</p><table><tr>{head}</tr>{rows}</table>"

    def _share_blocks(self, corpus: Corpus) -> Iterator[tuple[slice, Floats]]:
        """`transform` in runs of rows, so that no documents x topics array is needed."""
        cells = np.arange(len(corpus) + 1) * self._count_topics()
        for first, last in blocks(cells, _CELLS_PER_BLOCK):
            yield slice(first, last), self.transform(corpus[first:last])

    def _shares_and_unknown(self, corpus: Corpus) -> tuple[Iterator[tuple[slice, Floats]], Offsets]:
        """`_share_blocks`, and how many tokens of each document the model does not know."""
        return self._share_blocks(corpus), corpus.unpruned.lengths - self._known(corpus).lengths

    def _label_of(self, text: str) -> dict[str, Any] | None:
        """The row of `label` for a lone text, if it can be had without making a corpus."""
        return None

    def _count_topics(self) -> int:
        return len(self._topic_table(1))

    def _named(self, table: pl.DataFrame) -> pl.DataFrame:
        return naming.with_names(table, self._names)

    def _adopt(self, learnt: Any) -> Self:
        self._names = {}
        return super()._adopt(learnt)

    def _remarks(self) -> Header:
        return {"topic_names": self.topic_names_} if self._names else {}

    def _restore_remarks(self, header: Header) -> Self:
        return self.name_topics(header["topic_names"]) if "topic_names" in header else self


def _html_cell(value: Any) -> str:
    if isinstance(value, int | float):
        return f"<td>{value:.1%}</td>" if isinstance(value, float) else f"<td>{value}</td>"
    text = " ".join(value) if isinstance(value, list) else value or ""
    return f'<td style="text-align:left">{html.escape(text)}</td>'


def checked_listing(n_words: object, relevance: object) -> tuple[int, float]:
    n_words = whole_number("n_words (--top)", n_words, 1)
    return n_words, real_number("relevance (--relevance)", relevance, 0, 1)
