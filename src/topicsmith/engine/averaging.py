"""Adding up the snapshots of a table, to average them."""

from typing import Any

import numpy as np

from topicsmith.numerics.declare import kernel
from topicsmith.storage.sparse import Sparse


def plus(counts: Sparse, total: Sparse | None) -> Sparse:
    """The sum, in the shape of `counts`: an unbounded size may have grown."""
    data, indices = counts.data.astype(np.float64), counts.indices.astype(np.int32)
    new = data, indices, counts.indptr.astype(np.int64, copy=False)
    if total is None:
        return Sparse(*new, counts.shape)
    old = total.data, total.indices.astype(np.int32, copy=False), total.indptr
    room = total.nnz + counts.nnz
    sums = np.empty(room), np.empty(room, np.int32), np.zeros_like(new[2])
    _add(*old, *new, *sums, np.zeros(counts.shape[1]))
    return Sparse(sums[0][: sums[2][-1]], sums[1][: sums[2][-1]], sums[2], counts.shape)


@kernel
def _add(
    old: Any,
    old_columns: Any,
    old_starts: Any,
    new: Any,
    new_columns: Any,
    new_starts: Any,
    sums: Any,
    columns: Any,
    starts: Any,
    unadded: Any,
) -> None:
    n = 0
    for row in range(len(starts) - 1):
        for i in range(new_starts[row], new_starts[row + 1]):
            unadded[new_columns[i]] = new[i]
        if row + 1 < len(old_starts):
            for i in range(old_starts[row], old_starts[row + 1]):
                column = old_columns[i]
                sums[n], columns[n], unadded[column] = old[i] + unadded[column], column, 0
                n += 1
        for i in range(new_starts[row], new_starts[row + 1]):
            column = new_columns[i]
            sums[n], columns[n], unadded[column] = unadded[column], column, 0
            n += sums[n] != 0
        starts[row + 1] = n
