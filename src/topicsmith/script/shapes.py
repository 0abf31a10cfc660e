"""A network with its sizes filled in: every rule that depends on them."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from topicsmith.errors import TopicsmithError, did_you_mean, listing, whole_number
from topicsmith.script.expression import LARGEST, as_python, evaluate, names_in
from topicsmith.script.network import Draw, Kind, Loop, Network, Node, Variable

MAX_SIZE = 65_535  # sampled values are stored in 16 bits
MAX_COMBINATIONS = 2**22


@dataclass(frozen=True, eq=False)
class Shapes:
    network: Network
    sizes: dict[str, int]  # of every variable, and every size named in the script

    def inputs(self, node: Node) -> tuple[int, ...]:
        return tuple(self.sizes[name] for name in self.network.first_draw(node).inputs)

    def components(self, node: Node) -> int:
        """How many distributions the node has; for a local node, how many per document."""
        return prod(self.inputs(node))

    def outcomes(self, node: Node) -> int:
        return self.sizes[self.network.first_draw(node).output]

    def groups(self, node: Node) -> int:
        return 1 if node.group_axis is None else self.inputs(node)[node.group_axis]

    def group_of(self, node: Node) -> Any:
        """For each component, the row of the prior that it uses."""
        if node.group_axis is None:
            return np.zeros(self.components(node), dtype=np.int64)
        return np.indices(self.inputs(node))[node.group_axis].ravel()

    def prior_shape(self, node: Node) -> tuple[int, int]:
        """Priors are symmetric over observed outputs, and so have one column."""
        return self.groups(node), 1 if node.emits else self.outcomes(node)


def resolve(network: Network, named: Mapping[str, object], columns: Mapping[str, int]) -> Shapes:
    """Size every variable, given the named sizes and the size of each variable read from data."""
    sizes = check_named_sizes(network, named) | dict(columns)
    for loop in network.loops:
        _size_loop(network, loop, sizes)
    shapes = Shapes(network, sizes)
    first_with_prior: dict[str, Node] = {}
    for node in network.nodes.values():
        for _, draw in network.uses(node):
            _check_shared_node(shapes, draw)
        other = first_with_prior.setdefault(node.prior, node)
        if (other.emits, shapes.prior_shape(other)) != (node.emits, shapes.prior_shape(node)):
            cause = f"`{node.name}` and `{other.name}` differ in shape, so cannot share a prior."
            remedy = f"Rename one `{node.prior}`."
            raise network.source.error(network.first_draw(node).place, cause, remedy)
    return shapes


def check_named_sizes(network: Network, named: Mapping[str, object]) -> dict[str, int]:
    for name in named:
        if name not in network.size_names:
            raise TopicsmithError(
                f"The script has no size `{name}`.{did_you_mean(name, network.size_names)} "
                f"Its sizes: {listing(network.size_names)}."
            )
    for variable in network.variables.values():
        for used in names_in(variable.expression):
            if used.text in network.size_names and used.text not in named:
                remedy = (
                    f"{did_you_mean(used.text, [*network.variables, *named])} Give a size with "
                    f'`--size {used.text}=N`, or `sizes={{"{used.text}": N}}`.'
                )
                cause = f"`{used.text}` is neither a variable nor a size that was given."
                raise network.source.error(used.place, cause, remedy)
    return {name: whole_number(name, value, 1) for name, value in named.items()}


def _size_loop(network: Network, loop: Loop, sizes: dict[str, int]) -> None:
    # Each hidden variable gets an axis of its own, so formulas are evaluated at every combination.
    values: dict[str, Any] = {name: sizes[name] for name in network.size_names}
    hidden = [variable.name for variable in loop.variables if variable.kind is Kind.HIDDEN]
    combinations = 1
    for variable in loop.variables:
        if variable.kind is Kind.HIDDEN:
            size = sizes[variable.name] = int(_evaluate(network, variable, values))
            if not 1 <= size <= MAX_SIZE:
                cause = (
                    f"the size of `{variable.name}`, {as_python(variable.expression)}, is {size}."
                )
                raise network.source.error(variable.place, cause, f"It must be 1 to {MAX_SIZE:,}.")
            combinations *= size
            if combinations > MAX_COMBINATIONS:
                cause = (
                    f"each `{loop.observed}` has {combinations:,} combinations of hidden values."
                )
                remedy = f"The limit is {MAX_COMBINATIONS:,}; use smaller sizes."
                raise network.source.error(variable.place, cause, remedy)
            shape = [size if name == variable.name else 1 for name in hidden]
            values[variable.name] = np.arange(size).reshape(shape)
        elif variable.kind is Kind.COMPUTED:
            index = values[variable.name] = _evaluate(network, variable, values)
            if index.min() < 0:
                cause = f"`{variable.name}` can be {index.min()}, but an index starts at 0."
                remedy = "Add an offset, or guard that case with `if`."
                raise network.source.error(variable.place, cause, remedy)
            sizes[variable.name] = int(index.max()) + 1


def _evaluate(network: Network, variable: Variable, values: Mapping[str, Any]) -> Any:
    try:
        return evaluate(variable.expression, values)
    except OverflowError:
        cause = f"the expression for `{variable.name}` goes past {LARGEST:,}."
        raise network.source.error(variable.place, cause, "Use smaller numbers.") from None


def _check_shared_node(shapes: Shapes, draw: Draw) -> None:
    network = shapes.network

    def describe(name: str) -> str:
        variable = network.variables[name]
        if variable.kind is Kind.ENTRY:
            return f"is an entry of `{variable.column}`"
        return f"has size {shapes.sizes[name]}"

    first = network.first_draw(draw.node)
    pairs = zip((*draw.inputs, draw.output), (*first.inputs, first.output), strict=True)
    for here, there in pairs:
        if describe(here) != describe(there):
            cause = (
                f"`{draw.node.name}` is shared with line {first.place.line}, but `{here}` "
                f"{describe(here)} and `{there}` {describe(there)}."
            )
            raise network.source.error(draw.place, cause, "Make them agree, or rename one node.")
