"""Counts from other tools, as files or objects, give the same corpus as the matrix itself."""

import gzip
import json
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from gensim import corpora
from scipy import io, sparse
from sklearn.feature_extraction.text import CountVectorizer

import topicsmith as ts

WORDS = ["café", "new york", "null", "sea"]
COUNTS = np.array([[2, 0, 1, 0], [0, 0, 0, 0], [0, 5, 0, 1], [0, 0, 0, 0], [1, 0, 0, 0]])
BOW = [[(word, int(n)) for word, n in enumerate(row) if n] for row in COUNTS]
ID2WORD = dict(enumerate(WORDS))
UCI = "5\n4\n5\n1 1 2\n1 3 1\n3 2 5\n3 4 1\n5 1 1\n"
MARKET = "%%MatrixMarket matrix coordinate integer general\n"


def assert_is_the_matrix(corpus):
    assert corpus.vocabulary == WORDS
    assert corpus.counts().toarray().tolist() == COUNTS.tolist()


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "words.txt").write_text("\n".join(WORDS) + "\n", encoding="utf-8")
    return tmp_path


@pytest.mark.parametrize(
    ("name", "kind"), [("a.uci", corpora.UciCorpus), ("a.lda-c", corpora.BleiCorpus)]
)
def test_files_that_gensim_writes_with_their_vocabulary_beside_them(here, name, kind):
    kind.serialize(name, BOW, id2word=ID2WORD)
    assert_is_the_matrix(ts.read(name))
    assert_is_the_matrix(ts.read(kind(name)))


def test_uci_files_under_their_usual_names(here):
    (here / "docword.kos.txt.gz").write_bytes(gzip.compress(UCI.replace("\n", "\r\n").encode()))
    assert ts.read("docword.kos.txt.gz").vocabulary == ["0", "1", "2", "3"]
    (here / "words.txt").rename("vocab.kos.txt")
    assert_is_the_matrix(ts.read("docword.kos.txt.gz"))


@pytest.mark.parametrize("matrix", [COUNTS, sparse.coo_array(COUNTS), sparse.coo_array(COUNTS.T)])
def test_matrix_market_files_that_scipy_writes(here, matrix):
    io.mmwrite("a.mtx", matrix, comment="made for a test")
    assert_is_the_matrix(ts.read("a.mtx", vocabulary="words.txt"))


def test_matrix_market_files_that_leave_out_values(here):
    square = np.array([[1, 2], [2, 0]])
    io.mmwrite("a.mtx", sparse.coo_array(square), symmetry="symmetric")
    assert ts.read("a.mtx").counts().toarray().tolist() == square.tolist()
    io.mmwrite("b.mtx", sparse.coo_array(COUNTS), field="pattern")
    assert (ts.read("b.mtx").counts().toarray() == (COUNTS > 0)).all()


def test_a_gensim_corpus_and_its_dictionary(here):
    documents = [["sea", "café", "sea"], [], ["null", "new york"]]
    dictionary = corpora.Dictionary(documents)
    bow = [dictionary.doc2bow(document) for document in documents]
    corpora.MmCorpus.serialize("a.mm", bow)
    dictionary.save_as_text("dictionary.txt")
    for corpus in (
        ts.read("a.mm", vocabulary="dictionary.txt"),
        ts.read(corpora.MmCorpus("a.mm"), vocabulary=dictionary),
        ts.read(iter(bow), vocabulary=dictionary),
        ts.read(pd.Series(bow), vocabulary=dictionary),
        ts.Corpus.from_counts(bow, dictionary),
        ts.Corpus.from_counts(bow, dictionary.token2id),
    ):
        assert list(map(sorted, corpus.token_lists())) == list(map(sorted, documents))


def test_counts_are_matched_to_a_model_by_position_or_by_their_own_words(model, texts):
    vectoriser = CountVectorizer(vocabulary=model.vocabulary_)
    counts, expected = vectoriser.transform(texts[:6]), model.transform(texts[:6])
    bow = [list(zip(row.indices, row.data, strict=True)) for row in counts]
    frame = pd.DataFrame(counts.toarray(), columns=model.vocabulary_).iloc[:, ::-1]
    for documents in bow, iter(bow), frame, ts.Corpus.from_counts(counts, vectoriser):
        np.testing.assert_allclose(model.transform(documents), expected, atol=1e-3)


def test_frames_with_a_column_per_word():
    frame = pd.DataFrame(COUNTS, columns=WORDS, index=list("edcba"))
    for counts in frame, frame.astype("Int64"), pl.DataFrame(COUNTS, schema=WORDS):
        assert_is_the_matrix(ts.read(counts))


def test_counts_are_pruned_only_as_asked():
    assert ts.read(BOW, vocabulary=WORDS, min_df=2).vocabulary == ["café"]
    pruned = ts.read(BOW, vocabulary=["the", "b", "c", "d"], language="en", stop_words=["d"])
    assert pruned.token_lists() == [["c"], [], ["b"] * 5, [], []]


def test_mallet_lines(here):
    (here / "a.txt").write_text("my doc\tfood\tRed pie\n\n007 sea blue sea, salt\nd3,X,\n")
    corpus = ts.read("a.txt", format="mallet")
    assert corpus.token_lists() == [["red", "pie"], ["blue", "sea", "salt"], []]
    assert corpus.column("id").to_list() == ["my doc", "007", "d3"]
    assert corpus.column("label").to_list() == ["food", "sea", "X"]


@pytest.mark.parametrize(
    ("name", "content", "options", "words"),
    [
        ("a.txt", UCI, {}, "--format uci"),
        ("a.txt", "2 0:1 3:2\n1 1:1\n", {}, "--format lda-c"),
        ("a.txt", MARKET + "1 1 1\n1 1 1\n", {}, "--format matrix-market"),
        ("a.dat", "1 0:1\n", {}, "--format"),
        ("a.dat", "1 0:1\n", {"format": "ldac"}, "Did you mean `lda-c`"),
        ("a.txt", "red pie", {"vocabulary": "words.txt"}, "these are texts"),
        ("a.uci", UCI, {"id": "1"}, "no columns"),
        ("a.uci", UCI[:-6], {}, "promises 5 counts, but 4 follow"),
        ("a.uci", UCI.replace("1 1 2", "0 1 2"), {}, "documents from 1 to 5, yet has 0"),
        ("a.uci", UCI, {"vocabulary": WORDS[:3]}, "4 words, but its vocabulary has 3"),
        ("a.uci", "999999999999\n1\n1\n1 1 1\n", {}, "999,999,999,999 documents"),
        ("a.uci", "1\n999999999999\n1\n1 1 1\n", {}, "999,999,999,999 words"),
        ("a.uci", "1\n1\n999999999999\n1 1 1\n", {}, "promises"),
        ("a.uci", "1\n1\n1\n1 1 2000000000\n", {}, "add up to over"),
        ("a.mtx", MARKET + "999999999999 1 1\n1 1 1\n", {}, "documents"),
        ("a.mtx", MARKET.replace("coordinate", "array") + "9999999 9999999\n1\n", {}, "promises"),
        ("a.mtx", MARKET + "1 1 1\n1 1 0.5\n", {}, "TF-IDF"),
        ("a.ldac", "1 0:1\n3 0:1 1:1\n", {}, "line 2"),
        ("a.ldac", "1 4:1\n", {"vocabulary": "words.txt"}, "only 4 words"),
        ("a.ldac", "1 999999999999:1\n", {}, "consecutively"),
        ("a.mallet", "a b text\nlonely\n", {}, "line 2"),
    ],
)
def test_bad_files_are_refused_with_the_cause(here, name, content, options, words):
    (here / name).write_text(content)
    with pytest.raises(ts.TopicsmithError, match=re.escape(words)):
        ts.read(name, **options)


def test_commands_read_counts(here, command, model, texts):
    counts = ts.Corpus.from_texts(texts)
    io.mmwrite("counts.mtx", counts.counts())
    (here / "counts.mtx").rename("counts.dat")
    (here / "words.txt").write_text("\n".join(counts.vocabulary))
    data = "counts.dat", "--format", "matrix-market", "--vocabulary", "words.txt"
    status, out, _ = command("fit", *data, "--model", "lda", "--topics", 3, "--out", "m", "--json")
    assert status == 0
    found = {frozenset(topic["words"][:8]) for topic in json.loads(out)}
    assert found == {frozenset(words) for words in model.topics(8)["words"]}
    assert command("label", "m", *data, "--out", "labels.csv")[0] == 0
    assert (
        pl.read_csv("labels.csv")["topic"].to_list() == ts.load("m").label(texts)["topic"].to_list()
    )


def test_export_to_pyldavis(model, texts):
    given = model.to_pyldavis([*texts, "", "zzz"])
    counts = CountVectorizer(vocabulary=model.vocabulary_).transform(texts).toarray()
    assert given.pop("vocab") == model.vocabulary_
    assert given.pop("sort_topics") is False
    expected = {
        "topic_term_dists": model.topic_word_,
        "doc_topic_dists": model.transform(texts),
        "doc_lengths": counts.sum(axis=1),
        "term_frequency": counts.sum(axis=0),
    }
    assert given.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(given[name], values, rtol=1e-6)
