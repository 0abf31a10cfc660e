"""What a network's diagram shows: a box for each line of the script, and what flows between."""

import textwrap
from dataclasses import dataclass, field, replace
from typing import Literal

from topicsmith.explanation.notation import condition, value
from topicsmith.explanation.wording import unit_of, written_size
from topicsmith.script.network import Draw, Family, Kind, Loop, Network, Variable

_LINE_LENGTH = 36


@dataclass(frozen=True)
class Box:
    kind: Literal["node", "computed", "observed"]
    title: list[str]  # its lines
    plate: str = ""  # the heading of its loop, if it is in one
    loop: str = ""
    notes: list[str] = field(default_factory=list)
    takes_doc: bool = False
    inputs: tuple[str, ...] = ()
    tested: tuple[str, ...] = ()  # the variables that decide whether it draws
    output: str = ""
    label: str = ""  # of the edge that leaves it


def boxes(network: Network) -> list[Box]:
    """In the script's order, so that every edge runs forwards."""
    found: list[Box] = []
    for loop in network.all_loops:
        plate = "" if loop is network.head else f"for each {unit_of(loop)}"
        for variable in loop.variables:
            own = _of_variable(network, loop, variable)
            found += (replace(box, plate=plate, loop=loop.name) for box in own)
    for response in network.responses:
        title, notes = [f"{response.node} ~ {response.family}"], [f"of mean({response.variable})"]
        edge = f"{response.node} output"  # no variable can have this name
        found.append(Box("node", title, notes=notes, inputs=(response.variable,), output=edge))
        found.append(Box("observed", [response.column], inputs=(edge,)))
    return found


def _of_variable(network: Network, loop: Loop, variable: Variable) -> list[Box]:
    name = variable.name
    if variable.kind is Kind.SEGMENT:
        return [Box("observed", [name], output=name, label=name)]
    if variable.kind is Kind.ENTRY:
        notes = ["one of the document's"]
        return [
            Box("node", [variable.column], notes=notes, takes_doc=True, output=name, label=name)
        ]
    if variable.kind is Kind.COMPUTED and variable.expression is not None:
        cases = value(variable.expression).text.replace(", else", ",\nelse").splitlines()
        lines = [line for case in cases for line in textwrap.wrap(case, _LINE_LENGTH)]
        inputs = tuple(dict.fromkeys(n for n in variable.mentions if n in network.variables))
        return [Box("computed", lines, inputs=inputs, output=name, label=name)]
    box = _of_draw(network, next(draw for draw in loop.draws if draw.output == name))
    if variable.kind is Kind.OBSERVED:
        return [box, Box("observed", [name], inputs=(name,))]
    size = written_size(network, name)
    return [replace(box, label=f"{name} : {size}" if size else name)]


def _of_draw(network: Network, draw: Draw) -> Box:
    node, inputs, notes = draw.node, draw.inputs, []
    if node.family is Family.COPY:
        title, inputs = f"a copy of one {node.name}", (node.name,)
    elif node.family is Family.DIRICHLET:
        title = f"{node.name} | {node.prior}" + (f"[{draw.group}]" if draw.group else "")
        title += f" in {node.labels}" if node.labels else ""
    else:
        title = f"{node.name} ~ {node.family}" + (f"({node.prior})" if node.prior else "")
    if node.concentration:
        notes.append(f"corpus concentration {node.concentration}")
    if network.first_draw(node) != draw:
        notes.append("the same node as above")
    tested: dict[str, None] = {}
    if draw.guard:
        test = condition(draw.guard.test, draw.guard.holds).text
        notes += textwrap.wrap(f"only if {test}", _LINE_LENGTH)
        names = draw.guard.names
        tested = dict.fromkeys(n for n in names if n in network.variables and n not in inputs)
    return Box(
        "node",
        [title],
        notes=notes,
        takes_doc=node.local,
        inputs=inputs,
        tested=tuple(tested),
        output=draw.output,
    )
