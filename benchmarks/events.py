"""Event detection with the default settings, on real posts and in simulated cities."""

import math
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.cluster import DBSCAN

import topicsmith as ts
from benchmarks.common import print_head, print_row, print_target
from benchmarks.places import METRES_PER_DEGREE, scaled_coordinates

# (posts, days, planted events, cities that have them)
CITIES = (
    (500, 2, 3, 10),
    (1_000, 3, 4, 10),
    (2_173, 1, 7, 10),
    (5_000, 7, 8, 5),
    (20_000, 7, 12, 5),
    (50_000, 1, 20, 2),
    (100_000, 30, 60, 1),
)
N_UNEVENTFUL = 100_000  # posts of each size of city, with no events planted


def mean_event_f1(events: pl.Series, labels: np.ndarray) -> float:
    """Each labelled event's best F1 with any event found, averaged over the labelled events."""
    cells = pl.DataFrame({"event": events, "found": labels}).group_by("event", "found").len()
    size = pl.col("len").sum()
    f1 = (pl.col("found") >= 0) * 2 * pl.col("len") / (size.over("event") + size.over("found"))
    best = cells.with_columns(f1=f1).drop_nulls("event").group_by("event").agg(pl.max("f1"))
    return best["f1"].mean()


def _new_york(data: Path) -> None:
    posts = pl.read_parquet(data / "nyc-tweets.parquet")
    unlabelled = ts.read(posts.drop("event"))
    tuned = DBSCAN(1, min_samples=5, metric="chebyshev")
    found = {
        "WARBLE (the default)": ts.Warble().fit_predict(unlabelled),
        "Tweet-SCAN": ts.TweetScan().fit_predict(unlabelled),
        "DBSCAN, tuned on the labels": tuned.fit_predict(scaled_coordinates(posts, 50, 7200)),
    }
    title = "New York's tweets, against model-labelled and incomplete events"
    print_head(title, "Method", "Events", "Mean event F1", "Posts in events")
    scores = [(mean_event_f1(posts["event"], x), np.mean(x >= 0)) for x in found.values()]
    for (name, labels), (f1, share) in zip(found.items(), scores, strict=True):
        print_row(name, labels.max() + 1, f"{f1:.3f}", f"{share:.1%}")
    f1, share = scores[0]
    figure, met = f"{f1:.3f} at {share:.1%}", f1 >= 0.78 and share <= 0.15
    print_target("Mean event F1 (model-labelled, incomplete)", figure, "0.78 at 15%", met)


def _known_events(data: Path) -> None:
    """An event counts if it is within this time and distance of the known one, and lasts a day
    at most."""
    known = (
        ("lyon-flickr", "Fireworks, 14 July 2014", (2014, 7, 14, 20, 30), 3, 45.762, 4.827, 2),
        (
            "lyon-flickr",
            "Fête des Lumières 2013, an evening",
            (2013, 12, 7, 12),
            48,
            45.764,
            4.834,
            2,
        ),
        ("us-disaster-tweets", "Napa earthquake", (2014, 8, 24, 10, 20), 1, 38.215, -122.312, 100),
    )
    found = {
        name: ts.Warble().fit(ts.read(pl.read_parquet(data / f"{name}.parquet").drop("event")))
        for name in {entry[0] for entry in known}
    }
    print_head("Known events", "Event", "Rank", "Start", "End", "Users", "Words")
    ranks = []
    for name, title, when, hours, lat, lon, km in known:
        late = (pl.col("start") - datetime(*when, tzinfo=UTC)).abs()
        north, east = pl.col("lat") - lat, (pl.col("lon") - lon) * np.cos(np.radians(lat))
        is_near = (north**2 + east**2).sqrt() * METRES_PER_DEGREE <= 1000 * km
        is_short = pl.col("end") - pl.col("start") <= timedelta(days=1)
        matches = found[name].events_.filter(is_near, is_short, late <= timedelta(hours=hours))
        ranks.append(matches["event"][0] + 1 if len(matches) else np.inf)
        for event in matches.head(1).to_dicts():
            span = (f"{event[end]:%Y-%m-%d %H:%M}" for end in ("start", "end"))
            print_row(title, ranks[-1], *span, event["n_users"], " ".join(event["words"][:4]))
    print_target("Lowest rank of a known event", str(max(ranks)), "20", max(ranks) <= 20)


def _false_event_rate(n_posts: int, n_days: int) -> float:
    """For each 100,000 posts, in cities with none planted."""
    seeds = range(math.ceil(N_UNEVENTFUL / n_posts))
    found = (ts.Warble().fit_predict(ts.simulate_city(n_posts, n_days, 0, seed)) for seed in seeds)
    return 100_000 * sum(labels.max() + 1 for labels in found) / (n_posts * len(seeds))


def _simulated() -> None:
    columns = "Posts", "Days", "Cities", "Planted", "Found", "WARBLE F1", "Tweet-SCAN F1"
    print_head("Simulated cities", *columns, "False events per 100,000 posts")
    scores, rates = [], []
    for n_posts, n_days, n_events, n_seeds in CITIES:
        rows = []
        for seed in range(n_seeds):
            city = ts.simulate_city(n_posts, n_days, n_events, seed)
            ours, scanned = ts.Warble().fit_predict(city), ts.TweetScan().fit_predict(city)
            f1 = (mean_event_f1(city["event"], labels) for labels in (ours, scanned))
            rows.append((ours.max() + 1, *f1))
        n_found, f1, scan_f1 = np.mean(rows, axis=0)
        rates.append(_false_event_rate(n_posts, n_days))
        cells = f"{n_found:.1f}", f"{f1:.3f}", f"{scan_f1:.3f}", f"{rates[-1]:.1f}"
        print_row(f"{n_posts:,}", n_days, n_seeds, n_events, *cells)
        scores.append(f1)
    print_target("Lowest mean F1", f"{min(scores):.3f}", "0.9", min(scores) >= 0.9)
    print_target("Most false events per 100,000 posts", f"{max(rates):.1f}", "1", max(rates) <= 1)


def run(data: Path) -> None:
    _new_york(data)
    _known_events(data)
    _simulated()
