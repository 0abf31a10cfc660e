"""The look that charts share. They are plain dicts, which Plotly reads in Python and in pages."""

import math
from collections.abc import Iterable
from html import escape
from textwrap import shorten
from typing import Any

Chart = dict[str, Any]

# Okabe and Ito's colours, which stay distinct under colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
BLUE, PALE_BLUE, GREY, INK = COLOURS[0], "#a9cfe8", "#c5ccd3", "#1c2733"
HIDDEN = {"visible": False}

_AXIS = {
    "gridcolor": "#e9edf1",
    "zeroline": False,
    "automargin": True,
    "fixedrange": True,
    "ticklabelstandoff": 5,
}


def chart(traces: list[Chart], x: Chart, y: Chart, **layout: Any) -> Chart:
    common = {
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
        "colorway": COLOURS,
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "hoverlabel": {"bgcolor": "white", "font": {"color": INK}, "namelength": -1},
        "showlegend": False,
        "xaxis": _AXIS | x,
        "yaxis": _AXIS | y,
    }
    return {"data": traces, "layout": common | layout}


def titled(text: str, **axis: Any) -> Chart:
    return {"title": {"text": plain(text), "standoff": 8}} | axis


def plain(text: object, most: int = 80) -> str:
    """A label that Plotly shows as it is: it would read tags, and in a notebook LaTeX."""
    return escape(clipped(str(text), most), quote=False).replace("$", "&#36;")


def clipped(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    at_a_space = shorten(text[: 2 * most], most, placeholder="…")
    return at_a_space if len(at_a_space) > most // 2 else text[: most - 1] + "…"


def rounded(values: Iterable[Any], digits: int = 3) -> list[float | None]:
    """To significant digits, which keeps pages small. JSON has no NaN, so that becomes None."""
    return [None if v is None or not math.isfinite(v) else float(f"{v:.{digits}g}") for v in values]
