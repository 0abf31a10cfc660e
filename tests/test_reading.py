"""Every format gives the same documents, and a file that cannot is refused with the cause."""

import csv
import gzip
import io
import json

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from scipy import sparse

import topicsmith as ts

IDS = ["007", "008", "009", "010", "011"]
TEXTS = ['Café, "crème" brûlée', "", "two\nlines; here", "NA", "null"]
TOKENS = [["café", "crème", "brûlée"], [], ["two", "lines"], ["na"], ["null"]]
ROWS = [["id", "text"], *zip(IDS, TEXTS, strict=True)]
FRAME = pl.DataFrame({"id": IDS, "text": TEXTS})


def delimited(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return content.getvalue()


def parquet():
    FRAME.write_parquet(content := io.BytesIO())
    return content.getvalue()


FILES = {
    "plain.csv": delimited(),
    "zipped.csv.gz": gzip.compress(delimited().encode()),
    "plain.tsv": delimited(delimiter="\t"),
    "zipped.TSV.GZ": gzip.compress(delimited(delimiter="\t").encode()),
    "semicolons.csv": delimited(delimiter=";"),
    "apostrophes.csv": delimited(delimiter=";", quotechar="'"),
    "crlf.csv": delimited(lineterminator="\r\n"),
    "bom.csv": delimited().encode("utf-8-sig"),
    "utf16.csv": delimited().encode("utf-16"),
    "windows.csv": delimited().encode("cp1252"),
    "title.csv": "Our survey\n\n" + delimited(),
    "padded title.csv": "Our survey;\n;\n" + delimited(delimiter=";") + ";\n\n",
    "header case [1].csv": delimited([[" ID ", "Text "], *ROWS[1:]]),
    "table.parquet": parquet(),
    "lines.jsonl": "".join(json.dumps(row) + "\n\n" for row in FRAME.to_dicts()),
    "book.xlsx": workbook(empty=[], data=[["Our survey"], [], *ROWS]),
}


def saved(folder, name, content):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def assert_is_the_table(corpus):
    assert corpus.token_lists() == TOKENS
    assert corpus.columns["id"].to_list() == IDS


@pytest.mark.parametrize("name", FILES)
def test_files(tmp_path, name):
    assert_is_the_table(ts.read(saved(tmp_path, name, FILES[name])))


def test_frames_and_lists():
    missing = pd.DataFrame({"id": IDS, "text": [text or None for text in TEXTS]})
    for frame in FRAME, FRAME.lazy(), missing, pl.DataFrame({"id": IDS, "text": TOKENS}):
        assert_is_the_table(ts.read(frame))
    assert ts.read(TEXTS).token_lists() == ts.read(TOKENS).token_lists() == TOKENS
    assert ts.read(sparse.csr_array([[1, 2]])).n_tokens == 3


def test_every_line_of_a_text_file_is_a_document(tmp_path):
    path = saved(tmp_path, "lines.txt", "text\r\n\r\nred\x0cpie, blue\u2028sea\n")
    assert ts.read(path).token_lists() == [["text"], [], ["red", "pie", "blue", "sea"]]


def test_a_folder_of_text_files(tmp_path):
    (tmp_path / "sub").mkdir()
    for name, text in {
        "b.txt": "blue\nsea",
        "a.txt": "",
        "sub/c.md": "red",
        ".hidden": "x",
    }.items():
        saved(tmp_path, name, text)
    corpus = ts.read(tmp_path)
    assert corpus.columns["id"].to_list() == ["a.txt", "b.txt", "sub/c.md"]
    assert corpus.token_lists() == [[], ["blue", "sea"], ["red"]]


def test_a_table_without_a_header(tmp_path):
    path = saved(tmp_path, "bare.csv", delimited(ROWS[1:]))
    with pytest.raises(ts.DataError, match="--no-header --text NUMBER"):
        ts.read(path)
    assert_is_the_table(ts.read(path, header=False, text=2, id=1))


def test_text_far_below_numbers_in_a_sheet_is_kept(tmp_path):
    path = saved(
        tmp_path, "mixed.xlsx", workbook(data=[["text"], *[[n] for n in range(1500)], ["late"]])
    )
    assert ts.read(path).texts.to_list() == [*map(str, range(1500)), "late"]


def test_columns_are_found_by_name_and_the_choice_is_shown(tmp_path, capsys):
    path = saved(tmp_path, "t.csv", "Tweet_ID,Author,Abstract,genre\n1,Ann,red pie,food\n")
    corpus = ts.read(path)
    assert "text = Abstract, id = Tweet_ID, authors = Author" in capsys.readouterr().err
    assert corpus.columns["genre"].to_list() == ["food"]
    assert ts.read(path, text="GENRE").vocabulary == ["food"]


@pytest.mark.parametrize(
    ("name", "content", "options", "words"),
    [
        ("a.csv", "", {}, "is empty"),
        ("a.csv", "id,body,abstract\n1,x,y\n", {}, "Candidates: body, abstract"),
        ("a.csv", "id,score\n1,2.5\n", {}, "not obvious"),
        ("a.csv", "text,text\nx,y\n", {}, "not obvious"),
        ("a.csv", "id,body\n1,x\n", {"text": "bdy"}, "Did you mean `body`"),
        ("a.csv", "id,body\n1,x\n", {"authors": "who"}, "no column `who`"),
        ("a.csv", "id,text\n1,red\n2,blue, green\n3,pie\n", {}, "record 2 has 3 cells"),
        ("a.csv", 'id,text\n1,"a, b"\n2,"never closed\n3,pie\n', {}, "line 3"),
        ("a.csv.gz", "not zipped", {}, "Cannot read"),
        ("a.parquet", "not parquet", {}, "not a Parquet file"),
        ("a.xlsx", "not a workbook", {}, "not a spreadsheet"),
        ("a.xlsx", workbook(one=ROWS, two=ROWS), {}, "--sheet"),
        ("a.jsonl", '{"text": "x"}\n{"text": ', {}, "line 2"),
        ("a.pdf", "%PDF", {}, "extension"),
        ("a.txt", "x", {"min_fd": 2}, "Did you mean `min_df`"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_bad_files_are_refused_with_the_cause(tmp_path, name, content, options, words):
    with pytest.raises(ts.TopicsmithError, match=words):
        ts.read(saved(tmp_path, name, content), **options)
