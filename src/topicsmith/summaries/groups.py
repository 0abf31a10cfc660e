"""Mean topic shares by the values of a column, or by period."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.series import as_entries, as_text, is_list
from topicsmith.corpus.tokens import Tokens, offsets
from topicsmith.deferred import pl
from topicsmith.errors import DataError, TopicsmithError, listing
from topicsmith.notes import note

MAX_ROWS = 10_000_000

# Name: (Polars' interval, rough length in hours), shortest first.
PERIODS = {
    "hour": ("1h", 1),
    "day": ("1d", 24),
    "week": ("1w", 168),
    "month": ("1mo", 730),
    "quarter": ("1q", 2191),
    "year": ("1y", 8766),
    "decade": ("10y", 87_660),
}
_MOST_AUTOMATIC_PERIODS = 60


@dataclass(frozen=True)
class Groups:
    values: pl.Series  # one for each group, in order; named "group" or "period"
    members: Any  # sparse, documents x groups

    @classmethod
    def of_column(cls, column: pl.Series, has_entries: bool) -> Groups:
        """A group for each value. A document with a list is in the group of each entry."""
        if is_list(column) or (has_entries and column.dtype == pl.String):
            entries = Tokens.from_lists(as_entries(column))
            return cls(entries.vocabulary.alias("group"), entries.counts().sign())
        if column.dtype.is_float():
            column = column.fill_nan(None)
        elif not (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Enum)):
            column = as_text(column).str.strip_chars().replace("", None)
        values = column.drop_nulls().unique().sort()
        if values.dtype == pl.String:  # a text table holds its numbers as text
            numbers = values.cast(pl.Float64, strict=False)
            values = values if numbers.has_nulls() else values.gather(numbers.arg_sort())
        return cls._matching(column, values.alias("group"))

    @classmethod
    def of_periods(cls, times: pl.Series, period: str | None, n_topics: int) -> Groups:
        """A group for every period from the first time to the last, named by its start."""
        if not times.count():
            return cls._matching(times, times.clear().alias("period"))
        span = cast(datetime, times.max()) - cast(datetime, times.min())
        hours = span.total_seconds() / 3600
        period = period or _fitting_period(times, hours)
        interval, length = PERIODS[period]
        _refuse_huge(int(hours / length), n_topics, "Choose a longer period.")
        starts = times.dt.truncate(interval)
        first, last = cast(datetime, starts.min()), cast(datetime, starts.max())
        every = pl.datetime_range(first, last, interval, time_unit="us", eager=True)
        if period != "hour":
            starts, every = starts.dt.date(), every.dt.date()
        return cls._matching(starts, every.alias("period"))

    @classmethod
    def _matching(cls, column: pl.Series, values: pl.Series) -> Groups:
        numbered = values.to_frame("value").with_row_index()
        joined = column.to_frame("value").join(numbered, "value", "left", maintain_order="left")
        ids = joined["index"].drop_nulls().to_numpy().astype(np.int32)
        return cls(values, Tokens(ids, offsets(column.is_not_null().to_numpy()), values).counts())


def mean_shares(
    shares: Iterable[tuple[slice, NDArray[np.float64]]],
    groups: Groups,
    has_words: NDArray[np.bool_],
    n_topics: int,
) -> pl.DataFrame:
    """A row for each group and topic. A group with no document that has words has null shares."""
    kind, n_groups = groups.values.name, len(groups.values)
    if not n_groups:
        raise DataError("There is nothing to group by: the column is empty.")
    _refuse_huge(n_groups, n_topics, "Choose a column with fewer values.")
    counted = groups.members.multiply(has_words[:, None]).tocsr()
    totals, n_documents = np.zeros((n_groups, n_topics)), counted.sum(axis=0).astype(np.int64)
    for rows, block in shares:
        totals += counted[rows].T @ block
    if n_ungrouped := int((np.diff(groups.members.indptr) == 0).sum()):
        note(f"Left out {n_ungrouped:,} document(s) with no {kind}.")
    if n_wordless := int((~has_words).sum()):
        note(f"Left out {n_wordless:,} document(s) with no known word.")
    if len(empty := groups.values.filter(n_documents == 0)):
        note(f"No documents, so no shares, in {len(empty):,} {kind}(s): {listing(empty[:6], 5)}")
    group, topic = np.divmod(np.arange(totals.size), n_topics)
    table = {
        kind: groups.values.gather(group),
        "n_documents": n_documents[group],
        "topic": topic,
        "share": totals.ravel() / np.maximum(n_documents, 1)[group],
    }
    return pl.DataFrame(table).with_columns(pl.when(pl.col("n_documents") > 0).then("share"))


def _fitting_period(times: pl.Series, hours: float) -> str:
    """The shortest that makes a readable table, and is no finer than the times are."""
    exact = [
        p for p in ("day", "month", "year") if (times.dt.truncate(PERIODS[p][0]) == times).all()
    ]
    least = max([hours / _MOST_AUTOMATIC_PERIODS, *(PERIODS[period][1] for period in exact)])
    period = next((name for name, (_, length) in PERIODS.items() if length >= least), "decade")
    note(f"Grouping by {period}.")
    return period


def _refuse_huge(n_groups: int, n_topics: int, remedy: str) -> None:
    if n_groups * n_topics > MAX_ROWS:
        raise TopicsmithError(
            f"{n_groups:,} groups by {n_topics:,} topics is over {MAX_ROWS:,} rows. {remedy}"
        )
