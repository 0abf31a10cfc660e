"""Texts that no default was tuned to, and every tool's models of them, made when first needed."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import polars as pl

import topicsmith as ts
from benchmarks.everything import peers
from benchmarks.everything.rows import Folders, Process, script
from benchmarks.synthetic import Synthetic

SYNTHETIC = Synthetic(n_topics=50, rare_share=0.005)
# Name: (topics, sweeps that train a peer's model).
_SIZES = {
    "airline-tweets": (20, 200),
    "german-news": (50, 100),
    "20-newsgroups": (50, 40),
    "crisis-tweets": (100, 100),
    "synthetic": (50, 20),
}


def peer_script(job: str, *arguments: object) -> Process:
    return script("benchmarks.everything.scripts", job, *arguments)


def shuffled_table(data: Path, name: str) -> pl.DataFrame:
    if name == "synthetic":
        return SYNTHETIC.table(4_000_000, 0)
    if name == "airline-tweets":
        table = pl.read_csv(data / "airline-tweets.csv.gz", infer_schema=False)
    else:
        table = pl.read_parquet(data / f"{name}.parquet")
    return table[np.random.default_rng(0).permutation(len(table))]


@cache
@dataclass(frozen=True)
class Texts:
    """Models are fitted to 45% of the rows. As many are `new` to them, and a tenth judges."""

    folders: Folders
    name: str

    def path(self, name: str) -> Path:
        return self.folders.scratch / f"{self.name}-{name}"

    def saved(self, model: object) -> Path:
        if not (path := self.path(f"{type(model).__name__}.model")).exists():
            model.save(path)
        return path

    def csv(self, name: str, table: pl.DataFrame) -> Path:
        table.write_csv(path := self.path(f"{name}.csv"))
        return path

    @cached_property
    def table(self) -> pl.DataFrame:
        return shuffled_table(self.folders.data, self.name)

    @property
    def old(self) -> pl.DataFrame:
        return self.table.head(int(0.45 * len(self.table)))

    @property
    def new(self) -> pl.DataFrame:
        return self.table.slice(len(self.old), len(self.old))

    @cached_property
    def held_out(self) -> list[list[str]]:
        return self.tokenized(self.table[2 * len(self.old) :]["text"]).token_lists()

    @cached_property
    def corpus(self) -> ts.Corpus:
        return ts.read(self.old.select("text"))

    def tokenized(self, texts: pl.Series) -> ts.Corpus:
        return ts.read(texts.to_frame(), tokenizer=self.corpus.tokenizer)

    @cached_property
    def lda(self) -> ts.LDA:
        return ts.LDA(_SIZES[self.name][0]).fit(self.corpus)

    @cached_property
    def mixture(self) -> ts.MixtureOfUnigrams:
        return ts.MixtureOfUnigrams(_SIZES[self.name][0]).fit(self.corpus)

    @cached_property
    def tomotopy(self) -> peers.Tomotopy:
        return peers.Tomotopy.fit(self.corpus.token_lists(), *_SIZES[self.name])

    @cached_property
    def topica(self) -> peers.Topica:
        return peers.Topica.fit(self.corpus.token_lists(), *_SIZES[self.name])

    @cached_property
    def scikit_learn(self) -> peers.ScikitLearn:
        """With our topics."""
        n_tokens = self.lda.topics()["size"].to_numpy() * self.corpus.n_tokens
        counts, alpha = self.lda.topic_word_ * n_tokens[:, None], self.lda.priors_["alpha"].mean()
        return peers.ScikitLearn(counts + 0.01, self.lda.vocabulary_, min(alpha, 1))
