"""A Polars or pandas frame, or a list of documents, to a table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

from topicsmith.corpus.series import as_series
from topicsmith.deferred import pl
from topicsmith.errors import DataError

_DEEPEST_FIELD = 2
_MOST_EMPTY_CELLS = 1_000_000


def is_frame(source: Any) -> bool:
    return isinstance(source, pl.DataFrame | pl.LazyFrame) or hasattr(source, "itertuples")


def as_table(source: Any) -> pl.DataFrame:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy().collect()
    if is_frame(source):
        return table_of(_pandas_columns(source))
    if isinstance(source, list) and source and all(isinstance(row, Mapping) for row in source):
        return table_of_records(source)
    return as_series("text", source).to_frame()


def table_of(columns: Iterable[tuple[str, Any]]) -> pl.DataFrame:
    table: dict[str, pl.Series] = {}
    for name, values in columns:
        name = name.encode(errors="replace").decode()
        while name in table:
            # The second still matches the same role, so that a repeated name is ambiguous.
            name += f" {len(table) + 1}" if f"{name} " in table else " "
        table[name] = as_series(name, values)
    return pl.DataFrame(table)


def table_of_records(records: list[Any]) -> pl.DataFrame:
    """An object inside a record gives a column per field, such as `user.name`."""
    return table_of(_fields(records, "", _DEEPEST_FIELD))


def _fields(records: list[Any], prefix: str, depth: int) -> Iterator[tuple[str, list[Any]]]:
    names = dict.fromkeys(chain.from_iterable(records))
    # Objects keyed by ids or words would otherwise make a column for each.
    if len(names) * len(records) > _MOST_EMPTY_CELLS + 100 * sum(map(len, records)):
        if not prefix:
            raise DataError(f"These records have {len(names):,} fields, and share hardly any.")
        return
    for name in names:
        values = [record.get(name) for record in records]
        yield f"{prefix}{name}", values
        if depth and isinstance(next((v for v in values if v is not None), None), dict):
            inner = [value if isinstance(value, dict) else {} for value in values]
            yield from _fields(inner, f"{prefix}{name}.", depth - 1)


def _pandas_columns(frame: Any) -> list[tuple[str, Any]]:
    """Without needing PyArrow. Rows go by position; an index with a name or times is a column."""
    columns = [(_flat(name), column) for name, column in frame.items()]
    taken = {name.casefold() for name, _ in columns}
    for number, name in enumerate(frame.index.names):
        level = frame.index.get_level_values(number)
        name = "timestamp" if name is None and level.dtype.kind == "M" else name
        if name is not None and _flat(name).casefold() not in taken:
            columns.append((_flat(name), level))
    return columns


def _flat(name: Any) -> str:
    return "_".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)
