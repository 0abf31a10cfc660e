"""Rows of cells, from delimited text or a spreadsheet, to a table with a header."""

from __future__ import annotations

import csv
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from topicsmith.corpus.cells import check_width, quote_joins_records, regular_width
from topicsmith.corpus.frames import table_of
from topicsmith.corpus.margins import without_units
from topicsmith.corpus.packed import check_workbook
from topicsmith.corpus.roles import Named, is_header
from topicsmith.deferred import pl
from topicsmith.errors import DataError, did_you_mean, listing
from topicsmith.notes import note

# Further down, a cell that happens to read "text" is data, and the rows above it are records.
MOST_TITLE_ROWS = 20
_SEPARATORS = ",;|\t"
NO_SEPARATOR = "\x1f"  # for a table of one column


def header_separator(text: str, named: Named) -> str | None:
    """The only separator with which the text has a header, if there is just one.

    The cells' own commas and semicolons can outnumber it, and mislead a look at all rows.
    """
    lines = list(filter(str.strip, text[: 2**16].splitlines()))[: MOST_TITLE_ROWS + 1]

    def finds_header(separator: str, least_cells: int) -> bool:
        rows = (next(csv.reader([line], delimiter=separator)) for line in lines)
        return any(len(row) >= least_cells and is_header(row, named) for row in rows)

    found = [separator for separator in _SEPARATORS if finds_header(separator, 2)]
    if not found and finds_header(NO_SEPARATOR, 1):
        return NO_SEPARATOR
    return found[0] if len(found) == 1 else None


def sniff_dialect(
    text: str, label: str, delimiter: str | None
) -> tuple[dict[str, Any], int | None]:
    """For `csv.reader`; and the text's `regular_width`, if that was found on the way."""
    if delimiter is not None and len(delimiter) != 1:
        raise DataError(f"A delimiter is one character, not {delimiter!r}.")
    if delimiter and (width := _standard_width(text, delimiter)):
        dialect = _dialect(text, delimiter, '"' if '"' in text else None, None)
        return dialect, width if "quotechar" in dialect or '"' not in text else None
    check_width(text, label, delimiter or _SEPARATORS)
    import duckdb

    settings: dict[str, Any] = {"autoinstall_known_extensions": False}
    options = (
        "sample_size=-1, all_varchar=true, null_padding=true, comment='', max_line_size=$longest"
    )
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=settings) as database:
        copy = Path(folder, "table.csv")
        values = {"path": str(copy), "longest": max(copy.write_bytes(text.encode()), 2**16)}
        if delimiter:
            options, values["delimiter"] = f"{options}, delim=$delimiter", delimiter
        try:
            query = f"SELECT Delimiter, Quote, Escape FROM sniff_csv($path, {options})"
            found = database.execute(query, values).fetchall()[0]
        except duckdb.Error as error:
            raise DataError(
                f"Cannot tell how {label} is divided into cells: its rows differ in length, or a "
                "quote is not closed. Put cells that hold the separator in double quotes."
            ) from error
    return _dialect(text, *(mark if len(mark) == 1 else None for mark in found)), None


def _standard_width(text: str, delimiter: str) -> int:
    """0 unless it is as RFC 4180 says, with no sign of another kind of quoting."""
    # One character is found far sooner than two.
    doubtful = '"' not in text and "'" in text
    doubtful = doubtful and (text.startswith("'") or f"{delimiter}'" in text or "\n'" in text)
    return 0 if doubtful else regular_width(text, {"delimiter": delimiter, "quotechar": '"'})


def _dialect(
    text: str, separator: str | None, quote: str | None, escape: str | None
) -> dict[str, Any]:
    # Tab-separated text often has quotes as plain text.
    if quote_joins_records(text, separator, quote) if quote else separator == "\t":
        return {"delimiter": separator, "quoting": csv.QUOTE_NONE}
    escape = None if escape == quote else escape
    return {"delimiter": separator, "quotechar": quote or '"', "escapechar": escape}


def excel_rows(path: Path, sheet: str | None) -> pl.DataFrame:
    import fastexcel

    check_workbook(path)
    try:
        book = fastexcel.read_excel(path)
        names = book.sheet_names
        if sheet is not None and sheet not in names:
            raise DataError(f"{path} has no sheet `{sheet}`. Its sheets: {listing(names)}.")
        sheets = {
            name: book.load_sheet(name, header_row=None, dtypes="string")
            for name in ([sheet] if sheet else names)
        }
        filled = [name for name, cells in sheets.items() if cells.height]
        if len(filled) > 1:
            raise DataError(f"{path} has several sheets: {listing(filled)}. Choose with --sheet.")
        return sheets[filled[0]].to_polars().fill_null("") if filled else pl.DataFrame()
    except fastexcel.FastExcelError as error:
        raise DataError(f"{path} is not a spreadsheet that can be read, or is damaged.") from error


def to_table(
    cells: pl.DataFrame, label: str, named: Named, header: bool, is_start: bool = True
) -> pl.DataFrame:
    """Every cell is text, so ids keep their zeros and `NA` stays a word.

    Without `is_start`, the cells are a file's header and then a later stretch of its rows.
    """
    records = (
        cells if not cells.width or (filled := _any_filled(cells)).all() else cells.filter(filled)
    )
    if records.is_empty():
        raise DataError(f"{label} is empty.")
    names = [""] * records.width
    if header:
        first = records.head(MOST_TITLE_ROWS + 1).rows()
        rows = [[cell for cell in row if cell is not None] for row in first]
        position = header_position(rows, label, named)
        if position and is_start:
            note(f"Took the first {position} row(s) of {label} as a title above the header.")
        names, records = rows[position], records[position + 1 :]
        beyond = records[:, len(names) :]
        if beyond.width and len(too_long := _any_filled(beyond).arg_true()):
            n_cells = sum(cell is not None for cell in records.row(too_long[0]))
            raise DataError(
                f"{label}: record {too_long[0] + 1} has {n_cells} cells, but the header has "
                f"{len(names)}. Put cells that hold the separator in double quotes."
            )
        records = _without_nulls(records[:, : len(names)])
        records = without_units(records, label) if is_start else records
    elif records.width > 1 and 2 * records[:, 1].null_count() > len(records):
        raise DataError(
            f"Most rows of {label} have one cell, but some have more. Name its separator with "
            "--delimiter, or pass --format lines to take each line as a text."
        )
    names = [name.strip() or str(number) for number, name in enumerate(names, start=1)]
    return table_of(zip(names, _without_nulls(records).get_columns(), strict=True))


def _without_nulls(cells: pl.DataFrame) -> pl.DataFrame:
    return cells.fill_null("") if any(map(pl.Series.has_nulls, cells)) else cells


def _any_filled(cells: pl.DataFrame) -> pl.Series:
    filled = pl.repeat(False, len(cells), eager=True)
    for column in cells:
        if column.str.len_bytes().sum():
            filled |= (column.str.strip_chars() != "").fill_null(False)
            if filled.all():
                break
    return filled


def header_position(records: Sequence[Sequence[str]], label: str, named: Named) -> int:
    for position, row in enumerate(records[: MOST_TITLE_ROWS + 1]):
        if is_header(row, named) and not (position and _is_of_a_kind(row, records, named)):
            return position
    first = [cell.strip()[:30] for cell in records[0]]
    wanted = str(named.get("text", ""))
    cause = f"has no column `{wanted}`.{did_you_mean(wanted, first)}"
    if not wanted or wanted.isdigit():
        cause = "has no header with a column name that is known, such as `text`."
    raise DataError(
        f"{label} {cause} Its first row: {listing(first)}. Name the text column with "
        "--text NAME or, if there is no header, use --no-header --text NUMBER (from 1)."
    )


def _is_of_a_kind(row: Sequence[str], records: Sequence[Sequence[str]], named: Named) -> bool:
    """Does each known name recur in its column, as `comment` would in a column of types?"""
    others = [other for other in records if other != row]
    known = [(place, cell) for place, cell in enumerate(row) if is_header([cell], named)]
    return all(any(cell in other[place : place + 1] for other in others) for place, cell in known)
