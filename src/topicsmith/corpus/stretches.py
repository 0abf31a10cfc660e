"""Cutting a large text file between its records, in one pass and little memory."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import IO, Any

from topicsmith.corpus import files
from topicsmith.corpus.cells import regular_width
from topicsmith.corpus.files import Layout
from topicsmith.corpus.formats import format_of
from topicsmith.corpus.packed import check_unpacked
from topicsmith.corpus.sheets import MOST_TITLE_ROWS, header_position
from topicsmith.deferred import pl

_SAMPLE_BYTES = 2**20  # from which the encoding and the dialect are told
# Not a cell that ends in a backslash, nor a backslash before a doubled quote.
_ESCAPED_QUOTE = re.compile(r'\\"[^",;|\t\n]')
_ARRAY, _CLOSES_RECORD = re.compile(r"\s*\["), re.compile(r'(?:\}|\{.*\}|".*")\s*')


@dataclass(frozen=True)
class Stretch:
    """Whole records of a text file, with what is needed to read them alone."""

    encoding: str
    position: int  # as `tell` gives it, so with the decoder's state
    n_characters: int
    first_line: int
    head: str  # a table's title and header, to put in front
    dialect: dict[str, Any] | None
    width: int | None  # the `regular_width` of the head and text, if it is known

    def text(self, file: IO[str]) -> str:
        if file.tell() != self.position:  # any seek would unzip from the start again
            file.seek(self.position)
        return file.read(self.n_characters)

    def table(self, text: str, path: Path, layout: Layout) -> pl.DataFrame:
        first_line = self.first_line - self.head.count("\n")
        layout = replace(layout, dialect=self.dialect, width=self.width)
        return files.table_of_text(self.head + text, path, layout, first_line)


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[IO[str]]:
    with files.opened(path) as content, io.TextIOWrapper(content, encoding) as file:
        yield file


def cut(path: Path, layout: Layout, size: int) -> Iterator[tuple[Stretch, str]]:
    """Stretches of about `size` characters, each with its text."""
    encoding, kind = _encoding(path), format_of(path, layout.format)
    line, head, n_read = 1, "", 0
    cells = _Cells(path, layout) if kind in ("csv", "tsv") else None
    with open_text(path, encoding) as file:
        if file.read(1) != "\ufeff":
            file.seek(0)
        while True:
            position = file.tell()
            if not (text := file.read(size) + _line(file, path)):
                return
            n_read += len(text)
            check_unpacked(path, n_read)
            width = None
            if cells:
                text, width = cells.completed(text, file, head)
            elif kind == "jsonl":
                text = _with_whole_records(text, _lines(file, path))
            # Each line of plain text is a record; elsewhere blank ones are not.
            if kind == "lines" or not _is_blank(text, cells.dialect if cells else {}):
                dialect = cells.dialect if cells else None
                yield Stretch(encoding, position, len(text), line, head, dialect, width), text
                if cells and layout.header and not head:
                    head = cells.head(text)
            line += text.count("\n")


def _with_whole_records(text: str, further: Iterator[str]) -> str:
    """JSON may be indented over many lines, and an array cannot be cut at all."""
    lines, is_array = [text], _ARRAY.match(text)
    last = text[text.rfind("\n", 0, -1) + 1 :]
    while (is_array or not _CLOSES_RECORD.fullmatch(last)) and (last := next(further, "")):
        lines.append(last)
    return "".join(lines)


def _lines(file: IO[str], path: Path) -> Iterator[str]:
    n_read = 0
    while line := _line(file, path):
        n_read += len(line)
        check_unpacked(path, n_read)
        yield line


def _line(file: IO[str], path: Path) -> str:
    """The next line. A zipped file could hold an endless one."""
    blocks = [file.readline(_SAMPLE_BYTES)]
    while blocks[-1] and not blocks[-1].endswith("\n"):
        check_unpacked(path, len(blocks) * _SAMPLE_BYTES)
        blocks.append(file.readline(_SAMPLE_BYTES))
    return "".join(blocks)


def _encoding(path: Path) -> str:
    """Told from the file's start and its first lines beyond ASCII, which may come much later."""
    with files.opened(path) as file:
        sample = file.read(_SAMPLE_BYTES)
        if b"\0" in sample:  # UTF-16 or UTF-32, where a line does not end at a single byte
            return files.encoding_of(sample)
        sample += file.readline(_SAMPLE_BYTES)
        while len(sample) < 2 * _SAMPLE_BYTES and (block := file.read(_SAMPLE_BYTES)):
            check_unpacked(path, file.tell())
            if not (block := block + file.readline(_SAMPLE_BYTES)).isascii():
                sample += b"".join(x for x in block.splitlines(keepends=True) if not x.isascii())
    encoding = files.encoding_of(sample)
    return "utf-8" if encoding == "ascii" else encoding


class _Cells:
    """Follows a delimited file's quotes, since a line may end inside a cell."""

    def __init__(self, path: Path, layout: Layout) -> None:
        self.path, self.layout = path, layout
        self.dialect: dict[str, Any] = {}
        self.marks_seen: set[str] = set()

    def completed(self, text: str, file: IO[str], head: str) -> tuple[str, int | None]:
        """With as many more lines as its last record takes; and its width, if it is regular."""
        marks = {mark for mark in ('"', '\\"') if mark in text} - self.marks_seen
        if marks or not self.dialect:  # how cells are quoted only shows where one is
            self.marks_seen |= marks
            text = self._sniff(text, file, max(map(text.find, marks), default=0))
        width = regular_width(text, self.dialect)
        if width or self.dialect.get("quotechar", '"') not in text:
            agrees = not head or width == regular_width(head, self.dialect)
            return text, width if width and agrees else None
        more: list[str] = []

        def further() -> Iterator[str]:
            for line in _lines(file, self.path):
                more.append(line)
                yield line

        n_lines = text.count("\n") + (not text.endswith("\n"))
        csv.field_size_limit(2**31 - 1)
        reader = csv.reader(chain(io.StringIO(text), further()), **self.dialect)
        for _ in reader:
            if reader.line_num >= n_lines:
                break
        return text + "".join(more), None

    def _sniff(self, text: str, file: IO[str], shown_at: int) -> str:
        """Find the dialect from lines that close their quotes, reading on if that takes more."""
        end = text.find("\n", shown_at + _SAMPLE_BYTES) + 1 or len(text)
        lines, read_on = [text[:end]], []
        rest, n_read = io.StringIO(text[end : end + _SAMPLE_BYTES * 16]), 0
        escapes = bool(_ESCAPED_QUOTE.search(text))
        is_open = _toggles_quote(lines[0], escapes)
        while is_open and n_read < _SAMPLE_BYTES * 15:
            if not (line := rest.readline()):
                if not (line := _line(file, self.path)):
                    break
                read_on.append(line)
            lines.append(line)
            is_open ^= _toggles_quote(line, escapes)
            n_read += len(line)
        delimiter = self.dialect.get("delimiter", self.layout.delimiter)
        layout = replace(self.layout, delimiter=delimiter)
        self.dialect = files.dialect_of("".join(lines), self.path, layout)[0]
        return text + "".join(read_on)

    def head(self, text: str) -> str:
        """The start of the file, up to the end of its header."""
        lines = io.StringIO(text)
        rows, ends = [], []
        for row in csv.reader(iter(lines.readline, ""), **self.dialect):
            if any(map(str.strip, row)):
                rows.append(row)
                ends.append(lines.tell())
            if len(rows) > MOST_TITLE_ROWS:
                break
        return text[: ends[header_position(rows, str(self.path), self.layout.named)]]


def _is_blank(text: str, dialect: dict[str, Any]) -> bool:
    """Nothing but empty cells, or the end of a Markdown code block."""
    marks = '"' + (dialect.get("delimiter") or "") if dialect else ""
    return text.strip(" \t\n" + marks) in ("", "```")


def _toggles_quote(text: str, escapes: bool) -> bool:
    return (text.count('"') - escapes * text.count('\\"')) % 2 == 1
