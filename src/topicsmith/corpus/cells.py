"""Delimited text to a grid of cells, given its dialect."""

import csv
import io
from itertools import zip_longest
from typing import Any

import polars as pl

from topicsmith.errors import DataError

MOST_COLUMNS = 20_000
_MOST_PADDING = 20_000_000  # cells
_WIDEST_REGULAR = 200  # the pattern grows with the columns


def delimited_rows(
    text: str, label: str, dialect: dict[str, Any], first_line: int = 1
) -> pl.DataFrame:
    """Every cell is text. A row that is shorter than the others ends in nulls."""
    csv.field_size_limit(2**31 - 1)
    if width := regular_width(text, dialect):
        return _regular_rows(text, dialect, width)
    return _any_rows(text, label, dialect, first_line)


def check_width(text: str, label: str, separators: str) -> None:
    """Finding the dialect takes kilobytes for each cell of the widest row, so look first."""
    whole = pl.Series([text])
    if whole.str.split("\n").item().str.len_bytes().max() <= MOST_COLUMNS:
        return
    lines = whole.str.replace_all(r'"[^"]*"', "").str.split("\n").item()
    if any(lines.str.count_matches(s, literal=True).max() >= MOST_COLUMNS for s in separators):
        raise DataError(
            f"A row of {label} has over {MOST_COLUMNS:,} cells. Put cells that hold the separator "
            "in double quotes, or name the separator with --delimiter."
        )


def regular_width(text: str, dialect: dict[str, Any]) -> int | None:
    """The number of columns, if all rows have it and all quotes enclose cells or are doubled.

    Polars reads such text many times faster than `csv`, but elsewhere drops quotes silently.
    """
    separator, quote = dialect.get("delimiter"), dialect.get("quotechar", "")
    if not separator or dialect.get("escapechar") or not (separator + quote).isascii():
        return None
    s, q = ("".join(rf"\x{ord(mark):02x}" for mark in marks) for marks in (separator, quote))
    cell = rf"(?:[^{s}{q}\r\n]*|{q}(?:[^{q}]|{q}{q})*{q})" if quote else rf"[^{s}\r\n]*"
    width = len(next(csv.reader(io.StringIO(text[: 2**16], newline=""), **dialect), ()))
    if not 0 < width <= _WIDEST_REGULAR or separator in (quote, "\r", "\n"):
        return None
    row = rf"(?:{cell}(?:{s}{cell}){{{width - 1}}})?"
    return width if pl.Series([text]).str.contains(rf"\A{row}(?:\n{row})*\z").item() else None


def quote_joins_records(text: str, separator: str | None, quote: str) -> bool:
    """Would a mark that is often plain text, as in `'tis`, make one cell of several records?

    Lines are records if all have as many separators, and these are tabs or follow an id.
    """
    if quote == '"' and separator != "\t":
        return False
    width = regular_width(text, {"delimiter": separator, "quoting": csv.QUOTE_NONE})
    if not width or (width == 1 and quote == '"'):
        return False
    lines = list(filter(None, text.split("\n")))[1:]
    has_ids = all(any(map(str.isdigit, line.split(separator, 1)[0])) for line in lines)
    are_records = width == 1 or separator == "\t" or has_ids
    return are_records and any(line.count(quote) % 2 for line in lines)


def _regular_rows(text: str, dialect: dict[str, Any], width: int) -> pl.DataFrame:
    numbers = dialect["delimiter"].join(map(str, range(width)))
    return pl.read_csv(
        f"{numbers}\n{text}".encode(),
        separator=dialect["delimiter"],
        quote_char=dialect.get("quotechar"),
        infer_schema=False,
    ).fill_null("")


def _any_rows(text: str, label: str, dialect: dict[str, Any], first_line: int) -> pl.DataFrame:
    reader = csv.reader(io.StringIO(text), strict=True, **dialect)
    rows, row_ends_at = [], 0
    try:
        for row in reader:
            rows.append(tuple(row))  # which, unlike lists, the garbage collector stops visiting
            row_ends_at = reader.line_num
    except csv.Error as error:
        raise DataError(
            f"{label}, line {row_ends_at + first_line}: a quoted cell is not closed properly "
            f"({error}). A quote inside a quoted cell must be doubled."
        ) from error
    width = max(map(len, rows), default=0)
    if width > MOST_COLUMNS or width * len(rows) > _MOST_PADDING + 10 * len(text):
        raise DataError(
            f"A row of {label} has {width:,} cells: too many. Put cells that hold the separator "
            "in double quotes."
        )
    columns = enumerate(zip_longest(*rows))
    return pl.DataFrame([pl.Series(str(n), cells, dtype=pl.String) for n, cells in columns])
