import json

import numpy as np
import polars as pl
import pytest
from conftest import THEMES

import topicsmith as ts
from topicsmith.corpus.tokens import Tokens
from topicsmith.likelihood.surprise import chances_from_topics, unknown_share

NORMAL = "apple banana cherry grape lemon mango"
INTRUDED = "apple banana cherry grape lemon rocket"


@pytest.fixture(scope="module", params=["lda", "given", "chordal", "poisson-network", "mixture"])
def fitted(request, model, texts):
    if request.param == "given":
        return ts.LDA.from_parameters(model.topic_word_, 0.1, model.vocabulary_)
    others = {
        "chordal": ts.Chordal(),
        "poisson-network": ts.PoissonNetwork(),
        "mixture": ts.BernoulliMixture(3),
    }
    return others[request.param].fit(texts) if request.param in others else model


def scores(model, documents, method="auto"):
    return model.anomalies(documents, method)["anomaly_score"].to_numpy()


@pytest.mark.parametrize("method", ["auto", "likelihood", "idf"])
def test_intruders_and_unknown_words_are_strange_and_named(fitted, method):
    documents = [NORMAL, INTRUDED, "apple banana cherry grape lemon zzz", "", "zzz qqq xxx"]
    table = fitted.anomalies(documents, method, n_words=2)
    normal, intruded, misspelt, empty, unknown = table["anomaly_score"]
    assert table.columns == ["row", "anomaly_score", "words", "n_tokens", "n_unknown"]
    assert normal < min(intruded, misspelt, unknown)
    assert np.isfinite(empty)
    words = table["words"].to_list()
    assert (words[1][0], words[2][0], words[3], words[4]) == ("rocket", "zzz", [], ["qqq", "xxx"])
    assert table["n_unknown"].to_list() == [0, 0, 1, 0, 3]
    if method != "likelihood":
        assert empty == 0
        assert unknown > max(intruded, misspelt)


def test_length_alone_is_not_strange(fitted):
    long = " ".join([NORMAL] * 200)
    normal, repeated, intruded = scores(fitted, [NORMAL, long, INTRUDED])
    assert repeated < 1.1 * normal
    assert repeated < intruded


def test_one_rare_word_is_weaker_evidence_than_many(fitted):
    normal, one, repeated, many = scores(fitted, [NORMAL, "zzz", "zzz " * 9, "zzz qqq xxx jjj"])
    assert normal < one < many
    assert repeated == pytest.approx(one)


def test_a_model_of_pairs_counts_each_token_once():
    documents = [[f"w{n % 9}" for n in range(length)] for length in (0, 2, 7, 15, 16, 17, 60)]
    summary = ts.Biterm(2, n_sweeps=2).fit(documents)._training_summary()
    assert summary[2] == pytest.approx(np.mean([*map(len, documents)]), rel=1e-5)


def test_a_row_depends_on_its_own_document_alone(fitted, texts):
    alone, among = fitted.anomalies([INTRUDED]), fitted.anomalies(["zzz", *texts, INTRUDED])
    assert alone.drop("row").equals(among.drop("row")[-1])


def test_no_documents_and_no_words(fitted):
    assert fitted.anomalies([]).schema == fitted.anomalies([NORMAL]).schema
    assert fitted.anomalies(["", ""])["words"].to_list() == [[], []]


def test_words_are_matched_by_spelling_in_any_order(fitted):
    words = ["zzz", *INTRUDED.split()[::-1]]
    counted = ts.Corpus.from_counts(np.ones((1, 7), int), words)
    assert scores(fitted, counted) == pytest.approx(scores(fitted, [" ".join(words)]), rel=1e-5)


def test_the_thesis_scores_follow_their_formulas(texts):
    model, words = ts.Chordal().fit(texts), INTRUDED.split()
    chances = model.word_probabilities([INTRUDED], words)[0]
    frequency = np.array([sum(word in text for text in texts) for word in words])
    expected = -np.mean(np.log(chances) * np.log(len(texts) / (1 + frequency)))
    assert scores(model, [INTRUDED], "idf") == pytest.approx(expected)
    assert scores(model, [INTRUDED], "likelihood") == -model.score_samples([INTRUDED])


def test_a_word_does_not_vouch_for_itself():
    word_topic = np.array([[0.5, 0], [0.5, 0], [0, 1]])
    tokens = Tokens(np.array([0, 2, 1, 2], np.int32), np.array([0, 4]))
    shares = [(slice(0, 1), np.array([[0.5, 0.5]]))]
    chances = chances_from_topics(tokens, shares, word_topic, np.array([0.9, 0.1]))
    np.testing.assert_allclose(chances, [0.5 * 1.9 / 4, 0.5 * 1.9 / 4, 0.1 / 3], rtol=1e-6)


@pytest.mark.parametrize("floor", [1, 3, 10])
def test_the_share_of_unknown_words_is_roughly_foreseen(floor):
    ranks, rng = np.arange(1, 200_000), np.random.default_rng(0)
    chances = ranks**-1.05 / (ranks**-1.05).sum()
    seen = rng.multinomial(100_000, chances)
    expected = chances[seen < floor].sum()
    assert expected / 1.5 < unknown_share(seen[seen >= floor].astype(float)) < expected * 1.5


def test_where_unknown_words_are_routine_a_post_is_judged_by_those_that_fit():
    rng = np.random.default_rng(0)
    rare = [f"w{n}" for n in range(1500)]
    posts = [[f"#crisis{n % 4}", f"place{n % 4}", *rng.choice(rare, 4)] for n in range(1500)]
    model = ts.Chordal().fit(ts.Corpus.from_texts(map(" ".join, posts)))
    stray = [word for word in model.vocabulary_ if word[0] == "w"][:6]
    foreign, other = scores(model, ["#crisis1 place1 qqa qqb qqc qqd qqe", " ".join(stray)])
    assert foreign < other


def test_a_training_document_is_not_cleared_by_being_remembered(texts):
    documents = [*texts, "quark gluon boson lepton"]
    assert scores(ts.Chordal().fit(documents), documents).argmax() == len(texts)


def test_words_pruned_for_being_common_are_not_strange(texts, tmp_path):
    corpus = ts.Corpus.from_texts([f"{text} regards" for text in texts], max_df=0.9)
    ts.Chordal().fit(corpus).save(tmp_path / "m")
    table = ts.load(tmp_path / "m").anomalies([NORMAL, f"{NORMAL} regards"], n_words=9)
    assert table["anomaly_score"].n_unique() == 1
    assert "regards" not in table["words"][1]


def test_wrong_options_are_named(model):
    with pytest.raises(ts.TopicsmithError, match="Did you mean `idf`"):
        model.anomalies([NORMAL], "tfidf")
    with pytest.raises(ts.TopicsmithError, match="n_words"):
        model.anomalies([NORMAL], n_words=0)
    with pytest.raises(ts.NotFittedError):
        ts.Chordal().anomalies([NORMAL])


def test_command(command, model, tmp_path):
    saved, data, out = tmp_path / "m.topics", tmp_path / "new.csv", tmp_path / "out.csv"
    model.save(saved)
    pl.DataFrame({"id": list("abc"), "text": [THEMES["pets"], "", INTRUDED]}).write_csv(data)
    status, printed, _ = command("anomalies", saved, data, "--out", out, "--top", 1)
    assert status == 0
    assert printed.splitlines()[1].split()[:2] == ["2", "c"]
    table = pl.read_csv(out)
    assert table.columns[:4] == ["row", "id", "anomaly_score", "words"]
    assert table["words"][2] == "rocket"
    _, printed, _ = command("anomalies", saved, data, "--out", out, "--method", "idf", "--json")
    assert json.loads(printed)["strangest"][0]["id"] == "c"
    assert command("anomalies", saved, data, "--out", data)[0] == 1
