"""Running one model in each tool, timing its sweeps and whatever lies between them."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any
from unittest.mock import patch

import numpy as np

import topicsmith as ts
from benchmarks.common import timed
from topicsmith.engine import methods


@dataclass(frozen=True)
class Data:
    train: list[list[str]]
    held_out: list[list[str]]
    columns: dict[str, list] = field(default_factory=dict)

    @property
    def n_tokens(self) -> int:
        return sum(map(len, self.train))


@dataclass(frozen=True)
class Run:
    seconds: float  # per sweep
    topic_word: Any
    vocabulary: Sequence[str]


# (data, sweeps, threads) -> the run, or None if the tool cannot use that many threads
Tool = Callable[[Data, int, int], Run | None]


def topicsmith(make: Callable[..., Any]) -> Tool:
    def run(data: Data, n_sweeps: int, n_threads: int) -> Run:
        corpus = ts.Corpus.from_tokens(data.train, **data.columns)
        train, seconds = methods.train, []

        def timed_train(*arguments, **options):
            elapsed, result = timed(lambda: train(*arguments, **options))
            seconds.append(elapsed)
            return result

        make(n_sweeps=1, n_jobs=n_threads, inference="gibbs").fit(corpus)  # compiles
        with patch.object(methods, "train", timed_train):
            model = make(n_sweeps=n_sweeps, n_jobs=n_threads, inference="gibbs").fit(corpus)
        return Run(seconds[0] / n_sweeps, model.topic_word_, model.vocabulary_)

    return run


def tomotopy(kind: str, add: Callable[[Data, int], tuple] | None = None, **options: Any) -> Tool:
    def run(data: Data, n_sweeps: int, n_threads: int) -> Run:
        import tomotopy as tp

        model = getattr(tp, kind)(seed=1, **options)
        if kind not in ("HDPModel", "CTModel", "SLDAModel"):  # these need their updates
            model.optim_interval = 0
        for d, document in enumerate(data.train):
            model.add_doc(*(add(data, d) if add else (document,)))
        with warnings.catch_warnings(action="ignore"):
            model.train(0, workers=n_threads)
            seconds, _ = timed(
                lambda: model.train(n_sweeps, workers=n_threads, callback_interval=0)
            )
        topics = range(model.k)
        if kind == "HDPModel":
            topics = filter(model.is_live_topic, topics)
        elif kind in ("PAModel", "HPAModel"):
            topics = range(model.k2 if kind == "PAModel" else 1 + model.k1 + model.k2)
        phi = [model.get_topic_word_dist(topic) for topic in topics]
        return Run(seconds / n_sweeps, phi, list(model.used_vocabs))

    return run


def topica(
    fit: Callable[[Any, Data, int, int], Any], threaded: bool = False, most: int = 10**9
) -> Tool:
    """`fit(topica, data, sweeps, threads)` gives a model. A fit of one sweep is taken off."""

    def run(data: Data, n_sweeps: int, n_threads: int) -> Run | None:
        import topica as tc

        if n_threads > 1 and not threaded:
            return None
        n_sweeps = min(n_sweeps, most)
        with warnings.catch_warnings(action="ignore"):
            setup, _ = timed(lambda: fit(tc, data, 1, n_threads))
            seconds, model = timed(lambda: fit(tc, data, n_sweeps, n_threads))
        return Run((seconds - setup) / (n_sweeps - 1), model.topic_word, model.vocabulary)

    return run


def bitermplus(n_topics: int) -> Tool:
    def run(data: Data, n_sweeps: int, n_threads: int) -> Run | None:
        import bitermplus as btm
        from scipy import sparse

        if n_threads > 1:
            return None
        corpus = ts.Corpus.from_tokens(data.train)
        pairs = btm.get_biterms(np.split(corpus.tokens.ids, corpus.tokens.starts[1:-1]))

        def fit(n: int) -> Any:
            counts, words = sparse.csr_matrix(corpus.counts()), np.array(corpus.vocabulary)
            model = btm.BTM(counts, words, T=n_topics, alpha=0.1, beta=0.01, seed=1)
            model.fit(pairs, iterations=n, verbose=False)
            return model

        (setup, _), (seconds, model) = timed(lambda: fit(1)), timed(lambda: fit(n_sweeps))
        return Run(
            (seconds - setup) / (n_sweeps - 1), model.matrix_topics_words_, corpus.vocabulary
        )

    return run
