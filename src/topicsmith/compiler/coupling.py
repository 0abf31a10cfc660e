"""Terms that tie all of a document's values of a variable together: responses and copies.

A token's new value is drawn as if they were absent, then kept with probability min(1, their ratio).
That Metropolis-Hastings step is exact, and costs nothing for the many tokens that do not move.
"""

from collections.abc import Collection

from topicsmith.compiler import private, terms
from topicsmith.compiler.writer import Code, Module
from topicsmith.script.network import Family, Loop, Network, Response


def write_acceptance(module: Module, network: Network, variable: str) -> None:
    loop = network.origin(variable)[0]
    code = Code()
    code(f"length = float64({loop.name}_starts[doc + 1] - {loop.name}_starts[doc])")
    code("ratio = 1.0")
    for response in network.responses:
        if response.variable == variable:
            _RATIOS[response.family](code, response)
    for copier, draw in network.copiers(variable):
        code(f"# Each `{draw.output}` picked its value in proportion to these counts.")
        with code.block(terms.tokens_of(copier)):
            code(f"""
                if {draw.output}_state[i] == old:
                    ratio *= (counts[old] - 1) / counts[old]
                elif {draw.output}_state[i] == new:
                    ratio *= (counts[new] + 1) / counts[new]
            """)
    code("return chance < ratio")
    summary = f"May a token move its `{variable}` from `old` to `new`? `counts` still hold it."
    module.step(f"{variable}_accepts", ["doc", "counts", "old", "new", "chance"], summary, code)


def accepts(module: Module, network: Network, variable: str, doc: str, counts: str) -> str:
    """The call that decides token `i`'s move from `old` to `new`, by a random stream of its own."""
    chance = f"uniform(random_bits(key, {-100 - list(network.variables).index(variable)}), i)"
    return module.call(f"{variable}_accepts", doc, counts, "old", "new", chance)


def undo_unless_accepted(
    module: Module, code: Code, network: Network, loop: Loop, drawn: Collection[str]
) -> None:
    """For the general samplers, once `drawn` are stored and before the token is counted again."""
    coupled = [v for v in loop.sampled if v.name in drawn and network.is_coupled(v.name)]
    if not coupled:
        return
    code("accepted = True")
    for variable in coupled:
        code(f"counts = {terms.table_row(network.origin(variable.name)[1].node, '0')}")
        code(f"old, new = {private.previous(loop, variable)}, {terms.stored(loop, variable)}")
        with code.block("if old != new"):
            code("counts[old] += 1")
            code(f"accepted &= {accepts(module, network, variable.name, 'doc', 'counts')}")
            code("counts[old] -= 1")
    with code.block("if not accepted"):
        for variable in loop.sampled:
            if variable.name in drawn:
                code(f"{terms.stored(loop, variable)} = {private.previous(loop, variable)}")


def _predictions(code: Code, response: Response, slopes: str) -> None:
    code(f"""
        slopes, sums = {slopes}, splat(0)
        for k in range(0, {response.variable}_size, LANES):
            sums += load(counts, k) * load(slopes, k)
        before = lane_sum(sums) / length
        after = before + (slopes[new] - slopes[old]) / length
    """)


def _linear(code: Code, response: Response) -> None:
    node = response.node
    code(f"target = {node}_targets[doc]  # in units of the residuals' deviation; NaN if unknown")
    with code.block("if target == target"):
        _predictions(code, response, f"{node}_slopes")
        code("ratio *= exp(((target - before) ** 2 - (target - after) ** 2) / 2)")


def _softmax(code: Code, response: Response) -> None:
    node = response.node
    with code.block(f"if {node}_targets[doc] >= 0"):
        code(f"width, all_before, all_after = {node}_width, 0.0, 0.0")
        with code.block(f"for label in range(len({node}_slopes) // width)"):
            _predictions(code, response, f"row({node}_slopes, label, width)")
            code(f"""
                all_before += exp(before)
                all_after += exp(after)
                if label == {node}_targets[doc]:
                    ratio *= exp(after - before)
            """)
        code("ratio *= all_before / all_after")


def _links(code: Code, response: Response) -> None:
    code(f"""
        pull = row({response.node}_pulls, doc, {response.variable}_size)
        ratio *= exp((pull[new] - pull[old]) / length)
    """)


_RATIOS = {Family.LINEAR: _linear, Family.SOFTMAX: _softmax, Family.LINKS: _links}
