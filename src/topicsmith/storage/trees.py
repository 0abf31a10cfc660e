"""Nested dicts and lists of numbers, arrays and sparse matrices, as JSON and plain arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.storage.checked import sparse_matrix
from topicsmith.storage.sparse import Sparse

Arrays = dict[str, NDArray[Any]]

POSITIVE = float(np.finfo(np.float64).tiny)  # as a lower bound


def flatten(tree: Any, arrays: Arrays) -> Any:
    """The tree as JSON that names its arrays, which are added to `arrays` uncopied."""
    if isinstance(tree, np.ndarray | np.generic):  # a float64 and a float round differently
        name = str(len(arrays))
        arrays[name] = np.asarray(tree)
        return {"array" if isinstance(tree, np.ndarray) else "scalar": name}
    if isinstance(tree, Sparse):
        parts = tree.data, tree.indices, tree.indptr, list(map(int, tree.shape))
        return {"sparse": flatten(parts, arrays)}
    if isinstance(tree, Mapping):
        return {"dict": {key: flatten(value, arrays) for key, value in tree.items()}}
    if isinstance(tree, list | tuple):
        return [flatten(item, arrays) for item in tree]
    return tree


def unflatten(flat: Any, arrays: Arrays) -> Any:
    """The tree again, with lists for tuples. Raises KeyError, TypeError or ValueError."""
    if isinstance(flat, list):
        return [unflatten(item, arrays) for item in flat]
    if not isinstance(flat, dict):
        return flat
    ((kind, content),) = flat.items()
    if kind == "dict":
        return {key: unflatten(value, arrays) for key, value in dict(content).items()}
    if kind == "sparse":
        *parts, shape = unflatten(content, arrays)
        return sparse_matrix(tuple(parts), tuple(shape))
    return arrays[content] if kind == "array" else arrays[content][()]


def like(saved: Any, fresh: Any, low: float = -np.inf, high: float = np.inf) -> Any:
    """`saved`, if it has the keys, shapes and types of `fresh`, and numbers in the bounds."""
    if isinstance(fresh, Mapping):
        if saved.keys() != fresh.keys():
            raise ValueError("some parts are missing")
        return {key: like(value, fresh[key], low, high) for key, value in saved.items()}
    return shaped(saved, np.shape(fresh), _numbers(fresh).dtype, low, high)


def refill(arrays: Arrays, saved: Any) -> None:
    """Overwrite each array in place with the saved one of its name, if they are alike."""
    for name, array in like(saved, arrays).items():
        arrays[name][...] = array


def shaped(
    saved: Any,
    shape: tuple[int, ...],
    dtype: Any = np.float64,
    low: float = -np.inf,
    high: float = np.inf,
) -> Any:
    """`saved`, if it has this shape and type, and its numbers are finite and from low to high."""
    numbers = _numbers(saved)
    if np.shape(saved) != shape or numbers.dtype != dtype:
        raise ValueError("an array has the wrong shape or type")
    if numbers.size:
        least, most = float(numbers.min()), float(numbers.max())
        if not (low <= least and most <= high and np.isfinite([least, most]).all()):
            raise ValueError("an array holds impossible numbers")
    return saved


def _numbers(value: Any) -> NDArray[Any]:
    return np.asarray(value.data if isinstance(value, Sparse) else value)
