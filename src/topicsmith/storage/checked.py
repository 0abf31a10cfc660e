"""Arrays of a model file, checked before anything computes with them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


def within(
    arrays: Mapping[str, NDArray[Any]], name: str, shape: tuple[int, ...], low: float, high: float
) -> NDArray[np.float64]:
    """The named array, if it has this shape and its numbers lie strictly between the bounds."""
    array = arrays[name].astype(np.float64, order="C", casting="same_kind")
    if array.shape != shape or array.size == 0 or not np.all((array > low) & (array < high)):
        raise ValueError(f"{name} has the wrong shape or impossible values")
    return array
