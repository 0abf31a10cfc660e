"""From a file of raw text to saved topics: the command, and the script that it replaces.

Both are whole processes with their bytecode and kernels kept from an earlier run. The script is
given our vocabulary, which spares it choosing one, and the judge reads only words that both know.
"""

import pickle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import topicsmith as ts
from benchmarks.common import print_head, print_row, print_target
from benchmarks.everything import fit_peers
from benchmarks.everything.fitting import Input
from benchmarks.everything.measuring import run as run_once
from benchmarks.everything.rows import command, script
from benchmarks.quality import perplexity

N_TOPICS, PEER_SWEEPS, N_POSTS = 50, 1000, 5000
_OUR_RUNS = 3  # the median is kept


def run(data: Path) -> None:
    columns = "Corpus", "Tool", "Seconds", "Peak MB", "Held-out perplexity"
    print_head(f"A file to {N_TOPICS} topics, with a tenth held out", *columns)
    news = pl.read_parquet(data / "20-newsgroups.parquet", columns=["text"])
    posts = pl.read_parquet(data / "crisis-tweets.parquet", columns=["text"])
    posts = posts.sample(N_POSTS * 10 // 9 + 1, seed=0)
    on_posts, _ = race(f"{N_POSTS:,} of crisis-tweets", posts)
    on_news, relative = race("20-newsgroups", news)
    print_target("20-newsgroups", f"{on_news:.1f}x", "10x", on_news >= 10)
    print_target("Its perplexity over the script's", f"{relative:.3f}", "1", relative <= 1)
    print_target("Short posts", f"{on_posts:.1f}x", "1x", on_posts > 1)


def race(title: str, table: pl.DataFrame) -> tuple[float, float]:
    """How many times faster the command is, and its perplexity over the script's."""
    with TemporaryDirectory() as folder:
        given = Input.of(table, Path(folder, "texts.parquet"))
        ours, theirs = Path(folder, "model.topics"), Path(folder, "model.pickle")
        fit = command("fit", given.path, "--topics", N_TOPICS, "--out", ours)
        _, *runs = (run_once(fit) for _ in range(1 + _OUR_RUNS))
        _, peer_run = (
            run_once(
                script(fit_peers.__name__, "lda", given.path, given.words, N_TOPICS, n, theirs)
            )
            for n in (1, PEER_SWEEPS)
        )
        model = ts.load(ours)
        topics = [pickle.loads(theirs.read_bytes()), (model.topic_word_, model.vocabulary_)]
    shared = sorted(set(topics[0][1]) & set(topics[1][1]))
    names = f"CountVectorizer and tomotopy, {PEER_SWEEPS:,} sweeps", "`topicsmith fit`"
    found = []
    for name, (seconds, megabytes, _), (topic_word, words) in zip(
        names, (peer_run, sorted(runs)[_OUR_RUNS // 2]), topics, strict=True
    ):
        numbers = {word: number for number, word in enumerate(words)}
        quality = perplexity(topic_word[:, [numbers[w] for w in shared]], shared, given.unseen)
        print_row(title, name, f"{seconds:.2f}", f"{megabytes:,.0f}", f"{quality:,.0f}")
        found.append((seconds, quality))
    slower, worse = np.divide(*found)
    return slower, 1 / worse
