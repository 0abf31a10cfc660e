"""Many files, or a large one in parts, give what the same rows give as one small file."""

import csv
import gzip
import io
import json
import pickle

import numpy as np
import polars as pl
import pytest

import topicsmith as ts
from topicsmith.corpus import parts, stretches
from topicsmith.corpus.files import Layout
from topicsmith.corpus.sources import Listing
from topicsmith.engine import fitted
from topicsmith.errors import DataError

THEMES = [
    ["goal", "goals", "match", "new york", "scoring", "referee", "league", "#sport"],
    ["bake", "baking", "flour", "olive oil", "oven", "recipes", "dough", "#food"],
]
AUTHORS = ["Ann Lee; Bo Chen", "ann lee", "Cy Diaz and Bo Chen", "Ann Lee", ""]


def make_rows(n_rows=240):
    rng, rows = np.random.default_rng(0), []
    for row in range(n_rows):
        words = [*rng.choice(THEMES[row % 2], 6), "the", "and", "of", "with", f"rare{row // 2}x"]
        text = " ".join(rng.permutation(words))
        if row > n_rows // 2 and row % 3 == 0:  # nothing early shows the quotes or the encoding
            text += ',\n\nsaid the "café" über naïve façade à côté'
        rows.append({"id": f"{row:04}", "text": text * (row != 7), "authors": AUTHORS[row % 5]})
    return rows


ROWS = make_rows()
TABLE = pl.DataFrame(ROWS)


def as_csv(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows([list(rows[0]), *(row.values() for row in rows)])
    return file.getvalue()


def as_json_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n\n" for row in rows)


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 1500)
    monkeypatch.setattr(stretches, "_SAMPLE_BYTES", 2000)


def assert_same(found, expected):
    assert found.tokenizer.to_json() == expected.tokenizer.to_json()
    assert found.unpruned.vocabulary.to_list() == expected.unpruned.vocabulary.to_list()
    for name in ("ids", "starts"):
        np.testing.assert_array_equal(*(getattr(c.unpruned, name) for c in (found, expected)))
    np.testing.assert_array_equal(found.kept, expected.kept)
    assert found.texts.to_list() == expected.texts.to_list()
    assert {n: c.to_list() for n, c in found.columns.items()} == {
        n: c.to_list() for n, c in expected.columns.items()
    }


LARGE_FILES = {
    "crlf.csv": as_csv(ROWS).encode(),
    "title.csv": ("Export of 2024;;\r\n\r\n" + as_csv(ROWS, delimiter=";")).encode("utf-8-sig"),
    "windows.csv": as_csv(ROWS).encode("cp1252"),
    "wide.tsv": as_csv(ROWS, delimiter="\t").encode("utf-16"),
    "escaped.csv": as_csv(ROWS, doublequote=False, escapechar="\\", quoting=1).encode(),
    "zipped.csv.gz": gzip.compress((as_csv(ROWS) + ",,\n" * 900).encode()),
    "records.jsonl": as_json_lines(ROWS).encode(),
    "indented.jsonl": "\n".join(json.dumps(row, indent=2) for row in ROWS).encode(),
    "records.jsonl.gz": gzip.compress(as_json_lines(ROWS).encode()),
}


@pytest.mark.parametrize("name", [*LARGE_FILES, "rows.parquet"])
def test_one_large_file(tmp_path, small_parts, name):
    path = tmp_path / name
    if name in LARGE_FILES:
        path.write_bytes(LARGE_FILES[name])
    else:
        TABLE.write_parquet(path, row_group_size=50)
    found = Listing.of(path).parts(Layout())
    assert len(found) > 8
    for part in pickle.loads(pickle.dumps(found))[::-3]:  # alone, and in any order
        assert part.table().equals(TABLE.slice(part.first_row, part.n_rows))
    assert_same(ts.read(path), ts.read(TABLE))


def test_separators_in_the_first_texts_do_not_outvote_the_header(tmp_path, small_parts):
    texts = ["she wrote\n|> one\n|> two"] * 300
    rows = [{"id": str(n), "text": text, "size": "1", "kind": "x"} for n, text in enumerate(texts)]
    (tmp_path / "mail.csv").write_text(as_csv(rows), newline="")
    assert ts.read(tmp_path / "mail.csv").texts.to_list() == texts


def test_large_plain_text_keeps_blank_lines(tmp_path, small_parts):
    lines = [*TABLE["text"].str.replace_all("\n", " "), *[""] * 4000, "last goal"]
    (tmp_path / "lines.txt").write_text("\r\n".join(lines), encoding="utf-8")
    assert_same(ts.read(tmp_path / "lines.txt"), ts.read(lines))


def test_large_table_without_a_header(tmp_path, small_parts):
    (tmp_path / "bare.csv").write_text(as_csv(ROWS).split("\n", 1)[1] + ",,\n" * 2000, "utf-8")
    assert ts.read(tmp_path / "bare.csv", 2, header=False).texts.equals(TABLE["text"])


def test_units_and_totals_inside_a_large_table_are_records(tmp_path, capsys):
    rows = [",(m),", *["a,1,some words"] * 23, "Total,23,"] * 9
    lines = ["Export", "id,size,text", *rows]
    (tmp_path / "sheet.csv").write_text("\n".join(lines))
    found = Listing.of(tmp_path / "sheet.csv").parts(Layout(), size=len("\n".join(lines[:27])))
    assert found[0].table()["id"][-1] == "Total"
    assert sum(part.n_rows for part in found) == len(rows) - 1  # the last is no sum of all above
    assert capsys.readouterr().err.count("as a title") == 1


def write_shards(folder):
    folder.mkdir()
    for number, first in enumerate(range(0, len(ROWS), 20)):  # so part-10 comes after part-9
        rows, path = ROWS[first : first + 20], folder / f"part-{number}"
        if number % 3 == 0:
            pl.DataFrame(rows).rename(str.title if number else str).write_parquet(f"{path}.parquet")
        elif number % 3 == 1:
            path.with_suffix(".csv.gz").write_bytes(gzip.compress(as_csv(rows).encode()))
        else:
            path.with_suffix(".jsonl").write_text(as_json_lines(rows), encoding="utf-8")
    for name, content in {"README.md": "About", "_SUCCESS": "", "part-12.jsonl": ""}.items():
        (folder / name).write_text(content)
    return folder


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    return write_shards(tmp_path_factory.mktemp("data") / "shards")


@pytest.mark.parametrize(
    "options",
    [
        {"stem": True, "phrases": True},
        {"min_df": 2, "max_df": 0.28, "max_words": 40, "rank_by": "tfidf", "stop_words": ["oven"]},
        {"pretokenized": True},
    ],
)
def test_words_are_learnt_from_all_parts(shards, small_parts, options):
    found, expected = ts.read(shards, **options), ts.read(TABLE, **options)
    assert_same(found, expected)
    assert (("new", "york") in found.tokenizer.phrases) == ("phrases" in options)
    assert found.entries("authors", found.tokenizer).vocabulary.to_list() == [
        *("Ann Lee", "Bo Chen", "Cy Diaz")
    ]


def test_a_glob_of_small_files(shards):
    assert_same(ts.read(shards / "part-*"), ts.read(TABLE))
    assert ts.read(shards / "*.parquet").columns["id"][20] == "0060"
    with pytest.raises(DataError, match="No file matches"):
        ts.read(shards / "*.tsv")


def test_text_files_stay_one_document_each(tmp_path, small_parts):
    for row in ROWS:
        (tmp_path / f"{row['id']}.txt").write_text(row["text"], "utf-8", newline="")
    (tmp_path / "index.csv").write_text("text\nnot a document")
    expected = ts.read(TABLE.select(pl.col("id") + ".txt", "text"))
    assert_same(ts.read(tmp_path / "*.txt"), expected)
    assert_same(ts.read(tmp_path), expected)


def test_types_and_columns_that_differ(tmp_path, capsys):
    (tmp_path / "1.jsonl").write_text('{"id": 9007199254740993, "text": "a", "tags": "x y"}')
    (tmp_path / "2.jsonl").write_text('{"id": 1.5, "text": "b", "tags": ["x", "z"], "title": "t"}')
    columns = ts.read(tmp_path).columns
    assert columns["id"].to_list() == ["9007199254740993", "1.5"]
    assert columns["tags"].to_list() == [["x y"], ["x", "z"]]
    assert columns["title"].to_list() == [None, "t"]
    assert "have no `title`" in capsys.readouterr().err
    for record, message in [
        ({"id": 3, "body": "c"}, r"3\.jsonl has no column `text`"),
        ({"doc_id": 3, "text": "c"}, r"3\.jsonl has no column `id`"),
    ]:
        (tmp_path / "3.jsonl").write_text(json.dumps(record))
        with pytest.raises(DataError, match=message):
            ts.read(tmp_path)


def test_a_late_fault_is_placed_by_its_line(tmp_path, small_parts):
    text = as_json_lines(ROWS)
    (tmp_path / "bad.jsonl").write_text(text + "{oops\n", "utf-8")
    with pytest.raises(DataError, match=f"line {len(ROWS) * 2 + 1}:"):
        ts.read(tmp_path / "bad.jsonl")
    text = as_csv(ROWS, lineterminator="\n")
    (tmp_path / "bad.csv").write_text(text + '1,"never closed,\n', "utf-8")
    with pytest.raises(DataError, match=f"line {len(text.splitlines()) + 1}:"):
        ts.read(tmp_path / "bad.csv")


def test_texts_are_read_again_and_a_change_is_noticed(tmp_path, small_parts):
    folder = write_shards(tmp_path / "shards")
    corpus, rows = ts.read(folder), [200, 3, 200, 41]
    assert_same(corpus[rows][1:], ts.read(TABLE)[rows][1:])
    assert corpus[:0].texts.to_list() == []
    (folder / "part-2.jsonl").write_text(as_json_lines(ROWS[:20]) + "\n", "utf-8")
    assert corpus[[3]].texts.to_list() == [ROWS[3]["text"]]
    with pytest.raises(DataError, match=r"part-2\.jsonl has changed"):
        corpus[[41]].texts  # noqa: B018


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder, corpus = tmp_path_factory.mktemp("models"), ts.read(TABLE[:100])
    ts.LDA(2, n_sweeps=10, inference="gibbs").fit(corpus).save(folder / "lda")
    ts.AuthorTopic(2, n_sweeps=10, inference="gibbs").fit(corpus).save(folder / "authors")
    return folder


@pytest.mark.parametrize(
    ("verb", "model", "kind"),
    [("label", "authors", "csv"), ("score", "lda", "parquet"), ("anomalies", "lda", "jsonl")],
)
def test_commands_write_the_same_rows_in_parts(
    tmp_path, monkeypatch, command, shards, models, verb, model, kind
):
    def run(data):
        out = tmp_path / f"out.{kind}"
        status, printed, _ = command(verb, models / model, data, "--out", out, "--json")
        assert status == 0
        return json.loads(printed), getattr(pl, f"read_{kind.replace('jsonl', 'ndjson')}")(out)

    TABLE.write_parquet(tmp_path / "whole.parquet")
    summary, rows = run(tmp_path / "whole.parquet")
    monkeypatch.setattr(parts, "PART_BYTES", 1500)
    found_summary, found_rows = run(shards)
    assert found_rows.equals(rows)
    assert rows["row"].to_list() == list(range(len(ROWS)))
    assert found_summary == {
        name: pytest.approx(x) if isinstance(x, float) else x for name, x in summary.items()
    }


def test_a_failure_in_a_late_part_leaves_the_old_table(
    tmp_path, monkeypatch, command, small_parts, models
):
    folder, out, label = write_shards(tmp_path / "in"), tmp_path / "out.csv", ts.LDA.label

    def label_and_remove(model, corpus):
        (folder / "part-11.jsonl").unlink(missing_ok=True)
        return label(model, corpus)

    monkeypatch.setattr(ts.LDA, "label", label_and_remove)
    out.write_text("precious")
    status, _, message = command("label", models / "lda", folder, "--out", out)
    assert (status, out.read_text()) == (1, "precious")
    assert "part-11.jsonl has changed or gone" in message


def test_views_read_only_the_texts_they_show(shards, small_parts, models):
    model, corpus = ts.load(models / "lda"), ts.read(shards, stem=True)  # so tokenised again
    assert model.typical_documents(corpus).equals(model.typical_documents(TABLE))
    assert "texts" not in vars(corpus)


def test_a_large_fit_is_saved_without_its_documents(tmp_path, monkeypatch, capsys, models):
    whole, corpus = ts.load(models / "lda"), ts.read(TABLE[:100])
    monkeypatch.setattr(fitted, "MOST_KEPT_TOKENS", corpus.n_tokens - 1)
    monkeypatch.setattr(fitted, "_OVERVIEW_DOCUMENTS", 30)
    model = ts.LDA(2, n_sweeps=10, inference="gibbs").fit(corpus)
    model.save(tmp_path / "large")
    assert "leaves out each document's topics" in capsys.readouterr().err
    assert "expected" not in vars(model._fit.training)
    np.testing.assert_array_equal(model.doc_topic_, whole.doc_topic_)

    loaded = ts.load(tmp_path / "large")
    for name in ("doc_topic_", "assignments_"):
        with pytest.raises(ts.TopicsmithError, match=r"\(100 documents\).*`transform` or `label`"):
            getattr(loaded, name)
    assert loaded.label(TABLE).equals(whole.label(TABLE))
    assert loaded.anomalies(TABLE).equals(model.anomalies(TABLE))
    scores = [x.anomalies(TABLE)["anomaly_score"] for x in (loaded, whole)]
    np.testing.assert_allclose(*scores, rtol=0.1)
    loaded.partial_fit(TABLE[100:150]).save(tmp_path / "later")
    with pytest.raises(ts.TopicsmithError, match="150 documents"):
        ts.load(tmp_path / "later").doc_topic_  # noqa: B018


def test_a_large_author_model_can_still_be_searched(tmp_path, monkeypatch):
    monkeypatch.setattr(fitted, "MOST_KEPT_TOKENS", 10)
    model = ts.AuthorTopic(2, n_sweeps=10, inference="gibbs").fit(TABLE[:100])
    model.save(tmp_path / "large")
    assert ts.load(tmp_path / "large").experts("flour").equals(model.experts("flour"))
