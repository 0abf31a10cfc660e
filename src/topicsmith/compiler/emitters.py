"""A seated document's own copies of the rows that emit its tokens: its word's, and the totals.

Where tokens are sorted by word, one word's row is enough. Other loops keep theirs in an overlay.
Either way a row is copied for every token, which costs less than a mispredicted test would.
"""

from topicsmith.compiler import private, terms
from topicsmith.compiler.plan import table_shape
from topicsmith.compiler.scratch import Scratch
from topicsmith.compiler.writer import Code
from topicsmith.numerics.vector import WIDE, padded
from topicsmith.script.network import Draw, Family, Loop, Unit
from topicsmith.script.shapes import Shapes


def _counted(loop: Loop) -> list[Draw]:
    return [draw for draw in loop.emissions if draw.node.counted]


def _is_sorted(loop: Loop) -> bool:
    return loop.unit is Unit.TOKENS


def overlaid(loop: Loop) -> list[Draw]:
    """The draws whose shared rows are read through overlays."""
    return [draw for draw in loop.draws if not (draw.node.emits and _is_sorted(loop))]


def seat_scratch(shapes: Shapes, loop: Loop) -> Scratch:
    widths = {draw.node.name: table_shape(shapes, draw.node)[1] for draw in _counted(loop)}
    return {f"{phi}_latest": ("int32", 2 * padded(width, WIDE)) for phi, width in widths.items()}


def seat_views(loop: Loop) -> dict[str, str]:
    """The rows that `private.likelihood` reads, once the token's word is taken up."""
    views = {}
    for draw in loop.emissions:
        word, phi = draw.output, draw.node.name
        if draw.node.family is Family.GAUSSIAN:
            views[f"{word}_emitted"] = f"row({phi}_densities, {word}_ids[i], {phi}_width)"
            continue
        views[f"{word}_overall"] = f"row({phi}_latest, 2 * seat, {phi}_stride)"
        views[f"{word}_emitted"] = (
            f"row({phi}_latest, 2 * seat + 1, {phi}_stride)"
            if _is_sorted(loop)
            else f"readable({phi}_overlay, {word}_ids[i])"
        )
    return views


def set_strides(code: Code, loop: Loop) -> None:
    for node in private.shared_nodes(loop.emissions):
        code(f"{node.name}_stride = {terms.rounded_up(f'{node.name}_width', 'WIDE')}")


def load_totals(code: Code, loop: Loop) -> None:
    for draw in {draw.node: draw for draw in _counted(loop)}.values():
        totals = terms.table_row(draw.node, f"{draw.output}_size")
        with code.block(f"for k in steps({draw.node.name}_width, LANES)"):
            code(f"copy_lanes({totals}, k, {draw.output}_overall)")


def take_up_words(code: Code, loop: Loop) -> None:
    for draw in _counted(loop):
        word, phi = draw.output, draw.node.name
        code(f"word, next_row = {word}_ids[i], {word}_ids[i + 2] * {phi}_width")
        if _is_sorted(loop):
            code(f"""
                shared = part({phi}_counts, word * {phi}_width, {phi}_stride)
                source = choose(seat_word[seat] == word, {word}_emitted, shared)
                seat_word[seat] = word
                for k in steps({phi}_stride, WIDE):
                    prefetch({phi}_counts, next_row + k)
                    copy_wide(source, k, {word}_emitted)
            """)
            continue
        code(f"""
            source = readable({phi}_overlay, word)
            copies, slots, copied = {phi}_overlay[2:]
            copied[0] += slots[word] == 0
            slot = slots[word] = choose(slots[word] == 0, copied[0], slots[word])
            copied[slot], {word}_emitted = word, row(copies, slot, {phi}_width)
            for k in steps({phi}_width, LANES):
                prefetch({phi}_counts, next_row + k)
                copy_lanes(source, k, {word}_emitted)
        """)


def recount(code: Code, loop: Loop, change: str) -> None:
    """Apply `change` to all the token's counts, as its document sees them."""
    terms.read_token(code, loop, loop.draws)
    terms.count(code, loop, [d for d in loop.draws if not d.node.emits], change, terms.private_row)
    for draw in _counted(loop):
        with terms.counting(code, loop, draw, change) as own_change:
            for role in ("emitted", "overall"):
                code(f"{draw.output}_{role}[{terms.component(draw)}] {own_change}")
