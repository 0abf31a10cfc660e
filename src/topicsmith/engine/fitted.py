"""Everything that a fit leaves."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.tokens import Tokens
from topicsmith.engine.encoding import Documents, Encoding
from topicsmith.engine.estimates import Estimates
from topicsmith.engine.expected import USE, Expected
from topicsmith.engine.fold_in import FoldIn
from topicsmith.engine.priors import Floats
from topicsmith.engine.trace import Trace
from topicsmith.errors import LeftOutError
from topicsmith.script.authors import author_column

if TYPE_CHECKING:
    from topicsmith.engine.assignments import LastSweep
    from topicsmith.engine.drawn import Drawn

# Past either size, a model's file leaves out what it knows of each training document.
MOST_KEPT_TOKENS, MOST_KEPT_SHARES = 50_000_000, 200_000_000
_OVERVIEW_DOCUMENTS, _OVERVIEW_TOKENS = 20_000, 2_000_000


@dataclass(frozen=True, eq=False)
class Overview:
    """All training documents, or a sample of them: enough for totals over the corpus."""

    expected: Expected
    weights: Floats  # how many documents each stands for

    @classmethod
    def of_all(cls, expected: Expected) -> "Overview":
        return cls(expected, np.ones(expected[USE].shape[0]))

    @classmethod
    def sampled(cls, fold_in: FoldIn, documents: Documents, n_jobs: int | None) -> "Overview":
        network, n_docs = fold_in.estimates.shapes.network, len(documents)
        affordable = _OVERVIEW_TOKENS * n_docs // max(len(documents.of(network.text_loop).ids), 1)
        n_drawn = min(n_docs, _OVERVIEW_DOCUMENTS, max(1, affordable))
        rows = np.sort(np.random.default_rng(0).choice(n_docs, n_drawn, replace=False))
        drawn = documents.pooled(network, Tokens(rows.astype(np.int32), np.arange(n_drawn + 1)))
        return cls(fold_in.expected(drawn, n_jobs), np.full(n_drawn, n_docs / n_drawn))

    @property
    def n_documents(self) -> int:
        return round(float(self.weights.sum()))


@dataclass(frozen=True, eq=False)
class Training:
    """What is known of the training documents, worked out only if asked for."""

    fold_in: FoldIn
    documents: Documents
    last_sweep: "LastSweep | Drawn | None"
    n_jobs: int | None

    @cached_property
    def expected(self) -> Expected:
        return self.fold_in.expected(self.documents, self.n_jobs)

    @cached_property
    def assignments(self) -> dict[str, NDArray[np.int32]]:
        from topicsmith.engine.drawn import Drawn  # a loaded model needs no sampler

        if isinstance(self.last_sweep, Drawn):
            return self.last_sweep.given(lambda: self.expected)
        return {} if self.last_sweep is None else self.last_sweep.in_input_order()

    @property
    def is_large(self) -> bool:
        """Never for an author model, whose search needs every document."""
        network = self.fold_in.estimates.shapes.network
        n_tokens = len(self.documents.of(network.text_loop).ids)
        n_shares = len(self.documents) * len(self.fold_in.topics)
        too_many = n_tokens > MOST_KEPT_TOKENS or n_shares > MOST_KEPT_SHARES
        return too_many and author_column(network) is None

    @cached_property
    def overview(self) -> Overview:
        if self.is_large:
            return Overview.sampled(self.fold_in, self.documents, self.n_jobs)
        return Overview.of_all(self.expected)


@dataclass(frozen=True, eq=False)
class SavedTraining:
    """The same, from a model file, which does not hold the documents themselves."""

    expected: Expected
    narrow_assignments: dict[str, NDArray[Any]]

    @cached_property
    def assignments(self) -> dict[str, NDArray[np.int32]]:
        return {n: v.astype(np.int32, copy=False) for n, v in self.narrow_assignments.items()}

    @property
    def overview(self) -> Overview:
        return Overview.of_all(self.expected)


@dataclass(frozen=True, eq=False)
class LeftOut:
    """What stands in for them when the corpus is large."""

    overview: Overview

    @property
    def expected(self) -> Expected:
        raise self._lack()

    @property
    def assignments(self) -> dict[str, NDArray[np.int32]]:
        raise self._lack()

    def _lack(self) -> LeftOutError:
        return LeftOutError(
            f"This model was fitted to a large corpus ({self.overview.n_documents:,} documents), "
            "so holds nothing about each one, such as doc_topic_ or assignments_. "
            "Use `transform` or `label` on the documents."
        )


AnyTraining = Training | SavedTraining | LeftOut


@dataclass(frozen=True, eq=False)
class Fitted:
    encoding: Encoding
    fold_in: FoldIn
    training: AnyTraining
    trace: Trace

    @property
    def estimates(self) -> Estimates:
        return self.fold_in.estimates

    @cached_property
    def parameters(self) -> "Parameters":
        return Parameters(self.fold_in, self.training)


class Parameters(Mapping[str, Floats]):
    """Each node's distributions, components x outcomes, made dense when first asked for."""

    def __init__(self, fold_in: FoldIn, training: AnyTraining) -> None:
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
