"""A Dirichlet restricted to each document's labels (Ramage et al. 2009)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.tokens import Tokens
from topicsmith.engine import priors as dirichlet
from topicsmith.engine.sampler import Sampler
from topicsmith.engine.updates.base import Update
from topicsmith.script.network import Node
from topicsmith.storage.trees import POSITIVE, like


def allowed(lists: Tokens, n_labels: int) -> NDArray[np.bool_]:
    """Documents x labels. A document with no known label may use them all."""
    mask = np.zeros((len(lists), n_labels + 1), dtype=np.bool_)
    mask[np.repeat(np.arange(len(lists)), lists.lengths), np.minimum(lists.ids, n_labels)] = True
    mask[~mask[:, :-1].any(axis=1)] = True
    return mask[:, :-1]


class Labels(Update):
    def __init__(self, sampler: Sampler, node: Node, learnt: bool) -> None:
        self._sampler, self._node, self._learnt = sampler, node, learnt
        lists = sampler.documents.lists[node.labels].take(sampler.layout.order)
        self._allowed = allowed(lists, sampler.shapes.outcomes(node))
        self._publish()

    def evidence(self) -> dirichlet.Restricted:
        counts = self._sampler.tabulate(self._node)
        docs, labels = np.nonzero(counts)
        found = dirichlet.Histogram.of(labels, counts[docs, labels].astype(int))
        return dirichlet.Restricted(found, counts.sum(axis=1), self._allowed)

    def step(self, settled: bool) -> None:
        self._evidence = self.evidence()
        if settled and self._learnt:
            default = dirichlet.default_value(self._sampler.shapes, self._node)
            gained, lost = self._evidence.slopes(self._alpha)
            better = dirichlet.minka_step(self._alpha, gained, lost, default)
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
        self._sampler.state[f"{self._node.name}_prior"] = dirichlet.prior_table(rows)
