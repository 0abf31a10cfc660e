"""Anomaly detection: each class of Search Snippets in turn is left out of training, then sought."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import average_precision_score
from sklearn.neighbors import NearestNeighbors

import topicsmith as ts
from benchmarks.binary_split import N_TRAIN, shuffled
from benchmarks.common import print_head, print_row, print_target

METHODS = {
    ts.Chordal: ("likelihood", "idf", "auto"),
    ts.PoissonNetwork: ("auto",),
    ts.LDA: ("idf", "auto"),
}
NEAREST = "TF-IDF, nearest neighbour"


def _neighbour_scores(train: ts.Corpus, test: ts.Corpus) -> dict[str, np.ndarray]:
    """Cosine distances. Words that training lacks stay in a vector's length, which helps."""
    weigh = TfidfTransformer().fit(train.counts()).transform
    index = NearestNeighbors(n_neighbors=10, metric="cosine").fit(weigh(train.counts()))
    distances = index.kneighbors(weigh(test.counts()))[0]
    return {NEAREST: distances[:, 0], "TF-IDF, ten nearest": distances.mean(axis=1)}


def run(data: Path) -> None:
    corpus = shuffled(ts.read(data / "search-snippets.parquet", pretokenized=True))
    labels = corpus.columns["label"].to_numpy()
    classes, test = np.unique(labels), corpus[N_TRAIN:]
    areas = defaultdict(list)
    for left_out in classes:
        train = corpus[np.flatnonzero(labels[:N_TRAIN] != left_out)]
        scores = {"Chance": np.zeros(len(test))} | _neighbour_scores(train, test)
        for kind, methods in METHODS.items():
            model = kind().fit(train.token_lists())  # a slice would keep the test's words too
            for method in methods:
                table = model.anomalies(test, method)
                scores[f"{kind.__name__}, {method}"] = table["anomaly_score"]
        for name, score in scores.items():
            areas[name].append(average_precision_score(labels[N_TRAIN:] == left_out, score))

    title = "Anomalies in Search Snippets: precision-recall area, with anomalies positive"
    print_head(title, "Score", *classes, "Mean")
    means = {name: np.mean(values) for name, values in areas.items()}
    for name, values in areas.items():
        print_row(name, *(f"{area:.3f}" for area in (*values, means[name])))
    ours = means["Chordal, auto"]
    for rival in ("Chordal, likelihood", "Chordal, idf", NEAREST):
        print_target(
            "Chordal, auto", f"{ours:.3f}", f"{means[rival]:.3f}, {rival}", ours > means[rival]
        )
