"""Documents as their distinct words, and a block of them as the kernels take it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.tokens import Offsets, Tokens, offsets, ranges
from topicsmith.likelihood.running import Stop
from topicsmith.likelihood.scores import Floats


@dataclass(frozen=True, eq=False)
class Bags:
    """Document d has `counts[i]` of `words[i]`, for i from `starts[d]` up to `starts[d + 1]`."""

    words: Offsets
    counts: Offsets
    starts: Offsets

    @classmethod
    def of(cls, documents: Tokens, binary: bool = False) -> "Bags":
        keys, counts = np.unique(documents.keys(), return_counts=True)
        starts = offsets(np.bincount(keys >> 32, minlength=len(documents)))
        return cls(keys & (2**32 - 1), np.ones_like(counts) if binary else counts, starts)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def owners(self) -> Offsets:
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    @cached_property
    def lengths(self) -> Floats:
        return self.total(self.counts)

    def total(self, values: NDArray[Any]) -> Floats:
        """Each document's sum of a value for each of its distinct words."""
        return np.bincount(self.owners, values, len(self)).astype(np.float64)

    def tokens(self) -> tuple[Offsets, Offsets]:
        """Every token's word, and where each document's tokens start."""
        return np.repeat(self.words, self.counts), offsets(self.lengths)

    def take(self, rows: NDArray[Any]) -> "Bags":
        sizes = self.starts[rows + 1] - self.starts[rows]
        cells = ranges(self.starts[rows], sizes)
        return Bags(self.words[cells], self.counts[cells], offsets(sizes))


@dataclass(frozen=True, eq=False)
class Block:
    """Some documents, none empty, and all that their sum over topics depends on.

    For counts that sum is, over the topics z of all tokens, sum prod_i a[z_i, w_i] prod_k r_k^(n_k)
    with a rising power. For presence it also runs over how many tokens each word has, one or more,
    and each term is divided by the factorials of those numbers.
    """

    bags: Bags
    rates: Floats  # a: words x topics, for the block's own numbering of its words
    r: Floats
    rests: Floats  # for presence, documents x topics: 1 - sum_w a_kw; otherwise empty
    keys: NDArray[np.int64]
    stop: Stop

    @property
    def mixing(self) -> bool:
        """Under a sparser prior, replicates can all settle on the same wrong topics, and agree."""
        return bool(self.r.sum() >= 0.01 or len(self.r) == 1)
