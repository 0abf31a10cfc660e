"""How surprising each word of a document is, given the others, and so how strange the whole is.

Arrays have an entry for each distinct word of each document. A word's `surprise` is minus the log
of its chance of being present, and its `frequency` is how many training documents held it.
"""

import numpy as np

from topicsmith.corpus.tokens import Offsets, Tokens, blocks
from topicsmith.likelihood.scores import Floats

_HALF_TRUSTED = 20  # further documents that a word needs for its context to count by half
_ORDINARY_WORDS = 3
_CELLS_PER_BLOCK = 2**18


def rarity(frequency: Floats, n_docs: int) -> Floats:
    """The surprise of a word when nothing else is known. It is positive, and most if unknown."""
    return np.asarray(np.log((n_docs + 1) / (frequency + 0.5)))


def unexplained(
    documents: Offsets,
    repeats: Offsets,
    surprise: Floats,
    frequency: Floats,
    n_docs: int,
    frequencies: Floats,
) -> Floats:
    """Each word's part of a weighted mean of the rarity that the other words leave unexplained.

    What a model says of a rare word is mostly memory of the few documents that held it, which
    would clear those very documents, so it is discounted. A few ordinary words, drawn by the whole
    vocabulary's `frequencies`, join every mean, or the shortest documents would take both extremes.
    """
    alone, others = rarity(frequency, n_docs), np.maximum(frequency - 1, 0)
    left = alone - np.maximum(alone - surprise, 0) * others / (others + _HALF_TRUSTED)
    square, cube = (
        np.average(rarity(frequencies, n_docs) ** power, weights=frequencies) for power in (2, 3)
    )
    # Repeats shift weight among a document's words, but are no further evidence.
    evidence = np.bincount(documents, alone**2)[documents]
    drawn_in = (evidence * left + _ORDINARY_WORDS * cube) / (evidence + _ORDINARY_WORDS * square)
    weights = np.sqrt(repeats) * alone**2
    return np.asarray(drawn_in * weights / np.bincount(documents, weights)[documents])


def idf_weighted(documents: Offsets, surprise: Floats, frequency: Floats, n_docs: int) -> Floats:
    """Each word's part of equation 9.23 of Capdevila (2019), negated so that high is strange."""
    idf = np.log(n_docs / (1 + frequency))
    return np.asarray(surprise * idf / np.bincount(documents)[documents])


def chances_from_topics(
    tokens: Tokens, shares: Floats, word_topic: Floats, prior: Floats
) -> Floats:
    """For each distinct word, its chance as one more token of the document's other words' topics.

    `shares` were inferred from all the tokens, so each word's own use of the topics is taken out,
    and one token spread as `prior` stands in for it.
    """
    keys, repeats = np.unique(tokens.keys(), return_counts=True)
    chances, lengths = np.empty(len(keys)), tokens.lengths
    for first, last in blocks(np.arange(len(keys) + 1) * len(prior), _CELLS_PER_BLOCK):
        documents, words = np.divmod(keys[first:last], 2**32)
        theta, phi = shares[documents], word_topic[words]
        own = theta * phi + np.finfo(np.float64).tiny
        own = own / own.sum(axis=1, keepdims=True) * repeats[first:last, None]
        rest = np.maximum(theta * lengths[documents, None] - own, 0) + prior
        chances[first:last] = (rest * phi).sum(axis=1) / rest.sum(axis=1)
    return chances
