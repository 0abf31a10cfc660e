"""Dropping the unused values of an unbounded or capped variable, once sampling is over."""

from dataclasses import replace
from typing import Any

import numpy as np

from topicsmith.corpus.tokens import offsets
from topicsmith.engine.assignments import Assignments
from topicsmith.engine.estimates import Estimates
from topicsmith.engine.layout import PADDING
from topicsmith.engine.priors import SMALLEST
from topicsmith.script.network import Node
from topicsmith.script.shapes import resized
from topicsmith.storage.sparse import Sparse


def keep_live(estimates: Estimates, last_sweep: Assignments) -> tuple[Estimates, Assignments]:
    """Keep the values that some token has in the last sweep, numbered from the most used."""
    network = estimates.shapes.network
    if (node := network.open_node) is None:
        return estimates, last_sweep
    names, room = [draw.output for _, draw in network.uses(node)], estimates.shapes.outcomes(node)
    uses = np.sum(
        [np.bincount(last_sweep.values[n][:-PADDING], minlength=room) for n in names], axis=0
    )
    estimates, numbers = without_dead(estimates, node, uses)
    renumbered = {name: numbers[last_sweep.values[name]] for name in names}
    return estimates, replace(last_sweep, values=last_sweep.values | renumbered)


def without_dead(estimates: Estimates, node: Node, uses: Any) -> tuple[Estimates, Any]:
    """With only the node's values that have `uses`; and each old value's new number."""
    network, room = estimates.shapes.network, len(uses)
    names = [draw.output for _, draw in network.uses(node)]
    live = np.argsort(-uses, kind="stable")[: np.count_nonzero(uses)]
    numbers = np.zeros(room, dtype=np.uint16)
    numbers[live] = np.arange(len(live))
    emitters = [n for n in network.shared_nodes if set(network.first_draw(n).inputs) & set(names)]
    estimates = replace(
        estimates,
        shapes=resized(estimates.shapes, node, len(live)),
        priors=estimates.priors
        | {node.prior: np.maximum(estimates.priors[node.prior][:, live], SMALLEST)},
        counts=estimates.counts
        | {n.name: _columns(estimates.counts[n.name], live) for n in emitters},
        fitted={
            name: {key: values[live] for key, values in arrays.items()}
            if name == node.name
            else arrays
            for name, arrays in estimates.fitted.items()
        },
    )
    return estimates, numbers


def _columns(counts: Sparse, kept: Any) -> Sparse:
    numbers = np.full(counts.shape[1], -1, dtype=np.int32)
    numbers[kept] = np.arange(len(kept))
    columns = numbers[counts.indices]
    stays, shape = columns >= 0, (counts.shape[0], len(kept))
    return Sparse(counts.data[stays], columns[stays], offsets(stays)[counts.indptr], shape)
