"""One HTML file that holds its own style, scripts and data."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from topicsmith.errors import TopicsmithError
from topicsmith.report.charts import Chart
from topicsmith.storage.atomic import check_writable, replacing

if TYPE_CHECKING:
    import jinja2

SUFFIXES = (".html", ".htm")


@dataclass(frozen=True)
class View:
    """A tab of a page, drawn by the template and the script that are named `kind`."""

    kind: str
    label: str
    facts: Sequence[str] = ()
    remarks: Sequence[str] = ()  # what was sampled or left out
    markup: Mapping[str, Any] = field(default_factory=dict)  # for the template
    data: Mapping[str, Any] = field(default_factory=dict)  # for the script
    charts: Mapping[str, Chart] = field(default_factory=dict)


class Page:
    """A page to `save`, or to show in a notebook."""

    def __init__(self, title: str, *views: View) -> None:
        self.title, self._views = title, views

    @cached_property
    def figures(self) -> dict[str, Any]:
        """The charts as Plotly figures, by name."""
        from plotly.graph_objects import Figure

        return {name: Figure(chart) for view in self._views for name, chart in view.charts.items()}

    @property
    def html(self) -> str:
        plotly = files("plotly") / "package_data" / "plotly.min.js"
        has_charts = any(view.charts for view in self._views)
        template = _templates().get_template("page.html")
        return template.render(
            title=self.title,
            views=self._views,
            plotly=plotly.read_text(encoding="utf-8") if has_charts else "",
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page. A file is replaced whole or not at all."""
        check_page_path(path := Path(path).expanduser())
        with replacing(path) as file:
            file.write(self.html.encode(errors="replace"))

    def __repr__(self) -> str:
        return f"Page({self.title!r}: {', '.join(view.label for view in self._views)})"

    def _repr_html_(self) -> str:
        return (
            f'<iframe title="{escape(self.title)}" sandbox="allow-scripts allow-downloads" '
            f'style="width:100%;height:800px;border:0" srcdoc="{escape(self.html)}"></iframe>'
        )


def check_page_path(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise TopicsmithError(f"Cannot write {path}: a page's name ends in .html.")
    check_writable(path)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


@cache
def _templates() -> "jinja2.Environment":
    import jinja2  # every model has a page, but few runs make one

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {
        "ensure_ascii": False,
        "allow_nan": False,
        "separators": (",", ":"),
    }
    return templates
