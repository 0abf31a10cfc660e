"""Rows for the jobs that find something: the best size, anomalies, experts and events."""

import json
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.metrics import average_precision_score

import topicsmith as ts
from benchmarks.events import mean_event_f1
from benchmarks.everything import peers
from benchmarks.everything.inputs import Texts, peer_script
from benchmarks.everything.rows import Entry, Folders, Race, Row, command
from benchmarks.expert_queries import hits, reciprocal_ranks, searching

_SIZES, _PEER_SWEEPS = (10, 40), 200
_COMPARER = f"tomotopy, {_PEER_SWEEPS} sweeps"
_STRANGE_SHARE = 0.05
_N_QUERIES = 200
_CITIES = {"5,000 simulated posts": (5_000, 7, 8), "200,000 simulated posts": (200_000, 30, 50)}
# Feature: (our class, its parameters, the sweeps of the peer's LDA). No peer does WARBLE's work.
_DETECTORS = {
    "events warble": (ts.Warble, {}, 0),
    "events tweetscan": (ts.TweetScan, {}, 100),
    "events tweetscan without text": (ts.TweetScan, {"radius_text": 1}, 0),
}


def rows(folders: Folders) -> Iterator[Row]:
    airline, crisis, disaster = (
        Texts(folders, f"{name}-tweets") for name in ("airline", "crisis", "us-disaster")
    )
    for through in "Python", "command":
        by_command = through == "command"
        for texts in airline, crisis:
            yield Row("compare", through, texts.name, partial(_compare, texts, by_command))
        for texts, strangers in (airline, crisis), (crisis, airline):
            for kind in ts.LDA, ts.Chordal:
                prepare = partial(_anomalies, kind, texts, strangers, by_command)
                yield Row(f"anomalies {kind.__name__.lower()}", through, texts.name, prepare)
        for texts in airline, disaster:
            yield Row("experts", through, texts.name, partial(_experts, texts, by_command))
        for name in _CITIES:
            for feature in _DETECTORS:
                prepare = partial(_events, feature, name, folders.scratch, by_command)
                yield Row(feature, through, name, prepare)


def _compare(texts: Texts, by_command: bool) -> Race:
    if by_command:
        data, sizes = texts.csv("all", texts.table.select("text")), ",".join(map(str, _SIZES))
        (stop_words := texts.path("stop-words.txt")).write_text(" ".join(ENGLISH_STOP_WORDS))
        work = command("compare", data, "--models", "lda", "--topics", sizes, "--json")
        ours = Entry("topicsmith", work, lambda printed: json.loads(printed)[0]["n_topics"])
        peer = Entry(_COMPARER, peer_script("compare", data, stop_words, sizes, _PEER_SWEEPS), int)
    else:
        corpus = ts.read(texts.table.select("text"))
        work = partial(ts.compare, corpus, ["lda"], _SIZES)
        ours = Entry("topicsmith", work, lambda table: table["n_topics"][0])
        work = partial(peers.best_size, corpus.token_lists(), _SIZES, _PEER_SWEEPS)
        peer = Entry(_COMPARER, work, int)
    return Race(ours, [peer], "size chosen")


def _anomalies(kind: type, texts: Texts, strangers: Texts, by_command: bool) -> Race:
    model = texts.lda if kind is ts.LDA else kind().fit(texts.corpus)
    peer, usual = peers.Neighbours(texts.old["text"]), texts.new["text"].to_list()
    new = usual + strangers.table["text"].head(int(_STRANGE_SHARE * len(usual))).to_list()
    area = partial(average_precision_score, np.arange(len(new)) >= len(usual))
    if by_command:
        data, out = texts.csv("mixed", pl.DataFrame({"text": new})), texts.path("out.csv")
        ours = command("anomalies", texts.saved(model), data, "--out", out)
        theirs = peer_script("anomalies", texts.saved(peer), data, out)

        def judge(_printed: str) -> float:
            return area(pl.read_csv(out)["anomaly_score"])
    else:
        ours, theirs = lambda: model.anomalies(new)["anomaly_score"], partial(peer.anomalies, new)
        judge = area
    entries = Entry("topicsmith", ours, judge), [Entry(peer.name, theirs, judge)]
    return Race(*entries, "precision-recall area")


@cache
def _searchers(texts: Texts) -> tuple[ts.AuthorTopic, peers.Voting, list[tuple[str, set[str]]]]:
    """A post's user is its author, and is sought from a later post."""
    authors = pl.concat_list("user" if "user" in texts.table else "name")
    old, new = (table.select("text", authors=authors) for table in (texts.old, texts.new))
    known = set(old["authors"].list.first())
    queries = [(text, {*users}) for text, users in new.rows() if users[0] in known]
    model = ts.AuthorTopic(20, n_sweeps=50).fit(ts.read(old))
    return model, peers.Voting(old["text"], old["authors"].to_list()), queries[:_N_QUERIES]


def _experts(texts: Texts, by_command: bool) -> Race:
    model, peer, queries = _searchers(texts)
    if by_command:
        query = " ".join(model.topics(2)["words"][0])
        ours = Entry("topicsmith", command("experts", texts.saved(model), query))
        return Race(ours, [Entry(peer.name, peer_script("experts", texts.saved(peer), query))])

    def entry(name: str, search) -> Entry:
        return Entry(name, partial(hits, search, queries), lambda x: reciprocal_ranks(x).mean())

    entries = entry("topicsmith", searching(model)), [entry(peer.name, peer.experts)]
    return Race(*entries, "mean reciprocal rank")


def _events(feature: str, name: str, scratch: Path, by_command: bool) -> Race:
    kind, parameters, n_sweeps = _DETECTORS[feature]
    scanner = "scikit-learn, DBSCAN, " + (
        f"with topics from {n_sweeps} of tomotopy's sweeps"
        if n_sweeps
        else "which ignores the text"
    )
    city = ts.simulate_city(*_CITIES[name], random_state=101)
    posts, f1 = city.drop("event"), partial(mean_event_f1, city["event"])
    if not by_command:
        ours = Entry(
            "topicsmith",
            lambda: kind(**parameters).fit_predict(posts),
            f1,
            warm_up=lambda: kind(**parameters).fit(posts[:5000]),
        )
        peer = Entry(
            scanner,
            lambda: peers.clustered_posts(posts, n_sweeps)[0],
            f1,
            partial(peers.clustered_posts, posts[:500], n_sweeps),
        )
        return Race(ours, [peer], "mean event F1")
    data, few, out = scratch / "city.csv", scratch / "few.csv", scratch / "posts.csv"
    posts.write_csv(data)
    posts[:5000].write_csv(few)
    options = "--out", scratch / "events", "--method", kind.__name__.lower()
    options += tuple(f"--{key.replace('_', '-')}={value}" for key, value in parameters.items())

    def judge(table: Path, _printed: str) -> float:
        return f1(pl.read_csv(table, schema_overrides={"event": pl.Int64})["event"].fill_null(-1))

    ours = Entry(
        "topicsmith",
        command("events", data, *options),
        partial(judge, scratch / "events" / "posts.csv"),
        warm_up=command("events", few, *options),
    )
    peer = Entry(scanner, peer_script("events", data, out, n_sweeps), partial(judge, out))
    return Race(ours, [peer], "mean event F1")
