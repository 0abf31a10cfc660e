"""A Dirichlet restricted to each document's labels (Ramage et al. 2009)."""

from typing import Any

import numpy as np

from topicsmith.engine.evidence import Histogram, Restricted, minka_step
from topicsmith.engine.priors import allowed, default_value, prior_table
from topicsmith.engine.sampler import Sampler
from topicsmith.engine.updates.base import Update
from topicsmith.script.network import Node
from topicsmith.storage.trees import POSITIVE, like


class Labels(Update):
    def __init__(self, sampler: Sampler, node: Node, learnt: bool) -> None:
        self._sampler, self._node, self._learnt = sampler, node, learnt
        lists = sampler.documents.lists[node.labels].take(sampler.layout.order)
        self._allowed = allowed(lists, sampler.shapes.outcomes(node))
        self._cells = np.nonzero(self._allowed)
        self._publish()

    def evidence(self) -> Restricted:
        counts, totals = self._sampler.tabulate(self._node)
        docs, labels = self._cells
        return Restricted(Histogram.of(labels, counts[docs, labels]), totals, self._allowed)

    def step(self, settled: bool) -> None:
        self._evidence = self.evidence()
        if settled and self._learnt:
            default = default_value(self._sampler.shapes, self._node)
            gained, lost = self._evidence.slopes(self._alpha)
            better = minka_step(self._alpha, gained, lost, default)
            self._sampler.priors[self._node.prior] = better
            self._publish()

    def log_likelihood(self) -> float:
        return self._evidence.log_likelihood(self._alpha)

    def state(self) -> Any:
        return self._alpha

    def restore(self, saved: Any) -> None:
        self._sampler.priors[self._node.prior] = like(saved, self._alpha, POSITIVE)
        self._publish()

    def _publish(self) -> None:
        self._alpha = self._sampler.priors[self._node.prior]
        rows = self._allowed * self._alpha
        self._sampler.state[f"{self._node.name}_prior"] = prior_table(rows)
