"""Bytes per token while sampling, beyond the count tables."""

import tracemalloc
from pathlib import Path

import topicsmith as ts
from benchmarks.common import print_head, print_row, print_target

_CORPUS_BYTES = 4  # per token, held by the corpus before the fit begins


def _peak(corpus: ts.Corpus, n_topics: int) -> int:
    tracemalloc.start()
    ts.LDA(n_topics, n_sweeps=40, inference="gibbs").fit(corpus)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def run(data: Path) -> None:
    """Doubling a corpus leaves its tables' sizes alone, so the growth in the peak is per token."""
    columns = "Corpus", "K", "Tokens", "Peak MB", "Peak MB, doubled", "Bytes per token"
    print_head("Peak memory of a fit, corpus included in the last column", *columns)
    costs = []
    for name, copies in (("nips", 2), ("search-snippets", 25)):
        corpus = ts.read(data / f"{name}.parquet", pretokenized=True)
        once, twice = (corpus[list(range(len(corpus))) * n] for n in (copies, 2 * copies))
        for n_topics in (20, 100, 1000):
            ts.LDA(n_topics, n_sweeps=1, inference="gibbs").fit(corpus[:50])  # compiles
            small, large = _peak(once, n_topics), _peak(twice, n_topics)
            costs.append((large - small) / once.n_tokens + _CORPUS_BYTES)
            sizes = f"{small / 1e6:.0f}", f"{large / 1e6:.0f}"
            print_row(
                f"{name} x {copies}", n_topics, f"{once.n_tokens:,}", *sizes, f"{costs[-1]:.1f}"
            )
    print_target("Most bytes per token", f"{max(costs):.1f}", "16", max(costs) <= 16)
