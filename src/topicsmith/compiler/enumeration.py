"""The general samplers: weigh the combinations of a token's hidden values, and draw one.

Enumeration draws all of a token's variables at once. Heinrich's independent sampler is the same
step for one variable at a time, with the others held.
"""

from collections.abc import Collection, Mapping
from functools import partial

from topicsmith.compiler import coupling, crossing, emitters, patterns, private, seating, terms
from topicsmith.compiler.nest import Decode, Nest, Path
from topicsmith.compiler.plan import Plan, Strategy, combinations, table_shape
from topicsmith.compiler.private import write_commit
from topicsmith.compiler.scratch import Extents, Scratch
from topicsmith.compiler.writer import Code, Module
from topicsmith.numerics.vector import LANES
from topicsmith.script.network import Draw, Family, Kind, Loop, Variable
from topicsmith.script.shapes import Shapes

__all__ = ["scratch", "write_commit", "write_sampler"]

SEATS = LANES


def scratch(shapes: Shapes, loop: Loop, extents: Extents) -> Scratch:
    # At worst every combination is padded to a vector of its own.
    room = LANES * (combinations(shapes, loop, extents.longest_lists) + 1)
    each = {"seat_running": ("float32", room)}
    each |= {"seat_reach": ("int64", 1), "seat_found": ("int64", 1)} | emitters.seat_scratch(
        shapes, loop
    )
    each |= private.seat_scratch(shapes, emitters.overlaid(loop), extents.longest[loop.name])
    each["seat_tabulated"] = "float32", table_shape(shapes, loop.emission.node)[1]
    if patterns.crosses(shapes, loop):
        each |= crossing.seat_scratch(shapes, loop)
    return seating.drawing_scratch(each)


def _tabulates(plan: Plan, loop: Loop) -> bool:
    """Is each component met so often that it pays to list the word's likelihoods?"""
    names = {variable.name for variable in loop.sampled if variable.kind is Kind.HIDDEN}
    if len(loop.emissions) != 1 or len(names) < (3 if names & plan.in_lanes else 2):
        return False
    return patterns.has_own_components(loop) and plan.strategy(loop) is Strategy.ENUMERATE


def _is_crossed(plan: Plan, loop: Loop) -> bool:
    return loop.name in plan.crossed and plan.strategy(loop) is Strategy.ENUMERATE


class _Weigh(Nest):
    """Fills `running` up to `combination`: with each lane's running sums, or else with weights."""

    def __init__(
        self, code: Code, plan: Plan, loop: Loop, held: Collection[str], summing: bool
    ) -> None:
        super().__init__(code, loop, held)
        self.plan, self.summing, self.all_in_lanes = plan, summing, True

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
            if self.summing:
                code("sums += lanes")
            code(f"store(running, combination, {'sums' if self.summing else 'lanes'})")
        return True

    def leaf(self, path: Path) -> None:
        self.all_in_lanes = False
        self.code(f"running[combination] = {path.times()}\ncombination += 1")


class _WeighCrossed(_Weigh):
    def write(self) -> None:
        variables = self.loop.variables
        self._walk(Path(variables[: variables.index(self.loop.sampled[-2])]))

    def leaf(self, path: Path) -> None:
        draw = self.loop.draws[-3]
        self.prepare(draw)
        lanes = terms.predictive(self.loop, draw, terms.from_lane("k"))
        crossing.weigh(self.code, self.loop, path.times(lanes))


def write_sampler(module: Module, plan: Plan, loop: Loop) -> None:
    code = Code()
    names = [variable.name for variable in loop.sampled]
    one_at_a_time = plan.strategy(loop) is Strategy.INDEPENDENT
    for variable in loop.sampled:
        if isinstance(variable.expression, int):  # loops of a known length are unrolled
            code(f"{variable.name}_size = {variable.expression}")
    code(f"room = len(seat_running) // {SEATS}")
    emitters.set_strides(code, loop)
    overlaid = emitters.overlaid(loop)
    views = private.seat_views(plan.network, overlaid, SEATS) | emitters.seat_views(loop)
    views["running"] = "row(seat_running, seat, room)"
    views["likelihoods"] = f"row(seat_tabulated, seat, {loop.emission.node.name}_width)"
    each_seat = partial(seating.each_seat, code, views)

    def recount(change: str) -> None:
        emitters.recount(code, loop, change)
        if crossed:
            crossing.follow_token(code, loop)

    if crossed := _is_crossed(plan, loop):
        views |= crossing.seat_views(loop, SEATS)
        crossing.load(code, loop, SEATS)
    with (
        seating.groups(code, loop, f"min(n_seats, {SEATS})"),
        private.seated_documents(code, plan.network, overlaid, views),
    ):
        if private.shared_nodes(loop.emissions):
            with each_seat(in_round=False):
                emitters.load_totals(code, loop)
        with seating.rounds(code):
            with each_seat():
                private.remember(code, loop)
                emitters.take_up_words(code, loop)
                recount("-= 1")
            if _tabulates(plan, loop):
                with each_seat():
                    _tabulate(code, loop)
            for turn, free in enumerate([[name] for name in names] if one_at_a_time else [names]):
                held = set(names) - set(free)
                _weigh(code, plan, loop, held, views)
                seating.draw_targets(code, f"random_bits(key, {-1 - turn})" if turn else "key")
                with each_seat():
                    _bisect(code)
                with each_seat():
                    code("drawn = seat_found[seat]")
                    _decode(code, plan, loop, held)
                    coupling.undo_unless_accepted(module, code, plan.network, loop, free)
            with each_seat():
                recount("+= 1")
        if crossed:
            with each_seat(in_round=False):
                crossing.forget_document(code, loop)
    how = "one variable at a time" if one_at_a_time else "jointly over its hidden values"
    summary = f"""Resample each `{loop.name}` of some documents, {how}.

        With the token's own counts removed, a combination's weight is the product over its draws of
        (count of the outcome + its prior) / (total of the component + the prior's total).
    """
    module.step(f"{loop.name}_sample", ["first", "last", "base", "key"], summary, code)


def _tabulate(code: Code, loop: Loop) -> None:
    with code.block(f"for k in steps({loop.emission.node.name}_width, LANES)"):
        lanes = private.likelihood(loop, loop.emission, terms.from_lane("k"))
        code(f"store(likelihoods, k, {lanes})")


def _weigh(
    code: Code, plan: Plan, loop: Loop, held: Collection[str], views: Mapping[str, str]
) -> None:
    """Leave each seat's running sums by lane, and their totals in `seat_lanes`."""
    kind = _WeighCrossed if _is_crossed(plan, loop) else _Weigh
    trial = kind(Code(), plan, loop, held, summing=False)
    trial.write()
    with seating.each_seat(code, views):
        terms.read_token(code, loop, loop.draws)
        code("combination = 0\nsums = splat(0)" if trial.all_in_lanes else "combination = 0")
        kind(code, plan, loop, held, summing=trial.all_in_lanes).write()
        if trial.all_in_lanes:
            code("seat_reach[seat] = combination\nstore(seat_lanes, seat * LANES, sums)")
            return
        code("store(running, combination, 0)")
        code(f"seat_reach[seat] = {terms.rounded_up('combination')}")
    # A vector cannot be read at once where single numbers have just been written.
    with seating.each_seat(code, views):
        code("sums = splat(0)")
        seating.running_sums(code, "seat_reach[seat]", "load(running, k)")
        code("store(seat_lanes, seat * LANES, sums)")


def _bisect(code: Code) -> None:
    code("""
        # The lanes' totals pick a lane, and its running sums pick the vector.
        sums = load(seat_lanes, seat * LANES)
        ends = running_sum(sums)
        drawn = min(count_at_most(ends, targets[seat]), LANES - 1)
        remainder, n_left = targets[seat] - (ends - sums)[drawn], seat_reach[seat] // LANES
        while n_left > 1:
            half = n_left >> 1
            drawn += choose(running[drawn + (half - 1) * LANES] <= remainder, half * LANES, 0)
            n_left -= half
        # If rounding has led to a weight of zero, the token stays.
        before = running[max(drawn - LANES, 0)] * float32(drawn >= LANES)
        seat_found[seat] = choose(running[drawn] > before, drawn, -1)
    """)


def _decode(code: Code, plan: Plan, loop: Loop, held: Collection[str]) -> None:
    """Store the values of combination number `drawn`: its digits, unless the nest has branches."""
    if any(variable.guard for variable in loop.variables):
        terms.read_token(code, loop, loop.draws)
        Decode(code, loop, held, plan.in_lanes).write()
        return
    order = [variable for variable in loop.sampled if variable.name not in held]
    in_lanes = plan.in_lanes & {loop.sampled[-1].name}
    if _is_crossed(plan, loop):
        order[-2:], in_lanes = order[:-3:-1], frozenset([order[-2].name])
    first, *rest = order
    with code.block("if drawn >= 0"):
        for variable in reversed(rest):
            size = terms.n_choices(variable)
            if variable.name in in_lanes:
                size = terms.rounded_up(size)
            code(f"drawn, {terms.stored(loop, variable)} = divmod(drawn, {size})")
        code(f"{terms.stored(loop, first)} = drawn")
