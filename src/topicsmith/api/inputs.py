"""Whatever a user passes as documents, to a `Corpus`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np
from scipy import sparse

from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.pruning import Pruning
from topicsmith.corpus.read import is_frame, read
from topicsmith.corpus.tokenizer import Tokenizer
from topicsmith.errors import DataError


def training_corpus(documents: Any) -> Corpus:
    if isinstance(documents, Corpus):
        return documents
    _refuse_single_text(documents)
    if _is_count_matrix(documents):
        return Corpus.from_counts(documents)
    return read(documents) if is_frame(documents) else Corpus.from_texts(documents)


def new_corpus(documents: Any, tokenizer: Tokenizer, vocabulary: Sequence[str]) -> Corpus:
    """Documents for a fitted model: texts tokenised by its rules, counts matched by position."""
    if isinstance(documents, Corpus):
        as_given = tokenizer.pretokenized or documents.tokenizer.pretokenized
        if as_given or documents.texts is None or documents.tokenizer == tokenizer:
            return documents
        return Corpus.tokenized_by(tokenizer, documents.texts).with_columns(documents.columns)
    _refuse_single_text(documents)
    if _is_count_matrix(documents):
        if (n_columns := np.shape(documents)[-1]) != len(vocabulary):
            raise DataError(
                f"The matrix has {n_columns:,} columns, but the model has {len(vocabulary):,} "
                "words. To match by word instead, use Corpus.from_counts(matrix, vocabulary)."
            )
        return Corpus.from_counts(documents, vocabulary)
    if is_frame(documents):
        return read(documents, tokenizer=tokenizer)
    return Corpus.tokenized_by(tokenizer, documents)


def with_new_words(corpus: Corpus, tokenizer: Tokenizer, vocabulary: Sequence[str]) -> Corpus:
    """Keep the words that a model knows, and any others that a first fit would have kept."""
    words, admitted = corpus.unpruned.vocabulary, corpus.kept
    if admitted.all():
        admitted = Pruning().kept(corpus.unpruned, automatic=not tokenizer.pretokenized)[0]
    admitted = admitted & ~words.is_in(list(tokenizer.too_common)).to_numpy()
    return replace(corpus, kept=admitted | words.is_in(list(vocabulary)).to_numpy())


def _refuse_single_text(documents: Any) -> None:
    if isinstance(documents, str | os.PathLike):
        raise DataError(
            "Pass a list of texts, even for one. For a file, pass topicsmith.read(path)."
        )


def _is_count_matrix(documents: Any) -> bool:
    if isinstance(documents, list | tuple):
        first = documents[0] if documents else None
        rows = isinstance(first, list | tuple | np.ndarray) and len(first) > 0
        return rows and all(isinstance(cell, Number) for cell in documents[0])
    is_dense = isinstance(documents, np.ndarray) and documents.dtype.kind in "biuf"
    return is_dense or bool(sparse.issparse(documents))
