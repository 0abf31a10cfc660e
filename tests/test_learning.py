"""Fits find what was planted: topics, shares and priors."""

import networks
import numpy as np
import pytest
from oracle import assert_batches_match_serial
from planted import match, planted
from scipy.optimize import minimize
from scipy.special import gammaln

import topicsmith as ts
from topicsmith.engine.evidence import Evidence, Histogram, improve


@pytest.mark.parametrize("strategy", networks.EVERY_STRATEGY)
def test_planted_topics_and_shares_are_recovered(strategy):
    corpus, phi, theta = planted()
    model = ts.LDA(5, strategy=strategy).fit(corpus)
    paired, distances = match(phi, model.topic_word_)
    assert distances.max() < 0.1
    assert np.abs(model.doc_topic_[:, paired] - theta).mean() < 0.04


@pytest.mark.parametrize(
    ("script", "sizes"),
    [
        (networks.PACHINKO, {"n_super": 2, "n_topics": 5}),
        (networks.LINKED, {"n_topics": 5}),
        (networks.EXPERTS, {"n_topics": 5}),
    ],
    ids=["pachinko", "linked", "experts"],
)
def test_other_scripts_recover_planted_topics(script, sizes):
    corpus, phi, theta = planted(alpha=(0.05,) * 5)
    model = ts.Model(script, sizes).fit(corpus)
    paired, distances = match(phi, model.topic_word_)
    assert distances.max() < 0.15
    assert (model.doc_topic_[:, paired].argmax(axis=1) == theta.argmax(axis=1)).mean() > 0.9
    if "psi" in model.parameters_:
        assert model.entries_["tags"] == [f"tag{k}" for k in range(5)]
        assert list(model.parameters_["psi"][paired].argmax(axis=1)) == list(range(5))


def test_asymmetric_priors_are_recovered():
    alpha = np.array([0.8, 0.4, 0.2, 0.1])
    corpus, phi, _ = planted(n_docs=1500, n_words=400, alpha=alpha, beta=0.05)
    model = ts.LDA(4).fit(corpus)
    paired, _ = match(phi, model.topic_word_)
    assert model.priors_["alpha"][paired] == pytest.approx(alpha, rel=0.2)
    assert 0.03 < model.priors_["beta"] < 0.2  # unseen words are not in the vocabulary


def test_a_number_fixes_a_prior_and_all_its_groups(corpus):
    sizes = {"n_super": 2, "n_topics": 3}
    model = ts.Model(networks.PACHINKO, sizes, {"alphas": 0.3}, n_sweeps=50).fit(corpus)
    assert np.array_equal(model.priors_["alphas"], np.full((2, 3), 0.3))
    assert model.priors_["alpha"][0] != model.priors_["alpha"][1]


def test_prior_updates_reach_the_optimum_found_by_scipy():
    rng = np.random.default_rng(0)
    counts = np.array([rng.multinomial(n, rng.dirichlet([2, 0.5, 0.1])) for n in range(1, 200)])

    def cost(log_alpha):
        alpha = np.exp(log_alpha)
        gained = (gammaln(counts + alpha) - gammaln(alpha)).sum()
        lost = (gammaln(counts.sum(axis=1) + alpha.sum()) - gammaln(alpha.sum())).sum()
        return lost - gained - (log_alpha - alpha / 0.1).sum()

    cells = np.tile(np.arange(3), len(counts))
    evidence = Evidence(Histogram.of(cells, counts.ravel()), Histogram.of(0, counts.sum(axis=1)), 1)
    prior = np.full((1, 3), 0.1)
    for _ in range(100):
        prior = improve(prior, [evidence], 0.1)
    assert prior[0] == pytest.approx(np.exp(minimize(cost, np.zeros(3)).x), rel=1e-3)


@pytest.mark.parametrize("script", [networks.LDA, networks.EXPERTS], ids=["lda", "experts"])
def test_batches_reach_the_quality_of_serial_gibbs(monkeypatch, script):
    corpus = planted(n_docs=1200, length=25, n_words=500, alpha=(0.1,) * 10)[0]

    def reached():
        options = {"sizes": {"n_topics": 15}, "n_sweeps": 150}
        fits = (ts.Model(script, random_state=seed, **options).fit(corpus) for seed in range(6))
        return np.array([model.trace_["log_joint"][-1] for model in fits])

    assert_batches_match_serial(monkeypatch, reached, len(corpus), 0.02)


def test_averaging_beats_the_last_sweep():
    corpus, phi, _ = planted(length=10, alpha=(0.5,) * 5)
    model = ts.LDA(5, n_sweeps=600).fit(corpus)
    last = np.full(phi.shape, float(model.priors_["beta"]))
    np.add.at(last, (model.assignments_["topic"], corpus.tokens.ids), 1)
    last /= last.sum(axis=1, keepdims=True)
    assert match(phi, model.topic_word_)[1].mean() < 0.95 * match(phi, last)[1].mean()


def test_one_topic_is_the_smoothed_unigram_model(corpus):
    counts = corpus.counts().sum(axis=0) + 0.5
    unigram = "for word in text:\n  >> phi | beta >> word"
    for model in ts.LDA(1, beta=0.5), ts.Model(unigram, priors={"beta": 0.5}):
        assert model.fit(corpus).topic_word_[0] == pytest.approx(counts / counts.sum())
        assert np.array_equal(model.doc_topic_, np.ones((len(corpus), 1)))


def test_sweeps_stop_by_themselves_or_when_told(corpus):
    assert 150 <= ts.LDA(5).fit(corpus).n_sweeps_ < 1500
    assert ts.LDA(5, n_sweeps=37).fit(corpus).n_sweeps_ == 37
