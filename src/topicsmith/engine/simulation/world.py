"""What all simulated documents share: taken from a fit, or drawn from the priors."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from topicsmith.corpus.tokenizer import PRETOKENIZED
from topicsmith.engine.encoding import Encoding
from topicsmith.engine.estimates import Estimates, normalised
from topicsmith.engine.fitted import Fitted
from topicsmith.engine.priors import SMALLEST, Floats, Priors, starting_priors
from topicsmith.engine.simulation import draws
from topicsmith.engine.simulation.request import (
    LENGTH,
    N_CLASSES,
    N_ENTRIES,
    N_LABELS,
    N_WORDS,
    Request,
)
from topicsmith.errors import TopicsmithError
from topicsmith.script.expression import names_in
from topicsmith.script.network import TEXT, Family, Network, Node, Response
from topicsmith.script.shapes import MAX_SIZE, Shapes, resolve
from topicsmith.storage.trees import Arrays

_WORD_PRIOR = 0.05
_EVEN_PRIOR = 5.0
_CONCENTRATION, _TOP_CONCENTRATION = 1.0, 2.0
_UNBROKEN = 1e-3  # the weight that an unbounded node's missing values would have had
_WIDEST_MEAN = 60.0  # a valid latitude


@dataclass(frozen=True, eq=False)
class World:
    encoding: Encoding
    estimates: Estimates  # its counts are not used
    shared: dict[str, Floats]  # by node: components x outcomes


def fitted_world(fitted: Fitted, request: Request) -> World:
    if request.n_distinct:
        raise TopicsmithError(
            "A fitted model simulates its own words and entries. Leave out n_words and n_entries, "
            "or use a model that is not fitted."
        )
    estimates = fitted.estimates
    shared = {node.name: estimates.means(node) for node in fitted.encoding.network.shared_nodes}
    return World(fitted.encoding, estimates, shared)


def prior_world(
    network: Network, sizes: Mapping[str, int], fixed: Priors, request: Request, rng: Generator
) -> World:
    encoding = _invented_encoding(network, request)
    unbounded = _unbounded_priors(network, fixed, rng)
    n_live = max((prior.shape[1] for prior in unbounded.values()), default=0)
    shapes = resolve(network, sizes, encoding.sizes(n_live))
    nodes = network.nodes.values()
    for node in nodes:
        draws.refuse_huge(f"`{node.name}`", shapes.components(node) * shapes.outcomes(node))
    priors = starting_priors(shapes, fixed)
    defaults = {n.prior: _default_prior(shapes, n, priors[n.prior], rng) for n in nodes if n.prior}
    priors = starting_priors(shapes, defaults | fixed | unbounded)
    coefficients = {n.name: found for n in nodes if (found := _coefficients(shapes, n, rng))}
    coefficients |= {r.node: _slopes(shapes, r, request, rng) for r in network.responses}
    if rates := network.rate_node:  # one p for all, under which the mean length is as asked
        length, r = request.lengths_or(TEXT, LENGTH).mean(), priors[rates.prior][0]
        coefficients[rates.name] = {"p": np.full_like(r, length / (length + r.sum()))}
    estimates = Estimates(shapes, priors, {}, coefficients)
    shared = {
        node.name: draws.dirichlet(estimates.prior_rows(node) * np.ones(shapes.outcomes(node)), rng)
        for node in network.shared_nodes
    }
    return World(encoding, estimates, shared)


def _names(column: str, request: Request, default: int) -> list[str]:
    """Such as `tag07`: padded, so that they sort in the order of their numbers."""
    count = request.n_distinct.get(column, default)
    stem, width = "word" if column == TEXT else column.removesuffix("s"), len(str(count - 1))
    return [f"{stem}{number:0{width}}" for number in range(count)]


def _invented_encoding(network: Network, request: Request) -> Encoding:
    words = {}
    for node in (node for node in network.shared_nodes if node.emits):
        columns = [loop.column for loop, _ in network.uses(node)]
        owner = TEXT if TEXT in columns else columns[0]
        if others := request.n_distinct.keys() & set(columns) - {owner}:
            raise TopicsmithError(
                f"`{min(others)}` shares its words with `{owner}`, so takes no size of its own."
            )
        words[node.name] = _names(owner, request, N_WORDS if owner == TEXT else N_ENTRIES)
    labels = {node.labels for node in network.nodes.values()}
    entries = {
        column: _names(column, request, N_LABELS if column in labels else N_ENTRIES)
        for column in network.list_columns
    }
    return Encoding(network, PRETOKENIZED, words, entries, dict.fromkeys(entries, 0))


def _unbounded_priors(network: Network, fixed: Priors, rng: Generator) -> Priors:
    """Given its top-level weights, an unbounded node is a Dirichlet, as in a fit."""
    if (node := network.unbounded_node) is None:
        return {}
    top = float(np.mean(fixed.get(node.concentration, _TOP_CONCENTRATION)))
    weights = draws.stick_breaking(top, _UNBROKEN, MAX_SIZE, rng)
    alpha = np.maximum(np.mean(fixed.get(node.prior, _CONCENTRATION)) * weights, SMALLEST)
    return {node.prior: alpha[None], node.concentration: np.array([[top]])}


def _default_prior(shapes: Shapes, node: Node, start: Floats, rng: Generator) -> Floats:
    """The value that a fit starts from, unless that would leave part of the model idle."""
    network = shapes.network
    draw = network.first_draw(node)
    tests = (variable.guard.test for variable in network.variables.values() if variable.guard)
    is_switch = any(name.text == draw.output for test in tests for name in names_in(test))
    if node.emits:
        return np.full_like(start, _WORD_PRIOR)
    if is_switch or not (node.local or draw.inputs):
        return np.full_like(start, _EVEN_PRIOR)
    if node.labels:
        return np.ones_like(start)
    if node.group_axis is not None:  # groups with equal vectors could not be told apart
        return np.asarray(
            start / 10 + normalised(rng.gamma(0.5, size=start.shape)) * start.sum(axis=1)[0]
        )
    return start


def _coefficients(shapes: Shapes, node: Node, rng: Generator) -> Arrays:
    if node.family is Family.GAUSSIAN:
        shape = shapes.components(node), len(shapes.network.uses(node)[0][0].columns)
        return {"means": rng.uniform(0, _WIDEST_MEAN, shape), "variances": np.ones(shape)}
    if node.family is Family.LOGISTIC_NORMAL:
        # Outcomes lie on a circle, and are correlated by the angle between them.
        angles = rng.uniform(0, 2 * np.pi, shapes.outcomes(node))
        covariance = 3 * np.cos(angles[:, None] - angles) + np.eye(len(angles))
        return {"mean": np.zeros(len(angles)), "covariance": covariance}
    return {}


def _slopes(shapes: Shapes, response: Response, request: Request, rng: Generator) -> Arrays:
    size = shapes.sizes[response.variable]
    if response.family is Family.LINEAR:
        return {"slopes": rng.normal(0, 2, size), "deviation": np.array(0.25)}
    if response.family is Family.LINKS:  # the intercept depends on the documents
        return {"slopes": np.full(size, 5.0)}
    # Values take turns to favour a class, so that no class is idle if there are enough of them.
    classes = np.array(_names(response.column, request, N_CLASSES))
    favoured = np.arange(size) % len(classes) == np.arange(len(classes))[:, None]
    return {"slopes": 8.0 * favoured + rng.normal(size=favoured.shape), "classes": classes}
