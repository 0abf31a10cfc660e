"""The Python interface."""

import pickle

import networks
import numpy as np
import pandas as pd
import pytest
from conftest import THEMES
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import topicsmith as ts


def test_topics_are_readable_and_agree_with_the_arrays(model):
    table = model.topics(8)
    assert {" ".join(sorted(words)) for words in table["words"]} == set(THEMES.values())
    assert table["size"].sum() == pytest.approx(1)
    for topic, _, words in table.iter_rows():
        assert words[0] == model.vocabulary_[model.topic_word_[topic].argmax()]


def test_labels_keep_every_row_and_count_unknown_words(model):
    table = model.label(["An APPLE, a plum and zzz", "", "zzz qqq"])
    assert table.columns == ["row", "topic", "probability", "n_tokens", "n_unknown"]
    assert table.rows()[1:] == [(1, None, None, 0, 0), (2, None, None, 2, 2)]
    assert table.row(0)[3:] == (3, 1)
    assert table["topic"][0] == model.topic_word_[:, model.vocabulary_.index("apple")].argmax()


def test_every_kind_of_input_is_matched_to_the_models_words(model):
    expected = model.transform(["Apple and apple, moon!"])
    counts = np.zeros((1, len(model.vocabulary_)), dtype=int)
    counts[0, [model.vocabulary_.index("apple"), model.vocabulary_.index("moon")]] = 2, 1
    for documents in (
        counts,
        [["moon", "apple", "apple"]],
        pd.Series(["apple moon apple"]),
        pd.DataFrame({"text": ["apple moon apple"]}),
        ts.Corpus.from_counts([[1, 9, 2]], ["moon", "other", "apple"]),
        ts.Corpus.from_texts(["apple apple moon"], max_words=1),
        ts.Corpus.from_texts(["apple apple moon"], stem=True),
    ):
        assert np.array_equal(model.transform(documents), expected)
    assert model.transform([]).shape == (0, 3)


@pytest.mark.parametrize("name", networks.CASES)
def test_results_have_the_documented_shapes(name):
    case = networks.CASES[name]
    model = case.model(n_sweeps=3).fit(case.corpus())
    for table in (*model.parameters_.values(), model.doc_topic_):
        assert table.ndim == 2
        assert table.sum(axis=1) == pytest.approx(1)
    assert model.topic_word_.shape == (model.doc_topic_.shape[1], len(model.vocabulary_))
    assert set(model.assignments_) == {v for variables in case.hidden.values() for v in variables}


def test_assignments_are_in_input_order():
    rng = np.random.default_rng(0)
    docs = [
        [f"{'ab'[d % 2]}{w}" for w in rng.integers(9, size=rng.integers(30))] for d in range(9000)
    ]
    corpus = ts.Corpus.from_tokens(docs)
    model = ts.LDA(3, beta=0.5, n_sweeps=5).fit(corpus)  # too few to average
    counts = np.full(model.topic_word_.shape, 0.5)
    np.add.at(counts, (model.assignments_["topic"], corpus.tokens.ids), 1)
    assert model.topic_word_ == pytest.approx(counts / counts.sum(axis=1, keepdims=True))


def test_small_and_large_extremes():
    model = ts.LDA(50).fit(["tea cup"] * 5)
    assert model.transform(["tea cup tea cup tea cup"]).sum() == pytest.approx(1)
    assert len(model.topics()) == 50
    book = " ".join(f"w{n % 3000}" for n in range(300_000))
    assert ts.LDA(10, n_sweeps=3).fit([book]).doc_topic_.sum() == pytest.approx(1)


def test_scikit_learn_can_clone_pipe_and_search(texts):
    assert clone(ts.LDA(7, alpha=0.2)).get_params() == ts.LDA(7, alpha=0.2).get_params()
    assert clone(ts.Model(networks.LDA, {"n_topics": 2})).sizes == {"n_topics": 2}
    labels = np.arange(len(texts)) % 3
    for steps, documents in ([CountVectorizer()], texts), ([], texts), ([], ts.read(texts)):
        pipeline = make_pipeline(*steps, ts.LDA(), LogisticRegression())
        search = GridSearchCV(pipeline, {"lda__n_topics": [1, 6]}, cv=2, error_score="raise")
        assert search.fit(documents, labels).best_params_ == {"lda__n_topics": 6}
        assert search.best_score_ > 0.9


def test_a_fitted_model_can_be_pickled_for_worker_processes(model, texts):
    assert np.array_equal(
        pickle.loads(pickle.dumps(model)).transform(texts), model.transform(texts)
    )


def test_display():
    model = ts.LDA(2, n_sweeps=2)
    assert repr(model) == "LDA(n_topics=2, n_sweeps=2)"
    page = model.fit([["<script>", "b"]])._repr_html_()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"n_topics": 0}, "n_topics must be a whole number, 1 or more"),
        ({"n_topics": 2.5}, "n_topics must be a whole number"),
        ({"alpha": 0}, "prior `alpha`"),
        ({"beta": float("nan")}, "prior `beta`"),
        ({"alpha": [0.1, 0.2]}, "array of shape"),
        ({"n_sweeps": 0}, "n_sweeps"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"random_state": -1}, "random_state"),
        ({"inference": "magic"}, "inference"),
        ({"strategy": "magic"}, "strategy"),
    ],
)
def test_bad_parameters_are_named(texts, options, words):
    with pytest.raises(ts.TopicsmithError, match=words):
        ts.LDA(**options).fit(texts)


def test_other_mistakes(model):
    with pytest.raises(ts.NotFittedError):
        ts.LDA().topics()
    assert not hasattr(ts.LDA(), "topic_word_")
    with pytest.raises(ts.DataError, match="no documents"):
        ts.LDA().fit([])
    with pytest.raises(ts.DataError, match="no words"):
        ts.LDA().fit(["", "..."])
    with pytest.raises(ts.DataError, match="list of texts"):
        model.transform("one text")
    with pytest.raises(ts.DataError, match="3 columns"):
        model.transform(np.ones((1, 3)))
    with pytest.raises(ts.TopicsmithError, match="Did you mean `alpha`"):
        ts.Model(networks.LDA, {"n_topics": 2}, {"alfha": 1}).fit(["tea"])


def test_a_misspelt_parameter_is_named_with_its_likely_meaning():
    with pytest.raises(TypeError, match=r"LDA has no parameter `num_topics`.*`n_topics`"):
        ts.LDA(num_topics=5)


def test_read_takes_lists_of_numbers_as_tokens_unless_it_is_given_their_words():
    assert ts.read([[7, 2], [2, 0]]).token_lists() == [["7", "2"], ["2", "0"]]
    assert ts.read([[1, 2], [1, 0]], vocabulary=["a", "b"]).token_lists() == [[*"abb"], ["a"]]
