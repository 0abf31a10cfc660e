"""Past a limit, the refusal comes before the memory or the time is spent."""

import json
from pathlib import Path

import networks
import numpy as np
import polars as pl
import pytest
import samples
from cities import crowd
from confined import capped, python

import topicsmith as ts

DOCUMENT = ["tea cup"] * 5
LOOP = (
    "for word in text:\n    doc >> theta | alpha >> topic : {}\n    topic >> phi | beta >> word\n"
)


def fit(script, **sizes):
    return ts.Model(script, sizes).fit(DOCUMENT)


def chain(n_hidden, size, inputs="z{}".format):
    lines = [f"    {inputs(n)} >> t{n} | a{n} >> z{n + 1} : {size}" for n in range(1, n_hidden)]
    first, last = f"    doc >> t | a >> z1 : {size}", f"    z{n_hidden} >> phi | beta >> word"
    return "\n".join(["for word in text:", first, *lines, last])


def wide(n_words):
    return ts.Corpus.from_counts(np.ones((2, n_words), dtype=int))


def saved(kind):
    return ts.load(samples.SAVED / f"v2-{kind}.topics")


# Name: (what a user does, the limit as both the message and the manual give it).
BEYOND = {
    "script": (lambda: fit(networks.LDA + "#" * 10**7), "20,000"),
    "nesting": (lambda: fit(LOOP.format("(1+" * 3000 + "1" + ")" * 3000)), "30"),
    "hidden variables": (lambda: fit(chain(13, 2)), "12"),
    "combinations": (lambda: fit(chain(3, 1000)), "4,194,304"),
    "tokens": (lambda: ts.LDA().fit(np.full((1, 2), 1_200_000_000)), "2,147,483,647"),
    "document": (lambda: ts.LDA().fit(np.full((1, 1), 1_200_000_000)), "100,000,000"),
    "table": (lambda: ts.MixtureOfUnigrams(60_000).fit(wide(50_000)), "8 GB"),
    "weights": (lambda: ts.RBM(2000).fit(wide(20_000)), "33,554,432"),
    "correlations": (lambda: ts.CorrelatedTopics(60_000).fit(DOCUMENT), "5,000"),
    "slopes": (lambda: ts.SupervisedLDA(60_000).fit(DOCUMENT, range(5)), "5,000"),
    "classes": (
        lambda: ts.SupervisedLDA().fit(["a b"] * 201, map("c{}".format, range(201))),
        "200",
    ),
    "clique": (lambda: ts.Chordal(max_clique_size=99).fit(DOCUMENT), "20"),
    "graphs": (lambda: ts.Chordal(n_graphs=10**6).fit(DOCUMENT), "1,000"),
    "sample": (lambda: saved("chordal").sample(10**9), "10,000,000"),
    "simulate": (lambda: saved("lda").simulate(10**9), "268,435,456"),
    "city": (lambda: ts.simulate_city(10**10), "100,000,000"),
    "samples": (lambda: saved("lda").likelihood(["moon"], "ais", n_samples=10**12), "100,000,000"),
    "particles": (
        lambda: saved("lda").likelihood(["moon"], "smc", n_samples=10**12),
        "100,000,000",
    ),
    "chains": (lambda: saved("rbm").likelihood(["moon"], "ais", n_samples=10**6), "10,000"),
}
for kind in samples.KINDS:
    if "n_topics" in (model := samples.unfitted(kind, n_topics=10**9)).get_params():
        limit = "65,535" if hasattr(model, "partial_fit") else "2,000"
        BEYOND[f"topics of {kind}"] = lambda m=model: m.fit(samples.with_columns(DOCUMENT)), limit


def refusals():
    found = {}
    for name, (attempt, _) in BEYOND.items():
        try:
            with capped(gigabytes=1, seconds=20):
                found[name] = f"accepted: {attempt()}"
        except ts.TopicsmithError as error:
            found[name] = f"refused: {error}"
        except (MemoryError, TimeoutError) as error:
            found[name] = repr(error)
    return found


def in_child(function):
    done = python(f"import json, test_limits; print(json.dumps(test_limits.{function}))")
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def answers():
    return in_child("refusals()")


@pytest.mark.parametrize("name", BEYOND)
def test_past_a_limit_the_refusal_is_quick_and_states_it(answers, name):
    assert answers[name].startswith("refused") and BEYOND[name][1] in answers[name], answers[name]
    manual = Path(__file__).parents[1] / "docs" / "limits.md"
    assert BEYOND[name][1] in manual.read_text(encoding="utf-8")


def heaps():
    """The largest event, as each detector finds it, of a small heap of posts and then a large."""
    quiet, found = ts.simulate_city(600, n_days=2, n_events=0), []
    for detector in ts.Warble(n_jobs=1), ts.TweetScan(radius_text=1, n_jobs=1):
        for size, gigabytes in (50, 16), (50_000, 1):  # pairs of them would take 2.5 GB or more
            posts = pl.concat([quiet, crowd(size, 20, 41.4, 2.3, "goal", metres=0, minutes=0)])
            with capped(gigabytes, seconds=300):
                events = detector.fit(posts).events_
        found.append(events.select("n_posts", "radius_m").row(0))
    return found


def test_fifty_thousand_posts_at_one_point_are_one_event_in_little_memory():
    assert in_child("heaps()") == [[50_000, 0]] * 2
