"""What counts say about their Dirichlet priors, and learning the priors from that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import lgamma, log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.compiler.plan import table_shape
from topicsmith.engine.priors import LARGEST, SMALLEST, Floats, Priors, default_value
from topicsmith.engine.special import digamma, digamma_of, gammaln
from topicsmith.numerics.declare import kernel
from topicsmith.numerics.histogram import SMALL
from topicsmith.script.network import Node
from topicsmith.script.shapes import Shapes

_STEPS = 5
_MOST_TERMS = 3


@dataclass(frozen=True)
class Histogram:
    """The count `values[j]` occurs `times[j]` times under the prior's cell `cells[j]`."""

    cells: NDArray[Any]
    values: NDArray[Any]
    times: NDArray[Any]

    @classmethod
    def from_parts(
        cls, small: NDArray[Any], cells: NDArray[Any], values: NDArray[Any]
    ) -> "Histogram":
        """From how often each (cell, small count) occurs, and a list of the large counts."""
        small[::SMALL] = 0
        found = np.flatnonzero(small)
        times = np.concatenate([small[found], np.ones(len(values), dtype=np.int64)])
        return cls(
            np.concatenate([found // SMALL, cells]), np.concatenate([found % SMALL, values]), times
        )

    @classmethod
    def of(cls, cells: NDArray[Any] | int, values: NDArray[Any]) -> "Histogram":
        large = np.flatnonzero(values >= SMALL)
        keys = values + np.int64(SMALL) * cells
        keys[large] = 0
        large_cells = np.broadcast_to(cells, values.shape)[large]
        return cls.from_parts(np.bincount(keys), large_cells, values[large])

    def gain(self, prior: Floats, slope: bool = False) -> Floats:
        """For each cell, the sum over its counts of log Gamma(count + prior) / Gamma(prior).

        With `slope`, the derivative of that by the prior.
        """
        sums = np.zeros(prior.size)
        _add_gains(self.cells, self.values, self.times, prior.flatten(), slope, sums)
        return sums.reshape(prior.shape)


@kernel
def _add_gains(cells: Any, values: Any, times: Any, prior: Any, slope: bool, sums: Any) -> None:
    """A count just above the last one of the same cell needs only a few more terms."""
    cell, value, at, gain = -1, 0, 0.0, 0.0
    for j in range(len(cells)):
        if cells[j] != cell:
            cell, value, at, gain = cells[j], 0, prior[cells[j]], 0.0
        if value < values[j] <= value + _MOST_TERMS:
            for below in range(value, values[j]):
                gain += 1 / (at + below) if slope else log(at + below)
        elif slope:
            gain = digamma_of(at + values[j]) - digamma_of(at)
        else:
            gain = lgamma(at + values[j]) - lgamma(at)
        value = values[j]
        sums[cell] += times[j] * gain


@dataclass(frozen=True)
class Evidence:
    """All that a node's counts say about its prior."""

    counts: Histogram  # by the prior's cell
    totals: Histogram  # of components, by the prior's group
    ties: int  # outcomes that share one cell: all of them if the prior is symmetric

    def mass(self, prior: Floats) -> Floats:
        return np.asarray(self.ties * prior.sum(axis=1, keepdims=True))

    def slopes(self, prior: Floats) -> tuple[Floats, Floats]:
        """The gradient of the log likelihood is the first less the second."""
        lost = self.ties * self.totals.gain(self.mass(prior), slope=True)
        return self.counts.gain(prior, slope=True), lost

    def log_likelihood(self, prior: Floats) -> float:
        """The node's factor of the collapsed joint."""
        gained = self.counts.gain(prior).sum()
        return float(gained - self.totals.gain(self.mass(prior)).sum())


@dataclass(frozen=True)
class Restricted:
    """The same where a document's total counts only against the outcomes that it is allowed."""

    counts: Histogram
    lengths: NDArray[Any]
    allowed: NDArray[np.bool_]  # documents x outcomes

    def slopes(self, prior: Floats) -> tuple[Floats, Floats]:
        mass = np.einsum("dk,k->d", self.allowed, prior[0])
        lost = np.einsum("d,dk->k", digamma(self.lengths + mass) - digamma(mass), self.allowed)
        return self.counts.gain(prior, slope=True), lost

    def log_likelihood(self, prior: Floats) -> float:
        mass = np.einsum("dk,k->d", self.allowed, prior[0])
        lost = (gammaln(self.lengths + mass) - gammaln(mass)).sum()
        return float(self.counts.gain(prior).sum() - lost)


Evidences = Mapping[Node, Evidence | Restricted]


def shared_evidence(shapes: Shapes, node: Node, counts: Any) -> Evidence:
    """From a shared node's table, as `snapshot` gives it."""
    group, grouped = shapes.group_of(node), node.group_axis is not None
    if node.emits:
        components = counts.indices
        cells = group[components] if grouped else 0
    else:
        components = np.repeat(np.arange(len(group)), np.diff(counts.indptr))
        cells = group[components] * shapes.outcomes(node) + counts.indices
    totals = np.bincount(components, counts.data, minlength=len(group)).astype(np.int64)
    ties = shapes.outcomes(node) if node.emits else 1
    return Evidence(Histogram.of(cells, counts.data), Histogram.of(group, totals), ties)


def local_evidence(shapes: Shapes, node: Node, recorded: Histogram) -> Evidence:
    """From a histogram over the cells of `prior_table`, where the last column holds totals."""
    width = table_shape(shapes, node)[1]
    group, column = np.divmod(recorded.cells, width)
    is_total = column == width - 1
    cells = group * shapes.outcomes(node) + column
    counts = Histogram(cells[~is_total], recorded.values[~is_total], recorded.times[~is_total])
    totals = Histogram(group[is_total], recorded.values[is_total], recorded.times[is_total])
    return Evidence(counts, totals, 1)


def minka_step(prior: Floats, gained: Any, lost: Any, default: float) -> Floats:
    """One of Minka's (2000) fixed-point steps towards the likeliest prior.

    A Gamma hyperprior worth one observation holds it near `default` where the data say little.
    """
    return np.asarray(((prior * gained + 1) / (lost + 1 / default)).clip(SMALLEST, LARGEST))


def improve(prior: Floats, evidence: Sequence[Evidence | Restricted], default: float) -> Floats:
    for _ in range(_STEPS):
        gained, lost = zip(*(found.slopes(prior) for found in evidence), strict=True)
        prior = minka_step(prior, sum(gained), sum(lost), default)
    return prior


def improved(shapes: Shapes, priors: Priors, evidence: Evidences, names: Sequence[str]) -> Priors:
    """The priors, with those that are named moved towards their likeliest values."""
    better = dict(priors)
    for name in names:
        nodes = [node for node in evidence if node.prior == name]
        default = default_value(shapes, nodes[0])
        better[name] = improve(priors[name], [evidence[node] for node in nodes], default)
    return better
