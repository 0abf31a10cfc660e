"""The columns of a large corpus, which stay in their files until they are asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.parts import Part, tables
from topicsmith.deferred import pl


@dataclass(frozen=True, eq=False)
class StoredColumn:
    parts: Sequence[Part]
    name: str
    rows: NDArray[Any] | None = None  # None for all

    @property
    def dtype(self) -> pl.DataType:
        return self.parts[0].shared[self.name]

    def gather(self, rows: NDArray[Any]) -> StoredColumn:
        return replace(self, rows=rows if self.rows is None else self.rows[rows])

    def fingerprinted(self) -> tuple[Any, ...]:
        """What decides the values, so that a checkpoint outlasts the copying of the files."""
        files = [
            [part.path / name for name in part.span] if isinstance(part.span, tuple) else part.path
            for part in self.parts
        ]
        return self.name, self.rows, self.parts[0].layout, files

    def runs(self) -> Iterator[pl.Series]:
        """The values in the order of the files, a part at a time, each row once."""
        if self.rows is None:
            return (table.to_series() for table in tables(self.parts, [self.name]))
        wanted = np.unique(self.rows)
        wanted += self.parts[0].first_row
        cuts = np.searchsorted(wanted, [part.first_row for part in self.parts[1:]])
        shares = zip(self.parts, np.split(wanted, cuts), strict=True)
        needed = [(part, rows - part.first_row) for part, rows in shares if len(rows)]
        if not needed:
            return iter([pl.Series(self.name, dtype=self.dtype)])
        found = tables([part for part, _ in needed], [self.name])
        return (t.to_series().gather(rows) for t, (_, rows) in zip(found, needed, strict=True))

    def in_order(self) -> NDArray[Any] | None:
        """Where each row is among those of `runs`; None if they are in order already."""
        return None if self.rows is None else np.unique(self.rows, return_inverse=True)[1]

    def read(self, step: Callable[[pl.Series], pl.Series] = copy) -> pl.Series:
        series, order = pl.concat(map(step, self.runs())), self.in_order()
        return series if order is None else series.gather(order)


Column: TypeAlias = "pl.Series | StoredColumn"
INPUT_ROW = "row in the files"  # a column of a sample that stands for them


@dataclass(frozen=True, eq=False)
class _OnDemand(Mapping[str, "pl.Series"]):
    """A column that is still in its files is read when first used, and then kept."""

    sources: Mapping[str, Column]

    @cached_property
    def _read(self) -> dict[str, pl.Series]:
        return {}

    def __getitem__(self, name: str) -> pl.Series:
        if name not in self._read:
            self._read[name] = in_memory(self.sources[name]).alias(name)
        return self._read[name]

    def __contains__(self, name: object) -> bool:
        return name in self.sources

    def __iter__(self) -> Iterator[str]:
        return iter(self.sources)

    def __len__(self) -> int:
        return len(self.sources)


def as_mapping(columns: Mapping[str, Column]) -> Mapping[str, pl.Series]:
    series = {name: column for name, column in columns.items() if isinstance(column, pl.Series)}
    return series if len(series) == len(columns) else _OnDemand(columns)


def as_they_are(columns: Mapping[str, pl.Series]) -> dict[str, Column]:
    """The reverse of `as_mapping`, which reads nothing."""
    return {**columns.sources, **columns._read} if isinstance(columns, _OnDemand) else {**columns}


def in_memory(column: Column) -> pl.Series:
    return column.read() if isinstance(column, StoredColumn) else column


def mapped(column: Column, step: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Apply a step that works row by row, never holding more than a part of the column."""
    return column.read(step) if isinstance(column, StoredColumn) else step(column)
