"""Enumeration in vectors where the last variable z is drawn given the one before it, y.

The loops are swapped so that y runs in lanes. That reads across the rows of z's shared table, so
each seat keeps their probabilities laid out by z and then y, and renews a row when it changes.
"""

from dataclasses import replace

from topicsmith.compiler import seating, terms
from topicsmith.compiler.scratch import Scratch
from topicsmith.compiler.writer import Code
from topicsmith.numerics.vector import padded
from topicsmith.script.network import Loop
from topicsmith.script.shapes import Shapes


def seat_scratch(shapes: Shapes, loop: Loop) -> Scratch:
    node, n_lower = loop.draws[-2].node, shapes.sizes[loop.sampled[-2].name]
    n_rows = shapes.components(node) // n_lower * shapes.outcomes(node)
    return {
        f"{node.name}_crossed": ("float32", n_rows * padded(n_lower)),
        "common": ("float32", padded(n_lower)),
    }


def seat_views(loop: Loop, n_seats: int) -> dict[str, str]:
    table = f"{loop.draws[-2].node.name}_crossed"
    return {"across": f"row({table}, seat, len({table}) // {n_seats})"}


def _renew(code: Code, loop: Loop, number: str, counts: str) -> None:
    draw, y = loop.draws[-2], loop.sampled[-2].name
    z = draw.output
    code(f"outer, inner = divmod({number}, {y}_size)")
    terms.prepare_predictive(code, loop, draw, counts)
    with code.block(f"for k in steps({z}_size, 1)"):
        code(f"chances = row(across, outer * {z}_size + k, n_lanes)")
        code(f"chances[inner] = {terms.predictive(loop, draw, terms.at('k'))}")


def load(code: Code, loop: Loop, n_seats: int) -> None:
    """Lay out the whole table for the first seat, and copy it to the others."""
    node = loop.draws[-2].node
    table = f"{node.name}_crossed"
    code(f"n_lanes = {terms.rounded_up(f'{loop.sampled[-2].name}_size')}")
    code(f"across = row({table}, 0, len({table}) // {n_seats})")
    with code.block(f"for number in range({node.name}_extent // {node.name}_width)"):
        _renew(code, loop, "number", terms.table_row(node, "number"))
    with code.block(f"for seat in range(1, min(last - first, {n_seats}))"):
        code(f"""
            for k in steps(len(across), LANES):
                copy_lanes(across, k, row({table}, seat, len(across)))
        """)


def follow_token(code: Code, loop: Loop) -> None:
    """Renew the row that the token has just left or joined."""
    draw = loop.draws[-2]
    number = terms.component(draw)
    _renew(code, loop, number, terms.private_row(draw.node, number, "readable"))


def forget_document(code: Code, loop: Loop) -> None:
    node = loop.draws[-2].node
    code(f"copied = {node.name}_overlay[4]")
    with code.block("for slot in range(1, copied[0] + 1)"):
        _renew(code, loop, "copied[slot]", terms.table_row(node, "copied[slot]"))


def weigh(code: Code, loop: Loop, product: str) -> None:
    """The two innermost loops. `product` is a vector of the other factors, from y's value `k`."""
    draw, (y, z) = loop.draws[-2], loop.sampled[-2:]
    later = loop.variables[loop.variables.index(y) :]
    code(f"outer = {terms.component(replace(draw, inputs=draw.inputs[:-1]))}")
    code(f"for k in steps(n_lanes, LANES):\n    store(common, k, {product})")
    with code.block(f"for {z.name}_value in steps({z.name}_size, 1)"):
        code(f"chances = row(across, outer * {z.name}_size + {z.name}_value, n_lanes)")
        for value, name in enumerate(("nearest", "further")):
            code(f"{y.name}_value = {value}")
            for variable in later:
                terms.derive(code, loop, variable)
            code(f"{name} = {terms.component(loop.emission)}")
        cases = {
            "if further == nearest": "likelihoods[nearest]",
            "else": "load(likelihoods, nearest + k)",
        }
        for case, likelihood in cases.items():
            with code.block(case):
                weight = f"load(common, k) * load(chances, k) * {likelihood}"
                seating.running_sums(code, "n_lanes", weight, "combination + ")
        code("combination += n_lanes")
