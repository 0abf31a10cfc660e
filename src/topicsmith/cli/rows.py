"""Writing a table with a row for each input row, in memory that does not grow with the input."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import topicsmith as ts
from topicsmith.cli.options import Reading

if TYPE_CHECKING:
    import polars as pl

    from topicsmith.api.base import TextModel

Digest = TypeVar("Digest")


def write_rows(
    model: "TextModel",
    action: str,
    data: Path,
    out: Path,
    reading: Reading,
    address: str | None,
    digest: Callable[["pl.DataFrame"], Digest],
    **arguments: Any,
) -> list[Digest]:
    """Write what the model's method `action` gives, and return the `digest` of each part of it."""
    from topicsmith.api.elsewhere import cluster_of, tables_on
    from topicsmith.api.streaming import RowJob, row_tables
    from topicsmith.storage.tables import write_tables

    job, digests = RowJob(model, action, reading.tokenizer(model), arguments), []

    def digested(tables: Iterator["pl.DataFrame"]) -> Iterator["pl.DataFrame"]:
        for table in tables:
            digests.append(digest(table))
            yield table

    with cluster_of(address, model.n_jobs) as cluster:
        if cluster is None:
            tables = row_tables(job, data, reading.for_read())
        else:
            tables = tables_on(cluster, job, ts.Files(data, **reading.for_read()))
        write_tables(digested(tables), out)
    return digests
