"""Writing a table with a row for each input row, in memory that does not grow with the input."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from topicsmith.cli.opening import tokenizer_for
from topicsmith.cli.options import Columns

if TYPE_CHECKING:
    import polars as pl

    from topicsmith.api.base import TextModel

Digest = TypeVar("Digest")


def write_rows(
    model: "TextModel",
    action: str,
    data: Path,
    out: Path,
    pretokenized: bool,
    columns: Columns,
    digest: Callable[["pl.DataFrame"], Digest],
    **arguments: Any,
) -> list[Digest]:
    """Write what the model's method `action` gives, and return the `digest` of each part of it."""
    from topicsmith.api.streaming import RowJob, row_tables
    from topicsmith.storage.tables import write_tables

    job, digests = RowJob(model, action, tokenizer_for(model, pretokenized), arguments), []

    def tables() -> Iterator["pl.DataFrame"]:
        for table in row_tables(job, data, columns.for_read()):
            digests.append(digest(table))
            yield table

    write_tables(tables(), out)
    return digests
