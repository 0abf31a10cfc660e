"""The steps of the fold-in kernel: weighing one token's hidden values, and counting its belief."""

from topicsmith.compiler import patterns, terms
from topicsmith.compiler.nest import Nest, Path
from topicsmith.compiler.writer import Code, Module
from topicsmith.script.network import Draw, Family, Loop, Network, Variable

_WEIGHING = "Weigh every combination of one `{}`'s hidden values."
_SPREADING = "Add a belief, `times` over, to the document's expected counts."


def write_steps(module: Module, network: Network, loop: Loop, is_pooled: bool) -> None:
    if patterns.is_mixture(network, loop):
        _write_steps_in_lanes(module, loop)
        return
    code = Code()
    code("combination = 0")
    Weigh(code, network, loop).write()
    code("fill(part(weights, combination, len(weights) - combination), 0.0)")
    module.step(f"{loop.name}_weigh", ["doc", "weights"], _WEIGHING.format(loop.name), code)
    if is_spread(loop):
        code = Code()
        code("combination = 0")
        _Spread(code, network, loop).write()
        module.step(f"{loop.name}_spread", ["doc", "belief", "times"], _SPREADING, code)
    if is_pooled:
        _write_merge(module, loop)


def _write_steps_in_lanes(module: Module, loop: Loop) -> None:
    """A mixture's combinations are its topics, which lie side by side in every row."""
    source, weigh, spread = loop.draws[0], Code(), Code()
    tally, counts = f"{source.output}_tally", terms.table_row(source.node, "0")
    terms.prepare_predictive(weigh, loop, source, counts)
    weigh(f"""
        for k in range(0, len(weights), LANES):
            odds = absolute(load({tally}, k)) + load({source.output}_pseudo, k)
            store(weights, k, odds * load({loop.name}_likelihood, k))
    """)
    module.step(f"{loop.name}_weigh", ["doc", "weights"], _WEIGHING.format(loop.name), weigh)
    spread(f"{tally} = {counts}")
    add_in_lanes(spread, tally, "times")
    module.step(f"{loop.name}_spread", ["doc", "belief", "times"], _SPREADING, spread)


def add_in_lanes(code: Code, target: str, times: str) -> None:
    code(f"""
        for k in range(0, len(belief), LANES):
            store({target}, k, load({target}, k) + {times} * load(belief, k))
    """)


def is_spread(loop: Loop) -> bool:
    return any(draw.node.local and draw.node.counted for draw in loop.draws)


class Weigh(Nest):
    def __init__(self, code: Code, network: Network, loop: Loop) -> None:
        super().__init__(code, loop)
        self.network = network

    def prepare(self, draw: Draw) -> None:
        output, component = draw.output, terms.component(draw)
        counts = terms.table_row(self.network.source_node(draw.node), component)
        if draw.node.family is Family.COPY:
            self.code(f"{output}_tally = {counts}")
        elif draw.node.local:
            terms.prepare_predictive(self.code, self.loop, draw, counts)
        elif not draw.node.emits:
            self.code(f"{output}_odds = {terms.means_row(draw)}")

    def factor(self, draw: Draw) -> str:
        output = draw.output

        def item(name: str) -> str:  # rounding can leave an expected count just below zero
            value = f"{name}[{output}_value]"
            return f"abs({value})" if name.endswith("_tally") else value

        if draw.node.family is Family.COPY:
            return item(f"{output}_tally")
        if draw.node.local:
            return terms.predictive(self.loop, draw, item)
        if draw.node.emits:
            return f"{output}_likelihood[{terms.component(draw)}]"
        return item(f"{output}_odds")

    def leaf(self, path: Path) -> None:
        self.keep(path.times())


class _Spread(Nest):
    def __init__(self, code: Code, network: Network, loop: Loop) -> None:
        super().__init__(code, loop)
        self.network = network

    def prepare(self, draw: Draw) -> None:
        if draw.node.local and draw.node.counted:
            self.code(f"{draw.output}_tally = {terms.table_row(draw.node, terms.component(draw))}")

    def innermost(self, variable: Variable, path: Path) -> bool:
        """All else that is counted stays the same along this loop, so takes its sum at once."""
        size, own = terms.n_choices(variable), self.drawn_by.get(variable.name)
        self.code(f"amounts = part(belief, combination, {size})\ncombination += {size}")
        if own and own.node.local and own.node.counted:
            self.code(f"for k in range({size}):\n    {own.output}_tally[k] += times * amounts[k]")
        self._add(path, "total_of(amounts)", but=f"{variable.name}_value")
        return True

    def leaf(self, path: Path) -> None:
        self._add(path, "belief[combination]")
        self.code("combination += 1")

    def _add(self, path: Path, amount: str, but: str = "") -> None:
        cells = []
        for draw in path.drawn:
            if draw.node.local and draw.node.counted:
                total_matters = any(terms.has_scale(*use) for use in self.network.uses(draw.node))
                columns = [column for _, column in terms.cells(draw)[: 1 + total_matters]]
                cells += [f"{draw.output}_tally[{column}]" for column in columns if column != but]
        if cells:
            self.code(f"amount = times * {amount}")
            self.code("\n".join(f"{cell} += amount" for cell in cells))


class ByComponent(Nest):
    """Adds `amount`, a term for each combination, to `target` at the component that it picks."""

    def __init__(self, code: Code, loop: Loop, target: str, amount: str) -> None:
        super().__init__(code, loop)
        self.line = f"{target}[{terms.component(loop.emission)}] += {amount}"
        code("combination = 0")

    def leaf(self, path: Path) -> None:
        self.code(f"{self.line}\ncombination += 1")


def _write_merge(module: Module, loop: Loop) -> None:
    word, size = loop.name, f"len({loop.emission.node.name}_floor)"
    step = Code()
    step(f"odds = row({word}_pool, 1, {size})\nfill(odds, 0.0)\nfill({word}_likelihood, 1.0)")
    step(module.call(f"{word}_weigh", "doc", "weights"))
    ByComponent(step, loop, "odds", "weights[combination]").write()
    step(f"fill({word}_likelihood, 0.0)")
    with step.block(terms.tokens_of(loop)):
        step(f"""
            own = row({word}_likelihoods, i - {word}_starts[doc], len(odds))
            for k in range(len(odds)):
                weights[k] = odds[k] * own[k]
            scale = {word}_repeats[i] / total_of(part(weights, 0, len(odds)))
            for k in range(len(odds)):
                {word}_likelihood[k] += scale * own[k]
        """)
    summary = f"Set `{word}_likelihood` so that weighing by it sums the beliefs of all the words."
    module.step(f"{word}_merge", ["doc", "weights"], summary, step)
