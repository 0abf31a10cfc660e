"""Suggesting tags from a document's topics."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.deferred import pl
from topicsmith.experts.community import Terms
from topicsmith.experts.tables import Table

_CELLS_PER_BLOCK = 2**21


def likeliest_tags(
    tags: Terms,
    share_blocks: Iterable[tuple[slice, NDArray[Any]]],
    given: Table,
    has_words: NDArray[np.bool_],
    top: int,
) -> dict[str, pl.Series]:
    """The columns `tag_1`, `probability_1` and so on, without the tags that were `given`."""
    n_tags, top = len(tags.names), min(top, len(tags.names))
    had, step = given.under(tags.numbers).matrix(), max(_CELLS_PER_BLOCK // n_tags, 1)
    best, chance = np.zeros((len(has_words), top), dtype=np.int64), np.zeros((len(has_words), top))
    for block, shares in share_blocks:
        for first in range(0, len(shares), step):
            chances = shares[first : first + step] @ tags.chances.T
            rows = slice(block.start + first, block.start + first + len(chances))
            chances[had[rows].nonzero()] = 0
            for place in range(top):
                best[rows, place] = chances.argmax(axis=1)
                cells = np.arange(len(chances)), best[rows, place]
                chance[rows, place], chances[cells] = chances[cells], 0
    names, columns = pl.Series(tags.names, dtype=pl.String), {}
    for place in range(top):
        lacking = np.flatnonzero(~has_words | (chance[:, place] == 0))
        columns[f"tag_{place + 1}"] = names.gather(best[:, place]).scatter(lacking, None)
        columns[f"probability_{place + 1}"] = pl.Series(chance[:, place]).scatter(lacking, None)
    return columns
