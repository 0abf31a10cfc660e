"""Looking at a fitted model: names, top words, typical documents, and shares by group."""

import copy
import json
from datetime import date

import numpy as np
import polars as pl
import pytest
from conftest import THEMES

import topicsmith as ts
from topicsmith import metrics

FRUIT, PETS, SPACE = THEMES.values()


def topic_of(model, text):
    return model.label([text])["topic"][0]


@pytest.fixture
def named(model):
    return copy.copy(model).name_topics({topic_of(model, FRUIT): "<b>fruit"})


@pytest.fixture
def files(model, texts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("m.topics")
    table = {
        "id": [f"d{n}" for n in range(60)],
        "text": texts,
        "Date": [f"{(1, 2, 4)[n % 3]}/{n % 20 + 1}/2024" for n in range(60)],
        "keywords": ["all; fruit" if n % 3 == 0 else "all" for n in range(60)],
    }
    pl.DataFrame(table).write_csv("d.csv")


def test_an_unnamed_model_has_no_column_of_names(model, texts):
    assert model.topics().columns == ["topic", "size", "words"]
    assert model.label(texts).columns == ["row", "topic", "probability", "n_tokens", "n_unknown"]
    assert model.topic_names_ == [None] * 3


def test_names_appear_in_every_table(named, texts):
    assert named.label([FRUIT, PETS, ""])["name"].to_list() == ["<b>fruit", None, None]
    for table in (
        named.topics(),
        named.coherence(texts),
        named.typical_documents(texts),
        named.shares_by(texts, [0] * 60),
    ):
        assert set(table.filter(name="<b>fruit")["topic"]) == {topic_of(named, FRUIT)}
    assert "&lt;b&gt;fruit" in named._repr_html_()


def test_names_can_be_changed_and_a_new_fit_forgets_them(named, texts):
    assert named.name_topics(["a", "b", None]).topic_names_ == ["a", "b", None]
    assert named.name_topics({"a": "b", "b": "a"}).topic_names_ == ["b", "a", None]
    assert named.name_topics({0: None, np.int64(2): " c "}).topic_names_ == [None, "a", "c"]
    assert named.fit(texts).topics().columns == ["topic", "size", "words"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({3: "x"}, "from 0 to 2"),
        ({-1: "x"}, "no topic `-1`"),
        (["x"], "list of 3 names"),
        ("abc", "list of 3 names"),
        ({0: "x", 1: "x"}, "both be named"),
        ({0: "a\nb"}, "one line"),
        ({0: 7}, "one line"),
        ({0: "2"}, "mistaken"),
    ],
)
def test_bad_names_change_nothing(named, names, message):
    before = named.topic_names_
    with pytest.raises(ts.TopicsmithError, match=message):
        named.name_topics(names)
    assert named.topic_names_ == before


@pytest.mark.parametrize("relevance", [0, 0.4, 1])
def test_relevance_follows_its_definition(relevance):
    phi = np.random.default_rng(0).dirichlet(np.ones(40), size=4)
    model = ts.LDA.from_parameters(phi, [1, 2, 3, 4])
    lift = phi / (np.array([0.1, 0.2, 0.3, 0.4]) @ phi)
    best = np.argsort(-relevance * np.log(phi) - (1 - relevance) * np.log(lift))[:, :5]
    assert model.topics(5, relevance=relevance)["words"].to_list() == best.astype(str).tolist()


def test_typical_documents_are_neither_short_nor_mixed_nor_copies(model):
    fruit = FRUIT.split()
    documents = [
        "apple",
        "apple " * 50,
        f"{FRUIT} {PETS} {SPACE}",
        FRUIT,
        FRUIT,
        "RT " + " ".join(fruit[1:]),
        " ".join(fruit[:4]),
        "",
        "zzz",
    ]
    table = model.typical_documents(documents, 2, topic=topic_of(model, FRUIT))
    assert table["row"].to_list() == [3, 6]
    assert table["text"].to_list() == [FRUIT, documents[6]]
    assert table["share"].to_list() == pytest.approx(model.transform(table["text"]).max(axis=1))


def test_a_topic_with_no_typical_document_is_left_out(model, capsys):
    table = model.typical_documents([FRUIT.split()])
    assert table.select("topic", "row", "text").rows() == [(topic_of(model, FRUIT), 0, FRUIT)]
    assert "No document is typical of" in capsys.readouterr().err
    assert model.typical_documents([FRUIT], topic=topic_of(model, PETS)).is_empty()


def test_shares_are_means_over_the_documents_of_a_group(model, capsys, monkeypatch):
    monkeypatch.setattr("topicsmith.api.views._CELLS_PER_BLOCK", 6)
    documents = [FRUIT, f"{PETS} moon", SPACE, "zzz", FRUIT]
    corpus = ts.Corpus.from_texts(
        documents, who=[["b", "a", "a"], ["a"], [], ["c"], ["b"]], stars=["10", "9", "", "9", "10"]
    )
    shares = model.transform(documents)
    table = model.shares_by(corpus, "who")
    assert table.select("group", "n_documents")[::3].rows() == [("a", 2), ("b", 2), ("c", 0)]
    assert table["share"][:6].to_list() == pytest.approx([*shares[:2].mean(axis=0), *shares[0]])
    assert table["share"][6:].to_list() == [None] * 3
    notes = capsys.readouterr().err
    assert "1 document(s) with no group" in notes
    assert "1 document(s) with no known word" in notes
    table = model.shares_by(corpus, "Stars")
    assert table["group"][::3].to_list() == ["9", "10"]
    assert table["share"].to_list() == pytest.approx([*shares[1], *shares[0]])
    assert model.typical_documents(corpus, 1).sort("row")["row"].to_list() == [0, 1, 2]


def test_a_period_without_documents_has_no_share(model, capsys):
    corpus = ts.Corpus.from_texts([FRUIT, PETS], time=["2024-01-31T23:00-05:00", "2024-04-09"])
    table = model.shares_by(corpus, period="month")
    assert table["period"][::3].to_list() == [date(2024, month, 1) for month in (2, 3, 4)]
    assert table["share"].is_null().to_list() == [False] * 3 + [True] * 3 + [False] * 3
    assert "No documents, so no shares, in 1 period(s): 2024-03-01" in capsys.readouterr().err
    local = model.shares_by(corpus, period="month", time_zone="America/New_York")
    assert local["period"][0] == date(2024, 1, 1)


@pytest.mark.parametrize(
    ("times", "period", "n_periods"),
    [
        ([2019, 2021], "year", 3),
        (["2020-01-05", "2020-01-06"], "day", 2),
        (["2020-01-05 10:10", "2020-01-05 13:00"], "hour", 4),
        (["2020-01-05", "2022-01-06"], "month", 25),
        ([1905, 2021], "decade", 13),
    ],
)
def test_the_period_is_chosen_to_suit_the_times(model, capsys, times, period, n_periods):
    table = model.shares_by(ts.Corpus.from_texts([FRUIT, PETS], time=times))
    assert len(table) == 3 * n_periods
    assert f"Grouping by {period}." in capsys.readouterr().err


def test_coherence_is_that_of_the_top_words(model, texts):
    table = model.coherence(texts, "umass", n_words=4, window=3)
    expected = metrics.coherence(model.topics(4), texts, "umass", window=3)
    assert table["coherence"].to_list() == pytest.approx(expected)
    assert ts.LDA(1).fit([["tea"]]).coherence([["tea"]])["coherence"].to_list() == [None]


def test_commands_give_what_python_does(files, model, command):
    corpus = ts.read("d.csv")
    for arguments, table in [
        (["topics", "--relevance", 0.3], model.coherence(corpus, relevance=0.3)),
        (["typical", "--top", 2], model.typical_documents(corpus, 2)),
        (["shares", "--by", "keywords"], model.shares_by(corpus, "tags")),
        (["shares", "--by", "date", "--period", "month"], model.shares_by(corpus, period="month")),
    ]:
        name, *options = arguments
        _, out, err = command(name, "m.topics", "d.csv", *options, "--out", "t.parquet", "--json")
        assert pl.read_parquet("t.parquet").equals(table), err
        assert [list(row) for row in json.loads(out)] == [table.columns] * len(table)
    lines = command("shares", "m.topics", "d.csv", "--period", "month")[1].splitlines()
    assert lines[1].split()[:2] == ["2024-01-01", "20"]
    assert lines[1].split()[3:5] == ["topic", str(topic_of(model, FRUIT))]
    assert lines[3].split() == ["2024-03-01", "0"]
    assert "id d" in command("typical", "m.topics", "d.csv", "--topic", 1)[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("topics m.topics --coherence umass", "needs documents"),
        ("topics m.topics --relevance 2", "from 0 to 1"),
        ("typical m.topics d.csv --topic sport", "no topic `sport`"),
        ("typical m.topics d.csv --out d.csv", "also an input"),
        ("typical m.topics d.csv --text id", "None of these documents"),
        ("shares m.topics d.csv --by keyword", "Did you mean `keywords`"),
        ("shares m.topics d.csv --period fortnight", "one of hour, day"),
        ("shares m.topics d.csv --by id --period day", "Cannot read `id` as times"),
        ("name m.topics sport", "TOPIC=NAME"),
    ],
)
def test_mistakes_get_one_message(files, command, arguments, message):
    status, out, err = command(*arguments.split())
    assert (status, out) == (1, "")
    assert message in err


def test_a_printed_table_of_topics_shows_every_word(model, texts):
    settings = pl.Config.state()
    for table in model.topics(20), model.coherence(texts, n_words=20):
        for shown in repr(table), table._repr_html_():
            assert all(word in shown for word in table["words"].explode())
            assert "…" not in shown
    assert pl.Config.state() == settings
