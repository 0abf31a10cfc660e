"""The view of events: a map and a timeline over the density of all posts. It names no user."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from topicsmith.events import earth
from topicsmith.events.arrays import Floats, blurred, totals
from topicsmith.report import charts
from topicsmith.report.charts import Chart, chart, clipped, plain, rounded, titled
from topicsmith.report.excerpts import Excerpt
from topicsmith.report.page import View, counted

MOST_EVENTS = 1_000

_CELLS, _PERIODS = 220, 170
_ENOUGH = 20_000  # posts, to frame the map
_BLUR = 1.3  # cells
_STRAYS = 0.005  # of posts, on each side, which may not stretch the map or the timeline
_CROWD, _FEWEST_IN_A_CROWD = 0.75, 4  # a share and a number of events
_STEPS = (1, 5, 15, 30, 60, 180, 360, 720, 1440, 10_080)  # minutes
_NAMES = re.compile(r"(?<![\w.+-])[\w.+-]*[@＠][\w.-]*\w|(?:https?://|www\.)\S+")


def without_names(text: str) -> str:
    """Mentions, e-mail addresses and links often name people."""
    return _NAMES.sub(lambda found: "[link]" if re.match("http|www", found[0]) else "@…", text)


def events_view(
    events: pl.DataFrame, posts: pl.DataFrame, examples: Sequence[list[Excerpt]], n_events: int
) -> View:
    """`events` are the strongest of `n_events`, and `posts` has `time`, `lat` and `lon`."""
    zone = getattr(events["start"].dtype, "time_zone", "UTC")
    events = events.with_columns(hours=(pl.col("end") - pl.col("start")).dt.total_seconds() / 3600)
    # Plotly knows no time zones, so times are as the local clock showed them.
    events = events.with_columns(pl.col("start", "end").dt.replace_time_zone(None))
    cards = [_card(*pair) for pair in zip(events.to_dicts(), examples, strict=True)]
    labels = [plain(f"{card['number']} · {card['label']}") for card in cards]
    times = posts["time"].drop_nulls().dt.replace_time_zone(None)
    whole, close = _maps(events, posts, labels)
    return View(
        "events",
        "Events",
        [counted(n_events, "event"), counted(len(posts), "post"), f"times in {zone}"],
        [f"These are the strongest {len(events):,} events."] if len(events) < n_events else [],
        {"any": bool(cards)},
        {"events": cards, "close": close},
        {"map": whole, "timeline": _timeline(events, times, labels)},
    )


def _card(event: dict[str, Any], examples: list[Excerpt]) -> dict[str, Any]:
    start, end, hours = event["start"], event["end"], event["hours"]
    words = [clipped(word, 60) for word in event["words"] if without_names(word) == word]
    until = f"{end:%H:%M}" if end.date() == start.date() else f"{end:%a} {end.day} {end:%b, %H:%M}"
    return {
        "number": event["event"],
        "label": " ".join(words[:3]) or "(no words of its own)",
        "words": words,
        "when": f"{start:%a} {start.day} {start:%b %Y, %H:%M}",
        "until": until,
        "lasted": f"{hours * 60:.0f} min" if hours < 1 else f"{hours:,.1f} h",
        "posts": event["n_posts"],
        "users": event["n_users"],
        "place": rounded([event["lat"], event["lon"]], 8),
        "radius": rounded([event["radius_m"]])[0],
        "examples": examples,
    }


def _markers(events: pl.DataFrame, labels: list[str]) -> Chart:
    users = events["n_users"].to_numpy()
    sizes = 8 + (12 if len(users) < 100 else 7) * np.sqrt(users / users.max(initial=1))
    return {
        "type": "scatter",
        "mode": "markers",
        "name": "Events",
        "hovertext": labels,
        "hoverinfo": "text",
        "marker": {
            "size": rounded(sizes),
            "color": charts.BLUE,
            "opacity": 0.85,
            "line": {"color": "white", "width": 1},
        },
    }


def _points(table: pl.DataFrame) -> Floats:
    return earth.to_points(table["lat"].to_numpy(), table["lon"].to_numpy())


def _projected(points: Floats, middle: Floats) -> Floats:
    """Kilometres east and north of `middle`, with true distances and bearings from it."""
    across = points @ earth.compass(middle[None])[0].T
    aside = np.linalg.norm(across, axis=1).clip(1e-9)
    angle = np.arctan2(aside, points @ middle / np.linalg.norm(middle).clip(1e-9))
    return np.asarray(across * (angle * earth.RADIUS / 1000 / aside)[:, None])


def _maps(
    events: pl.DataFrame, posts: pl.DataFrame, labels: list[str]
) -> tuple[Chart, dict[str, Any] | None]:
    """The whole map; and a finer density and its ranges, if most events crowd in a small part."""
    points = _points(posts.drop_nulls(["lat", "lon"]))
    some = slice(None, None, len(points) // _ENOUGH + 1)
    middle = np.median(points[some], axis=0)
    places, spots = _projected(points, middle), _projected(_points(events), middle)
    placed = spots[np.isfinite(spots[:, 0])]
    bulk = np.quantile(places[some], [_STRAYS, 1 - _STRAYS], axis=0)
    centre, reach = _square(np.vstack([bulk, placed]))
    discs = _markers(events, labels) | {"x": rounded(spots[:, 0], 7), "y": rounded(spots[:, 1], 7)}
    x, y = (
        titled(name, range=[c - reach, c + reach], fixedrange=False, showgrid=False)
        for name, c in zip(("km east", "km north"), centre.tolist(), strict=True)
    )
    traces = [_density(places, centre, 1.3 * reach), discs]
    whole = chart(traces, x, y | {"scaleanchor": "x"}, hovermode="closest")
    if len(placed) < _FEWEST_IN_A_CROWD:
        return whole, None
    away = np.linalg.norm(placed - np.median(placed, axis=0), axis=1)
    centre, near = _square(placed[away <= np.quantile(away, _CROWD)])
    ranges = [[c - near, c + near] for c in centre.tolist()]
    close = {"density": _density(places, centre, 1.5 * near), "ranges": ranges}
    return whole, close if near < reach / 4 else None


def _square(places: Floats) -> tuple[Floats, float]:
    """The centre and half the side of a square that holds these places, with a margin."""
    low, high = places.min(axis=0), places.max(axis=0)
    return (low + high) / 2, 0.58 * max(float((high - low).max()), 1.0)


def _density(places: Floats, centre: Floats, reach: float) -> Chart:
    corner, step = centre - reach, reach / _CELLS
    # Places beyond the edges fall in a rim of cells, which is cut off.
    x, y = (np.floor((places - corner) / (2 * step)).clip(-1, _CELLS).astype(np.int64) + 1).T
    rimmed = totals(x * (_CELLS + 2) + y, np.ones(len(x)), (_CELLS + 2) ** 2)
    counts = rimmed.reshape(_CELLS + 2, -1)[1:-1, 1:-1]
    shades = np.log1p(30 * blurred(blurred(counts, _BLUR, "symmetric").T, _BLUR, "symmetric"))
    return {
        "type": "heatmap",
        "z": np.rint(99 * shades / max(shades.max(), 1e-9)).astype(int).tolist(),
        "x0": corner[0] + step,
        "y0": corner[1] + step,
        "dx": 2 * step,
        "dy": 2 * step,
        "zmin": 0,
        "zmax": 99,
        "colorscale": [[0, "#ffffff"], [1, "#66737f"]],
        "zsmooth": "fast",
        "showscale": False,
        "hoverinfo": "skip",
    }


def _timeline(events: pl.DataFrame, times: pl.Series, labels: list[str]) -> Chart:
    minutes = times.dt.epoch("s").to_numpy() / 60
    starts, ends = (events[name].dt.epoch("s").to_numpy() / 60 for name in ("start", "end"))
    low, high = np.quantile(minutes, [_STRAYS, 1 - _STRAYS])
    near = minutes[np.abs(minutes - (low + high) / 2) <= high - low + 1]
    bounds = np.concatenate([near, starts, ends])
    needed = np.ptp(bounds) / _PERIODS
    step = next((step for step in _STEPS if step >= needed), needed)
    edges = step * np.arange(bounds.min() // step, bounds.max() // step + 2)

    def clock(values: Floats) -> list[str]:
        return list(np.rint(values * 60).astype("datetime64[s]").astype(str).tolist())

    background = {
        "type": "scatter",
        "mode": "lines",
        "name": "All posts",
        "x": clock(edges[:-1] + step / 2),
        "y": rounded(np.histogram(minutes, edges)[0] * 60 / step),
        "fill": "tozeroy",
        "fillcolor": "#e6eaee",
        "line": {"color": charts.GREY, "width": 1},
        "hoverinfo": "skip",
    }
    discs = _markers(events, labels) | {
        "x": clock((starts + ends) / 2),
        "y": events["n_users"].to_list(),
        "yaxis": "y2",
        "cliponaxis": False,
        "error_x": {
            "array": rounded((ends - starts) * 30_000),
            "width": 0,
            "thickness": 1,
            "color": charts.BLUE,
        },
    }
    right = titled("All posts per hour", side="right", showgrid=False, rangemode="tozero")
    left = titled("Users in the event", overlaying="y", rangemode="tozero", showgrid=False)
    return chart(
        [background, discs],
        {"type": "date", "fixedrange": False},
        right,
        yaxis2=left
        | {"automargin": True, "fixedrange": True, "zeroline": False, "tickmode": "auto"},
        hovermode="closest",
    )
