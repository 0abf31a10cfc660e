"""Porteous et al.'s (2008) FastLDA, which is Heinrich's serial method, beside our own sweeps.

It visits a document's topics from the most used, and stops once a bound on the normaliser settles
the draw. It is here to show why the compiler does not offer it.
"""

from pathlib import Path

import numpy as np
import polars as pl
from numba import njit

import topicsmith as ts
from benchmarks import lda_tools
from benchmarks.common import print_head, print_row, timed
from benchmarks.lda_tools import BETA, Job


@njit(error_model="numpy", fastmath=True)
def sweep(starts, words, topics, n_wk, n_k, b_squares, alpha, rng):
    """Weights are a_k b_k c_k; those not yet seen sum to at most |a| |b| max c (Hölder)."""
    n_words, n_topics = n_wk.shape
    sums, n_visited = np.empty(n_topics), 0
    c = 1 / (n_k + n_words * BETA)
    for d in range(len(starts) - 1):
        a = np.full(n_topics, alpha)
        for i in range(starts[d], starts[d + 1]):
            a[topics[i]] += 1
        used = np.flatnonzero(a > alpha)
        order = np.concatenate((used[np.argsort(-a[used])], np.flatnonzero(a == alpha)))
        a_square, c_most = (a * a).sum(), c.max()
        for i in range(starts[d], starts[d + 1]):
            w, k = words[i], topics[i]
            for change in (-1, 1):
                a_square += 2 * change * a[k] + 1
                b_squares[w] += 2 * change * (n_wk[w, k] + BETA) + 1
                a[k] += change
                n_wk[w, k] += change
                n_k[k] += change
                c[k] = 1 / (n_k[k] + n_words * BETA)
                if change == 1:
                    break
                c_most = max(c_most, c[k])
                u, a_left, b_left, total, bound = rng.random(), a_square, b_squares[w], 0.0, 0.0
                for j in range(n_topics):
                    k, before, earlier_bound = order[j], total, bound
                    b = n_wk[w, k] + BETA
                    total = sums[j] = total + a[k] * b * c[k]
                    a_left, b_left = a_left - a[k] * a[k], b_left - b * b
                    bound = total + np.sqrt(max(a_left * b_left, 0.0)) * c_most
                    if u * bound <= total:
                        if j > 0 and u * bound <= before:
                            u = (u * earlier_bound - before) * bound / (earlier_bound - bound)
                            k = order[np.searchsorted(sums[: j - 1], u)]
                        break
                n_visited += j + 1
            topics[i] = k
    return n_visited


def run(data: Path) -> None:
    columns = "Corpus", "K", "Serial bound", "Topics visited", "topicsmith"
    print_head("The serial method: nanoseconds per token (log joint per token)", *columns)
    for name in "ap-news", "search-snippets":
        documents = pl.read_parquet(data / f"{name}.parquet")["text"].str.split(" ").to_list()
        tokens = ts.Corpus.from_tokens(documents).tokens
        for n_topics in 20, 100, 1000:
            job, rng = Job(documents, n_topics, 20, 1, 1), np.random.default_rng(1)
            topics = rng.integers(n_topics, size=len(tokens.ids))
            n_wk = np.zeros((len(tokens.vocabulary), n_topics), dtype=np.int32)
            np.add.at(n_wk, (tokens.ids, topics), 1)
            state = tokens.ids, topics, n_wk, n_wk.sum(axis=0), ((n_wk + BETA) ** 2).sum(axis=1)
            sweep(tokens.starts[:1], *state, job.alpha, rng)  # compiles
            lda_tools.topicsmith(Job(documents[:50], n_topics, 1, 1, 1))
            arguments = tokens.starts, *state, job.alpha, rng
            runs = [timed(lambda a=arguments: sweep(*a)) for _ in range(job.n_sweeps)]
            docs = np.repeat(np.arange(len(tokens)), tokens.lengths)
            reached = lda_tools.log_joint(
                job, pl.DataFrame({"doc": docs, "word": tokens.ids, "topic": topics})
            )
            (seconds, visited), own = np.mean(runs, axis=0) / len(topics), lda_tools.topicsmith(job)
            ours = f"{own.seconds / job.n_sweeps / len(topics) * 1e9:.0f} ({own.log_joint:.3f})"
            print_row(
                name, n_topics, f"{seconds * 1e9:.0f} ({reached:.3f})", f"{visited:.0f}", ours
            )
