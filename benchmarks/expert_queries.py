"""Held-out papers as queries, their authors as the answers, and keyword search to compare with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

import topicsmith as ts
from benchmarks.corpora import PRETOKENIZED
from topicsmith.corpus.tokenizer import Tokenizer

N_HELD_OUT, TOP = 500, 10
_K1, _B, _N_VOTERS = 1.2, 0.75, 20

Search = Callable[[str], Sequence[str]]
Queries = list[tuple[str, set[str]]]  # each with the right answers


@dataclass(frozen=True)
class Papers:
    train: ts.Corpus
    held_out: pl.DataFrame

    @classmethod
    def read(cls, data: Path, name: str) -> "Papers":
        table = pl.read_parquet(data / f"{name}.parquet")
        table = table[np.random.default_rng(0).permutation(len(table))]
        train = ts.read(table[N_HELD_OUT:], text="text", pretokenized=name in PRETOKENIZED)
        return cls(train, table[:N_HELD_OUT])

    def title_queries(self) -> Queries:
        return self._answerable(self.held_out["title", "authors"])

    def tag_queries(self) -> Queries:
        """A tag's experts are the authors of the held-out papers that have it."""
        tags = set(self.train.column("tags").explode(empty_as_null=False))
        pairs = self.held_out["tags", "authors"].explode("tags", empty_as_null=False)
        by_tag = pairs.group_by("tags").agg(pl.col("authors").list.explode(empty_as_null=False))
        return self._answerable(by_tag.filter(pl.col("tags").is_in(tags)).sort("tags"))

    def _answerable(self, table: pl.DataFrame) -> Queries:
        known = set(self.train.column("authors").explode(empty_as_null=False))
        queries = ((query, known & set(authors)) for query, authors in table.iter_rows())
        return [(query, authors) for query, authors in queries if authors]


def bm25_voting(corpus: ts.Corpus) -> Search:
    """Over titles and texts. An author gets the sum of their papers' scores among the top 20."""
    rules = corpus.tokenizer
    if rules.pretokenized:
        rules = ts.Corpus.from_texts(corpus.column("title")).tokenizer
    tokens = _token_lists(rules, corpus.column("title"))
    texts = _token_lists(corpus.tokenizer, corpus.texts)
    whole = ts.Corpus.from_tokens([a + b for a, b in zip(tokens, texts, strict=True)])
    numbers = {word: number for number, word in enumerate(whole.vocabulary)}
    weights, lengths = whole.counts().T.tocsr().astype(float), whole.tokens.lengths
    held_by = np.diff(weights.indptr)
    damping = _K1 * (1 - _B + _B * lengths / lengths.mean())
    weights.data *= (_K1 + 1) / (weights.data + damping[weights.indices])
    weights.data *= np.repeat(np.log1p((len(whole) - held_by + 0.5) / (held_by + 0.5)), held_by)
    authors = corpus.column("authors").to_list()

    def search(query: str) -> list[str]:
        words = _token_lists(rules, pl.Series([query]))[0]
        scores = weights[[numbers[word] for word in words if word in numbers]].sum(axis=0)
        votes: dict[str, float] = {}
        for row in np.argsort(-scores, kind="stable")[: min(_N_VOTERS, np.count_nonzero(scores))]:
            for author in authors[row]:
                votes[author] = votes.get(author, 0) + scores[row]
        return sorted(votes, key=lambda author: (-votes[author], author))[:TOP]

    return search


def _token_lists(rules: Tokenizer, texts: pl.Series) -> list[list[str]]:
    return ts.Corpus.tokenized_by(rules, texts).token_lists()


def searching(model, by: str = "query", method: str = "blend") -> Search:
    def search(query: str) -> list[str]:
        try:
            return model.experts(**{by: query}, method=method, top=TOP)["author"].to_list()
        except ts.DataError:  # no known word, which counts as a miss
            return []

    return search


def hits(search: Search, queries: Queries) -> np.ndarray:
    """Queries x ranks: is the author there a right answer?"""
    found = np.zeros((len(queries), TOP), dtype=bool)
    for row, (query, right) in zip(found, queries, strict=True):
        named = search(query)
        row[: len(named)] = [author in right for author in named]
    return found


def reciprocal_ranks(found: np.ndarray) -> np.ndarray:
    return found.any(axis=1) / (1 + found.argmax(axis=1))


def average_precisions(found: np.ndarray, queries: Queries) -> np.ndarray:
    """As in Heinrich's slides: the precision at each hit, over the most hits there could be."""
    precisions = found.cumsum(axis=1) / np.arange(1, TOP + 1)
    return (precisions * found).sum(axis=1) / [min(len(right), TOP) for _, right in queries]
