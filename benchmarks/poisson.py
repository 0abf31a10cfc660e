"""PFA and BPFA: a sweep beside LDA's, their forms compared, and the number of topics."""

from itertools import product
from pathlib import Path

import topicsmith as ts
from benchmarks.common import print_head, print_row, print_target, timed
from benchmarks.corpora import read
from benchmarks.sampling import sampling
from topicsmith.engine.updates.starting import start_updates

CORPORA = ("search-snippets", "ap-news")
TOPICS = (20, 100, 1000)
N_SWEEPS = 20  # to warm up, and then as many on the clock
LEARNING = "beta-gamma-gamma"
# Name: (class, options, the most that its sweep may cost beside LDA's).
SAMPLERS = {
    "PFA": (ts.PFA, {}, 2),
    f"PFA, {LEARNING}": (ts.PFA, {"form": LEARNING}, 2),
    f"BPFA, {LEARNING}": (ts.BPFA, {"form": LEARNING}, 6),
}
FORMS = "gamma-poisson", "beta-gamma", LEARNING
HELD_OUT = {"search-snippets": 50, "google-news": 100}  # and their numbers of topics
PLANTED = (ts.PFA, 5, 1000), (ts.PFA, 20, 2000), (ts.PFA, 50, 3000), (ts.BPFA, 20, 2000)


def _sweep_seconds(model, corpus: ts.Corpus) -> float:
    """With every step between sweeps that a Poisson model takes. LDA takes none here."""
    network, settings = model._settings()
    with sampling(network, corpus, settings) as sampler:
        updates = start_updates(sampler, corpus).values()

        def sweeps():
            for done in range(1, N_SWEEPS + 1):
                sampler.sweep()
                for update in updates:
                    if done % update.interval == 0:
                        update.step(settled=True)

        sweeps()
        return timed(sweeps)[0] / N_SWEEPS


def _sweeps(data: Path) -> None:
    title = "Poisson sweeps on one thread: milliseconds (times LDA's)"
    print_head(title, "Corpus", "K", "LDA", *SAMPLERS)
    ratios = {name: [] for name in SAMPLERS}
    for name, n_topics in product(CORPORA, TOPICS):
        corpus = read(data, name)
        lda = _sweep_seconds(ts.LDA(n_topics, n_jobs=1), corpus)
        for sampler, (kind, options, _) in SAMPLERS.items():
            seconds = _sweep_seconds(kind(n_topics, n_jobs=1, **options), corpus)
            ratios[sampler].append(seconds / lda)
        cells = (f"{1e3 * lda * found[-1]:.1f} ({found[-1]:.2f})" for found in ratios.values())
        print_row(name, n_topics, f"{1e3 * lda:.1f}", *cells)
    for sampler, (_, _, most) in SAMPLERS.items():
        worst = max(ratios[sampler])
        print_target(f"{sampler}, worst cell", f"{worst:.2f}x", f"{most}x", worst <= most)


def _forms(data: Path) -> None:
    title = "The forms on held-out documents: log-likelihood per document"
    columns = "Log-likelihood", "Less the best", "Coherence", "Seconds to fit"
    print_head(title, "Corpus", "Likelihood of", "Model", *columns)
    forms = product((ts.PFA, ts.BPFA), FORMS)
    models = {"LDA": ts.LDA()} | {f"{k.__name__}, {form}": k(form=form) for k, form in forms}
    for name, n_topics in HELD_OUT.items():
        table = ts.compare(read(data, name), models, n_topics, held_out=0.05)
        for row in table.iter_rows(named=True):
            figures = [f"{row['log_likelihood']:.2f}"]
            figures.append(f"{row['difference']:.2f} +/- {row['std_error']:.2f}")
            fitted = row["fit_seconds"] is not None
            figures += [f"{row['coherence']:.3f}", f"{row['fit_seconds']:.1f}"] if fitted else "--"
            print_row(f"{name}, K = {n_topics}", row["outcome"], row["model"], *figures)


def _number_of_topics() -> None:
    title = f"Topics found by the {LEARNING} form, out of 100 allowed"
    print_head(title, "Model", "Documents", "Planted", "Found", "Sweeps", "Seconds")
    for kind, n_topics, n_docs in PLANTED:
        corpus = kind(n_topics).simulate(n_docs, n_words=1000).corpus
        model = kind(100, form=LEARNING)
        seconds = timed(lambda model=model, corpus=corpus: model.fit(corpus))[0]
        found = len(model.topic_word_)
        print_row(kind.__name__, f"{n_docs:,}", n_topics, found, model.n_sweeps_, f"{seconds:.1f}")


def run(data: Path) -> None:
    _sweeps(data)
    _forms(data)
    _number_of_topics()
