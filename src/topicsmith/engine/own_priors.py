"""Inferring documents whose priors are their own: restricted to labels, or logistic-normal."""

from typing import Any

import numpy as np

from topicsmith.corpus.tokens import Tokens
from topicsmith.engine.estimates import Estimates
from topicsmith.engine.priors import allowed
from topicsmith.engine.special import softmax
from topicsmith.engine.updates import logistic_normal

_LOGISTIC_ROUNDS = 8
_LOGISTIC_SCALE = 1e3  # shares are kept as counts out of this many


def run_with_own_priors(
    estimates: Estimates, lists: dict[str, Tokens], n_docs: int, results: dict[str, Any], run: Any
) -> None:
    """`run(priors)` fills `results`, to which the priors are then added."""
    shapes = estimates.shapes
    nodes = [node for node in shapes.network.local_nodes if node.prior_per_document]
    counts = {n: results[f"{n.name}_expected"][:, : shapes.outcomes(n)] for n in nodes}
    priors = {}
    for node in nodes:
        if node.labels:
            prior = estimates.priors[node.prior]
            priors[node] = allowed(lists[node.labels], shapes.outcomes(node)) * prior
        else:
            priors[node] = np.tile(estimates.fitted[node.name]["dirichlet"], (n_docs, 1))
    run(priors)
    # Under a logistic-normal prior, log-shares and beliefs take turns to improve.
    etas = {node: np.log(counts[node] + priors[node]) for node in nodes if not node.labels}
    for turn in range(_LOGISTIC_ROUNDS if etas else 0):
        for node, eta in etas.items():
            normal = estimates.fitted[node.name]
            mean, precision = normal["mean"], np.linalg.inv(normal["covariance"])
            if turn == 0:
                eta += (mean - eta).mean(axis=1, keepdims=True)
            etas[node] = logistic_normal.likeliest(eta, counts[node], mean, precision)
            priors[node] = logistic_normal.point_mass(etas[node])
        run(priors)
    for node in nodes:
        if node.labels:
            counts[node] += priors[node]
        else:
            counts[node][:] = softmax(etas[node], axis=1) * _LOGISTIC_SCALE
