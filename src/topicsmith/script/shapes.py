"""A network with its sizes filled in: every rule that depends on them."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from topicsmith.errors import TopicsmithError, did_you_mean, listing, whole_number
from topicsmith.script.expression import LARGEST, Expression, as_python, evaluate, names_in
from topicsmith.script.network import Draw, Kind, Loop, Network, Node, Variable

MAX_SIZE = 65_535  # sampled values are stored in 16 bits
MAX_COMBINATIONS = 2**22
MAX_SEGMENTS = 100  # in a document; a longer one gets longer segments


@dataclass(frozen=True, eq=False)
class Shapes:
    network: Network
    sizes: dict[str, int]  # of every variable, and every size named in the script
    # Every value that a variable can take. Each hidden variable varies along an axis of its own.
    grids: dict[str, Any]
    combinations: dict[str, int]  # of hidden values, by loop; list entries multiply them

    def inputs(self, node: Node) -> tuple[int, ...]:
        return tuple(self.sizes[name] for name in self.network.first_draw(node).inputs)

    def components(self, node: Node) -> int:
        """How many distributions the node has; for a local node, how many per document."""
        return prod(self.inputs(node))

    def outcomes(self, node: Node) -> int:
        return self.sizes[self.network.first_draw(node).output]

    def counts_shape(self, node: Node) -> tuple[int, int]:
        """Of a shared node's counts, which have words for rows wherever there are words."""
        components, outcomes = self.components(node), self.outcomes(node)
        return (outcomes, components) if node.emits else (components, outcomes)

    @property
    def n_unbounded(self) -> int:
        """The size that an unbounded node has now; 0 if there is none."""
        return self.outcomes(node) if (node := self.network.unbounded_node) else 0

    def groups(self, node: Node) -> int:
        return 1 if node.group_axis is None else self.inputs(node)[node.group_axis]

    def group_of(self, node: Node) -> Any:
        """For each component, the row of the prior that it uses."""
        if node.group_axis is None:
            return np.zeros(self.components(node), dtype=np.int64)
        return np.indices(self.inputs(node))[node.group_axis].ravel()

    def component(self, draw: Draw, values: Mapping[str, Any]) -> Any:
        """The draw's component, given arrays of its inputs. A missing one counts as 0."""
        index = np.zeros((), dtype=np.int64)
        for name in draw.inputs:
            index = index * self.sizes[name] + values.get(name, 0)
        return index

    def prior_shape(self, node: Node) -> tuple[int, int]:
        """Priors are symmetric over observed outputs, and so have one column."""
        return self.groups(node), 1 if node.emits else self.outcomes(node)


def resolve(network: Network, named: Mapping[str, object], columns: Mapping[str, int]) -> Shapes:
    """Size every variable, given the named sizes and the size of each variable read from data."""
    sizes = check_named_sizes(network, named) | dict(columns)
    shapes = Shapes(network, sizes, {name: sizes[name] for name in network.size_names}, {})
    for loop in network.all_loops:
        _size_loop(shapes, loop)
    first_with_prior: dict[str, Node] = {}
    for node in network.nodes.values():
        for _, draw in network.uses(node):
            _check_shared_node(shapes, draw)
        if not node.prior:
            continue
        other = first_with_prior.setdefault(node.prior, node)
        if (other.emits, shapes.prior_shape(other)) != (node.emits, shapes.prior_shape(node)):
            cause = f"`{node.name}` and `{other.name}` differ in shape, so cannot share a prior."
            remedy = f"Rename one `{node.prior}`."
            raise network.source.error(network.first_draw(node).place, cause, remedy)
    return shapes


def resized(shapes: Shapes, node: Node, size: int) -> Shapes:
    """With another number of outcomes for a node that is unbounded or capped."""
    network = shapes.network
    outputs = [network.variables[draw.output] for _, draw in network.uses(node)]
    sizes = shapes.sizes | {name: size for v in outputs for name in (v.name, *v.mentions)}
    return resolve(network, {name: sizes[name] for name in network.size_names}, sizes)


def check_named_sizes(network: Network, named: Mapping[str, object]) -> dict[str, int]:
    for name in named:
        if name not in network.size_names:
            raise TopicsmithError(
                f"The script has no size `{name}`.{did_you_mean(name, network.size_names)} "
                f"Its sizes: {listing(network.size_names)}."
            )
    for variable in network.variables.values():
        for used in variable.names:
            if used.text in network.size_names and used.text not in named:
                remedy = (
                    f"{did_you_mean(used.text, [*network.variables, *named])} Give a size with "
                    f'`--size {used.text}=N`, or `sizes={{"{used.text}": N}}`.'
                )
                cause = f"`{used.text}` is neither a variable nor a size that was given."
                raise network.source.error(used.place, cause, remedy)
    return {name: whole_number(name, value, 1) for name, value in named.items()}


def _size_loop(shapes: Shapes, loop: Loop) -> None:
    network, sizes, grids = shapes.network, shapes.sizes, shapes.grids
    axes = loop.axes
    n_hidden, possible = 1, np.array(True)
    for variable in loop.variables:
        name = variable.name
        if name in axes:
            size = sizes[name] = _size(shapes, variable)
            # Axes count from the last, so that the document's variables fit every loop's grids.
            grids[name] = np.arange(size).reshape(-1, *[1] * axes.index(name))
            n_hidden *= size if variable.sampled else 1
            if n_hidden > MAX_COMBINATIONS:
                cause = f"each `{loop.name}` has {n_hidden:,} combinations of hidden values."
                remedy = f"The limit is {MAX_COMBINATIONS:,}; use smaller sizes."
                raise network.source.error(variable.place, cause, remedy)
            if guard := variable.guard:
                active = (_evaluate(shapes, variable, guard.test) != 0) == guard.holds
                possible = possible & (active | (grids[name] == 0))
                grids[name] = grids[name] * active
        elif variable.expression is not None:
            index = grids[name] = _evaluate(shapes, variable, variable.expression)
            if index.min() < 0:
                cause = f"`{name}` can be {index.min()}, but an index starts at 0."
                remedy = "Add an offset, or guard that case with `if`."
                raise network.source.error(variable.place, cause, remedy)
            sizes[name] = int(index.max()) + 1
    shapes.combinations[loop.name] = n_hidden * int(possible.sum()) // possible.size


def _size(shapes: Shapes, variable: Variable) -> int:
    if variable.kind is Kind.SEGMENT:
        return MAX_SEGMENTS
    formula = variable.expression
    size = (
        shapes.sizes[variable.name]
        if formula is None
        else int(_evaluate(shapes, variable, formula))
    )
    if not 1 <= size <= MAX_SIZE:
        written = "" if formula is None else f", {as_python(formula)},"
        cause = f"the size of `{variable.name}`{written} is {size}."
        raise shapes.network.source.error(variable.place, cause, f"It must be 1 to {MAX_SIZE:,}.")
    return size


def _evaluate(shapes: Shapes, variable: Variable, expression: Expression) -> Any:
    source = shapes.network.source
    grid = np.broadcast_shapes(*(np.shape(shapes.grids[n.text]) for n in names_in(expression)))
    if prod(grid) > MAX_COMBINATIONS:
        cause = f"`{variable.name}` depends on {prod(grid):,} combinations of values."
        raise source.error(variable.place, cause, f"The limit is {MAX_COMBINATIONS:,}.")
    try:
        return evaluate(expression, shapes.grids)
    except OverflowError:
        cause = f"the expression for `{variable.name}` goes past {LARGEST:,}."
        raise source.error(variable.place, cause, "Use smaller numbers.") from None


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
