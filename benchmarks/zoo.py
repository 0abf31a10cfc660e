"""Every other model against each peer that has it: time per sweep, and the topics reached."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import topicsmith as ts
from benchmarks.common import print_head, print_row, print_target
from benchmarks.quality import perplexity
from benchmarks.zoo_tools import Data, Tool, bitermplus, tomotopy, topica, topicsmith

K = 50
PRIORS = {"alpha": 0.1, "beta": 0.01}
BARE = {"keep_theta_draws": False}
SEGMENT = 10


@dataclass(frozen=True)
class Case:
    corpus: str
    n_sweeps: int
    ours: Tool
    peers: dict[str, Tool]
    target: float = 2


def load(data: Path, name: str) -> Data:
    """A tenth is held out. `nips` is cut to every eighth token, to keep the slowest peers short."""
    table = pl.read_parquet(data / f"{name}.parquet")
    if name == "ap-news-raw":
        documents = ts.Corpus.from_texts(table["text"]).token_lists()
    else:
        documents = [text.split(" ")[:: 8 if name == "nips" else 1] for text in table["text"]]
    rows = [d for d, document in enumerate(documents) if d % 10 and document]
    columns = {}
    if name == "nips":
        kept, numbers = table[rows], {row: number for number, row in enumerate(rows)}
        columns = {
            "authors": kept["authors"].to_list(),
            "tags": [[*tags, str(year), "all"] for tags, year in kept["tags", "year"].iter_rows()],
            "label": (kept["year"] - kept["year"].mean()).to_list(),
            "cites": [[numbers[c] for c in cites if c in numbers] for cites in kept["cites"]],
        }
    return Data([documents[d] for d in rows], documents[::10], columns)


def _segments(document: list[str]) -> list[list[str]]:
    return [document[start : start + SEGMENT] for start in range(0, len(document), SEGMENT)]


def _links(data: Data) -> list[tuple[int, int]]:
    return [(d, c) for d, cites in enumerate(data.columns["cites"]) for c in cites if c != d]


def _after(model, *arguments, **options):
    model.fit(*arguments, **options)
    return model


PACHINKO = partial(ts.Pachinko, 40, 40, alphas=0.1, **PRIORS)
HIERARCHICAL = partial(ts.HierarchicalPachinko, 40, 40, alphas=0.1, **PRIORS)

CASES = {
    "pachinko": Case(
        "ap-news", 20, topicsmith(PACHINKO), {"tomotopy": tomotopy("PAModel", k1=40, k2=40)}, 15
    ),
    "hierarchical-pachinko": Case(
        "ap-news",
        20,
        topicsmith(HIERARCHICAL),
        {"tomotopy": tomotopy("HPAModel", k1=40, k2=40)},
        15,
    ),
    "mixture": Case(
        "search-snippets",
        30,
        topicsmith(partial(ts.MixtureOfUnigrams, K, alpha=0.1, beta=0.1)),
        {"topica": topica(lambda tc, data, n, _: _after(tc.GSDMM(K), data.train, iters=n))},
    ),
    "biterm": Case(
        "search-snippets",
        20,
        topicsmith(partial(ts.Biterm, K, **PRIORS)),
        {
            "topica": topica(
                lambda tc, data, n, t: _after(
                    tc.BTM(K, alpha=0.1, num_threads=t), data.train, iters=n
                ),
                threaded=True,
            ),
            "bitermplus": bitermplus(K),
        },
    ),
    "hdp": Case(
        "ap-news",
        60,
        topicsmith(partial(ts.HDP, beta=0.01)),
        {
            "tomotopy": tomotopy("HDPModel", initial_k=16),
            # With its default concentrations it has only a handful of topics by the end.
            "topica": topica(
                lambda tc, data, n, _: _after(
                    tc.HDP(alpha=5, gamma=10, resample_conc=False), data.train, iters=n, **BARE
                )
            ),
        },
    ),
    "author-topic": Case(
        "nips",
        50,
        topicsmith(partial(ts.AuthorTopic, K, **PRIORS)),
        {
            "topica": topica(
                lambda tc, data, n, _: _after(
                    tc.AuthorTopic(K, alpha=0.1), data.train, data.columns["authors"], iters=n
                )
            )
        },
    ),
    "labeled-lda": Case(
        "nips",
        100,
        topicsmith(partial(ts.LabeledLDA, **PRIORS)),
        {
            "tomotopy": tomotopy(
                "LLDAModel", lambda data, d: (data.train[d], data.columns["tags"][d])
            ),
            "topica": topica(
                lambda tc, data, n, t: _after(
                    tc.LabeledLDA(num_threads=t),
                    data.train,
                    data.columns["tags"],
                    iters=n,
                    num_samples=1,
                    sample_interval=1,
                    check_every=0,
                    **BARE,
                ),
                threaded=True,
            ),
        },
    ),
    "supervised-lda": Case(
        "nips",
        100,
        topicsmith(partial(ts.SupervisedLDA, K, **PRIORS)),
        {
            "tomotopy": tomotopy(
                "SLDAModel",
                lambda data, d: (data.train[d], [data.columns["label"][d]]),
                k=K,
                vars="l",
            ),
            "topica": topica(
                lambda tc, data, n, _: _after(
                    tc.SupervisedLDA(K, inference="gibbs"),
                    data.train,
                    data.columns["label"],
                    iters=n,
                    **BARE,
                ),
                most=20,
            ),
        },
    ),
    "correlated-topics": Case(
        "nips",
        60,
        topicsmith(partial(ts.CorrelatedTopics, K, beta=0.01)),
        {"tomotopy": tomotopy("CTModel", k=K)},
    ),
    "multi-grain-lda": Case(
        "ap-news-raw",
        20,
        topicsmith(
            partial(ts.MultiGrainLDA, 25, n_local=25, gamma=0.1, mix=0.1, alpha_local=0.1, **PRIORS)
        ),
        {
            # tomotopy 0.14 has this model, but ignores its sizes and fits two topics.
            "topica": topica(
                lambda tc, data, n, _: _after(
                    tc.MGLDA(25, 25), list(map(_segments, data.train)), iters=n
                )
            ),
        },
    ),
    "relational-topics": Case(
        "nips",
        60,
        topicsmith(partial(ts.RelationalTopics, K, **PRIORS)),
        {
            "topica": topica(
                lambda tc, data, n, _: _after(
                    tc.RTM(K, inference="gibbs", alpha=0.1, beta=0.01),
                    data.train,
                    _links(data),
                    iters=n,
                    e_sweeps=1,
                )
            )
        },
    ),
}


def run(data: Path, names: list[str] | None = None) -> None:
    title = "Other models: nanoseconds per token and sweep (held-out perplexity; topics)"
    print_head(title, "Model", "Corpus", "Sweeps", "Threads", "Peers", "topicsmith", "Ratio")
    shortfalls = []
    for name in names or CASES:
        case = CASES[name]
        corpus, peers = load(data, case.corpus), {}

        def cell(run, corpus=corpus) -> str:
            quality = perplexity(run.topic_word, run.vocabulary, corpus.held_out)
            return (
                f"{run.seconds / corpus.n_tokens * 1e9:.0f} ({quality:,.0f}; {len(run.topic_word)})"
            )

        for n_threads in 1, 2:
            # A peer without threads keeps its one-thread run.
            for peer, tool in case.peers.items():
                peers[peer] = tool(corpus, case.n_sweeps, n_threads) or peers[peer]
            own = case.ours(corpus, case.n_sweeps, n_threads)
            ratio = min(run.seconds for run in peers.values()) / own.seconds
            others = ", ".join(f"{peer} {cell(run)}" for peer, run in peers.items())
            print_row(
                name, case.corpus, case.n_sweeps, n_threads, others, cell(own), f"{ratio:.1f}"
            )
            shortfalls += [f"{name} on {n_threads}"] * (ratio < case.target)
    missed = ", ".join(shortfalls) or "none"
    print_target("Below target", missed, "15x for Pachinko, 2x for others", not shortfalls)


def run_strategies(data: Path) -> None:
    """Our own samplers on one model, and a renamed script beside the shipped one."""
    corpus, marks = load(data, "ap-news"), (10, 40, 160)
    columns = (f"Perplexity at {n} sweeps" for n in marks)
    print_head("Samplers for Pachinko at 40 x 40, one thread", "Model", "Sampler", "ns", *columns)
    renamed = """
        for a in text:
            doc >> b | c >> d : e
            doc, d >> f | g[d] >> h : j
            h >> k | m >> a
    """
    models = {
        (name, strategy): partial(make, strategy=strategy)
        for name, make in (("pachinko", PACHINKO), ("hierarchical-pachinko", HIERARCHICAL))
        for strategy in ("eliminate", "independent", "enumerate")
    }
    sizes, priors = {"e": 40, "j": 40}, {"c": 0.1, "g": 0.1, "m": 0.01}
    models["pachinko, every name changed", "auto"] = partial(ts.Model, renamed, sizes, priors)
    for (name, strategy), make in models.items():
        # Enumeration is the same chain as elimination, so its time is all that is new.
        runs = [
            topicsmith(make)(corpus, n, 1) for n in marks[: 1 if strategy == "enumerate" else 3]
        ]
        scores = [f"{perplexity(r.topic_word, r.vocabulary, corpus.held_out):,.0f}" for r in runs]
        cost = np.median([r.seconds for r in runs]) / corpus.n_tokens * 1e9
        print_row(name, strategy, f"{cost:.0f}", *scores, *[""] * (len(marks) - len(runs)))
