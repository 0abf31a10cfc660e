"""Expected counts as a histogram of whole ones, from which priors are learnt.

An expected 2.3 stands for 2 seven times in ten, and otherwise 3. Taken at face value, fractions
would look far more even than any real assignment, and the priors would grow without end.
"""

from typing import Any

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from topicsmith.engine.evidence import Histogram
from topicsmith.numerics.declare import kernel
from topicsmith.numerics.histogram import SMALL
from topicsmith.numerics.span import row, span
from topicsmith.numerics.vector import LANES, at_most, count_at_most, larger, load, splat, store


def rounded(table: NDArray[np.float32], cells: NDArray[np.int64], unit: float = 1.0) -> Histogram:
    """The histogram of a table that counts in `unit`s.

    Row r has the prior's cells `cells[r % len(cells)]`. Columns past those must be empty, up to a
    whole number of vectors.
    """
    n_groups, n_columns = cells.shape
    width = -(-n_columns // LANES) * LANES
    ones = np.zeros((n_groups, width), dtype=np.float32)
    small = np.zeros((n_groups, width, SMALL))
    large = np.empty((int(table.sum() / unit / (SMALL - 2)) + 1, 2), dtype=np.int64)
    large = large[: _record(table, np.float32(1 / unit), ones, small, large)]
    small[:, :, 1] += ones
    groups, columns, values = np.nonzero(small[:, :n_columns])
    return Histogram(
        np.concatenate([cells[groups, columns], cells[np.divmod(large[:, 0], width)]]),
        np.concatenate([values, large[:, 1]]),
        np.concatenate([small[groups, columns, values], np.ones(len(large))]),
    )


@kernel
def _record(table: Any, scale: Any, ones: Any, small: Any, large: Any) -> int:
    (n_rows, stride), (n_groups, width), n_large = table.shape, ones.shape, 0
    room = len(large)  # enough, unless a damaged checkpoint has made counts negative
    table, ones, small, large = span(table), span(ones), span(small), span(large)
    for number in range(n_rows):
        counts, base = row(table, number, stride), number % n_groups * width
        for first in range(0, width, LANES):
            lanes = larger(load(counts, first) * scale, splat(0))
            store(ones, base + first, load(ones, base + first) + lanes * at_most(lanes, 1))
            if count_at_most(lanes, 1) == LANES:
                continue
            for k in range(first, first + LANES):
                count = counts[k] * scale
                if count >= SMALL - 1:
                    if n_large < room:
                        large[2 * n_large], large[2 * n_large + 1] = base + k, int(count + 0.5)
                        n_large += 1
                elif count > float32(1):
                    at, over = (base + k) * SMALL + int(count), count - int(count)
                    small[at] += 1 - over
                    small[at + 1] += over
    return n_large
