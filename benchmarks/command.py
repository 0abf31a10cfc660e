"""Whole runs of the command, with an empty kernel cache and with a full one."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import print_head, print_row, print_target, timed


def run(data: Path) -> None:
    print_head("Whole commands: seconds", "Command", "Seconds", "Says it compiles")
    tweets, news = str(data / "airline-tweets.csv.gz"), str(data / "20-newsgroups.parquet")
    with tempfile.TemporaryDirectory() as folder:
        model, labels = f"{folder}/model.topics", f"{folder}/labels.csv"

        def measure(title: str, *arguments: str) -> float:
            command = [sys.executable, "-m", "topicsmith", *arguments]
            environment = os.environ | {"TOPICSMITH_CACHE": folder, "NUMBA_CACHE_DIR": folder}
            options = {"env": environment, "capture_output": True, "text": True, "check": True}
            seconds, done = timed(lambda: subprocess.run(command, **options))
            print_row(title, f"{seconds:.2f}", "yes" if "Compiling" in done.stderr else "no")
            return seconds

        measure("`--help`", "--help")
        first = measure("`fit` airline-tweets, first run", "fit", tweets, "--out", model)
        later = measure("`fit` airline-tweets", "fit", tweets, "--out", model)
        measure("`topics`", "topics", model)
        measure("`label` airline-tweets", "label", model, tweets, "--out", labels)
        for title in "`fit` 20-newsgroups, 50 topics, first run", "`fit` 20-newsgroups, 50 topics":
            measure(title, "fit", news, "--topics", "50", "--out", model)
        measure("`label` 20-newsgroups", "label", model, news, "--out", labels)
    print_target("Compiling on a first run", f"{first - later:.1f} s", "10 s", first - later <= 10)
