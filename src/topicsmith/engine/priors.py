"""Dirichlet priors: their starting values, their learning, and the likelihood under them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma, gammaln

from topicsmith.compiler.plan import table_shape
from topicsmith.errors import TopicsmithError, did_you_mean, listing
from topicsmith.numerics.histogram import SMALL
from topicsmith.numerics.vector import padded
from topicsmith.script.network import Network, Node
from topicsmith.script.shapes import Shapes

Floats = NDArray[np.float64]
Priors = dict[str, Floats]  # by name: groups x outcomes, or groups x 1 where symmetric

# Products of a few such numbers stay well inside float32.
SMALLEST, LARGEST = 1e-8, 1e6
_STEPS = 5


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

    def gain(self, function: Any, prior: Floats) -> Floats:
        """For each cell, the sum over its counts of function(count + prior) - function(prior)."""
        at = prior.ravel()
        terms = self.times * (function(self.values + at[self.cells]) - function(at)[self.cells])
        return np.bincount(self.cells, terms, minlength=at.size).reshape(prior.shape).astype(float)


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
        lost = self.ties * self.totals.gain(digamma, self.mass(prior))
        return self.counts.gain(digamma, prior), lost

    def log_likelihood(self, prior: Floats) -> float:
        """The node's factor of the collapsed joint."""
        gained = self.counts.gain(gammaln, prior).sum()
        return float(gained - self.totals.gain(gammaln, self.mass(prior)).sum())


@dataclass(frozen=True)
class Restricted:
    """The same where a document's total counts only against the outcomes that it is allowed."""

    counts: Histogram
    lengths: NDArray[Any]
    allowed: NDArray[np.bool_]  # documents x outcomes

    def slopes(self, prior: Floats) -> tuple[Floats, Floats]:
        mass = np.einsum("dk,k->d", self.allowed, prior[0])
        lost = np.einsum("d,dk->k", digamma(self.lengths + mass) - digamma(mass), self.allowed)
        return self.counts.gain(digamma, prior), lost

    def log_likelihood(self, prior: Floats) -> float:
        mass = np.einsum("dk,k->d", self.allowed, prior[0])
        lost = (gammaln(self.lengths + mass) - gammaln(mass)).sum()
        return float(self.counts.gain(gammaln, prior).sum() - lost)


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


def default_value(shapes: Shapes, node: Node) -> float:
    if node.emits:
        return 0.01
    loop, draw = shapes.network.uses(node)[0]
    # A sparse prior on a switch would give each document one branch, and leave the other idle.
    if draw.output in loop.switches and not draw.inputs:
        return 50.0
    return min(0.1, 10 / shapes.outcomes(node))


def minka_step(prior: Floats, gained: Any, lost: Any, default: float) -> Floats:
    """One of Minka's (2000) fixed-point steps towards the likeliest prior.

    A Gamma hyperprior worth one observation holds it near `default` where the data say little.
    """
    return np.asarray(np.clip((prior * gained + 1) / (lost + 1 / default), SMALLEST, LARGEST))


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


def check_fixed(network: Network, given: Mapping[str, Any]) -> Priors:
    """The priors that the user has fixed; None asks for one to be learnt."""
    fixed = {}
    for name, value in given.items():
        if name not in network.prior_names:
            raise TopicsmithError(
                f"The script has no prior `{name}`.{did_you_mean(name, network.prior_names)} "
                f"Its priors: {listing(network.prior_names)}."
            )
        if value is not None:
            values = np.asarray(value)
            if values.dtype.kind not in "iuf" or not np.all(
                (values >= SMALLEST) & (values <= LARGEST)
            ):
                raise TopicsmithError(
                    f"The prior `{name}` must be from {SMALLEST:g} to {LARGEST:,.0f}, or None "
                    f"to learn it; not {value!r}."
                )
            fixed[name] = values.astype(np.float64)
    return fixed


def starting_priors(shapes: Shapes, fixed: Priors) -> Priors:
    priors = {}
    for node in shapes.network.nodes.values():
        wanted = [(node.prior, shapes.prior_shape(node)), (node.concentration, (1, 1))]
        for name, shape in filter(lambda pair: pair[0], wanted):
            try:
                priors[name] = np.broadcast_to(
                    fixed.get(name, default_value(shapes, node)), shape
                ).copy()
            except ValueError:
                raise TopicsmithError(
                    f"The prior `{name}` must be one number, or an array of shape {shape}."
                ) from None
    return priors


def prior_table(prior: Floats) -> NDArray[np.float32]:
    """A hidden output's prior, laid out like its counts: a row per group, its total last."""
    table = np.zeros((len(prior), padded(prior.shape[1]) + 1), dtype=np.float32)
    table[:, : prior.shape[1]] = prior
    table[:, -1] = prior.sum(axis=1)
    return table.ravel()


def kernel_arrays(shapes: Shapes, node: Node, prior: Floats) -> dict[str, NDArray[np.float32]]:
    """A node's prior as the Gibbs kernels take it, by role."""
    if not node.emits:
        return {"prior": prior_table(prior)}
    beta, width = prior[shapes.group_of(node), 0], table_shape(shapes, node)[1]
    # Padding lanes must be less likely than any real component, whatever they count.
    floor, mass = np.zeros(width, dtype=np.float32), np.full(width, 1e30, dtype=np.float32)
    floor[: len(beta)], mass[: len(beta)] = beta, beta * shapes.outcomes(node)
    return {"floor": floor, "mass": mass}
