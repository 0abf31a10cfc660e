"""The samplers for variables drawn once per document.

A value's weight is the probability of all the draws that depend on it, each seeing the counts of
those before: a product of rising factorials, too small for floating point without care.
"""

from contextlib import ExitStack

from topicsmith.compiler import patterns, private, terms
from topicsmith.compiler.plan import Plan, Strategy, combinations
from topicsmith.compiler.scratch import Extents, Scratch
from topicsmith.compiler.writer import Code, Module
from topicsmith.numerics.draw import BLOCK
from topicsmith.numerics.vector import LANES, padded
from topicsmith.script.network import Draw, Loop, Network, Variable
from topicsmith.script.shapes import Shapes


def _all_dependents(network: Network) -> list[Draw]:
    return [draw for _, draws in patterns.head_dependents(network) for draw in draws]


def scratch(shapes: Shapes, head: Loop, extents: Extents) -> Scratch:
    width = padded(combinations(shapes, head, extents.longest_lists), BLOCK)
    n_tokens = sum(extents.longest.values())
    return private.overlay_scratch(shapes, _all_dependents(shapes.network), n_tokens) | {
        "logs": ("float64", width),
        "weights": ("float32", width),
        "powers": ("float32", width),
        "lane_sums": ("float32", width // LANES),
    }


def write_sampler(module: Module, plan: Plan, head: Loop) -> None:
    code = Code()
    if plan.strategy(head) is Strategy.CLUSTER:
        _sample_in_lanes(code, plan.network)
    else:
        _sample_by_enumeration(code, plan.network)
    summary = """Resample the variables that some documents draw once.

        A value's weight is the probability of every draw that depends on it, taken in turn, with
        the counts of the document's earlier draws added and those of its later ones removed.
    """
    module.step(f"{head.name}_sample", ["first", "last", "base", "key"], summary, code)


def _sample_by_enumeration(code: Code, network: Network) -> None:
    head, dependents = network.head, patterns.head_dependents(network)

    def remove() -> None:
        for loop, draws in dependents:
            with code.block(terms.tokens_of(loop)):
                private.recount(code, loop, draws, "-= 1")

    with private.each_document(code, network, _all_dependents(network)):
        private.remember(code, head)
        remove()
        code("combination = 0")
        with ExitStack() as nest:
            for variable in head.sampled:
                trial = f"{variable.name}_trial"
                nest.enter_context(code.block(f"for {trial} in range({terms.n_choices(variable)})"))
                code(f"{terms.stored(head, variable)} = {trial}")
            code("total = 0.0")
            for loop, draws in dependents:
                with code.block(terms.tokens_of(loop)):
                    terms.read_token(code, loop, draws)
                    for draw in draws:
                        with terms.if_drawn(code, loop, draw):
                            _add_log_probability(code, loop, draw)
                        terms.count(code, loop, [draw], "+= 1", terms.private_row)
            remove()
            code("logs[combination] = total\ncombination += 1")
        code("drawn = draw_by_logs(logs, combination, uniform(key, doc))")
        for variable in reversed(head.sampled):
            size = terms.n_choices(variable)
            code(f"drawn, {terms.stored(head, variable)} = divmod(drawn, {size})")


def _add_log_probability(code: Code, loop: Loop, draw: Draw) -> None:
    if draw.node.emits:
        private.open_emission(code, draw)
        item = terms.at(terms.component(draw))
        code(f"total += log(float64({private.likelihood(loop, draw, item, alone=True)}))")
        return
    k, last = f"{draw.output}_value", f"{draw.node.name}_width - 1"
    code(f"counts = {terms.private_row(draw.node, terms.component(draw), 'readable')}")
    code(f"prior = {terms.prior_row(draw)}")
    code(f"total += log(counts[{k}] + float64(prior[{k}]))")
    code(f"total -= log(counts[{last}] + float64(prior[{last}]))")


def _sample_in_lanes(code: Code, network: Network) -> None:
    """Every value at once, each product kept as a mantissa and a power of two."""
    (_, (source,)), *emitting = patterns.head_dependents(network)
    topic, pi = source.output, source.node.name
    code(f"""
        n_padded = {terms.rounded_up(f"{topic}_size", "BLOCK")}
        fill(part(weights, 0, n_padded), 0.0)
        for k in range(LANES):
            lane_sums[k] = k
        lane_numbers = load(lane_sums, 0)
    """)
    with code.block("for doc in range(first, last)"):
        private.remember(code, network.head)
        code("highest = splat(-1e30)")
        with code.block(f"for k in range(0, {topic}_size, LANES)"):
            code(f"""
                # In the document's own lane, counts fall from n - 1 where the others rise from n.
                own = where_equal(lane_numbers + k, {topic}_state[doc], 1)
                direction = 1 - 2 * own
                product, power = load({pi}_counts, k) - own + load({pi}_prior, k), splat(0)
            """)
            for loop, (emission,) in emitting:
                _multiply_tokens(code, loop, emission)
            code("""
                store(weights, k, product)
                store(powers, k, power)
                highest = larger(highest, power)
            """)
        code(f"""
            top = highest[0]
            for k in range(1, LANES):
                top = max(top, highest[k])
            for k in range(0, {topic}_size, LANES):
                scale = power_of_two(larger(load(powers, k) - top, splat(-127)))
                store(weights, k, load(weights, k) * scale)
            drawn = draw(weights, n_padded, lane_sums, uniform(key, doc))
            if 0 <= drawn < {topic}_size:
                {topic}_state[doc] = drawn
        """)


def _multiply_tokens(code: Code, loop: Loop, emission: Draw) -> None:
    word, phi = loop.name, emission.node.name
    code(f"""
        floor, mass = load({phi}_floor, k), load({phi}_mass, k)
        n_k = load({terms.table_row(emission.node, f"{word}_size")}, k) - own
        earlier, n_earlier = -1, 0
    """)
    with code.block(terms.tokens_of(loop)):
        code(f"""
            n_earlier = choose({word}_ids[i] == earlier, n_earlier + 1, 0)
            earlier = {word}_ids[i]
            n_wk = load({terms.table_row(emission.node, "earlier")}, k) - own
            n_wk += direction * n_earlier
            product *= (n_wk + floor) / (n_k + direction * (i - {word}_starts[doc]) + mass)
            power += exponent(product)
            product = mantissa(product)
        """)


def write_commit(module: Module, plan: Plan, head: Loop) -> None:
    code = Code()

    def before(loop: Loop, variable: Variable) -> str:
        return (
            private.previous(head, variable)
            if variable in head.variables
            else terms.stored(loop, variable)
        )

    with code.block("for doc in range(first, last)"):
        code(f"if not ({private.has_moved(head)}):\n    continue")
        for loop, draws in patterns.head_dependents(plan.network):
            if shared := [draw for draw in draws if draw.node in private.shared_nodes(draws)]:
                with code.block(terms.tokens_of(loop)):
                    private.commit_counts(code, loop, shared, before, "-= 1")
                    private.commit_counts(code, loop, shared, terms.stored, "+= 1")
    private.define_commit(module, head, code)
