"""The special functions that every fit needs. Importing SciPy's takes longer than a small fit."""

from collections.abc import Callable
from math import lgamma, log
from typing import Any

import numpy as np

from topicsmith.numerics.declare import inlined, kernel


def gammaln(values: Any) -> Any:
    return _of_each(_log_gammas, values)


def digamma(values: Any) -> Any:
    """Of positive numbers."""
    return _of_each(_digammas, values)


def log_expit(values: Any) -> Any:
    return np.minimum(values, 0) - np.log1p(np.exp(-np.abs(values)))


def log_softmax(values: Any, axis: int) -> Any:
    below = values - values.max(axis=axis, keepdims=True)
    return below - np.log(np.exp(below).sum(axis=axis, keepdims=True))


def softmax(values: Any, axis: int) -> Any:
    weights = np.exp(values - values.max(axis=axis, keepdims=True))
    return weights / weights.sum(axis=axis, keepdims=True)


def _of_each(replace: Callable[[Any], None], values: Any) -> Any:
    """As a ufunc would: float32 stays so, and a number gives a number."""
    given = np.asarray(values)
    results = given.astype(np.float64, order="C")
    replace(results.reshape(-1))
    return (results.astype(np.float32) if given.dtype == np.float32 else results)[()]


@kernel
def _log_gammas(values: Any) -> None:
    for i in range(len(values)):
        values[i] = lgamma(values[i])


@kernel
def _digammas(values: Any) -> None:
    for i in range(len(values)):
        values[i] = digamma_of(values[i])


@inlined
def digamma_of(x: float) -> float:
    """psi(x) = psi(x + 8) - the sum of 1 / (x + n) for n below 8, and then de Moivre's series."""
    ends = x * (x + 7)  # x + n and x + 7 - n multiply to this plus n (7 - n)
    steps = (2 * x + 7) * (1 / ends + 1 / (ends + 6) + 1 / (ends + 10) + 1 / (ends + 12))
    inverse = 1 / (x + 8)
    z = inverse * inverse
    tail = 1 / 240 - z * (1 / 132 - z * (691 / 32760 - z / 12))
    series = z * (1 / 12 - z * (1 / 120 - z * (1 / 252 - z * tail)))
    return log(x + 8) - inverse / 2 - series - steps
