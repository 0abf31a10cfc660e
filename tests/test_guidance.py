"""Pooling, seed words, updates, and the choice of a model."""

import json

import numpy as np
import polars as pl
import pytest
from conftest import THEMES
from planted import match, planted

import topicsmith as ts
from topicsmith.corpus.pools import pools

WORDS = {name: words.split() for name, words in THEMES.items()}


def members(corpus, by):
    found = pools(corpus, by)
    return sorted(part.tolist() for part in np.split(found.ids, found.starts[1:-1]))


def test_a_post_joins_every_pool_that_it_matches_or_stands_alone():
    texts = [
        "#Cup final #rain",
        "more #rain",
        "cup at example.org/#cup",
        "",
        "#cup won",
        "we are #1 team",
    ]
    users = ["ann ", "bo, jr", "ann", "ann", None, "bo, jr"]
    corpus = ts.Corpus.from_texts(texts, user=users, tags=["a;b", "b", "", "a", "a", None])
    assert members(corpus, "hashtag") == [[0, 1], [0, 4], [2], [5]]
    assert members(corpus, "user") == [[0, 2], [1, 5], [4]]
    assert members(corpus, "tags") == [[0, 1], [0, 4], [2], [5]]
    assert members(corpus.with_columns({"hashtag": [1, 1, 1, 2, 2, 2]}), "hashtag") == [
        [0, 1, 2],
        [4, 5],
    ]


def test_keywords_are_the_fewest_that_cover_most_posts():
    lists = [["cup", f"a{n}"] for n in range(10)] + [["vote", f"b{n}"] for n in range(9)] + [["c"]]
    found = members(ts.Corpus.from_tokens(lists), "keyword")
    assert found == [list(range(10)), list(range(10, 19)), [19]]


@pytest.mark.parametrize(
    ("by", "cause"),
    [
        ("hashtag", "no document with words has a hashtag"),
        ("blank", "no document with words has a value of `blank`"),
        ("id", "no two documents share"),
        ("same", "would make one document"),
        ("usr", "no column `usr`"),
    ],
)
def test_an_empty_pool_is_explained(texts, by, cause):
    corpus = ts.Corpus.from_texts(texts, blank=[" "] * 60, id=range(60), same=["x"] * 60)
    with pytest.raises(ts.DataError, match=cause):
        ts.LDA(3, pool=by).fit(corpus)


@pytest.mark.parametrize("make", [ts.LDA, ts.PFA, ts.AuthorTopic, ts.GaussianTopics])
def test_pooling_finds_topics_in_one_word_posts(make, tmp_path):
    long, phi, theta = planted(n_docs=150, alpha=(0.05,) * 4)
    users = np.repeat(np.arange(150), long.tokens.lengths)
    corpus = ts.Corpus.from_tokens(
        [[word] for words in long.token_lists() for word in words],
        user=users,
        authors=[[f"a{user}"] for user in users],
        time=theta.argmax(axis=1)[users] + np.random.default_rng(0).normal(size=len(users)),
    )
    model = make(4, pool="user").fit(corpus)
    assert match(phi, model.topic_word_)[1].max() < 0.12
    assert np.array_equal(model.doc_topic_, model.transform(corpus))
    if make is ts.PFA:  # rates are a post's, not a pool's
        assert (model.r_ * model.p_ / (1 - model.p_)).sum() == pytest.approx(1, rel=0.3)
    model.save(tmp_path / "m")
    assert np.array_equal(ts.load(tmp_path / "m").doc_topic_, model.doc_topic_)


def test_a_model_with_a_response_cannot_pool():
    with pytest.raises(ts.TopicsmithError, match="cannot pool"):
        ts.SupervisedLDA(pool="user").check()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"inference": "gibbs"},
        {"strategy": "sparse"},
        {"inference": "cvb0"},
        {"inference": "vb"},
    ],
    ids=str,
)
@pytest.mark.parametrize("order", [(3, 0, 4), (1, 4, 2)])
def test_seeded_topics_come_first_in_the_order_given(options, order):
    corpus, phi, _ = planted()
    distinctive = np.argsort(-(phi**2 / phi.sum(axis=0)), axis=1)[:, :3]
    seeds = [[corpus.vocabulary[w] for w in distinctive[k]] for k in order]
    model = ts.LDA(5, seed_words=seeds, **options).fit(corpus)
    paired, distances = match(phi, model.topic_word_)
    assert paired[list(order)].tolist() == [0, 1, 2]
    assert distances[list(order)].max() < 0.15
    # The seeds guide the fit, and leave no counts of their own.
    assert model._fit.estimates.counts["phi"].sum() == pytest.approx(corpus.n_tokens, rel=1e-3)


def test_one_rare_seed_brings_its_whole_theme():
    corpus, phi, _ = planted(n_docs=1500, length=60, n_words=1500, alpha=(0.05,) * 12, beta=0.02)
    own = phi * (phi > 0.95 * phi.sum(axis=0))
    seeds = [[corpus.vocabulary[np.argsort(-own[k])[15]]] for k in (7, 2, 9)]
    paired, distances = match(phi, ts.LDA(12, seed_words=seeds).fit(corpus).topic_word_)
    assert paired[[7, 2, 9]].tolist() == [0, 1, 2]
    assert distances.max() < 0.1


def test_seeds_are_tokenised_named_and_checked(texts, capsys):
    seeds = {"space": ["Comets", "MOON", "quasar"], "pets": "dog, cat"}
    model = ts.MixtureOfUnigrams(3, seed_words=seeds).fit(ts.Corpus.from_texts(texts, stem=True))
    assert "not in the vocabulary: quasar" in capsys.readouterr().err.replace("`", "")
    assert model.topic_names_ == ["space", "pets", None]
    assert model.transform(["rocket", "puppy", "plum"]).argmax(axis=1).tolist() == [0, 1, 2]
    for bad, cause in (
        ([["moom"]], "No seed word of topic 0.*moon"),
        (["moon", "dog"], "a list for each topic"),
        ([["moon"], []], "has no words"),
        ([["moon"]] * 4, "only 3"),
    ):
        with pytest.raises(ts.TopicsmithError, match=cause):
            ts.LDA(3, seed_words=bad).fit(texts)
    with pytest.raises(ts.TopicsmithError, match="takes no seed words"):
        ts.HDP(seed_words=[["moon"]]).fit(texts)


@pytest.mark.parametrize(
    "options", [{}, {"strategy": "sparse"}, {"inference": "cvb0"}, {"inference": "vb"}], ids=str
)
def test_updates_keep_topic_numbers_and_approach_one_fit(options, tmp_path):
    corpus, phi, _ = planted(n_docs=900, length=20, n_words=600)
    batches = [ts.Corpus.from_tokens(corpus[n : n + 300].token_lists()) for n in (0, 300, 600)]
    model = ts.LDA(5, **options).partial_fit(batches[0]).name_topics({2: "kept"})
    words, shares = model.vocabulary_, model.doc_topic_

    def judged():
        found = np.zeros_like(phi)
        found[:, [corpus.vocabulary.index(w) for w in model.vocabulary_]] = model.topic_word_
        return match(phi, found)

    paired, before = judged()
    model.partial_fit(batches[1]).save(tmp_path / "m")
    model = ts.load(tmp_path / "m").partial_fit(batches[2])
    assert len(words) < len(model.vocabulary_) == len(corpus.vocabulary)
    assert model.vocabulary_[: len(words)] == words
    assert np.array_equal(judged()[0], paired)
    assert judged()[1].mean() < 0.8 * before.mean()
    assert model.topic_names_[2] == "kept"
    assert len(model.doc_topic_) == 900
    assert np.array_equal(model.doc_topic_[:300], shares)
    assert model._fit.estimates.counts["phi"].sum() == pytest.approx(corpus.n_tokens, rel=5e-3)


def test_an_update_brings_new_words_authors_and_labels(texts):
    names = list(THEMES)
    authors = [[names[n % 3]] if n else [] for n in range(60)]
    corpus = ts.Corpus.from_texts(texts, authors=authors, tags=[[names[n % 3]] for n in range(60)])
    more = ts.Corpus.from_texts(
        ["moon quasar comet", "quasar orbit star", "kiwi plum"] * 4,
        authors=[["astro"], ["astro"], []] * 4,
        tags=[["deep"], ["deep"], ["fruit"]] * 4,
    )
    model = ts.AuthorTopic(3).fit(corpus)
    before, space = model.parameters_["theta"], model.transform(["moon"]).argmax()
    after = model.partial_fit(more).parameters_["theta"]
    assert model.entries_["authors"] == [*names, "astro"]
    assert after[[0, 1, 2, 4]] == pytest.approx(before)  # the last is the anonymous author
    assert after[3].argmax() == model.transform(["quasar"]).argmax() == space
    assert model.assignments_["author"][[0, 6, -3, -1]].tolist() == [4, 1, 3, 8]
    assert model.experts("quasar")["author"][0] == "astro"

    labelled = ts.LabeledLDA().fit(corpus).partial_fit(more)
    assert labelled.entries_["tags"][3] == "deep"
    assert labelled.topics(1)["words"][3].to_list() == ["quasar"]
    assert labelled.doc_topic_.argmax(axis=1)[[0, 1, 2, 60, 62]].tolist() == [0, 1, 2, 3, 0]


def test_a_refused_update_leaves_the_model_whole(texts):
    model = ts.LDA(3).fit(texts)
    before = model.topic_word_
    with pytest.raises(ts.DataError, match="no words"):
        model.partial_fit(["", "the"])
    with pytest.raises(ts.TopicsmithError, match="have changed"):
        model.set_params(n_topics=4).partial_fit(texts)
    assert model.topic_word_ is before


def test_the_model_is_picked_from_the_documents(texts, corpus, capsys):
    assert type(ts.auto_model(texts)) is ts.MixtureOfUnigrams
    assert "Picked mixture" in capsys.readouterr().err
    words = [[word] for word in THEMES["fruit"].split()]
    assert ts.auto_model(ts.Corpus.from_tokens(words, user=[1, 2] * 4)).pool == "user"
    assert ts.auto_model(ts.Corpus.from_tokens(words, user=range(8))).pool is None
    assert type(ts.auto_model(texts, pool="keyword")) is type(ts.auto_model(corpus)) is ts.LDA
    assert (
        ts.auto_model(texts, 4, beta=0.5).get_params().items()
        >= {"n_topics": 4, "beta": 0.5}.items()
    )


def test_the_number_of_topics_can_be_left_to_the_fit(corpus, tmp_path):
    model = ts.LDA("auto").fit(corpus)
    assert len(model.topics()) == model.topic_curve_.filter("chosen")["n_topics"].item()
    assert 5 <= len(model.topics()) <= 6
    model.save(tmp_path / "m")
    assert len(ts.load(tmp_path / "m").partial_fit(corpus[:9]).topics()) == len(model.topics())


def test_the_commands(texts, tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame({"text": texts, "user": [n % 6 for n in range(60)]}).write_csv("posts.csv")
    pl.DataFrame({"text": ["kiwi plum mango"] * 20}).write_csv("more.csv")
    seeds = "--seed-words", "sky=moon,comet", "--seed-words", "plum"
    fit = "fit", "posts.csv", "--out", "m", "--json"
    status, printed, notes = command(
        *fit, "--topics", 3, "--pool", "user", "--inference", "cvb0", *seeds
    )
    assert status == 0
    assert "Picked lda" in notes and "Pooled 60 documents by user into 6" in notes
    sky, fruit, _ = json.loads(printed)
    assert sky["name"] == "sky"
    assert set(sky["words"]) == set(WORDS["space"]) and set(fruit["words"]) == set(WORDS["fruit"])

    status, printed, notes = command(*fit, "--topics", "auto", *seeds)
    assert len(json.loads(printed)) == 3 and "Trying" in notes
    status, printed, notes = command("update", "m", "more.csv", "--out", "m", "--json")
    assert "20 more documents and 1 new words" in notes
    assert "kiwi" in json.loads(printed)[1]["words"] and ts.load("m").topic_names_[0] == "sky"
    assert "whole number or auto" in command(*fit, "--topics", "many")[2]
