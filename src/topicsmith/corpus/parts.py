"""A file, or a run of its rows, that can be read on its own: here or on another machine."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import IO, TypeAlias

from topicsmith.corpus import files
from topicsmith.corpus.files import Layout
from topicsmith.corpus.formats import EXTENSIONS, format_of
from topicsmith.corpus.margins import are_totals
from topicsmith.corpus.stretches import Stretch, cut, open_text
from topicsmith.deferred import pl
from topicsmith.errors import DataError
from topicsmith.notes import quiet

PART_BYTES = 2**24  # of text; reading and tokenising take several times as much memory
_PACKING = 4  # how much smaller text is when zipped

Schema: TypeAlias = "Mapping[str, pl.DataType]"


@dataclass(frozen=True)
class Part:
    path: Path
    layout: Layout
    # All of the file, a stretch of its text, rows of Parquet, or text files inside a folder.
    span: Stretch | range | tuple[Path, ...] | None
    n_rows: int
    schema: Schema  # its own columns
    stamp: tuple[int, int]
    # Set once all parts of a source are known:
    first_row: int = 0
    roles: Mapping[str, str] = field(default_factory=dict)
    shared: Schema = field(default_factory=dict)  # the columns of all parts together
    own_names: Mapping[str, str] = field(default_factory=dict)  # for those that it has

    def table(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        [table] = tables([self], columns)
        return table

    def _read(self, columns: Sequence[str], file: IO[str] | None) -> pl.DataFrame:
        wanted = [self.own_names[name] for name in columns if name in self.own_names]
        if not wanted:
            return pl.DataFrame()
        if isinstance(self.span, range):
            with files.parquet_scan(self.path) as scan:
                rows = scan.slice(self.span.start, len(self.span))
                return rows.select(pl.nth([list(self.schema).index(n) for n in wanted])).collect()
        if isinstance(self.span, Stretch):
            assert file is not None
            table = self.span.table(self.span.text(file), self.path, self.layout)
            return table.head(self.n_rows)  # without any totals
        if self.span is None:
            return files.read_table(self.path, self.layout)
        return files.read_documents(self.path, self.span)

    def _conformed(self, table: pl.DataFrame, name: str) -> pl.Series:
        dtype = self.shared[name]
        if name not in self.own_names:
            return pl.Series(name, dtype=dtype).extend_constant(None, self.n_rows)
        series = table[self.own_names[name]].alias(name)
        if isinstance(dtype, pl.List) and not series.dtype.is_nested():
            return series.cast(pl.String).reshape((-1, 1)).cast(dtype).list.drop_nulls()
        return series.cast(dtype)

    def _require_unchanged(self) -> None:
        if stamp_of(self.path, self.span) != self.stamp:
            raise DataError(f"{self.path} has changed or gone since it was read. Read it again.")


def tables(parts: Iterable[Part], columns: Sequence[str] | None = None) -> Iterator[pl.DataFrame]:
    """Each part's rows. Parts that follow each other in a zipped file are unzipped only once."""
    for _, of_one_file in groupby(parts, lambda part: part.path):
        with ExitStack() as stack:
            file = None
            for part in of_one_file:
                part._require_unchanged()
                if file is None and isinstance(part.span, Stretch):
                    file = stack.enter_context(open_text(part.path, part.span.encoding))
                names = list(part.shared) if columns is None else columns
                with quiet():  # the survey gave the notes
                    table = part._read(names, file)
                part._require_unchanged()
                yield pl.DataFrame([part._conformed(table, name) for name in names])


def stamp_of(path: Path, span: object = None) -> tuple[int, int]:
    """Size and time of last change."""
    try:
        stats = [(path / name).stat() for name in (span if isinstance(span, tuple) else [""])]
    except OSError:
        return -1, -1
    return sum(stat.st_size for stat in stats), sum(stat.st_mtime_ns for stat in stats)


def text_bytes(path: Path) -> int:
    """Roughly how much text a file holds."""
    is_packed = path.suffix.lower() in (".gz", *EXTENSIONS["parquet"])
    return max(stamp_of(path)[0], 0) * (_PACKING if is_packed else 1)


def survey(path: Path, layout: Layout, size: int) -> list[Part]:
    """A file as parts of about `size` bytes of text. Its faults are found now."""
    whole = Part(path, layout, None, 0, {}, stamp_of(path))
    kind = format_of(path, layout.format) if path.exists() else None
    if kind == "parquet":
        return _survey_parquet(whole, size)
    if text_bytes(path) <= size or kind not in ("csv", "tsv", "jsonl", "lines", "mallet"):
        table = files.read_table(path, layout)
        return [replace(whole, n_rows=table.height, schema=dict(table.schema))]
    parts: list[Part] = []
    for stretch, text in cut(path, layout, size):
        table = stretch.table(text, path, layout)
        parts.append(replace(whole, span=stretch, n_rows=table.height, schema=dict(table.schema)))
    if not parts:
        raise DataError(f"{path} is empty.")

    def columns_at(places: list[int]) -> pl.DataFrame:
        with quiet():
            found = (stretch.table(text, path, layout) for stretch, text in cut(path, layout, size))
            return pl.concat(table[:, places] for table in found)

    if layout.may_have_totals(path) and are_totals(table.tail(1), columns_at, str(path)):
        parts[-1] = replace(parts[-1], n_rows=table.height - 1)
    return parts


def _survey_parquet(whole: Part, size: int) -> list[Part]:
    with files.parquet_scan(whole.path) as scan:
        schema, n_rows = dict(scan.collect_schema()), scan.select(pl.len()).collect().item()
        sample = scan.head(100).collect()
    # Repeated texts pack far better than others, and the first rows may be unusually short.
    n_bytes = max(text_bytes(whole.path), sample.estimated_size() * n_rows / max(sample.height, 1))
    step = max(1, int(n_rows * size / n_bytes))
    spans = [range(row, min(row + step, n_rows)) for row in range(0, max(n_rows, 1), step)]
    return [replace(whole, span=span, n_rows=len(span), schema=schema) for span in spans]


def survey_documents(folder: Path, names: Sequence[Path], layout: Layout, size: int) -> list[Part]:
    """Text files, a document each, in groups of about `size` bytes."""
    groups: list[list[Path]] = []
    room = 0
    for name in names:
        if room <= 0:
            groups.append([])
            room = size
        groups[-1].append(name)
        room -= text_bytes(folder / name)
    schema = {"id": pl.String(), "text": pl.String()}
    spans = map(tuple, groups)
    return [Part(folder, layout, span, len(span), schema, stamp_of(folder, span)) for span in spans]
