"""The way from `client=` to a cluster. Dask is imported only if there is a client."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from topicsmith.api.base import TextModel
from topicsmith.api.inputs import Files, training_corpus
from topicsmith.api.streaming import RowJob
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.read import large_parts, text_options
from topicsmith.deferred import pl
from topicsmith.errors import TopicsmithError, whole_number

if TYPE_CHECKING:
    from topicsmith.cluster.reading import Spread
    from topicsmith.cluster.tasks import Cluster


def cluster_of(client: Any, n_jobs: int | None) -> AbstractContextManager[Cluster | None]:
    if client is None:
        return nullcontext()
    from topicsmith.cluster.connection import connect

    return connect(client, n_jobs)


def shard_count(n_shards: object, client: Any) -> int | None:
    if n_shards is not None and client is None:
        raise TopicsmithError("n_shards (--shards) needs a cluster: give client (--cluster) too.")
    return None if n_shards is None else whole_number("n_shards (--shards)", n_shards, 1)


def training_source(documents: Any, cluster: Cluster | None) -> Corpus | Spread:
    """Large files stay with the workers that read them; anything else is a corpus here."""
    if cluster is None:
        return training_corpus(documents)
    from topicsmith.cluster.reading import Spread
    from topicsmith.cluster.surveying import surveyor

    if isinstance(documents, Spread):
        return documents
    if (files := _as_files(documents)) is None:
        return training_corpus(documents)
    if parts := large_parts(listed := files.listing(), surveyor(cluster), **files.options):
        tokenizer = files.options.get("tokenizer")
        return Spread.read(cluster, parts, tokenizer, **text_options(files.options))
    return files.read(listed=listed)


def some_of(source: Corpus | Spread) -> Corpus:
    """A corpus itself, or a sample of one that is on the workers."""
    return source if isinstance(source, Corpus) else source.sample


def table_on(
    client: Any, model: TextModel, method: str, documents: Any, /, **arguments: Any
) -> pl.DataFrame:
    """What one of the model's methods gives, with its rows shared out among the workers."""
    with cluster_of(client, model.n_jobs) as cluster:
        assert cluster is not None
        job = RowJob(model, method, model.tokenizer_, arguments)
        return pl.concat(tables_on(cluster, job, documents), how="vertical_relaxed")


def tables_on(cluster: Cluster, job: RowJob, documents: Any) -> Iterator[pl.DataFrame]:
    from topicsmith.cluster import rows
    from topicsmith.cluster.surveying import surveyor

    model = job.model._without_documents(with_overview=job.method == "anomalies")
    model.set_params(n_jobs=1)  # each thread of a worker has a task of its own
    job, files = replace(job, model=model), _as_files(documents)
    if files is None:
        return rows.of_corpus(cluster, job.rows_from, model._new_corpus(documents))
    job = replace(job, tokenizer=files.options.get("tokenizer") or job.tokenizer)
    if parts := large_parts(listed := files.listing(), surveyor(cluster), **files.options):
        return rows.of_parts(cluster, job, parts)
    return rows.of_corpus(cluster, job.rows_from, files.read(job.tokenizer, listed))


def _as_files(documents: Any) -> Files | None:
    if isinstance(documents, str | os.PathLike):
        return Files(documents)
    return documents if isinstance(documents, Files) else None
