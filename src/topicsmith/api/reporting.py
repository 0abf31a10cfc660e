"""Which views a result's page has."""

from typing import Any

from topicsmith.api.topic_report import gather_topics
from topicsmith.api.views import HasTopics
from topicsmith.report.page import Page
from topicsmith.report.topics import topics_view


def model_report(
    model: HasTopics, documents: Any, title: str, excerpts: bool, by: str | None, **timing: Any
) -> Page:
    views = [topics_view(gather_topics(model, documents, excerpts, by, **timing))]
    return Page(title, *views)
