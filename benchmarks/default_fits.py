"""LDA as each tool fits it when given only the number of topics, a seed and threads."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import topicsmith as ts
from benchmarks.common import timed

SEED = 1


@dataclass(frozen=True)
class Task:
    documents: list[list[str]]
    n_topics: int
    n_threads: int

    @cached_property
    def corpus(self) -> ts.Corpus:
        return ts.Corpus.from_tokens(self.documents)


@dataclass(frozen=True)
class Fit:
    """The time leaves out turning token lists into the tool's own corpus."""

    seconds: float
    topic_word: Any
    vocabulary: Sequence[str]


def topicsmith(task: Task, n_sweeps: int | None = None) -> Fit:
    model = ts.LDA(task.n_topics, n_sweeps=n_sweeps, random_state=SEED, n_jobs=task.n_threads)
    corpus = task.corpus
    return Fit(*timed(lambda: model.fit(corpus).topic_word_), model.vocabulary_)


def tomotopy(task: Task) -> Fit:
    import tomotopy as tp

    model = tp.LDAModel(k=task.n_topics, seed=SEED)
    for document in task.documents:
        model.add_doc(document)
    with warnings.catch_warnings(action="ignore"):
        seconds, _ = timed(lambda: model.train(1000, workers=task.n_threads, callback_interval=0))
    phi = [model.get_topic_word_dist(topic) for topic in range(task.n_topics)]
    return Fit(seconds, phi, list(model.used_vocabs))


def topica(task: Task, sampler: str = "sparse", n_sweeps: int | None = None) -> Fit:
    """Given a number of sweeps, it averages five states over a fifth as many more."""
    import topica as tc

    corpus = tc.Corpus.from_documents(task.documents)
    model = tc.LDA(task.n_topics, sampler=sampler, seed=SEED, num_threads=task.n_threads)
    options = {"progress": False, "keep_theta_draws": False}
    if n_sweeps is not None:
        options |= {"iters": n_sweeps, "sample_interval": max(1, n_sweeps // 25)}
    with warnings.catch_warnings(action="ignore"):
        seconds, _ = timed(lambda: model.fit(corpus, **options))
    return Fit(seconds, model.topic_word, model.vocabulary)


def gensim(task: Task) -> Fit:
    from gensim.corpora import Dictionary
    from gensim.models import LdaModel

    words = Dictionary(task.documents)
    bags = [words.doc2bow(document) for document in task.documents]
    seconds, model = timed(lambda: LdaModel(bags, task.n_topics, words, random_state=SEED))
    return Fit(seconds, model.get_topics(), [words[number] for number in range(len(words))])


def scikit_learn(task: Task) -> Fit:
    from sklearn.decomposition import LatentDirichletAllocation

    model = LatentDirichletAllocation(task.n_topics, n_jobs=task.n_threads, random_state=SEED)
    counts = task.corpus.counts()
    return Fit(timed(lambda: model.fit(counts))[0], model.components_, task.corpus.vocabulary)
