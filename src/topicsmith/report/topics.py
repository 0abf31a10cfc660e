"""The view of a model's topics."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from topicsmith.corpus.tokens import numbering
from topicsmith.deferred import pl
from topicsmith.errors import TopicsmithError
from topicsmith.report import charts
from topicsmith.report.charts import Chart, chart, clipped, plain, rounded, titled
from topicsmith.report.page import View
from topicsmith.report.placing import Floats, place

RELEVANCES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)

_MOST_GROUPS, _MOST_SHARES = 20, 150_000
_MAP_PIXELS, _MAP_FILLED = 300, 0.22
_MOST_NUMBERED, _N_RELATED = 60, 4
_LONGEST_WORD = 60


@dataclass
class Topic:
    number: int
    name: str | None
    size: float
    rankings: list[list[str]]  # for each of RELEVANCES, or for the last alone
    coherence: float | None = None
    # By word: its share of all tokens through this topic, and through any.
    uses: dict[str, list[float | None]] = field(default_factory=dict)
    documents: list[dict[str, Any]] = field(default_factory=list)

    @property
    def label(self) -> str:
        return clipped(self.name or " ".join(self.rankings[-1][:3]) or "(no words)", 80)

    @property
    def words(self) -> list[str]:
        return list(dict.fromkeys(word for words in self.rankings[::-1] for word in words))


@dataclass
class Branch:
    """A line of a hierarchy."""

    label: str
    share: float
    topic: int | None
    children: list[Branch] = field(default_factory=list)


@dataclass
class Topics:
    """What there is to show. Topics come largest first, and `likeness` is in their order."""

    topics: list[Topic]
    facts: list[str]
    remarks: list[str]
    likeness: Floats | None = None
    shares: pl.DataFrame | None = None  # as `shares_by` gives
    grouped_by: str = ""
    hierarchy: Sequence[Branch] = ()
    hierarchy_key: str = ""  # what its percentages mean
    trace: pl.DataFrame | None = None
    diagram: str = ""  # SVG


def topics_view(shown: Topics) -> View:
    topics, remarks = shown.topics, list(shown.remarks)
    drawn = {"sizes": _sizes(topics)}
    related: list[list[int]] = [[] for _ in topics]
    if shown.likeness is not None and len(topics) > 1:
        drawn["map"] = _map(topics, shown.likeness)
        nearest = np.argsort(-shown.likeness, axis=1, kind="stable")[:, : _N_RELATED + 1].tolist()
        related = [[n for n in row if n != own][:_N_RELATED] for own, row in enumerate(nearest)]
    if shown.shares is not None:
        drawn["shares"] = _shares(topics, shown.shares, remarks)
    if shown.trace is not None and shown.trace["log_joint"].is_finite().sum() > 1:
        drawn["trace"] = _trace(shown.trace)
    return View(
        "topics",
        "Topics",
        shown.facts,
        remarks,
        {
            "relevance": len(topics[0].rankings) > 1,
            "documents": any(topic.documents for topic in topics),
            "grouped_by": shown.grouped_by,
            "hierarchy": shown.hierarchy,
            "hierarchy_key": shown.hierarchy_key,
            "numbers": {topic.number for topic in topics},
            "diagram": shown.diagram,
        },
        {"topics": list(map(_record, topics, related)), "relevances": RELEVANCES},
        drawn,
    )


def _record(topic: Topic, related: list[int]) -> dict[str, Any]:
    places = numbering(topic.words)
    return {
        "number": topic.number,
        "label": topic.label,
        "size": rounded([topic.size])[0],
        "coherence": rounded([topic.coherence], 2)[0],
        "words": [[clipped(word, _LONGEST_WORD), *topic.uses.get(word, ())] for word in places],
        "rankings": [[places[word] for word in words] for words in topic.rankings],
        "documents": topic.documents,
        "related": related,
    }


def _called(topic: Topic) -> str:
    return plain(f"{topic.number} · {topic.label}", 50)


def _sizes(topics: list[Topic]) -> Chart:
    sizes, labels = rounded(topic.size for topic in topics), list(map(_called, topics))
    bars = {"type": "bar", "orientation": "h", "x": sizes, "y": labels}
    return chart([bars], titled("Size", tickformat=".0%"), {"autorange": "reversed"})


def _map(topics: list[Topic], likeness: Floats) -> Chart:
    sizes = np.array([topic.size for topic in topics]) + 1e-12
    smallest = 0.034 if len(topics) <= _MOST_NUMBERED else 0.008
    radii = np.sqrt(_MAP_FILLED * sizes / sizes.sum() / np.pi).clip(smallest, 0.13)
    points = place(likeness, radii)
    discs = {
        "type": "scatter",
        "mode": "markers+text" if len(topics) <= _MOST_NUMBERED else "markers",
        "x": rounded(points[:, 0]),
        "y": rounded(points[:, 1]),
        "text": [str(topic.number) for topic in topics],
        "hovertext": list(map(_called, topics)),
        "hoverinfo": "text",
        "marker": {
            "size": rounded(1.6 * _MAP_PIXELS * radii),
            "color": charts.PALE_BLUE,
            "opacity": 1,
            "line": {"color": "white", "width": 1},
        },
    }
    return chart([discs], charts.HIDDEN, charts.HIDDEN, hovermode="closest")


def _shares(topics: list[Topic], table: pl.DataFrame, remarks: list[str]) -> Chart:
    """A trace for each topic, of which a page shows one at a time."""
    kind = table.columns[0]
    groups = table.unique(kind, maintain_order=True).with_row_index("place")
    shares = table["share"].to_numpy().reshape(len(groups), -1)
    share_axis = titled("Mean share", tickformat=".1~%", rangemode="tozero")
    if kind == "period":
        if len(groups) * len(topics) > _MOST_SHARES:
            raise TopicsmithError(
                f"{len(groups):,} periods by {len(topics):,} topics is too much for a page. "
                "Choose a longer period (--period)."
            )
        marker = {"size": 5 if len(groups) < 100 else 2}
        form: Chart = {"type": "scatter", "mode": "lines+markers", "marker": marker}
        form["x"] = list(map(str, groups[kind]))
        along, x, y = "y", {"type": "date", "showgrid": False}, share_axis
    else:
        if len(groups) > _MOST_GROUPS:
            remarks.append(f"Shares are of the {_MOST_GROUPS} largest of {len(groups):,} groups.")
            groups = groups.sort(-pl.col("n_documents"), "place").head(_MOST_GROUPS).sort("place")
        places = list(range(len(groups)))
        form = {"type": "bar", "orientation": "h", "y": places}
        ticks = [
            f"{plain(group, 22)} ({n:,}) " for group, n in groups.select(kind, "n_documents").rows()
        ]
        y = {"tickvals": places, "ticktext": ticks, "autorange": "reversed", "showgrid": False}
        along, x = "x", share_axis
    traces = [
        form
        | {
            along: rounded(shares[groups["place"].to_numpy(), topic.number]),
            "name": _called(topic),
            "visible": rank < len(charts.COLOURS) or "legendonly",
        }
        for rank, topic in enumerate(topics)
    ]
    return chart(traces, x, y, showlegend=True)


def _trace(trace: pl.DataFrame) -> Chart:
    trace = trace.gather_every(len(trace) // 2000 + 1)
    line = {"type": "scatter", "mode": "lines", "x": trace["sweep"].to_list()}
    line["y"] = rounded(trace["log_joint"], 6)
    return chart([line], titled("Sweep", showgrid=False), titled("Log probability per token"))
