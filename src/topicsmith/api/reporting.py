"""The pages of a word graph, of a comparison, and of other pages."""

from collections.abc import Sequence

import polars as pl

from topicsmith.api.chordal import GraphModel
from topicsmith.api.comparing import BASELINE
from topicsmith.errors import TopicsmithError
from topicsmith.report.comparison import COLUMNS, comparison_view
from topicsmith.report.page import Page, View


def graph_report(model: GraphModel, title: str) -> Page:
    return Page(title, model._graph_view())


def comparison_report(table: pl.DataFrame, *, title: str = "Comparison of models") -> Page:
    """A page for the table that `compare` gave, to `save` or show, with its `figures`."""
    if not isinstance(table, pl.DataFrame) or not set(COLUMNS) <= set(table.columns):
        raise TopicsmithError("comparison_report takes the table that topicsmith.compare returns.")
    return Page(title, comparison_view(table, BASELINE))


def contents(title: str, about: str, links: Sequence[tuple[str, str, str]]) -> Page:
    """A page that leads to others, each given by its address, a heading and a description."""
    return Page(title, View("links", "Pages", [about], markup={"links": links}))
