"""A random state for the sampler to start from, among those that the model allows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.tokens import blocks
from topicsmith.engine.layout import PADDING
from topicsmith.script.expression import evaluate
from topicsmith.script.network import Family, Kind, Loop, Variable
from topicsmith.script.shapes import Shapes

FIRST_LIVE = 16  # values that an unbounded variable starts with


def random_values(
    shapes: Shapes, loop: Loop, state: Mapping[str, Any], rng: np.random.Generator
) -> dict[str, NDArray[np.uint16]]:
    """The `_state` array of each of the loop's sampled variables, given the earlier loops'."""
    starts = state[f"{loop.name}_starts"]
    arrays = {f"{v.name}_state": np.zeros(starts[-1] + PADDING, np.uint16) for v in loop.sampled}
    for first, last in blocks(starts):
        docs = np.repeat(np.arange(first, last), np.diff(starts[first : last + 1]))
        values: dict[str, Any] = {name: shapes.sizes[name] for name in shapes.network.size_names}
        for variable in loop.variables if len(docs) else ():
            if variable.sampled:
                drawn = _uniformly(shapes, variable, state, docs, rng)
                if guard := variable.guard:
                    drawn *= guard.is_met(values)
                values[variable.name] = drawn
                arrays[f"{variable.name}_state"][starts[first] : starts[last]] = drawn
            elif variable.expression is not None and values.keys() >= set(variable.mentions):
                values[variable.name] = evaluate(variable.expression, values)
    return arrays


def _uniformly(
    shapes: Shapes,
    variable: Variable,
    state: Mapping[str, Any],
    docs: Any,
    rng: np.random.Generator,
) -> Any:
    def pick(starts: Any) -> Any:
        return starts[docs] + rng.integers(starts[docs + 1] - starts[docs])

    if variable.kind is Kind.ENTRY:
        starts = state[f"{variable.column}_offsets"]
        return pick(starts) - starts[docs]
    network, size = shapes.network, shapes.sizes[variable.name]
    node = network.origin(variable.name)[1].node
    if node.family is Family.COPY:
        copied = state[f"{node.name}_state"]
        return copied[pick(state[f"{network.origin(node.name)[0].name}_starts"])].astype(np.int64)
    anywhere = rng.integers(min(FIRST_LIVE, size) if node.concentration else size, size=len(docs))
    if not node.labels:
        return anywhere
    labels = state[f"{node.labels}_entries"][pick(state[f"{node.labels}_offsets"])]
    return np.where(labels < size, labels, anywhere)
