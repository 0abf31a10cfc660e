"""A hierarchical Dirichlet process, by direct assignment (Teh et al. 2006, section 5.3).

Given the top-level weights, the model is LDA with alpha_k = concentration x weight_k, so the same
kernels serve. The weight of all unused topics is broken among spare empty ones by stick-breaking,
and the tables grow whenever those run short.
"""

from collections.abc import Collection
from typing import Any

import numpy as np

from topicsmith.engine.priors import LARGEST, SMALLEST, Floats
from topicsmith.engine.sampler import Sampler
from topicsmith.engine.updates.base import Update
from topicsmith.engine.updates.draws import seat_tables
from topicsmith.script.network import Node
from topicsmith.script.shapes import MAX_SIZE, resized
from topicsmith.storage.trees import POSITIVE, shaped

FIRST_ROOM = 48
_SPARE = 24
_SHAPE, _RATE = 1.0, 0.1  # of the Gamma prior on both concentrations


def sample_concentration(
    now: float, n_tables: float, sizes: Any, rng: np.random.Generator
) -> float:
    """A concentration, given the tables and customers of its restaurants (Teh et al., appendix)."""
    extra = (rng.random(len(sizes)) < sizes / (sizes + now)).sum()
    rate = _RATE - np.log(rng.beta(now + 1, sizes)).sum()
    drawn = rng.gamma(_SHAPE + n_tables - extra) / rate
    return float(np.clip(drawn, SMALLEST, LARGEST))


class Unbounded(Update):
    interval = 2

    def __init__(self, sampler: Sampler, node: Node, fixed: dict[str, Floats]) -> None:
        self._sampler, self._node = sampler, node
        self._fixed: Collection[str] = fixed.keys()
        self._concentration = float(np.mean(fixed.get(node.prior, 1.0)))
        self._top = float(np.mean(fixed.get(node.concentration, 1.0)))
        counts = sampler.local_evidence(node).counts
        self._publish(np.bincount(counts.cells, counts.times, sampler.shapes.outcomes(node)))

    def step(self, settled: bool) -> None:
        sampler, node, rng = self._sampler, self._node, self._sampler.rng
        evidence = sampler.local_evidence(node)
        tables = seat_tables(evidence.counts, sampler.priors[node.prior][0], rng)
        if node.prior not in self._fixed:
            lengths = np.repeat(evidence.totals.values, evidence.totals.times)
            self._concentration = sample_concentration(
                self._concentration, tables.sum(), lengths, rng
            )
        if node.concentration not in self._fixed:
            self._top = sample_concentration(
                self._top, int(np.count_nonzero(tables)), tables.sum(keepdims=True), rng
            )
        self._publish(tables)

    def state(self) -> Any:
        return self._concentration, self._top, self._sampler.shapes.outcomes(self._node)

    def restore(self, saved: Any) -> None:
        sampler, node = self._sampler, self._node
        self._concentration, self._top = (shaped(value, (), low=POSITIVE) for value in saved[:2])
        room = shaped(saved[2], (), int, sampler.shapes.outcomes(node), MAX_SIZE)
        priors = sampler.priors | {node.prior: np.ones((1, room))}
        sampler.resize(resized(sampler.shapes, node, room), priors)

    def _publish(self, tables: Any) -> None:
        sampler, node, rng = self._sampler, self._node, self._sampler.rng
        grow = int(np.count_nonzero(tables == 0)) < _SPARE and len(tables) + _SPARE <= MAX_SIZE
        tables = np.pad(tables, (0, _SPARE * grow))
        weights = rng.gamma(tables)
        if n_spare := np.count_nonzero(tables == 0):
            breaks = np.append(rng.beta(1, self._top, n_spare - 1), 1)
            left = np.cumprod(np.append(1, 1 - breaks[:-1]))
            weights[tables == 0] = rng.gamma(self._top) * breaks * left
        alpha = np.maximum(self._concentration * weights / weights.sum(), 1e-20)
        priors = sampler.priors | {
            node.prior: alpha[None],
            node.concentration: np.array([[self._top]]),
        }
        if grow:
            sampler.resize(resized(sampler.shapes, node, len(tables)), priors)
        sampler.set_priors(priors)
