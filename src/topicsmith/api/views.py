"""Ways of looking at the topics of a fitted model, whether or not it is a script."""

import html
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsmith import metrics
from topicsmith.api import naming
from topicsmith.api.base import Header, TextModel
from topicsmith.api.elsewhere import table_on
from topicsmith.api.inputs import training_corpus
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.series import as_series
from topicsmith.corpus.times import local_times
from topicsmith.corpus.tokens import blocks
from topicsmith.errors import DataError, TopicsmithError, listing, whole_number
from topicsmith.notes import note
from topicsmith.summaries.groups import PERIODS, Groups, mean_shares
from topicsmith.summaries.typical import N_TOP_WORDS, typical_rows

if TYPE_CHECKING:
    from topicsmith.report.page import Page

Floats = NDArray[np.float64]

_CELLS_PER_BLOCK = 2**20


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
        n_words = whole_number("n_words (--top)", n_words, 1)
        if not isinstance(relevance, Real) or not 0 <= relevance <= 1:
            raise TopicsmithError(f"relevance (--relevance) is from 0 to 1, not {relevance!r}.")
        if relevance == 1:
            return self._named(self._topic_table(n_words))
        return self._named(self._relevant_table(n_words, relevance))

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
        corpus = self._new_corpus(documents)
        topic, probability = np.zeros(len(corpus), dtype=np.int64), np.zeros(len(corpus))
        for rows, shares in self._share_blocks(corpus):
            topic[rows], probability[rows] = shares.argmax(axis=1), shares.max(axis=1)
        n_tokens, n_known = corpus.unpruned.lengths, self._known(corpus).lengths
        table = pl.DataFrame(
            {
                "row": np.arange(len(corpus)),
                **({"id": corpus.columns["id"]} if "id" in corpus.columns else {}),
                "topic": topic,
                "probability": probability,
                "n_tokens": n_tokens,
                "n_unknown": n_tokens - n_known,
            }
        )
        if not n_known.all():
            labelled = pl.when(pl.Series(n_known > 0))
            table = table.with_columns(labelled.then(pl.col("topic", "probability")))
        return self._named(table)

    def typical_documents(
        self, documents: Any, n_documents: int = 3, *, topic: int | str | None = None
    ) -> pl.DataFrame:
        """The documents that best show each topic, or one, best first and without near copies."""
        n_documents = whole_number("n_documents (--top)", n_documents, 1)
        topics = self._topic_table(N_TOP_WORDS)
        wanted = list(range(len(topics)))
        if topic is not None:
            wanted = [naming.topic_number(topic, self._names, len(topics))]
        corpus = self._new_corpus(documents)
        top_words = [
            [self._word_numbers[word] for word in words] for words in topics["words"].to_list()
        ]
        table = typical_rows(
            self._share_blocks(corpus),
            self._known(corpus, needed=True).counts(),
            [words if number in wanted else [] for number, words in enumerate(top_words)],
            topics["size"].to_numpy(),
            n_documents,
        )
        if lacking := sorted(set(wanted) - set(table["topic"])):
            note(f"No document is typical of topic(s) {listing(lacking)}.")
        shown = _recognisable(corpus[table["row"].to_numpy()])
        return self._named(table.with_columns(**shown))

    def shares_by(
        self,
        documents: Any,
        column: str | Iterable[Any] = "time",
        period: str | None = None,
        *,
        time_zone: str | None = None,
        date_order: str | None = None,
    ) -> pl.DataFrame:
        """Each topic's mean `share` of the documents in each `group` or `period`.

        Parameters
        ----------
        column : str, or a value for each document
            What to group by. A document with a list counts once for each of its entries.
        period : "hour", "day", "week", "month", "quarter", "year", "decade" or None
            Read the column as times. None chooses one for a column that is known to hold them.
        time_zone : str or None
            Where days begin, such as "Europe/Paris"; by default the column's own zone, or UTC.
        date_order : "dmy", "mdy" or None
            How to read dates like 03/04/2024, if none of them tells.
        """
        if period not in (None, *PERIODS):
            raise TopicsmithError(
                f"period (--period) is one of {listing(PERIODS)}; not {period!r}."
            )
        corpus, n_topics = self._new_corpus(documents), self._count_topics()
        has_words = self._known(corpus, needed=True).lengths > 0
        values = _grouping_column(corpus, column)
        temporal = values.name == "time" or values.dtype in (pl.Date, pl.Datetime)
        if temporal or period or time_zone or date_order:
            date_order = date_order or corpus.date_order
            times = local_times(values.alias(_called(column)), time_zone, date_order)
            groups = Groups.of_periods(times, period, n_topics)
        else:
            groups = Groups.of_column(values, has_entries=values.name in ("authors", "tags"))
        return self._named(mean_shares(self._share_blocks(corpus), groups, has_words, n_topics))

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
        table = self.topics(whole_number("n_words (--top)", n_words, 2), relevance=relevance)
        scores = metrics.coherence(table, self._new_corpus(documents), measure, window=window)
        return table.with_columns(
            coherence=pl.when(pl.col("words").list.len() > 1).then(pl.Series(scores))
        )

    def report(
        self,
        documents: Any = None,
        *,
        title: str = "Topics",
        excerpts: bool = True,
        by: str | None = None,
        period: str | None = None,
        time_zone: str | None = None,
        date_order: str | None = None,
    ) -> "Page":
        """A page for exploring the model, to `save` or show in a notebook, with its `figures`.

        Parameters
        ----------
        documents : optional
            For the topics' coherence, typical documents and shares.
        excerpts : bool
            False leaves out every document's text and title.
        by, period, time_zone, date_order
            As in `shares_by`. By default shares are over time, if the documents have times.
        """
        from topicsmith.api.reporting import model_report

        timing = {"period": period, "time_zone": time_zone, "date_order": date_order}
        return model_report(self, documents, title, excerpts, by, **timing)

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
        return ((rows, self.transform(corpus[rows])) for rows in self._runs(len(corpus)))

    def _runs(self, n_documents: int) -> Iterator[slice]:
        cells = np.arange(n_documents + 1) * self._count_topics()
        return (slice(first, last) for first, last in blocks(cells, _CELLS_PER_BLOCK))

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


def _called(column: object) -> str:
    return column if isinstance(column, str) else "column"


def _grouping_column(corpus: Corpus, column: Any) -> pl.Series:
    """The column, named by its role if it has one: `created_at` may be the corpus's `time`."""
    if not isinstance(column, str):
        return corpus.with_columns({"column": as_series("column", column)}).column("column")
    if (values := corpus.find_column(column)) is None:
        raise DataError(f"Choose a column to group by (--by): {corpus.lacks(column)}")
    roles = (role for role in ("time", "authors", "tags") if role in corpus.columns)
    return values.alias(
        next((r for r in roles if corpus.columns[r].equals(values)), column.lower())
    )


def _recognisable(corpus: Corpus) -> dict[str, pl.Series]:
    """The id, title and text of each document; its tokens, if it came without a text."""
    texts = corpus.texts
    if texts is None:
        texts = pl.Series(map(" ".join, corpus.token_lists()), dtype=pl.String)
    return {n: corpus.columns[n] for n in ("id", "title") if n in corpus.columns} | {"text": texts}


def _html_cell(value: Any) -> str:
    if isinstance(value, int | float):
        return f"<td>{value:.1%}</td>" if isinstance(value, float) else f"<td>{value}</td>"
    text = " ".join(value) if isinstance(value, list) else value or ""
    return f'<td style="text-align:left">{html.escape(text)}</td>'
