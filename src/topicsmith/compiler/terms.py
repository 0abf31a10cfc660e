"""Fragments that every kernel shares: a token's values, a draw's cell, a pass over a document."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from topicsmith.compiler.writer import Code
from topicsmith.script.expression import as_python, names_in
from topicsmith.script.network import Draw, Kind, Loop, Network, Node, Variable


def tokens_of(loop: Loop, first: str = "doc", last: str = "doc + 1") -> str:
    starts = f"{loop.observed}_starts"
    return f"for i in range({starts}[{first}], {starts}[{last}])"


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


def n_combinations(loop: Loop) -> str:
    return " * ".join(map(n_choices, loop.sampled)) or "1"


def choice(variable: Variable) -> str:
    """What is stored for a sampled variable: its value, or its place in the document's list."""
    return f"{variable.name}_{'value' if variable.kind is Kind.HIDDEN else 'place'}"


def derive(code: Code, loop: Loop, variable: Variable) -> None:
    """Compute a variable's value from what came before it, if it is not itself the choice."""
    name, column = variable.name, variable.column
    if variable.kind is Kind.ENTRY:
        code(f"{name}_value = {column}_entries[{column}_offsets[doc] + {name}_place]")
    elif variable.kind is Kind.COMPUTED:
        inside = {other.name for other in loop.variables}
        formula = as_python(
            variable.expression, lambda n: f"{n}_{'value' if n in inside else 'size'}"
        )
        code(f"{name}_value = {formula}")


def stored(variable: Variable) -> str:
    return f"{variable.name}_state[i]"


def read_token(
    code: Code, loop: Loop, draws: Sequence[Draw], source: Callable[[Variable], str] = stored
) -> None:
    """Set the values that `draws` need for token `i`, taking sampled ones from `source`."""
    needed = {name for draw in draws for name in (*draw.inputs, draw.output)}
    for variable in reversed(loop.variables):
        if variable.name in needed:
            needed |= {name.text for name in names_in(variable.expression)}
    for variable in loop.variables:
        if variable.name not in needed:
            continue
        if variable.kind is Kind.OBSERVED:
            code(f"{variable.name}_value = {variable.name}_ids[i]")
        elif variable.sampled and source(variable) != choice(variable):
            code(f"{choice(variable)} = {source(variable)}")
        derive(code, loop, variable)


def cells(draw: Draw) -> list[tuple[str, str]]:
    """(row, column) of the draw's count and of its component's total, in a dense table."""
    if draw.node.emits:
        return [(f"{draw.output}_{role}", component(draw)) for role in ("value", "size")]
    columns = f"{draw.output}_value", f"{draw.node.name}_width - 1"
    return [(component(draw), column) for column in columns]


def table_row(node: Node, number: str) -> str:
    return f"row({node.name}_counts, {number}, {node.name}_width)"


def count(
    code: Code, draw: Draw, change: str, row_of: Callable[[Node, str], str] = table_row
) -> None:
    """Apply `change`, such as "+= 1", to the draw's count and total."""
    for number, column in cells(draw):
        code(f"{row_of(draw.node, number)}[{column}] {change}")


def count_document(code: Code, network: Network, nodes: Sequence[Node], change: str) -> None:
    """Apply `change` to the cells of `nodes` for every token of document `doc`, in every loop."""
    for loop in network.loops:
        if draws := [draw for draw in loop.draws if draw.node in nodes]:
            with code.block(tokens_of(loop)):
                read_token(code, loop, draws)
                for draw in draws:
                    count(code, draw, change)


def repeats(loop: Loop, draw: Draw) -> tuple[str, str]:
    """What earlier draws of the same token add to this draw's count, and to its total.

    Two draws from one component are not independent: the second sees the first (Heinrich's
    q(k, u + v)).
    """
    to_count, to_total = "", ""
    for earlier in loop.draws[: loop.draws.index(draw)]:
        if earlier.node == draw.node:
            pairs = zip(earlier.inputs, draw.inputs, strict=True)
            same = [f"{a}_value == {b}_value" for a, b in pairs if a != b]
            to_total += f" + float32({' and '.join(same) or 1})"
            same.append(f"{earlier.output}_value == {draw.output}_value")
            to_count += f" + float32({' and '.join(same)})"
    return to_count, to_total


@contextmanager
def every_combination(
    code: Code,
    loop: Loop,
    on_component: Callable[[Draw], None],
    on_outcome: Callable[[Draw], None],
) -> Iterator[None]:
    """Nest a loop for each sampled variable, numbering the innermost passes by `combination`.

    Each callback writes its lines as far out as it can: `on_component` just outside the loop over
    the draw's outcomes, and `on_outcome` just inside it.
    """
    code("combination = 0")
    drawn_by = {draw.output: draw for draw in loop.draws}
    with ExitStack() as nest:
        for variable in loop.variables:
            draw = drawn_by.get(variable.name)
            if draw:
                on_component(draw)
            if variable.sampled:
                header = f"for {choice(variable)} in range({n_choices(variable)})"
                nest.enter_context(code.block(header))
            derive(code, loop, variable)
            if draw:
                on_outcome(draw)
        yield
        code("combination += 1")


def weigh_combinations(
    code: Code, loop: Loop, prepare: Callable[[Draw], None], factor: Callable[[Draw], str]
) -> None:
    """Fill `weights` with the product of each draw's `factor`, for every combination."""
    products: list[str] = []

    def multiply(draw: Draw) -> None:
        code(f"{draw.output}_weight = {' * '.join([*products[-1:], factor(draw)])}")
        products.append(f"{draw.output}_weight")

    with every_combination(code, loop, prepare, multiply):
        code(f"weights[combination] = {products[-1]}")


def prepare_predictive(code: Code, loop: Loop, draw: Draw, counts: str) -> None:
    """Look up what `predictive` needs for a hidden output, given its component's `counts`."""
    node, output = draw.node.name, draw.output
    group = f"{draw.group}_value" if draw.group else "0"
    code(f"{output}_tally = {counts}")
    code(f"{output}_pseudo = row({node}_prior, {group}, {node}_width)")
    if draw.inputs:  # otherwise the total is the same for every combination
        total = f"float32({output}_tally[{node}_width - 1]){repeats(loop, draw)[1]}"
        code(f"{output}_scale = float32(1) / ({total} + {output}_pseudo[{node}_width - 1])")


def predictive(loop: Loop, draw: Draw, tally: str) -> str:
    """(n_ck + alpha_k) / (n_c + sum alpha) for a hidden output, whose count is `tally`."""
    output = draw.output
    numerator = f"({tally}{repeats(loop, draw)[0]} + {output}_pseudo[{output}_value])"
    return f"{numerator} * {output}_scale" if draw.inputs else numerator
