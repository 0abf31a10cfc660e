"""Python sequences to Polars series, and columns to lists of entries."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, cast

import numpy as np
import polars as pl

from topicsmith.errors import DataError

_SEPARATORS = {"authors": r"[;|]|\s+and\s+|\s+&\s+", "tags": r"[;|,]"}


def as_series(name: str, values: Any) -> pl.Series:
    """Any one-dimensional collection; NaN and pandas' missing values become nulls."""
    if isinstance(values, pl.Series):
        return values.alias(name)
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise DataError(
            f"`{name}` must be a list with one item per document, not {type(values).__name__}."
        )
    if (present := getattr(values, "notna", None)) is not None:
        values = cast(Any, values).astype(object).where(present(), None)
    items = values.tolist() if hasattr(values, "tolist") else list(values)
    kinds = set(map(type, items))
    if kinds & {list, tuple, set, frozenset, np.ndarray}:
        return pl.Series(name, [_as_strings(item) for item in items], dtype=pl.List(pl.String))
    if float in kinds:
        items = [None if item != item else item for item in items]
    try:
        return pl.Series(name, items, dtype=pl.String if str in kinds else None)
    except (TypeError, OverflowError, UnicodeError, pl.exceptions.PolarsError):
        return pl.Series(name, [_as_string(item) for item in items], dtype=pl.String)


def is_list(series: pl.Series) -> bool:
    return isinstance(series.dtype, pl.List | pl.Array)


def as_text(series: pl.Series) -> pl.Series:
    try:
        return series.cast(pl.String).fill_null("")
    except pl.exceptions.PolarsError as error:
        raise DataError(f"`{series.name}` holds {series.dtype} values, not text.") from error


def as_entries(series: pl.Series) -> pl.Series:
    """A list per document: lists as they are, text split at `;` or `|`."""
    if is_list(series):
        return series.cast(pl.List(pl.String))
    separator = re.compile(_SEPARATORS.get(series.name, r"[;|]"))
    cells = [separator.split(cell) for cell in as_text(series).to_list()]
    if series.name == "authors":
        cells = [[name for entry in cell for name in _names(entry)] for cell in cells]
    return pl.Series(
        [[entry.strip() for entry in cell] for cell in cells], dtype=pl.List(pl.String)
    )


def _names(entry: str) -> list[str]:
    """Commas separate people, except in "Surname, Given"."""
    parts = [part for part in entry.split(",") if part.strip()]
    one_person = len(parts) == 2 and any(len(part.split()) == 1 for part in parts)
    return [entry] if one_person else parts


def _as_string(item: object) -> str | None:
    # Half an emoji (a lone surrogate) is common in truncated posts, and is not valid UTF-8.
    return None if item is None else str(item).encode(errors="replace").decode()


def _as_strings(item: Any) -> list[Any]:
    if isinstance(item, set | frozenset):
        item = sorted(item)
    if isinstance(item, list | tuple | np.ndarray):
        return [entry if type(entry) is str else _as_string(entry) for entry in item]
    return [] if item is None or item != item else [_as_string(item)]
