"""Documents as tokens, with whatever else is known about them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.counts import as_counts
from topicsmith.corpus.learning import HeldHere, Learnt, WordOptions, apply_words, learn_words
from topicsmith.corpus.pruning import Pruning
from topicsmith.corpus.series import as_entries, as_series, as_text, is_list
from topicsmith.corpus.stored import Column, StoredColumn, as_mapping, as_they_are, in_memory
from topicsmith.corpus.tokenizer import PRETOKENIZED, Tokenizer
from topicsmith.corpus.tokens import Tokens
from topicsmith.deferred import pl
from topicsmith.errors import DataError, did_you_mean, listing
from topicsmith.forks import fork_safe_class


@fork_safe_class
@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """One document per input row, in input order, including rows with no words.

    Make one with `topicsmith.read`, `from_texts`, `from_tokens` or `from_counts`.

    Attributes
    ----------
    unpruned : Tokens
        Every token. Models match these by word, so pruning never hides a word they know.
    kept : ndarray of bool
        Which words of `unpruned` are left after pruning.
    columns : dict of polars.Series
        Everything else: `id`, `title`, `authors`, `tags`, and other columns by their own names.
        From large input, each is read when first used.
    """

    unpruned: Tokens
    kept: NDArray[np.bool_]
    tokenizer: Tokenizer = PRETOKENIZED
    raw: Column | None = None  # `texts`, or where they can be read
    columns: Mapping[str, pl.Series] = field(default_factory=dict)
    date_order: str | None = None  # of dates such as 03/04/2024 in the columns

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[str | None] | StoredColumn,
        *,
        pretokenized: bool = False,
        language: str | None = "auto",
        stop_words: Iterable[str] = (),
        stem: bool = False,
        phrases: bool = False,
        min_df: float | None = None,
        max_df: float | None = None,
        max_words: int | None = None,
        rank_by: Literal["frequency", "tfidf"] = "frequency",
        **columns: Iterable[Any],
    ) -> Corpus:
        """Tokenise and prune raw texts.

        Parameters
        ----------
        pretokenized : bool
            Split on spaces, and filter nothing that the limits below do not ask for.
        language : str or None
            Whose function words to drop. "auto" tells from the texts; None drops none;
            "german,english" drops those of both.
        stop_words : iterable of str
            More words to drop.
        stem : bool
            Reduce words to their stems.
        phrases : bool
            Join frequent word pairs, as in `new_york`.
        min_df, max_df : int, float or None
            The fewest and most documents that a word may be in, as a number or a share.
            None chooses from the size of the corpus.
        max_words : int or None
            Keep only this many words: the best by `rank_by`, "frequency" or "tfidf".
        **columns
            One value or list per document, such as `id=`, `authors=` or `tags=`.
        """
        pruning = Pruning(min_df, max_df, max_words, rank_by)
        options = WordOptions(pretokenized, language, stop_words, stem, phrases, pruning)
        return cls._of(texts, partial(learn_words, options=options)).with_columns(columns)

    @classmethod
    def _of(cls, texts: Iterable[Any] | StoredColumn, find: Callable[..., Learnt]) -> Corpus:
        column = texts if isinstance(texts, StoredColumn) else as_series("text", texts)
        are_lists = isinstance(column.dtype, pl.List | pl.Array)
        if isinstance(column, pl.Series):
            column = column if are_lists else as_text(column)
            held, order = HeldHere([column]), None
        else:
            held, order = HeldHere(column.runs()), column.in_order()
        learnt = find(held, are_lists=are_lists)
        tokens = Tokens.concatenated(cast(list[Tokens], held.values), learnt.counts.words)
        tokens = tokens if order is None else tokens.take(order)
        return cls(tokens, learnt.kept, learnt.tokenizer, None if are_lists else column)

    @classmethod
    def from_tokens(cls, tokens: Iterable[Sequence[str]], **columns: Iterable[Any]) -> Corpus:
        """Take each document's list of tokens as given. Keywords add columns."""
        series = as_series("text", tokens)
        if len(series) and not is_list(series):
            raise DataError(
                "from_tokens takes a list of tokens per document; for text, use from_texts."
            )
        return cls._whole(Tokens.from_lists(as_entries(series))).with_columns(columns)

    @classmethod
    def from_counts(cls, matrix: Any, vocabulary: Any = None, **columns: Iterable[Any]) -> Corpus:
        """Take counts, documents by words, unpruned. Keywords add columns.

        Parameters
        ----------
        matrix
            A dense or sparse matrix, a frame with a column per word, or a gensim corpus.
        vocabulary
            The words in order, a gensim `Dictionary`, or a fitted `CountVectorizer`.
        """
        return cls._whole(Tokens.from_counts(*as_counts(matrix, vocabulary))).with_columns(columns)

    @classmethod
    def _whole(cls, tokens: Tokens) -> Corpus:
        return cls(tokens, np.ones(len(tokens.vocabulary), dtype=np.bool_))

    @classmethod
    def tokenized_by(cls, tokenizer: Tokenizer, texts: Iterable[Any] | StoredColumn) -> Corpus:
        """Tokenise texts by rules already chosen, unpruned."""
        return cls._of(texts, partial(apply_words, tokenizer=tokenizer))

    def with_columns(self, columns: Mapping[str, Iterable[Any] | None]) -> Corpus:
        """A corpus with these columns added, each holding one value or list per document."""
        added = {n: as_series(n, values) for n, values in columns.items() if values is not None}
        for name, series in added.items():
            if len(series) != len(self):
                raise DataError(f"`{name}` has {len(series):,} items for {len(self):,} documents.")
        extended = copy(self)  # unlike `replace`, this keeps the pruned tokens
        vars(extended)["columns"] = as_mapping(as_they_are(self.columns) | added)
        return extended

    @cached_property
    def texts(self) -> pl.Series | None:
        """The raw texts, if there were any. Those of large input are read again from its files."""
        return None if self.raw is None else as_text(in_memory(self.raw)).alias("text")

    @cached_property
    def tokens(self) -> Tokens:
        """The tokens left after pruning."""
        return self.unpruned.keep(self.kept)

    @property
    def vocabulary(self) -> list[str]:
        return self.tokens.vocabulary.to_list()

    @property
    def n_tokens(self) -> int:
        return len(self.tokens.ids)

    @property
    def shape(self) -> tuple[int, int]:
        """(documents, words)."""
        return len(self), int(self.kept.sum())

    def counts(self) -> Any:
        """The sparse matrix of counts, documents by words."""
        return self.tokens.counts()

    def token_lists(self) -> list[list[str]]:
        words = self.tokens.vocabulary.gather(self.tokens.ids).to_list()
        starts = self.tokens.starts.tolist()
        return [words[starts[d] : starts[d + 1]] for d in range(len(self))]

    def find_column(self, name: str) -> pl.Series | None:
        """The column of this name, in any letter case."""
        alike = (key for key in self.columns if key.casefold() == name.casefold())
        return self.columns.get(name if name in self.columns else next(alike, name))

    def column(self, name: str) -> pl.Series:
        if (series := self.find_column(name)) is None:
            raise DataError(self.lacks(name))
        return series

    def lacks(self, name: str) -> str:
        known = listing(["text", *self.columns])
        return (
            f"the corpus has no column `{name}`.{did_you_mean(name, self.columns)} It has: {known}."
        )

    def entries(self, column: str, tokenizer: Tokenizer, known: Sequence[str] = ()) -> Tokens:
        """A column other than the text, as tokens: a title's words, or a list's entries.

        An author or tag that is among the `known` is spelt as it is there.
        """
        series = self.column(column).alias(column)
        if column == "title" and not is_list(series):
            return tokenizer(as_text(series))
        return Tokens.from_lists(as_entries(series, known))

    def __len__(self) -> int:
        return len(self.unpruned)

    def __getitem__(self, rows: Any) -> Corpus:
        """The documents picked by a slice, a mask or row numbers, with the same vocabulary."""
        if isinstance(rows, slice):  # without a number for every row
            picked = np.arange(*rows.indices(len(self)))
        else:
            picked = np.atleast_1d(np.arange(len(self))[rows])
        columns = as_they_are(self.columns)
        return replace(
            self,
            unpruned=self.unpruned.take(picked),
            raw=None if self.raw is None else self.raw.gather(picked),
            columns=as_mapping({name: column.gather(picked) for name, column in columns.items()}),
        )

    def __repr__(self) -> str:
        n_docs, n_words = self.shape
        return f"Corpus({n_docs:,} documents, {self.n_tokens:,} tokens, {n_words:,} words)"
