"""Frequent word pairs, joined as one token."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsmith.corpus.tokens import Tokens, offsets

Phrase = tuple[str, str]

_LEAST_COUNT = 5
_LEAST_NPMI = 0.5


def find_phrases(tokens: Tokens, usable: NDArray[np.bool_]) -> tuple[Phrase, ...]:
    """Adjacent pairs of usable words that occur far more often than chance would have it."""
    n_words, n_tokens = len(tokens.vocabulary), len(tokens.ids)
    _, codes = _pairs(tokens, usable)
    codes, together = np.unique(codes, return_counts=True)
    first, second = np.divmod(codes, max(n_words, 1))
    alone = np.bincount(tokens.ids, minlength=n_words) / max(n_tokens, 1)
    joint = together / max(n_tokens, 1)
    npmi = np.log(joint / (alone[first] * alone[second])) / -np.log(joint)
    chosen = (together >= _LEAST_COUNT) & (npmi >= _LEAST_NPMI) & (first != second)
    words = tokens.vocabulary.to_list()
    return tuple((words[a], words[b]) for a, b in zip(first[chosen], second[chosen], strict=True))


def join_phrases(tokens: Tokens, phrases: Sequence[Phrase]) -> Tokens:
    """Replace each phrase by `first_second`; where two overlap, the earlier wins."""
    n_words = len(tokens.vocabulary)
    words = tokens.vocabulary.to_list()
    index = {word: w for w, word in enumerate(words)}
    known = [index[a] * n_words + index[b] for a, b in phrases if a in index and b in index]
    positions, codes = _pairs(tokens, np.ones(n_words, dtype=np.bool_))
    matching = np.isin(codes, known)
    positions, codes = positions[matching], codes[matching]
    # In a chain of overlapping matches, take the first, third and so on.
    opens_chain = np.diff(positions, prepend=-2) > 1
    chain_start = np.maximum.accumulate(np.where(opens_chain, positions, 0))
    taken = (positions - chain_start) % 2 == 0
    present, numbers = np.unique(codes[taken], return_inverse=True)
    ids = tokens.ids.copy()
    ids[positions[taken]] = n_words + numbers
    kept = np.ones(len(ids), dtype=np.bool_)
    kept[positions[taken] + 1] = False
    words += [f"{words[code // n_words]}_{words[code % n_words]}" for code in present.tolist()]
    starts = offsets(tokens.sum_by_document(kept))
    return Tokens(ids[kept], starts).respell(pl.Series(words, dtype=pl.String))


def _pairs(tokens: Tokens, usable: NDArray[np.bool_]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Where each adjacent pair within a document starts, and `first * n_words + second`."""
    ids = tokens.ids
    opens_document = np.zeros(len(ids) + 1, dtype=np.bool_)
    opens_document[tokens.starts] = True
    positions = np.flatnonzero(usable[ids[:-1]] & usable[ids[1:]] & ~opens_document[1:-1])
    return positions, ids[positions].astype(np.int64) * len(usable) + ids[positions + 1]
