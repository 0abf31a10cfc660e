"""A checked model: loops of variables, drawn from nodes (Heinrich 2012).

The three axes along which models differ each have their own type: what repeats (`Unit`), what a
value is (`Kind`), and what draws it (`Family`).
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from functools import cached_property
from typing import Any

from topicsmith.script.expression import Expression, Name, evaluate, names_in
from topicsmith.script.source import Place, Source

TEXT = "text"
DOC = "doc"


class Unit(StrEnum):
    DOCUMENT = auto()  # the lines outside any loop
    TOKENS = auto()
    PAIRS = auto()  # of tokens near each other
    SEGMENTS = auto()  # tokens, each with the number of its stretch of the document
    NUMBERS = auto()  # the document's one point in some numeric columns


class Kind(Enum):
    HIDDEN = auto()  # drawn from a node, and sampled
    ENTRY = auto()  # one of the document's entries in a list column, and sampled
    COMPUTED = auto()  # a function of other variables
    OBSERVED = auto()  # emitted by a node
    SEGMENT = auto()  # observed, but given rather than drawn


class Family(StrEnum):
    DIRICHLET = auto()
    LOGISTIC_NORMAL = auto()
    GAMMA_POISSON = auto()  # rates, which also decide how many tokens a document has
    GAUSSIAN = auto()
    COPY = auto()  # one of the values that the document has for another loop's variable
    # These three are responses to a document's mean of a variable.
    LINEAR = auto()
    SOFTMAX = auto()
    LINKS = auto()


@dataclass(frozen=True)
class Guard:
    """A variable is drawn only where the truth of `test` equals `holds`. Elsewhere it is 0."""

    test: Expression
    holds: bool

    @property
    def names(self) -> list[str]:
        return [name.text for name in names_in(self.test)]

    def is_met(self, values: Mapping[str, Any]) -> Any:
        return (evaluate(self.test, values) != 0) == self.holds


@dataclass(frozen=True)
class Variable:
    name: str
    kind: Kind
    place: Place
    expression: Expression | None = None  # size or formula; None if the data decide the size
    column: str = ""  # of an entry or observed variable
    guard: Guard | None = None

    @property
    def sampled(self) -> bool:
        return self.kind in (Kind.HIDDEN, Kind.ENTRY)

    @property
    def names(self) -> list[Name]:
        """Those in its size, formula and guard."""
        parts = self.expression, self.guard.test if self.guard else None
        return [name for part in parts if part is not None for name in names_in(part)]

    @property
    def mentions(self) -> list[str]:
        return [name.text for name in self.names]


@dataclass(frozen=True)
class Node:
    """A set of distributions, its components."""

    name: str
    prior: str  # a Dirichlet's, or a Gamma's shape; empty for other families
    local: bool  # has `doc` among its inputs, so each document has components of its own
    emits: bool  # its output is observed
    group_axis: int | None = None  # which input picks the prior's vector
    family: Family = Family.DIRICHLET
    labels: str = ""  # the list column that its outcomes are restricted to
    concentration: str = ""  # of the top-level process, if its outcomes are unbounded
    capped: bool = False  # its size is only a limit, of which a beta process uses what it needs

    @property
    def counted(self) -> bool:
        return self.family not in (Family.GAUSSIAN, Family.COPY)

    @property
    def finds_own_size(self) -> bool:
        return bool(self.concentration) or self.capped

    @property
    def prior_per_document(self) -> bool:
        return bool(self.labels) or self.family is Family.LOGISTIC_NORMAL


@dataclass(frozen=True)
class Draw:
    """One use of a node: `inputs` (other than `doc`) pick the component that draws `output`."""

    node: Node
    inputs: tuple[str, ...]
    output: str
    place: Place
    guard: Guard | None = None

    @property
    def group(self) -> str | None:
        return None if self.node.group_axis is None else self.inputs[self.node.group_axis]


@dataclass(frozen=True)
class Loop:
    """What is drawn for each unit of a document, with variables and draws in order."""

    name: str  # its first observed variable, or `doc`
    unit: Unit
    columns: tuple[str, ...]
    variables: tuple[Variable, ...]
    draws: tuple[Draw, ...]
    context: tuple[Variable, ...] = ()  # the variables drawn once per document
    reach: int = 0  # how far apart a pair may be, or how long a segment is
    distinct: bool = False  # only which words occur is observed, not how often

    @property
    def column(self) -> str:
        return ", ".join(self.columns)

    @property
    def emissions(self) -> tuple[Draw, ...]:
        return tuple(draw for draw in self.draws if draw.node.emits)

    @property
    def emission(self) -> Draw:
        return self.emissions[0]

    @property
    def share_draw(self) -> Draw | None:
        """The draw from the document's own shares that alone picks the emission's component."""
        for draw in self.draws:
            direct = self.emission.inputs == (draw.output,) and not draw.inputs and not draw.guard
            if direct and draw.node.local and draw.node.counted:
                return draw
        return None

    @property
    def sampled(self) -> tuple[Variable, ...]:
        return tuple(variable for variable in self.variables if variable.sampled)

    @property
    def given(self) -> tuple[Variable, ...]:
        """The variables read from the data, a value per unit."""
        return tuple(v for v in self.variables if v.kind in (Kind.OBSERVED, Kind.SEGMENT))

    @property
    def axes(self) -> list[str]:
        """The variables that range over whole numbers, each along an axis of `Shapes.grids`."""
        indices = (Kind.HIDDEN, Kind.SEGMENT)
        return [v.name for v in (*self.context, *self.variables) if v.kind in indices]

    @property
    def switches(self) -> set[str]:
        """The variables that decide whether others are drawn."""
        return self.sources(name for draw in self.draws if draw.guard for name in draw.guard.names)

    def sources(self, names: Iterable[str]) -> set[str]:
        """These variables, and all that they are computed from."""
        found = set(names)
        for variable in reversed((*self.context, *self.variables)):
            if variable.name in found and variable.kind is Kind.COMPUTED:
                found.update(variable.mentions)
        return found


@dataclass(frozen=True)
class Response:
    """A column that depends on how often a document's tokens take each value of `variable`."""

    node: str
    family: Family
    variable: str
    column: str
    place: Place


@dataclass(frozen=True, eq=False)
class Network:
    source: Source
    name: str
    description: str
    head: Loop  # what is drawn once per document; often nothing
    loops: tuple[Loop, ...]
    responses: tuple[Response, ...]

    @property
    def all_loops(self) -> tuple[Loop, ...]:
        return (self.head, *self.loops) if self.head.variables else self.loops

    @cached_property
    def variables(self) -> dict[str, Variable]:
        return {variable.name: variable for loop in self.all_loops for variable in loop.variables}

    @cached_property
    def nodes(self) -> dict[str, Node]:
        return {draw.node.name: draw.node for loop in self.all_loops for draw in loop.draws}

    @cached_property
    def text_loop(self) -> Loop:
        return next(loop for loop in self.loops if loop.column == TEXT)

    @property
    def topic_node(self) -> Node:
        """The node that emits the text. Its components are the model's topics."""
        return self.text_loop.emission.node

    @property
    def rate_node(self) -> Node | None:
        """The Gamma-Poisson node, if the script is a Poisson factor analysis."""
        return next((n for n in self.nodes.values() if n.family is Family.GAMMA_POISSON), None)

    @property
    def unbounded_node(self) -> Node | None:
        return next((node for node in self.nodes.values() if node.concentration), None)

    @property
    def open_node(self) -> Node | None:
        """The node whose number of outcomes a fit finds: an unbounded one, or a capped one."""
        return next((node for node in self.nodes.values() if node.finds_own_size), None)

    @cached_property
    def size_names(self) -> tuple[str, ...]:
        """The sizes that must be given at fit time."""
        names = (name for variable in self.variables.values() for name in variable.mentions)
        return tuple(dict.fromkeys(name for name in names if name not in self.variables))

    @property
    def prior_names(self) -> tuple[str, ...]:
        names = (name for node in self.nodes.values() for name in (node.prior, node.concentration))
        return tuple(dict.fromkeys(filter(None, names)))

    @property
    def local_nodes(self) -> list[Node]:
        """The nodes with a table of counts for each document."""
        return [node for node in self.nodes.values() if node.local and node.counted]

    @property
    def shared_nodes(self) -> list[Node]:
        """The nodes with one table of counts for the corpus."""
        return [node for node in self.nodes.values() if not node.local and node.counted]

    @property
    def list_columns(self) -> dict[str, Place]:
        """The columns whose entries a variable picks from or is restricted to, and where."""
        entries = {v.column: v.place for v in self.variables.values() if v.kind is Kind.ENTRY}
        labels = {n.labels: self.first_draw(n).place for n in self.nodes.values() if n.labels}
        return entries | labels

    def uses(self, node: Node) -> list[tuple[Loop, Draw]]:
        return self._uses.get(node.name, [])

    @cached_property
    def _uses(self) -> dict[str, list[tuple[Loop, Draw]]]:
        draws = [(loop, draw) for loop in self.all_loops for draw in loop.draws]
        return {name: [use for use in draws if use[1].node.name == name] for name in self.nodes}

    def first_draw(self, node: Node) -> Draw:
        return self.uses(node)[0][1]

    def origin(self, variable: str) -> tuple[Loop, Draw]:
        """Where a hidden or observed variable is drawn."""
        return next((x, d) for x in self.all_loops for d in x.draws if d.output == variable)

    def source_node(self, node: Node) -> Node:
        """The node whose counts this one reads: for a copy, that of the variable copied."""
        return self.origin(node.name)[1].node if node.family is Family.COPY else node

    def copiers(self, variable: str) -> list[tuple[Loop, Draw]]:
        """The draws that pick one of the document's values of `variable`."""
        return self.uses(self.nodes[variable]) if variable in self.nodes else []

    def is_coupled(self, variable: str) -> bool:
        """Does anything depend on the document's counts of this variable as a whole?"""
        return bool(self.copiers(variable)) or any(r.variable == variable for r in self.responses)
