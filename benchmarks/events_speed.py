"""Seconds and memory of event detection, each large run in a process of its own."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import topicsmith as ts
from benchmarks.common import peak_bytes, print_head, print_row, print_target, timed

N_POSTS = 1_000_000
_WARM_UP = 3000  # posts


def _prepare(folder: Path, n_posts: int, n_days: int) -> None:
    """A city's posts that have a place, which DBSCAN needs, and their topics."""
    city = ts.simulate_city(int(1.03 * n_posts), n_days, n_posts // 4000)
    city = city.drop_nulls("lat").sample(n_posts, seed=0).sort("time")
    city.write_parquet(folder / "city.parquet")
    corpus = ts.read(city)
    np.save(folder / "topics.npy", ts.LDA(30, pool="keyword").fit(corpus[::20]).transform(corpus))


def _shuffle(folder: Path) -> None:
    """DBSCAN's tree is much slower to search when the rows are not in order of time."""
    city = pl.read_parquet(folder / "city.parquet")
    order = np.random.default_rng(0).permutation(len(city))
    city[order].write_parquet(folder / "city.parquet")
    np.save(folder / "topics.npy", np.load(folder / "topics.npy")[order])


def _fit(method: str, folder: Path) -> None:
    """Print the seconds of a fit, the peak memory of this process, and the mean event F1."""
    city = pl.read_parquet(folder / "city.parquet")
    if method == "DBSCAN":
        from sklearn.cluster import DBSCAN

        from benchmarks.places import scaled_coordinates

        points = scaled_coordinates(city, 250, 3600)
        peer = DBSCAN(1, min_samples=10, metric="chebyshev", n_jobs=-1)
        seconds, labels = timed(lambda: peer.fit_predict(points))
    else:
        corpus, detector = ts.read(city), getattr(ts, method)()
        given = {"topics": np.load(folder / "topics.npy")} if method == "TweetScan" else {}
        detector.fit(corpus[:_WARM_UP], **{name: x[:_WARM_UP] for name, x in given.items()})
        seconds, labels = timed(lambda: detector.fit_predict(corpus, **given))
    gigabytes = peak_bytes() / 1e9
    from benchmarks.events import mean_event_f1

    print(seconds, gigabytes, mean_event_f1(city["event"], labels))


def _measure(method: str, folder: Path, n_posts: int, days: str) -> tuple[float, float]:
    command = [sys.executable, "-m", __name__, method, str(folder)]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    seconds, gigabytes, f1 = map(float, printed.split())
    print_row(method, f"{n_posts:,}", days, f"{seconds:.2f}", f"{gigabytes:.2f}", f"{f1:.3f}")
    return seconds, gigabytes


def run(data: Path, n_posts: int = N_POSTS) -> None:
    from benchmarks.events import mean_event_f1

    print_head("Finding events", "Method", "Posts", "Days", "Seconds", "Peak GB", "Mean event F1")
    city, small = ts.simulate_city(2173, 1, 7), {}
    for warble in ts.Warble(), ts.Warble(topics="joint", max_events=7):
        warble.fit(city)
        small[warble], labels = timed(lambda warble=warble: warble.fit_predict(city))
        f1 = mean_event_f1(city["event"], labels)
        print_row(f"`{warble}`", "2,173", 1, f"{small[warble]:.2f}", "", f"{f1:.3f}")
    with tempfile.TemporaryDirectory() as name:
        _prepare(folder := Path(name), n_posts, 30)
        peer, scan, warble = (
            _measure(method, folder, n_posts, "30") for method in ("DBSCAN", "TweetScan", "Warble")
        )
        _shuffle(folder)
        shuffled = [_measure(m, folder, n_posts, "30, shuffled") for m in ("DBSCAN", "TweetScan")]
        _prepare(folder, n_posts, 1)
        _, dense = _measure("TweetScan", folder, n_posts, "1")

    slowest = max(small.values())
    print_target("WARBLE at La Mercè's size", f"{slowest:.2f} s", "1 s", slowest <= 1)
    figure, met = f"{warble[0]:.0f} s, {warble[1]:.1f} GB", warble[0] <= 120 and warble[1] < 4
    print_target(f"WARBLE on {n_posts:,} posts", figure, "120 s, 4 GB", met)
    for rows, (theirs, ours) in ("in order of time", (peer, scan)), ("shuffled", shuffled):
        ratio = theirs[0] / ours[0]
        print_target(f"Tweet-SCAN against DBSCAN, rows {rows}", f"{ratio:.1f}x", "3x", ratio >= 3)
    print_target("Tweet-SCAN on one day", f"{dense:.2f} GB", "2 GB", dense < 2)


if __name__ == "__main__":
    with ts.quiet():
        _fit(sys.argv[1], Path(sys.argv[2]))
