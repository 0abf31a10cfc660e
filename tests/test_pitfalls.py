"""Small inputs that break other tools, put to every kind of model."""

from functools import cache

import numpy as np
import polars as pl
import pytest
import samples

import topicsmith as ts

every_kind = pytest.mark.parametrize("kind", samples.KINDS)
SIZED = [kind for kind in samples.KINDS if "n_topics" in samples.unfitted(kind).get_params()]
SCRIPTED = [kind for kind in samples.KINDS if hasattr(samples.unfitted(kind), "partial_fit")]
# One of each way of scoring.
SCORED = "lda", "mixture", "biterm", "author-topic", "pfa", "bpfa", "chordal", "poisson-network"
SCORED += "latent-tree", "bernoulli-mixture", "rbm", "replicated-softmax"
ON_OR_OFF = "latent-tree", "rbm", "replicated-softmax"  # their rows need not sum to one
NEED_EVERY_DOCUMENT = "relational-topics", "supervised-lda", "classes", "gaussian-topics", "times"
AWKWARD = ["apple plum", "", "zzz qqq", "moon", "dog cat kitten"]
MARKUP = "</script><b>x"


def saved(kind):
    return ts.load(max(samples.SAVED.glob(f"v?-{kind}.topics")))


@cache
def fitted_to_tea(kind, n_topics):
    # Sampling throughout is the part of a default fit that differs most between kinds.
    inference = "auto" if kind in ("lda", "mixture", "latent-tree") else "gibbs"
    model = samples.unfitted(kind, n_topics=n_topics, inference=inference)
    corpus = samples.with_columns(["tea cup"] * 5)
    return model.fit(corpus.with_columns({"label": [1] * 5} if kind == "supervised-lda" else {}))


@every_kind
def test_empty_and_unknown_texts_keep_their_rows_and_have_no_topic(kind):
    labels = saved(kind).label(AWKWARD)
    assert labels["row"].to_list() == [0, 1, 2, 3, 4]
    assert labels["topic"].is_null().to_list() == [False, True, True, False, False]
    assert labels["n_unknown"].to_list() == [0, 0, 2, 0, 0]


@pytest.mark.parametrize("kind", SCORED)
def test_unknown_words_have_no_likelihood_and_are_the_strangest(kind):
    model = saved(kind)
    scores, anomalies = model.likelihood(AWKWARD), model.anomalies(AWKWARD)
    assert scores["log_likelihood"][2] is None and scores["n_unknown"][2] == 2
    assert np.isfinite(scores["log_likelihood"][[0, 3, 4]].to_numpy()).all()
    assert len(anomalies) == 5 and anomalies["anomaly_score"].arg_max() == 2


@every_kind
def test_a_document_is_the_same_alone_or_among_a_hundred(kind, texts):
    model, crowd = saved(kind), [*texts[:50], "plum moon moon dog", *texts[:50]]
    asked = [model.transform, lambda new: model.label(new)["topic", "probability"].to_numpy()]
    for ask in asked + [model.score_samples] * (kind in SCORED):
        np.testing.assert_allclose(ask(crowd[50:51])[0], ask(crowd)[50], rtol=1e-12)


@pytest.mark.parametrize("kind", SIZED)
def test_a_short_document_has_a_dense_row_of_many_topics(kind):
    model = fitted_to_tea(kind, 50)
    (row,) = model.transform(["tea cup tea cup tea cup"])
    assert len(row) == len(model.topics()) and row.min() >= 0 and row.max() <= 1
    assert kind in ON_OR_OFF or row.sum() == pytest.approx(1)


@every_kind
def test_more_topics_than_words_can_be_saved_and_shown(kind, tmp_path):
    fitted_to_tea(kind, 50).save(tmp_path / "tea")
    model = ts.load(tmp_path / "tea")
    topics = model.topics()
    assert topics["size"].is_finite().all()
    assert "tea" in model.report(["tea cup"] * 5).html.partition("application/json")[2]
    if kind in SCRIPTED:
        assert (topics["words"].list.len() == 0).equals(topics["size"] == 0)


@pytest.mark.parametrize("kind", ["lda", "mixture", "biterm", "pfa", "bpfa", "bernoulli-mixture"])
def test_held_out_likelihood_prefers_four_groups_to_one(kind):
    rng = np.random.default_rng(0)
    lists = [[f"g{n % 4}w{word}" for word in rng.integers(10, size=6)] for n in range(240)]
    models = (samples.unfitted(kind, n_topics=n, n_sweeps=100) for n in (1, 4))
    one, four = (model.fit(lists[:200]).score_samples(lists[200:]).mean() for model in models)
    assert four > one + 1


@pytest.mark.parametrize("kind", SCRIPTED)
def test_more_documents_bring_words_and_leave_the_topics_numbers(kind, texts):
    model, more = saved(kind), samples.with_columns([f"{text} novelty" for text in texts[:6]])
    words, before = list(model.vocabulary_), model.topic_word_
    if kind in NEED_EVERY_DOCUMENT:
        with pytest.raises(ts.TopicsmithError, match="cannot be updated"):
            model.partial_fit(more)
        return
    used = np.flatnonzero(model.topics()["size"] > 0.1)
    assert model.partial_fit(more).vocabulary_ == [*words, "novelty"]
    # Themes share no word, so a topic that took another's number would overlap by nothing.
    overlaps = np.minimum(before[used], model.topic_word_[used, :-1]).sum(axis=1)
    assert overlaps.min() > 0.5


@pytest.mark.parametrize("kind", ["lda", "expert-tag-topic", "chordal", "latent-tree"])
def test_markup_in_any_column_never_reaches_a_page_as_markup(kind):
    lists = [[f"{MARKUP}{n % 2}", f"{MARKUP}{n % 2 + 2}"] for n in range(30)]
    columns = {name: [[MARKUP]] * 30 for name in ("authors", "tags")}
    corpus = ts.Corpus.from_tokens(lists, title=[MARKUP] * 30, id=[MARKUP] * 30, **columns)
    model = samples.unfitted(kind, n_sweeps=5).fit(corpus).name_topics({0: MARKUP})
    for page in model.report(corpus, title=MARKUP).html, model._repr_html_():
        assert "&lt;/script&gt;" in page and "<b>x" not in page


def test_markup_and_formulas_in_posts_stay_text(tmp_path):
    post = {"text": f"{MARKUP} =1+1", "time": "2026-03-01T20:00Z", "lat": 41.4, "lon": 2.1}
    posts = pl.DataFrame([post | {"id": "=1+1", "user": f"u{n}"} for n in range(20)])
    detector = ts.TweetScan(radius_text=1).fit(ts.read(posts, pretokenized=True))
    detector.write(tmp_path, title=MARKUP)
    assert "<b>x" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert set(pl.read_csv(tmp_path / "posts.csv")["id"]) == {"'=1+1"}
    assert not pl.read_csv(tmp_path / "events.csv")["words"][0].startswith("=")
