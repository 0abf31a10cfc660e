"""Every command on an input and on ten times as much: the growth of its time and its memory.

A command has a process of its own, on one processor. It first runs on a tiny input, which is its
start-up, and then on the two sizes. Time is processor time; memory is the process's peak.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, redirect_stdout
from pathlib import Path

from benchmarks.common import peak_bytes, print_head, print_row, print_target

_TARGET = 12
_TINY = 300  # rows
# A cost below these is mostly noise, and counts as this much.
_LEAST_SECONDS, _LEAST_MB = 0.05, 10
_WORDS = "--max-words 500"

# Each runs in a folder that holds the inputs of one size, and the models that were fitted to them.
COMMANDS = (
    "fit papers.csv --model lda --out lda",
    "fit papers.csv --model expert-tag-topic --sweeps 50 --out authors",
    f"fit papers.csv --model chordal {_WORDS} --out chordal",
    f"fit papers.csv --model latent-tree {_WORDS} --sweeps 5 --out tree",
    "fit book.txt --model lda --sweeps 50 --out book",
    "update lda papers.csv --out updated",
    "topics lda",
    "name lda 0=first --out named",
    "typical lda papers.csv",
    "shares lda papers.csv",
    "report lda papers.csv --out page.html",
    "report authors papers.csv --out page.html",
    "label lda papers.csv --out out.csv",
    "label lda book.txt --out out.csv",
    "score lda few.csv --out out.csv",
    "anomalies lda few.csv --out out.csv",
    "predict-words chordal few.csv",
    "graph chordal --out out.graphml",
    "hierarchy tree",
    "compare few.csv --models lda --topics 10",
    "events posts.csv --out found",
    "events posts.csv --method tweetscan --out found",
    "experts authors --tag tag1",
    "related authors --document 0",
    "coauthors authors --out out.csv",
    "tag authors papers.csv --out out.csv",
)


def run(data: Path, n_rows: int = 10_000, commands: tuple[str, ...] = COMMANDS) -> None:
    columns = "Seconds", "Ratio", "Net of start-up", "Peak MB", "Ratio", "Net of start-up"
    print_head(f"From {n_rows:,} rows to ten times as many", "Command", *columns)
    worst = {"time": (0.0, ""), "memory": (0.0, "")}
    with tempfile.TemporaryDirectory() as root:
        folders = [_inputs(Path(root, str(n)), n) for n in (_TINY, n_rows, 10 * n_rows)]
        for line in commands:
            while (measured := _in_new_process(line, folders)) is None:
                pass  # it compiled, and will not need to again
            cells = []
            for name, (start, small, large), least in zip(
                worst, measured, (_LEAST_SECONDS, _LEAST_MB), strict=True
            ):
                net = max(large - start, least) / max(small - start, least)
                worst[name] = max(worst[name], (net, line))
                cells += [f"{small:.1f} to {large:.1f}", f"{large / small:.1f}", f"{net:.1f}"]
            print_row(f"`{line}`", *cells)
    for name, (ratio, line) in worst.items():
        figure = f"{ratio:.1f}, for `{line}`"
        print_target(f"Most net growth of {name}", figure, f"about {_TARGET}", ratio <= _TARGET)


def _inputs(folder: Path, n_rows: int) -> Path:
    """Authors and days grow with the rows, as they do in a growing collection."""
    import numpy as np
    import polars as pl

    import topicsmith as ts
    from benchmarks.synthetic import Synthetic

    folder.mkdir()
    rng, texts = np.random.default_rng(0), Synthetic(20, 5000, 15).table(15 * n_rows, 0)

    def lists(prefix: str, n_values: int) -> list[str]:
        return [f"{prefix}{a}; {prefix}{b}" for a, b in rng.integers(n_values, size=(n_rows, 2))]

    papers = texts.head(n_rows).with_columns(
        authors=pl.Series(lists("Author ", n_rows // 10)[: len(texts)]),
        tags=pl.Series(lists("tag", 50)[: len(texts)]),
        time=pl.date(2020, 1, 1) + pl.duration(days=pl.int_range(pl.len()) % 1500),
    )
    papers.write_csv(folder / "papers.csv")
    papers.head(n_rows // 5).write_csv(folder / "few.csv")
    (folder / "book.txt").write_text(" ".join(texts["text"]))
    n_days = max(2, n_rows // 2500)
    ts.simulate_city(n_rows, n_days, n_events=n_days).write_csv(folder / "posts.csv")
    return folder


def _in_new_process(line: str, folders: list[Path]) -> list[list[float]] | None:
    command = [sys.executable, "-m", __name__, line, *map(str, folders)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode or "Cannot keep" in done.stderr:
        raise RuntimeError(done.stderr)
    return None if "Compiling" in done.stderr else json.loads(done.stdout)


def _measure(line: str, folders: list[str]) -> list[list[float]]:
    """Seconds and megabytes, of start-up and of each size with start-up included."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    from topicsmith.cli import main

    seconds, peaks, began = [], [], 0.0
    for folder in folders:
        with chdir(folder), Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
            main(line.split())
        seconds.append((now := time.process_time()) - began + sum(seconds[:1]))
        began = now
        peaks.append(peak_bytes() / 1e6)
    return [seconds, peaks]


if __name__ == "__main__":
    print(json.dumps(_measure(sys.argv[1], sys.argv[2:])))
