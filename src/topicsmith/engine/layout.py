"""The order in which the sampler meets documents and tokens. It depends on the corpus alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from topicsmith.corpus.tokens import Ids, Offsets, Tokens, blocks, offsets, ranges
from topicsmith.numerics.masks import MASK_BITS

LEAST_BATCHES = 32
PADDING = MASK_BITS  # kernels read this far past the last token
_TOKENS_PER_BATCH = 2**17
_DOCUMENTS_PER_BATCH = 256


@dataclass(frozen=True, eq=False)
class Layout:
    """Batch `b` is documents `order[batches[b] : batches[b + 1]]`."""

    order: Offsets
    batches: Offsets

    @classmethod
    def shuffled(cls, lengths: Offsets) -> "Layout":
        """Deal documents to batches at random, and sort each batch by falling length."""
        n_docs = len(lengths)
        wanted = min(int(lengths.sum()) // _TOKENS_PER_BATCH, n_docs // _DOCUMENTS_PER_BATCH)
        n_batches = min(n_docs, max(LEAST_BATCHES, wanted))
        batch = np.random.default_rng(0).permutation(n_docs) * n_batches // n_docs
        return cls(np.lexsort((-lengths, batch)), offsets(np.bincount(batch)))

    def starts(self, tokens: Tokens) -> Offsets:
        return offsets(tokens.lengths[self.order])

    def arranged_ids(self, tokens: Tokens, by_word: bool) -> Ids:
        """The documents in this order; if `by_word`, each with its tokens sorted."""
        ids = np.zeros(len(tokens.ids) + PADDING, dtype=np.int32)
        for stretch, _, block in self._blocks(tokens):
            ids[stretch] = np.sort(block.keys()) & 0xFFFFFFFF if by_word else block.ids
        return ids

    def input_positions(self, tokens: Tokens, by_word: bool) -> Iterator[tuple[slice, Offsets]]:
        """Stretches of `arranged_ids`, each with where its tokens stood in the input."""
        for stretch, positions, block in self._blocks(tokens):
            yield (
                stretch,
                positions[np.argsort(block.keys(), kind="stable")] if by_word else positions,
            )

    def _blocks(self, tokens: Tokens) -> Iterator[tuple[slice, Offsets, Tokens]]:
        starts = self.starts(tokens)
        for first, last in blocks(starts):
            own = starts[first : last + 1]
            positions = ranges(tokens.starts[self.order[first:last]], np.diff(own))
            yield slice(own[0], own[-1]), positions, Tokens(tokens.ids[positions], own - own[0])
