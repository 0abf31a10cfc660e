"""Tables as people save them give the same numbers, times and places as clean ones."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from test_reading import ROWS, assert_is_the_table, delimited, saved, workbook

import topicsmith as ts
from topicsmith.api.zoo import _has_classes
from topicsmith.corpus import parts
from topicsmith.engine.units import numbers
from topicsmith.events.columns import read_places, read_seconds, read_users

RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
SCORED = [[*ROWS[0], "score"], *([*row, 1.5] for row in ROWS[1:])]
FILES = {
    "fenced.csv": f"```csv\n{delimited()}```\n",
    "commas.tsv": delimited(),
    "totals.csv": delimited([*SCORED, ["Total", "", 7.5]]),
    "totals.xlsx": workbook(data=[*SCORED, ["", "Sum:", 7.5]]),
    "units.csv": delimited([SCORED[0], ["", "", "(stars)"], *SCORED[1:]]),
    "array.json": json.dumps(RECORDS, indent=2),
    "array.jsonl": json.dumps(RECORDS),
    "lines.json": "\n".join(map(json.dumps, RECORDS)),
    "wrapped.json": json.dumps({"count": 5, "data": RECORDS}),
    "answer.json": json.dumps({"message": "ok", "data": RECORDS}),
    "nested.json": json.dumps([{"id": r["id"], "content": {"text": r["text"]}} for r in RECORDS]),
    "pandas.json": pd.DataFrame(RECORDS).to_json(),
    "filtered.json": pd.DataFrame(RECORDS).rename(lambda row: row + 3).to_json(),
    "keyed.json": pd.DataFrame(RECORDS).to_json(orient="index"),
    "columns.json": json.dumps(pd.DataFrame(RECORDS).to_dict("list")),
}


@pytest.mark.parametrize("name", FILES)
def test_files(tmp_path, name):
    assert_is_the_table(ts.read(saved(tmp_path, name, FILES[name])))


@pytest.mark.parametrize(
    ("name", "head", "line", "foot"),
    [
        ("a.csv", "```csv\ntext,n\n,(m)\n", '"東京の公園,\n桜",1\n', "```\n"),
        ("a.tsv", "id,text,n\n", "d,東京の公園は桜,1\n", "Total,,99\n"),
        ("a.csv", "id,text,n\n", "d,東京の公園は桜,1\n", "\n" * 400 + "Total,,99\n"),
        ("a.mallet", "", "d x 東京の公園は桜\n", ""),
    ],
)
def test_files_too_large_to_read_at_once(tmp_path, monkeypatch, name, head, line, foot):
    monkeypatch.setattr(parts, "PART_BYTES", 300)
    corpus = ts.read(saved(tmp_path, name, head + line * 99 + foot))
    assert corpus.token_lists() == [["東京", "公園", "桜"]] * 99


@pytest.mark.parametrize(
    "content",
    [
        "text,stars\nred pie,4\nblue sea,2\nTotal,5\n",
        "text,stars\n,NA\nblue sea,2\nred pie,5\n",
        "text,stars\n,-\nblue sea,2\nred pie,5\n",
        "text,stars\n(deleted),\nblue sea,2\nred pie,5\n",
        "text,stars,user\n[deleted],-,\nblue sea,2,ann\nred pie,5,bob\n",
        "text,stars\n(no comment),(none)\nblue sea,2\nred pie,5\n",
        "text,stars,user\nstars,-,\nblue sea,2,ann\nred pie,5,bob\n",
        "text,lat,lon\n,-,-\nblue sea,2,3\nred pie,5,6\n",
        "text,stars,user\nred pie,4,ann\nblue sea,2,bob\nTotal,5,\n",
        "user,text,stars\nann,red pie,4\nbob,blue sea,2\nSuma,,5\n",
        "text,id\nred pie,1\nblue sea,2\nTotal,3\n",
    ],
)
def test_records_that_resemble_totals_or_units_are_kept(tmp_path, content):
    assert len(ts.read(saved(tmp_path, "a.csv", content))) == 3


def test_a_large_file_keeps_a_last_record_that_resembles_totals(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 100)
    content = "text,stars,user\n" + "red pie,1,ann\n" * 99 + "Total,5,\n"
    assert len(ts.read(saved(tmp_path, "a.csv", content))) == 100


def test_a_fence_that_was_never_opened_is_text(tmp_path):
    assert ts.read(saved(tmp_path, "a.csv", "text\nred pie\n```\n")).texts[-1] == "```"


def test_numbered_notices_beside_an_index_are_the_documents(tmp_path):
    for name in "notice-1.txt", "notice-2.txt", "index.json":
        saved(tmp_path, name, '[{"text": "red pie"}]')
    assert ts.read(tmp_path).columns["id"].to_list() == ["notice-1.txt", "notice-2.txt"]


def test_texts_and_tokens_that_are_numbers_are_not_counts():
    assert ts.read(pl.DataFrame({"id": [1], "text": [2024]})).texts.to_list() == ["2024"]
    assert ts.read(pd.DataFrame({"id": [1], "Text": [np.nan]})).texts.to_list() == [""]
    assert ts.read([[7, 8, 7], [9]]).token_lists() == [["7", "8", "7"], ["9"]]


@pytest.mark.parametrize(("name", "gap", "mark"), [("a.csv", ",", "'"), ("a.tsv", "\t", '"')])
def test_stray_quotes_do_not_join_records(tmp_path, name, gap, mark):
    texts = [f"{mark}tis the season", "red pie", f"the boys{mark}", "sea"]
    content = f"id{gap}text\n" + "".join(f"{n}{gap}{text}\n" for n, text in enumerate(texts))
    assert ts.read(saved(tmp_path, name, content)).texts.to_list() == texts


def test_a_category_with_a_known_name_is_no_header(tmp_path):
    path = saved(tmp_path, "a.csv", "kind,answer\nnote,red\ncomment,pie\ncomment,sea\n")
    with pytest.raises(ts.DataError, match="--text NAME"):
        ts.read(path)


def test_tabs_inside_a_mallet_text_divide_nothing(tmp_path):
    corpus = ts.read(saved(tmp_path, "a.mallet", "d1 food red\tpie\ttea\nd2 sea blue\n"))
    assert corpus.token_lists() == [["red", "pie", "tea"], ["blue"]]


@pytest.mark.parametrize("part_bytes", [100, 10_000])
def test_a_backslash_before_a_quote_is_text_in_a_standard_file(tmp_path, monkeypatch, part_bytes):
    monkeypatch.setattr(parts, "PART_BYTES", part_bytes)
    texts = [*["red pie"] * 40, "so\nso :\\", "sea", "tea\n\\", *["red pie"] * 9]
    path = saved(tmp_path, "a.csv", delimited([["id", "text"], *enumerate(texts)]))
    assert ts.read(path).texts.to_list() == texts


def test_a_tsv_of_one_column_keeps_its_commas(tmp_path):
    path = saved(tmp_path, "a.tsv", "text\nred, pie\nblue, sea\n")
    assert ts.read(path).texts.to_list() == ["red, pie", "blue, sea"]


@pytest.mark.parametrize("header", ["text", '"Text"', "id,text"])
@pytest.mark.parametrize("mark", [";", "|", "\t"])
def test_a_separator_that_the_header_lacks_is_not_the_files(tmp_path, header, mark):
    texts = [f"red{mark} pie", "sea", f"a{mark} b{mark} c", f"tea{mark} cup", "one, two"]
    rows = [[text] if "," not in header else [7, text] for text in texts]
    path = saved(tmp_path, "a.csv", f"{header}\n{delimited(rows)}")
    assert ts.read(path).texts.to_list() == texts


def test_one_column_without_a_header_is_never_cut_short(tmp_path):
    path = saved(tmp_path, "a.csv", "red pie\nblue; sea\ntea\n")
    with pytest.raises(ts.DataError, match="--delimiter"):
        ts.read(path, header=False, text=1)
    assert ts.read(path, header=False, text=1, delimiter=",").texts[1] == "blue; sea"


def test_fields_inside_json_objects_are_columns(tmp_path):
    posts = [{"text": "red", "user": {"name": "Ann"}, "geo": {"lat": 1.5}}, {"text": "blue"}]
    corpus = ts.read(saved(tmp_path, "a.json", json.dumps(posts)), lat="geo.lat")
    assert corpus.column("lat").to_list() == [1.5, None]
    assert corpus.column("user").to_list() == ["Ann", None]


def column(values, name="label", **options):
    return ts.read(pl.DataFrame({"text": ["x"] * len(values), name: values}), **options)


@pytest.mark.parametrize(
    "values",
    [
        ["1250.5", "-3", ""],
        ["1250,5", " -3 ", "NA"],
        ["1.250,50", "−3", "#DIV/0!"],
        ["$1,250.50", "($3)", "-"],
        ["1\u00a0250,5 €", "3-", "null"],
        ["125050%", "-300 %", None],
    ],
)
def test_responses(values):
    np.testing.assert_allclose(numbers(column(values), "label"), [1250.5, -3, np.nan])
    assert not _has_classes(column(values))


def test_responses_that_are_not_plainly_numbers():
    assert _has_classes(column(["1", "2", "other"])) and _has_classes(column(["1-5", "6-10"]))
    with pytest.raises(ts.DataError, match="ambiguous whether 1,250"):
        ts.SupervisedLDA(2).fit(column(["1,250", "3"]))
    with pytest.raises(ts.DataError, match="row 2 has 'about 4'"):
        ts.SupervisedLDA(2).fit(column(["1.5", "3", "about 4"]))


@pytest.mark.parametrize(
    "written", ["25/12/2024 18:00", "Dec 25, 2024 6:00 PM", "2024-12-25T18:00Z"]
)
def test_models_of_time_read_any_spelling(written):
    years = datetime(2024, 12, 25, 18, tzinfo=UTC).timestamp() / (365.2425 * 86_400) + 1970
    assert numbers(column([written], "time"), "time") == pytest.approx([years], abs=1e-9)


def test_models_of_time_refuse_ambiguous_dates_unless_told():
    with pytest.raises(ts.DataError, match="--date-order"):
        numbers(column(["03/04/2024"], "time"), "time")
    for order, clean in ("dmy", "2024-04-03"), ("mdy", "2024-03-04"):
        told = column(["03/04/2024"], "time", date_order=order)
        assert numbers(told, "time") == numbers(column([clean], "time"), "time")


@pytest.mark.parametrize("days", [45651.75, "45651.75", "45651,75"])
def test_a_spreadsheets_days_are_clock_times(days):
    seconds = read_seconds(pl.Series("time", [days]), "Europe/Paris", None)
    assert seconds.tolist() == [datetime(2024, 12, 25, 17, tzinfo=UTC).timestamp()]


@pytest.mark.parametrize(
    "place",
    [
        ("-33,875", "151,25"),
        ("33.875 S", "E 151.25°"),
        ("33°52'30\"S", "151° 15′ E"),
        ("−33° 52′ 30″", "１５１.２５"),
    ],
)
def test_degrees(place):
    found = read_places(*(pl.Series([degrees]) for degrees in place))
    np.testing.assert_allclose(found, [[-33.875], [151.25]])


def test_one_account_however_it_is_spelt():
    users = read_users(pl.Series(["José", "@josé ", "Jose\u0301", "ann", None, ""]))
    assert len(set(users[:3])) == 1 and len(set(users)) == 4


TEXTS = ["red pie", None, "blue sea"]
TOKENS = [["red", "pie"], [], ["blue", "sea"]]
INDEXES = [[7, 7, 0], ["c", "a", "b"], pd.MultiIndex.from_tuples([(1, "a"), (1, "b"), (0, "a")])]


@pytest.mark.parametrize("dtype", [object, "str", "string", "category"])
@pytest.mark.parametrize("index", INDEXES)
def test_pandas_rows_go_by_position(index, dtype):
    texts = pd.Series(TEXTS, index=index, dtype=dtype)
    for source in texts, texts.to_frame(), texts.to_frame("Text"), texts.array, texts.to_numpy():
        assert ts.read(source).token_lists() == TOKENS
    assert ts.Corpus.from_texts(TEXTS, id=texts[::-1]).column("id").to_list() == TEXTS[::-1]


def test_pandas_columns_of_any_type():
    when = pd.to_datetime(["2024-03-01 18:00", None, "2024-03-02 06:00"]).tz_localize("Asia/Tokyo")
    frame = pd.DataFrame(
        {
            "text": [b"red pie", pd.NA, "blue sea"],
            "id": pd.array([2**60 + 1, None, 3], dtype="Int64"),
            "tags": [np.array(["a"]), pd.NA, ("b", "c")],
            "month": pd.period_range("2024-01", periods=3, freq="M"),
            "bins": pd.cut([1, 2, 3], 2),
            "wait": pd.to_timedelta([1, None, 3], unit="h"),
            "price": [Decimal("1.5"), None, Decimal(2)],
            "mixed": [date(2024, 1, 1), 2.5, object()],
            "flag": pd.array([True, None, False]),
            ("two", "levels"): [1j, 2j, 3j],
        }
    ).set_index(when)
    corpus = ts.read(frame)
    assert corpus.token_lists() == TOKENS
    assert corpus.column("id").to_list() == [2**60 + 1, None, 3]
    assert corpus.column("tags").to_list() == [["a"], [], ["b", "c"]]
    assert corpus.column("month").to_list() == ["2024-01", "2024-02", "2024-03"]
    assert pl.Object not in [corpus.column(name).dtype for name in corpus.columns]
    np.testing.assert_array_equal(numbers(corpus, "price"), [1.5, np.nan, 2])
    seconds = read_seconds(corpus.column("time"), None, None)
    np.testing.assert_array_equal(seconds, [when[0].timestamp(), np.nan, when[2].timestamp()])


def test_a_named_pandas_index_is_a_column_and_a_repeated_name_is_ambiguous():
    frame = pd.DataFrame({"text": TEXTS}, index=pd.Index(["c", "a", "b"], name="doc_id"))
    assert ts.read(frame).column("id").to_list() == ["c", "a", "b"]
    with pytest.raises(ts.DataError, match="not obvious"):
        ts.read(pd.concat([frame, frame], axis=1))
