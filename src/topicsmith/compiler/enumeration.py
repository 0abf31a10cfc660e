"""The general sampler: weigh every combination of a token's hidden values, and draw one."""

from topicsmith.compiler import terms
from topicsmith.compiler.plan import Plan, combinations, table_shape
from topicsmith.compiler.scratch import Extents, Scratch
from topicsmith.compiler.writer import Code, Module
from topicsmith.numerics.draw import BLOCK
from topicsmith.numerics.vector import padded
from topicsmith.script.network import Draw, Loop, Node
from topicsmith.script.shapes import Shapes


def _shared_nodes(loop: Loop) -> list[Node]:
    return list(dict.fromkeys(draw.node for draw in loop.draws if not draw.node.local))


def scratch(shapes: Shapes, loop: Loop, extents: Extents) -> Scratch:
    width = padded(combinations(shapes, loop, extents.longest_lists), BLOCK)
    arrays = {"weights": ("float32", width), "sums": ("float32", width // 8)}
    for node in _shared_nodes(loop):
        n_rows, width = table_shape(shapes, node)
        # Each draw of a token leaves one row and joins another; then a row of totals, and slot 0.
        uses = sum(draw.node == node for draw in loop.draws)
        most = 1 + min(n_rows, (1 if node.emits else 2) * uses * extents.longest[loop.observed] + 1)
        arrays[f"{node.name}_copies"] = "int32", most * width
        arrays[f"{node.name}_slots"] = "int32", n_rows
        arrays[f"{node.name}_copied"] = "int32", most
    return arrays


def write_sampler(module: Module, plan: Plan, loop: Loop) -> None:
    code = Code()
    local = list(dict.fromkeys(draw.node for draw in loop.draws if draw.node.local))
    for node in _shared_nodes(loop):
        parts = ", ".join(
            f"{node.name}_{r}" for r in ("counts", "width", "copies", "slots", "copied")
        )
        code(f"{node.name}_overlay = {parts}")
    with code.block("for doc in range(first, last)"):
        terms.count_document(code, plan.network, local, "+= 1")
        code(f"""
            n_combinations = {terms.n_combinations(loop)}
            n_padded = (n_combinations + BLOCK - 1) // BLOCK * BLOCK
            fill(part(weights, n_combinations, n_padded - n_combinations), 0.0)
        """)
        with code.block(terms.tokens_of(loop)):
            _resample_token(code, loop)
        terms.count_document(code, plan.network, local, "= 0")
        for node in _shared_nodes(loop):
            code(f"discard({node.name}_overlay)")
    summary = f"""Resample each `{loop.observed}` of some documents, jointly over its hidden values.

        With the token's own counts removed, a combination's weight is the product over its draws of
        (count of the outcome + its prior) / (total of the component + the prior's total).
    """
    module.step(f"{loop.observed}_sample", ["first", "last", "base", "key"], summary, code)


def _resample_token(code: Code, loop: Loop) -> None:
    def recount(change: str) -> None:
        terms.read_token(code, loop, loop.draws)
        for draw in loop.draws:
            terms.count(code, draw, change, lambda node, number: _row(node, number, "writable"))

    def prepare(draw: Draw) -> None:
        if not draw.node.emits:
            terms.prepare_predictive(code, loop, draw, _row(draw.node, terms.component(draw)))

    def factor(draw: Draw) -> str:
        node, output = draw.node.name, draw.output
        if not draw.node.emits:
            return terms.predictive(loop, draw, f"float32({output}_tally[{output}_value])")
        code(f"emitter = {terms.component(draw)}")
        code(f"emitted = float32(emissions[emitter]) + {node}_floor[emitter]")
        return f"emitted / (float32(all_emissions[emitter]) + {node}_mass[emitter])"

    for variable in loop.sampled:
        code(f"{variable.name}_previous[i - base] = {terms.stored(variable)}")
    recount("-= 1")
    code(f"emissions = {_row(loop.emission.node, f'{loop.observed}_value')}")
    code(f"all_emissions = {_row(loop.emission.node, f'{loop.observed}_size')}")
    terms.weigh_combinations(code, loop, prepare, factor)
    code("drawn = draw(weights, n_padded, sums, uniform(key, i))")
    with code.block("if drawn >= 0"):
        for variable in reversed(loop.sampled[1:]):
            code(f"drawn, {terms.stored(variable)} = divmod(drawn, {terms.n_choices(variable)})")
        code(f"{terms.stored(loop.sampled[0])} = drawn")
    recount("+= 1")


def _row(node: Node, number: str, access: str = "readable") -> str:
    return (
        terms.table_row(node, number) if node.local else f"{access}({node.name}_overlay, {number})"
    )


def write_commit(module: Module, plan: Plan, loop: Loop) -> None:
    code = Code()
    draws = [draw for draw in loop.draws if not draw.node.local]

    def recount(change: str) -> None:
        for draw in draws:
            owners = f"{draw.node.name}_owners"
            for number, column in terms.cells(draw):
                with code.block(f"if {owners}[share] <= {number} < {owners}[share + 1]"):
                    code(f"{terms.table_row(draw.node, number)}[{column}] {change}")

    with code.block("for doc in range(first, last)"), code.block(terms.tokens_of(loop)):
        moved = (f"{v.name}_previous[i - base] != {terms.stored(v)}" for v in loop.sampled)
        with code.block(f"if {' or '.join(moved)}"):
            terms.read_token(code, loop, draws, lambda v: f"{v.name}_previous[i - base]")
            recount("-= 1")
            terms.read_token(code, loop, draws)
            recount("+= 1")
    summary = "Apply a batch's moves to those rows of the shared tables that `share` owns."
    module.step(f"{loop.observed}_commit", ["first", "last", "base", "share"], summary, code)
