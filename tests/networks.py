"""Test models. Each is a script and, written separately by hand, the draws that one token makes.

`draws(column, doc, token, values)` yields (node, component, outcome, prior vector): all that the
oracle needs. It shares no code with the parser or the compiler.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import topicsmith as ts


@dataclass
class Case:
    script: str
    sizes: dict
    priors: dict
    columns: dict  # lists of small integers, by column
    hidden: dict  # by column: {variable: size, or the name of a list column}
    draws: Callable
    strategies: tuple = ("enumerate",)

    def corpus(self):
        named = {
            column: [[f"x{item}" for item in doc] for doc in docs]
            for column, docs in self.columns.items()
        }
        return ts.Corpus.from_tokens(named.pop("text"), **named)

    def model(self, **options):
        return ts.Model(self.script, self.sizes, self.priors, **options)


EVERY_STRATEGY = ("dense", "sparse", "enumerate")

LDA = """
for word in text:
    doc   >> theta | alpha >> topic : n_topics
    topic >> phi   | beta  >> word
"""

PACHINKO = """
for word in text:
    doc        >> theta  | alpha         >> upper : n_super
    doc, upper >> thetas | alphas[upper] >> lower : n_topics
    lower      >> phi    | beta          >> word
"""

HIERARCHICAL = """
model hierarchical_pachinko

for word in text:
    doc        >> theta  | alpha        >> upper : n_super + 1
    doc, upper >> thetas | alphas[upper] >> lower : n_topics + 1
    source = 0 if upper == 0 else upper if lower == 0 else n_super + lower
    source     >> phi    | beta         >> word
"""

EXPERTS = '''
model expert_tag_topic
"""Authors have topics; topics emit both words and tags."""

for word in text:
    doc    >> authors       >> author
    author >> theta | alpha >> topic : n_topics
    topic  >> phi   | beta  >> word

for tag in tags:
    doc       >> authors       >> tagger
    tagger    >> theta | alpha >> tag_topic : n_topics    # the same node: counts are pooled
    tag_topic >> psi   | gamma >> tag
'''

LINKED = (
    LDA
    + """
for tag in tags:
    doc       >> theta | alpha >> tag_topic
    tag_topic >> psi   | gamma >> tag
"""
)

ONE_VOCABULARY = (
    LDA
    + """
for tag in tags:
    doc       >> eta | delta >> tag_topic : n_topics
    tag_topic >> phi | beta  >> tag
"""
)

TWICE = """
for word in text:
    doc           >> theta | alpha >> first : 2
    first         >> step  | gamma >> second : 2
    second        >> step  | gamma >> third
    doc           >> theta | alpha >> fourth
    both = (third != fourth) + 2 * (first > 0) * fourth
    both          >> phi | beta >> word
"""

GROUPED = """
for word in text:
              >> pi    | gamma      >> style : 2
    doc       >> theta | alpha      >> topic : 2
    topic, style >> phi | beta[style] >> word
"""

LABELS = """
for word in text:
    doc >> tags >> label
    label >> phi | beta >> word
"""


def lda(alpha, beta, text):
    n_words = 1 + max(word for doc in text for word in doc)

    def draws(column, doc, word, v):
        yield "theta", doc, v["topic"], alpha
        yield "phi", v["topic"], word, [beta] * n_words

    hidden = {"text": {"topic": len(alpha)}}
    sizes, priors = {"n_topics": len(alpha)}, {"alpha": alpha, "beta": beta}
    return Case(LDA, sizes, priors, {"text": text}, hidden, draws, EVERY_STRATEGY)


ALPHA, ALPHAS, BETA = [0.7, 0.3], [[0.2, 0.9], [1.1, 0.4]], 0.3


def _hierarchical(column, doc, word, v):
    yield "theta", doc, v["upper"], ALPHA
    yield "thetas", (doc, v["upper"]), v["lower"], ALPHAS[v["upper"]]
    level = "root" if v["upper"] == 0 else ("super", "sub")[v["lower"]]
    yield "phi", level, word, [BETA] * 2


def _experts(column, doc, token, v):
    who, what = ("author", "topic") if column == "text" else ("tagger", "tag_topic")
    yield "theta", v[who], v[what], ALPHA
    yield column, v[what], token, [BETA if column == "text" else 0.6] * 2


def _linked(column, doc, token, v):
    topic = v["topic" if column == "text" else "tag_topic"]
    yield "theta", doc, topic, ALPHA
    yield column, topic, token, [BETA if column == "text" else 0.6] * 2


def _one_vocabulary(column, doc, token, v):
    topic = v["topic" if column == "text" else "tag_topic"]
    yield column, doc, topic, ALPHA if column == "text" else [0.5, 0.5]
    yield "phi", topic, token, [BETA] * 3


def _twice(column, doc, word, v):
    yield "theta", doc, v["first"], ALPHA
    yield "step", v["first"], v["second"], [0.4, 0.25]
    yield "step", v["second"], v["third"], [0.4, 0.25]
    yield "theta", doc, v["fourth"], ALPHA
    yield "phi", (v["third"] ^ v["fourth"], v["first"] & v["fourth"]), word, [BETA] * 2


def _grouped(column, doc, word, v):
    yield "pi", None, v["style"], [0.5, 0.8]
    yield "theta", doc, v["topic"], ALPHA
    yield "phi", (v["topic"], v["style"]), word, [(0.1, 0.9)[v["style"]]] * 2


def _labels(column, doc, word, v):
    yield "phi", v["label"], word, [BETA] * 2


_TWO_LOOPS = {"text": {"topic": 2}, "tags": {"tag_topic": 2}}

CASES = {
    "lda": lda(ALPHA, BETA, [[0, 1, 0, 0], [], [1, 2]]),
    # More topics than lanes, and not a multiple of them: padding must never be drawn.
    "lda, 11 topics": lda(list(np.linspace(0.05, 0.6, 11)), BETA, [[0, 1], [1]]),
    # A token's own count is most of its weight, so subtracting it in float32 would cancel.
    "lda, tiny priors": lda([1e-7, 2e-7, 3e-7], 1e-7, [[0], [1], [2], [3]]),
    "hierarchical": Case(
        HIERARCHICAL,
        {"n_super": 1, "n_topics": 1},
        {"alpha": ALPHA, "alphas": ALPHAS, "beta": BETA},
        {"text": [[0, 1, 0], [1]]},
        {"text": {"upper": 2, "lower": 2}},
        _hierarchical,
    ),
    "experts": Case(
        EXPERTS,
        {"n_topics": 2},
        {"alpha": ALPHA, "beta": BETA, "gamma": 0.6},
        {"text": [[0, 1], [1]], "tags": [[0], [1]], "authors": [[1, 0], [1]]},
        {
            "text": {"author": "authors", "topic": 2},
            "tags": {"tagger": "authors", "tag_topic": 2},
        },
        _experts,
    ),
    "linked": Case(
        LINKED,
        {"n_topics": 2},
        {"alpha": ALPHA, "beta": BETA, "gamma": 0.6},
        {"text": [[0, 0, 1], [1]], "tags": [[0], [1, 0]]},
        _TWO_LOOPS,
        _linked,
        EVERY_STRATEGY,
    ),
    "one vocabulary": Case(
        ONE_VOCABULARY,
        {"n_topics": 2},
        {"alpha": ALPHA, "delta": 0.5, "beta": BETA},
        {"text": [[0, 1], [1]], "tags": [[2, 0], [1]]},
        _TWO_LOOPS,
        _one_vocabulary,
        ("dense", "sparse"),
    ),
    "a component twice": Case(
        TWICE,
        {},
        {"alpha": ALPHA, "gamma": [0.4, 0.25], "beta": BETA},
        {"text": [[0, 1]]},
        {"text": dict.fromkeys(("first", "second", "third", "fourth"), 2)},
        _twice,
    ),
    "grouped": Case(
        GROUPED,
        {},
        {"alpha": ALPHA, "gamma": [0.5, 0.8], "beta": [[0.1], [0.9]]},
        {"text": [[0, 1, 0], [1]]},
        {"text": {"style": 2, "topic": 2}},
        _grouped,
    ),
    "labels": Case(
        LABELS,
        {},
        {"beta": BETA},
        {"text": [[0, 1, 0], [1, 1]], "tags": [[0, 1], [2, 1, 0]]},
        {"text": {"label": "tags"}},
        _labels,
    ),
}
