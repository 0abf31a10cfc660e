"""The count tables of shared nodes, laid out as the kernels read them."""

from typing import Any

import numpy as np

from topicsmith.compiler.gibbs import is_tabulated
from topicsmith.compiler.plan import Plan, table_shape
from topicsmith.compiler.planner import make_plan
from topicsmith.corpus.tokens import Offsets, offsets, ranges
from topicsmith.engine.arrays import MAX_TABLE_BYTES, aligned_zeros
from topicsmith.numerics.declare import kernel
from topicsmith.numerics.masks import MASK_BITS, SEARCHED, lowest_bit, reaching
from topicsmith.numerics.span import row, span
from topicsmith.numerics.steps import steps
from topicsmith.numerics.vector import LANES, load, splat
from topicsmith.script.network import Family, Node
from topicsmith.script.shapes import Shapes
from topicsmith.storage.sparse import Sparse


def affordable_plan(shapes: Shapes, strategy: str, n_docs: int) -> Plan:
    """The plan, unless one of its tables would be too large."""
    plan = make_plan(shapes, strategy)
    for node in plan.network.nodes.values():
        n_rows, width = table_shape(shapes, node)
        if is_tabulated(plan.network, node) or node.family is Family.GAUSSIAN:
            n_rows = n_docs
        if not plan.is_sparse(node) and 4 * n_rows * width > MAX_TABLE_BYTES:
            cause = (
                f"`{node.name}` would need {4 * n_rows * width / 2**30:,.0f} GB, for "
                f"{shapes.components(node):,} components of {shapes.outcomes(node):,} outcomes."
            )
            remedy = f"A table may take {MAX_TABLE_BYTES // 2**30} GB; use smaller sizes."
            raise plan.network.source.error(plan.network.first_draw(node).place, cause, remedy)
    return plan


class DenseTable:
    def __init__(self, shapes: Shapes, node: Node) -> None:
        self.n_rows, self.width = table_shape(shapes, node)
        self.shape = shapes.counts_shape(node)
        self.arrays = {"counts": aligned_zeros(self.n_rows * self.width, np.int32)}
        self._emits = node.emits

    def hold(self, known: Any) -> None:
        """Fill an empty table from one like a snapshot, ours or SciPy's."""
        table = self.arrays["counts"].reshape(self.n_rows, self.width)
        table[Sparse.of(known).rows, known.indices] = known.data
        if self._emits:
            table[-1, : self.shape[1]] = known.sum(axis=0)
        else:
            table[:, -1] = known.sum(axis=1)

    def snapshot(self) -> Sparse:
        """The counts without their totals: a sparse matrix, with words as rows if it has any."""
        n_rows, n_columns = self.shape
        counts = self.arrays["counts"]
        room = np.count_nonzero(counts)
        data, columns, starts = (
            np.empty(room, np.int32),
            np.empty(room, np.int32),
            np.zeros(n_rows + 1, np.int64),
        )
        _compress(counts, self.width, n_columns, data, columns, starts)
        return Sparse(data[: starts[-1]], columns[: starts[-1]], starts, self.shape)


@kernel
def _compress(table: Any, width: int, n_columns: int, data: Any, columns: Any, starts: Any) -> None:
    table, data, columns, n = span(table), span(data), span(columns), 0
    for number in range(len(starts) - 1):
        counts = row(table, number, width)
        for first in range(0, n_columns, MASK_BITS):
            filled = 0
            for k in steps(min(n_columns - first, MASK_BITS), LANES):
                filled |= reaching(load(counts, first + k), splat(1)) << k
            while filled != 0:
                k, filled = first + lowest_bit(filled), filled & (filled - 1)
                data[n], columns[n] = counts[k], k
                n += 1
        starts[number + 1] = n


class SparseTable:
    """A word has room for as many topics as it has tokens, so the table never has to grow."""

    def __init__(self, shapes: Shapes, node: Node, frequencies: Offsets) -> None:
        self.n_rows, n_topics = self.shape = shapes.counts_shape(node)
        bounds = offsets(-(-np.minimum(frequencies, n_topics) // LANES) * LANES)
        self.arrays = {
            "bounds": bounds,
            "keys": aligned_zeros(bounds[-1] + SEARCHED, np.uint16),
            "counts": aligned_zeros(bounds[-1], np.int32),
            "lengths": np.zeros(self.n_rows, dtype=np.int32),
            "totals": aligned_zeros(n_topics, np.int32),
        }

    def hold(self, known: Any) -> None:
        lengths = self.arrays["lengths"][:] = np.diff(known.indptr)
        cells = ranges(self.arrays["bounds"][:-1], lengths)
        self.arrays["keys"][cells], self.arrays["counts"][cells] = known.indices, known.data
        self.arrays["totals"][:] = known.sum(axis=0)

    def snapshot(self) -> Sparse:
        cells = np.flatnonzero(self.arrays["counts"] != 0)
        keys, counts = (self.arrays[name][cells] for name in ("keys", "counts"))
        return Sparse(counts, keys, offsets(self.arrays["lengths"]), self.shape)
