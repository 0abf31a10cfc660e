"""How far LDA's sweep is from the processor's limit, in cycles per token.

Any sweep must weigh each token's row of counts. The limit is a loop that does nothing else.
"""

from itertools import product
from pathlib import Path

import numpy as np
from numpy import float32

from benchmarks import corpora, lda_tools
from benchmarks.common import print_head, print_row, timed
from benchmarks.sweeps import CORPORA, TOPICS
from topicsmith.engine.arrays import aligned_zeros
from topicsmith.numerics.declare import kernel
from topicsmith.numerics.span import part, prefetch, span
from topicsmith.numerics.steps import steps
from topicsmith.numerics.vector import (
    LANES,
    WIDE,
    gather,
    load,
    load_wide,
    padded,
    splat,
    splat_wide,
    store,
)

_MULTIPLY_CYCLES = 3  # on every x86-64 processor since 2017


@kernel
def _squarings(n, x):
    for _ in steps(n, 1):
        x *= x
    return x


@kernel
def _weigh_dense(words, table, width, coefficients, partial_sums):
    words, table = span(words), span(table)
    coefficients, partial_sums = span(coefficients), span(partial_sums)
    for i in range(len(words) - 16):
        counts, sums = part(table, words[i] * width, width), splat_wide(0)
        soon = words[i + 16] * width
        for k in steps(width, WIDE):
            prefetch(table, soon + k)
            sums += load_wide(coefficients, k) * (load_wide(counts, k) + float32(0.01))
            store(partial_sums, k, sums)


@kernel
def _weigh_sparse(words, bounds, lengths, keys, counts, coefficients, partial_sums):
    words, bounds, lengths, keys = span(words), span(bounds), span(lengths), span(keys)
    counts, coefficients, partial_sums = span(counts), span(coefficients), span(partial_sums)
    for i in range(len(words) - 16):
        at, soon, sums = bounds[words[i]], bounds[words[i + 16]], splat(0)
        prefetch(keys, soon)
        prefetch(counts, soon)
        for k in steps(lengths[words[i]], LANES):
            sums += gather(keys, at + k, coefficients) * load(counts, at + k)
            store(partial_sums, k, sums)


def _least_seconds(work) -> float:
    return min(timed(work)[0] for _ in range(5))


def _weighing_seconds(state: dict, words, n_topics: int) -> float:
    room = padded(n_topics, WIDE)
    scratch = aligned_zeros(room, np.float32), aligned_zeros(room, np.float32)
    scratch[0].fill(1)
    if "phi_keys" in state:
        table = [state[f"phi_{role}"] for role in ("bounds", "lengths", "keys", "counts")]
        return _least_seconds(lambda: _weigh_sparse(words, *table, *scratch))
    table = state["phi_counts"], state["phi_width"]
    return _least_seconds(lambda: _weigh_dense(words, *table, *scratch))


def run(data: Path) -> None:
    hertz = 10**8 * _MULTIPLY_CYCLES / _least_seconds(lambda: _squarings(10**8, 3))
    title = f"The inner loop: cycles per token on one thread, at {hertz / 1e9:.1f} GHz"
    print_head(title, "Corpus", "K", "Tokens that move", "Weighing alone", "Whole sweep", "Ratio")
    for name, n_topics in product(CORPORA, TOPICS):
        corpus = corpora.read(data, name)
        job = lda_tools.Job([], n_topics, n_sweeps=30, n_threads=1, seed=1)
        with lda_tools.our_sampler(job, corpus) as sampler:
            sampler.sweep(job.n_sweeps)
            whole = _least_seconds(sampler.sweep)
            before = sampler.state["topic_state"].copy()
            sampler.sweep()
            moved = np.count_nonzero(before != sampler.state["topic_state"]) / corpus.n_tokens
            alone = _weighing_seconds(sampler.state, sampler.state["word_ids"], n_topics)
        cycles = (f"{seconds * hertz / corpus.n_tokens:.0f}" for seconds in (alone, whole))
        print_row(name, n_topics, f"{moved:.0%}", *cycles, f"{whole / alone:.1f}")
