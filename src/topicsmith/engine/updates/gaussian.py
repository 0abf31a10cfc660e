"""Gaussian outputs: a mean and a variance for each component and dimension, fitted by M-steps."""

from typing import Any

import numpy as np

from topicsmith.compiler.plan import table_shape
from topicsmith.engine.priors import Floats
from topicsmith.engine.sampler import Sampler
from topicsmith.engine.updates.base import Update
from topicsmith.errors import DataError
from topicsmith.script.network import Node
from topicsmith.storage.trees import POSITIVE, Arrays, like

# Each component also sees this much of a point spread like all the data, so none collapses.
_PRIOR_POINTS = 0.1
_FAINTEST = 1e-20


def log_densities(points: Floats, means: Floats, variances: Floats) -> Floats:
    """Points x components."""
    logs = -np.log(2 * np.pi * variances).sum(axis=1, keepdims=True) / 2
    # NumPy is far quicker along the long side, so points come last until the end.
    for values, mean, variance in zip(points.T, means.T, variances.T, strict=True):
        term = np.ascontiguousarray(values) - mean[:, None]
        term *= term
        term *= -0.5 / variance[:, None]
        logs = np.add(term, logs, out=term)
    return np.asarray(logs.T)


def relative(logs: Floats) -> Floats:
    """Densities scaled so that each point's largest is one, which changes no draw."""
    below = logs - logs.max(axis=1, keepdims=True)
    return np.asarray(np.exp(np.maximum(below, np.log(_FAINTEST), out=below), out=below))


class Gaussian(Update):
    def __init__(self, sampler: Sampler, node: Node) -> None:
        self._sampler, self._node = sampler, node
        self._loop, self._draw = sampler.network.uses(node)[0]
        self._points = sampler.documents.points[self._loop.name]
        if not len(self._points):
            raise DataError(f"No document has a number in each of: {self._loop.column}.")
        self._centre = self._points.mean(axis=0)
        self._spread = np.maximum(self._points.var(axis=0), 1e-12)
        n_components = sampler.shapes.components(node)
        self._means, self._variances = (
            np.tile(v, (n_components, 1)) for v in (self._centre, self._spread)
        )
        self._publish()

    def step(self, settled: bool) -> None:
        chosen = self._chosen = self._sampler.assignments().components(
            self._sampler.shapes, self._loop, self._draw
        )

        def sums(values: Floats) -> Floats:
            return np.column_stack([np.bincount(chosen, v, len(self._means)) for v in values.T])

        if settled:
            sizes = np.bincount(chosen, minlength=len(self._means))[:, None] + _PRIOR_POINTS
            self._means = self._centre + sums(self._points - self._centre) / sizes
            squares = sums((self._points - self._means[chosen]) ** 2)
            self._variances = (squares + _PRIOR_POINTS * self._spread) / sizes
            self._publish()

    def log_likelihood(self) -> float:
        return float(self._logs[np.arange(len(self._points)), self._chosen].sum())

    def state(self) -> Any:
        return self._means, self._variances

    def restore(self, saved: Any) -> None:
        self._means = like(saved[0], self._means)
        self._variances = like(saved[1], self._variances, POSITIVE)
        self._publish()

    def result(self) -> Arrays:
        return {"means": self._means, "variances": self._variances}

    def _publish(self) -> None:
        self._logs = log_densities(self._points, self._means, self._variances)
        width = table_shape(self._sampler.shapes, self._node)[1]
        table = np.zeros((len(self._points), width), dtype=np.float32)
        table[:, : len(self._means)] = relative(self._logs)
        self._sampler.state[f"{self._node.name}_densities"] = table
