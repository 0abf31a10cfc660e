import json
import pickle
from functools import cache
from itertools import product

import numpy as np
import polars as pl
import pytest
from conftest import THEMES
from scipy.special import logsumexp
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score, average_precision_score

import topicsmith as ts
from topicsmith.storage.archive import read_archive, write_archive

BINARY = [ts.LatentTree, ts.BernoulliMixture, ts.RBM]
EVERY = [*BINARY, ts.ReplicatedSoftmax]
NAMES = ["latent-tree", "bernoulli-mixture", "rbm", "replicated-softmax"]
SETS = np.array(list(product((0, 1), repeat=8)))


def correlated(n_documents, n_words, seed=0):
    rng = np.random.default_rng(seed)
    means = rng.beta(0.4, 1, (3, n_words))
    return (rng.random((n_documents, n_words)) < means[rng.integers(3, size=n_documents)]) * 1


@cache
def small(kind):
    return kind(3, n_sweeps=40).fit(correlated(400, 8))


AWKWARD = {
    "always and never": np.column_stack([np.ones(40), np.zeros(40), correlated(40, 2)]),
    "duplicate columns": np.tile(correlated(40, 2), 2),
    "one word": np.array([[1], [0], [1]]),
    "one word everywhere": np.ones((5, 1)),
    "one document": np.array([[1, 2, 0]]),
    "mostly empty": np.vstack([np.zeros((50, 3)), np.eye(3)]),
}


@pytest.mark.parametrize("kind", BINARY)
def test_predictions_are_ratios_of_probabilities_that_sum_to_one(kind):
    model = small(kind)
    chances = np.exp(model.score_samples(SETS))
    numbers, places = np.arange(256)[:, None], 1 << np.arange(8)[::-1]
    on, off = chances[numbers | places], chances[numbers & ~places]
    assert np.isclose(chances.sum(), 1)
    assert np.allclose(model.word_probabilities(SETS), on / (on + off))
    assert np.allclose(
        model.word_probabilities(SETS, ["5", "1", "5"]), (on / (on + off))[:, [5, 1, 5]]
    )
    assert np.array_equal(model.score_samples(SETS * 3), model.score_samples(SETS))


@pytest.mark.parametrize("kind", BINARY)
def test_prediction_scores_match_scikit_learn(kind):
    model, test = small(kind), correlated(700, 8)
    chances = model.word_probabilities(test).ravel()
    expected = {
        "pr_area": average_precision_score(test.ravel(), chances.round(10)),
        "chance": test.mean(),
        "rmse": np.sqrt(np.mean((chances - test.ravel()) ** 2)),
    }
    assert model.prediction_scores(test) == pytest.approx(expected, rel=1e-4)
    sampled = model.prediction_scores(test, n_words=4)
    assert sampled == pytest.approx(expected, abs=0.04)
    assert sampled != model.prediction_scores(test, n_words=4, random_state=1)


def test_prediction_refuses_what_it_cannot_answer():
    model = small(ts.BernoulliMixture)
    for nothing in (np.zeros((3, 8)), []):
        with pytest.raises(ts.DataError, match="undefined"):
            model.prediction_scores(nothing)
    with pytest.raises(ts.TopicsmithError, match="does not know the word `zebra`"):
        model.word_probabilities(SETS, ["zebra"])
    with pytest.raises(ts.TopicsmithError, match="fewer documents"):
        model.word_probabilities([[""]] * 2**14, ["0"] * 2**15)


@pytest.mark.parametrize("kind", EVERY)
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_corpora_give_proper_distributions(kind, name):
    matrix = AWKWARD[name]
    model, n_words = kind(3, n_sweeps=20).fit(matrix), matrix.shape[1]
    every = list(product((0, 1), repeat=n_words)) if kind in BINARY else np.eye(n_words)
    assert np.isclose(logsumexp(model.score_samples(np.array(every))), 0)
    assert np.isfinite(model.transform(matrix)).all()
    assert model.topics()["size"].is_between(0, 1).all()


@pytest.mark.parametrize("kind", BINARY)
def test_constant_and_duplicate_words_are_predicted(kind):
    pairs = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], 50, axis=0)  # none so rare as to be noise
    matrix = np.column_stack([np.ones(200), np.zeros(200), pairs, pairs])
    model = kind(4).fit(matrix)
    assert np.allclose(model.word_probabilities(matrix)[:, :2], [1, 0], atol=0.02)
    assert np.array_equal(model.word_probabilities(matrix).round(), matrix)


def test_a_planted_mixture_is_recovered():
    rng = np.random.default_rng(0)
    means, topics = rng.beta(0.3, 2, (4, 200)), rng.choice(4, 3000, p=[0.1, 0.2, 0.3, 0.4])
    matrix = rng.random((3000, 200)) < means[topics]
    for seed in range(3):
        model = ts.BernoulliMixture(4, random_state=seed).fit(matrix)
        order = np.argsort(model.weights_)
        assert adjusted_rand_score(topics, model.label(matrix)["topic"]) > 0.99
        assert np.allclose(model.weights_[order], [0.1, 0.2, 0.3, 0.4], atol=0.03)
        assert abs(model.means_[order] - means).mean() < 0.015


@pytest.mark.parametrize("kind", EVERY)
def test_a_result_depends_on_neither_threads_nor_batch(kind):
    matrix = correlated(2500, 200)  # several blocks
    one, two = (kind(3, n_sweeps=2, n_jobs=n).fit(matrix) for n in (1, 2))
    assert np.array_equal(one.transform(matrix), two.transform(matrix))
    assert np.array_equal(one.transform(matrix[-1:]), two.transform(matrix)[-1:])
    assert one.score_samples(matrix[-1:]) == two.score_samples(matrix)[-1]
    assert one.transform([]).shape == (0, 3)
    assert one.score_samples([]).shape == (0,)


@pytest.mark.parametrize("kind", EVERY)
def test_a_saved_model_is_the_same_and_a_damaged_one_is_refused(kind, tmp_path):
    model, path = small(kind), tmp_path / "model.topics"
    model.save(path)
    loaded = ts.load(path)
    assert loaded.get_params() == clone(model).get_params()
    assert loaded.topics().equals(model.topics())
    assert loaded.likelihood(SETS).equals(model.likelihood(SETS))

    header, arrays = read_archive(path)
    for name, array in arrays.items():
        for damaged in (np.append(array, array), array + 10**7, array - 10**7):
            write_archive(path, header, arrays | {name: damaged})
            with pytest.raises(ts.ModelFileError, match="damaged"):
                ts.load(path)


@pytest.mark.parametrize(
    "model",
    [
        ts.RBM(0),
        ts.RBM(10**6),
        ts.ReplicatedSoftmax(n_sweeps=0),
        ts.LatentTree(max_island=1),
        ts.LatentTree(max_island=33),
        ts.LatentTree(inference="gibbs"),
        ts.BernoulliMixture(smoothing=0),
        ts.BernoulliMixture(smoothing=float("nan")),
        ts.BernoulliMixture(n_jobs=0),
    ],
    ids=repr,
)
def test_bad_parameters_are_refused(model):
    with pytest.raises(ts.TopicsmithError):
        model.check()


def test_too_many_weights_are_refused():
    with pytest.raises(ts.TopicsmithError, match="fewer topics"):
        ts.RBM(2000).fit(np.ones((1, 20_000)))


@pytest.mark.parametrize("kind", EVERY)
def test_a_word_from_another_theme_is_the_anomaly(kind, texts):
    model, plain = kind(3).fit(texts), "apple banana cherry grape lemon "
    table = model.anomalies([plain + "mango", plain + "comet"])
    assert table["anomaly_score"][1] > table["anomaly_score"][0]
    assert table["words"][1][0] == "comet"
    assert np.array_equal(
        pickle.loads(pickle.dumps(model)).score_samples(texts), model.score_samples(texts)
    )


def test_each_is_compared_with_models_of_the_same_outcome(texts):
    table = ts.compare(texts, NAMES, 3)
    assert dict(table.filter(pl.col("model") != "unigram")["model", "outcome"].iter_rows()) == dict(
        zip(NAMES, ["presence"] * 3 + ["sequence"], strict=True)
    )
    assert table.group_by("outcome").last()["model"].to_list() == ["unigram"] * 2


def test_the_command_scores_predictions(command, model, texts, tmp_path):
    data, path = tmp_path / "a.txt", tmp_path / "m.topics"
    data.write_text("\n".join(texts))
    (mixture := ts.BernoulliMixture(3).fit(texts)).save(path)
    found = json.loads(command("predict-words", path, data, "--words", 5, "--seed", 1, "--json")[1])
    assert found == mixture.prediction_scores(texts, 5, random_state=1)
    area = mixture.prediction_scores(texts)["pr_area"]
    assert f"{area:.4f}" in command("predict-words", path, data)[1]
    model.save(path)
    assert "latent-tree" in command("predict-words", path, data)[2]


@pytest.mark.parametrize("name", NAMES)
def test_the_command_fits_labels_and_scores(name, texts, command, tmp_path):
    data, new, model, out = (tmp_path / n for n in ("a.txt", "b.txt", "m.topics", "out.csv"))
    data.write_text("\n".join(texts))
    new.write_text("apple banana cherry\n\nzzz qqq\napple dog comet\n")
    assert command("fit", data, "--model", name, "--topics", 3, "--out", model)[0] == 0
    topics = json.loads(command("topics", model, "--json")[1])
    themes = [set(words.split()) for words in THEMES.values()]
    assert all(any(set(topic["words"][:4]) <= theme for theme in themes) for topic in topics)

    assert command("label", model, new, "--out", out)[0] == 0
    assert pl.read_csv(out)["topic"].is_null().to_list() == [False, True, True, False]
    assert command("score", model, new, "--out", out)[0] == 0
    fruit, _, unknown, mixed = pl.read_csv(out)["log_likelihood"]
    assert unknown is None
    assert fruit > mixed
