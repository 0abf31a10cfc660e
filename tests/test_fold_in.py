"""Topic shares of new documents, against enumeration."""

import subprocess
import sys
from dataclasses import replace
from itertools import product

import networks
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import gammaln, softmax

import topicsmith as ts
from topicsmith.compiler import fold_in
from topicsmith.engine.drawn import Drawn
from topicsmith.engine.fitting import pose


def exact_shares(phi, alpha, words):
    """E[theta | words] for LDA, summed over every assignment."""
    weights, means = [], []
    for topics in product(range(len(alpha)), repeat=len(words)):
        counts = np.bincount(topics, minlength=len(alpha)) + alpha
        weights.append(np.exp(gammaln(counts).sum()) * phi[topics, words].prod())
        means.append(counts / counts.sum())
    return np.average(means, axis=0, weights=weights)


def shares_of(model, words, **columns):
    tokens = [[model.vocabulary_[w] for w in words]]
    return model.transform(ts.Corpus.from_tokens(tokens, **columns))[0]


def test_lda_is_exact_for_one_word_and_close_for_more(corpus):
    model = ts.LDA(4, alpha=[0.6, 0.4, 0.3, 0.5], beta=0.5, n_sweeps=50).fit(corpus)
    rng = np.random.default_rng(0)
    for length, tolerance in (1, 2e-4), (3, 0.02), (5, 0.02):
        errors = []
        for words in rng.choice(corpus.tokens.ids[:60], size=(20, length)):
            exact = exact_shares(model.topic_word_, model.priors_["alpha"], words)
            errors.append(np.abs(shares_of(model, words) - exact).max())
        assert np.mean(errors) < tolerance


def test_a_one_word_document_is_exact_in_a_deeper_network(corpus):
    model = ts.Model(networks.PACHINKO, {"n_super": 2, "n_topics": 4}, n_sweeps=60).fit(corpus)
    alpha, alphas = model.priors_["alpha"], model.priors_["alphas"]
    prior = (alpha / alpha.sum()) @ (alphas / alphas.sum(axis=1, keepdims=True))
    posterior = prior * model.topic_word_[:, 7] / (prior @ model.topic_word_[:, 7])
    expected = (posterior + alpha.sum() * prior) / (1 + alpha.sum())
    assert shares_of(model, [7]) == pytest.approx(expected, abs=3e-4)
    assert shares_of(model, []) == pytest.approx(prior, abs=3e-4)


def test_a_switchs_prior_does_not_blur_the_shares(corpus):
    model = ts.BackgroundLDA(5, gamma=500.0, alpha=0.05, n_sweeps=100).fit(corpus)
    words = np.argsort(-model.topic_word_[1] + model.topic_word_[2:].max(axis=0))[:8]
    shares = shares_of(model, words)
    assert shares[1] > 0.9 * shares[1:].sum()


def test_authors_known_new_and_missing(corpus):
    model = ts.Model(networks.EXPERTS, {"n_topics": 5}, n_sweeps=60).fit(corpus)
    before = model.parameters_["theta"].copy()
    stranger = model.priors_["alpha"] / model.priors_["alpha"].sum()
    known = before[model.entries_["authors"].index("author2")]
    for authors, prior in (
        (["author2"], known),
        (["author2", "new"], known + stranger),
        ([], stranger),
    ):
        posterior = prior * model.topic_word_[:, 7] / (prior @ model.topic_word_[:, 7])
        assert shares_of(model, [7], authors=[authors]) == pytest.approx(
            (posterior + stranger) / 2, abs=3e-4
        )
    assert np.array_equal(shares_of(model, [7]), shares_of(model, [7], authors=[["new"]]))
    assert np.array_equal(model.parameters_["theta"], before)


def test_a_document_without_authors_gets_an_anonymous_one():
    corpus = ts.Corpus.from_tokens(
        [["a"], ["b", "b"], ["c"]], authors=[["Ann"], [], None], tags=["t", "", ""]
    )
    model = ts.Model(networks.EXPERTS, {"n_topics": 2}, n_sweeps=5).fit(corpus)
    assert model.parameters_["theta"].shape == (3, 2)
    assert list(model.assignments_["author"]) == [0, 1, 1, 2]


def test_tags_inform_the_shares_of_the_text(corpus):
    model = ts.Model(networks.LINKED, {"n_topics": 5}).fit(corpus)
    topic = model.parameters_["psi"][:, 3].argmax()
    tagged = ts.Corpus.from_tokens([[]] * 2, tags=[["tag3"] * 5, []])
    with_tags, without = model.transform(tagged)[:, topic]
    assert with_tags > 0.7 > 0.4 > without


def test_labels_as_topics(corpus):
    model = ts.Model(networks.LABELS, n_sweeps=20).fit(
        corpus[[len(t) > 0 for t in corpus.columns["tags"]]]
    )
    assert model.topic_word_.shape[0] == len(model.topics()) == 5
    assert shares_of(model, [1, 2, 3], tags=[["tag4"]]).argmax() == 4
    assert shares_of(model, [1], tags=[["unheard of"]]) == pytest.approx([0.2] * 5)


def test_training_documents_get_the_shares_that_transform_gives(corpus):
    model = ts.LDA(7, n_sweeps=30).fit(corpus)
    assert np.array_equal(model.doc_topic_, model.transform(corpus))
    assert np.array_equal(model.doc_topic_, model.parameters_["theta"])


def test_pooling_the_words_of_a_wide_model_changes_little(corpus, monkeypatch):
    model = ts.HierarchicalPachinko(16, 16, n_sweeps=60).fit(corpus)
    documents = [*corpus[:60].token_lists(), [], [model.vocabulary_[7]]]
    assert fold_in.pooled_loops(model._fit.estimates.shapes) == {"word"}
    pooled = model.transform(documents)
    monkeypatch.setattr(fold_in, "POOL_FROM", 10**6)
    del vars(model._fit.fold_in)["_prepared"]
    separate = model.transform(documents)
    assert pooled[-2:] == pytest.approx(separate[-2:], abs=1e-4)
    assert 0 < np.abs(pooled - separate).sum(axis=1).mean() / 2 < 0.1


def test_a_mixtures_shares_are_its_posterior_at_any_length(corpus):
    model = ts.MixtureOfUnigrams(11, n_sweeps=20).fit(corpus)
    for words in [], [7], [7, 7, 3], corpus.tokens.ids[:3000]:
        logs = np.log(model.parameters_["pi"][0]) + np.log(model.topic_word_[:, words]).sum(axis=1)
        assert shares_of(model, words) == pytest.approx(softmax(logs), abs=2e-4)


@pytest.mark.parametrize("kind", [ts.LDA, ts.MixtureOfUnigrams, ts.BackgroundLDA, ts.PFA])
def test_a_lone_text_is_labelled_as_among_others(corpus, kind):
    texts = [" ".join(words) for words in corpus.token_lists()]
    model = kind(5, n_sweeps=20).fit(texts).name_topics({1: "one"})
    texts = [*texts[:9], " ".join(texts[:9]), f"The {texts[0]} &amp; 7 Émus\n@ann", "emu", ""]
    assert model._label_of(texts[0])
    alone = pl.concat(model.label([text]) for text in texts)
    assert_frame_equal(alone, model.label(texts).with_columns(pl.col("row") * 0), check_exact=True)


def test_a_long_document_ends_where_plain_cvb0_does():
    rng = np.random.default_rng(0)
    phi, alpha = rng.dirichlet(np.full(300, 0.2), 11), np.full(11, 0.1)
    words = rng.choice(300, 400, p=rng.dirichlet(np.ones(11)) @ phi)
    beliefs = np.full((400, 11), 1 / 11)
    for _ in range(400):
        aims = (beliefs.sum(axis=0) - beliefs + alpha) * phi.T[words]
        beliefs = (beliefs + aims / aims.sum(axis=1, keepdims=True)) / 2
    expected = (beliefs.sum(axis=0) + alpha) / (400 + alpha.sum())
    assert shares_of(ts.LDA.from_parameters(phi, alpha), words) == pytest.approx(expected, abs=2e-3)


def test_assignments_after_cvb0_follow_the_shares_and_topics(corpus):
    fit = (model := ts.LDA(11, n_sweeps=20).fit(corpus))._fit
    problem = pose(fit.encoding, fit.training.documents, corpus, model._settings()[1])
    chances = np.repeat(model.doc_topic_, problem.text.lengths, axis=0)
    chances *= model.topic_word_.T[problem.text.ids]
    chances /= chances.sum(axis=1, keepdims=True)
    seen = np.zeros_like(chances)
    for seed in range(100):
        drawn = Drawn(
            replace(problem, settings=replace(problem.settings, seed=seed)), fit.estimates
        )
        seen[np.arange(len(seen)), drawn.given(lambda: fit.training.expected)["topic"]] += 0.01
    variance = (chances * (1 - chances)).sum() / 100
    assert ((seen - chances) ** 2).sum() == pytest.approx(variance, rel=0.15)


def test_reading_a_saved_model_does_not_wait_for_numba(model, tmp_path):
    model.save(tmp_path / "m")
    reading = "import sys, topicsmith; topicsmith.load(sys.argv[1]).topics(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", reading, tmp_path / "m"], text=True)
    assert not {"numba", "scipy.special"} & set(modules.split())
