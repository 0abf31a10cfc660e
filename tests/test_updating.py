"""`partial_fit` for models that learn more than Dirichlet priors."""

import numpy as np
import pytest
from planted import match, planted

import topicsmith as ts

MODELS = {
    "pfa": ts.PFA(5),
    "beta-pfa": ts.PFA(12, form="beta-gamma-gamma"),
    "sparse bpfa": ts.BPFA(5, strategy="sparse"),
    "beta-bpfa": ts.BPFA(8, form="beta-gamma"),
    "hdp": ts.HDP(),
    "correlated": ts.CorrelatedTopics(5),
}


@pytest.mark.parametrize("name", MODELS)
def test_topics_keep_their_numbers_and_improve(name, tmp_path):
    corpus, phi, _ = planted(n_docs=900, length=20, n_words=600)
    first, more = (
        ts.Corpus.from_tokens(corpus[a:b].token_lists()) for a, b in ((0, 300), (300, 900))
    )
    before = MODELS[name].set_params(n_sweeps=200, n_jobs=1).fit(first)
    before.save(tmp_path / "m")
    ts.load(tmp_path / "m").partial_fit(more).save(tmp_path / "m")
    after = ts.load(tmp_path / "m")

    def judged(model):
        found = np.zeros((len(model.topic_word_), phi.shape[1]))
        found[:, [corpus.vocabulary.index(w) for w in model.vocabulary_]] = model.topic_word_
        return match(phi, found)

    assert after.vocabulary_[: len(before.vocabulary_)] == before.vocabulary_
    assert len(before.vocabulary_) < len(after.vocabulary_) == len(corpus.vocabulary)
    assert np.array_equal(judged(after)[0], judged(before)[0])
    assert judged(after)[1].mean() < 0.85 * judged(before)[1].mean()
    assert after.doc_topic_.shape == (900, len(before.topic_word_))
    np.testing.assert_allclose(after.doc_topic_[:300], before.doc_topic_, rtol=1e-6)
    np.testing.assert_equal(dict(after.priors_), dict(before.priors_))
    np.testing.assert_equal(dict(after.coefficients_), dict(before.coefficients_))
    # Under BPFA the counts include repeats, which it infers.
    n_before, n_after = (m._fit.estimates.counts["phi"].sum() for m in (before, after))
    assert n_after - n_before == pytest.approx(more.n_tokens, rel=0.2 if "bpfa" in name else 5e-3)


def test_pooled_rates_stay_those_of_one_document():
    texts = planted(n_docs=200, length=10)[0].token_lists()
    model = ts.PFA(5, pool="user", n_sweeps=40).fit(
        ts.Corpus.from_tokens(texts, user=[*range(50)] * 4)
    )
    r = model.r_
    model.partial_fit(ts.Corpus.from_tokens(texts, user=[*range(20)] * 10))
    np.testing.assert_allclose(model.r_, r)


def test_a_response_cannot_be_updated():
    corpus = planted(n_docs=20, length=10)[0]
    model = ts.SupervisedLDA(2, n_sweeps=2).fit(corpus, np.arange(20.0))
    with pytest.raises(ts.TopicsmithError, match="linear node `eta` would need the earlier"):
        model.partial_fit(corpus)
