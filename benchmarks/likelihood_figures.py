"""Figures 8.2 to 8.6 of Capdevila (2019), on our corpora and with `ais` and `smc` added.

Each is printed as a table and drawn in `benchmarks/output/`. The thesis's figures 8.4 and 8.6 are
its 8.3 and 8.5 with the two bounds.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.special import log_softmax

import topicsmith as ts
from benchmarks.common import print_head, print_row
from benchmarks.corpora import split
from benchmarks.estimates import N_SWEEPS, N_TOPICS, fitted

OUTPUT = Path(__file__).parent / "output"
# Corpus: the documents to score. Long ones are few, as `l2r` takes their length squared.
CORPORA = {"ap-news": 4, "acl-abstracts": 6, "search-snippets": 30, "trec-tweets": 30}
SAMPLES = (16, 64, 256, 1024)
METHODS, BOUNDS = ("ds", "hm", "l2r", "lb-vis", "ub-vis", "smc", "ais"), ("elbo", "eubo")
# A downsized corpus: the words kept, the topics, the longest document scored, and how many are.
FEW_WORDS, FEW_TOPICS, FEW_TOKENS, N_DOWNSIZED = 100, 5, 16, 50

Curves = dict[str, list[float]]  # for each method, a figure at each number of samples


def _curves(model, texts: list, methods: Sequence[str], measure: Callable) -> Curves:
    corpus = ts.Corpus.from_tokens(texts)

    def at(method: str, n_samples: int) -> float:
        table = model.likelihood(corpus, method, n_samples=n_samples)
        return float(measure(table["log_likelihood"].to_numpy()))

    return {method: [at(method, n) for n in SAMPLES] for method in methods}


def _accuracy(data: Path, name: str) -> Curves:
    """Equation 6.16, with its sign mended, over the scored documents alone.

    The thesis adds a term for all other documents, which then hold nearly all the probability.
    """
    parts = split(data, name)
    kept = dict(Counter(word for text in parts[0] for word in text).most_common(FEW_WORDS))
    training, held_out = ([[w for w in text if w in kept] for text in part] for part in parts)
    model = ts.PFA(FEW_TOPICS, form="beta-gamma", n_sweeps=N_SWEEPS)
    model.fit(ts.Corpus.from_tokens(training[:2000])).set_params(n_jobs=1)
    texts = [text for text in held_out if 2 <= len(text) <= FEW_TOKENS][:N_DOWNSIZED]
    exact = model.likelihood(ts.Corpus.from_tokens(texts), "exact")["log_likelihood"].to_numpy()
    logs = log_softmax(exact)
    methods = (*METHODS[:3], "l2r-sampled", *METHODS[3:])
    return _curves(model, texts, methods, lambda found: np.exp(logs) @ (logs - log_softmax(found)))


def _convergence(data: Path, name: str, model) -> Curves:
    texts = fitted(model, data, name, n_training=2000)[: CORPORA[name]]
    return _curves(model, texts, (*METHODS, *BOUNDS), np.mean)


def _print(title: str, panels: dict[str, Curves], style: str) -> None:
    print_head(title, "Corpus", "Method", *(f"{n:,} samples" for n in SAMPLES))
    for name, curves in panels.items():
        for method, values in curves.items():
            print_row(name, method, *(format(value, style) for value in values))


def _draw(number: str, label: str, panels: dict[str, Curves], without: Sequence[str] = ()) -> None:
    figure = Figure(figsize=(4 * len(panels), 4), layout="constrained")
    scale = "log" if label.startswith("KL") else "linear"
    for axes, (name, curves) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        for method in (method for method in curves if method not in without):
            axes.plot(SAMPLES, curves[method], "--" if method in BOUNDS else "o-", label=method)
        axes.set(title=name, xscale="log", yscale=scale, xlabel="Samples")
    figure.axes[0].set_ylabel(label)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")
    OUTPUT.mkdir(exist_ok=True)
    figure.savefig(OUTPUT / f"figure-{number}.png")


def draw_figures(data: Path) -> None:
    panels, label = {name: _accuracy(data, name) for name in CORPORA}, "KL from the exact values"
    _print(f"Figure 8.2: {label}, PFA on downsized corpora", panels, ".1e")
    _draw("8.2", label, panels)
    label = "Mean log-likelihood"
    kinds = ("8.3", "8.4", ts.PFA, "beta-gamma"), ("8.5", "8.6", ts.BPFA, "beta-gamma-gamma")
    for plain, bounded, kind, form in kinds:
        models = {name: kind(N_TOPICS, form=form, n_sweeps=N_SWEEPS) for name in CORPORA}
        panels = {name: _convergence(data, name, model) for name, model in models.items()}
        _print(f"Figures {plain} and {bounded}: {label.lower()}, {kind.__name__}", panels, ".2f")
        _draw(plain, label, panels, without=BOUNDS)
        _draw(bounded, label, panels)
    print(f"\nThe figures are in {OUTPUT.parent.name}/{OUTPUT.name}/.")
