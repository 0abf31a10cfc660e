"""Python sequences to Polars series, and columns to lists of entries."""

from __future__ import annotations

import ast
import json
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, cast

import numpy as np

from topicsmith.corpus.names import spellings, split_people
from topicsmith.deferred import pl
from topicsmith.errors import DataError

_ROLES = {"authors": "authors", "author": "authors", "tags": "tags"}
_NUMPY_GAP = re.compile(r"""(?<=['"])\s+(?=['"])""")
_NAME_FIELDS = (
    *(("name",), ("displayname",), ("fullname",)),
    *(("given", "family"), ("first", "last"), ("firstname", "lastname")),
    *(("text",), ("rendered",)),
)


def as_series(name: str, values: Any) -> pl.Series:
    """Any one-dimensional collection; NaN and pandas' missing values become nulls."""
    if isinstance(values, pl.Series):
        return values.alias(name)
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise DataError(
            f"`{name}` must be a list with one item per document, not {type(values).__name__}."
        )
    if isinstance(values, np.ndarray) and values.dtype.kind == "M":
        return pl.Series(name, values.astype("datetime64[us]"))
    items = values.tolist() if hasattr(values, "tolist") else list(values)
    kinds = set(map(type, items))
    if missing := {kind for kind in kinds if kind.__name__ in ("NAType", "NaTType")}:
        items = [None if type(item) in missing else item for item in items]
        kinds -= missing
    if kinds & {list, tuple, set, frozenset, np.ndarray}:
        return pl.Series(name, [_as_strings(item) for item in items], dtype=pl.List(pl.String))
    if dict in kinds:  # a record stands for its name; Polars would spread all records' fields
        return pl.Series(name, list(map(_as_entry, items)), dtype=pl.String)
    if any(issubclass(kind, float | np.floating) for kind in kinds):
        items = [None if item != item else item for item in items]
    if bytes not in kinds:
        with suppress(TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            series = pl.Series(name, items, dtype=pl.String if str in kinds else None)
            if series.dtype != pl.Object:
                return series
    return pl.Series(name, [_as_string(item) for item in items], dtype=pl.String)


def is_list(series: pl.Series) -> bool:
    return isinstance(series.dtype, pl.List | pl.Array)


def as_text(series: pl.Series) -> pl.Series:
    if series.dtype == pl.String and not series.has_nulls():
        return series
    try:
        return series.cast(pl.String).fill_null("")
    except pl.exceptions.PolarsError as error:
        raise DataError(f"`{series.name}` holds {series.dtype} values, not text.") from error


def as_entries(series: pl.Series, known: Sequence[str] = ()) -> pl.Series:
    """A list per document: lists as they are, and text split as the column's name suggests.

    Each author or tag gets one spelling, which is the one in `known` if it is there.
    """
    role = _ROLES.get(series.name.casefold())
    lists = _string_lists(series) if is_list(series) else _split(as_text(series), role, known)
    if role is None:
        return lists
    seen = lists.explode(empty_as_null=False, keep_nulls=False).drop_nulls().alias("name")
    spelt = spellings(dict(seen.value_counts().iter_rows()), known)
    changed = {old: new for old, new in spelt.items() if old != new}
    return lists.list.eval(pl.element().replace(changed)) if changed else lists


def _string_lists(lists: pl.Series) -> pl.Series:
    inner = cast(pl.List, lists.dtype).inner
    if isinstance(inner, pl.Struct):
        return pl.Series(list(map(_as_strings, lists.to_list())), dtype=pl.List(pl.String))
    try:
        return lists.cast(pl.List(pl.String))
    except pl.exceptions.PolarsError as error:
        raise DataError(f"`{lists.name}` holds lists of {inner}, not of names.") from error


def _split(texts: pl.Series, role: str | None, known: Sequence[str]) -> pl.Series:
    cells = texts.to_list()
    printed = {cell: found for cell in set(cells) if (found := _printed_list(cell)) is not None}
    typed = set(cells) - printed.keys()
    if role == "authors":
        entries = split_people(typed, known)
    else:
        separator = re.compile(r"[;|,]" if role == "tags" else r"[;|]")
        entries = {cell: [entry.strip() for entry in separator.split(cell)] for cell in typed}
    entries |= printed
    return pl.Series([entries[cell] for cell in cells], dtype=pl.List(pl.String))


def _printed_list(cell: str) -> list[str] | None:
    """The entries of a list that was saved as text: JSON, or as Python or NumPy prints it."""
    cell = cell.strip()
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    try:
        return _as_strings(json.loads(cell))
    except (json.JSONDecodeError, RecursionError):
        pass
    try:
        with warnings.catch_warnings(action="ignore"):  # of stray backslashes
            return _as_strings(ast.literal_eval(_NUMPY_GAP.sub(",", cell)))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None


def _record_name(record: Mapping[str, Any]) -> object:
    """The name in a record such as {"name": "Ann Lee", "id": 7}."""
    fields = {re.sub(r"[\W_]", "", str(key)).casefold(): value for key, value in record.items()}
    for wanted in _NAME_FIELDS:
        if found := [str(fields[field]) for field in wanted if fields.get(field)]:
            return " ".join(found)
    return None if fields.keys() & chain(*_NAME_FIELDS) else record


def _as_string(item: object) -> str | None:
    if isinstance(item, bytes):
        return item.decode(errors="replace")
    # Half an emoji (a lone surrogate) is common in truncated posts, and is not valid UTF-8.
    return None if item is None else str(item).encode(errors="replace").decode()


def _as_entry(item: object) -> str | None:
    return _as_string(_record_name(item) if isinstance(item, Mapping) else item)


def _as_strings(item: Any) -> list[Any]:
    if isinstance(item, set | frozenset):
        item = sorted(item)
    if isinstance(item, list | tuple | np.ndarray):
        return [entry if type(entry) is str else _as_entry(entry) for entry in item]
    return [] if item is None or item != item else [_as_string(item)]
