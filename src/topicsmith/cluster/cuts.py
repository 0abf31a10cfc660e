"""How many shards a corpus has, and where they start. Neither depends on the workers."""

from itertools import pairwise
from math import ceil, log2, sqrt

import numpy as np

from topicsmith.corpus.tokens import MAX_TOKENS, Offsets
from topicsmith.errors import TopicsmithError

_UNIT = 1_000_000  # tokens
_LARGEST_BY_DEFAULT, _LARGEST = 2**27, MAX_TOKENS // 4


def default_shards(n_tokens: int) -> int:
    """More shards use more machines, but each must handle a whole table in every round.

    So the number and the size grow alike: 8 for 50 million tokens, and 128 for 10 billion.
    """
    balanced = round(log2(sqrt(n_tokens / _UNIT)))
    return int(2 ** max(1, balanced, ceil(log2(n_tokens / _LARGEST_BY_DEFAULT))))


def marks(n_tokens: int, n_shards: int | None) -> Offsets:
    """The tokens at which all shards but the first would start, if documents could be split."""
    n_shards = min(n_shards or default_shards(n_tokens), n_tokens)
    if n_tokens > n_shards * _LARGEST:
        raise TopicsmithError(
            f"A shard may have {_LARGEST:,} tokens, so these {n_tokens:,} need at least "
            f"{-(-n_tokens // _LARGEST):,} shards (--shards)."
        )
    return np.array([n_tokens * n // n_shards for n in range(1, n_shards)], dtype=np.int64)


def next_documents(starts: Offsets, at: Offsets) -> list[tuple[int, int]]:
    """For each token: the first document that starts at or after it, and where that is."""
    rows = np.searchsorted(starts, at)
    return list(zip(rows.tolist(), starts[rows].tolist(), strict=True))


def runs(firsts: list[tuple[int, int]], n_documents: int, n_tokens: int) -> list[range]:
    """Each shard's documents. One that a long document would leave without words is dropped."""
    rows = {start: row for row, start in reversed(firsts) if 0 < start < n_tokens}
    return [range(*ends) for ends in pairwise([0, *sorted(rows.values()), n_documents])]
