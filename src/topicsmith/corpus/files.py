"""A file, or several text files, to a table, by its extension."""

from __future__ import annotations

import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, cast

from topicsmith.corpus.cells import delimited_rows
from topicsmith.corpus.formats import BAGS, EXTENSIONS, check_plain, extension, format_of
from topicsmith.corpus.margins import are_totals
from topicsmith.corpus.packed import check_unpacked
from topicsmith.corpus.records import json_table
from topicsmith.corpus.roles import Named
from topicsmith.corpus.series import as_series
from topicsmith.corpus.sheets import (
    NO_SEPARATOR,
    excel_rows,
    header_separator,
    sniff_dialect,
    to_table,
)
from topicsmith.deferred import pl
from topicsmith.errors import DataError, did_you_mean
from topicsmith.notes import note

_BLOCK_BYTES = 2**20
_MALLET_TABS = r"^(?<id>[^\t]*)\t(?<label>[^\t]*)\t(?<text>.*)$"
_MALLET_SPACES = r"^\s*(?<id>[^\s,]+)[\s,]+(?<label>[^\s,]+)[\s,]*(?<text>.*)$"
_OPENING_FENCE, _FENCE = re.compile(r"\A\s*```\w* *(?=[\r\n])"), "\n```"


@dataclass(frozen=True)
class Layout:
    """What the user has said about a file."""

    named: Named = field(default_factory=dict)
    header: bool = True
    delimiter: str | None = None
    sheet: str | None = None
    format: str | None = None
    date_order: str | None = None
    dialect: dict[str, Any] | None = None  # for `csv.reader`, once it has been found
    width: int | None = None  # the `regular_width` of the text in hand, likewise

    def may_have_totals(self, path: Path) -> bool:
        return self.header and format_of(path, self.format) in ("csv", "tsv", "excel")


def read_table(path: Path, layout: Layout) -> pl.DataFrame:
    if not path.exists():
        siblings = (sibling.name for sibling in path.parent.glob("*"))
        raise DataError(f"There is no file {path}.{did_you_mean(path.name, siblings)}")
    kind = format_of(path, layout.format)
    if kind in BAGS:
        raise DataError(f"{path} holds counts, which are read from one file at a time.")
    if kind == "parquet":
        with parquet_scan(path) as scan:
            return scan.collect()
    if kind == "excel":
        table = to_table(excel_rows(path, layout.sheet), str(path), layout.named, layout.header)
    else:
        table = table_of_text(read_text(path), path, layout)
    if layout.may_have_totals(path) and are_totals(table.tail(1), lambda n: table[:, n], str(path)):
        return table[:-1]
    return table


def table_of_text(text: str, path: Path, layout: Layout, first_line: int = 1) -> pl.DataFrame:
    """The records in a file's text, or in a stretch of it that begins at `first_line`."""
    kind = format_of(path, layout.format)
    if kind == "lines":
        lines = _lines(text)
        if layout.format is None and first_line == 1:
            check_plain(lines, str(path))
        return pl.DataFrame({"text": lines}, schema={"text": pl.String})
    if kind == "mallet":
        return _mallet_records(text, path, first_line)
    text = _unfenced(text)
    if kind in ("json", "jsonl"):
        return json_table(text, str(path), first_line, by_line=kind == "jsonl")
    text = io.StringIO(text, newline=None).getvalue() if "\r" in text else text
    dialect, width = (
        (layout.dialect, layout.width) if layout.dialect else dialect_of(text, path, layout)
    )
    rows = delimited_rows(text, str(path), dialect, first_line, width)
    label = str(path) if first_line == 1 else f"{path}, after line {first_line:,}"
    return to_table(rows, label, layout.named, layout.header, is_start=first_line == 1)


def dialect_of(text: str, path: Path, layout: Layout) -> tuple[dict[str, Any], int | None]:
    text, delimiter = _unfenced(text), layout.delimiter
    if delimiter is None and layout.header:
        delimiter = header_separator(text, layout.named)
    # A .tsv file may hold commas, but then its header shows it.
    if delimiter in (None, NO_SEPARATOR) and format_of(path, layout.format) == "tsv":
        delimiter = "\t"
    return sniff_dialect(text, str(path), delimiter) if text and not text.isspace() else ({}, None)


@contextmanager
def parquet_scan(path: Path) -> Iterator[pl.LazyFrame]:
    try:
        yield pl.scan_parquet(path, glob=False)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise DataError(f"{path} is not a Parquet file, or is damaged.") from error


def read_text(path: Path) -> str:
    """A file's text, unzipped if it ends in .gz, in whatever encoding it has."""
    with opened(path) as file:
        # The size that a gzip file records is modulo 4 GB, and of its last member only.
        blocks, size = [], 0
        while block := file.read(_BLOCK_BYTES):
            size += len(block)
            check_unpacked(path, size)
            blocks.append(block)
        content = b"".join(blocks)
        del blocks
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


def read_lines(path: Path) -> list[str]:
    return _lines(read_text(path))


def _lines(text: str) -> list[str]:
    return [line.removesuffix("\n") for line in io.StringIO(text, newline=None)]


def _unfenced(text: str) -> str:
    """Without the fence of a Markdown code block, from which tables are often pasted."""
    if not (opening := _OPENING_FENCE.match(text)):
        return text
    text = text[opening.end() :]
    return text.rstrip().removesuffix("```") if text[-100:].rstrip().endswith(_FENCE) else text


def _mallet_records(text: str, path: Path, first_line: int) -> pl.DataFrame:
    """A name, a label and the text on each line, as `mallet import-file` takes them."""
    lines = pl.Series(_lines(text), dtype=pl.String)
    filled = lines.str.strip_chars() != ""
    if not filled.any():
        raise DataError(f"{path} is empty.")
    tabbed, spaced = (lines.str.extract_groups(form) for form in (_MALLET_TABS, _MALLET_SPACES))
    has_tabs = lines.str.contains(_MALLET_TABS)
    if 2 * has_tabs.sum() <= filled.sum():  # then tabs after the third word are the text's own
        has_tabs &= ~lines.str.contains(r"^\S+ +\S+ +\S")
    table = tabbed.zip_with(has_tabs, spaced).struct.unnest()
    if len(wrong := (filled & table["id"].is_null()).arg_true()):
        raise DataError(f"{path}, line {wrong[0] + first_line}: expected a name, a label and text.")
    return table.filter(filled)


def visible_files(folder: Path) -> list[Path]:
    """The files in a folder, at any depth, relative to it."""
    inside = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return [path for path in inside if not any(part.startswith(".") for part in path.parts)]


def is_text_file(path: Path) -> bool:
    return extension(path) in EXTENSIONS["lines"] or extension(path)[1:].isdigit()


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
