"""A column of documents as word numbers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.aside import aside
from topicsmith.corpus import token_kernels
from topicsmith.deferred import pl, sparse
from topicsmith.errors import DataError
from topicsmith.storage.sparse import Sparse

MAX_TOKENS = 2**31 - 1  # counts are 32-bit
MAX_DOCUMENT = 100_000_000  # tokens
BLOCK_TOKENS = 2**16
_TOKENS_PER_ITEM = 64  # as `aside` counts work: these kernels are quick

Ids = NDArray[np.int32]
Offsets = NDArray[np.int64]


@cache
def no_words() -> pl.Series:
    return pl.Series(dtype=pl.String)


@dataclass(frozen=True, eq=False)
class Tokens:
    """Document `d` is `ids[starts[d] : starts[d + 1]]`, each an index into `vocabulary`."""

    ids: Ids
    starts: Offsets
    vocabulary: pl.Series = field(default_factory=no_words)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def lengths(self) -> Offsets:
        return self.starts[1:] - self.starts[:-1]

    @classmethod
    def from_lists(cls, lists: pl.Series) -> Tokens:
        """From a series of lists of strings. Nulls and empty strings are not tokens."""
        return cls._sorted(*number_lists(lists))

    @classmethod
    def concatenated(cls, parts: list[Tokens], vocabulary: pl.Series) -> Tokens:
        """Empties `parts` as it goes, so that no token is held twice."""
        if len(parts) == 1:
            return cls(parts[0].ids, parts.pop().starts, vocabulary)
        refuse_large_corpus(n_tokens := sum(len(part.ids) for part in parts))
        ids, starts = np.empty(n_tokens, np.int32), np.zeros(sum(map(len, parts)) + 1, np.int64)
        last = len(starts) - 1
        while parts:
            part = parts.pop()
            n_tokens -= len(part.ids)
            ids[n_tokens : n_tokens + len(part.ids)] = part.ids
            starts[last - len(part) : last + 1] = part.starts + n_tokens
            last -= len(part)
        return cls(ids, starts, vocabulary)

    def respell(self, spellings: pl.Series) -> Tokens:
        """Give each word a new spelling, merging those that then agree."""
        numbers, distinct = number_items(spellings)
        return self._sorted(numbers[self.ids], self.starts, distinct)

    @classmethod
    def _sorted(cls, ids: Ids, starts: Offsets, distinct: pl.Series) -> Tokens:
        is_blank = distinct.str.len_bytes().fill_null(0) == 0
        order = distinct.arg_sort()[int(is_blank.sum()) :]  # null and "" sort first
        ranks = np.full(len(distinct), -1, dtype=np.int32)
        ranks[order.to_numpy()] = np.arange(len(order))
        return cls(ids, starts).renumber(ranks, distinct.gather(order))

    @classmethod
    def from_counts(cls, matrix: Any, vocabulary: Sequence[str] | None) -> Tokens:
        return aside(getattr(matrix, "size", 0), cls._from_counts, matrix, vocabulary)

    @classmethod
    def _from_counts(cls, matrix: Any, vocabulary: Sequence[str] | None) -> Tokens:
        try:
            counts = sparse.csr_array(matrix if sparse.issparse(matrix) else np.asarray(matrix))
            values = counts.data.astype(np.float64)
            _, n_words = counts.shape
        except (ValueError, TypeError) as error:
            raise DataError("Counts must be a matrix of numbers, documents by words.") from error
        if not np.all(np.isfinite(values) & (values >= 0) & (values == np.floor(values))):
            raise DataError(
                "Counts must be whole numbers, zero or more. Pass raw counts, not TF-IDF weights."
            )
        if values.sum() > MAX_TOKENS:
            raise DataError(f"These counts hold {values.sum():,.0f} tokens, over {MAX_TOKENS:,}.")
        words = column_words("The matrix", n_words, vocabulary)
        repeats = values.astype(np.int64)
        starts = offsets(repeats)[counts.indptr]
        refuse_long_documents(starts)
        ids = np.repeat(counts.indices.astype(np.int32), repeats)
        return cls(ids, starts, pl.Series(words, dtype=pl.String))

    def renumber(self, new_ids: NDArray[Any], vocabulary: pl.Series | None = None) -> Tokens:
        """Give word `w` the number `new_ids[w]`, dropping its tokens if that is negative."""
        ids, starts = np.empty(len(self.ids), np.int32), np.empty(len(self.starts), np.int64)
        numbers = new_ids.astype(np.int32, copy=False)
        ids.resize(self._apply(token_kernels.renumber, numbers, ids, starts), refcheck=False)
        return Tokens(ids, starts, no_words() if vocabulary is None else vocabulary)

    def expanded(self, words: Tokens) -> Tokens:
        """With each token replaced by the document of `words` that has its number."""
        ids, starts = np.empty(0, np.int32), np.empty(len(self.starts), np.int64)
        if n_tokens := self._apply(token_kernels.expand, words.ids, words.starts, ids, starts):
            refuse_large_corpus(n_tokens)
            ids = np.empty(n_tokens + 1, np.int32)
            self._apply(token_kernels.expand, words.ids, words.starts, ids, starts)
        return Tokens(ids[:n_tokens], starts, words.vocabulary)

    def _apply(self, kernel: Callable[..., Any], *arguments: Any) -> Any:
        return aside(len(self.ids) // _TOKENS_PER_ITEM, kernel, self.ids, self.starts, *arguments)

    def keep(self, wanted: NDArray[np.bool_]) -> Tokens:
        """Only the words for which `wanted` is true."""
        if wanted.all():
            return self
        vocabulary = self.vocabulary.filter(pl.Series(wanted))
        return self.renumber(np.where(wanted, wanted.cumsum() - 1, -1), vocabulary)

    def lookup(self, index: Mapping[str, int], unknown: int = -1) -> Ids:
        """Each word's number in another vocabulary."""
        words = self.vocabulary.to_list()
        return np.fromiter(map(index.get, words, repeat(unknown)), np.int32, len(words))

    def take(self, documents: NDArray[Any]) -> Tokens:
        lengths = self.starts[documents + 1] - self.starts[documents]
        ids = self.ids[ranges(self.starts[documents], lengths)]
        return Tokens(ids, offsets(lengths), self.vocabulary)

    def run(self, first: int, last: int) -> Tokens:
        """Documents `first` to `last - 1`, without copying their tokens."""
        if first == 0 and last == len(self.starts) - 1:
            return self
        starts = self.starts[first : last + 1]
        return Tokens(self.ids[starts[0] : starts[-1]], starts - starts[0], self.vocabulary)

    def keys(self) -> Offsets:
        """A number per token that sorts by document, then by word."""
        return np.repeat(np.arange(len(self)) << 32, self.lengths) | self.ids

    def sum_by_document(self, values: NDArray[Any]) -> Offsets:
        sums = np.zeros(len(self), dtype=np.int64)
        for first, last in blocks(self.starts):
            starts = self.starts[first : last + 1]
            running = offsets(values[starts[0] : starts[-1]])
            sums[first:last] = np.diff(running[starts - starts[0]])
        return sums

    def word_counts(self, n_words: int) -> Offsets:
        return self.frequencies(n_words)[0]

    def matrix(self, n_words: int | None = None, dtype: type = np.float64) -> Any:
        """Documents x words, sparse, with an entry of one for each token. It shares `ids`."""
        parts: Any = np.ones(len(self.ids), dtype=dtype), self.ids, self.starts.astype(np.int32)
        return sparse.csr_array(parts, shape=(len(self), n_words or len(self.vocabulary)))

    def bags(self, n_words: int | None = None) -> Sparse:
        """The counts, documents by words, with each document's words in ascending order."""
        bound = int(self.ids.max(initial=0)) + 1
        ids, repeats = np.empty(len(self.ids), np.int32), np.empty(len(self.ids), np.int32)
        starts, tallies = np.empty(len(self.starts), np.int64), np.zeros(bound, np.int32)
        bits = np.zeros(bound // 64 + bound // 4096 + 2, np.int64)
        n_found = self._apply(token_kernels.bag, tallies, bits, ids, repeats, starts)
        ids.resize(n_found, refcheck=False)
        repeats.resize(n_found, refcheck=False)
        return Sparse(repeats, ids, starts, (len(self), n_words or len(self.vocabulary)))

    def counts(self, n_words: int | None = None) -> Any:
        """The same as SciPy's matrix."""
        bags = self.bags(n_words)
        return replace(bags, indptr=bags.indptr.astype(np.int32)).matrix()

    def distinct(self) -> Tokens:
        """Each document's words once, in ascending order."""
        bags = self.bags()
        return Tokens(bags.indices, bags.indptr, self.vocabulary)

    def frequencies(self, n_words: int | None = None) -> tuple[Offsets, Offsets]:
        """For each word: how many tokens it has, and how many documents hold it."""
        tallies = np.zeros((len(self.vocabulary) if n_words is None else n_words, 3), np.int32)
        self._apply(token_kernels.count, tallies)
        return tallies[:, 0].astype(np.int64), tallies[:, 1].astype(np.int64)


def numbering(names: Iterable[str]) -> dict[str, int]:
    """Each name's place, from 0."""
    return {name: number for number, name in enumerate(names)}


def column_words(matrix: str, n_words: int, vocabulary: Sequence[str] | None) -> list[str]:
    """A word for each column of the matrix of this name: by default "0", "1" and so on."""
    words = [str(word) for word in (range(n_words) if vocabulary is None else vocabulary)]
    if len(words) != n_words or len(set(words)) != n_words:
        raise DataError(
            f"{matrix} has {n_words:,} columns, so needs that many different words; "
            f"the vocabulary has {len(words):,}, of which {len(set(words)):,} differ."
        )
    return words


def offsets(lengths: NDArray[Any]) -> Offsets:
    """Where each of several runs starts, and where the last ends."""
    starts = np.zeros(len(lengths) + 1, dtype=np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=starts[1:])
    return starts


def ranges(starts: NDArray[Any], lengths: NDArray[Any]) -> Offsets:
    """The ranges that begin at `starts` and have `lengths`, end to end."""
    positions = offsets(lengths)
    shifts: Offsets = np.repeat(starts - positions[:-1], lengths)
    return shifts + np.arange(len(shifts))


def blocks(starts: Offsets, size: int = BLOCK_TOKENS) -> Iterator[tuple[int, int]]:
    """Runs of documents of about `size` tokens, to keep temporary arrays small."""
    if starts[-1] <= size:
        return iter([(0, len(starts) - 1)])
    cuts = np.searchsorted(starts, np.arange(size, starts[-1], size))
    return pairwise(sorted({0, *cuts.tolist(), len(starts) - 1}))


def refuse_large_corpus(n_tokens: int) -> None:
    if n_tokens > MAX_TOKENS:
        raise DataError(f"A corpus may hold at most {MAX_TOKENS:,} tokens.")


def refuse_long_documents(starts: Offsets) -> None:
    if starts[-1] > MAX_DOCUMENT and (lengths := np.diff(starts)).max() > MAX_DOCUMENT:
        raise DataError(
            f"Document {lengths.argmax():,} has {lengths.max():,} tokens, and one may have at "
            f"most {MAX_DOCUMENT:,}. Split it."
        )


def number_lists(lists: pl.Series) -> tuple[Ids, Offsets, pl.Series]:
    """Flatten lists of strings to (ids, starts, the distinct strings in order of appearance)."""
    lengths = lists.list.len().fill_null(0)
    refuse_large_corpus(int(lengths.cast(pl.Int64).sum()))
    items = lists.explode(empty_as_null=False, keep_nulls=False).cast(pl.String)
    ids, distinct = aside(len(items), number_items, items)
    return ids, offsets(lengths.to_numpy()), distinct


def number_items(items: pl.Series) -> tuple[Ids, pl.Series]:
    """A number for each item, and the distinct items in order of appearance."""
    numbered = items.to_frame("item").with_row_index()
    first = numbered.select(pl.col("index").first().over("item")).to_series().to_numpy()
    debuts = np.flatnonzero(first == numbered["index"].to_numpy())
    id_at = np.empty(len(first), dtype=np.int32)
    id_at[debuts] = np.arange(len(debuts))
    return id_at[first], items.gather(debuts)
