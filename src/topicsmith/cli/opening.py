"""A saved model of the kind that a command needs."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import topicsmith as ts

if TYPE_CHECKING:
    from topicsmith.api.experts import ExpertSearch
    from topicsmith.api.topic_report import Reporting


def open_model(path: Path, kind: type, lack: str, models: str = "") -> Any:
    """Any other kind is refused with what it lacks, and the `models` that would do."""
    if not isinstance(model := ts.load(path), kind):
        remedy = f" Fit one with --model {models}." if models else ""
        raise ts.TopicsmithError(f"{path} holds a {type(model).__name__}, {lack}.{remedy}")
    return model


def open_topics(path: Path, threads: int | None = None) -> "Reporting":
    from topicsmith.api.topic_report import Reporting

    model: Reporting = open_model(path, Reporting, "which has no topics")
    return model if threads is None else model.set_params(n_jobs=threads)


def open_experts(path: Path) -> "ExpertSearch":
    from topicsmith.api.experts import ExpertSearch

    models = "author-topic or --model expert-tag-topic"
    return cast(ExpertSearch, open_model(path, ExpertSearch, "which has no authors", models))
