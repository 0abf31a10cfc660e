"""Counts and vocabularies as gensim, scikit-learn and pandas hold them, to a matrix and words."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain
from numbers import Integral, Number
from typing import Any

import numpy as np

from topicsmith.corpus.roles import is_known, plain
from topicsmith.corpus.tokens import offsets
from topicsmith.deferred import pl, sparse
from topicsmith.errors import DataError
from topicsmith.storage.sparse import is_scipy_matrix

# Documents and words that never occur cost memory but take no room in the input.
_MOST_UNSEEN = 2**21


def is_counts(source: Any) -> bool:
    """Is this a matrix, a frame of numbers with a column per word, or a gensim corpus?"""
    if is_scipy_matrix(source):
        return True
    if isinstance(source, np.ndarray) and source.dtype != object:
        return source.dtype.kind in "biuf"
    if isinstance(source, pl.DataFrame):
        return _are_words(source.columns) and all(kind.is_numeric() for kind in source.dtypes)
    if hasattr(source, "itertuples"):
        return _are_words(source.columns) and all(kind.kind in "biuf" for kind in source.dtypes)
    if is_rows_of_numbers(source):
        return all(_is_row(row) and len(row) == len(source[0]) for row in source)  # or token ids
    return _is_gensim_corpus(source)


def is_rows_of_numbers(source: Any) -> bool:
    return isinstance(source, list | tuple) and bool(source) and _holds_numbers(source[0])


def as_counts(
    source: Any, vocabulary: Any = None, unnamed: list[str] | None = None
) -> tuple[Any, list[str] | None]:
    """A matrix, documents by words, and its words: those given, its own, or else `unnamed`."""
    source = list(source) if isinstance(source, Iterator) else source
    words = _own_words(source) if vocabulary is None else word_list(vocabulary)
    words = unnamed if words is None else words
    if hasattr(source, "itertuples") and is_counts(source):  # nullable columns would be objects
        source = source.to_numpy(np.float64, na_value=np.nan)
    return (_from_pairs(source, words) if _is_gensim_corpus(source) else source), words


def word_list(vocabulary: Any) -> list[str]:
    """From a list, a fitted vectoriser, or a mapping either way between words and numbers."""
    if hasattr(vocabulary, "get_feature_names_out"):
        vocabulary = vocabulary.get_feature_names_out()
    if isinstance(vocabulary, str | bytes) or not isinstance(vocabulary, Iterable):
        raise DataError(
            "A vocabulary is a list of words, a gensim Dictionary or a fitted CountVectorizer, "
            f"not {type(vocabulary).__name__}."
        )
    if isinstance(vocabulary, Mapping):
        pairs = list(vocabulary.items())
        if all(isinstance(number, Integral) for _, number in pairs):
            pairs = [(number, word) for word, number in pairs]
        elif set(vocabulary) != set(range(len(pairs))):
            raise DataError("The vocabulary must number its words from 0, with no gaps.")
        vocabulary = [word for _, word in sorted(pairs, key=lambda pair: pair[0])]
    return [w.decode(errors="replace") if isinstance(w, bytes) else str(w) for w in vocabulary]


def check_claim(label: str, what: str, claimed: float, n_entries: int) -> None:
    """Refuse a size that is out of all proportion to the entries that are there."""
    if claimed > _MOST_UNSEEN + 10 * n_entries:
        raise DataError(
            f"{label} would have {claimed:,.0f} {what} for only {n_entries:,} counts. "
            f"Number the {what} consecutively."
        )


def from_entries(label: str, entries: Any, lengths: Any, words: list[str] | None) -> Any:
    """The matrix whose rows hold `lengths` of the (word number, count) `entries` in turn."""
    ids, counts = entries.T
    if len(wrong := ids[(ids < 0) | (ids != np.floor(ids))]):
        raise DataError(f"{label} has the word number {wrong[0]:g}; words are numbered from 0.")
    n_words = ids.max(initial=-1) + 1
    if words is None:
        check_claim(label, "words", n_words, len(ids))
    elif n_words > len(words):
        raise DataError(
            f"{label} has the word number {n_words - 1:,.0f}, but the vocabulary has only "
            f"{len(words):,} words, numbered from 0."
        )
    shape = len(lengths), int(n_words) if words is None else len(words)
    return sparse.csr_array((counts, ids.astype(np.int64), offsets(lengths)), shape=shape)


def _are_words(columns: Collection[Any]) -> bool:
    """Rather than `id`, `text` and the like, whose values happen to be numbers or missing."""
    return len(columns) > 1 and not (all(map(is_known, columns)) and "text" in map(plain, columns))


def _is_row(row: Any) -> bool:
    return isinstance(row, list | tuple | np.ndarray) and len(row) > 0


def _holds_numbers(row: Any) -> bool:
    return _is_row(row) and all(isinstance(cell, Number) for cell in row)


def _is_gensim_corpus(source: Any) -> bool:
    """Documents that are lists of (word number, count). An iterator cannot be looked into."""
    if isinstance(source, Iterator) or not isinstance(source, Iterable):
        return False
    for document in source:
        if not isinstance(document, list | tuple):
            return False
        if document:
            return _holds_numbers(document[0]) and len(document[0]) == 2
    return False


def _own_words(source: Any) -> list[str] | None:
    if isinstance(source, pl.DataFrame) or hasattr(source, "itertuples"):
        named = all(isinstance(name, str) for name in source.columns)
        return list(source.columns) if named else None
    if type(source).__module__.startswith("gensim."):
        own = getattr(source, "id2word", None) or getattr(source, "dictionary", None)
        return word_list(own) if isinstance(own, Mapping) else None
    return None


def _from_pairs(documents: Any, words: list[str] | None) -> Any:
    lengths: list[int] = []

    def measured(document: Any) -> Any:
        lengths.append(len(document))
        return document

    try:
        entries = np.fromiter(chain.from_iterable(map(measured, documents)), (np.float64, 2))
    except (TypeError, ValueError) as error:
        raise DataError("Each document must be a list of (word number, count) pairs.") from error
    return from_entries("The corpus", entries, np.array(lengths, dtype=np.int64), words)
