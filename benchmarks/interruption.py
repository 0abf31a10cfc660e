"""How soon Ctrl-C ends a command or a Python call, and what checkpoints cost."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import polars as pl

import topicsmith as ts
from benchmarks import corpora
from benchmarks.common import print_head, print_row, print_target, timed
from benchmarks.deafness import longest_stretches
from topicsmith.storage import checkpoint as checkpoints

MOMENTS = (0.25, 0.7, 1.5, 3.0)  # seconds after the start; Python itself needs the first tenth
COPIES = 4  # of 20 Newsgroups, so that commands last
N_POSTS = 300_000
FIT_SECONDS = 15


def run(data: Path) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # children inherit an ignored one
    news = corpora.read(data, "20-newsgroups")
    with tempfile.TemporaryDirectory() as name:
        commands(news, Path(name))
        calls(news)
        costs(news, Path(name))


def commands(news: ts.Corpus, folder: Path) -> None:
    texts, posts, model = folder / "news.parquet", folder / "posts.parquet", folder / "news.topics"
    pl.concat([pl.DataFrame({"text": news.texts})] * COPIES).write_parquet(texts)
    ts.simulate_city(N_POSTS, 14).write_parquet(posts)
    ts.LDA(100, inference="gibbs", n_sweeps=10).fit(news).save(model)
    out, table = ("--out", folder / "new.topics"), ("--out", folder / "table.csv")
    cases = {
        "`fit`, compiling": ("fit", texts, "--pretokenized", "--max-words", 100, *out),
        "`fit`, 1,000 topics": ("fit", texts, "--topics", 1000, *out),
        "`fit --model chordal`": ("fit", texts, "--model", "chordal", *out),
        "`update`": ("update", model, texts, *out),
        "`compare`": ("compare", texts, *table),
        "`label`": ("label", model, texts, *table),
        "`score`": ("score", model, texts, *table),
        "`anomalies`": ("anomalies", model, texts, *table),
        "`report`": ("report", model, texts, "--out", folder / "page.html"),
        "`events`": ("events", posts, "--out", folder / "events"),
    }
    print_head("Seconds from Ctrl-C to the exit", "Command", *(f"At {at} s" for at in MOMENTS))
    found = []
    for number, (title, arguments) in enumerate(cases.items()):
        cache = {} if number else {"TOPICSMITH_CACHE": str(folder / "empty")}
        row = [_interrupted(arguments, moment, cache) for moment in MOMENTS]
        print_row(title, *("had ended" if x is None else f"{x[0]:.2f}" for x in row))
        found += filter(None, row)
    slowest, n_clean = max(delay for delay, _ in found), sum(clean for _, clean in found)
    print_target("Slowest exit", f"{slowest:.2f} s", "1 s", slowest <= 1)
    figure = f"{n_clean} of {len(found)}"
    print_target("Exits with status 130 and one line", figure, "all", n_clean == len(found))


def _interrupted(arguments: tuple, moment: float, more: dict) -> tuple[float, bool] | None:
    """The delay, and whether the exit was clean; None if the command did not last so long."""
    command = [sys.executable, "-m", "topicsmith", *map(str, arguments), "--quiet"]
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | more, **streams) as child:
        time.sleep(moment)
        if child.poll() is not None:
            if child.returncode:
                raise RuntimeError(child.stderr.read())
            return None
        child.send_signal(signal.SIGINT)
        delay, (_, said) = timed(child.communicate)
    is_one_line = said.startswith("Interrupted.") and said.count("\n") == 1
    is_clean = child.returncode == 130 and is_one_line
    if child.returncode and not is_clean:
        print(f"{command} at {moment} s: status {child.returncode}\n{said}", file=sys.stderr)
    return (delay, is_clean) if child.returncode else None


def calls(news: ts.Corpus) -> None:
    book = ts.Corpus.from_texts([" ".join(news.texts.drop_nulls())], min_df=1, max_words=20_000)
    gibbs = partial(ts.LDA, 1000, inference="gibbs", n_sweeps=3)
    fitted = gibbs().fit(news)
    cases = {
        "`Corpus.from_texts`": partial(ts.Corpus.from_texts, pl.concat([news.texts] * COPIES)),
        "`LDA(100).fit`": partial(ts.LDA(100).fit, news),
        "`LDA(1000).fit`, Gibbs": partial(gibbs().fit, news),
        "The same, on all the text as one document": partial(gibbs().fit, book),
        "`transform` of that document": partial(fitted.transform, book),
        "`CorrelatedTopics(100).fit`": partial(ts.CorrelatedTopics(100, n_sweeps=10).fit, news),
        "`Chordal().fit`": partial(ts.Chordal(n_graphs=1).fit, news[:4000]),
        "`BernoulliMixture(100).fit`": partial(ts.BernoulliMixture(100, n_sweeps=2).fit, news),
        "`RBM(100).fit`": partial(ts.RBM(100, n_sweeps=1).fit, news),
        "`Warble().fit`": partial(ts.Warble().fit, ts.simulate_city(N_POSTS // 3, 7)),
    }
    print_head("Python: the longest wait for a signal", "Call", "Seconds in all", "Longest wait")
    longest = 0.0
    for title, work in cases.items():
        seconds, stretches = timed(partial(longest_stretches, work))
        wait = max((seconds for _, seconds in stretches), default=0.0)
        print_row(title, f"{seconds:.1f}", f"{wait:.2f}" if wait else "under 0.04")
        longest = max(longest, wait)
    print_target("Longest wait in Python", f"{longest:.2f} s", "1 s", longest <= 1)


def costs(news: ts.Corpus, folder: Path) -> None:
    print_head("Checkpoints", "Fit", "Seconds", "Writes", "MB each", "Share of the time")
    path, offer, shares = folder / "fit.checkpoint", checkpoints._Store.offer, []
    for inference, n_topics in ("gibbs", 100), ("cvb0", 16):
        model = ts.LDA(n_topics, inference=inference, n_sweeps=10).fit(news)
        short, long = (timed(partial(model.set_params(n_sweeps=n).fit, news))[0] for n in (10, 60))
        model.set_params(n_sweeps=int(50 * FIT_SECONDS / max(long - short, long / 5)))
        spent, written = [], set()

        def timing(*arguments, spent=spent, written=written) -> None:
            spent.append(timed(partial(offer, *arguments))[0])
            written.add(checkpoints.stamp(path))

        with patch.object(checkpoints._Store, "offer", timing), ts.checkpoint(path):
            seconds, _ = timed(partial(model.fit, news))
        sizes = [size for _, size, _ in written - {None}]
        shares.append(sum(spent) / seconds)
        cells = f"{seconds:.1f}", len(sizes), f"{max(sizes, default=0) / 1e6:.0f}"
        print_row(f"`LDA({n_topics})`, {inference}", *cells, f"{shares[-1]:.1%}")
    print_target("Share spent on checkpoints", f"{max(shares):.1%}", "3%", max(shares) <= 0.03)
