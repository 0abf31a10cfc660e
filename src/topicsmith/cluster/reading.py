"""Files read and tokenised by the workers, which keep the tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl

from topicsmith.cluster import cuts
from topicsmith.cluster.held import HeldByWorkers
from topicsmith.cluster.surveying import runs_of
from topicsmith.cluster.tasks import Cluster, Future
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.learning import Learnt, WordOptions, apply_words, learn_words
from topicsmith.corpus.parts import Part
from topicsmith.corpus.read import with_roles
from topicsmith.corpus.stored import INPUT_ROW, StoredColumn
from topicsmith.corpus.tokenizer import Tokenizer
from topicsmith.corpus.tokens import Offsets, Tokens, no_words, offsets
from topicsmith.storage.fingerprint import fingerprint

_SAMPLE_TOKENS, _SAMPLE_DOCUMENTS = 2_000_000, 20


@dataclass(frozen=True, eq=False)
class Spread:
    """A corpus whose tokens are on the workers: a list of `Tokens` for each run of parts."""

    parts: Sequence[Part]
    learnt: Learnt
    starts: Offsets  # of each part's tokens, after pruning
    cluster: Cluster
    runs: Sequence[Future]
    words: Future  # `learnt`, on the workers

    @classmethod
    def read(
        cls, cluster: Cluster, parts: Sequence[Part], tokenizer: Tokenizer | None, **options: Any
    ) -> "Spread":
        text = parts[0].roles["text"]
        held = HeldByWorkers(cluster, [StoredColumn(run, text) for run in runs_of(parts)])
        are_lists = isinstance(parts[0].shared[text], pl.List | pl.Array)
        learnt = (
            apply_words(held, tokenizer, are_lists)
            if tokenizer
            else learn_words(held, WordOptions.of(**options), are_lists)
        )
        runs, words = held.settled(), cluster.keep(learnt)
        lengths = [cluster.submit(_lengths, words, run) for run in runs]
        starts = offsets(np.concatenate([cluster.result(own) for own in lengths]))
        return cls(parts, learnt, starts, cluster, runs, words)

    def __len__(self) -> int:
        return self.parts[-1].first_row + self.parts[-1].n_rows

    @property
    def n_tokens(self) -> int:
        return int(self.starts[-1])

    def fingerprinted(self) -> tuple[Any, ...]:
        """The workers hash the files, which this machine would take too long to read."""
        files = (list(own) for _, own in groupby(self.parts, lambda part: part.path))
        columns = (StoredColumn(own, own[0].roles["text"]) for own in files)
        return list(self.cluster.map(fingerprint, columns)), self.learnt

    @cached_property
    def sample(self) -> Corpus:
        """Enough random documents to choose a model by, and to show."""
        share = max(_SAMPLE_TOKENS / max(self.n_tokens, 1), _SAMPLE_DOCUMENTS / max(len(self), 1))
        while not (corpus := self.gathered(share)).n_tokens and share < 1:
            share *= 4
        return corpus

    def gathered(self, share: float = 1.0) -> Corpus:
        """This share of the documents, brought to this machine."""
        picks = [
            self.cluster.submit(partial(_picked, share, run[0].first_row), own)
            for run, own in zip(runs_of(self.parts), self.runs, strict=True)
        ]
        rows, tokens = zip(*map(self.cluster.result, picks), strict=True)
        corpus = _corpus(self.parts, np.concatenate(rows), self.learnt, list(tokens))
        return corpus if share >= 1 else corpus.with_columns({INPUT_ROW: np.concatenate(rows)})

    def shards(self, n_shards: int | None) -> list[Future]:
        """A pruned `Corpus` for each shard: the same documents as if all were in memory."""
        submit, runs = self.cluster.submit, runs_of(self.parts)
        firsts = offsets(np.array([len(run) for run in runs]))
        starts, rows = self.starts[firsts], [*(run[0].first_row for run in runs), len(self)]
        marks = cuts.marks(self.n_tokens, n_shards)
        owners = np.searchsorted(starts, marks) - 1
        asked = {
            n: submit(partial(_next_documents, marks[owners == n] - starts[n]), self.words, own)
            for n, own in enumerate(self.runs)
            if n in owners
        }
        found = [
            (rows[n] + row, int(starts[n]) + start)
            for n, own in asked.items()
            for row, start in self.cluster.result(own)
        ]
        wanted, shards = cuts.runs(found, len(self), self.n_tokens), []
        for own, (at, _) in zip(wanted, self.cluster.places(len(wanted)), strict=True):
            needed = [n for n in range(len(runs)) if rows[n] < own.stop and own.start < rows[n + 1]]
            parts = [part for n in needed for part in runs[n]]
            inside = range(own.start - rows[needed[0]], own.stop - rows[needed[0]])
            inputs = self.words, [self.runs[n] for n in needed]
            shards.append(submit(partial(_shard, parts, inside), *inputs, at=at))
        return shards


def _lengths(learnt: Learnt, run: list[Tokens]) -> list[int]:
    return [int(np.count_nonzero(learnt.kept[tokens.ids])) for tokens in run]


def _next_documents(marks: Offsets, learnt: Learnt, run: list[Tokens]) -> list[tuple[int, int]]:
    lengths = np.concatenate([tokens.sum_by_document(learnt.kept[tokens.ids]) for tokens in run])
    return cuts.next_documents(offsets(lengths), marks)


def _picked(share: float, first_row: int, run: list[Tokens]) -> tuple[Offsets, Tokens]:
    rng, rows, taken = np.random.default_rng(first_row), [], []
    for tokens in run:
        picked = np.flatnonzero(rng.random(len(tokens)) < share)
        rows.append(first_row + picked)
        taken.append(tokens.take(picked))
        first_row += len(tokens)
    return np.concatenate(rows), Tokens.concatenated(taken, no_words())


def _shard(parts: list[Part], rows: range, learnt: Learnt, runs: list[list[Tokens]]) -> Corpus:
    numbers, pieces, first = np.where(learnt.kept, np.cumsum(learnt.kept) - 1, -1), [], 0
    for tokens in (tokens for run in runs for tokens in run):
        low, high = max(rows.start - first, 0), min(rows.stop - first, len(tokens))
        if low < high:
            pieces.append(tokens.run(low, high).renumber(numbers))
        first += len(tokens)
    counts = replace(learnt.counts, words=learnt.counts.words.filter(learnt.kept))
    pruned = Learnt(learnt.tokenizer, counts, np.ones(len(counts.words), dtype=np.bool_))
    return _corpus(parts, np.arange(rows.start, rows.stop), pruned, pieces)


def _corpus(parts: Sequence[Part], rows: Offsets, learnt: Learnt, tokens: list[Tokens]) -> Corpus:
    """Its texts and other columns stay in the files until they are asked for."""
    stored = {name: StoredColumn(parts, name, rows) for name in parts[0].shared}
    texts = stored[parts[0].roles["text"]]
    joined = Tokens.concatenated(tokens, learnt.counts.words)
    corpus = Corpus(
        joined, learnt.kept, learnt.tokenizer, None if texts.dtype.is_nested() else texts
    )
    return with_roles(corpus, stored, parts[0].roles, parts[0].layout)
