"""Each model's fastest peer, with its defaults and every core. It imports nothing of ours.

As a script it is what someone would write in place of `topicsmith fit`: read a table, count its
words with `CountVectorizer`, fit, and save.
"""

import os
import pickle
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.common import timed

N_SUPER, N_LOCAL, SEGMENT = 5, 10, 10


@dataclass(frozen=True)
class Task:
    """The documents that have a word, since some peers refuse the others."""

    counts: Any  # sparse, documents x words
    vocabulary: list[str]
    documents: list[list[str]]
    table: pl.DataFrame
    n_topics: int

    @classmethod
    def of(cls, counts: Any, vocabulary: list[str], table: pl.DataFrame, n_topics: int) -> "Task":
        filled = np.diff(counts.indptr) > 0
        counts, words = counts[filled], np.array(vocabulary, dtype=object)
        documents = [
            np.repeat(words[counts.indices[a:b]], counts.data[a:b]).tolist()
            for a, b in pairwise(counts.indptr)
        ]
        return cls(counts, vocabulary, documents, table.filter(filled), n_topics)


@dataclass(frozen=True)
class Peer:
    name: str
    most_sweeps: int | None  # its default, or the customary 1,000; None if it has no sweeps
    train: Callable[[Task, int], Any]

    def fit(self, task: Task, n_sweeps: int) -> tuple[float, Any]:
        with warnings.catch_warnings(action="ignore"):
            return timed(lambda: self.train(task, n_sweeps))


def earlier_posts(table: pl.DataFrame) -> pl.Series:
    """Links for corpora that have none: for each row, its author's last row before it."""
    earlier = pl.int_range(pl.len()).shift().over(pl.col("authors").list.first())
    return table.select(cites=pl.concat_list(earlier).list.drop_nulls())["cites"]


def _tomotopy(kind: str, options: Callable[[int], dict], column: str = "") -> Peer:
    def train(task: Task, n_sweeps: int) -> Any:
        import tomotopy

        model = getattr(tomotopy, kind)(seed=1, **options(task.n_topics))
        more = [task.table.select(pl.concat_list(column))[column].to_list()] if column else []
        for arguments in zip(task.documents, *more, strict=True):
            model.add_doc(*arguments)
        model.train(n_sweeps, callback_interval=0)
        topics = range(model.k)
        if kind == "HDPModel":
            topics = filter(model.is_live_topic, topics)
        elif kind in ("PAModel", "HPAModel"):
            topics = range(model.k2 if kind == "PAModel" else 1 + model.k1 + model.k2)
        return np.array([model.get_topic_word_dist(k) for k in topics]), list(model.used_vocabs)

    return Peer(f"tomotopy {kind}", 1000, train)


def _topica(kind: str, most_sweeps: int, inputs: Callable[[Task], tuple], **options: Any) -> Peer:
    def train(task: Task, n_sweeps: int) -> Any:
        import topica

        sizes = (task.n_topics, N_LOCAL) if kind == "MGLDA" else (task.n_topics,)
        model = getattr(topica, kind)(*sizes, **options)
        model.fit(*inputs(task), iters=n_sweeps, **{"e_sweeps": 1} if kind == "RTM" else {})
        return model.topic_word, list(model.vocabulary)

    return Peer(f"topica {kind}", most_sweeps, train)


def _words(task: Task) -> tuple:
    return (task.documents,)


def _segments(task: Task) -> tuple:
    return ([[d[i : i + SEGMENT] for i in range(0, len(d), SEGMENT)] for d in task.documents],)


def _authored(task: Task) -> tuple:
    return task.documents, task.table["authors"].to_list()


def _linked(task: Task) -> tuple:
    cited = earlier_posts(task.table).to_list()
    return task.documents, [(row, other) for row, others in enumerate(cited) for other in others]


def _hill_climbing(task: Task, _n_sweeps: int) -> Any:
    import pandas as pd
    import pyagrum

    learner = pyagrum.BNLearner(pd.DataFrame(task.counts.sign().toarray()).add_prefix("w"))
    graph = learner.useGreedyHillClimbing().useScoreBIC().useNoPrior().learnDAG()
    return graph.topologicalOrder(), [sorted(graph.parents(w)) for w in range(len(task.vocabulary))]


def _boltzmann_machine(task: Task, n_sweeps: int) -> Any:
    from sklearn.neural_network import BernoulliRBM

    machine = BernoulliRBM(task.n_topics, n_iter=n_sweeps, random_state=0)
    return machine.fit(task.counts.sign().astype(np.float64))


PEERS = {
    "lda": _tomotopy("LDAModel", lambda k: {"k": k}),
    "hdp": _tomotopy("HDPModel", lambda k: {"initial_k": k}),
    "pachinko": _tomotopy("PAModel", lambda k: {"k1": N_SUPER, "k2": k}),
    "hierarchical-pachinko": _tomotopy("HPAModel", lambda k: {"k1": N_SUPER, "k2": k}),
    "labeled-lda": _tomotopy("LLDAModel", lambda k: {}, "tags"),
    "supervised-lda": _tomotopy("SLDAModel", lambda k: {"k": k, "vars": "l"}, "label"),
    "mixture": _topica("GSDMM", 30, _words),
    "biterm": _topica("BTM", 1000, _words, num_threads=os.cpu_count()),
    # It allows 500 steps of EM, but stops on convergence, so is charged for only a tenth of them.
    "correlated-topics": _topica("CTM", 50, _words),
    "multi-grain-lda": _topica("MGLDA", 1000, _segments),
    "author-topic": _topica("AuthorTopic", 1000, _authored),
    "relational-topics": _topica("RTM", 150, _linked, inference="gibbs"),
    "chordal": Peer("pyAgrum hill climbing", None, _hill_climbing),
    "rbm": Peer("scikit-learn BernoulliRBM", 10, _boltzmann_machine),
}


def main(peer: str, data: str, words: str, n_topics: str, n_sweeps: str, out: str) -> None:
    """`words` is a file of the vocabulary, one word to a line."""
    from sklearn.feature_extraction.text import CountVectorizer

    table, vocabulary = pl.read_parquet(data), Path(words).read_text().split("\n")
    counts = CountVectorizer(vocabulary=vocabulary).transform(table["text"])
    task = Task.of(counts, vocabulary, table, int(n_topics))
    Path(out).write_bytes(pickle.dumps(PEERS[peer].fit(task, int(n_sweeps))[1]))


if __name__ == "__main__":
    main(*sys.argv[1:])
