"""No command or writer damages a file, and none finds out late that it cannot write."""

import csv
import inspect
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest
import samples
from confined import full_disk, ordinary_folder, ordinary_user, python

import topicsmith as ts
from topicsmith.cli.app import app
from topicsmith.cli.commands import register
from topicsmith.storage import atomic
from topicsmith.storage.tables import write_table

# How each command is asked to write. IN is an input that OUT must not replace.
WRITING = {
    "fit IN --out OUT": ".topics",
    "fit data.csv --model IN --out OUT": ".nomm",
    "fit data.txt --vocabulary IN --out OUT": ".txt",
    "fit IN --out new.topics --report OUT": ".html",
    "update model IN --out OUT": ".topics",
    "name model 0=x --out OUT": ".topics",
    "topics IN --out OUT": ".csv",
    "typical model IN --out OUT": ".csv",
    "shares model IN --out OUT": ".csv",
    "report model IN --out OUT": ".html",
    "label model IN --out OUT": ".csv",
    "label IN data.csv --out OUT": ".parquet",
    "score model IN --out OUT": ".jsonl",
    "anomalies model IN --out OUT": ".csv",
    "tag model IN --out OUT": ".csv",
    "compare IN --out OUT": ".csv",
    "compare data.csv --held-out IN --report OUT": ".html",
    "related IN --author x --out OUT": ".csv",
    "coauthors IN --out OUT": ".graphml",
    "graph IN --out OUT": ".graphml",
    "hierarchy IN --out OUT": ".csv",
    "explain IN --svg OUT": ".svg",
    "events IN --out FOLDER": "posts.csv",
    "events data.csv --history IN --out FOLDER": "events.csv",
    "demo --out FOLDER": "index.html",
}


def filled(line, source, folder):
    """The command's arguments, and the file in `folder` that it would write."""
    out = folder / ("out" * ("OUT" in line) + WRITING[line])
    names = {"IN": source, "OUT": out, "FOLDER": folder}
    return [names.get(word, word) for word in line.split()], out


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def no_work(monkeypatch, tmp_path):
    def fail(*arguments, **options):
        pytest.fail("The work began before the output was checked.")

    for name in "read", "load", "explain":
        monkeypatch.setattr(ts, name, fail)
    monkeypatch.chdir(tmp_path)


def test_every_option_that_writes_is_listed():
    register()
    for name in (name for name in app if not name.startswith("-")):
        options = inspect.signature(app[name].default_command).parameters.keys()
        for option in options & {"out", "report", "svg"}:
            listed = any(x.startswith(f"{name} ") and f"--{option} " in x for x in WRITING)
            assert listed or (name, option) == ("explain", "out"), (name, option)


@pytest.mark.parametrize("line", [line for line in WRITING if "IN" in line])
def test_an_output_that_is_an_input_is_refused(no_work, tmp_path, command, line):
    out = filled(line, "", tmp_path)[1]
    out.write_text("precious")
    (tmp_path / "soft").symlink_to(out)
    (tmp_path / "hard").hardlink_to(out)
    before = contents(tmp_path)
    for source in out, f"../{tmp_path.name}/{out.name}", "soft", "hard":
        status, _, message = command(*filled(line, source, tmp_path)[0])
        assert status and "also an input" in message
    assert contents(tmp_path) == before


@pytest.mark.parametrize("line", ["fit IN --out OUT", "label model IN --out OUT"])
def test_an_output_among_many_inputs_is_refused(no_work, tmp_path, command, line):
    (documents := tmp_path / "documents").mkdir()
    (tmp_path / "alias").symlink_to(documents)
    assert "inside the input folder" in command(*filled(line, "alias", documents)[0])[2]
    (out := filled(line, "", tmp_path)[1]).write_text("precious")
    (documents / "linked.txt").symlink_to(out)
    for source in "documents", "ou*":
        assert "also an input" in command(*filled(line, source, tmp_path)[0])[2]


def test_an_output_named_like_a_model_is_no_input(tmp_path, command, monkeypatch, texts):
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text("\n".join(texts))
    fit = "fit", "a.txt", "--model", "chordal", "--out", "chordal"
    assert [command(*fit)[0] for _ in range(2)] == [0, 0]
    assert [command("explain", "lda", "--out", "lda")[0] for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("line", WRITING)
def test_an_unwritable_output_is_found_first(no_work, command, line, monkeypatch):
    with ordinary_folder() as home:
        monkeypatch.chdir(home)
        (home / "file").touch()
        # As root, if we are, so that this also imports what the command needs.
        for folder in home / "file", home / ("long" * 99):
            status, _, message = command(*filled(line, "data.csv", folder)[0])
            assert status and "Cannot write" in message
        with ordinary_user():
            (home / "closed").mkdir(0o500)
            filled(line, "", home)[1].touch(0o400)
            for folder in home / "closed", home:
                status, _, message = command(*filled(line, "data.csv", folder)[0])
                assert status and "permission denied" in message.lower()
        monkeypatch.chdir("/")


@pytest.fixture(scope="module")
def writers(model, texts):
    table, page = model.label(texts), model.report(texts)
    chordal = ts.load(samples.SAVED / "v2-chordal.topics")
    authors = ts.load(samples.SAVED / "v2-experts.topics")
    explanation = ts.explain("lda")
    tables = {f"t.{x}": lambda path: write_table(table, path) for x in ("csv", "parquet", "jsonl")}
    return tables | {
        "m.topics": model.save,
        "page.html": page.save,
        "words.graphml": chordal.save_graph,
        "authors.graphml": authors.save_coauthors,
        "network.svg": explanation.save_svg,
        "explanation.txt": lambda path: explanation.save(path.parent),
    }


@pytest.mark.parametrize("nameless", [True, False], ids=["nameless drafts", "named drafts"])
def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path, writers, nameless, monkeypatch):
    if not nameless:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    for name, write in writers.items():
        write(path := tmp_path / name)
        assert path.stat().st_size > 40
        path.write_text("precious")
        before = contents(tmp_path)
        with full_disk(), pytest.raises(ts.TopicsmithError, match=r"Cannot write .*too large"):
            write(path)
        assert contents(tmp_path) == before, name


def test_an_events_folder_is_all_old_or_all_new(tmp_path):
    posts = {"text": "goal", "time": "2026-03-01T20:00Z", "lat": 41.4, "lon": 2.1}
    old, new = (
        ts.TweetScan(radius_text=1, min_posts=3).fit(
            pl.DataFrame([posts | {"user": f"u{n}"} for n in range(size)])
        )
        for size in (5, 9)
    )
    old.write(tmp_path / "found")
    before = contents(tmp_path)
    for folder in "found", "new/deeper":
        # There is room for the tables, but not for the page, which is written last.
        with full_disk(100_000), pytest.raises(ts.TopicsmithError, match=r"report\.html"):
            new.write(tmp_path / folder)
    assert contents(tmp_path) == before


def test_a_kill_while_saving_leaves_the_old_file(tmp_path):
    (path := tmp_path / "m.topics").write_text("precious")
    code = """
import os, pathlib, numpy
from topicsmith.storage.archive import write_archive
class Fatal:
    def __getattr__(self, _):
        os.kill(os.getpid(), 9)
write_archive(pathlib.Path(sys.argv[1]), {}, {"a": numpy.arange(99_999), "b": Fatal()})
"""
    assert python(code, path).returncode == -signal.SIGKILL
    assert path.read_text() == "precious"
    if (probe := atomic._open_nameless(tmp_path, 0o600)) is not None:
        os.close(probe)
        assert list(tmp_path.iterdir()) == [path]


def test_two_writers_of_one_path_leave_one_whole_file(tmp_path):
    models = [ts.load(samples.SAVED / f"v2-{kind}.topics") for kind in ("rbm", "chordal")]

    def save_and_open(number):
        models[number % 2].save(tmp_path / "m.topics")
        return type(ts.load(tmp_path / "m.topics")).__name__

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(save_and_open, range(40))) <= {"RBM", "Chordal"}
    assert [path.name for path in tmp_path.iterdir()] == ["m.topics"]


def test_a_link_is_written_through(tmp_path, model):
    (tmp_path / "latest").symlink_to("real")
    model.save(tmp_path / "latest")
    assert (tmp_path / "latest").is_symlink()
    assert ts.load(tmp_path / "real").vocabulary_ == model.vocabulary_


@pytest.mark.parametrize(("name", "delimiter"), [("t.csv", ","), ("t.tsv", "\t")])
def test_no_cell_or_header_is_a_formula(tmp_path, name, delimiter):
    risky = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t=1", "\r=1", "\n=1", "-1+1"]
    plain = ["-5", "a=b", "^.*$", "*"]
    texts = pl.Series([*risky, *plain])
    columns = dict.fromkeys(texts, texts) | {
        "list": pl.Series([[text] for text in texts]),
        "category": texts.cast(pl.Categorical),
    }
    write_table(pl.DataFrame(columns), path := Path(tmp_path, name))
    with path.open(newline="") as file:
        header, *rows = csv.reader(file, delimiter=delimiter)
    expected = [*(f"'{text}" for text in risky), *plain]
    assert header == [*expected, "list", "category"]
    assert rows == [[cell] * len(header) for cell in expected]


def test_results_may_lie_beside_the_text_files_that_they_come_from(tmp_path, command):
    for number, text in enumerate(["red pie", "blue sea"]):
        (tmp_path / f"{number}.txt").write_text(text)
    model = tmp_path / "model.topics"
    for _ in range(2):
        assert command("fit", tmp_path, "--model", "lda", "--out", model)[0] == 0
        assert command("label", model, tmp_path, "--out", tmp_path / "labels.csv")[0] == 0
    assert (tmp_path / "labels.csv").read_text().count("\n") == 3
    assert "inside the input folder" in command("fit", tmp_path, "--out", tmp_path / "0.txt")[2]
