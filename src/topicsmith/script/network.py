"""A checked model: loops of variables, drawn from nodes (Heinrich 2012).

The three axes along which models differ each have their own type, so that one can grow without
the others: what repeats (`Loop`), what a value is (`Kind`), and what draws it (`Node`).
"""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from topicsmith.script.expression import Expression, names_in
from topicsmith.script.source import Place, Source

TEXT = "text"


class Kind(Enum):
    HIDDEN = auto()  # drawn from a Dirichlet node, and sampled
    ENTRY = auto()  # one of the document's entries in a list column, and sampled
    COMPUTED = auto()  # a function of other variables
    OBSERVED = auto()  # a token of the loop's column


@dataclass(frozen=True)
class Variable:
    name: str
    kind: Kind
    place: Place
    expression: Expression = 0  # the size if hidden, the formula if computed
    column: str = ""  # of an entry or observed variable

    @property
    def sampled(self) -> bool:
        return self.kind in (Kind.HIDDEN, Kind.ENTRY)


@dataclass(frozen=True)
class Node:
    """A set of categorical distributions (components) under a Dirichlet prior."""

    name: str
    prior: str
    local: bool  # has `doc` among its inputs, so each document has components of its own
    emits: bool  # its output is observed
    group_axis: int | None  # which input picks the prior's vector


@dataclass(frozen=True)
class Draw:
    """One use of a node: `inputs` (other than `doc`) pick the component that draws `output`."""

    node: Node
    inputs: tuple[str, ...]
    output: str
    place: Place

    @property
    def group(self) -> str | None:
        return None if self.node.group_axis is None else self.inputs[self.node.group_axis]


@dataclass(frozen=True)
class Loop:
    """What is drawn for each token of a column. Both tuples are in the order of drawing."""

    column: str
    variables: tuple[Variable, ...]
    draws: tuple[Draw, ...]

    @property
    def emission(self) -> Draw:
        return self.draws[-1]

    @property
    def observed(self) -> str:
        """The loop's variable, which also names the loop."""
        return self.emission.output

    @property
    def sampled(self) -> tuple[Variable, ...]:
        return tuple(variable for variable in self.variables if variable.sampled)


@dataclass(frozen=True, eq=False)
class Network:
    source: Source
    name: str
    description: str
    loops: tuple[Loop, ...]

    @cached_property
    def variables(self) -> dict[str, Variable]:
        return {variable.name: variable for loop in self.loops for variable in loop.variables}

    @cached_property
    def nodes(self) -> dict[str, Node]:
        return {draw.node.name: draw.node for loop in self.loops for draw in loop.draws}

    @cached_property
    def text_loop(self) -> Loop:
        """The loop whose emitting node holds the model's topics."""
        return next(loop for loop in self.loops if loop.column == TEXT)

    @cached_property
    def size_names(self) -> tuple[str, ...]:
        """The sizes that must be given at fit time."""
        names = (n.text for v in self.variables.values() for n in names_in(v.expression))
        return tuple(dict.fromkeys(name for name in names if name not in self.variables))

    @property
    def prior_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(node.prior for node in self.nodes.values()))

    @property
    def local_nodes(self) -> list[Node]:
        return [node for node in self.nodes.values() if node.local]

    @property
    def shared_nodes(self) -> list[Node]:
        return [node for node in self.nodes.values() if not node.local]

    def columns(self, *kinds: Kind) -> list[str]:
        """The corpus columns that variables of these kinds read."""
        return list(dict.fromkeys(v.column for v in self.variables.values() if v.kind in kinds))

    def uses(self, node: Node) -> list[tuple[Loop, Draw]]:
        return [(loop, draw) for loop in self.loops for draw in loop.draws if draw.node == node]

    def first_draw(self, node: Node) -> Draw:
        return self.uses(node)[0][1]
