"""One judge of topics for every tool: document-completion perplexity."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

_ALPHA, _STEPS = 0.1, 50


def perplexity(topic_word, vocabulary: Sequence[str], held_out: list[list[str]]) -> float:
    """Estimate each document's shares from a random half of its known words; score the rest."""
    phi = np.asarray(topic_word, dtype=np.float64)
    phi = (phi / phi.sum(axis=1, keepdims=True)).T
    index = {word: number for number, word in enumerate(vocabulary)}
    pairs = [(d, index[word]) for d, doc in enumerate(held_out) for word in doc if word in index]
    docs, words = np.array(pairs).T
    seen = np.random.default_rng(0).random(len(docs)) < 0.5
    by_document = sparse.csr_array(
        (np.ones(seen.sum()), (docs[seen], np.arange(seen.sum()))), (len(held_out), seen.sum())
    )
    theta, rows = np.ones((len(held_out), phi.shape[1])), phi[words[seen]]
    for _ in range(_STEPS):
        beliefs = theta[docs[seen]] * rows
        theta = by_document @ (beliefs / beliefs.sum(axis=1, keepdims=True)) + _ALPHA
    theta /= theta.sum(axis=1, keepdims=True)
    return float(np.exp(-np.log((theta[docs[~seen]] * phi[words[~seen]]).sum(axis=1)).mean()))
