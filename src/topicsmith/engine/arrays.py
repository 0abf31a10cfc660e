"""Memory for the kernels to work in, and their results made sparse."""

from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from topicsmith.errors import TopicsmithError
from topicsmith.numerics.lanes import padded
from topicsmith.storage.sparse import Sparse

MAX_TABLE_BYTES = 8 * 2**30
_CACHE_LINE = 64


def aligned_zeros(length: int, dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start a cache line and share none with any other array."""
    n_bytes = length * np.dtype(dtype).itemsize
    raw = np.zeros(n_bytes + 2 * _CACHE_LINE, dtype=np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + n_bytes].view(dtype)


def allocate_scratch(needs: dict[str, tuple[str, int]]) -> dict[str, NDArray[Any]]:
    _refuse_vast(sum(length * np.dtype(dtype).itemsize for dtype, length in needs.values()))
    return {name: aligned_zeros(length, dtype) for name, (dtype, length) in needs.items()}


def allocate_floats(lengths: dict[str, int]) -> dict[str, NDArray[np.float32]]:
    """Aligned zeros for one thread, all cut from one block."""
    starts = [0, *accumulate(padded(length, _CACHE_LINE // 4) for length in lengths.values())]
    _refuse_vast(4 * starts[-1])
    block = aligned_zeros(starts[-1], np.float32)
    return {
        name: block[at : at + n] for (name, n), at in zip(lengths.items(), starts, strict=False)
    }


def _refuse_vast(n_bytes: int) -> None:
    if n_bytes > MAX_TABLE_BYTES:
        raise TopicsmithError(
            f"The longest document would need {n_bytes / 2**30:,.0f} GB of working memory under "
            "this model. Split it, or use smaller sizes."
        )


def at_least(table: Any, floor: float) -> Sparse:
    """A table as a sparse matrix, without its cells below `floor`."""
    (n_rows, width), cells = table.shape, table.ravel()
    kept = np.flatnonzero(cells >= floor)
    starts = np.searchsorted(kept, np.arange(n_rows + 1) * width).astype(np.int32)
    return Sparse(cells[kept], (kept % width).astype(np.int32), starts, table.shape)
