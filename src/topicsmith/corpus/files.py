"""A file or folder to a table, by its extension."""

import gzip
import io
import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, cast

import polars as pl

from topicsmith.corpus.roles import Named
from topicsmith.corpus.series import as_series
from topicsmith.corpus.sheets import delimited_rows, excel_rows, sniff_dialect, to_table
from topicsmith.errors import DataError, did_you_mean
from topicsmith.notes import note

DELIMITED = {".csv": None, ".tsv": "\t", ".tab": "\t"}
EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON_LINES = (".jsonl", ".ndjson")
PARQUET = (".parquet", ".pq")
PLAIN = (".txt", ".text", ".md", ".rst", "")


@dataclass(frozen=True)
class Layout:
    """What the user has said about a file."""

    named: Named = field(default_factory=dict)
    header: bool = True
    delimiter: str | None = None
    sheet: str | None = None
    dialect: dict[str, Any] | None = None  # for `csv.reader`, once it has been found


def read_table(path: Path, layout: Layout) -> pl.DataFrame:
    if not path.exists():
        siblings = (sibling.name for sibling in path.parent.glob("*"))
        raise DataError(f"There is no file {path}.{did_you_mean(path.name, siblings)}")
    if path.is_dir():
        return read_documents(path, text_files(path, visible_files(path)))
    kind = extension(path)
    if kind in (*DELIMITED, *JSON_LINES, *PLAIN):
        return table_of_text(read_text(path), path, layout)
    if kind in EXCEL:
        return to_table(excel_rows(path, layout.sheet), str(path), layout.named, layout.header)
    if kind in PARQUET:
        with parquet_scan(path) as scan:
            return scan.collect()
    raise DataError(
        f"Cannot tell what {path} is from its extension. Use .csv, .tsv, .jsonl or .txt "
        "(each may end in .gz), .parquet, .xlsx, or a folder of text files."
    )


def table_of_text(text: str, path: Path, layout: Layout, first_line: int = 1) -> pl.DataFrame:
    """The records in a file's text, or in a stretch of it that begins at `first_line`."""
    kind = extension(path)
    if kind in JSON_LINES:
        return _json_records(text, path, first_line)
    if kind in PLAIN:
        return pl.DataFrame({"text": _lines(text)}, schema={"text": pl.String})
    text = io.StringIO(text, newline=None).getvalue()
    dialect = layout.dialect or dialect_of(text, path, layout)
    rows = delimited_rows(text, str(path), dialect, first_line)
    return to_table(rows, str(path), layout.named, layout.header)


def dialect_of(text: str, path: Path, layout: Layout) -> dict[str, Any]:
    delimiter = layout.delimiter or DELIMITED[extension(path)]
    return sniff_dialect(text, str(path), delimiter) if text.strip() else {}


@contextmanager
def parquet_scan(path: Path) -> Iterator[pl.LazyFrame]:
    try:
        yield pl.scan_parquet(path, glob=False)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise DataError(f"{path} is not a Parquet file, or is damaged.") from error


def read_text(path: Path) -> str:
    """A file's text, unzipped if it ends in .gz, in whatever encoding it has."""
    with opened(path) as file:
        content = file.read()
        return content.decode(encoding_of(content)).removeprefix("\ufeff")


def encoding_of(content: bytes) -> str:
    import chardet

    return chardet.detect(content, max_bytes=max(len(content), 1))["encoding"] or "unknown"


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """A file's bytes, unzipped. A failure to read or decode them becomes our own error."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield cast(IO[bytes], file)
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(
            f"Cannot read {path}: {getattr(error, 'strerror', '') or error}."
        ) from error
    except (UnicodeError, LookupError) as error:
        raise DataError(f"{path} is not text in any one encoding. Save it as UTF-8.") from error


def extension(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _lines(text: str) -> list[str]:
    return [line.removesuffix("\n") for line in io.StringIO(text, newline=None)]


def _json_records(text: str, path: Path, first_line: int) -> pl.DataFrame:
    records = []
    for number, line in enumerate(_lines(text), start=first_line):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise DataError(f"{path}, line {number}: not valid JSON.") from error
        if not isinstance(record, dict):
            raise DataError(f'{path}, line {number}: expected an object, as in {{"text": "..."}}.')
        records.append(record)
    if not records:
        raise DataError(f"{path} is empty.")
    names = dict.fromkeys(name for record in records for name in record)
    return pl.DataFrame([as_series(name, [r.get(name) for r in records]) for name in names])


def visible_files(folder: Path) -> list[Path]:
    """The files in a folder, at any depth, relative to it."""
    inside = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return [path for path in inside if not any(part.startswith(".") for part in path.parts)]


def is_text_file(path: Path) -> bool:
    return extension(path) in PLAIN or extension(path)[1:].isdigit()


def text_files(folder: Path, visible: Sequence[Path]) -> list[Path]:
    texts = list(filter(is_text_file, visible))
    if not texts:
        raise DataError(f"{folder} holds no text files (.txt, .md, .rst or no extension).")
    if len(texts) < len(visible):
        note(f"Passed over {len(visible) - len(texts):,} file(s) in {folder} that are not text.")
    return texts


def read_documents(folder: Path, texts: Sequence[Path]) -> pl.DataFrame:
    """One document per text file, with its path as the id."""
    ids = as_series("id", [path.as_posix() for path in texts])
    return pl.DataFrame({"id": ids, "text": [read_text(folder / path) for path in texts]})
