"""Fragments that every kernel shares: a token's values, a draw's cell, a pass over a document."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from topicsmith.compiler.writer import Code
from topicsmith.script.expression import Expression, as_python
from topicsmith.script.network import Draw, Guard, Kind, Loop, Network, Node, Unit, Variable


def tokens_of(loop: Loop) -> str:
    return f"for i in range({loop.name}_starts[doc], {loop.name}_starts[doc + 1])"


def rounded_up(size: str, multiple: str = "LANES") -> str:
    return f"({size} + {multiple} - 1) // {multiple} * {multiple}"


def row(table: str, number: str, width: str) -> str:
    """A table's first row starts where the table does."""
    return table if number == "0" else f"row({table}, {number}, {width})"


def component(draw: Draw) -> str:
    """The number of the component that the draw's inputs pick, in row-major order."""
    index = f"{draw.inputs[0]}_value" if draw.inputs else "0"
    for position, name in enumerate(draw.inputs[1:]):
        index = f"{f'({index})' if position else index} * {name}_size + {name}_value"
    return index


def n_choices(variable: Variable) -> str:
    """How many values a sampled variable can take in document `doc`."""
    if variable.kind is Kind.HIDDEN:
        return f"{variable.name}_size"
    return f"({variable.column}_offsets[doc + 1] - {variable.column}_offsets[doc])"


def choice(variable: Variable) -> str:
    """What is stored for a sampled variable: its value, or its place in the document's list."""
    return f"{variable.name}_{'value' if variable.kind is Kind.HIDDEN else 'place'}"


def python(loop: Loop, expression: Expression, as_test: bool = False) -> str:
    variables = {variable.name for variable in (*loop.context, *loop.variables)}
    return as_python(expression, lambda n: f"{n}_{'value' if n in variables else 'size'}", as_test)


def condition(loop: Loop, guard: Guard) -> str:
    test = python(loop, guard.test, as_test=True)
    return test if guard.holds else f"not {test}"


@contextmanager
def if_drawn(code: Code, loop: Loop, draw: Draw) -> Iterator[None]:
    if draw.guard is None:
        yield
        return
    with code.block(f"if {condition(loop, draw.guard)}"):
        yield


@contextmanager
def counting(code: Code, loop: Loop, draw: Draw, change: str) -> Iterator[str]:
    """Like `if_drawn`, but where it can it yields a change of one or none, and spares a branch."""
    needed = loop.sources(draw.inputs)
    # Where its guard fails, a computed index may lie outside the table.
    strays = any(v.guard and v.kind is Kind.COMPUTED and v.name in needed for v in loop.variables)
    if draw.guard and change in ("+= 1", "-= 1") and not strays:
        code(f"amount = int(bool({condition(loop, draw.guard)}))")
        yield f"{change[:2]} amount"
        return
    with if_drawn(code, loop, draw):
        yield change


def derive(code: Code, loop: Loop, variable: Variable) -> None:
    """Compute a variable's value from what came before it, if it is not itself the choice."""
    name, column = variable.name, variable.column
    if variable.kind is Kind.ENTRY:
        code(f"{name}_value = {column}_entries[{column}_offsets[doc] + {name}_place]")
    elif variable.kind is Kind.COMPUTED and variable.expression is not None:
        code(f"{name}_value = {python(loop, variable.expression)}")


def stored(loop: Loop, variable: Variable) -> str:
    once = loop.unit is Unit.DOCUMENT or variable in loop.context
    return f"{variable.name}_state[{'doc' if once else 'i'}]"


def read_given(code: Code, variables: Sequence[Variable]) -> None:
    """Set these variables to what the data say of token `i`."""
    for variable in variables:
        code(f"{variable.name}_value = {variable.name}_ids[i]")


def read_token(
    code: Code, loop: Loop, draws: Sequence[Draw], source: Callable[[Loop, Variable], str] = stored
) -> None:
    """Set the values that `draws` need for token `i`, taking sampled ones from `source`."""
    tested = (name for draw in draws if draw.guard for name in draw.guard.names)
    needed = loop.sources(
        [*tested, *(name for draw in draws for name in (*draw.inputs, draw.output))]
    )
    for variable in (*loop.context, *loop.variables):
        if variable.name not in needed:
            continue
        if variable in loop.given:
            read_given(code, [variable])
        elif variable.sampled:
            code(f"{choice(variable)} = {source(loop, variable)}")
        derive(code, loop, variable)


def cells(draw: Draw) -> list[tuple[str, str]]:
    """(row, column) of the draw's count and of its component's total, in a dense table."""
    if draw.node.emits:
        return [(f"{draw.output}_{role}", component(draw)) for role in ("value", "size")]
    columns = f"{draw.output}_value", f"{draw.node.name}_width - 1"
    return [(component(draw), column) for column in columns]


def table_row(node: Node, number: str) -> str:
    return row(f"{node.name}_counts", number, f"{node.name}_width")


def private_row(node: Node, number: str, access: str = "writable") -> str:
    """A row as this document sees it, with its own changes to a shared table."""
    return table_row(node, number) if node.local else f"{access}({node.name}_overlay, {number})"


def count(
    code: Code,
    loop: Loop,
    draws: Sequence[Draw],
    change: str,
    row_of: Callable[[Node, str], str] = table_row,
) -> None:
    """Apply `change`, such as "+= 1", to each draw's count and total."""
    for draw in draws:
        if draw.node.counted:
            with counting(code, loop, draw, change) as own_change:
                for number, column in cells(draw):
                    code(f"{row_of(draw.node, number)}[{column}] {own_change}")


def count_document(code: Code, network: Network, nodes: Sequence[Node], change: str) -> None:
    """Apply `change` to the cells of `nodes` for every token of document `doc`, in every loop."""
    for loop in network.all_loops:
        if draws := [draw for draw in loop.draws if draw.node in nodes]:
            with code.block(tokens_of(loop)):
                read_token(code, loop, draws)
                count(code, loop, draws, change)


def repeats(loop: Loop, draw: Draw) -> tuple[str, str]:
    """What earlier draws of the same token add to this draw's count, and to its total.

    Two draws from one component are not independent: the second sees the first (Heinrich's
    q(k, u + v)).
    """
    to_count, to_total = "", ""
    for earlier in loop.draws[: loop.draws.index(draw)]:
        if earlier.node == draw.node:
            same = [f"bool({condition(loop, earlier.guard)})"] if earlier.guard else []
            pairs = zip(earlier.inputs, draw.inputs, strict=True)
            same += [f"{a}_value == {b}_value" for a, b in pairs if a != b]
            to_total += f" + float32({' and '.join(same) or 1})"
            same.append(f"{earlier.output}_value == {draw.output}_value")
            to_count += f" + float32({' and '.join(same)})"
    return to_count, to_total


def prior_row(draw: Draw) -> str:
    """The prior of the component that draws a hidden output."""
    group = "doc" if draw.node.prior_per_document else f"{draw.group}_value" if draw.group else "0"
    return row(f"{draw.node.name}_prior", group, f"{draw.node.name}_width")


def means_row(draw: Draw) -> str:
    """The distribution that draws a hidden output, where its shared node is fixed."""
    return row(f"{draw.node.name}_means", component(draw), f"{draw.output}_size")


def prepare_predictive(code: Code, loop: Loop, draw: Draw, counts: str) -> None:
    """Look up what `predictive` needs for a hidden output, given its component's `counts`."""
    node, output = draw.node.name, draw.output
    code(f"{output}_tally = {counts}")
    code(f"{output}_pseudo = {prior_row(draw)}")
    if has_scale(loop, draw):
        total = f"float32({output}_tally[{node}_width - 1]){repeats(loop, draw)[1]}"
        code(f"{output}_scale = float32(1) / ({total} + {output}_pseudo[{node}_width - 1])")


def has_scale(loop: Loop, draw: Draw) -> bool:
    """Can the total of the draw's component differ between combinations?"""
    return any(other.inputs or other.guard for other in loop.draws if other.node == draw.node)


def predictive(loop: Loop, draw: Draw, item: Callable[[str], str]) -> str:
    """(n_ck + alpha_k) / (n_c + sum alpha) for a hidden output; `item` reads a row at k."""
    output = draw.output
    numerator = f"({item(f'{output}_tally')}{repeats(loop, draw)[0]} + {item(f'{output}_pseudo')})"
    return f"{numerator} * {output}_scale" if has_scale(loop, draw) else numerator


def at(index: str) -> Callable[[str], str]:
    def item(name: str) -> str:
        is_float = name.endswith(("_pseudo", "_floor", "_mass"))
        return f"{name}[{index}]" if is_float else f"float32({name}[{index}])"

    return item


def from_lane(index: str) -> Callable[[str], str]:
    return lambda name: f"load({name}, {index})"
