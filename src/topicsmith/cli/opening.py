"""A saved model, and documents for it, as commands open them."""

from os.path import realpath
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import topicsmith as ts
from topicsmith.cli.options import Columns, refuse_overwriting

if TYPE_CHECKING:
    from topicsmith.api.base import TextModel
    from topicsmith.api.experts import ExpertSearch
    from topicsmith.api.views import HasTopics
    from topicsmith.corpus.tokenizer import Tokenizer

Pretokenized = Annotated[
    bool,
    Parameter(help="Split on spaces, instead of tokenising as the model's own documents were."),
]
AlsoTo = Annotated[
    Path | None, Parameter(help="Also write the table to this .csv, .parquet or .jsonl file.")
]
NoDocuments = Annotated[
    bool, Parameter(help="Leave every document's text and title out of the page.")
]
Report = Annotated[Path | None, Parameter(help="Also write a page to explore, as this .html file.")]


def open_topics(path: Path, threads: int | None = None) -> "HasTopics":
    from topicsmith.api.views import HasTopics

    model = ts.load(path)
    if not isinstance(model, HasTopics):
        raise ts.TopicsmithError(f"{path} holds a {type(model).__name__}, which has no topics.")
    return model if threads is None else model.set_params(n_jobs=threads)


def open_experts(path: Path) -> "ExpertSearch":
    from topicsmith.api.experts import ExpertSearch

    if not isinstance(model := ts.load(path), ExpertSearch):
        raise ts.TopicsmithError(
            f"{path} holds a {type(model).__name__}, which has no authors. "
            "Fit one with --model author-topic or --model expert-tag-topic."
        )
    return model


def read_for(model: "TextModel", data: Path, pretokenized: bool, columns: Columns) -> "ts.Corpus":
    return ts.read(data, tokenizer=tokenizer_for(model, pretokenized), **columns.for_read())


def tokenizer_for(model: "TextModel", pretokenized: bool) -> "Tokenizer":
    from topicsmith.corpus.tokenizer import PRETOKENIZED

    return PRETOKENIZED if pretokenized else model.tokenizer_


def check_page(page: Path | None, *others: Path | str | None) -> None:
    """Refuse a page that could not be written, or would replace another of the command's files."""
    if page is None:
        return
    from topicsmith.report.page import check_page_path

    if any(realpath(page) == realpath(other) for other in others if other):
        raise ts.TopicsmithError(f"{page} is also an input or output. Choose another for the page.")
    refuse_overwriting(page, *others)
    check_page_path(page)


def check_out(out: Path | None, *inputs: Path | str | None) -> None:
    """Refuse a table that could not be written, before any work is done."""
    from topicsmith.storage.tables import check_table_path

    if out is not None:
        refuse_overwriting(out, *inputs)
        check_table_path(out)
