"""Result tables to CSV, Parquet or JSON Lines."""

from __future__ import annotations

import io
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO

from polars.io.plugins import register_io_source

from topicsmith.deferred import pl
from topicsmith.errors import TopicsmithError
from topicsmith.storage.atomic import check_writable, replacing

_EXTENSIONS = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson")
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^[+-]?\d+(?:\.\d+)?$"


def check_table_path(path: Path) -> None:
    if path.suffix.lower() not in _EXTENSIONS:
        raise TopicsmithError(f"Cannot write {path}: end its name in .csv, .parquet or .jsonl.")
    check_writable(path)


def write_table(table: pl.DataFrame, path: Path) -> None:
    write_tables([table], path)


def write_tables(tables: Iterable[pl.DataFrame], path: Path) -> None:
    """Tables with the same columns, as one. Only one or two are in memory at a time."""
    check_table_path(path)
    kind = path.suffix.lower()
    with replacing(path) as file:
        try:
            if kind == ".parquet":
                _write_parquet(iter(tables), file, path.parent)
                return
            for number, table in enumerate(tables):
                if kind in (".jsonl", ".ndjson"):
                    table.write_ndjson(file)
                else:
                    _write_cells(table, file, "," if kind == ".csv" else "\t", header=not number)
        except pl.exceptions.ComputeError as error:  # how Polars reports some failures of the disk
            raise OSError(str(error)) from error


def _write_parquet(tables: Iterator[pl.DataFrame], file: IO[bytes], folder: Path) -> None:
    """Polars pulls from a thread of its own, deaf to Ctrl-C, so the tables first wait on disk."""
    first, second = next(tables), next(tables, None)
    if second is None:
        return first.write_parquet(file)
    with tempfile.TemporaryFile(dir=folder) as spool:
        sizes = [spool.write(table.serialize()) for table in chain([first, second], tables)]

        def spooled(*_: object) -> Iterator[pl.DataFrame]:
            spool.seek(0)
            return (pl.DataFrame.deserialize(io.BytesIO(spool.read(size))) for size in sizes)

        return register_io_source(spooled, schema=first.schema).sink_parquet(file)


def _write_cells(table: pl.DataFrame, file: IO[bytes], separator: str, header: bool) -> None:
    """Columns go by number, as a name may be the user's own text, and look like a pattern."""
    names = pl.DataFrame({str(n): [name] for n, name in enumerate(table.columns)})
    numbered = table.rename(dict(zip(table.columns, names.columns, strict=True)))
    for part in [names, numbered] if header else [numbered]:
        cells = [_as_cell(name, dtype) for name, dtype in part.schema.items()]
        part.select(cells).write_csv(file, separator=separator, include_header=False)


def _as_cell(name: str, dtype: pl.DataType) -> pl.Expr:
    """A column that a spreadsheet will show rather than run: formulas get a leading apostrophe."""
    column = pl.col(name)
    if dtype.is_numeric():
        return column
    is_list = isinstance(dtype, pl.List)
    text = column.cast(pl.List(pl.String)).list.join(" ") if is_list else column.cast(pl.String)
    is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return pl.when(is_formula).then("'" + text).otherwise(text).alias(name)
