"""The last sweep's values, put back in the order of the input."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.engine.encoding import Documents
from topicsmith.engine.layout import Layout
from topicsmith.script.network import Kind, Network


@dataclass(frozen=True, eq=False)
class Assignments:
    network: Network
    documents: Documents
    layout: Layout
    values: dict[str, NDArray[np.uint16]]  # in the sampler's order

    def in_input_order(self) -> dict[str, NDArray[np.int32]]:
        """For each sampled variable, a value per token. A list entry is given by its number."""
        result: dict[str, NDArray[Any]] = {}
        for loop in self.network.loops:
            tokens = self.documents.tokens[loop.observed]
            result |= {v.name: np.empty(len(tokens.ids), dtype=np.int32) for v in loop.sampled}
            for stretch, positions in self.layout.input_positions(tokens):
                for variable in loop.sampled:
                    result[variable.name][positions] = self.values[variable.name][stretch]
            for variable in loop.sampled:
                if variable.kind is Kind.ENTRY:
                    lists = self.documents.lists[variable.column]
                    first_entry = np.repeat(lists.starts[:-1], tokens.lengths)
                    result[variable.name] = lists.ids[first_entry + result[variable.name]]
        return result
