"""What a model's topics say about a corpus: its typical documents, and its groups."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from topicsmith.api import naming
from topicsmith.api.views import HasTopics
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.series import as_series
from topicsmith.corpus.times import local_times
from topicsmith.deferred import pl
from topicsmith.errors import DataError, listing, one_of, whole_number
from topicsmith.notes import note
from topicsmith.summaries.groups import PERIODS, Groups, mean_shares
from topicsmith.summaries.typical import N_TOP_WORDS, typical_rows


class Summarising(HasTopics):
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
            self._known(corpus, needed=True),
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
        if period is not None:
            one_of("period (--period)", period, PERIODS)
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
