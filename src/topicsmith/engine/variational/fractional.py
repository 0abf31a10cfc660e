"""A node's table of expected counts, laid out as the kernels read it."""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.compiler.plan import table_shape
from topicsmith.engine.arrays import aligned_zeros
from topicsmith.engine.evidence import Evidence, Histogram, Restricted
from topicsmith.engine.priors import Floats, Priors, allowed, kernel_arrays
from topicsmith.engine.problem import Problem
from topicsmith.engine.special import digamma, gammaln
from topicsmith.engine.variational.rounding import rounded
from topicsmith.engine.workers import even_stretches
from topicsmith.numerics.vector import LANES, padded
from topicsmith.script.network import Node
from topicsmith.storage.sparse import Sparse

_LEAST_LOG_ODDS = np.log(1e-12)  # a product of three stays inside float32
_CELLS_PER_BLOCK = 2**18


def n_cells(problem: Problem, node: Node) -> int:
    return prod(table_shape(problem.shapes, node)) * (len(problem.documents) if node.local else 1)


class Fractional:
    """`data` holds the known counts too. A shared node counts as having one document."""

    def __init__(self, problem: Problem, node: Node) -> None:
        self.node, self._shapes = node, problem.shapes
        self.data = aligned_zeros(n_cells(problem, node), np.float32)
        self.cells = self.view(self.data)
        self._allowed: Any = None
        if node.labels:
            self._allowed = allowed(problem.documents.lists[node.labels], self.cells.shape[-1])
        self._known: Any = None
        if (known := problem.known.get(node.name)) is not None:
            self._known = Sparse.of(known).toarray(np.float32, transposed=node.emits)[None]

    def view(self, data: Any) -> Any:
        """Documents x components x outcomes of an array in this layout."""
        tables = data.reshape(-1, *table_shape(self._shapes, self.node))
        tables = tables.transpose(0, 2, 1) if self.node.emits else tables
        return tables[:, : self._shapes.components(self.node), : self._shapes.outcomes(self.node)]

    def add_known(self) -> None:
        if self._known is not None:
            self.cells += self._known

    def add_noise(self, n_tokens: float, priors: Priors, rng: np.random.Generator) -> None:
        """About this many tokens, spread unevenly so that no two components are alike."""
        noise = rng.standard_exponential(self.cells.shape, dtype=np.float32)
        self.cells += noise * (self._prior(priors, slice(None)) > 0) * (n_tokens / noise.size)

    def add_up(self) -> None:
        """Set the totals from the cells, since float32 cannot keep a large one by small steps."""
        np.maximum(self.data, 0, out=self.data)
        self._totals[:] = self.cells.sum(axis=-1, dtype=np.float64)

    def prior_arguments(self, priors: Priors) -> dict[str, Any]:
        prior = priors[self.node.prior]
        prior = prior if self._allowed is None else self._allowed * prior
        arrays = kernel_arrays(self._shapes, self.node, prior)
        return {f"{self.node.name}_{role}": array for role, array in arrays.items()}

    def evidence(self) -> Evidence | Restricted:
        node, groups = self.node, self._shapes.group_of(self.node)
        n_outcomes, grouped = self.cells.shape[-1], node.group_axis is not None
        rows = self.data.reshape(-1, table_shape(self._shapes, node)[1])
        if node.emits:
            counts = rounded(rows[:-1], groups[None])
        else:
            cells = groups[: None if grouped else 1, None] * n_outcomes + np.arange(n_outcomes)
            counts = rounded(rows, cells)
        if self._allowed is not None:
            return Restricted(counts, np.rint(self._totals[:, 0]), self._allowed)
        return Evidence(counts, self._rounded_totals(groups), n_outcomes if node.emits else 1)

    def blocks(self) -> list[tuple[int, int]]:
        """Runs of documents, or of a shared node's components, that make small temporaries."""
        length = self.cells.shape[0 if self.node.local else 1]
        step = max(1, _CELLS_PER_BLOCK * length // self.cells.size)
        return even_stretches(length, step)

    def log_odds(self, priors: Priors, first: int, last: int, odds: Any, soft: bool) -> None:
        """Set a block of `odds` to E[log p] or, if `soft`, to log E[p]."""
        block, function = self._block(first, last), np.log if soft else digamma
        prior = np.broadcast_to(self._prior(priors, slice(first, last)), self.cells[block].shape)
        shapes = np.maximum(self.cells[block] + prior, 1e-30)
        logs = function(shapes) - function(shapes.sum(axis=-1, keepdims=True))
        self.view(odds)[block] = np.where(prior > 0, logs, -np.inf)

    def exponentiate(self, odds: Any) -> None:
        """From logs. A factor that all of a token's combinations share is taken out of them."""
        logs = self.view(odds)
        if not any(draw.guard for _, draw in self._shapes.network.uses(self.node)):
            logs -= logs.max(axis=1 if self.node.emits else (1, 2), keepdims=True)
        np.maximum(logs, np.float32(_LEAST_LOG_ODDS), out=logs, where=logs > -np.inf)
        np.exp(logs, out=logs)

    def expected_log_odds(self, odds: Any) -> float:
        """Over the documents' own tokens."""
        own = self.cells if self._known is None else self.cells - self._known
        logs = np.log(np.maximum(self.view(odds), 1e-30), dtype=np.float64)
        return float((own * logs).sum())

    def log_collapsed(self, priors: Priors) -> float:
        """The node's factor of the collapsed joint, with fractions taken at face value."""
        total = 0.0
        for first, last in self.blocks():
            block = self._block(first, last)
            prior = np.maximum(self._prior(priors, slice(first, last)), 1e-30)
            after = self.cells[block] + prior
            before = prior if self._known is None else self._known[block] + prior
            total += _log_beta(after, after.shape) - _log_beta(before, after.shape)
        return total

    @property
    def _totals(self) -> Any:
        tables = self.data.reshape(-1, *table_shape(self._shapes, self.node))
        return (tables[:, -1] if self.node.emits else tables[:, :, -1])[:, : self.cells.shape[1]]

    def _block(self, first: int, last: int) -> Any:
        return np.s_[first:last] if self.node.local else np.s_[:, first:last]

    def _prior(self, priors: Priors, block: slice) -> Floats:
        prior: Floats = priors[self.node.prior]
        if self._allowed is not None:
            return np.asarray(self._allowed[block, None] * prior)
        groups = self._shapes.group_of(self.node)
        return np.asarray(prior[groups if self.node.local else groups[block]][None])

    def _rounded_totals(self, groups: NDArray[np.int64]) -> Histogram:
        totals = self._totals
        if self.node.group_axis is None:
            totals = np.pad(totals.ravel(), (0, -totals.size % LANES)).reshape(-1, LANES)
            groups = np.zeros(LANES, dtype=np.int64)
        table = np.zeros((len(totals), padded(len(groups))), dtype=np.float32)
        table[:, : len(groups)] = totals
        return rounded(table, groups[None])


def _log_beta(values: Floats, shape: tuple[int, ...]) -> float:
    """The sum of log B(row) over the rows of `values`, broadcast to `shape`."""
    repeats = shape[-1] // values.shape[-1]
    rows = repeats * gammaln(values).sum(axis=-1) - gammaln(repeats * values.sum(axis=-1))
    return float(np.broadcast_to(rows, shape[:-1]).sum())
