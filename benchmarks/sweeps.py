"""LDA Gibbs sweeps against the fastest peer in each cell, at equal log-likelihood."""

from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean, mean

import polars as pl

from benchmarks import lda_tools
from benchmarks.common import print_head, print_row, print_target
from benchmarks.lda_tools import Job, Run

CORPORA = ("ap-news", "nips", "search-snippets")
TOPICS = (20, 100, 1000)
THREADS = (1, 2)
# Seeds of one tool differ by about this many nats per token.
SAME_LOG_JOINT = 0.01


def _best_of_repeats(tool, job: Job) -> Run:
    """The least time and the mean log joint of three seeds, or fewer if that takes long."""
    runs = [tool(job)]
    while len(runs) < 3 and sum(run.seconds for run in runs) < 8:
        runs.append(tool(replace(job, seed=job.seed + len(runs))))
    return Run(min(r.seconds for r in runs), mean(r.log_joint for r in runs), job.n_sweeps)


def run(data: Path, mallet: Path | None) -> None:
    peers = {"tomotopy": lda_tools.tomotopy, "topica": lda_tools.topica}
    if mallet:
        peers["MALLET"] = partial(lda_tools.mallet, prefix=mallet)
    title = "LDA sweeps: nanoseconds per token (log joint per token)"
    print_head(title, "Corpus", "K", "Threads", *peers, "topicsmith", "Extra sweeps", "Ratio")
    ratios, ours = [], {}
    for name in CORPORA:
        documents = pl.read_parquet(data / f"{name}.parquet")["text"].str.split(" ").to_list()
        for n_topics, n_threads in product(TOPICS, THREADS):
            job = Job(documents, n_topics, 40 if n_topics >= 1000 else 100, n_threads, seed=1)
            lda_tools.topicsmith(replace(job, documents=documents[:50]))  # compiles
            runs = [_best_of_repeats(tool, job) for tool in peers.values()]
            fastest = min(runs, key=lambda run: run.seconds)
            own = ours[name, n_topics, n_threads] = _best_of_repeats(lda_tools.topicsmith, job)
            # If our sweeps get less far, we pay for as many more as it takes to catch up.
            needed = job.n_sweeps
            if own.log_joint < (goal := fastest.log_joint - SAME_LOG_JOINT):
                needed = lda_tools.topicsmith(job, must_reach=goal).n_sweeps
            ratios.append(fastest.seconds / (own.seconds * needed / job.n_sweeps))
            scale = 1e9 / job.n_sweeps / sum(map(len, documents))
            cells = (f"{r.seconds * scale:.0f} ({r.log_joint:.3f})" for r in [*runs, own])
            print_row(name, n_topics, n_threads, *cells, needed - job.n_sweeps, f"{ratios[-1]:.2f}")
    overall = geometric_mean(ratios)
    print_target("Geometric mean", f"{overall:.2f}x", "3x", overall >= 3)
    print_target("Worst cell", f"{min(ratios):.2f}x", "2x", min(ratios) >= 2)
    gains = [ours["nips", k, 1].seconds / ours["nips", k, 2].seconds for k in TOPICS]
    figures = ", ".join(f"{gain:.2f}x at K = {k}" for k, gain in zip(TOPICS, gains, strict=True))
    print_target("Two threads against one on nips", figures, "1.7x", min(gains) >= 1.7)
