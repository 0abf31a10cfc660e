"""Random draws, many at a time."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import softmax

from topicsmith.corpus.tokens import Offsets, Tokens, offsets
from topicsmith.engine.priors import Floats
from topicsmith.engine.updates.draws import log_gamma
from topicsmith.errors import TopicsmithError

Indices = NDArray[np.int64]

MAX_CELLS = 2**28


def refuse_huge(what: str, n_cells: float) -> None:
    if n_cells > MAX_CELLS:
        raise TopicsmithError(
            f"Simulating {what} takes {n_cells:,.0f} numbers, over the limit of {MAX_CELLS:,}. "
            "Ask for fewer documents, or smaller sizes."
        )


def dirichlet(alpha: Floats, rng: Generator) -> Floats:
    """A distribution for each row of `alpha`. An outcome whose alpha is 0 is impossible."""
    return np.asarray(softmax(log_gamma(alpha, rng), axis=-1))


def categorical(table: Floats, rows: Indices, rng: Generator) -> Indices:
    """An outcome from each of these `rows` of `table`, by bisecting its running total."""
    running = np.cumsum(table, axis=1)
    targets = rng.random(len(rows)) * running[rows, -1]
    low, high = np.zeros_like(rows), np.full_like(rows, table.shape[1] - 1)
    for _ in range((table.shape[1] - 1).bit_length()):
        middle = (low + high) // 2
        beyond = running[rows, middle] <= targets
        low, high = np.where(beyond, middle + 1, low), np.where(beyond, high, middle)
    return high


def one_of_own(values: NDArray[Any], starts: Offsets, docs: Indices, rng: Generator) -> Indices:
    """For each of `docs`, any one of that document's `values`."""
    return values[rng.integers(starts[docs], starts[docs + 1])].astype(np.int64)


def subsets(lengths: Offsets, n_items: int, rng: Generator) -> Tokens:
    """For each length, that many different items, by Floyd's algorithm."""
    chosen = np.zeros((len(lengths), lengths.max()), dtype=np.int32)
    for step in range(chosen.shape[1]):
        newest = n_items - lengths + step
        item = rng.integers(newest + 1)
        chosen[:, step] = np.where((chosen[:, :step] == item[:, None]).any(axis=1), newest, item)
    return Tokens(chosen[np.arange(chosen.shape[1]) < lengths[:, None]], offsets(lengths))


def stick_breaking(concentration: float, rest: float, most: int, rng: Generator) -> Floats:
    """A Dirichlet process's weights, largest first, broken off until under `rest` is left."""
    left = np.append(1, np.cumprod(1 - rng.beta(1, concentration, most)))
    weights = -np.diff(left[: 1 + np.count_nonzero(left[:-1] >= rest)])
    return np.asarray(np.sort(weights)[::-1] / weights.sum())
