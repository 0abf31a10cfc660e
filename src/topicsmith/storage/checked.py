"""Parts of a model file, checked before anything computes with them. Each raises ValueError."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.storage.sparse import Sparse

SPARSE_PARTS = ("data", "indices", "indptr")
_LARGEST_COUNT = 1e15


def plain(name: str, array: NDArray[Any]) -> NDArray[Any]:
    """An array of numbers or strings, laid out as this machine's kernels expect."""
    dtype = array.dtype.newbyteorder("=")
    if dtype.kind not in "biuU" and dtype not in (np.float32, np.float64):
        raise ValueError(f"{name} holds values of the wrong type")
    return array.astype(dtype, order="C", copy=False)


def strings(name: str, values: Any, distinct: bool = True) -> list[str]:
    if not isinstance(values, list | tuple):
        raise ValueError(f"{name} is not a list")
    "".join(values).encode()  # JSON can spell half of a character, which Polars cannot hold
    if distinct and len(set(values)) < len(values):
        raise ValueError(f"{name} has repeats")
    return list(values)


def count(name: str, value: Any, most: float = _LARGEST_COUNT) -> int:
    if type(value) is not int or not 0 <= value <= most:
        raise ValueError(f"{name} is not a possible count")
    return value


def sparse_matrix(parts: tuple[Any, ...], shape: tuple[int, ...]) -> Sparse:
    """From the arrays that `SPARSE_PARTS` names."""
    (data, indices, starts), (n_rows, width) = parts, (count("a size", n) for n in shape)
    if data.dtype.kind not in "iuf" or {indices.dtype.kind, starts.dtype.kind} - set("iu"):
        raise ValueError("a sparse matrix holds values of the wrong type")
    starts = starts.astype(np.int64)
    is_whole = starts.shape == (n_rows + 1,) and data.shape == indices.shape == (starts[-1],)
    if not is_whole or starts[0] or np.any(starts[1:] < starts[:-1]):
        raise ValueError("a sparse matrix's rows overlap, or do not match its cells")
    if len(indices) and not 0 <= indices.min() <= indices.max() < width:
        raise ValueError("a sparse matrix has a cell outside it")
    indices = indices.astype(np.int64) if indices.dtype == np.uint64 else indices
    return Sparse(data, indices, starts, (n_rows, width))


def counts(arrays: Mapping[str, NDArray[Any]], name: str, shape: tuple[int, ...]) -> Sparse:
    """The sparse matrix whose parts are under this name."""
    matrix = sparse_matrix(tuple(arrays[f"{name}/{part}"] for part in SPARSE_PARTS), shape)
    if not 0 <= matrix.data.min(initial=0) <= matrix.data.max(initial=0) <= _LARGEST_COUNT:
        raise ValueError(f"{name} is not a table of counts")
    return matrix


def within(
    arrays: Mapping[str, NDArray[Any]], name: str, shape: tuple[int, ...], low: float, high: float
) -> NDArray[np.float64]:
    """The named array, if it has this shape and its numbers lie strictly between the bounds."""
    array = arrays[name].astype(np.float64, order="C", casting="same_kind")
    if array.shape != shape or array.size == 0 or not np.all((array > low) & (array < high)):
        raise ValueError(f"{name} has the wrong shape or impossible values")
    return array
