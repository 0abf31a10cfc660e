"""Checking parameters that a user gives."""

from typing import Any

import numpy as np

from topicsmith.errors import TopicsmithError
from topicsmith.likelihood.scores import Floats

_SUM_TOLERANCE = 1e-5  # admits rows that were normalised in float32
# Beyond these, the terms of a likelihood leave the range of float64.
_SMALLEST, _LARGEST = 1e-100, 1e12


def distributions(phi: Any) -> Floats:
    """A copy of `phi`, topics x words, if each of its rows is a distribution."""
    table = _numbers("phi", phi)
    if table.ndim != 2 or table.size == 0:
        raise TopicsmithError(f"phi must be a table, topics by words; its shape is {table.shape}.")
    if not (valid := np.isfinite(table) & (table >= 0)).all():
        topic, word = np.argwhere(~valid)[0]
        raise TopicsmithError(
            f"Each row of phi must be a distribution, but phi[{topic}, {word}] is "
            f"{table[topic, word]:g}."
        )
    sums = table.sum(axis=1)
    if len(wrong := np.flatnonzero(abs(sums - 1) > _SUM_TOLERANCE)):
        transposed = np.allclose(table.sum(axis=0), 1)
        raise TopicsmithError(
            f"Each row of phi must be a distribution, but row {wrong[0]} sums to "
            f"{sums[wrong[0]]:g}. {'Transpose it' if transposed else 'Divide rows by their sums'}."
        )
    return table


def positive(name: str, values: Any, n_topics: int) -> Floats:
    """A positive number for each topic, from that many or from one."""
    found = _by_topic(name, values, n_topics)
    if not (valid := (found >= _SMALLEST) & (found <= _LARGEST)).all():
        raise TopicsmithError(
            f"{name} must be positive, from {_SMALLEST:g} to {_LARGEST:g}; "
            f"not {found[~valid][0]:g}."
        )
    return found


def chances(name: str, values: Any, n_topics: int) -> Floats:
    """A number strictly between 0 and 1 for each topic, from that many or from one."""
    found = _by_topic(name, values, n_topics)
    if not (valid := (found > 0) & (found < 1)).all():
        raise TopicsmithError(f"{name} must be strictly between 0 and 1, not {found[~valid][0]:g}.")
    return found


def _by_topic(name: str, values: Any, n_topics: int) -> Floats:
    found = _numbers(name, values)
    if found.shape not in ((), (n_topics,)):
        raise TopicsmithError(
            f"{name} must be one number, or one for each of phi's {n_topics:,} rows; "
            f"its shape is {found.shape}."
        )
    return np.full(n_topics, found)


def _numbers(name: str, values: Any) -> Floats:
    try:
        dense = values.toarray() if hasattr(values, "toarray") else values
        return np.asarray(dense).astype(np.float64, order="C", casting="same_kind")
    except (TypeError, ValueError):
        raise TopicsmithError(f"{name} must be an array of numbers.") from None
