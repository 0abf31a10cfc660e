"""What training asks of a sampler, whether its documents are here or on many machines."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from topicsmith.engine.evidence import Evidence, shared_evidence
from topicsmith.engine.priors import Priors
from topicsmith.engine.problem import Problem
from topicsmith.script.network import Loop, Network, Node
from topicsmith.script.shapes import Shapes


class Chain(ABC):
    problem: Problem
    network: Network
    shapes: Shapes
    priors: Priors
    rng: np.random.Generator
    n_documents: int
    state: dict[str, Any]  # the kernels' arguments by name, to which updates may add

    @abstractmethod
    def n_tokens(self, loop: Loop) -> int: ...

    @abstractmethod
    def set_priors(self, priors: Priors) -> None: ...

    @abstractmethod
    def sweep(self, n_sweeps: int = 1, advance: Callable[[int], object] = int) -> None:
        """Resample every token `n_sweeps` times, telling `advance` as sweeps are finished."""

    @abstractmethod
    def snapshots(self) -> dict[str, Any]:
        """Each shared node's counts, as a sparse matrix that must not be changed."""

    @abstractmethod
    def local_evidence(self, node: Node) -> Evidence: ...

    @abstractmethod
    def saved(self) -> dict[str, Any]:
        """The hidden values, for a checkpoint."""

    @abstractmethod
    def restore(self, saved: dict[str, Any], n_sweeps: int) -> None:
        """Raises LookupError, TypeError or ValueError if `saved` is no state of this chain."""

    def evidence(self, snapshots: dict[str, Any]) -> dict[Node, Evidence]:
        """For each node whose documents share one Dirichlet prior."""
        network = self.network
        shared = {
            n: shared_evidence(self.shapes, n, snapshots[n.name]) for n in network.shared_nodes
        }
        local = (node for node in network.local_nodes if not node.prior_per_document)
        return shared | {node: self.local_evidence(node) for node in local}
