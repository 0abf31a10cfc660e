"""The default fit of every model, on corpora that no default of theirs was chosen on.

A peer is charged for as many sweeps as our fit made, up to its own default; and for that default
where ours finished by CVB0, which has no sweep like theirs. A slow peer runs only the first of
them: its time is scaled to all, and its quality is of those that ran. A model that no other tool
has meets the nearest simpler one. The command makes the same fit, so its rows repeat no quality,
and the peer's script runs one sweep and is charged for the others at its pace in Python.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, Literal

import polars as pl

import topicsmith as ts
from benchmarks.chordal import likelihood_of_graph
from benchmarks.everything import fit_peers
from benchmarks.everything.fit_peers import PEERS, Task, earlier_posts
from benchmarks.everything.rows import Entry, Folders, Race, Row, command, script
from benchmarks.latent import likelihood_of_machine
from benchmarks.quality import perplexity
from benchmarks.synthetic import Synthetic
from topicsmith.api.catalogue import CATALOGUE
from topicsmith.api.choosing import DEFAULT_TOPICS, choose_model

STAND_INS = {
    "hierarchical-pachinko-1": "hierarchical-pachinko",
    "expert-tag-topic": "author-topic",
    "expert-tag-switch": "author-topic",
    "poisson-network": "chordal",
    "bernoulli-mixture": "mixture",
    "latent-tree": "rbm",
    "replicated-softmax": "rbm",
}  # and LDA for the rest
LONG_TEXT = re.compile("^(lda|hdp|background|correlated|multi-grain)|pachinko$|pfa")  # its models
GRAPH_WORDS = 60  # pyAgrum's time grows with their square; `chordal` has ours at 20,000
_PEER_SECONDS = 0.8  # about, of a slow peer's sweeps
_MILLION = 1_111_111  # with the tenth that is held out
_POSTS, _ARTICLES = (Synthetic(DEFAULT_TOPICS, 10_000, length) for length in (15, 200))
_TRIAL_SWEEPS, _WARM_UP_SWEEPS = 6, 32


def _airline_tweets(data: Path) -> pl.DataFrame:
    table = pl.read_csv(data / "airline-tweets.csv.gz").head(2000)
    return table.select(
        "text",
        authors=pl.concat_list("name"),
        tags=pl.concat_list("airline", "negativereason").list.drop_nulls(),
        label="airline_sentiment_confidence",
        time=pl.col("tweet_created").str.to_datetime("%Y-%m-%d %H:%M:%S %z"),
    )


def _disaster_tweets(data: Path) -> pl.DataFrame:
    table = pl.read_parquet(data / "us-disaster-tweets.parquet").sample(15_000, seed=0)
    return table.select(
        "text", "time", authors=pl.concat_list("user"), tags=pl.concat_list("event"), label="lat"
    )


def _german_news(data: Path) -> pl.DataFrame:
    return pl.read_parquet(data / "german-news.parquet").select("text")


TABLES = {
    "2,000 airline tweets": _airline_tweets,
    "15,000 disaster tweets": _disaster_tweets,
    "1,028 German articles": _german_news,
    "a million tokens of synthetic posts": lambda _: _POSTS.posts(_MILLION, 0),
    "a million tokens of synthetic articles": lambda _: _ARTICLES.posts(_MILLION, 0).select("text"),
}


@dataclass(frozen=True)
class Input:
    """Nine tenths of a table, as a file and as read from it, and the tenth that is held out."""

    path: Path
    corpus: ts.Corpus
    held_out: pl.Series

    @classmethod
    def of(cls, table: pl.DataFrame, path: Path, **reading: Any) -> "Input":
        kept = table.filter(pl.int_range(pl.len()) % 10 > 0)
        if "authors" in kept:
            kept = kept.with_columns(earlier_posts(kept))
        kept.write_parquet(path)
        given = cls(path, ts.read(path, **reading), table["text"].gather_every(10))
        given.words.write_text("\n".join(given.corpus.vocabulary))
        return given

    @property
    def words(self) -> Path:
        return self.path.with_suffix(".txt")

    @cached_property
    def task(self) -> Task:
        corpus, table = self.corpus, pl.read_parquet(self.path)
        bags = Task.of(corpus.counts(), corpus.vocabulary, table, DEFAULT_TOPICS)
        return replace(bags, documents=list(filter(None, corpus.token_lists())))  # in their order

    @cached_property
    def unseen(self) -> list[list[str]]:
        return ts.Corpus.tokenized_by(self.corpus.tokenizer, self.held_out).token_lists()


def rows(folders: Folders) -> Iterator[Row]:
    small, short, long, *_ = TABLES
    for name in CATALOGUE:
        for title in small, long if LONG_TEXT.search(name) else short:
            yield _row(folders, name, title, "Python")
            yield _row(folders, name, title, "command")


def large_rows(folders: Folders) -> Iterator[Row]:
    """In Python alone: a command's own costs would be lost in the fit's."""
    *_, short, long = TABLES
    for name in CATALOGUE:
        yield _row(folders, name, long if LONG_TEXT.search(name) else short, "Python")


def _row(folders: Folders, name: str, title: str, through: Literal["Python", "command"]) -> Row:
    shown = title + f", {GRAPH_WORDS} words" * (_peer_of(name) == "chordal")
    race = _in_python if through == "Python" else _by_command
    return Row(f"fit {name}", through, shown, partial(race, folders, name, title))


def _peer_of(name: str) -> str:
    return name if name in PEERS else STAND_INS.get(name, "lda")


@cache
def _input(folders: Folders, title: str, is_graph: bool) -> Input:
    path = folders.scratch / f"fitting-{list(TABLES).index(title)}-{is_graph}.parquet"
    return Input.of(TABLES[title](folders.data), path, max_words=GRAPH_WORDS if is_graph else None)


def _fit(name: str, corpus: ts.Corpus) -> Any:
    return choose_model(name, None, {}, {}).fit(corpus)


def _warm_up(name: str, corpus: ts.Corpus) -> Any:
    """Long enough to need every kernel."""
    model = choose_model(name, None, {}, {})
    n_sweeps = _WARM_UP_SWEEPS if hasattr(model, "inference") else 1
    brief = {"n_sweeps": n_sweeps} if hasattr(model, "n_sweeps") and name != "hdp" else {}
    return model.set_params(**brief).fit(corpus)


@dataclass
class _Pace:
    """A peer's seconds for a fit of one sweep, and for each further one."""

    first: float = 0.0
    further: float = 0.0

    def learn(self, n_sweeps: int, seconds: float) -> "_Pace":
        self.further = max(seconds - self.first, 0) / max(n_sweeps - 1, 1)
        return self


@cache
def _pace(folders: Folders, peer: str, title: str) -> _Pace:
    """From a short trial, until a row in Python has learnt better."""
    if PEERS[peer].most_sweeps is None:
        return _Pace()
    fit = partial(PEERS[peer].fit, _input(folders, title, False).task)
    first = min(fit(1)[0] for _ in range(2))  # one of them imports the peer
    return _Pace(first).learn(_TRIAL_SWEEPS, fit(_TRIAL_SWEEPS)[0])


def _n_charged(peer: str, model: Any) -> int:
    most = PEERS[peer].most_sweeps or 1
    return min(model.n_sweeps_, most) if getattr(model, "inference_", "") == "gibbs" else most


def _label(peer: str, n_charged: int, n_run: int) -> str:
    sweeps = f", {n_charged:,} sweeps" + f" ({n_run} run)" * (n_run < n_charged)
    return PEERS[peer].name + sweeps * bool(PEERS[peer].most_sweeps)


def _judges(name: str, given: Input) -> tuple[str, Callable, Callable | None]:
    """What is measured, and how: of our model, and of the peer's result."""
    peer = _peer_of(name)
    if peer not in ("chordal", "rbm"):

        def of_model(model: Any) -> float:
            topics = model.means_ if name == "bernoulli-mixture" else model.topic_word_
            return perplexity(topics, model.vocabulary_, given.unseen)

        return "perplexity", of_model, lambda found: perplexity(*found, given.unseen)
    vocabulary, unseen = given.corpus.vocabulary, ts.Corpus.from_tokens(given.unseen)
    known = unseen.tokens.renumber(unseen.tokens.lookup({w: n for n, w in enumerate(vocabulary)}))
    counts = known.counts(len(vocabulary))
    train, test = (
        ts.Corpus.from_counts(matrix.sign(), vocabulary) for matrix in (given.task.counts, counts)
    )
    if name in ("poisson-network", "replicated-softmax"):  # of counts, which the peer cannot score
        test = ts.Corpus.from_counts(counts, vocabulary)
        return "log-likelihood", lambda model: model.score(test) / len(test), None

    def of_peer(found: Any) -> float:
        if peer == "chordal":
            return likelihood_of_graph(*found, train, test)
        return likelihood_of_machine(found, test, "ais")

    return "log-likelihood", lambda model: model.score(test) / len(test), of_peer


def _in_python(folders: Folders, name: str, title: str) -> Race:
    peer, fitted = _peer_of(name), []
    given = _input(folders, title, peer == "chordal")
    quality, of_model, of_peer = _judges(name, given)

    def judge(model: Any) -> float:
        fitted.append(model)
        return of_model(model)

    def peers() -> Iterator[Entry]:
        n_charged, pace = _n_charged(peer, fitted[0]), _pace(folders, peer, title)
        n_run = min(n_charged, max(_TRIAL_SWEEPS, int(_PEER_SECONDS / max(pace.further, 1e-6))))
        yield Entry(
            _label(peer, n_charged, n_run),
            partial(PEERS[peer].fit, given.task, n_run),
            of_peer and (lambda result: of_peer(result[1])),
            remainder=lambda result: pace.learn(n_run, result[0]).further * (n_charged - n_run),
        )

    fit, warm_up = (partial(work, name, given.corpus) for work in (_fit, _warm_up))
    return Race(Entry("topicsmith", fit, judge, warm_up), peers(), quality)


def _by_command(folders: Folders, name: str, title: str) -> Race:
    peer, out = _peer_of(name), folders.scratch / "fitted"
    given = _input(folders, title, peer == "chordal")

    def peers() -> Iterator[Entry]:
        n_charged, pace = _n_charged(peer, ts.load(out)), _pace(folders, peer, title)
        yield Entry(
            f"CountVectorizer and {_label(peer, n_charged, 1)}",
            script(fit_peers.__name__, peer, given.path, given.words, DEFAULT_TOPICS, 1, out),
            remainder=lambda _: pace.further * (n_charged - 1),
        )

    def warm_up() -> None:
        """Saving has kernels of its own; those of a large fit are left by the row in Python."""
        _warm_up(name, given.corpus[:300]).save(out)

    limit = ("--max-words", GRAPH_WORDS) * (peer == "chordal")
    fit = command("fit", given.path, "--model", name, *limit, "--out", out)
    return Race(Entry("topicsmith", fit, warm_up=warm_up), peers())
