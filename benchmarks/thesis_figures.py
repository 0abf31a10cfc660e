"""The comparisons in figures 9.2 to 9.7 of Capdevila (2019), each beside what the thesis found.

As there, a chordal model is one graph with back-off, and one test set serves every training size.
There is one split rather than five.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

import numpy as np

import topicsmith as ts
from benchmarks.binary_split import binarised, shuffled
from benchmarks.common import print_head, print_row
from topicsmith.binary.chordal.criteria import criterion_for
from topicsmith.binary.chordal.search import select_edges
from topicsmith.binary.chordal.smoothing import Smoothing
from topicsmith.binary.chordal.structure import Structure
from topicsmith.binary.chordal.tables import Tables


class Collection(NamedTuple):
    file: str
    pretokenized: bool
    n_words: int
    sizes: tuple[int, ...]  # of the training sets
    n_test: int


COLLECTIONS = {
    "Search Snippets": Collection("search-snippets", True, 2000, (1250, 2500, 5000, 10_000), 2000),
    "Tag My News": Collection("tag-my-news", False, 500, (3750, 7500, 15_000, 30_000), 2000),
    "20 Newsgroups": Collection("20-newsgroups", False, 2000, (1000, 2000, 4000, 8000), 300),
}
CRITERIA = {"SMT": "smt", "BIC": "bic", "qNML": "qnml"}
SMOOTHINGS = {"Markov": "markov", "Bayes": "bayes", "Back-off": "backoff"}
THESIS = {"m": 0.5, "n0": 5}
CLIQUE_SIZES = (2, 3, 4, 6, 8, 10)
N_PREDICTED = 100  # words of each test document; the thesis's 10 leave too few that are present
N_FACTORS = 100  # the thesis has room for 200

LIKELIHOOD, AREA, ERROR = "Held-out log-likelihood", "Precision-recall area", "RMSE"
FORMATS = {LIKELIHOOD: ".2f", AREA: ".3f", ERROR: ".4f", "Parameters": ","}

Splits = dict[str, tuple[ts.Corpus, ts.Corpus]]
Results = dict[tuple[str, int], dict[str, dict[str, Any]]]  # [collection, size][model][measure]


def _split(data: Path, collection: Collection) -> tuple[ts.Corpus, ts.Corpus]:
    path, n_train = data / f"{collection.file}.parquet", max(collection.sizes)
    corpus = shuffled(ts.read(path, pretokenized=collection.pretokenized))
    return binarised(corpus[:n_train], corpus[-collection.n_test :], collection.n_words)


def _models() -> Iterator[tuple[str, Any]]:
    for name, criterion in CRITERIA.items():
        yield name, ts.Chordal(criterion=criterion, n_graphs=1, **THESIS)
    for name, smoothing in SMOOTHINGS.items():
        yield name, ts.Chordal(smoothing=smoothing, n_graphs=1, **THESIS)
    yield "Default chordal", ts.Chordal()
    yield "Latent tree", ts.LatentTree()
    yield "BPFA", ts.BPFA(N_FACTORS)


def _measure(model: Any, test: ts.Corpus) -> dict[str, Any]:
    table, predicted = model.likelihood(test), model.prediction_scores(test, N_PREDICTED)
    return {
        LIKELIHOOD: table["log_likelihood"].mean(),
        AREA: predicted["pr_area"],
        ERROR: predicted["rmse"],
        "Parameters": len(model._networks[0].log_odds) if isinstance(model, ts.Chordal) else None,
        "chance": predicted["chance"],
        "exact": (table["method"] == "exact").mean(),
        "std_error": np.linalg.norm(table["std_error"].fill_null(0)) / len(test),
    }


def _by_training_size(splits: Splits) -> Results:
    return {
        (name, size): {kind: _measure(model.fit(train[:size]), test) for kind, model in _models()}
        for name, (train, test) in splits.items()
        for size in COLLECTIONS[name].sizes
    }


def _by_clique_size(splits: Splits) -> Results:
    """Graphs that take every edge with any gain, on the smallest training sets."""
    results: Results = defaultdict(dict)
    for name, (whole, test) in splits.items():
        train = whole[: min(COLLECTIONS[name].sizes)]
        for size in CLIQUE_SIZES:
            criterion = criterion_for("qnml", len(train), size)
            saturating = criterion._replace(least_gain=np.full(size - 1, 1e-7))
            edges = select_edges(train.counts(), saturating, Event())
            structure = Structure.of(edges, train.counts().sum(axis=0))
            for kind, method in SMOOTHINGS.items():
                tables = Tables.fit(structure, train.tokens, Smoothing(method, **THESIS))
                results[name, size][kind] = {LIKELIHOOD: tables.log_likelihoods(test.tokens).mean()}
    return results


def _print_figure(
    title: str,
    claim: str,
    results: Results,
    kinds: list[str],
    measures: list[str],
    axis: str = "Documents",
) -> None:
    """A table with a cell for each model, and then which model led each collection how often."""
    print_head(f"{title}: {' / '.join(measures)}", "Corpus", axis, *kinds)
    for (name, size), row in results.items():
        cells = (" / ".join(format(row[kind][x], FORMATS[x]) for x in measures) for kind in kinds)
        print_row(name, f"{size:,}", *cells)
    print(f"\nThe thesis: {claim}\n")
    for measure in (x for x in measures if x != "Parameters"):
        leaders, best = defaultdict(Counter), min if measure == ERROR else max
        for (name, _), row in results.items():
            leaders[name][best((row[kind][measure], kind) for kind in kinds)[1]] += 1
        tallies = (
            f"{name}, " + " and ".join(f"{kind} in {n}" for kind, n in counts.most_common())
            for name, counts in leaders.items()
        )
        print(f"- {measure}, rows led here: {'; '.join(tallies)}.")


def run(data: Path) -> None:
    splits = {name: _split(data, collection) for name, collection in COLLECTIONS.items()}
    results = _by_training_size(splits)

    columns = "Corpus", "Words", "Test documents", "Words present in each", "Chance area"
    title = "The corpora of figures 9.2 to 9.7, and BPFA's likelihoods at the largest size"
    print_head(title, *columns, "Exact", "Standard error of the mean")
    for name, (train, test) in splits.items():
        bpfa = results[name, len(train)]["BPFA"]
        sizes = f"{test.shape[1]:,}", f"{len(test):,}", f"{test.n_tokens / len(test):.1f}"
        print_row(
            name,
            *sizes,
            f"{bpfa['chance']:.3f}",
            f"{bpfa['exact']:.0%}",
            f"{bpfa['std_error']:.3f}",
        )

    criteria, smoothings = list(CRITERIA), list(SMOOTHINGS)
    families = ["qNML", "Latent tree", "BPFA"]
    claim = "qNML is slightly ahead of BIC, and both are ahead of SMT by having more parameters."
    _print_figure("Figure 9.2", claim, results, criteria, [LIKELIHOOD, "Parameters"])
    claim = "Bayes and back-off are slightly ahead of Markov, most of all with few documents."
    _print_figure("Figure 9.3, top", claim, results, smoothings, [LIKELIHOOD])
    claim = "back-off loses least as cliques grow."
    saturated = _by_clique_size(splits)
    _print_figure("Figure 9.3, bottom", claim, saturated, smoothings, [LIKELIHOOD], "Clique size")
    claim = "the chordal model leads on short text, and BPFA on long."
    _print_figure("Figures 9.4 and 9.5", claim, results, families, [LIKELIHOOD])
    claim = "qNML has the largest area, then BIC; SMT has the least RMSE with few documents."
    _print_figure("Figure 9.6", claim, results, criteria, [AREA, ERROR])
    claim = "the chordal model has the largest area on short text, and BPFA on 20 Newsgroups."
    _print_figure("Figure 9.7", claim, results, families, [AREA, ERROR])
    claim = "it has no average of graphs, which is the default here."
    averaged = ["Default chordal", *families[1:]]
    _print_figure("The same, averaging graphs", claim, results, averaged, [LIKELIHOOD, AREA])
