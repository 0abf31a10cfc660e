"""The files that hold the results."""

import json
from pathlib import Path
from typing import Any

import polars as pl

from topicsmith.storage import atomic
from topicsmith.storage.tables import write_table

PAGE = "report.html"
NAMES = ("posts.csv", "events.csv", "events.geojson", PAGE)


def check_folder(folder: Path) -> None:
    """Refuse a folder that could not be made or written to, before any work is done."""
    atomic.check_folder(folder, NAMES)


def write_results(posts: pl.DataFrame, events: pl.DataFrame, folder: Path) -> None:
    events = events.with_columns(pl.col("start", "end").dt.strftime("%Y-%m-%dT%H:%M:%S%:z"))
    of_posts, of_events, of_map, _ = (folder / name for name in NAMES)
    write_table(posts, of_posts)
    write_table(events, of_events)
    features = [_feature(event) for event in events.to_dicts()]
    with atomic.replacing(of_map) as file:
        collection = {"type": "FeatureCollection", "features": features}
        file.write(json.dumps(collection, ensure_ascii=False, allow_nan=False).encode() + b"\n")


def _feature(event: dict[str, Any]) -> dict[str, Any]:
    point = {"type": "Point", "coordinates": [event["lon"], event["lat"]]}
    properties = event | {"words": " ".join(event["words"])}
    return {"type": "Feature", "id": event["event"], "geometry": point, "properties": properties}
