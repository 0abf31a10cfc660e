"""A file or folder to a table, by its extension."""

import gzip
import io
import json
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from topicsmith.corpus.roles import Named
from topicsmith.corpus.series import as_series
from topicsmith.corpus.sheets import delimited_rows, excel_rows, to_table
from topicsmith.errors import DataError, did_you_mean
from topicsmith.notes import note

_DELIMITED = {".csv": None, ".tsv": "\t", ".tab": "\t"}
_EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_JSON_LINES = (".jsonl", ".ndjson")
_PLAIN = (".txt", ".text", ".md", ".rst", "")


@dataclass(frozen=True)
class Layout:
    """What the user has said about a file."""

    named: Named = field(default_factory=dict)
    header: bool = True
    delimiter: str | None = None
    sheet: str | None = None


def read_table(path: Path, layout: Layout) -> pl.DataFrame:
    if not path.exists():
        siblings = (sibling.name for sibling in path.parent.glob("*"))
        raise DataError(f"There is no file {path}.{did_you_mean(path.name, siblings)}")
    if path.is_dir():
        return _read_folder(path)
    kind = _extension(path)
    if kind in _DELIMITED:
        rows = delimited_rows(read_text(path), str(path), layout.delimiter or _DELIMITED[kind])
        return to_table(rows, str(path), layout.named, layout.header)
    if kind in _EXCEL:
        return to_table(excel_rows(path, layout.sheet), str(path), layout.named, layout.header)
    if kind in _JSON_LINES:
        return _read_json_lines(path)
    if kind in _PLAIN:
        return pl.DataFrame({"text": _lines(path)}, schema={"text": pl.String})
    if kind in (".parquet", ".pq"):
        try:
            return pl.read_parquet(path, glob=False)
        except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise DataError(f"{path} is not a Parquet file, or is damaged.") from error
    raise DataError(
        f"Cannot tell what {path} is from its extension. Use .csv, .tsv, .jsonl or .txt "
        "(each may end in .gz), .parquet, .xlsx, or a folder of text files."
    )


def read_text(path: Path) -> str:
    """A file's text, unzipped if it ends in .gz, in whatever encoding it has."""
    import chardet

    try:
        content = path.read_bytes()
        content = gzip.decompress(content) if path.suffix.lower() == ".gz" else content
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(
            f"Cannot read {path}: {getattr(error, 'strerror', '') or error}."
        ) from error
    encoding = chardet.detect(content, max_bytes=max(len(content), 1))["encoding"]
    try:
        return content.decode(encoding or "unknown").removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise DataError(f"{path} is not text in any one encoding. Save it as UTF-8.") from error


def _extension(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _lines(path: Path) -> list[str]:
    return [line.removesuffix("\n") for line in io.StringIO(read_text(path), newline=None)]


def _read_json_lines(path: Path) -> pl.DataFrame:
    records = []
    for number, line in enumerate(_lines(path), start=1):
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


def _read_folder(folder: Path) -> pl.DataFrame:
    """One document per text file, at any depth, with its path as the id."""
    inside = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    visible = [path for path in inside if not any(part.startswith(".") for part in path.parts)]
    texts = [p for p in visible if _extension(p) in _PLAIN or _extension(p)[1:].isdigit()]
    if not texts:
        raise DataError(f"{folder} holds no text files (.txt, .md, .rst or no extension).")
    if len(texts) < len(visible):
        note(f"Passed over {len(visible) - len(texts):,} file(s) in {folder} that are not text.")
    ids = as_series("id", [path.as_posix() for path in texts])
    return pl.DataFrame({"id": ids, "text": [read_text(folder / path) for path in texts]})
