"""The sampler for two dependent variables, x and then y, at the sum of their sizes.

Let R[x, y] be the document's weight of the pair before its word is seen, and m_y the sum over x.
A token changes one row of R, so m is kept up to date in O(Y). Drawing y from m_y p(word | y), and
then x from R[:, y], is exactly the joint draw. Where some pairs pick a component by x instead (as
in hierarchical Pachinko), those are summed over y into one more weight for each x.
"""

from typing import Any

import numpy as np

from topicsmith.compiler import patterns, private, terms
from topicsmith.compiler.plan import Plan
from topicsmith.compiler.private import write_commit
from topicsmith.compiler.scratch import Extents, Scratch
from topicsmith.compiler.writer import Code, Module
from topicsmith.numerics.vector import padded
from topicsmith.script.network import Draw, Kind, Loop
from topicsmith.script.shapes import Shapes

__all__ = ["constants", "scratch", "write_commit", "write_sampler"]


def scratch(shapes: Shapes, loop: Loop, extents: Extents) -> Scratch:
    upper, lower = loop.sampled
    is_entry = upper.kind is Kind.ENTRY
    height = padded(extents.longest_lists[upper.column] if is_entry else shapes.sizes[upper.name])
    width = padded(shapes.sizes[lower.name])
    return private.overlay_scratch(shapes, loop.draws, extents.longest[loop.name]) | {
        "pairs": ("float32", height * width),
        "column": ("uint32", height),
        "message": ("float32", width),
        "exact_message": ("float64", width),
        "leaving": ("float32", height),
        "partial_sums": ("float32", height + width),
    }


def constants(shapes: Shapes, loop: Loop) -> dict[str, Any]:
    split = patterns.split(shapes, loop)
    assert split is not None
    onward = np.zeros((len(split.onward), padded(split.onward.shape[1])), dtype=np.float32)
    onward[:, : split.onward.shape[1]] = split.onward
    name = loop.name
    return {f"{name}_onward": onward, f"{name}_shift": split.shift, f"{name}_exit": split.exit}


def write_sampler(module: Module, plan: Plan, loop: Loop) -> None:
    code = Code()
    upper, lower = loop.sampled
    exits = loop.name in plan.with_exits
    code(f"""
        width = ({lower.name}_size + LANES - 1) // LANES * LANES
        for k in range(len(column)):
            column[k] = k * width
    """)
    with private.each_document(code, plan.network, loop.draws):
        code(f"""
            n_upper = {terms.n_choices(upper)}
            height = (n_upper + LANES - 1) // LANES * LANES
            fill(part(pairs, 0, height * width), 0.0)
            fill(part(leaving, 0, height), 0.0)
            fill(part(exact_message, 0, width), 0.0)
        """)
        with code.block(f"for {terms.choice(upper)} in range(n_upper)"):
            terms.derive(code, loop, upper)
            _refresh_row(code, loop, exits)
        with code.block(terms.tokens_of(loop)):
            private.prefetch_next_word(code, loop)
            private.remember(code, loop)
            private.recount(code, loop, loop.draws, "-= 1")
            _refresh_row(code, loop, exits)
            _draw(code, loop, exits)
            private.recount(code, loop, loop.draws, "+= 1")
            _refresh_row(code, loop, exits)
    summary = f"""Resample `{upper.name}` and `{lower.name}` jointly for each `{loop.name}`.

        `pairs` holds the document's weight of each pair before its word is seen, and `message`
        their sums over `{upper.name}`. A token changes one row of `pairs`, so both stay current.
    """
    module.step(f"{loop.name}_sample", ["first", "last", "base", "key"], summary, code)


def _prepare(code: Code, loop: Loop, draw: Draw) -> None:
    counts = terms.private_row(draw.node, terms.component(draw), "readable")
    terms.prepare_predictive(code, loop, draw, counts)


def _refresh_row(code: Code, loop: Loop, exits: bool) -> None:
    *first, second, _ = loop.draws
    x, y = terms.choice(loop.sampled[0]), second.output
    for draw in (*first, second):
        _prepare(code, loop, draw)
    factors = [terms.predictive(loop, draw, terms.at(x)) for draw in first]
    code(f"share, held = {' * '.join([*factors, f'{y}_scale'])}, row(pairs, {x}, width)")
    if exits:
        code(f"onward, left = row({loop.name}_onward, {x}, width), splat(0)")
    with code.block("for k in range(0, width, LANES)"):
        code(f"joint = (load({y}_tally, k) + load({y}_pseudo, k)) * share")
        if exits:
            code("left += joint * (1 - load(onward, k))\njoint *= load(onward, k)")
        code("store(message, k, exchange(exact_message, k, load(held, k), joint))")
        code("store(held, k, joint)")
    if exits:
        code(f"leaving[{x}] = lane_sum(left)")


def _running_sums(code: Code, length: str, weight: str, start: str = "") -> None:
    code(f"""
        for k in range(0, {length}, LANES):
            sums += {weight}
            store(partial_sums, {start}k, sums)
    """)


def _draw(code: Code, loop: Loop, exits: bool) -> None:
    upper, lower = loop.sampled
    word, second = loop.name, loop.draws[-2]

    def likelihood(offset: str) -> str:
        return private.likelihood(loop, loop.emission, terms.from_lane(f"{word}_{offset} + k"))

    def locate(length: str, key: str) -> str:
        return f"locate(partial_sums, {length}, uniform({key}, i) * lane_sum(sums))"

    private.open_emission(code, loop.emission)
    code("sums = splat(0)")
    _running_sums(code, "width", f"load(message, k) * {likelihood('shift')}")
    if exits:
        _running_sums(code, "height", f"load(leaving, k) * {likelihood('exit')}", "width + ")
    code(f"found = {locate('width + height' if exits else 'width', 'key')}\nsums = splat(0)")
    with code.block(f"if found < {lower.name}_size"):
        code(f"{terms.stored(loop, lower)} = found")
        with code.block("if n_upper > 1"):
            code("reaching = part(pairs, found, len(pairs) - found)")
            _running_sums(code, "height", "gather(column, k, reaching)")
            found = locate("height", "random_bits(key, -1)")
            code(f"{terms.stored(loop, upper)} = min({found}, n_upper - 1)")
    if exits:
        with code.block("elif width <= found < width + n_upper"):
            code(f"{terms.stored(loop, upper)} = {upper.name}_value = found - width")
            _prepare(code, loop, second)
            code(f"onward = row({word}_onward, {upper.name}_value, width)")
            joint = f"(load({lower.name}_tally, k) + load({lower.name}_pseudo, k))"
            _running_sums(code, "width", f"{joint} * (1 - load(onward, k))")
            found = locate("width", "random_bits(key, -1)")
            code(f"{terms.stored(loop, lower)} = min({found}, {lower.name}_size - 1)")
