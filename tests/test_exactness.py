"""Every sampling strategy against answers computed without it."""

import numpy as np
import pytest
from networks import CASES, EVERY_STRATEGY
from oracle import (
    FALSE_ALARMS,
    fit_of,
    input_order,
    joint,
    plant_bug,
    running,
    sweep_from_exact_draws,
)

import topicsmith as ts

PAIRS = [(name, strategy) for name, case in CASES.items() for strategy in case.strategies]


@pytest.mark.parametrize(("name", "strategy"), PAIRS)
def test_a_sweep_preserves_the_exact_posterior(name, strategy):
    p_value, changed = sweep_from_exact_draws(CASES[name], strategy)
    assert p_value > FALSE_ALARMS
    assert changed > 0.3  # standing still would pass above


@pytest.mark.parametrize(
    ("name", "strategy", "right", "wrong"),
    [
        ("lda", "dense", "float32(counts[old] - 1)", "float32(counts[old])"),
        ("lda", "dense", "seat_word[seat] = word", "pass"),
        ("lda", "sparse", "totals[old] + gained[old] - 1", "totals[old] + gained[old]"),
        ("lda", "enumerate", "load(phi_mass, ", "load(phi_floor, "),
        ("a component twice", "enumerate", "float32(first_value == fourth_value)", "float32(0)"),
    ],
)
def test_a_planted_bug_is_caught(monkeypatch, name, strategy, right, wrong):
    plant_bug(monkeypatch, right, wrong)
    assert sweep_from_exact_draws(CASES[name], strategy)[0] < FALSE_ALARMS


@pytest.mark.parametrize("n_topics", [20, 150])
@pytest.mark.parametrize("strategy", EVERY_STRATEGY)
def test_each_draw_follows_its_conditional(strategy, n_topics):
    """At sizes too large to enumerate, replay sweeps with the textbook formula.

    Each outcome's place in its own conditional distribution must be uniform: both with topics in
    numerical order, and with the token's old topic first and the rest by falling probability.
    """
    rng = np.random.default_rng(0)
    alpha, beta, n_words = rng.uniform(0.02, 0.4, n_topics), 0.2, 15
    docs = [np.minimum(rng.geometric(0.2, 50), n_words) - 1 for _ in range(12)]
    corpus = ts.Corpus.from_tokens([[f"{w:02}" for w in doc] for doc in docs])
    words, doc_of = np.concatenate(docs), np.repeat(np.arange(12), 50)
    places = []
    with running(ts.LDA(n_topics, alpha=alpha, beta=beta, strategy=strategy), corpus) as (
        _,
        sampler,
    ):
        topics = sampler.assignments().in_input_order()["topic"]
        n_dk, n_wk = np.zeros((12, n_topics)), np.zeros((n_words, n_topics))
        np.add.at(n_dk, (doc_of, topics), 1)
        np.add.at(n_wk, (words, topics), 1)
        for _ in range(60):
            sampler.sweep()
            before, topics = topics, sampler.assignments().in_input_order()["topic"]
            for i in input_order(sampler):
                d, w, old, new = doc_of[i], words[i], before[i], topics[i]
                n_dk[d, old] -= 1
                n_wk[w, old] -= 1
                p = (n_dk[d] + alpha) * (n_wk[w] + beta) / (n_wk.sum(axis=0) + n_words * beta)
                p /= p.sum()
                rank = np.where(np.arange(n_topics) == old, 2, p)
                within = rng.random() * p[new]
                places.append((p[:new].sum() + within, p[rank > rank[new]].sum() + within))
                n_dk[d, new] += 1
                n_wk[w, new] += 1
    for place in np.transpose(places):
        assert fit_of(np.histogram(place, 40, (0, 1))[0], np.full(40, 1 / 40)) > FALSE_ALARMS


@pytest.mark.parametrize("name", CASES)
def test_the_trace_is_the_log_joint_of_the_last_state(name):
    case = CASES[name]
    model = case.model(n_sweeps=3).fit(case.corpus())
    values = np.concatenate([model.assignments_[v] for vs in case.hidden.values() for v in vs])
    n_tokens = sum(len(doc) for column in case.hidden for doc in case.columns[column])
    assert model.trace_["log_joint"][-1] * n_tokens == pytest.approx(np.log(joint(case, values)))


@pytest.mark.parametrize("strategy", EVERY_STRATEGY)
def test_counts_beyond_float32_stay_exact(strategy):
    if strategy == "enumerate":
        corpus = ts.Corpus.from_counts(np.array([[70_000, 1], [1, 0]]))  # past 16 bits
    else:
        corpus = ts.Corpus.from_counts(np.tile([2**19 + 3, 1], (32, 1)))  # past 24
    with running(ts.LDA(1, strategy=strategy), corpus) as (_, sampler):
        sampler.sweep()
        assert np.array_equal(
            sampler.snapshots()["phi"].toarray()[:, 0], corpus.counts().sum(axis=0)
        )
