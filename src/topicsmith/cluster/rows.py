"""Tables with a row for each document, as a map over runs of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from topicsmith.cluster.surveying import runs_of
from topicsmith.cluster.tasks import Cluster
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.parts import Part
from topicsmith.corpus.tokens import blocks
from topicsmith.notes import progress

OfParts = Callable[[Sequence[Part]], Iterable[pl.DataFrame]]
OfCorpus = Callable[[int, Corpus], pl.DataFrame]  # given the number of its first row

_RUNS_PER_THREAD, _MOST_TOKENS = 4, 2_000_000


def of_parts(cluster: Cluster, job: OfParts, parts: Sequence[Part]) -> Iterator[pl.DataFrame]:
    with progress("Writing", "rows", sum(part.n_rows for part in parts)) as advance:
        for tables in cluster.map(_of_parts, runs_of(parts), job):
            yield from tables
            advance(sum(map(len, tables)))


def of_corpus(cluster: Cluster, job: OfCorpus, corpus: Corpus) -> Iterator[pl.DataFrame]:
    work = corpus.unpruned.starts + np.arange(len(corpus) + 1)
    n_runs = _RUNS_PER_THREAD * sum(cluster.workers().values())
    runs = blocks(work, min(int(work[-1]) // n_runs + 1, _MOST_TOKENS))
    pieces = ((first, detached(corpus[first:last])) for first, last in runs)
    with progress("Writing", "rows", len(corpus)) as advance:
        for table in cluster.map(_of_corpus, pieces, job):
            yield table
            advance(len(table))


def detached(corpus: Corpus) -> Corpus:
    """With nothing left in this machine's files, which a worker may not see."""
    return replace(corpus, raw=corpus.texts, columns=dict(corpus.columns))


def _of_parts(job: OfParts, parts: Sequence[Part]) -> list[pl.DataFrame]:
    return list(job(parts))


def _of_corpus(job: OfCorpus, piece: tuple[int, Corpus]) -> pl.DataFrame:
    return job(*piece)
