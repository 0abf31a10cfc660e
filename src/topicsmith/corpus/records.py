"""JSON to a table: an object per line, or an array of objects."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from topicsmith.corpus.frames import table_of, table_of_records
from topicsmith.corpus.roles import KNOWN_NAMES, plain
from topicsmith.deferred import pl
from topicsmith.errors import DataError, listing
from topicsmith.notes import note

_SPACE = re.compile(r"\s*")


def json_table(text: str, label: str, first_line: int, by_line: bool) -> pl.DataFrame:
    """With `by_line`, a lone object is a record, and never a wrapper around the records."""
    values = list(_values(text, label, first_line))
    if len(values) == 1 and not (by_line and isinstance(values[0], dict)):
        if columns := _columns(values[0]):
            return table_of(columns.items())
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


def _columns(value: Any) -> dict[str, list[Any]] | None:
    """Of a table saved by column: {column: {row: value}} as pandas does, or {column: [values]}."""
    if not isinstance(value, dict) or not value:
        return None
    first, columns = next(iter(value.values())), value.values()
    if all(isinstance(column, dict) and column.keys() == first.keys() for column in columns):
        is_table = "0" in first or (_names_text(value) and not _names_text(first))
        return {name: [c[row] for row in first] for name, c in value.items()} if is_table else None
    if all(isinstance(column, list) and len(column) == len(first) for column in columns):
        # One record's tokens have no spaces in them.
        has_prose = any(isinstance(x, str) and " " in x for column in columns for x in column)
        return value if has_prose else None
    return None


def _names_text(record: Any) -> bool:
    return isinstance(record, dict) and any(plain(name) in KNOWN_NAMES["text"] for name in record)


def _unwrapped(value: Any, label: str) -> list[Any]:
    """The records of a file that is one value: an array, an object that holds them, or one."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if value and not _names_text(value) and all(map(_names_text, value.values())):
        return list(value.values())  # keyed by row or id
    arrays = [
        name
        for name, field in value.items()
        if isinstance(field, list) and field and all(isinstance(item, dict) for item in field)
    ]
    if any(isinstance(value.get(name), str) for name in KNOWN_NAMES["text"]):
        # Its `message` or `description` may be about the records, or it may be the only record.
        arrays = [name for name in arrays if _names_text(value[name][0])]
        if len(arrays) == 1:
            note(f"Took the objects in `{arrays[0]}` as the records of {label}.")
    if not arrays:
        return [value]
    if len(arrays) > 1:
        raise DataError(f"{label} holds several arrays of records: {listing(arrays)}. Save one.")
    return list(value[arrays[0]])
