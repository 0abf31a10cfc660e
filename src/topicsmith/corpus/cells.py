"""Delimited text to a grid of cells, given its dialect."""

from __future__ import annotations

import csv
import io
from itertools import zip_longest
from typing import Any

from topicsmith.corpus.lines import NEWLINE, as_array, as_lines
from topicsmith.deferred import pl
from topicsmith.errors import DataError
from topicsmith.numerics.declare import kernel
from topicsmith.numerics.masks import MASK_BITS, lowest_bit, within
from topicsmith.numerics.span import part, span

MOST_COLUMNS = 20_000
_MOST_PADDING = 20_000_000  # cells
_WIDEST_REGULAR = 200  # each column costs Polars as much as hundreds of cells
_RETURN, _NO_QUOTE = ord("\r"), 0xFE  # no byte of UTF-8 is that


def delimited_rows(
    text: str, label: str, dialect: dict[str, Any], first_line: int = 1, width: int | None = None
) -> pl.DataFrame:
    """Every cell is text. A row that is shorter than the others ends in nulls.

    `width` is the text's `regular_width`, if that is known.
    """
    if width := regular_width(text, dialect) if width is None else width:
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


def regular_width(text: str, dialect: dict[str, Any]) -> int:
    """The number of columns if all rows have it and all quotes enclose cells or are doubled; or 0.

    Polars reads such text many times faster than `csv`, but elsewhere drops quotes silently.
    """
    separator, quote = dialect.get("delimiter"), dialect.get("quotechar", "")
    if not separator or dialect.get("escapechar") or not (separator + quote).isascii():
        return 0
    if separator in (quote, "\r", "\n"):
        return 0
    content = text.encode()
    tail = as_array(as_lines([content[len(content) // MASK_BITS * MASK_BITS :]]))
    width = _regular_width(
        as_array(content), tail, ord(separator), ord(quote) if quote else _NO_QUOTE
    )
    return width if width <= _WIDEST_REGULAR else 0


@kernel
def _regular_width(content: Any, tail: Any, separator: int, quote: int) -> int:
    """`tail` is the content after its last whole block, and a newline."""
    width = n_cells = cell = row = 0  # the last two are where they start
    closed, is_open = -1, False  # the place after the last quote, and whether that opened a run
    for start in range(0, len(content) + 1, MASK_BITS):
        is_whole = start + MASK_BITS <= len(content)
        block = part(span(content), start, MASK_BITS) if is_whole else span(tail)
        marks = within(block, 0, separator, separator + 1) | within(block, 0, quote, quote + 1)
        marks |= within(block, 0, NEWLINE, NEWLINE + 1) | within(block, 0, _RETURN, _RETURN + 1)
        while marks:
            mark, at = block[lowest_bit(marks)], start + lowest_bit(marks)
            marks &= marks - 1
            if mark == quote:
                if not is_open and at != max(cell, closed):
                    return 0
                closed, is_open = at + 1, not is_open
            elif not is_open and at <= len(content):
                if mark == _RETURN or cell < closed < at:
                    return 0
                n_cells, cell = n_cells + 1, at + 1
                if mark == NEWLINE:
                    width = width or n_cells
                    if at == 0 or (at > row and n_cells != width):
                        return 0
                    n_cells, row = 0, at + 1
    return 0 if is_open else width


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
        empty_string_is_null=False,
    )


def _any_rows(text: str, label: str, dialect: dict[str, Any], first_line: int) -> pl.DataFrame:
    csv.field_size_limit(2**31 - 1)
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
