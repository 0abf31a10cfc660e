"""The experiments of Capdevila (2019), figure 5.8 and section 4.2, on substitutes for La Mercè."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

import topicsmith as ts
from benchmarks.common import print_head, print_row

N_CITIES = 5
METHODS = {
    "(A) McInerney and Blei": ts.Warble(topics="fixed", background=False, max_events=7),
    "(B) WARBLE, fixed topics": ts.Warble(topics="fixed", max_events=7),
    "(C) WARBLE, no background": ts.Warble(topics="joint", background=False, max_events=7),
    "(D) WARBLE, joint topics": ts.Warble(topics="joint", max_events=7),
    "(E) Tweet-SCAN": ts.TweetScan(radius_text=0.9, min_posts=7),
    "WARBLE, own topics": ts.Warble(max_events=7),
    "WARBLE, own topics, any number of events (the default)": ts.Warble(),
}
TEXT_RADII = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0)

Day = tuple[ts.Corpus, ts.Corpus | None]  # its posts, and earlier ones


def _new_york_day(data: Path) -> Day:
    posts = pl.read_parquet(data / "nyc-tweets.parquet").filter(
        pl.col("lat").is_between(40.45, 41), pl.col("lon").is_between(-74.3, -73.65)
    )
    start = datetime(2015, 7, 26, 8, tzinfo=UTC)
    day = posts.filter(pl.col("time").is_between(start, start + timedelta(days=1)))
    # Its text is hashtags without their marks.
    marked = pl.col("text").str.replace_all(r"(\S+)", "#$1")
    earlier = posts.filter(pl.col("time") < start)
    return ts.read(day.with_columns(marked)), ts.read(earlier.with_columns(marked))


def _scores(corpus: ts.Corpus, labels: np.ndarray) -> list[float]:
    scored = corpus.columns["event"], labels
    measures = ts.metrics.purity, ts.metrics.inverse_purity, ts.metrics.f_measure
    bcubed = ts.metrics.bcubed(*scored, background=-1)
    return [*(measure(*scored, background=-1) for measure in measures), bcubed.f]


def _five_ways(title: str, days: list[Day]) -> None:
    print_head(f"Five ways: {title}", "Method", "Purity", "Inverse purity", "F", "BCubed F")
    for name, detector in METHODS.items():
        scores = [_scores(day, detector.fit_predict(day, history=past)) for day, past in days]
        print_row(name, *(f"{score:.3f}" for score in np.mean(scores, axis=0)))


def _tweet_scan(title: str, days: list[Day]) -> None:
    topics = {
        pool: [ts.HDP(pool=pool).fit(day).doc_topic_ for day, _ in days]
        for pool in ("keyword", "hashtag")
    }

    def measure(pool: str, **settings: float) -> tuple[float, float]:
        """The mean F, and number of events."""
        results = []
        for (day, _), shares in zip(days, topics[pool], strict=True):
            labels = ts.TweetScan(**settings).fit_predict(day, topics=shares)
            results.append((_scores(day, labels)[2], labels.max() + 1))
        return tuple(np.mean(results, axis=0))

    print_head(
        f"Tweet-SCAN's F by text radius: {title}", "Pool, metres, seconds", *map(str, TEXT_RADII)
    )
    sizes = [("keyword", metres, seconds) for metres in (250, 500) for seconds in (1800, 3600)]
    for pool, metres, seconds in (*sizes, ("hashtag", 250, 3600)):
        row = (measure(pool, radius_m=metres, radius_s=seconds, radius_text=r) for r in TEXT_RADII)
        print_row(f"{pool}, {metres}, {seconds}", *(f"{f:.3f}" for f, _ in row))
    print_head(f"Tweet-SCAN by user diversity: {title}", "Diversity", "F", "Events")
    for diversity in 0, 0.25, 0.5, 0.75, 1:
        f, n_events = measure("keyword", user_diversity=diversity)
        print_row(diversity, f"{f:.3f}", f"{n_events:.1f}")


def run(data: Path) -> None:
    cities = [(ts.read(ts.simulate_city(2173, 1, 7, seed)), None) for seed in range(N_CITIES)]
    for title, days in (
        (f"{N_CITIES} simulated days of La Mercè's size", cities),
        ("a day of New York (model-labelled, incomplete)", [_new_york_day(data)]),
    ):
        _five_ways(title, days)
        _tweet_scan(title, days)
