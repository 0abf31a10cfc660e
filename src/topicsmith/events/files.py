"""The files that hold the results."""

import json
from pathlib import Path
from typing import Any

import polars as pl

from topicsmith.errors import TopicsmithError
from topicsmith.storage.atomic import check_writable, replacing
from topicsmith.storage.tables import write_table

PAGE = "report.html"
NAMES = ("posts.csv", "events.csv", "events.geojson", PAGE)


def check_folder(folder: Path) -> None:
    """Refuse a folder that could not be made or written to, before any work is done."""
    if folder.is_dir():
        for name in NAMES:
            check_writable(folder / name)
    elif folder.exists():
        raise TopicsmithError(f"Cannot write in {folder}: it is a file, not a folder.")
    else:
        check_writable(next(p for p in (folder, *folder.parents) if p.parent.exists()))


def write_results(posts: pl.DataFrame, events: pl.DataFrame, folder: Path) -> None:
    check_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    events = events.with_columns(pl.col("start", "end").dt.strftime("%Y-%m-%dT%H:%M:%S%:z"))
    of_posts, of_events, of_map, _ = (folder / name for name in NAMES)
    write_table(posts, of_posts)
    write_table(events, of_events)
    features = [_feature(event) for event in events.to_dicts()]
    with replacing(of_map) as file:
        collection = {"type": "FeatureCollection", "features": features}
        file.write(json.dumps(collection, ensure_ascii=False, allow_nan=False).encode() + b"\n")


def _feature(event: dict[str, Any]) -> dict[str, Any]:
    point = {"type": "Point", "coordinates": [event["lon"], event["lat"]]}
    properties = event | {"words": " ".join(event["words"])}
    return {"type": "Feature", "id": event["event"], "geometry": point, "properties": properties}
