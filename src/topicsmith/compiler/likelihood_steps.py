"""Steps on one token, for the kernels that score a text while the shared nodes stay fixed.

A document's own nodes are summed out, so their draws have weights in proportion to alpha + n, for
its counts n so far. Annealing makes that alpha + c m + b n: at a `heat` b of 0 tokens are
independent, and a `pull` c draws them towards a centre m. Shares that cannot be summed out are
sampled between these steps, which only read them and keep their counts.
"""

from collections.abc import Callable

from topicsmith.compiler import terms
from topicsmith.compiler.likelihood_shares import is_sampled, sampled_draws, state_row
from topicsmith.compiler.nest import Decode, Nest, Path
from topicsmith.compiler.writer import Code, Module
from topicsmith.script.network import Draw, Kind, Loop


def _centre_row(draw: Draw, component: str) -> str:
    return terms.row(f"{draw.node.name}_centre", component, f"{draw.node.name}_width")


class Weigh(Nest):
    """Calls `use` with the code for each combination's probability, and the draws that it made."""

    def __init__(
        self, code: Code, loop: Loop, use: Callable[[str, Path], None], annealed: bool = False
    ) -> None:
        super().__init__(code, loop)
        self.use, self.annealed = use, annealed

    def prepare(self, draw: Draw) -> None:
        node, output, component = draw.node.name, draw.output, terms.component(draw)
        if is_sampled(draw.node):
            self.code(f"{output}_odds = {state_row(draw.node, 'shares')}")
        elif draw.node.local:
            self.code(f"{output}_tally = {terms.table_row(draw.node, component)}")
            self.code(f"{output}_pseudo = {terms.prior_row(draw)}")
            if self.annealed:
                self.code(f"{output}_middle = {_centre_row(draw, component)}")
            total = self._weight(output, f"{node}_width - 1", terms.repeats(self.loop, draw)[1])
            self.code(f"{output}_scale = float32(1) / ({total})")
        elif not draw.node.emits:
            self.code(f"{output}_odds = {terms.means_row(draw)}")

    def factor(self, draw: Draw) -> str:
        output = draw.output
        if draw.node.emits:
            return f"{output}_likelihood[{terms.component(draw)}]"
        if not draw.node.local or is_sampled(draw.node):
            return f"{output}_odds[{output}_value]"
        weight = self._weight(output, f"{output}_value", terms.repeats(self.loop, draw)[0])
        return f"({weight}) * {output}_scale"

    def _weight(self, output: str, column: str, repeats: str) -> str:
        count = f"{output}_tally[{column}]{repeats}"
        if self.annealed:
            count = f"({count})" if repeats else count
            count = f"pull * {output}_middle[{column}] + heat * {count}"
        return f"{output}_pseudo[{column}] + {count}"

    def leaf(self, path: Path) -> None:
        entries = (v for v in self.loop.sampled if v.kind is Kind.ENTRY and path.is_drawn(v))
        self.use(" / ".join([path.times(), *map(terms.n_choices, entries)]), path)


def read_given(code: Code, loop: Loop) -> None:
    """Look up what the data say of token `i`."""
    terms.read_given(code, loop.given)
    for word in (draw.output for draw in loop.emissions):
        code(f"{word}_likelihood = row({word}_likelihoods, {word}_value, n_components)")


def write_steps(module: Module, loop: Loop, annealed: bool) -> None:
    """Define `sample` and `tally`, and for annealing `reheat`."""
    code = Code()
    read_given(code, loop)
    code("combination = 0")

    def keep(weight: str, _: Path) -> None:
        code(f"weights[combination] = {weight}\ncombination += 1")

    Weigh(code, loop, keep, annealed).write()
    code(f"""
        length = {terms.rounded_up("combination", "BLOCK")}
        fill(part(weights, combination, length - combination), 0.0)
        drawn, attempt = -1, 0
        while drawn < 0 and attempt < 8:  # rounding can find nothing
            drawn = draw(weights, length, sums, uniform(key, attempt))
            attempt += 1
        drawn = max(drawn, 0)
    """)
    Decode(code, loop).write()
    code("return float64(total_of(part(weights, 0, length)))")
    summary = "Draw a token's hidden values given the counts, and return its probability."
    module.step("sample", ["doc", "i", "key", *["heat", "pull"] * annealed], summary, code)

    own = [draw for draw in loop.draws if draw.node.local and not is_sampled(draw.node)]
    code = Code()
    _read_token(code, loop)
    terms.count(code, loop, own, "+= change")
    _count_sampled(code, loop, "+= change")
    module.step("tally", ["doc", "i", "change"], "Count a token, or take it out.", code)
    if annealed:
        _write_reheat(module, loop, own)


def _write_reheat(module: Module, loop: Loop, own: list[Draw]) -> None:
    code = Code()
    _read_token(code, loop)
    _count_sampled(code, loop, "-= 1")
    code("ratio = 1.0")
    for draw in own:
        with terms.if_drawn(code, loop, draw):
            for (number, column), change in zip(terms.cells(draw), "*/", strict=True):
                cell = f"{terms.table_row(draw.node, number)}[{column}]"
                code(f"""
                    {cell} -= 1
                    pseudo, before = {terms.prior_row(draw)}[{column}], {cell}
                    away = {_centre_row(draw, number)}[{column}] - float64(before)
                    final = float64(pseudo) + before
                    ratio {change}= (final + less * away) / (final + slack * away)
                """)
    code("return ratio")
    summary = "Take a token out, and return how much likelier its draws are with `less` slack."
    module.step("reheat", ["doc", "i", "slack", "less"], summary, code)


def _count_sampled(code: Code, loop: Loop, change: str) -> None:
    for draw in sampled_draws(loop):
        code(f"{draw.node.name}_counts[{draw.output}_value] {change}")


def write_tabulate(module: Module, loop: Loop) -> None:
    def add(weight: str, _: Path) -> None:
        for name in (draw.output for draw in sampled_draws(loop)):
            cell = f"{name}_surrogate[kind * {name}_size + {name}_value]"
            code(f"{cell} += {weight} / {name}_odds[{name}_value]")

    code = Code()
    read_given(code, loop)
    code("heat = float32(0)\npull = float32(1)")
    Weigh(code, loop, add, annealed=True).write()
    summary = "Find a token's likelihood under each value of sampled shares, at no heat."
    module.step("tabulate", ["doc", "i", "kind"], summary, code)


def _read_token(code: Code, loop: Loop) -> None:
    for variable in loop.variables:
        if variable.kind is Kind.SEGMENT:
            terms.read_given(code, [variable])
        elif variable.sampled:
            code(f"{terms.choice(variable)} = {variable.name}_state[i]")
        terms.derive(code, loop, variable)
