"""The sampler for two dependent variables, x and then y, at the sum of their sizes.

Before its word is seen, a pair has weight s_x T_xy: T is y's count plus its prior, and s_x is x's
weight over the total of row x. The message m_y is the sum over x. A token changes one cell of T and
one s_x, so m is kept up to date in O(Y). Drawing y from m_y p(word | y), and then x from s_x T_xy,
is exactly the joint draw. Where some pairs pick a component by x instead (as in hierarchical
Pachinko), those are left out of T and summed into one more weight for each x.
"""

from functools import partial
from math import prod
from typing import Any

import numpy as np

from topicsmith.compiler import emitters, patterns, private, seating, terms
from topicsmith.compiler.plan import Plan
from topicsmith.compiler.private import write_commit
from topicsmith.compiler.scratch import Extents, Scratch
from topicsmith.compiler.writer import Code, Module
from topicsmith.numerics.vector import LANES, padded
from topicsmith.script.network import Draw, Kind, Loop
from topicsmith.script.shapes import Shapes

__all__ = ["constants", "scratch", "write_commit", "write_sampler"]


SEATS = LANES
# What each seat holds. x is padded to `height` and y to `width`; `reach` has room for either.
_HELD = {
    "pairs": ("float32", ("height", "width")),
    "message": ("float64", ("width",)),
    "shares": ("float32", ("reach",)),
    "applied": ("float64", ("height",)),
    "left_out": ("float64", ("height",)),
    "leaving": ("float32", ("height",)),
    "running": ("float32", ("n_running",)),
    # For each outcome of the first draw, the weights of the second: a row of x for each y, then
    # (where there are exits) a row of y for each x.
    "seconds": ("float32", ("n_first", "reach")),
}


def scratch(shapes: Shapes, loop: Loop, extents: Extents) -> Scratch:
    upper, lower = loop.sampled
    is_entry = upper.kind is Kind.ENTRY
    height = padded(extents.longest_lists[upper.column] if is_entry else shapes.sizes[upper.name])
    width = padded(shapes.sizes[lower.name])
    reach = height if is_entry else max(height, width)
    sides = {"height": height, "width": width, "reach": reach, "n_first": height + width}
    sides["n_running"] = width + reach
    each = {
        f"each_{n}": (dtype, prod(map(sides.__getitem__, shape)))
        for n, (dtype, shape) in _HELD.items()
    }
    each |= private.seat_scratch(shapes, loop.draws[:-1], extents.longest[loop.name])
    each |= emitters.seat_scratch(shapes, loop) | {
        "seat_joined": ("int64", 1),
        "seat_found": ("int64", 1),
    }
    single = {"lanes_left": ("float64", LANES), "ones": ("float32", reach)}
    return seating.drawing_scratch(each) | single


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
    views = _views(loop, exits) | private.seat_views(plan.network, loop.draws[:-1], SEATS)
    each_seat = partial(seating.each_seat, code, views)
    code(f"width = {terms.rounded_up(f'{lower.name}_size')}")
    code(f"height = {_height(loop)}")
    code(f"reach, n_first = {'max(height, width), width + height' if exits else 'height, width'}")
    code("n_running = width + reach")
    emitters.set_strides(code, loop)
    if exits:
        code("fill(ones, 1.0)")
    seated = private.seated_documents(code, plan.network, loop.draws[:-1], views)
    with seating.groups(code, loop), seated:
        with each_seat(in_round=False):
            _load_document(code, loop, exits)
        with seating.rounds(code):
            seating.prefetch_tokens(code, loop)
            with each_seat():
                private.remember(code, loop)
                emitters.take_up_words(code, loop)
                _count_token(code, loop, exits, "-")
            with each_seat():
                _weigh_first(code, loop, exits)
            seating.draw_targets(code, "key")
            with each_seat():
                code("seat_found[seat] = min(locate(running, n_first, targets[seat]), n_first - 1)")
            with each_seat():
                _weigh_second(code, exits)
            seating.draw_targets(code, "random_bits(key, -1)")
            with each_seat():
                _choose_second(code, loop, exits)
            with each_seat():
                _count_token(code, loop, exits, "+")
                code(f"seat_joined[seat] = {terms.choice(upper)}")
    summary = f"""Resample `{upper.name}` and `{lower.name}` jointly for each `{loop.name}`.

        Before the word is seen, a pair (x, y) weighs shares[x] * pairs[x, y]. `message` holds the
        sums over x, for the shares in `applied`; it catches up just before each draw.
    """
    module.step(f"{loop.name}_sample", ["first", "last", "base", "key"], summary, code)


def _height(loop: Loop) -> str:
    upper = loop.sampled[0]
    size = f"{upper.column}_longest" if upper.kind is Kind.ENTRY else f"{upper.name}_size"
    return terms.rounded_up(size)


def _views(loop: Loop, exits: bool) -> dict[str, str]:
    n_upper = terms.n_choices(loop.sampled[0])
    views = {n: f"row(each_{n}, seat, {' * '.join(shape)})" for n, (_, shape) in _HELD.items()}
    return (
        views
        | emitters.seat_views(loop)
        | {
            "n_upper": n_upper,
            # A row of `seconds`: most documents have far fewer entries than the longest.
            "n_second": "reach" if exits else terms.rounded_up(n_upper),
        }
    )


def _prepare(code: Code, loop: Loop, draw: Draw) -> None:
    counts = terms.private_row(draw.node, terms.component(draw), "readable")
    terms.prepare_predictive(code, loop, draw, counts)


def _set_share(code: Code, loop: Loop) -> None:
    *first, second, _ = loop.draws
    x = terms.choice(loop.sampled[0])
    for draw in (*first, second):
        _prepare(code, loop, draw)
    factors = [terms.predictive(loop, draw, terms.at(x)) for draw in first]
    code(f"shares[{x}] = {' * '.join([*factors, f'{second.output}_scale'])}")


def _load_document(code: Code, loop: Loop, exits: bool) -> None:
    upper, lower = loop.sampled
    x, y = terms.choice(upper), lower.name
    emitters.load_totals(code, loop)
    code("""
        seat_joined[seat] = 0  # the row that its last token went to
        fill(part(seconds, 0, n_first * n_second), 0.0)
        fill(leaving, 0.0)
        fill(message, 0.0)
    """)
    with code.block(f"for {x} in range(n_upper)"):
        terms.derive(code, loop, upper)
        _set_share(code, loop)
        code(f"applied[{x}], cells = shares[{x}], row(pairs, {x}, width)")
        if exits:
            code("fill(lanes_left, 0.0)")
        with code.block("for k in steps(width, LANES)"):
            code(f"lanes = load({y}_tally, k) + load({y}_pseudo, k)")
            if exits:
                code(f"kept = lanes * load(row({loop.name}_onward, {x}, width), k)")
                code(f"store(row(seconds, width + {x}, n_second), k, lanes - kept)")
                code("accumulate(lanes_left, 0, 1.0, lanes, -1.0, kept)\nlanes = kept")
            code(f"store(cells, k, lanes)\naccumulate(message, k, applied[{x}], lanes, 0.0, lanes)")
        with code.block(f"for k in range({y}_size)"):
            code(f"seconds[k * n_second + {x}] = cells[k]")
        if exits:
            code("left = 0.0\nfor k in range(LANES):\n    left += lanes_left[k]")
            code(f"left_out[{x}], leaving[{x}] = left, left * shares[{x}]")


def _count_token(code: Code, loop: Loop, exits: bool, sign: str) -> None:
    x, y = terms.choice(loop.sampled[0]), loop.sampled[1].name
    emitters.recount(code, loop, f"{sign}= 1")
    _set_share(code, loop)
    code(f"cell, n_xy = {x} * width + {y}_value, {y}_tally[{y}_value]")
    code(f"now = float32(n_xy) + {y}_pseudo[{y}_value]")
    if exits:
        code(f"""
            exits, out = row(seconds, width + {x}, n_second), now - now * {loop.name}_onward[cell]
            left_out[{x}] += float64(out) - exits[{y}_value]
            exits[{y}_value] = out
            leaving[{x}] = left_out[{x}] * shares[{x}]
            now -= out
        """)
    code(f"""
        message[{y}_value] += applied[{x}] * (float64(now) - pairs[cell])
        pairs[cell] = seconds[{y}_value * n_second + {x}] = now
    """)


def _weigh_first(code: Code, loop: Loop, exits: bool) -> None:
    def likelihood(offset: str) -> str:
        return private.likelihood(loop, loop.emission, terms.from_lane(f"{loop.name}_{offset} + k"))

    code(f"""
        joined, left = seat_joined[seat], {terms.stored(loop, loop.sampled[0])}
        gained = shares[joined] - applied[joined]
        lost = (shares[left] - applied[left]) * (left != joined)
        applied[joined], applied[left] = shares[joined], shares[left]
        joined_row, left_row, sums = row(pairs, joined, width), row(pairs, left, width), splat(0)
    """)
    caught_up = "accumulate(message, k, gained, load(joined_row, k), lost, load(left_row, k))"
    seating.running_sums(code, "width", f"{caught_up} * {likelihood('shift')}")
    if exits:
        seating.running_sums(code, "height", f"load(leaving, k) * {likelihood('exit')}", "width + ")
    code("store(seat_lanes, seat * LANES, sums)")


def _weigh_second(code: Code, exits: bool) -> None:
    """Given y, weigh x. If the token left at x instead, weigh y."""
    factors = "choose(seat_found[seat] < width, shares, ones)" if exits else "shares"
    code(f"options, factors, sums = row(seconds, seat_found[seat], n_second), {factors}, splat(0)")
    seating.running_sums(code, "n_second", "load(options, k) * load(factors, k)")
    code("store(seat_lanes, seat * LANES, sums)")


def _choose_second(code: Code, loop: Loop, exits: bool) -> None:
    upper, lower = loop.sampled
    code("y, x = seat_found[seat], locate(running, n_second, targets[seat])")
    if exits:
        code("x, y = choose(y < width, x, y - width), choose(y < width, y, x)")
    code(f"""
        if x < n_upper and y < {lower.name}_size:  # or else rounding chose padding: stay
            {terms.stored(loop, upper)}, {terms.stored(loop, lower)} = x, y
    """)
