"""What a fit is asked for, and the numbers that every method starts from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from topicsmith.compiler.plan import Plan
from topicsmith.corpus.tokens import Tokens
from topicsmith.engine.encoding import Documents
from topicsmith.engine.evidence import Evidence, Evidences, shared_evidence
from topicsmith.engine.priors import Priors
from topicsmith.script.network import Node
from topicsmith.script.shapes import Shapes


@dataclass(frozen=True)
class Settings:
    sizes: Mapping[str, int]
    fixed_priors: Priors
    n_sweeps: int | None = None
    seed: int = 0
    n_jobs: int | None = -1
    strategy: str = "auto"
    inference: str = "auto"
    memory: int = 2**30  # bytes for beliefs. Never what is free, or results would depend on that.
    pool: str | None = None
    seed_words: Sequence[Sequence[str]] = ()


@dataclass(frozen=True, eq=False)
class Problem:
    settings: Settings
    shapes: Shapes
    plan: Plan
    documents: Documents
    text: Tokens  # each document's words, whatever the text's loop makes of them
    priors: Priors  # to start from
    # Whole counts from seed words or earlier documents, by shared node, laid out as in `Estimates`.
    known: dict[str, Any] = field(default_factory=dict)
    continues: bool = False  # the known counts are an earlier fit's topics
    held: dict[str, Any] = field(default_factory=dict)  # that fit's `fitted`, which stays as it is

    def log_joint(self, evidence: Evidences, priors: Priors) -> float:
        """Of the documents' tokens and hidden values, given the known counts."""

        def total(parts: Evidences) -> float:
            return sum(found.log_likelihood(priors[node.prior]) for node, found in parts.items())

        return total(evidence) - total(self._known_evidence)

    @cached_property
    def _known_evidence(self) -> dict[Node, Evidence]:
        nodes = self.shapes.network.nodes
        return {nodes[n]: shared_evidence(self.shapes, nodes[n], c) for n, c in self.known.items()}
