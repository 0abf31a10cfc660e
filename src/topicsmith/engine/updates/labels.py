"""A Dirichlet restricted to each document's labels (Ramage et al. 2009)."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma, gammaln

from topicsmith.corpus.tokens import Tokens
from topicsmith.engine import priors as dirichlet
from topicsmith.engine.sampler import Sampler
from topicsmith.engine.updates.base import Update
from topicsmith.script.network import Node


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

    def step(self, settled: bool) -> None:
        counts = self._sampler.tabulate(self._node)
        docs, labels = np.nonzero(counts)
        self._counts, self._lengths = (
            dirichlet.Histogram.of(labels, counts[docs, labels].astype(int)),
            counts.sum(axis=1),
        )
        if settled and self._learnt:
            # Minka's step, in which a document's total counts only against its own labels.
            alpha, mass = self._alpha, self._rows.sum(axis=1)
            lost = np.einsum(
                "d,dk->k", digamma(self._lengths + mass) - digamma(mass), self._allowed
            )
            default = dirichlet.default_value(self._sampler.shapes, self._node)
            better = dirichlet.minka_step(alpha, self._counts.gain(digamma, alpha), lost, default)
            self._sampler.priors[self._node.prior] = better
            self._publish()

    def log_likelihood(self) -> float:
        mass = self._rows.sum(axis=1)
        lost = (gammaln(self._lengths + mass) - gammaln(mass)).sum()
        return float(self._counts.gain(gammaln, self._alpha).sum() - lost)

    def _publish(self) -> None:
        self._alpha = self._sampler.priors[self._node.prior]
        self._rows = self._allowed * self._alpha
        self._sampler.state[f"{self._node.name}_prior"] = dirichlet.prior_table(self._rows)
