"""Everything that a fit leaves."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.engine.assignments import Assignments
from topicsmith.engine.drawn import Drawn
from topicsmith.engine.encoding import Documents, Encoding
from topicsmith.engine.estimates import Estimates
from topicsmith.engine.fold_in import Expected, FoldIn
from topicsmith.engine.priors import Floats
from topicsmith.engine.trace import Trace


@dataclass(frozen=True, eq=False)
class Training:
    """What is known of the training documents, worked out only if asked for."""

    fold_in: FoldIn
    documents: Documents
    last_sweep: Assignments | Drawn | None
    n_jobs: int | None

    @cached_property
    def expected(self) -> Expected:
        return self.fold_in.expected(self.documents, self.n_jobs)

    @cached_property
    def assignments(self) -> dict[str, NDArray[np.int32]]:
        return {} if self.last_sweep is None else self.last_sweep.in_input_order()


@dataclass(frozen=True, eq=False)
class SavedTraining:
    """The same, from a model file, which does not hold the documents themselves."""

    expected: Expected
    assignments: dict[str, NDArray[np.int32]]


@dataclass(frozen=True, eq=False)
class Fitted:
    encoding: Encoding
    fold_in: FoldIn
    training: Training | SavedTraining
    trace: Trace

    @property
    def estimates(self) -> Estimates:
        return self.fold_in.estimates

    @cached_property
    def parameters(self) -> "Parameters":
        return Parameters(self.fold_in, self.training)


class Parameters(Mapping[str, Floats]):
    """Each node's distributions, components x outcomes, made dense when first asked for."""

    def __init__(self, fold_in: FoldIn, training: Training | SavedTraining) -> None:
        self._fold_in, self._training = fold_in, training
        nodes = fold_in.estimates.shapes.network.nodes
        self._nodes = {name: node for name, node in nodes.items() if node.counted}
        self._made: dict[str, Floats] = {}

    def __getitem__(self, name: str) -> Floats:
        node, estimates = self._nodes[name], self._fold_in.estimates
        if name not in self._made and node.local:
            self._made[name] = self._fold_in.local_means(node, self._training.expected)
        elif name not in self._made:
            means, real = estimates.means(node), estimates.real_components(node)
            self._made[name] = means if real.all() else means[real]
        return self._made[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)

    def __contains__(self, name: Any) -> bool:
        return name in self._nodes

    def __repr__(self) -> str:
        return f"Parameters({', '.join(self._nodes)})"
