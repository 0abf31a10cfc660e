"""Whatever a user passes as documents, to a `Corpus`."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.counts import as_counts, is_counts
from topicsmith.corpus.frames import is_frame
from topicsmith.corpus.pruning import Pruning
from topicsmith.corpus.read import check_options, read
from topicsmith.corpus.sources import Listing
from topicsmith.corpus.tokenizer import Tokenizer
from topicsmith.corpus.word_counts import WordCounts
from topicsmith.errors import DataError


class Files:
    """A file, glob or folder for a cluster's workers to read, with the options of `read`."""

    def __init__(self, path: str | os.PathLike[str], **options: Any) -> None:
        check_options(options)
        self.path, self.options = Path(path), options

    def listing(self) -> Listing:
        return Listing.of(self.path, self.options.get("format"))

    def read(self, tokenizer: Tokenizer | None = None, listed: Listing | None = None) -> Corpus:
        """In this process; by `tokenizer`, unless the options name one."""
        options: dict[str, Any] = {"tokenizer": tokenizer} | self.options
        return read(listed or self.path, **options)

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return f"Files({str(self.path)!r}{options})"


def training_corpus(documents: Any) -> Corpus:
    if isinstance(documents, Corpus):
        return documents
    _refuse_single_text(documents)
    return documents.read() if isinstance(documents, Files) else read(documents)


def new_corpus(documents: Any, tokenizer: Tokenizer, vocabulary: Sequence[str]) -> Corpus:
    """Documents for a fitted model: texts tokenised by its rules, counts matched by position."""
    if isinstance(documents, Corpus):
        as_given = tokenizer.pretokenized or documents.tokenizer.pretokenized
        if as_given or documents.raw is None or documents.tokenizer == tokenizer:
            return documents
        anew = Corpus.tokenized_by(tokenizer, documents.raw)
        return replace(anew, columns=documents.columns, date_order=documents.date_order)
    if isinstance(documents, Files):
        return documents.read(tokenizer)
    _refuse_single_text(documents)
    documents = list(documents) if isinstance(documents, Iterator) else documents
    if is_counts(documents):
        counts, words = as_counts(documents, unnamed=list(vocabulary))
        if (n_columns := np.shape(counts)[-1]) != len(words or ()):
            raise DataError(
                f"The matrix has {n_columns:,} columns, but the model has {len(vocabulary):,} "
                "words. To match by word instead, use Corpus.from_counts(matrix, vocabulary)."
            )
        return Corpus.from_counts(counts, words)
    if is_frame(documents):
        return read(documents, tokenizer=tokenizer)
    return Corpus.tokenized_by(tokenizer, documents)


def with_new_words(corpus: Corpus, tokenizer: Tokenizer, vocabulary: Sequence[str]) -> Corpus:
    """Keep the words that a model knows, and any others that a first fit would have kept."""
    words, admitted = corpus.unpruned.vocabulary, corpus.kept
    if admitted.all():
        admitted = Pruning().choose(WordCounts.of(corpus.unpruned), not tokenizer.pretokenized)[0]
    admitted = admitted & ~words.is_in(list(tokenizer.too_common)).to_numpy()
    return replace(corpus, kept=admitted | words.is_in(list(vocabulary)).to_numpy())


def as_list(given: Any) -> list[Any]:
    """One item, or several."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _refuse_single_text(documents: Any) -> None:
    if isinstance(documents, str | os.PathLike):
        raise DataError(
            "Pass a list of texts, even for one. For a file, pass topicsmith.read(path)."
        )
