"""Rows of cells, from delimited text or a spreadsheet, to a table with a header."""

import csv
import io
import tempfile
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import polars as pl

from topicsmith.corpus.packed import check_workbook
from topicsmith.corpus.roles import Named, is_header
from topicsmith.errors import DataError, did_you_mean, listing
from topicsmith.notes import note

Rows = list[Sequence[str]]

# Further down, a cell that happens to read "text" is data, and the rows above it are records.
_MOST_TITLE_ROWS = 20


def delimited_rows(text: str, label: str, dialect: dict[str, Any], first_line: int = 1) -> Rows:
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(io.StringIO(text), strict=True, **dialect)
    rows: Rows = []
    row_ends_at = 0
    try:
        for row in reader:
            rows.append(row)
            row_ends_at = reader.line_num
    except csv.Error as error:
        raise DataError(
            f"{label}, line {row_ends_at + first_line}: a quoted cell is not closed properly "
            f"({error}). A quote inside a quoted cell must be doubled."
        ) from error
    return rows


def sniff_dialect(text: str, label: str, delimiter: str | None) -> dict[str, Any]:
    import duckdb

    if delimiter is not None and len(delimiter) != 1:
        raise DataError(f"A delimiter is one character, not {delimiter!r}.")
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
    separator, quote, escape = (mark if len(mark) == 1 else None for mark in found)
    if quote is None and separator == "\t":  # tab-separated text often has quotes as plain text
        return {"delimiter": separator, "quoting": csv.QUOTE_NONE}
    escape = None if escape == quote else escape
    return {"delimiter": separator, "quotechar": quote or '"', "escapechar": escape}


def excel_rows(path: Path, sheet: str | None) -> Rows:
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
        return list(sheets[filled[0]].to_polars().fill_null("").rows()) if filled else []
    except fastexcel.FastExcelError as error:
        raise DataError(f"{path} is not a spreadsheet that can be read, or is damaged.") from error


def to_table(rows: Iterable[Sequence[str]], label: str, named: Named, header: bool) -> pl.DataFrame:
    """Every cell is text, so ids keep their zeros and `NA` stays a word."""
    records = [row for row in rows if any(map(str.strip, row))]
    if not records:
        raise DataError(f"{label} is empty.")
    names: Sequence[str] = ()
    if header:
        position = header_position(records, label, named)
        if position:
            note(f"Took the first {position} row(s) of {label} as a title above the header.")
        names, records = records[position], records[position + 1 :]
        for number, row in enumerate(records, start=1):
            if len(row) > len(names) and any(map(str.strip, row[len(names) :])):
                raise DataError(
                    f"{label}: record {number} has {len(row)} cells, but the header has "
                    f"{len(names)}. Put cells that hold the separator in double quotes."
                )
    columns: dict[str, pl.Series] = {}
    cells = zip_longest(*records, fillvalue="")
    for number, (name, values) in enumerate(zip_longest(names, cells), start=1):
        name = (name or "").strip() or str(number)
        while name in columns:
            name += " "  # still matches the same role, so that a repeated name is ambiguous
        columns[name] = pl.Series(values or [""] * len(records), dtype=pl.String)
    return pl.DataFrame(columns)


def header_position(records: Rows, label: str, named: Named) -> int:
    for position, row in enumerate(records[: _MOST_TITLE_ROWS + 1]):
        if is_header(row, named):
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
