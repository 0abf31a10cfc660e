"""`topicsmith.read`: any source of documents to a `Corpus`."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from inspect import signature
from pathlib import Path
from typing import Any

from topicsmith.corpus.bags import read_bag, read_vocabulary
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.counts import is_counts
from topicsmith.corpus.files import Layout, read_table
from topicsmith.corpus.formats import BAGS, format_of
from topicsmith.corpus.frames import as_table, is_frame
from topicsmith.corpus.pruning import Pruning
from topicsmith.corpus.roles import KNOWN_NAMES, Named, assign_roles
from topicsmith.corpus.stop_words import function_words, named_languages
from topicsmith.corpus.tokenizer import Tokenizer
from topicsmith.errors import TopicsmithError, did_you_mean, listing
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
    format: str | None = None,
    vocabulary: Any = None,
    tokenizer: Tokenizer | None = None,
    **options: Any,
) -> Corpus:
    """Read documents, one per row, dropping none.

    Parameters
    ----------
    source
        A path (CSV, TSV, JSON, plain text or a file of counts, gzipped or not; Parquet; Excel; a
        folder of text files), a Polars or pandas frame, a list of texts or of token lists, a
        matrix of counts, or a gensim corpus.
    text, title, id, authors, tags, user, time, lat, lon : str or int
        The column for each role, by name or by number from 1. Obvious ones are found by name.
    columns : dict
        More roles, for a script that names others: `{"label": "rating"}`.
    header : bool
        False if a table's first row is a record.
    delimiter, sheet : str
        The separator of a text table, and the sheet of a workbook, where these are ambiguous.
    format : str
        What a file holds, if its name does not tell: "csv", "tsv", "excel", "parquet", "jsonl",
        "json", "lines", "mallet", "uci", "lda-c" or "matrix-market".
    vocabulary
        The words of counts: a file with one per line, a list, a gensim `Dictionary`, or a fitted
        `CountVectorizer`.
    tokenizer : Tokenizer
        Rules to use instead of choosing new ones, such as a model's `tokenizer_`.
    **options
        Those of `Corpus.from_texts`: `language`, `stem`, `min_df` and so on.
    """
    known = _TEXT_OPTIONS | KNOWN_NAMES.keys()
    for name in options.keys() - known:
        raise TopicsmithError(f"read has no option `{name}`.{did_you_mean(name, known)}")
    given = {"text": text} | {role: options.pop(role) for role in KNOWN_NAMES if role in options}
    named = {role: name for role, name in given.items() if name is not None} | dict(columns or {})
    source = list(source) if isinstance(source, Iterator) else source
    if is_path := isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if path.is_file() and (kind := format_of(path, format)) in BAGS:
            return _counted(*read_bag(path, kind, vocabulary), named, options)
        table = read_table(path, Layout(named, header, delimiter, sheet, format))
    elif is_counts(source) and not (named and is_frame(source)):
        return _counted(source, vocabulary, named, options)
    else:
        table = as_table(source)
    if vocabulary is not None:
        raise TopicsmithError(
            "A vocabulary (--vocabulary) names the words of counts, and these are texts. For a "
            f"file of counts, pass --format with one of: {listing(BAGS)}."
        )
    roles = assign_roles(table, named, str(source) if is_path else "the table")
    if is_path and table.width > 1:
        note("Columns: " + ", ".join(f"{role} = {name}" for role, name in roles.items()))
    others = {name: table[name] for name in table.columns if name != roles["text"]}
    texts = table[roles.pop("text")]
    corpus = (
        Corpus.tokenized_by(tokenizer, texts) if tokenizer else Corpus.from_texts(texts, **options)
    )
    return corpus.with_columns(others | {role: table[name] for role, name in roles.items()})


def _counted(counts: Any, vocabulary: Any, named: Named, options: Mapping[str, Any]) -> Corpus:
    """Counts are pruned only as asked."""
    if named:
        raise TopicsmithError(
            f"Counts have no columns, so none can be the {listing(named)}. In Python, add them "
            "with corpus.with_columns."
        )
    if options.get("stem") or options.get("phrases"):
        raise TopicsmithError("Stemming and phrases need raw text, not counts.")
    if isinstance(vocabulary, str | os.PathLike):
        vocabulary = read_vocabulary(Path(vocabulary).expanduser())
    corpus = Corpus.from_counts(counts, vocabulary)
    limits = {f.name: options[f.name] for f in fields(Pruning) if f.name in options}
    stop_words = options.get("stop_words", ())
    dropped = {stop_words} if isinstance(stop_words, str) else set(stop_words)
    dropped = dropped.union(*map(function_words, named_languages(options.get("language")) or ()))
    wanted = ~corpus.unpruned.vocabulary.is_in(list(dropped)).to_numpy()
    kept, too_common = Pruning(**limits).kept(corpus.unpruned.keep(wanted), automatic=False)
    wanted[wanted] = kept
    return replace(corpus, kept=wanted, tokenizer=replace(corpus.tokenizer, too_common=too_common))
