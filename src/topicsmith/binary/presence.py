"""Documents as sets of words: `Tokens` in which a document's words are distinct and ascending."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.tokens import Tokens, blocks
from topicsmith.engine.workers import map_quietly, thread_count

_BLOCKS_PER_THREAD = 4  # whose results are held at once


def holds(present: Tokens, asked: Tokens) -> NDArray[np.bool_]:
    """For each word of `asked`, whether the same document of `present` has it."""
    keys, wanted = np.append(present.keys(), np.iinfo(np.int64).max), asked.keys()
    return np.asarray(keys[np.searchsorted(keys, wanted)] == wanted)


def transposed(present: Tokens, n_words: int) -> Tokens:
    """For each word, the documents that hold it."""
    by_word = present.matrix(n_words, np.bool_).tocsc()
    return Tokens(by_word.indices.astype(np.int32), by_word.indptr.astype(np.int64))


def summed(
    work: Callable[[Tokens], Sequence[Any]], tokens: Tokens, n_jobs: int | None
) -> list[Any]:
    """The sums of what `work` gives for blocks of documents, in one order on any threads."""
    stretches = list(blocks(tokens.starts))
    totals: list[list[Any]] = []
    at_once = _BLOCKS_PER_THREAD * thread_count(n_jobs, len(stretches))
    for first in range(0, len(stretches), at_once):
        some = stretches[first : first + at_once]
        found = map_quietly(lambda a, b: work(tokens.run(a, b)), some, n_jobs)
        totals = [[sum(parts) for parts in zip(*totals, *found, strict=True)]]
    return totals[0]
