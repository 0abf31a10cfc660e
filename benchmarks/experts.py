"""Expert search against keyword search, the author models against each other, and fitting speed."""

import multiprocessing
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import topicsmith as ts
from benchmarks.common import peak_bytes, print_head, print_row, print_target, timed
from benchmarks.expert_queries import (
    Papers,
    average_precisions,
    bm25_voting,
    hits,
    reciprocal_ranks,
    searching,
)
from benchmarks.quality import perplexity

N_TOPICS, N_COMPARED_TOPICS = 100, 50
COMPARED_SWEEPS = 80
PEER_SWEEPS = 10  # of its default 1,000, which would take hours
MODELS = (ts.AuthorTopic, ts.ExpertTagTopic, ts.ExpertTagSwitch, ts.ExpertTagDocument)

_papers = cache(Papers.read)


def _mean(values: np.ndarray) -> str:
    return f"{values.mean():.3f} ± {values.std(ddof=1) / np.sqrt(len(values)):.3f}"


@dataclass(frozen=True)
class Fit:
    seconds: float
    peak_mb: float  # of a process that reads, fits and saves
    model: Any  # as loaded from its file


@cache
def _fitted(data: Path, name: str, kind: type, n_topics: int = N_TOPICS, **options: Any) -> Fit:
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("forkserver"))
    with pool, tempfile.TemporaryDirectory() as folder:
        path, model = Path(folder) / "model.topics", kind(n_topics, **options)
        return Fit(*pool.submit(_fit_alone, data, name, model, path).result(), ts.load(path))


def _fit_alone(data: Path, name: str, model: Any, path: Path) -> tuple[float, float]:
    with ts.quiet():
        corpus = Papers.read(data, name).train
        model.fit(corpus[:50])  # compiles
        seconds, _ = timed(lambda: model.fit(corpus))
        model.save(path)
    return seconds, peak_bytes() / 2**20


def run(data: Path) -> None:
    columns = "Corpus", "Model", "Queries", "Method", "MRR at 10", "Against BM25", "ms per query"
    print_head("Naming the authors of 500 held-out papers from their titles", *columns)
    results = {}
    for name, kind in (("acl-abstracts", ts.AuthorTopic), ("nips", ts.ExpertTagTopic)):
        papers = _papers(data, name)
        queries, model = papers.title_queries(), _fitted(data, name, kind).model
        searches = {
            "BM25 voting": bm25_voting(papers.train),
            "topics": searching(model, method="topics"),
            "blend": searching(model),
        }
        scores = {}
        for method, search in searches.items():
            search(queries[0][0])  # the first query builds the tables that the rest read
            seconds, found = timed(partial(hits, search, queries))
            scores[method] = reciprocal_ranks(found)
            ratio, ms = scores[method].mean() / scores["BM25 voting"].mean(), 1e3 * seconds
            figures = _mean(scores[method]), f"{ratio:.2f}", f"{ms / len(queries):.1f}"
            print_row(name, repr(model), len(queries), method, *figures)
        results[name] = ratio, ms / len(queries)
    for name, (ratio, _) in results.items():
        print_target(f"MRR against BM25 voting, {name}", f"{ratio:.2f}x", "1.15x", ratio >= 1.15)
    ms = results["acl-abstracts"][1]
    print_target("A query, with evidence", f"{ms:.1f} ms", "a few ms, taken as 5", ms <= 5)


def run_models(data: Path) -> None:
    papers = _papers(data, "nips")
    asked = {"query": papers.title_queries(), "tags": papers.tag_queries()}
    print_head(
        f"Author models on nips, K = {N_COMPARED_TOPICS}, {COMPARED_SWEEPS} sweeps: AP at 10 for "
        f"{len(asked['query'])} titles and {len(asked['tags'])} tags, with standard errors",
        *(
            "Model",
            "Fit s",
            "Words, topics",
            "Words, blend",
            "Tags, topics",
            "Tags, blend",
            "UMass",
        ),
    )
    for kind in MODELS:
        fit = _fitted(data, "nips", kind, N_COMPARED_TOPICS, n_sweeps=COMPARED_SWEEPS)
        model = fit.model
        precisions = [
            average_precisions(hits(searching(model, by, method), queries), queries)
            for by, queries in asked.items()
            for method in ("topics", "blend")
        ]
        coherence = model.coherence(papers.train, "umass")["coherence"].drop_nulls().to_numpy()
        print_row(kind.__name__, f"{fit.seconds:.0f}", *map(_mean, [*precisions, coherence]))


def _perplexity(papers: Papers, topic_word, vocabulary) -> float:
    held_out = ts.Corpus.tokenized_by(papers.train.tokenizer, papers.held_out["text"])
    return perplexity(topic_word, vocabulary, held_out.token_lists())


def _fit_peer(papers: Papers) -> tuple[float, float]:
    import topica

    rows = zip(papers.train.token_lists(), papers.train.column("authors").to_list(), strict=True)
    documents, authors = map(list, zip(*(row for row in rows if all(row)), strict=True))
    model = topica.AuthorTopic(N_TOPICS, alpha=0.1)
    with warnings.catch_warnings(action="ignore"):
        seconds, _ = timed(lambda: model.fit(documents, authors, iters=PEER_SWEEPS, progress=False))
    return seconds, _perplexity(papers, model.topic_word, model.vocabulary)


def run_fitting(data: Path) -> None:
    columns = "Tool", "Seconds", "Held-out perplexity", "Peak MB"
    print_head(f"Author-topic on acl-abstracts, K = {N_TOPICS}", *columns)
    settings = {
        f"{PEER_SWEEPS} sweeps, one thread": {"n_sweeps": PEER_SWEEPS, "n_jobs": 1},
        "defaults": {},
    }
    papers, ours = _papers(data, "acl-abstracts"), []
    for label, options in settings.items():
        fit = _fitted(data, "acl-abstracts", ts.AuthorTopic, **options)
        own = _perplexity(papers, fit.model.topic_word_, fit.model.vocabulary_)
        ours.append((fit.seconds, own, fit.peak_mb))
        print_row(f"topicsmith, {label}", *(f"{figure:,.1f}" for figure in ours[-1]))
    seconds, reached = _fit_peer(papers)
    print_row(f"topica, {PEER_SWEEPS} sweeps", f"{seconds:.1f}", f"{reached:,.1f}", "")
    ratio = max((seconds / own for own, fit, _ in ours if fit <= reached), default=0)
    print_target("Speed against topica, at equal or better fit", f"{ratio:.1f}x", "3x", ratio >= 3)
    peak = max(peak for _, _, peak in ours)
    print_target("Peak memory", f"{peak:,.0f} MB", "under 1,000", peak < 1000)
