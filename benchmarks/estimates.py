"""What the benchmarks of likelihood share: held-out documents, and estimates beside the truth."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

import topicsmith as ts
from benchmarks.common import timed
from benchmarks.corpora import split
from topicsmith.likelihood.scores import UNRELIABLE

N_TOPICS, N_SWEEPS = 100, 300


@dataclass(frozen=True)
class Trial:
    n_samples: int | None
    milliseconds: float  # for each document
    table: pl.DataFrame

    @property
    def values(self) -> np.ndarray:
        return self.table["log_likelihood"].to_numpy()

    @property
    def flagged(self) -> np.ndarray:
        return self.table["method"].str.ends_with(UNRELIABLE).to_numpy()

    def covers(self, truth: np.ndarray) -> np.ndarray:
        return abs(self.values - truth) <= 1.96 * self.table["std_error"].to_numpy()


def rmse(values: np.ndarray, truth: np.ndarray) -> float:
    return float(np.sqrt(np.mean((values - truth) ** 2)))


def fitted(model, data: Path, name: str, n_training: int | None = None) -> list[list[str]]:
    """Fit the model, set it to one thread, and return the known words of held-out documents."""
    training, held_out = split(data, name)
    model.fit(ts.Corpus.from_tokens(training[:n_training])).set_params(n_jobs=1)
    known = set(model.vocabulary_)
    return [words for words in ([w for w in text if w in known] for text in held_out) if words]


def trial(model, corpus: ts.Corpus, method: str, n_samples: int | None = None) -> Trial:
    """The whole call is timed, after one that compiles. A quick one is timed three times."""
    model.likelihood(corpus[:1], method, n_samples=1)
    seconds, table = timed(score := lambda: model.likelihood(corpus, method, n_samples=n_samples))
    if seconds < 0.3:
        seconds = min(seconds, timed(score)[0], timed(score)[0])
    return Trial(n_samples, 1e3 * seconds / len(corpus), table)


def samples_for(model, corpus: ts.Corpus, method: str, milliseconds: float) -> int:
    """The effort at which a method takes about this long for each document."""
    n_samples, some = 64, corpus[:12]
    for _ in range(3):
        taken = trial(model, some, method, n_samples).milliseconds
        n_samples = max(round(n_samples * milliseconds / taken), 2)
    return n_samples
