"""Tables with a row per document, made a part of the input at a time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from topicsmith.api.base import TextModel
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.parts import Part
from topicsmith.corpus.read import large_parts, read, read_each
from topicsmith.corpus.sources import Listing
from topicsmith.corpus.tokenizer import Tokenizer
from topicsmith.deferred import pl
from topicsmith.errors import DataError, TopicsmithError
from topicsmith.notes import progress


@dataclass(frozen=True, eq=False)
class RowJob:
    """A method of a model, such as `label`, whose rows each depend on their own document alone."""

    model: TextModel
    method: str
    tokenizer: Tokenizer
    arguments: Mapping[str, Any] = field(default_factory=dict)

    def __call__(self, parts: Sequence[Part]) -> Iterator[pl.DataFrame]:
        """A table for each part, with its rows numbered as in the whole input."""
        for part, corpus in zip(parts, read_each(parts, self.tokenizer), strict=True):
            yield self.rows_from(part.first_row, corpus)

    def rows_from(self, first_row: int, corpus: Corpus) -> pl.DataFrame:
        try:
            table = self.table(corpus)
        except TopicsmithError as error:
            if not first_row:
                raise
            raise DataError(f"Counting from row {first_row:,}: {error}") from error
        return table.with_columns(pl.col("row") + first_row)

    def table(self, corpus: Corpus) -> pl.DataFrame:
        table: pl.DataFrame = getattr(self.model, self.method)(corpus, **self.arguments)
        return table


def row_tables(job: RowJob, data: Path, options: Mapping[str, Any]) -> Iterator[pl.DataFrame]:
    """Tables that together have a row for each row of `data`. `options` are those of `read`."""
    listed = Listing.of(data, options.get("format"))
    if (parts := large_parts(listed, **options)) is None:
        yield job.table(read(listed, tokenizer=job.tokenizer, **options))
        return
    with progress("Writing", "rows", sum(part.n_rows for part in parts)) as advance:
        for table in job(parts):
            yield table
            advance(len(table))
