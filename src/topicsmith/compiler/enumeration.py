"""The general samplers: weigh the combinations of a token's hidden values, and draw one.

Enumeration draws all of a token's variables at once. Heinrich's independent sampler is the same
step for one variable at a time, with the others held.
"""

from collections.abc import Collection
from functools import partial

from topicsmith.compiler import coupling, private, seating, terms
from topicsmith.compiler.nest import Decode, Nest, Path
from topicsmith.compiler.plan import Plan, Strategy, combinations, table_shape
from topicsmith.compiler.private import write_commit
from topicsmith.compiler.scratch import Extents, Scratch
from topicsmith.compiler.writer import Code, Module
from topicsmith.numerics.draw import BLOCK
from topicsmith.numerics.vector import LANES, padded
from topicsmith.script.network import Draw, Family, Kind, Loop, Variable
from topicsmith.script.shapes import Shapes

__all__ = ["scratch", "write_commit", "write_sampler"]

SEATS = 4
_VIEWS = {"weights": "row(seat_weights, seat, room)", "sums": "row(seat_sums, seat, room // LANES)"}


def scratch(shapes: Shapes, loop: Loop, extents: Extents) -> Scratch:
    # At worst every combination is padded to a vector of its own.
    width = padded(LANES * combinations(shapes, loop, extents.longest_lists), BLOCK) + BLOCK
    each = {"seat_weights": ("float32", width), "seat_sums": ("float32", width // LANES)}
    each |= dict.fromkeys(("seat_reach", "seat_found"), ("int64", 1))
    each |= private.seat_scratch(shapes, loop.draws, extents.longest[loop.name])
    single = {"likelihoods": ("float32", table_shape(shapes, loop.emission.node)[1])}
    return seating.scratch(SEATS, each) | single


def _tabulates(plan: Plan, loop: Loop) -> bool:
    """Are combinations weighed singly, and so many that it pays to list the word's likelihoods?"""
    names = {variable.name for variable in loop.sampled if variable.kind is Kind.HIDDEN}
    if len(loop.emissions) != 1 or len(names) < 2 or names & plan.in_lanes:
        return False
    inputs = loop.sources(loop.emission.inputs)
    others = (v for v in (*loop.context, *loop.variables) if v.name in inputs - names)
    is_own = all(variable.kind is Kind.COMPUTED for variable in others)
    return is_own and plan.strategy(loop) is Strategy.ENUMERATE


class _Weigh(Nest):
    """Fills `weights`, up to `combination`."""

    def __init__(self, code: Code, plan: Plan, loop: Loop, held: Collection[str]) -> None:
        super().__init__(code, loop, held)
        self.plan = plan

    def prepare(self, draw: Draw) -> None:
        if draw.node.family is Family.COPY:
            source = self.plan.network.source_node(draw.node)
            self.code(f"{draw.output}_tally = {terms.table_row(source, '0')}")
        elif not draw.node.emits:
            counts = terms.private_row(draw.node, terms.component(draw), "readable")
            terms.prepare_predictive(self.code, self.loop, draw, counts)

    def factor(self, draw: Draw, lanes: bool = False) -> str:
        index = terms.component(draw) if draw.node.emits else f"{draw.output}_value"
        item = terms.from_lane(index) if lanes else terms.at(index)
        if draw.node.emits and _tabulates(self.plan, self.loop):
            return item("likelihoods")
        if draw.node.emits:
            return private.likelihood(self.loop, draw, item)
        if draw.node.family is Family.COPY:
            return item(f"{draw.output}_tally")
        return terms.predictive(self.loop, draw, item)

    def innermost(self, variable: Variable, path: Path) -> bool:
        if variable.name not in self.plan.in_lanes or any(v.name in self.held for v in path.rest):
            return False
        code, name = self.code, variable.name
        with self.each_vector(variable, path, unrolled=False):
            code(f"lanes = {path.times(self.factor(self.drawn_by[name], True))}")
            for variable_after in path.rest:
                if (draw := self.drawn_by.get(variable_after.name)) and draw.node.emits:
                    code(f"lanes *= {self.factor(draw, True)}")
            code("store(weights, combination, lanes)")
        return True

    def leaf(self, path: Path) -> None:
        self.keep(path.times())


def write_sampler(module: Module, plan: Plan, loop: Loop) -> None:
    code = Code()
    names = [variable.name for variable in loop.sampled]
    one_at_a_time = plan.strategy(loop) is Strategy.INDEPENDENT
    for variable in loop.sampled:
        if isinstance(variable.expression, int):  # loops of a known length are unrolled
            code(f"{variable.name}_size = {variable.expression}")
    code(f"room = len(seat_weights) // {SEATS}")
    views = private.seat_views(plan.network, loop.draws, SEATS) | _VIEWS
    each_seat = partial(seating.each_seat, code, views)
    with (
        seating.groups(code, loop, f"min(n_seats, {SEATS})"),
        private.seated_documents(code, plan.network, loop.draws, views),
        seating.rounds(code),
    ):
        with each_seat():
            private.prefetch_next_word(code, loop)
            private.remember(code, loop)
            private.recount(code, loop, loop.draws, "-= 1")
        for turn, free in enumerate([[name] for name in names] if one_at_a_time else [names]):
            held = set(names) - set(free)
            with each_seat():
                _weigh(code, plan, loop, held)
            with each_seat():
                key = f"random_bits(key, {-1 - turn})" if turn else "key"
                code(f"seat_found[seat] = draw(weights, seat_reach[seat], sums, uniform({key}, i))")
            with each_seat():
                code("drawn = seat_found[seat]")
                _decode(code, plan, loop, held)
                coupling.undo_unless_accepted(module, code, plan.network, loop, free)
        with each_seat():
            private.recount(code, loop, loop.draws, "+= 1")
    how = "one variable at a time" if one_at_a_time else "jointly over its hidden values"
    summary = f"""Resample each `{loop.name}` of some documents, {how}.

        With the token's own counts removed, a combination's weight is the product over its draws of
        (count of the outcome + its prior) / (total of the component + the prior's total).
    """
    module.step(f"{loop.name}_sample", ["first", "last", "base", "key"], summary, code)


def _weigh(code: Code, plan: Plan, loop: Loop, held: Collection[str]) -> None:
    terms.read_token(code, loop, loop.draws)
    for draw in loop.emissions:
        private.open_emission(code, draw)
    if _tabulates(plan, loop):
        with code.block(f"for k in steps({loop.emission.node.name}_width, LANES)"):
            lanes = private.likelihood(loop, loop.emission, terms.from_lane("k"))
            code(f"store(likelihoods, k, {lanes})")
    code("combination = 0")
    _Weigh(code, plan, loop, held).write()
    code(f"""
        for k in range(0, BLOCK, LANES):
            store(weights, combination + k, 0)
        seat_reach[seat] = {terms.rounded_up("combination", "BLOCK")}
    """)


def _decode(code: Code, plan: Plan, loop: Loop, held: Collection[str]) -> None:
    """Store the values of combination number `drawn`: its digits, unless the nest has branches."""
    if any(variable.guard for variable in loop.variables):
        terms.read_token(code, loop, loop.draws)
        Decode(code, loop, held, plan.in_lanes).write()
        return
    first, *rest = (variable for variable in loop.sampled if variable.name not in held)
    with code.block("if drawn >= 0"):
        for variable in reversed(rest):
            size = terms.n_choices(variable)
            if variable is loop.sampled[-1] and variable.name in plan.in_lanes:
                size = f"({size} + LANES - 1) & -LANES"
            code(f"drawn, {terms.stored(loop, variable)} = divmod(drawn, {size})")
        code(f"{terms.stored(loop, first)} = drawn")
