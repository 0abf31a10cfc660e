"""How often each document has each of some names, and joining such tables without SciPy."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.aside import aside
from topicsmith.corpus.tokens import Tokens, numbering
from topicsmith.numerics.declare import kernel
from topicsmith.numerics.span import span
from topicsmith.storage.sparse import Sparse


@dataclass(frozen=True, eq=False)
class Table:
    names: list[str]
    cells: Sparse  # documents x names, with 32-bit data and indices

    @classmethod
    def of(cls, *kinds: Tokens) -> "Table":
        """The counts of the same documents' tokens of one or more kinds, in no telling order."""
        tables = []
        for tokens in kinds:
            used = tokens.keep(tokens.word_counts(len(tokens.vocabulary)) > 0)
            ones, shape = np.ones(len(used.ids), np.int32), (len(used), len(used.vocabulary))
            tables.append(
                cls(used.vocabulary.to_list(), Sparse(ones, used.ids, used.starts, shape))
            )
        numbers = joint_numbers(*(table.names for table in tables))
        return cls(list(numbers), transposed(by_name(tables, numbers)))

    @classmethod
    def empty(cls, n_documents: int) -> "Table":
        none, starts = np.zeros(0, np.int32), np.zeros(n_documents + 1, np.int64)
        return cls([], Sparse(none, none, starts, (n_documents, 0)))

    @cached_property
    def counts(self) -> Any:
        """The cells as SciPy's matrix."""
        return self.cells.matrix()

    def holding(self, data: NDArray[Any]) -> "Table":
        return replace(self, cells=replace(self.cells, data=data))

    def present(self, value: float = 1, dtype: type = np.int32) -> "Table":
        return self.holding(np.full(self.cells.nnz, value, dtype))

    def under(self, numbers: Mapping[str, int]) -> Sparse:
        """The cells with each name in the column that `numbers` gives it, or dropped."""
        return transposed(by_name([self], numbers))

    def extended(self, more: "Table") -> "Table":
        """With more documents. New names go after those that there are."""
        numbers = joint_numbers(self.names, more.names)
        return Table(list(numbers), Sparse.stacked([self.under(numbers), more.under(numbers)]))


def joint_numbers(*lists: Iterable[str]) -> dict[str, int]:
    return numbering(dict.fromkeys(chain(*lists)))


def by_name(tables: Sequence[Table], numbers: Mapping[str, int]) -> Sparse:
    """Names x documents: the sum of tables of the same documents. Other names are dropped."""
    columns = (np.fromiter(map(numbers.get, t.names, repeat(-1)), np.int32) for t in tables)
    return _turned([(t.cells, c) for t, c in zip(tables, columns, strict=True)], len(numbers))


def transposed(cells: Sparse) -> Sparse:
    """Each row of the result is in ascending order."""
    return _turned([(cells, np.arange(cells.shape[1], dtype=np.int32))], cells.shape[1])


def _turned(parts: Sequence[tuple[Sparse, NDArray[np.int32]]], width: int) -> Sparse:
    """A counting sort of the cells by the new numbers of their columns."""
    size, first = sum(cells.nnz for cells, _ in parts), parts[0][0]
    rows, data = np.empty(size, np.int32), np.empty(size, first.data.dtype)
    places = np.zeros(width + 2, np.int64)
    for is_counted in False, True:
        for own, numbers in parts:
            given = own.indptr, own.indices, own.data, numbers, is_counted
            aside(own.nnz, _deal, *given, places, rows, data)
        if not is_counted:
            places.cumsum(out=places)
    starts = places[:-1]
    size = aside(size, _add_repeats, starts, rows, data, np.full(first.shape[0], -1))
    rows.resize(size, refcheck=False)
    data.resize(size, refcheck=False)
    return Sparse(data, rows, starts, (width, first.shape[0]))


@kernel
def _deal(
    starts: Any,
    columns: Any,
    values: Any,
    numbers: Any,
    is_counted: bool,
    places: Any,
    rows: Any,
    data: Any,
) -> None:
    """First count column `c` in `places[c + 2]`; then move its cells to `places[c + 1]` on."""
    starts, columns, values, numbers = span(starts), span(columns), span(values), span(numbers)
    places, rows, data = span(places), span(rows), span(data)
    for row in range(len(starts) - 1):
        for cell in range(starts[row], starts[row + 1]):
            column = numbers[columns[cell]]
            if column >= 0:
                slot = column + 2 - is_counted
                if is_counted:
                    rows[places[slot]], data[places[slot]] = row, values[cell]
                places[slot] += 1


@kernel
def _add_repeats(starts: Any, columns: Any, data: Any, last_seen: Any) -> int:
    """Leave each row with one cell for each of its columns, and return how many that makes."""
    starts, columns, data, last_seen = span(starts), span(columns), span(data), span(last_seen)
    n_kept = cell = 0
    for row in range(len(starts) - 1):
        while cell < starts[row + 1]:
            column = columns[cell]
            if last_seen[column] >= starts[row]:
                data[last_seen[column]] += data[cell]
            else:
                columns[n_kept], data[n_kept], last_seen[column] = column, data[cell], n_kept
                n_kept += 1
            cell += 1
        starts[row + 1] = n_kept
    return n_kept
