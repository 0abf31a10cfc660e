"""The general samplers: weigh the combinations of a token's hidden values, and draw one.

Enumeration draws all of a token's variables at once. Heinrich's independent sampler is the same
step for one variable at a time, with the others held.
"""

from collections.abc import Collection

from topicsmith.compiler import coupling, private, terms
from topicsmith.compiler.nest import Nest, Path
from topicsmith.compiler.plan import Plan, Strategy, combinations
from topicsmith.compiler.private import write_commit
from topicsmith.compiler.scratch import Extents, Scratch
from topicsmith.compiler.writer import Code, Module
from topicsmith.numerics.draw import BLOCK
from topicsmith.numerics.vector import LANES, padded
from topicsmith.script.network import Draw, Family, Loop, Variable
from topicsmith.script.shapes import Shapes

__all__ = ["scratch", "write_commit", "write_sampler"]


def scratch(shapes: Shapes, loop: Loop, extents: Extents) -> Scratch:
    # At worst every combination is padded to a vector of its own.
    width = padded(LANES * combinations(shapes, loop, extents.longest_lists), BLOCK) + BLOCK
    arrays = {"weights": ("float32", width), "lane_sums": ("float32", width // LANES)}
    return arrays | private.overlay_scratch(shapes, loop.draws, extents.longest[loop.name])


class _Combinations(Nest):
    def __init__(self, code: Code, plan: Plan, loop: Loop, held: Collection[str]) -> None:
        super().__init__(code, loop, held)
        self.plan = plan


class _Weigh(_Combinations):
    """Fills `weights`, up to `combination`."""

    def prepare(self, draw: Draw) -> None:
        if draw.node.family is Family.COPY:
            source = private.source_node(self.plan.network, draw)
            self.code(f"{draw.output}_tally = {terms.table_row(source, '0')}")
        elif not draw.node.emits:
            counts = terms.private_row(draw.node, terms.component(draw), "readable")
            terms.prepare_predictive(self.code, self.loop, draw, counts)

    def factor(self, draw: Draw, lanes: bool = False) -> str:
        index = terms.component(draw) if draw.node.emits else f"{draw.output}_value"
        item = terms.from_lane(f"{index} + k") if lanes else terms.at(index)
        if draw.node.emits:
            return private.likelihood(self.loop, draw, item)
        if draw.node.family is Family.COPY:
            return item(f"{draw.output}_tally")
        return terms.predictive(self.loop, draw, item)

    def innermost(self, variable: Variable, path: Path) -> bool:
        if variable.name not in self.plan.in_lanes or any(v.name in self.held for v in path.rest):
            return False
        code, name = self.code, variable.name
        code(f"{name}_value = 0")
        self.settle(path)
        with code.block(f"for k in range(0, {name}_size, LANES)"):
            code(f"lanes = {path.times(self.factor(self.drawn_by[name], True))}")
            for variable_after in path.rest:
                if (draw := self.drawn_by.get(variable_after.name)) and draw.node.emits:
                    code(f"lanes *= {self.factor(draw, True)}")
            code("store(weights, combination, lanes)\ncombination += LANES")
        return True

    def leaf(self, path: Path) -> None:
        self.code(f"weights[combination] = {path.times()}\ncombination += 1")


class _Decode(_Combinations):
    """Walks the same nest, to store the values of combination number `drawn`."""

    def innermost(self, variable: Variable, path: Path) -> bool:
        code, size = self.code, terms.n_choices(variable)
        with code.block(f"if 0 <= drawn < {size}"):
            code(f"{terms.choice(variable)} = drawn")
            self.settle(path)
            self._store()
        in_lanes = variable.name in self.plan.in_lanes
        code(f"drawn -= {f'({size} + LANES - 1) // LANES * LANES' if in_lanes else size}")
        return True

    def leaf(self, path: Path) -> None:
        with self.code.block("if drawn == 0"):
            self._store()
        self.code("drawn -= 1")

    def _store(self) -> None:
        for variable in self.loop.sampled:
            if variable.name not in self.held:
                self.code(f"{terms.stored(self.loop, variable)} = {terms.choice(variable)}")


def write_sampler(module: Module, plan: Plan, loop: Loop) -> None:
    code = Code()
    names = [variable.name for variable in loop.sampled]
    one_at_a_time = plan.strategy(loop) is Strategy.INDEPENDENT
    with private.each_document(code, plan.network, loop.draws), code.block(terms.tokens_of(loop)):
        private.prefetch_next_word(code, loop)
        private.remember(code, loop)
        private.recount(code, loop, loop.draws, "-= 1")
        for draw in loop.emissions:
            private.open_emission(code, draw)
        for turn, free in enumerate([[name] for name in names] if one_at_a_time else [names]):
            held = set(names) - set(free)
            if turn:
                terms.read_token(code, loop, loop.draws)
            key = f"random_bits(key, {-1 - turn})" if turn else "key"
            _draw_jointly(code, plan, loop, held, key)
            coupling.undo_unless_accepted(module, code, plan.network, loop, free)
        private.recount(code, loop, loop.draws, "+= 1")
    how = "one variable at a time" if one_at_a_time else "jointly over its hidden values"
    summary = f"""Resample each `{loop.name}` of some documents, {how}.

        With the token's own counts removed, a combination's weight is the product over its draws of
        (count of the outcome + its prior) / (total of the component + the prior's total).
    """
    module.step(f"{loop.name}_sample", ["first", "last", "base", "key"], summary, code)


def _draw_jointly(code: Code, plan: Plan, loop: Loop, held: Collection[str], key: str) -> None:
    code("combination = 0")
    _Weigh(code, plan, loop, held).write()
    code(f"""
        for k in range(0, BLOCK, LANES):
            store(weights, combination + k, 0)
        n_padded = (combination + BLOCK - 1) // BLOCK * BLOCK
        drawn = draw(weights, n_padded, lane_sums, uniform({key}, i))
    """)
    _Decode(code, plan, loop, held).write()
