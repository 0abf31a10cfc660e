"""Dirichlet priors: their starting values, and their layout for the kernels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from topicsmith.compiler.plan import table_shape
from topicsmith.corpus.tokens import Tokens
from topicsmith.errors import TopicsmithError, did_you_mean, listing
from topicsmith.numerics.lanes import padded
from topicsmith.script.network import Network, Node
from topicsmith.script.shapes import Shapes

Floats = NDArray[np.float64]
Priors = dict[str, Floats]  # by name: groups x outcomes, or groups x 1 where symmetric

# Products of a few such numbers stay well inside float32.
SMALLEST, LARGEST = 1e-8, 1e6


def default_value(shapes: Shapes, node: Node) -> float:
    if node.emits:
        return 0.01
    loop, draw = shapes.network.uses(node)[0]
    # A sparse prior on a switch would give each document one branch, and leave the other idle.
    if draw.output in loop.switches and not draw.inputs:
        return 50.0
    return min(0.1, 10 / shapes.outcomes(node))


def check_fixed(network: Network, given: Mapping[str, Any]) -> Priors:
    """The priors that the user has fixed; None asks for one to be learnt."""
    fixed = {}
    for name, value in given.items():
        if name not in network.prior_names:
            raise TopicsmithError(
                f"The script has no prior `{name}`.{did_you_mean(name, network.prior_names)} "
                f"Its priors: {listing(network.prior_names)}."
            )
        if value is not None:
            values = np.asarray(value)
            if values.dtype.kind not in "iuf" or not np.all(
                (values >= SMALLEST) & (values <= LARGEST)
            ):
                raise TopicsmithError(
                    f"The prior `{name}` must be from {SMALLEST:g} to {LARGEST:,.0f}, or None "
                    f"to learn it; not {value!r}."
                )
            fixed[name] = values.astype(np.float64)
    return fixed


def starting_priors(shapes: Shapes, fixed: Priors) -> Priors:
    priors = {}
    for node in shapes.network.nodes.values():
        wanted = [(node.prior, shapes.prior_shape(node)), (node.concentration, (1, 1))]
        for name, shape in filter(lambda pair: pair[0], wanted):
            try:
                priors[name] = np.broadcast_to(
                    fixed.get(name, default_value(shapes, node)), shape
                ).copy()
            except ValueError:
                raise TopicsmithError(
                    f"The prior `{name}` must be one number, or an array of shape {shape}."
                ) from None
    return priors


def allowed(lists: Tokens, n_labels: int) -> NDArray[np.bool_]:
    """Documents x labels. A document with no known label may use them all."""
    mask = np.zeros((len(lists), n_labels + 1), dtype=np.bool_)
    mask[np.repeat(np.arange(len(lists)), lists.lengths), np.minimum(lists.ids, n_labels)] = True
    mask[~mask[:, :-1].any(axis=1)] = True
    return mask[:, :-1]


def prior_table(prior: Floats, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """A hidden output's prior, laid out like its counts: a row per group, its total last."""
    table = np.zeros((len(prior), padded(prior.shape[1]) + 1), dtype)
    table[:, : prior.shape[1]] = prior
    table[:, -1] = np.einsum("gk->g", prior)
    return table.ravel()


def kernel_arrays(shapes: Shapes, node: Node, prior: Floats) -> dict[str, NDArray[np.float32]]:
    """A node's prior as the Gibbs kernels take it, by role."""
    if not node.emits:
        return {"prior": prior_table(prior)}
    beta, width = prior[shapes.group_of(node), 0], table_shape(shapes, node)[1]
    # Padding lanes must be less likely than any real component, whatever they count.
    floor, mass = np.zeros(width, dtype=np.float32), np.full(width, 1e30, dtype=np.float32)
    floor[: len(beta)], mass[: len(beta)] = beta, beta * shapes.outcomes(node)
    return {"floor": floor, "mass": mass}
