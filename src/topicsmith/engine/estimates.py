"""What a fit learns about the shared nodes: mean counts and priors, and distributions from them."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.aside import aside
from topicsmith.engine.priors import Floats, Priors
from topicsmith.script.network import Kind, Node
from topicsmith.script.shapes import Shapes
from topicsmith.storage.sparse import Sparse


@dataclass(frozen=True, eq=False)
class Estimates:
    shapes: Shapes
    priors: Priors
    counts: dict[str, Sparse]  # words x components if emitting, else components x outcomes
    fitted: dict[str, dict[str, Any]]  # arrays by name, for each node that is not Dirichlet

    def prior_rows(self, node: Node) -> Floats:
        """Each component's prior: components x outcomes, or components x 1 where symmetric."""
        rows: Floats = self.priors[node.prior][self.shapes.group_of(node)]
        return rows

    def totals(self, node: Node) -> Floats:
        return np.asarray(self.counts[node.name].sum(axis=0 if node.emits else 1))

    def means(self, node: Node) -> Floats:
        """The posterior mean of every component: components x outcomes."""
        return aside(prod(self.counts[node.name].shape), self._means, node)

    def _means(self, node: Node) -> Floats:
        weights = self.counts[node.name].toarray(np.float64, transposed=node.emits)
        weights += self.prior_rows(node)
        return normalised(weights)

    def real_components(self, node: Node) -> NDArray[np.bool_]:
        """False for the components that only a list column's spare entry picks."""
        network = self.shapes.network
        real = np.ones(self.shapes.inputs(node), dtype=np.bool_)
        for axis, name in enumerate(network.first_draw(node).inputs):
            if network.variables[name].kind is Kind.ENTRY:
                np.moveaxis(real, axis, 0)[-1] = False
        return real.ravel()


def normalised(weights: Floats) -> Floats:
    """Scale each row to sum to one, in place."""
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights
