"""How well clusters agree with true labels, in time linear in the number of items.

Labels and clusters can be of any type, and null is a value like any other. Given `background`,
items with that value or null belong to no cluster, or to no class: precision and purity then
average over clustered items, where background ones are errors, and recall and inverse purity over
labelled items. An average over no items is 0.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.series import as_series, is_list
from topicsmith.corpus.tokens import number_items
from topicsmith.deferred import pl
from topicsmith.errors import DataError
from topicsmith.forks import fork_safe

Floats = NDArray[np.float64]


class BCubed(NamedTuple):
    precision: float
    recall: float
    f: float


@dataclass(frozen=True)
class _Side:
    """The classes or the clusters, as seen from the occupied cells of their contingency table."""

    group: NDArray[np.int32]  # of each cell
    sizes: NDArray[np.int64]  # of each group
    n_items: int  # outside the background

    def share(self, cells: Floats) -> Floats:
        return cells / self.sizes[self.group]

    def mean_of_best(self, scores: Floats) -> float:
        """The best score among each group's cells, averaged over items."""
        best = np.zeros(len(self.sizes))
        np.maximum.at(best, self.group, scores)
        return float(best @ self.sizes / max(self.n_items, 1))

    def entropy(self) -> float:
        shares = self.sizes / self.n_items
        return float(-shares @ np.log(shares))


@fork_safe
def purity(labels: Iterable[Any], clusters: Iterable[Any], *, background: Any = None) -> float:
    """The share of items that have their cluster's commonest label."""
    cells, _, found = _contingency(labels, clusters, background)
    return found.mean_of_best(found.share(cells))


@fork_safe
def inverse_purity(
    labels: Iterable[Any], clusters: Iterable[Any], *, background: Any = None
) -> float:
    """The share of items that are in their label's commonest cluster."""
    cells, true, _ = _contingency(labels, clusters, background)
    return true.mean_of_best(true.share(cells))


@fork_safe
def f_measure(labels: Iterable[Any], clusters: Iterable[Any], *, background: Any = None) -> float:
    """Each label's best F1 with any cluster, averaged over items.

    Given `background`, it is the harmonic mean of purity and inverse purity, as for events.
    """
    cells, true, found = _contingency(labels, clusters, background)
    if background is not None:
        return _harmonic(*(side.mean_of_best(side.share(cells)) for side in (found, true)))
    return true.mean_of_best(2 * cells / (true.sizes[true.group] + found.sizes[found.group]))


@fork_safe
def bcubed(labels: Iterable[Any], clusters: Iterable[Any], *, background: Any = None) -> BCubed:
    """The mean share of an item's cluster that has its label, the converse, and their F1."""
    cells, true, found = _contingency(labels, clusters, background)
    precision, recall = (float(cells @ s.share(cells) / max(s.n_items, 1)) for s in (found, true))
    return BCubed(precision, recall, _harmonic(precision, recall))


@fork_safe
def nmi(labels: Iterable[Any], clusters: Iterable[Any]) -> float:
    """Mutual information over the arithmetic mean of the two entropies, as in scikit-learn."""
    cells, true, found = _contingency(labels, clusters, None)
    if len(cells) == 1:
        return 1.0
    lift = true.share(cells) * true.n_items / found.sizes[found.group]
    information = cells @ np.log(lift) / true.n_items
    return float(np.clip(2 * information / (true.entropy() + found.entropy()), 0, 1))


def _harmonic(a: float, b: float) -> float:
    return 2 * a * b / (a + b) if a + b else 0.0


def _contingency(labels: Any, clusters: Any, background: Any) -> tuple[Floats, _Side, _Side]:
    """The sizes of the occupied cells outside the background, the classes, and the clusters."""
    true, labelled = _numbered(as_series("labels", labels), background)
    found, clustered = _numbered(as_series("clusters", clusters), background)
    if len(true) != len(found) or not len(true):
        raise DataError(
            f"There are {len(true):,} labels and {len(found):,} clusters: "
            "give one of each for every item."
        )
    keys = (true.astype(np.int64) << 32 | found)[labelled & clustered]
    cell_of, distinct = number_items(pl.Series(keys))
    cells = distinct.to_numpy()
    return (
        np.bincount(cell_of).astype(np.float64),
        _Side((cells >> 32).astype(np.int32), np.bincount(true), int(labelled.sum())),
        _Side(cells.astype(np.int32), np.bincount(found), int(clustered.sum())),
    )


def _numbered(values: pl.Series, background: Any) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """A number for each item's value, and whether the item is outside the background."""
    if is_list(values) or values.dtype == pl.Object:
        raise DataError(f"`{values.name}` must hold one number or name for each item.")
    numbers, distinct = number_items(values)
    real = [background is None or value not in (None, background) for value in distinct]
    return numbers, np.array(real, dtype=np.bool_)[numbers]
