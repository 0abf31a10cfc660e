"""Steps on one token, for the kernels that score a text while the shared nodes stay fixed.

A document's own nodes are summed out, so their draws have the weights (alpha + b n) / (A + b N)
for its counts n so far. The `heat` b is 1 in the model itself; at 0, tokens are independent.
"""

from collections.abc import Callable

from topicsmith.compiler import terms
from topicsmith.compiler.nest import Nest, Path
from topicsmith.compiler.writer import Code, Module
from topicsmith.script.network import Draw, Kind, Loop, Variable


class Weigh(Nest):
    """Calls `use` with the code for each combination's probability, and the draws that it made."""

    def __init__(
        self, code: Code, loop: Loop, use: Callable[[str, Path], None], heat: str = "float32(1)"
    ) -> None:
        super().__init__(code, loop)
        self.use, self.heat = use, heat

    def prepare(self, draw: Draw) -> None:
        node, output, component = draw.node.name, draw.output, terms.component(draw)
        if draw.node.local:
            total = f"{output}_tally[{node}_width - 1]{terms.repeats(self.loop, draw)[1]}"
            self.code(f"""
                {output}_tally = {terms.table_row(draw.node, component)}
                {output}_pseudo = {terms.prior_row(draw)}
                {output}_mass = {output}_pseudo[{node}_width - 1] + {self.heat} * ({total})
                {output}_scale = float32(1) / {output}_mass
            """)
        elif not draw.node.emits:
            self.code(f"{output}_odds = row({node}_means, {component}, {output}_size)")

    def factor(self, draw: Draw) -> str:
        output = draw.output
        if draw.node.emits:
            return f"{output}_likelihood[{terms.component(draw)}]"
        if not draw.node.local:
            return f"{output}_odds[{output}_value]"
        count = f"{output}_tally[{output}_value]{terms.repeats(self.loop, draw)[0]}"
        return f"({output}_pseudo[{output}_value] + {self.heat} * ({count})) * {output}_scale"

    def leaf(self, path: Path) -> None:
        entries = (v for v in self.loop.sampled if v.kind is Kind.ENTRY and path.is_drawn(v))
        self.use(" / ".join([path.times(), *map(terms.n_choices, entries)]), path)


class _Decode(Nest):
    """Stores the values of the combination numbered `chosen`."""

    def innermost(self, variable: Variable, path: Path) -> bool:
        with self.code.block(f"if 0 <= chosen < {terms.n_choices(variable)}"):
            self.code(f"{terms.choice(variable)} = chosen")
            self._store(path)
        self.code(f"chosen -= {terms.n_choices(variable)}")
        return True

    def leaf(self, path: Path) -> None:
        with self.code.block("if chosen == 0"):
            self._store(path)
        self.code("chosen -= 1")

    def _store(self, path: Path) -> None:
        for variable in self.loop.sampled:
            value = terms.choice(variable) if path.is_drawn(variable) else "0"
            self.code(f"{variable.name}_state[i] = {value}")


def read_given(code: Code, loop: Loop) -> None:
    """Look up what the data say of token `i`."""
    for variable in loop.given:
        code(f"{variable.name}_value = {variable.name}_ids[i]")
    for word in (draw.output for draw in loop.emissions):
        code(f"{word}_likelihood = row({word}_likelihoods, {word}_value, n_components)")


def write_steps(module: Module, loop: Loop) -> None:
    """Define `sample`, `tally` and `reheat`."""
    code = Code()
    read_given(code, loop)
    code("combination = 0")

    def keep(weight: str, _: Path) -> None:
        code(f"weights[combination] = {weight}\ncombination += 1")

    Weigh(code, loop, keep, "heat").write()
    code("""
        length = (combination + BLOCK - 1) // BLOCK * BLOCK
        fill(part(weights, combination, length - combination), 0.0)
        chosen, attempt = -1, 0
        while chosen < 0 and attempt < 8:  # rounding can find nothing
            chosen = draw(weights, length, sums, uniform(key, attempt))
            attempt += 1
        chosen = max(chosen, 0)
    """)
    _Decode(code, loop).write()
    code("return float64(total_of(part(weights, 0, length)))")
    summary = "Draw a token's hidden values given the counts, and return its probability."
    module.step("sample", ["doc", "i", "heat", "key"], summary, code)

    own = [draw for draw in loop.draws if draw.node.local]
    code = Code()
    _read_token(code, loop)
    terms.count(code, loop, own, "+= change")
    module.step("tally", ["doc", "i", "change"], "Count a token, or take it out.", code)

    code = Code()
    _read_token(code, loop)
    code("ratio = 1.0")
    for draw in own:
        with terms.if_drawn(code, loop, draw):
            for (number, column), change in zip(terms.cells(draw), "*/", strict=True):
                cell = f"{terms.table_row(draw.node, number)}[{column}]"
                code(f"""
                    {cell} -= 1
                    pseudo, before = {terms.prior_row(draw)}[{column}], {cell}
                    ratio {change}= (pseudo + hotter * before) / (pseudo + heat * before)
                """)
    code("return ratio")
    summary = "Take a token out, and return how much likelier its draws are at the next heat."
    module.step("reheat", ["doc", "i", "heat", "hotter"], summary, code)


def _read_token(code: Code, loop: Loop) -> None:
    for variable in loop.variables:
        if variable.kind is Kind.SEGMENT:
            code(f"{variable.name}_value = {variable.name}_ids[i]")
        elif variable.sampled:
            code(f"{terms.choice(variable)} = {variable.name}_state[i]")
        terms.derive(code, loop, variable)
