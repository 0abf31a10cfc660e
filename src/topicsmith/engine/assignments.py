"""The last sweep's values, put back in the order of the input."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from topicsmith.engine.encoding import Documents
from topicsmith.engine.layout import Layout
from topicsmith.script.expression import evaluate
from topicsmith.script.network import Draw, Kind, Loop, Network, Unit
from topicsmith.script.shapes import Shapes

Values = dict[str, NDArray[np.int32]]


class LastSweep(Protocol):
    def in_input_order(self) -> Values: ...


@dataclass(frozen=True, eq=False)
class Gathered:
    """Values that are in input order already."""

    values: Values

    def in_input_order(self) -> Values:
        return self.values


@dataclass(frozen=True, eq=False)
class Assignments:
    network: Network
    documents: Documents
    layout: Layout
    values: dict[str, NDArray[np.uint16]]  # in the sampler's order

    def in_input_order(self) -> Values:
        """For each sampled variable, a value per token or per document. An entry is its number."""
        return {name: v for loop in self.network.all_loops for name, v in self._of(loop).items()}

    def components(self, shapes: Shapes, loop: Loop, draw: Draw) -> NDArray[np.int64]:
        """The component that each of the loop's tokens draws from, in input order."""
        lengths = self.documents.of(loop).lengths
        once = {name: np.repeat(v, lengths) for name, v in self._of(self.network.head).items()}
        values: dict[str, Any] = shapes.sizes | once | self._of(loop)
        for variable in (*loop.context, *loop.variables):
            if variable.kind is Kind.COMPUTED and variable.expression is not None:
                values[variable.name] = evaluate(variable.expression, values)
        return np.asarray(shapes.component(draw, values) + np.zeros(lengths.sum(), dtype=np.int64))

    def _of(self, loop: Loop) -> Values:
        tokens = self.documents.of(loop)
        result = {v.name: np.empty(len(tokens.ids), dtype=np.int32) for v in loop.sampled}
        for stretch, positions in self.layout.input_positions(tokens, loop.unit is Unit.TOKENS):
            for variable in loop.sampled:
                result[variable.name][positions] = self.values[variable.name][stretch]
        for variable in loop.sampled:
            if variable.kind is Kind.ENTRY:
                lists = self.documents.lists[variable.column]
                first_entry = np.repeat(lists.starts[:-1], tokens.lengths)
                result[variable.name] = lists.ids[first_entry + result[variable.name]]
        return result
