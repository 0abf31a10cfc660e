"""A sparse table that is only kept, summed or made dense, which needs no import of SciPy."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from topicsmith.aside import aside


@dataclass(frozen=True, eq=False)
class Sparse:
    """Compressed rows, under SciPy's names. A row has each column once, in any order."""

    data: NDArray[Any]
    indices: NDArray[Any]
    indptr: NDArray[Any]
    shape: tuple[int, ...]

    @classmethod
    def of(cls, matrix: Any) -> "Sparse":
        """From a `csr_array`, whose arrays it shares."""
        return cls(matrix.data, matrix.indices, matrix.indptr, matrix.shape)

    @classmethod
    def stacked(cls, parts: Sequence["Sparse"]) -> "Sparse":
        """The rows of tables that have one width."""
        if len(parts) == 1:
            return parts[0]
        starts = np.concatenate([[0], *(np.diff(part.indptr) for part in parts)]).cumsum()
        data, indices = [part.data for part in parts], [part.indices for part in parts]
        shape = len(starts) - 1, parts[0].shape[1]
        return cls(np.concatenate(data), np.concatenate(indices), starts, shape)

    @classmethod
    def added(cls, parts: Sequence[Any], signs: Sequence[int] = (1, 1)) -> "Sparse":
        """The positive cells of a sum or difference of tables, ours or SciPy's, of one shape."""
        n_rows, width = parts[0].shape
        cells = np.concatenate([cls.of(part).rows * width + part.indices for part in parts])
        terms = np.concatenate(
            [p.data * float(sign) for p, sign in zip(parts, signs, strict=False)]
        )
        order = aside(len(cells) // 8, cells.argsort, kind="stable")
        firsts = np.flatnonzero(np.diff(cells := cells[order], prepend=-1))
        sums = np.add.reduceat(terms[order], firsts)
        cells, sums = cells[firsts[sums > 0]], sums[sums > 0]
        starts = np.searchsorted(cells, np.arange(n_rows + 1) * width)
        return cls(sums, (cells % width).astype(np.int32), starts, (n_rows, width))

    def truncated(self, nudges: Any) -> "Sparse":
        """In whole numbers, rounded down after adding `nudges`, and without zeros."""
        whole = (self.data + nudges).astype(np.int64)
        kept = np.flatnonzero(whole)
        return Sparse(whole[kept], self.indices[kept], kept.searchsorted(self.indptr), self.shape)

    def matrix(self) -> Any:
        """As a `csr_array`, for any arithmetic. It is a copy, since SciPy sorts rows in place."""
        from scipy.sparse import csr_array

        return csr_array((self.data, self.indices, self.indptr), self.shape, copy=True)

    @property
    def nnz(self) -> int:
        return len(self.data)

    @property
    def rows(self) -> NDArray[np.int64]:
        """The row of each of the `data`."""
        return np.repeat(np.arange(self.shape[0]), np.diff(self.indptr))

    def sum(self, axis: int | None = None, dtype: DTypeLike = np.float64) -> Any:
        """Added up as float64, since float32 loses a large topic's rare words."""
        if axis is None:
            return self.data.sum(dtype=np.float64).astype(dtype)
        groups = self.rows if axis else self.indices
        return np.bincount(groups, self.data, self.shape[1 - axis]).astype(dtype, copy=False)

    def toarray(self, dtype: DTypeLike | None = None, transposed: bool = False) -> NDArray[Any]:
        n_rows, width = self.shape
        dense = np.zeros(n_rows * width, dtype or self.data.dtype)
        if transposed:
            dense[self.indices.astype(np.int64) * n_rows + self.rows] = self.data
            return dense.reshape(width, n_rows)
        dense[np.repeat(np.arange(n_rows) * width, np.diff(self.indptr)) + self.indices] = self.data
        return dense.reshape(self.shape)


def is_scipy_matrix(value: Any) -> bool:
    """Whoever has made one has imported SciPy."""
    if "scipy.sparse" not in sys.modules:
        return False
    from scipy.sparse import issparse

    return bool(issparse(value))
