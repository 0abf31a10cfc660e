"""Documents as sets of words: `Tokens` in which a document's words are distinct and ascending."""

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.tokens import Tokens


def presence(tokens: Tokens) -> Tokens:
    """Each document's distinct words, in ascending order."""
    counts = tokens.counts()
    ids, starts = counts.indices.astype(np.int32), counts.indptr.astype(np.int64)
    return Tokens(ids, starts, tokens.vocabulary)


def stretch(tokens: Tokens, first: int, last: int) -> Tokens:
    """Documents `first` to `last`, sharing their words' memory."""
    starts = tokens.starts[first : last + 1]
    return Tokens(tokens.ids[starts[0] : starts[-1]], starts - starts[0], tokens.vocabulary)


def holds(present: Tokens, asked: Tokens) -> NDArray[np.bool_]:
    """For each word of `asked`, whether the same document of `present` has it."""
    keys, wanted = np.append(present.keys(), np.iinfo(np.int64).max), asked.keys()
    return np.asarray(keys[np.searchsorted(keys, wanted)] == wanted)
