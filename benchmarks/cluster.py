"""Fitting on Dask: quality with 8 shards, two workers against one, and the cost of a round."""

import os
import time
from contextlib import contextmanager
from math import ceil
from pathlib import Path
from statistics import fmean

import dask
import distributed
import numpy as np

import topicsmith as ts
from benchmarks import corpora
from benchmarks.common import print_head, print_row, print_target, timed
from benchmarks.quality import perplexity
from benchmarks.synthetic import Synthetic
from topicsmith.cluster import cuts, sampler, tally
from topicsmith.cluster.connection import local_workers

N_TOKENS = int(os.environ.get("BENCHMARK_TOKENS", 50_000_000))
SEEDS = range(2)
CASES = [
    ("ap-news", ts.LDA(50)),
    ("nips", ts.LDA(50)),
    ("ap-news", ts.PFA(50)),
    ("ap-news", ts.HierarchicalPachinko(n_super=5, n_topics=20, n_sweeps=300)),
    ("tag-my-news", ts.LDA(20)),
    ("search-snippets", ts.MixtureOfUnigrams(20)),
    ("google-news", ts.Biterm(20)),
]
SHARDS = 2, 4, 8, 16, 32, 64
TIMED_SWEEPS = 100
# What the projection assumes.
TOKENS, MACHINES, CORES, CELLS, BYTES_PER_SECOND, SWEEPS = 10**10, 32, 16, 10**7, 1.25e9, 200


def run(data: Path) -> None:
    with _workers(2) as client:
        _quality(data, client)
    _two_against_one()
    with _workers(2) as client:
        _rounds(client)


@contextmanager
def _workers(n_workers: int):
    """Processes of one thread each, Polars' included, with every kernel loaded."""
    one_thread = {"distributed.nanny.pre-spawn-environ.POLARS_MAX_THREADS": 1}
    with (
        dask.config.set(one_thread),
        local_workers(n_workers) as workers,
        distributed.Client(workers, set_as_default=False) as client,
    ):
        os.environ.pop("POLARS_MAX_THREADS")
        assert list(client.nthreads().values()) == [1] * n_workers
        ts.LDA(100, n_sweeps=10).fit(Synthetic().table(20_000, 0), client=client)
        yield client


def _quality(data: Path, client) -> None:
    print_head(
        f"Held-out perplexity with 8 shards, as the mean of {len(SEEDS)} seeds",
        *("Corpus", "Model", "One machine", "8 shards", "Difference"),
    )
    gaps = []
    for name, model in CASES:
        training, held_out = corpora.split(data, name)
        corpus, found = ts.Corpus.from_tokens(training), []
        for where in ({}, {"client": client, "n_shards": 8}):
            fits = (model.set_params(random_state=seed).fit(corpus, **where) for seed in SEEDS)
            found.append(fmean(perplexity(f.topic_word_, f.vocabulary_, held_out) for f in fits))
        gaps.append(found[1] / found[0] - 1)
        print_row(name, type(model).__name__, *(f"{x:,.1f}" for x in found), f"{gaps[-1]:+.2%}")
    print_target("Worst loss with 8 shards", f"{max(gaps):+.2%}", "within 1%", max(gaps) <= 0.01)


def _two_against_one() -> None:
    synthetic = Synthetic()
    folder, seconds, topics = synthetic.folder(N_TOKENS, "parquet"), [], []
    print_head(
        f"From files of {N_TOKENS:,} tokens to a model: 100 topics, {TIMED_SWEEPS} sweeps",
        *("One-thread workers", "Seconds", "Planted topics found"),
    )
    for n_workers in (1, 2):
        model = ts.LDA(100, n_sweeps=TIMED_SWEEPS, n_jobs=1)
        with _workers(n_workers) as client:
            seconds.append(timed(lambda m=model, c=client: m.fit(folder, client=c))[0])
        topics.append(model.topic_word_)
        found = synthetic.recovery(model.vocabulary_, model.topic_word_)
        print_row(n_workers, f"{seconds[-1]:.1f}", f"{found:.0%}")
    assert np.array_equal(*topics)
    gain = seconds[0] / seconds[1]
    print_target("Two workers against one, same model", f"{gain:.2f}x", "1.6x", gain >= 1.6)


@contextmanager
def _watching():
    """For each call of ten sweeps: its seconds, its last round's tally, and the table's bytes."""
    seen, sweep = [], sampler.ShardedSampler.sweep

    def watched(own, *arguments):
        began = time.perf_counter()
        sweep(own, *arguments)
        seen.append((time.perf_counter() - began, own.tally, tally.n_bytes_of(own.snapshots())))

    sampler.ShardedSampler.sweep = watched
    try:
        yield seen
    finally:
        sampler.ShardedSampler.sweep = sweep


def _rounds(client) -> None:
    n_tokens, per_round = N_TOKENS // 5, sampler.SWEEPS_PER_ROUND
    corpus = ts.read(Synthetic().folder(n_tokens, "parquet"))
    print_head(
        f"A round of {per_round} sweeps on two workers: {n_tokens:,} tokens, 100 topics",
        *("Shards", "Seconds", "In sweeps", "Changes, MB", "Per shard, MB", "Table, MB"),
    )
    spare, per_token = [], []
    for n_shards in SHARDS:
        with _watching() as seen:
            # Little memory makes the search, which is not timed, a short one.
            ts.LDA(100, n_sweeps=30, memory_gb=0.1).fit(corpus, client=client, n_shards=n_shards)
        seconds = fmean(s for s, _, _ in seen[1:]) * per_round / 10  # the first also lays out
        sweeping = fmean(t.seconds for _, t, _ in seen[1:]) / 2
        changes, table = seen[-1][1].n_bytes, seen[-1][2]
        spare.append(seconds - sweeping)
        per_token.append(2 * sweeping / (per_round * corpus.n_tokens))
        megabytes = (f"{n / 1e6:.1f}" for n in (changes, changes / n_shards, table))
        print_row(n_shards, f"{seconds:.2f}", f"{sweeping:.2f}", *megabytes)
    per_shard, fixed = np.polyfit(np.array(SHARDS) / 2, spare, 1)
    _project(fmean(per_token), per_shard / (table / 8), max(fixed, 0.0))


def _project(per_token: float, per_cell: float, fixed: float) -> None:
    """The cost model of docs/cluster.md. Every shard is taken to change every filled cell."""
    n_shards, per_round = cuts.default_shards(TOKENS), sampler.SWEEPS_PER_ROUND
    each = ceil(n_shards / MACHINES)
    sweeps = per_round * TOKENS * per_token / (MACHINES * CORES)
    tables = each * CELLS * per_cell + fixed
    n_in_turn, n_sums = 0, MACHINES  # tables that one machine must take in, one after another
    while n_sums > 1:
        n_in_turn, n_sums = n_in_turn + min(n_sums, sampler.FAN_IN), ceil(n_sums / sampler.FAN_IN)
    network = (n_in_turn + MACHINES) * 8 * CELLS / BYTES_PER_SECOND
    total = sweeps + tables + network
    print_head(
        f"Projection, not measured: {TOKENS:,} tokens in {n_shards} shards on {MACHINES} machines "
        f"of {CORES} cores, {CELLS:,} filled cells, {8 * BYTES_PER_SECOND / 1e9:g} Gbit/s",
        *("Measured cost", "Value", "Seconds in a round"),
    )
    print_row("t, per token and sweep", f"{per_token * 1e9:.1f} ns", f"{sweeps:.2f}")
    print_row(
        "c, per cell and shard; f", f"{per_cell * 1e9:.0f} ns; {fixed:.2f} s", f"{tables:.2f}"
    )
    print_row("Network", f"{n_in_turn + MACHINES} tables", f"{network:.2f}")
    print(f"\nProjected for {SWEEPS} sweeps: {SWEEPS / per_round * total / 60:.1f} minutes.")
