"""Any file gives a corpus or our own error, and a packed one is measured before it is held."""

import csv
import gzip
import io
import random
import tracemalloc
import zipfile
from contextlib import suppress

import polars as pl
import pytest
import xlsxwriter
from test_field_formats import MARKET, UCI
from test_ordinary_files import FILES as UNTIDY
from test_reading import FILES, saved

import topicsmith as ts
from topicsmith.corpus import cells, packed
from topicsmith.corpus.series import as_entries
from topicsmith.corpus.times import local_times
from topicsmith.engine.units import numbers
from topicsmith.events.columns import read_places, read_seconds, read_users

N_CASES = 16
SAMPLES = {
    name: (FILES | UNTIDY)[name]
    for name in (
        *("plain.csv", "plain.tsv", "utf16.csv", "zipped.csv.gz", "totals.csv"),
        *("table.parquet", "book.xlsx", "lines.jsonl", "wrapped.json", "pandas.json"),
    )
} | {
    "a.uci": UCI,
    "a.mtx": MARKET + "% note\n2 3 2\n1 1 2\n2 3 1\n",
    "a.ldac": "2 0:2 2:1\n0\n1 1:5\n",
    "a.mallet": "d1 food red pie\nd2\tsea\tblue sea\n",
    "a.txt": "red pie\n\n東京の公園は桜が有名です\n",
}
TROUBLE = [
    *(b"\0", b"\xff", b'"', b"'", b",", b";", b"\t", b"\n", b"\r", b"\\", b"[", b"{", b"}", b":"),
    *(b"-", b"0", b"9" * 12, b"9" * 5000, b"1e999", b"nan", b"\\ud83d", b"[" * 3000, b"text", b" "),
]
CELLS = [
    *("", " ", "-", ".", ",", ":", "/", "0", "1", "12", "31", "99", "2024", "45651", "9" * 25, "e"),
    *("inf", "nan", "mar", "T", "Z", "+", "pm", "°", "'", '"', "N", "(", ")", "[", "]", "%", "٣"),
    *("2024-03-31 02:30", "9999-12-31 23:59-12:00", "1e308", " and ", ";", "\0"),
]


def damaged(content, chance):
    content = bytearray(content)
    for _ in range(chance.randint(1, 3)):
        at, size = chance.randrange(len(content) + 1), chance.choice([0, 1, 1, 4, 10_000])
        anything = chance.randbytes(min(size, 4))
        content[at : at + size] = chance.choice(
            [b"", anything, anything, *chance.sample(TROUBLE, 4)]
        )
    return bytes(content)


def damaged_inside(book, chance):
    """A zip's checksums would stop all damage before it reached the sheet's parser."""
    content = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(content, "w") as new:
        chosen = chance.choice([name for name in old.namelist() if name.startswith("xl/")])
        for name in old.namelist():
            new.writestr(
                name, damaged(old.read(name), chance) if name == chosen else old.read(name)
            )
    return content.getvalue()


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_gives_a_corpus_or_our_error(tmp_path, name):
    whole = saved(tmp_path, name, SAMPLES[name]).read_bytes()
    chance, n_refused = random.Random(name), 0
    for case in range(N_CASES):
        damage = damaged_inside if name.endswith(".xlsx") and case % 2 else damaged
        try:
            corpus = ts.read(saved(tmp_path, name, damage(whole, chance)))
        except ts.TopicsmithError:
            n_refused += 1
        else:
            assert corpus.counts().shape == corpus.shape
            assert all(len(corpus.column(name)) == len(corpus) for name in corpus.columns)
    assert n_refused


def test_any_cells_give_values_or_our_error():
    chance = random.Random(0)
    for _ in range(2 * N_CASES):
        texts = ["".join(chance.choices(CELLS, k=chance.randint(1, 4))) for _ in range(2)]
        column = pl.Series("authors", texts[: chance.randint(1, 2)])
        for reader in (
            local_times,
            read_users,
            as_entries,
            lambda c: read_seconds(c, "Europe/Paris", None),
            lambda c: read_places(c, c)[0],
            lambda c: numbers(ts.Corpus.from_tokens([["x"]] * len(c), n=c), "n"),
        ):
            with suppress(ts.TopicsmithError):
                assert len(reader(column)) == len(column)


@pytest.mark.parametrize(
    "dialect",
    [{"delimiter": ",", "quotechar": '"'}, {"delimiter": "\t", "quoting": csv.QUOTE_NONE}],
)
def test_cells_are_those_of_the_csv_module(dialect):
    chance, n_regular = random.Random(0), 0
    parts = [
        "a",
        "é",
        " ",
        "",
        "",
        '"',
        '""',
        '"x,\n\t""y"',
        '" "',
        "#",
        "\\",
        "\0",
        "\ufeff",
        "\n",
    ]
    for _ in range(20 * N_CASES):
        width = chance.randint(1, 3)
        rows = [
            ["".join(chance.choices(parts, k=chance.choice([1, 1, 2]))) for _ in range(width)]
            for _ in range(chance.randint(1, 3))
        ]
        text = "\n".join(map(dialect["delimiter"].join, rows)) + chance.choice(["", "\n"])
        try:
            expected = list(csv.reader(io.StringIO(text), strict=True, **dialect))
        except csv.Error:
            with pytest.raises(ts.DataError, match="not closed"):
                cells.delimited_rows(text, "it", dialect)
            continue
        n_regular += bool(cells.regular_width(text, dialect))
        found = [
            [c for c in r if c is not None] for r in cells.delimited_rows(text, "", dialect).rows()
        ]
        assert list(filter(any, found)) == list(filter(any, expected)), text
    assert 2 * N_CASES < n_regular < 18 * N_CASES


def test_a_gzip_file_that_unpacks_to_gigabytes_is_refused_early(tmp_path, monkeypatch):
    monkeypatch.setattr(packed, "MOST_UNPACKED", 2**20)
    monkeypatch.setattr(packed, "MOST_GROWTH", 5)
    path = saved(tmp_path, "a.txt.gz", gzip.compress(b"a" * 2**22) * 500)
    tracemalloc.start()
    with pytest.raises(ts.DataError, match="unpacks to over"):
        ts.read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6


def test_a_workbook_is_measured_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(packed, "MOST_UNPACKED", 2**20)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", b" " * 2**22)
    with pytest.raises(ts.DataError, match="unpacks to over"):
        ts.read(tmp_path / "a.xlsx")


def test_a_stray_cell_in_the_far_corner_of_a_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["text", "red pie"])
        sheet.write("XFD1048576", "oops")
    with pytest.raises(ts.DataError, match="column XFD and row 1,048,576"):
        ts.read(tmp_path / "a.xlsx")


def test_a_row_of_endless_cells_is_refused_but_a_book_in_one_cell_is_not(tmp_path):
    book = "red, pie; " * 30_000
    with pytest.raises(ts.DataError, match="over 20,000 cells"):
        ts.read(saved(tmp_path, "a.csv", f"id,text\n1,{book}\n"))
    assert ts.read(saved(tmp_path, "a.csv", f'id,text\n1,"{book}"\n')).n_tokens == 60_000
