"""The libraries that common commands do without: imports are most of a small job's time."""

import json

import polars as pl
import pytest
from confined import python

import topicsmith as ts

NEVER = {"numba", "scipy", "lark", "duckdb", "jinja2", "tqdm", "pandas"}
CODE = "from topicsmith.cli import main; main(); print(*sys.modules)"
UNNEEDED = {
    "fit posts.csv --model author-topic --topics 3 --out new": NEVER,
    "label m posts.csv --out out.csv": NEVER,
    "score m posts.csv --out out.csv": NEVER,
    "anomalies m posts.csv --out out.csv": NEVER,
    "topics m": NEVER | {"chardet", "llvmlite", "polars"},
}


@pytest.mark.parametrize("line", UNNEEDED)
def test_a_second_run_does_without_heavy_libraries(line, model, texts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame({"text": texts, "authors": ["Zoë", "Al"] * 30}).write_csv("posts.csv")
    model.save("m")
    for _ in range(2):  # the first run may have to fill the cache
        done = python(CODE, *line.split())
        assert done.returncode == 0, done.stderr
        if not (imported := set(done.stdout.splitlines()[-1].split())) & UNNEEDED[line]:
            break
    assert "numpy" in imported
    assert not imported & UNNEEDED[line]


@pytest.mark.parametrize("names", [{}, {1: "pets"}])
def test_topics_printed_without_polars_are_those_of_the_table(model, names, command, tmp_path):
    model.save(tmp_path / "m")
    named = ts.load(tmp_path / "m").name_topics(names)
    named.save(tmp_path / "m")
    printed = command("topics", tmp_path / "m", "--top", 4, "--relevance", 0.5, "--json")[1]
    assert printed == json.dumps(named.topics(4, relevance=0.5).to_dicts(), indent=2) + "\n"
