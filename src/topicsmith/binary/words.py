"""The words that describe a topic which is either on or off."""

from typing import Any

import numpy as np

from topicsmith.corpus.tokens import Offsets
from topicsmith.engine.priors import Floats


def xlogy(x: Any, y: Any) -> Any:
    """x log y, which is 0 where x is."""
    return x * np.log(np.where(x == 0, 1, y))


def distinctive(on: Floats, share: Floats, n_words: int) -> Offsets:
    """The best words by p log(p / share), where p is the chance of each when the topic is on.

    Words that the topic makes rarer are left out.
    """
    gains = xlogy(on, on / share).round(12)
    order = np.lexsort((-on, -gains))[:n_words]
    return np.compress(gains[order] >= 0, order)
