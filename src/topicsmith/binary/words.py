"""The words that describe a topic which is either on or off."""

from collections.abc import Callable

import numpy as np
from scipy.special import xlogy

from topicsmith.binary.presence import as_matrix, presence, summed
from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.engine.priors import Floats


def distinctive(on: Floats, share: Floats, n_words: int) -> Offsets:
    """The best words by p log(p / share), where p is the chance of each when the topic is on.

    Words that the topic makes rarer are left out.
    """
    gains = xlogy(on, on / share).round(12)
    order = np.lexsort((-on, -gains))[:n_words]
    return np.compress(gains[order] >= 0, order)


def profiles(
    posteriors: Callable[[Tokens], Floats], tokens: Tokens, n_jobs: int | None
) -> tuple[Floats, Floats]:
    """In these documents: how often each topic is on, and each word present when it is."""

    def count(block: Tokens) -> tuple[Floats, Floats]:
        topics = posteriors(block)
        return topics.sum(axis=0), as_matrix(presence(block), len(block.vocabulary)).T @ topics

    use, hits = summed(count, tokens, n_jobs)
    return use / len(tokens), hits / (use + 1e-300)
