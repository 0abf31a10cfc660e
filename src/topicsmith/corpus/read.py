"""`topicsmith.read`: any source of documents to a `Corpus`."""

import os
from collections.abc import Mapping
from inspect import signature
from pathlib import Path
from typing import Any

import polars as pl
from scipy import sparse

from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.files import Layout, read_table
from topicsmith.corpus.roles import KNOWN_NAMES, assign_roles
from topicsmith.corpus.series import as_series
from topicsmith.corpus.tokenizer import Tokenizer
from topicsmith.errors import TopicsmithError, did_you_mean
from topicsmith.notes import note

_TEXT_OPTIONS = set(signature(Corpus.from_texts).parameters) - {"texts", "columns"}


def read(
    source: Any,
    text: str | int | None = None,
    *,
    columns: Mapping[str, str | int] | None = None,
    header: bool = True,
    delimiter: str | None = None,
    sheet: str | None = None,
    tokenizer: Tokenizer | None = None,
    **options: Any,
) -> Corpus:
    """Read documents, one per row, dropping none.

    Parameters
    ----------
    source
        A path (CSV, TSV, JSON Lines or plain text, gzipped or not; Parquet; Excel; a folder of
        text files), a Polars or pandas frame, a list of texts or of token lists, or sparse counts.
    text, title, id, authors, tags, user, time, lat, lon : str or int
        The column for each role, by name or by number from 1. Obvious ones are found by name.
    columns : dict
        More roles, for a script that names others: `{"label": "rating"}`.
    header : bool
        False if a table's first row is a record.
    delimiter, sheet : str
        The separator of a text table, and the sheet of a workbook, where these are ambiguous.
    tokenizer : Tokenizer
        Rules to use instead of choosing new ones, such as a model's `tokenizer_`.
    **options
        Those of `Corpus.from_texts`: `language`, `stem`, `min_df` and so on.
    """
    known = _TEXT_OPTIONS | KNOWN_NAMES.keys()
    for name in options.keys() - known:
        raise TopicsmithError(f"read has no option `{name}`.{did_you_mean(name, known)}")
    if sparse.issparse(source):
        return Corpus.from_counts(source)
    given = {"text": text} | {role: options.pop(role) for role in KNOWN_NAMES if role in options}
    named = {role: name for role, name in given.items() if name is not None} | dict(columns or {})
    if is_path := isinstance(source, str | os.PathLike):
        layout = Layout(named, header, delimiter, sheet)
        table = read_table(Path(source).expanduser(), layout)
    else:
        table = _as_table(source)
    roles = assign_roles(table, named, str(source) if is_path else "the table")
    if is_path and table.width > 1:
        note("Columns: " + ", ".join(f"{role} = {name}" for role, name in roles.items()))
    others = {name: table[name] for name in table.columns if name != roles["text"]}
    texts = table[roles.pop("text")]
    corpus = (
        Corpus.tokenized_by(tokenizer, texts) if tokenizer else Corpus.from_texts(texts, **options)
    )
    return corpus.with_columns(others | {role: table[name] for role, name in roles.items()})


def is_frame(source: Any) -> bool:
    return isinstance(source, pl.DataFrame | pl.LazyFrame) or hasattr(source, "itertuples")


def _as_table(source: Any) -> pl.DataFrame:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy().collect()
    if is_frame(source):  # pandas, without needing PyArrow
        return pl.DataFrame([as_series(str(name), column) for name, column in source.items()])
    return as_series("text", source).to_frame()
