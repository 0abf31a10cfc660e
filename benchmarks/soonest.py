"""How soon default fits give good topics, and how good they are when finished."""

import os
from pathlib import Path

import numpy as np

import topicsmith as ts
from benchmarks import default_fits
from benchmarks.common import print_head, print_row, print_target
from benchmarks.corpora import split
from benchmarks.default_fits import Fit, Task
from benchmarks.quality import perplexity

LONG = "ap-news", "nips", "20-newsgroups", "acl-abstracts"
SHORT = "search-snippets", "tag-my-news"
PEERS = "tomotopy", "topica", "gensim", "scikit_learn"
OUR_SWEEPS = 1, 10, 20, 30, 40, 60, 80, 120, 160, None
TOPICA_SAMPLERS = "cvb0", "sparse", "warp"
PATIENCE = 4  # topica is given up on once a fit takes this many times ours


def judged(fit: Fit, held_out: list[list[str]]) -> float:
    return perplexity(fit.topic_word, fit.vocabulary, held_out)


def npmi(fit: Fit, corpus: ts.Corpus) -> float:
    best = np.argsort(-np.asarray(fit.topic_word), axis=1, kind="stable")[:, :10]
    return ts.metrics.coherence([[fit.vocabulary[w] for w in row] for row in best], corpus).mean()


def our_time(task: Task, held_out: list[list[str]], goal: float) -> float:
    """Of the shortest whole fit that is good enough."""
    fits = (default_fits.topicsmith(task, n_sweeps) for n_sweeps in OUR_SWEEPS)
    return next((fit.seconds for fit in fits if judged(fit, held_out) <= goal), np.inf)


def topica_time(task: Task, held_out: list[list[str]], goal: float, limit: float) -> float:
    """A lower bound: for the best of its samplers, the longest fit that is not good enough."""
    bounds = []
    for sampler in TOPICA_SAMPLERS:
        n_sweeps, failed = 5, 0.0
        while failed < min([limit, *bounds]):
            fit = default_fits.topica(task, sampler, n_sweeps)
            if judged(fit, held_out) <= goal:
                break
            failed, n_sweeps = fit.seconds, int(n_sweeps * (1.25 if sampler == "cvb0" else 2)) + 1
        bounds.append(failed)
    return min(bounds)


def run(data: Path) -> None:
    n_threads = os.cpu_count()
    title = f"Default fits on {n_threads} threads: seconds, perplexity, NPMI"
    print_head(title, "Corpus", "K", *(name.replace("_", "-") for name in PEERS), "topicsmith")
    races, finished = [], []
    for name in (*LONG, *SHORT):
        training, held_out = split(data, name)
        for n_topics in (20, 100):
            task = Task(training, n_topics, n_threads)
            default_fits.topicsmith(task, 1)  # compiles
            fits = [getattr(default_fits, tool)(task) for tool in (*PEERS, "topicsmith")]
            rows = np.array([(f.seconds, judged(f, held_out), npmi(f, task.corpus)) for f in fits])
            print_row(name, n_topics, *(f"{s:.3g}, {p:,.0f}, {c:.3f}" for s, p, c in rows))
            (slow, goal, _), peers, own = rows[0], rows[:-1], rows[-1]
            finished.append((slow / own[0], own[1] / peers[:, 1].min(), own[2] - peers[:, 2].max()))
            ours = our_time(task, held_out, goal)
            theirs = topica_time(task, held_out, goal, PATIENCE * min(ours, own[0]))
            races.append((name, n_topics, slow, theirs, ours))
    _print_races(races)
    faster, perplexities, coherences = np.array(finished).T
    print_target(
        "Finished fit against tomotopy, least", f"{faster.min():.1f}x", "5x", min(faster) >= 5
    )
    worst, n_met = perplexities.max(), np.sum(perplexities <= 1)
    print_target(
        "Perplexity over the best peer's, most", f"{worst:.3f} ({n_met} of 12 met)", "1", worst <= 1
    )
    worst, n_met = coherences.min(), np.sum(coherences >= 0)
    print_target(
        "NPMI less the best peer's, least", f"{worst:.3f} ({n_met} of 12 met)", "0", worst >= 0
    )


def _print_races(races: list[tuple]) -> None:
    columns = "tomotopy", "topica, at least", "topicsmith", "Against tomotopy", "Against topica"
    print_head("Seconds to the perplexity of tomotopy's 1,000 sweeps", "Corpus", "K", *columns)
    for name, n_topics, slow, theirs, ours in races:
        times = (f"{seconds:.3g}" for seconds in (slow, theirs, ours))
        print_row(name, n_topics, *times, f"{slow / ours:.0f}x", f"{theirs / ours:.1f}x")
    for kind, names, target in ("long", LONG, 20), ("short", SHORT, 5):
        least = min(slow / ours for name, _, slow, _, ours in races if name in names)
        label = f"Sooner than tomotopy on {kind} text, least"
        print_target(label, f"{least:.0f}x", f"{target}x", least >= target)
    least = min(theirs / ours for *_, theirs, ours in races)
    print_target("Sooner than topica, least", f"{least:.1f}x", "3x", least >= 3)
