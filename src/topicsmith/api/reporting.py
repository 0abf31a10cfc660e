"""Which views a result's page has."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from topicsmith.api.chordal import GraphModel
from topicsmith.api.comparing import BASELINE
from topicsmith.api.expert_index import ExpertIndex
from topicsmith.api.topic_report import gather_topics, topic_labels
from topicsmith.api.views import HasTopics
from topicsmith.corpus.corpus import Corpus
from topicsmith.errors import TopicsmithError
from topicsmith.report.community import community_view
from topicsmith.report.comparison import COLUMNS, comparison_view
from topicsmith.report.events import MOST_EVENTS, events_view, without_names
from topicsmith.report.excerpts import excerpts
from topicsmith.report.page import Page, View
from topicsmith.report.topics import topics_view
from topicsmith.report.words import words_view


def model_report(
    model: HasTopics, documents: Any, title: str, with_texts: bool, by: str | None, **timing: Any
) -> Page:
    views = [topics_view(gather_topics(model, documents, with_texts, by, **timing))]
    if isinstance(model, GraphModel):
        views.insert(0, _graph_view(model))
    if isinstance(model, ExpertIndex) and model._index and model._index.authors.names:
        labels = topic_labels(model.topics(3, relevance=0.6))
        stem = model.tokenizer_.stem
        views.append(community_view(model._community, model._neighbours, labels, with_texts, stem))
    return Page(title, *views)


def graph_report(model: GraphModel, title: str) -> Page:
    return Page(title, _graph_view(model))


def comparison_report(table: pl.DataFrame, *, title: str = "Comparison of models") -> Page:
    """A page for the table that `compare` gave, to `save` or show, with its `figures`."""
    if not isinstance(table, pl.DataFrame) or not set(COLUMNS) <= set(table.columns):
        raise TopicsmithError("comparison_report takes the table that topicsmith.compare returns.")
    return Page(title, comparison_view(table, BASELINE))


def events_report(
    events: pl.DataFrame, posts: pl.DataFrame, corpus: Corpus, title: str, with_texts: bool
) -> Page:
    shown = events.head(MOST_EVENTS)
    rows = shown["example_rows"].to_list()
    texts, words = [], []
    if with_texts and corpus.texts is not None:
        texts = [without_names(corpus.texts[row] or "") for own in rows for row in own]
        words = [
            own for own, some in zip(shown["words"].to_list(), rows, strict=True) for _ in some
        ]
    passages = iter(excerpts(texts, words, corpus.tokenizer))
    examples = [[next(passages) for _ in own] if texts else [] for own in rows]
    return Page(title, events_view(shown, posts, examples, len(events)))


def contents(title: str, about: str, links: Sequence[tuple[str, str, str]]) -> Page:
    """A page that leads to others, each given by its address, a heading and a description."""
    return Page(title, View("links", "Pages", [about], markup={"links": links}))


def _graph_view(model: GraphModel) -> View:
    return words_view(model._graph.node_table(), model.edges_, model.cliques_)
