"""Frequent word pairs, joined as one token."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.tokens import Offsets, Tokens, numbering, offsets
from topicsmith.deferred import pl, sparse

Phrase = tuple[str, str]

_LEAST_COUNT = 5
_LEAST_NPMI = 0.5


def count_pairs(tokens: Tokens, usable: NDArray[np.bool_]) -> Any:
    """Words x words, sparse: how often one usable word directly follows another."""
    places, _ = _pairs(tokens, usable)
    cells = tokens.ids[places], tokens.ids[places + 1]
    return sparse.csr_array((np.ones(len(places), np.int32), cells), (len(usable), len(usable)))


def choose_phrases(pairs: Any, words: pl.Series, frequencies: Offsets) -> tuple[Phrase, ...]:
    """The pairs that occur far more often than chance would have it."""
    n_tokens = max(int(frequencies.sum()), 1)
    cells = np.flatnonzero(pairs.data >= _LEAST_COUNT)
    first, second = np.searchsorted(pairs.indptr, cells, side="right") - 1, pairs.indices[cells]
    alone, joint = frequencies / n_tokens, pairs.data[cells] / n_tokens
    npmi = np.log(joint / (alone[first] * alone[second])) / -np.log(joint)
    chosen = (npmi >= _LEAST_NPMI) & (first != second)
    return tuple(zip(words.gather(first[chosen]), words.gather(second[chosen]), strict=True))


def join_phrases(tokens: Tokens, phrases: Sequence[Phrase]) -> Tokens:
    """Replace each phrase by `first_second`; where two overlap, the earlier wins."""
    n_words = len(tokens.vocabulary)
    words = tokens.vocabulary.to_list()
    index = numbering(words)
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
