"""Clustering short texts with the model that `--model auto` picks, against topica's."""

import warnings
from pathlib import Path

import numpy as np

import topicsmith as ts
from benchmarks.common import print_head, print_row, print_target, timed
from benchmarks.corpora import read

TARGETS = {"search-snippets": 0.58, "google-news": 0.89, "trec-tweets": 0.88}
UNTUNED = "tag-my-news", "crisis-tweets"
PEERS = "GSDMM", "BTM", "LDA"
N_SEEDS = 5


def ours(corpus: ts.Corpus, n_topics: int, seed: int) -> np.ndarray:
    return ts.auto_model(corpus, n_topics, random_state=seed).fit_transform(corpus)


def peer(name: str, documents: list[list[str]], n_topics: int) -> np.ndarray:
    import topica as tc

    options, n_sweeps = {
        "GSDMM": ({}, 30),
        "BTM": ({}, 100),
        "LDA": ({"alpha_sum": 0.1 * n_topics}, 500),
    }[name]
    model = getattr(tc, name)(n_topics, seed=0, **options)
    with warnings.catch_warnings(action="ignore"):
        model.fit(documents, iters=n_sweeps, progress=False)
    return np.asarray(model.doc_topic)


def run(data: Path) -> None:
    title = f"NMI with the labels, and seconds: topica's one seed, and our mean of {N_SEEDS}"
    print_head(title, "Corpus", "K", *PEERS, "topicsmith")
    results = {}
    for name in (*TARGETS, *UNTUNED):
        corpus = read(data, name)
        corpus = corpus[corpus.tokens.lengths > 0]
        labels, documents = corpus.column("label"), corpus.token_lists()
        n_topics = labels.n_unique()

        def scored(fit, *arguments, labels=labels) -> tuple[float, float]:
            seconds, shares = timed(lambda: fit(*arguments))
            return ts.metrics.nmi(labels, shares.argmax(axis=1)), seconds

        ours(corpus[:1000], 5, 0)  # compiles
        rows = [scored(peer, tool, documents, n_topics) for tool in PEERS]
        rows.append(np.mean([scored(ours, corpus, n_topics, s) for s in range(N_SEEDS)], axis=0))
        print_row(name, n_topics, *(f"{nmi:.3f}, {seconds:.2g}" for nmi, seconds in rows))
        results[name] = rows[-1][0], TARGETS.get(name, max(nmi for nmi, _ in rows[:-1]))
    for name, (nmi, target) in results.items():
        print_target(f"NMI on {name}", f"{nmi:.3f}", f"{target:.3f}", nmi >= target)
