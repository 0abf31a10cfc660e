"""The command, as a user runs it."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import networks
import polars as pl
import pytest

import topicsmith as ts


@pytest.fixture
def folder(tmp_path, monkeypatch, texts, model):
    ids = ["=1+1", "-5", *(f"{n:03}" for n in range(len(texts)))]
    pl.DataFrame({"id": ids, "text": ["", "zzz qqq", *texts]}).write_csv(tmp_path / "posts.csv")
    (tmp_path / "blank.csv").write_text("id,text\n1,\n")
    (tmp_path / "header.csv").write_text("id,text\n")
    (tmp_path / "own.nomm").write_text(networks.PACHINKO)
    (tmp_path / "bad.nomm").write_text(networks.LDA.replace("topic >> phi", "topik >> phi"))
    (tmp_path / "old.csv").write_text("precious")
    model.save(tmp_path / "old.topics")
    (tmp_path / "cut.topics").write_bytes((tmp_path / "old.topics").read_bytes()[:900])
    monkeypatch.chdir(tmp_path)
    return tmp_path


def in_new_process(*arguments, **options):
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, check=True, **options
    )


def test_fit_topics_and_label(folder, command):
    status, printed, notes = command("fit", "posts.csv", "--topics", 3, "--out", "m.topics")
    assert status == 0
    assert "text = text, id = id" in notes
    assert len(printed.splitlines()) == 4
    assert command("topics", "m.topics") == (0, printed, "")
    in_python = ts.auto_model(corpus := ts.read("posts.csv"), 3).fit(corpus)
    assert json.loads(command("topics", "m.topics", "--json")[1]) == in_python.topics().to_dicts()
    assert command("label", "m.topics", "posts.csv", "--out", "l.parquet", "--quiet") == (0, "", "")
    table = pl.read_parquet("l.parquet")
    assert table.equals(in_python.label(ts.read("posts.csv")))
    assert table.columns == ["row", "id", "topic", "probability", "n_tokens", "n_unknown"]
    assert table["row"].to_list() == list(range(62))


def test_ids_stay_text_in_a_spreadsheet_and_exact_elsewhere(folder, command):
    for name in "l.csv", "l.jsonl":
        command("label", "old.topics", "posts.csv", "--out", name)
    lines = (folder / "l.csv").read_text().splitlines()
    assert lines[1:3] == ["0,'=1+1,,,0,0", "1,-5,,,2,2"]
    assert lines[3].startswith("2,000,")
    assert pl.read_ndjson("l.jsonl")["id"][0] == "=1+1"


def test_a_users_script_with_sizes_priors_and_word_options(folder, command):
    options = "--model own.nomm --topics 4 --size n_super=2 --prior beta=0.5 --sweeps 7 --seed 3"
    words = "--stem --min-df 2 --stop-words apple,plum"
    assert command("fit", "posts.csv", "--out", "m", *options.split(), *words.split())[0] == 0
    model = ts.load("m")
    assert (model.priors_["alphas"].shape, model.priors_["beta"], model.n_sweeps_) == (
        (2, 4),
        0.5,
        7,
    )
    assert "cherri" in model.vocabulary_
    assert not {"plum", "zzz"} & set(model.vocabulary_)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("fit post.csv --out old.topics", "Did you mean `posts.csv`"),
        ("fit posts.csv --text body --out old.topics", "no column `body`"),
        ("fit blank.csv --out old.topics", "no words"),
        ("fit header.csv --out old.topics", "no documents"),
        ("fit posts.csv --topics 0 --out old.topics", "1 or more"),
        ("fit posts.csv --topics many --out old.topics", "many"),
        ("fit posts.csv --threads 0 --out old.topics", "--threads"),
        ("fit posts.csv --model bad.nomm --out old.topics", "bad.nomm, line 4, column 5"),
        ("fit posts.csv --model gone.nomm --out old.topics", "gone.nomm"),
        ("fit posts.csv --model own.nomm --out old.topics", "--size n_super=N"),
        ("fit posts.csv --model author-topic --out old.topics", "`--authors NAME`"),
        ("fit posts.csv --model link-lda --out old.topics", "`--column cites=NAME`"),
        ("fit posts.csv --model lad --out old.topics", "no model `lad`"),
        ("fit posts.csv --prior alpha --out old.topics", "NAME=NUMBER"),
        ("fit posts.csv --out posts.csv", "also an input"),
        ("fit posts.csv --out nowhere/m.topics", "does not exist"),
        ("fit posts.csv", "`topicsmith fit` needs --out.\nSee `topicsmith fit --help`."),
        ("fit posts.csv old.csv --out m", "`old.csv` is an argument too many"),
        ("fit posts.csv --out old.csv", "cannot end in .csv. Try old.topics"),
        ("update old.topics posts.csv --out old.csv", "cannot end in .csv"),
        ("name old.topics 0=fruit --out old.csv", "cannot end in .csv"),
        ("topics cut.topics", "cut.topics is not a topicsmith model, or is damaged"),
        ("topics gone.topics", "gone.topics"),
        ("label cut.topics posts.csv --out old.csv", "damaged"),
        ("label old.topics gone.csv --out old.csv", "no file gone.csv"),
        ("label old.topics posts.csv --out posts.csv", "also an input"),
        ("label old.topics posts.csv --out labels.doc", ".csv, .parquet or .jsonl"),
        ("demo --out old.csv", "old.csv"),
    ],
)
def test_a_mistake_gets_a_message_and_changes_no_file(folder, command, arguments, words):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    status, printed, message = command(*arguments.split())
    assert status != 0
    assert printed == ""
    assert words in message
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_models(command):
    assert command("models")[1].startswith("lda ")
    assert json.loads(command("models", "--json")[1])[0]["class"] == "LDA"


def test_demo_finds_the_topic_of_files(tmp_path, command):
    status, printed, notes = command("demo", "--json", "--out", tmp_path / "demo")
    assert status == 0
    assert any({"file", "path"} <= set(topic["words"]) for topic in json.loads(printed))
    assert len(ts.load(tmp_path / "demo" / "docstrings.topics").doc_topic_) > 1000
    page = Path(notes.splitlines()[-1])
    links = re.findall(r'<a class="card" href="(.*?)"', page.read_text())
    titles = [re.search("<title>(.*)</title>", (page.parent / to).read_text())[1] for to in links]
    assert "docstrings" in titles[0] and "simulated" in titles[1]


def test_help_is_wrapped_to_the_terminal_alone(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    printed = command("fit", "--help")[1]
    assert printed.startswith("Usage: topicsmith fit")
    assert "quoted glob of tables" in printed
    assert "[default: auto]" in printed and "False" not in printed


def test_help_imports_no_heavy_library():
    for arguments in ["--help"], ["fit", "--help"]:
        done = in_new_process("-X", "importtime", "-m", "topicsmith", *arguments)
        imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
        assert "cyclopts" in imported
        assert not imported & {"numpy", "numba", "polars", "scipy", "duckdb", "lark"}


def test_only_the_first_run_compiles_and_it_says_so(folder):
    environment = os.environ | {"TOPICSMITH_CACHE": str(folder / "cache")}

    def kept():
        return {path: path.stat().st_ino for path in folder.glob("cache/*/*")}

    def run(arguments):
        before = kept()
        done = in_new_process("-m", "topicsmith", *arguments.split(), env=environment)
        return "Compiling" in done.stderr, kept() != before

    assert run("fit posts.csv --topics 3 --out m") == (True, True)
    assert run("fit posts.csv --topics 100 --threads 2 --out m") == (False, False)
    assert run("label m posts.csv --out l.csv") == (False, False)


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
def test_ctrl_c_stops_a_fit_and_keeps_the_old_model(folder):
    before = (folder / "old.topics").read_bytes()
    arguments = "-m topicsmith fit posts.csv --sweeps 1000000000 --threads 2 --out old.topics"
    with subprocess.Popen(
        [sys.executable, *arguments.split()], stderr=subprocess.PIPE, text=True
    ) as run:
        assert any("Read" in line for line in run.stderr)
        time.sleep(2)
        run.send_signal(signal.SIGINT)
        assert run.wait(60) == 130
        assert "Traceback" not in run.stderr.read()
    assert (folder / "old.topics").read_bytes() == before
