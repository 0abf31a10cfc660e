"""Posts for the tests of events, and scores against planted labels."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

START = datetime(2025, 6, 2, tzinfo=UTC).timestamp()  # as in the simulated city
METRES_PER_DEGREE = 111_195


def crowd(n_posts, hour, lat, lon, text, *, minutes=20, metres=40, users=None, seed=0):
    """Posts about one time and place, each by another user unless `users` is given."""
    rng = np.random.default_rng(seed)
    north, east = rng.normal(0, metres / METRES_PER_DEGREE, (2, n_posts))
    seconds = np.rint(START + 3600 * hour + rng.normal(0, 60 * minutes, n_posts))
    return pl.DataFrame(
        {
            "text": [text] * n_posts,
            "user": users or [f"{text} {hour} {n}" for n in range(n_posts)],
            "time": pl.Series(seconds * 1e6).cast(pl.Int64).cast(pl.Datetime("us", "UTC")),
            "lat": lat + north,
            "lon": (lon + east / np.cos(np.radians(lat)) + 180) % 360 - 180,
            "event": [text] * n_posts,
        }
    )


def f1_by_event(posts, labels):
    """For each planted event, its best F1 with any event found."""
    scores = {}
    for name in posts["event"].drop_nulls().unique():
        planted = (posts["event"] == name).fill_null(False).to_numpy()
        scores[name] = max(
            (
                2 * (planted & (labels == k)).sum() / (planted.sum() + (labels == k).sum())
                for k in set(labels[planted]) - {-1}
            ),
            default=0,
        )
    return scores


def same_groups(first, second):
    """Do two labellings agree, but for the events' numbers?"""
    pairs = set(zip(first, second, strict=True))
    same_background = np.array_equal(np.less(first, 0), np.less(second, 0))
    return same_background and len(pairs) == len(set(first)) == len(set(second))
