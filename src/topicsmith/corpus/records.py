"""JSON to a table: an object per line, or an array of objects."""

import json
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from topicsmith.corpus.frames import table_of, table_of_records
from topicsmith.corpus.roles import KNOWN_NAMES
from topicsmith.errors import DataError, listing

_SPACE = re.compile(r"\s*")


def json_table(text: str, label: str, first_line: int, by_line: bool) -> pl.DataFrame:
    """With `by_line`, a lone object is a record, and never a wrapper around the records."""
    values = list(_values(text, label, first_line))
    if len(values) == 1 and not (by_line and isinstance(values[0], dict)):
        if _is_by_column(values[0]):
            rows = dict.fromkeys(row for column in values[0].values() for row in column)
            return table_of((name, list(map(c.get, rows))) for name, c in values[0].items())
        values = _unwrapped(values[0], label)
    if not values:
        raise DataError(f"{label} is empty.")
    if all(isinstance(value, str | None) for value in values):
        return table_of([("text", values)])
    for number, value in enumerate(values, start=1):
        if not isinstance(value, dict):
            raise DataError(
                f'{label}, record {number}: expected an object, as in {{"text": "..."}}.'
            )
    return table_of_records(values)


def _values(text: str, label: str, first_line: int) -> Iterator[Any]:
    """Each value in turn, whether it takes one line or many."""
    decode, position = json.JSONDecoder(strict=False).raw_decode, 0
    while (position := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, position = decode(text, position)
        except (ValueError, RecursionError) as error:
            # A record that is cut short fails only on the next one's line.
            is_array = text[position] == "["
            line = text.count("\n", 0, getattr(error, "pos", 0) if is_array else position)
            raise DataError(f"{label}, line {line + first_line}: not valid JSON.") from error
        yield value


def _is_by_column(value: Any) -> bool:
    """pandas writes a frame as {column: {row: value}}."""
    columns = list(value.values()) if isinstance(value, dict) else []
    is_nested = bool(columns) and all(isinstance(column, dict) for column in columns)
    return is_nested and all(c.keys() == columns[0].keys() for c in columns) and "0" in columns[0]


def _unwrapped(value: Any, label: str) -> list[Any]:
    """The records of a file that is one value: an array, an object that holds one, or a record."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    arrays = [
        name
        for name, field in value.items()
        if isinstance(field, list) and field and all(isinstance(item, dict) for item in field)
    ]
    if not arrays or any(isinstance(value.get(name), str) for name in KNOWN_NAMES["text"]):
        return [value]
    if len(arrays) > 1:
        raise DataError(f"{label} holds several arrays of records: {listing(arrays)}. Save one.")
    return list(value[arrays[0]])
