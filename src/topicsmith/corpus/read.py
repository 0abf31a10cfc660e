"""`topicsmith.read`: any source of documents to a `Corpus`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from inspect import signature
from typing import Any

from topicsmith.corpus.bags import given_words, read_bag
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.counts import is_counts, is_rows_of_numbers
from topicsmith.corpus.files import Layout
from topicsmith.corpus.formats import BAGS
from topicsmith.corpus.frames import as_table, is_frame
from topicsmith.corpus.learning import WordOptions
from topicsmith.corpus.parts import Part, tables
from topicsmith.corpus.pruning import Pruning
from topicsmith.corpus.roles import KNOWN_NAMES, Named, assign_roles
from topicsmith.corpus.sources import Listing, announce
from topicsmith.corpus.stop_words import function_words, named_languages
from topicsmith.corpus.stored import Column, StoredColumn, as_mapping
from topicsmith.corpus.tokenizer import Tokenizer
from topicsmith.corpus.word_counts import WordCounts
from topicsmith.deferred import pl
from topicsmith.errors import TopicsmithError, did_you_mean, listing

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
    date_order: str | None = None,
    tokenizer: Tokenizer | None = None,
    **options: Any,
) -> Corpus:
    """Read documents, one per row, dropping none.

    Parameters
    ----------
    source
        A path (CSV, TSV, JSON, plain text or a file of counts, gzipped or not; Parquet; Excel; a
        folder or glob of tables or of text files), a Polars or pandas frame, a list of texts or
        of token lists, a matrix of counts, or a gensim corpus.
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
    date_order : "dmy" or "mdy"
        Whether days or months come first in dates like 03/04/2024, if none of them tells.
    tokenizer : Tokenizer
        Rules to use instead of choosing new ones, such as a model's `tokenizer_`.
    **options
        Those of `Corpus.from_texts`: `language`, `stem`, `min_df` and so on.
    """
    check_options(options)
    given = {role: options.pop(role) for role in KNOWN_NAMES if role in options}
    named = _named({"text": text} | given, columns)
    source = list(source) if isinstance(source, Iterator) else source
    # Lists of numbers are token lists, even if all are as long, unless words come with them.
    are_tokens = vocabulary is None and is_rows_of_numbers(source)
    listed, layout = None, Layout(named, header, delimiter, sheet, format, date_order)
    if isinstance(source, str | os.PathLike | Listing):
        listed = source if isinstance(source, Listing) else Listing.of(source, format)
        if kind := listed.bag_format(format):
            return _counted(*read_bag(listed.paths[0], kind, vocabulary), named, options)
    elif is_counts(source) and not (named and is_frame(source)) and not are_tokens:
        return _counted(source, vocabulary, named, options)
    if vocabulary is not None:
        raise TopicsmithError(
            "A vocabulary (--vocabulary) names the words of counts, and these are texts. For a "
            f"file of counts, pass --format with one of: {listing(BAGS)}."
        )
    if listed and not listed.is_small:
        return read_parts(listed.parts(layout), tokenizer, **options)
    if listed and listed.folder is None and len(listed.paths) > 1:
        parts = listed.parts(layout)
        table, roles = pl.concat(tables(parts)), parts[0].roles
    else:
        table = listed.whole_table(layout) if listed else as_table(source)
        roles = assign_roles(table, named, listed.label if listed else "the table")
        if listed:
            announce(roles, table.width)
    return _corpus(table.to_dict(), roles, layout, tokenizer, options)


def check_options(options: Mapping[str, Any]) -> None:
    own = signature(read).parameters.keys() - {"source", "options"}
    for name in options.keys() - (known := own | _TEXT_OPTIONS | KNOWN_NAMES.keys()):
        raise TopicsmithError(f"read has no option `{name}`.{did_you_mean(name, known)}")


def text_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `read`'s options that choose the words."""
    return {name: value for name, value in options.items() if name in _TEXT_OPTIONS}


def large_parts(
    listed: Listing,
    survey: Callable[[Listing, Layout], list[Part]] = Listing.parts,
    /,
    **options: Any,
) -> list[Part] | None:
    """The parts of texts that `read`, with these options, would not hold in memory; else None.

    `read` then takes the same listing, so that no folder is searched twice.
    """
    is_bag = listed.bag_format(options.get("format")) or options.get("vocabulary") is not None
    if is_bag or listed.is_small:
        return None
    named = _named({role: options.get(role) for role in KNOWN_NAMES}, options.get("columns"))
    said = {f.name: options[f.name] for f in fields(Layout) if f.name in options}
    return survey(listed, Layout(named, **said))


def _named(given: Mapping[str, str | int | None], more: Named | None) -> Named:
    return {role: name for role, name in given.items() if name is not None} | dict(more or {})


def read_parts(parts: Sequence[Part], tokenizer: Tokenizer | None, **options: Any) -> Corpus:
    """One corpus, with nothing in memory but its tokens."""
    stored = {name: StoredColumn(parts, name) for name in parts[0].shared}
    return _corpus(stored, parts[0].roles, parts[0].layout, tokenizer, options)


def read_each(parts: Sequence[Part], tokenizer: Tokenizer) -> Iterator[Corpus]:
    """A corpus for each part in turn, with its texts and the columns that have a role in memory."""
    roles = parts[0].roles
    for part, table in zip(parts, tables(parts, list(dict.fromkeys(roles.values()))), strict=True):
        stored = {name: StoredColumn([part], name) for name in part.shared}
        yield _corpus(stored | table.to_dict(), roles, part.layout, tokenizer, {})


def _corpus(
    columns: Mapping[str, Column],
    roles: Mapping[str, str],
    layout: Layout,
    tokenizer: Tokenizer | None,
    options: Mapping[str, Any],
) -> Corpus:
    texts = columns[roles["text"]]
    corpus = (
        Corpus.tokenized_by(tokenizer, texts) if tokenizer else Corpus.from_texts(texts, **options)
    )
    return with_roles(corpus, columns, roles, layout)


def with_roles(
    corpus: Corpus, columns: Mapping[str, Column], roles: Mapping[str, str], layout: Layout
) -> Corpus:
    """With the table's other columns: by their own names, and by their roles."""
    others = {name: column for name, column in columns.items() if name != roles["text"]}
    for role, name in roles.items():
        if role != "text":
            column = columns[name]
            others[role] = column.alias(role) if isinstance(column, pl.Series) else column
    return replace(corpus, columns=as_mapping(others), date_order=layout.date_order)


def _counted(counts: Any, vocabulary: Any, named: Named, options: Mapping[str, Any]) -> Corpus:
    """Counts are pruned only as asked."""
    if named:
        raise TopicsmithError(
            f"Counts have no columns, so none can be the {listing(named)}. In Python, add them "
            "with corpus.with_columns."
        )
    if options.get("stem") or options.get("phrases"):
        raise TopicsmithError("Stemming and phrases need raw text, not counts.")
    corpus = Corpus.from_counts(counts, given_words(vocabulary))
    pruning = WordOptions.of(**options).pruning
    stop_words = options.get("stop_words", ())
    dropped = {stop_words} if isinstance(stop_words, str) else set(stop_words)
    dropped = dropped.union(*map(function_words, named_languages(options.get("language")) or ()))
    wanted = ~corpus.unpruned.vocabulary.is_in(list(dropped)).to_numpy()
    count = WordCounts.of if pruning != Pruning() else WordCounts.uncounted
    kept, too_common = pruning.choose(count(corpus.unpruned.keep(wanted)), False)
    wanted[wanted] = kept
    return replace(corpus, kept=wanted, tokenizer=replace(corpus.tokenizer, too_common=too_common))
