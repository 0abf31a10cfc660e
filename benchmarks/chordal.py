"""Chordal models: held-out likelihood and speed beside pyAgrum, and a vocabulary of 20,000."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import topicsmith as ts
from benchmarks.binary_split import binary_split
from benchmarks.common import peak_bytes, print_head, print_row, print_target, timed
from topicsmith.binary.chordal.smoothing import Smoothing
from topicsmith.binary.chordal.structure import Structure
from topicsmith.binary.chordal.tables import Tables
from topicsmith.corpus.tokens import Tokens, offsets

MODELS = {
    "Independent words": {"max_clique_size": 1, "n_graphs": 1},
    "One tree": {"max_clique_size": 2, "n_graphs": 1},
    "One graph, SMT": {"criterion": "smt", "n_graphs": 1},
    "One graph, BIC": {"criterion": "bic", "n_graphs": 1},
    "One graph, qNML": {"n_graphs": 1},
    "Default": {},
}
TO_BEAT = {500: -25.31, 2000: -43.0}


def _hill_climbing(train: ts.Corpus, test: ts.Corpus) -> tuple[float, int, float]:
    """pyAgrum's seconds, edges and likelihood."""
    import pandas as pd
    import pyagrum

    learner = pyagrum.BNLearner(pd.DataFrame(train.counts().toarray()).add_prefix("w"))
    learner.setNumberOfThreads(1)
    learner.useGreedyHillClimbing().useScoreBIC().useNoPrior()
    seconds, graph = timed(learner.learnDAG)
    parents = [sorted(graph.parents(word)) for word in range(train.shape[1])]
    score = likelihood_of_graph(graph.topologicalOrder(), parents, train, test)
    return seconds, sum(map(len, parents)), score


def likelihood_of_graph(order: list, parents: list, train: ts.Corpus, test: ts.Corpus) -> float:
    """Of a held-out document, with a half added to each cell of the graph's tables."""
    ids = np.concatenate(parents).astype(np.int32)
    structure = Structure(np.array(order), Tokens(ids, offsets(np.array([*map(len, parents)]))))
    tables = Tables.fit(structure, train.tokens, Smoothing("bayes", m=1, n0=0))
    return tables.log_likelihoods(test.tokens).mean()


def _whole_vocabulary(path: Path) -> tuple[int, float, float, int, int, float]:
    """In a process of its own, so that the peak of memory is this work's."""
    with ts.quiet():
        corpus = ts.read(path, max_words=20_000)
        fitting, model = timed(partial(ts.Chordal().fit, corpus))
        scoring, _ = timed(partial(model.score_samples, corpus))
    peak = peak_bytes() / 1e9
    largest = model.cliques_["n_words"].max()
    return corpus.shape[1], fitting, scoring, len(model.edges_), largest, peak


def run(data: Path) -> None:
    run_snippets(data)
    run_newsgroups(data)


def run_snippets(data: Path, with_peer: bool = True) -> None:
    columns = "Words", "Model", "Seconds", "Edges", "Held-out log-likelihood"
    print_head("Chordal models of Search Snippets, on one thread", *columns)
    found = {}
    for n_words in TO_BEAT:
        train, test = binary_split(data, n_words)
        for name, parameters in MODELS.items():
            model = ts.Chordal(**parameters, n_jobs=1)
            seconds = np.median([timed(partial(model.fit, train))[0] for _ in range(5)])
            found[n_words] = seconds, (score := model.score(test) / len(test))
            print_row(n_words, name, f"{seconds:.3f}", f"{len(model.edges_):,}", f"{score:.3f}")
    if with_peer:
        theirs, n_edges, score = _hill_climbing(*binary_split(data, 500))
        print_row(500, "pyAgrum hill climbing, BIC", f"{theirs:.1f}", n_edges, f"{score:.3f}")
        ratio = theirs / found[500][0]
        print_target("Times faster than pyAgrum", f"{ratio:,.0f}", "500", ratio >= 500)
    for n_words, bar in TO_BEAT.items():
        score = found[n_words][1]
        print_target(f"Log-likelihood at {n_words:,} words", f"{score:.3f}", str(bar), score > bar)
    print_target("Seconds at 2,000 words", f"{found[2000][0]:.2f}", "0.3", found[2000][0] <= 0.3)


def run_newsgroups(data: Path) -> None:
    columns = "Words", "Seconds to fit", "Seconds to score", "Edges", "Largest clique", "Peak GB"
    print_head("The default chordal model of all 20 Newsgroups, on every thread", *columns)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        job = pool.submit(_whole_vocabulary, data / "20-newsgroups.parquet")
        n_words, fitting, scoring, n_edges, largest, peak = job.result()
    times = f"{fitting:.1f}", f"{scoring:.1f}"
    print_row(f"{n_words:,}", *times, f"{n_edges:,}", largest, f"{peak:.2f}")
    print_target("Seconds at 20,000 words", f"{fitting:.1f}", "60", fitting <= 60)
    print_target("Peak GB, reading included", f"{peak:.2f}", "2", peak < 2)
