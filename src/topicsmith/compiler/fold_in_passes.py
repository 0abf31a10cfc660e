"""The fold-in kernel's passes over one document's tokens, until their beliefs stop moving."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from topicsmith.compiler import patterns, terms
from topicsmith.compiler.fold_in_steps import is_spread
from topicsmith.compiler.writer import Code, Module
from topicsmith.script.network import Draw, Kind, Loop, Network

MOST_PASSES = 100
TOLERANCE = 1e-3  # mean distance that a token's belief may still move in a pass
MOST_AT_ONCE = 8  # words; but about a quarter of a document's, or they could swap for ever
# Overshooting saves a quarter of the passes. It would make few words, or late passes, swing.
_PUSH, _PUSHED_WORDS, _PUSHED_PASSES = 0.3, 32, 20


def likelihood_row(loop: Loop, draw: Draw) -> str:
    word, nth = draw.output, f"i - {loop.name}_starts[doc]"
    return f"{word}_likelihood = row({word}_likelihoods, {nth}, len({draw.node.name}_floor))"


@contextmanager
def each_belief(
    code: Code, loop: Loop, pooled: Collection[str], to_weigh: bool = False
) -> Iterator[None]:
    """Sets `belief` and `copies` and, `to_weigh`, what the loop's weighing step takes."""
    name = loop.name
    if to_weigh:
        code(f"weights = part(fresh, 0, {name}_room)")
    if name in pooled:
        code(f"n_distinct = {name}_starts[doc + 1] - {name}_starts[doc]")
        with code.block("if n_distinct > 0"):
            code(f"copies = total_of(part({name}_repeats, {name}_starts[doc], n_distinct))")
            code(f"belief = part({name}_beliefs, 0, {name}_room)")
            if to_weigh:
                size = f"len({loop.emission.node.name}_floor)"
                code(f"{name}_likelihood = row({name}_pool, 0, {size})")
            yield
        return
    with code.block(terms.tokens_of(loop)):
        code(f"belief = row({name}_beliefs, i - {name}_starts[doc], {name}_room)")
        code(f"copies = {name}_repeats[i]")
        terms.read_given(code, [v for v in loop.given if v.kind is Kind.SEGMENT])
        for draw in loop.emissions if to_weigh else ():
            code(likelihood_row(loop, draw))
        yield


def infer_tokens(code: Code, module: Module, network: Network, pooled: Collection[str]) -> None:
    revised = [loop for loop in network.loops if any(draw.node.local for draw in loop.draws)]

    def weigh(loop: Loop, evidence: str) -> None:
        if loop.name in pooled:
            code(module.call(f"{loop.name}_merge", "doc", "weights"))
        code(module.call(f"{loop.name}_weigh", "doc", "weights"))
        if weighs_head:
            code(f"{evidence} += copies * log(float64(total_of(weights)))")

    def spread(loop: Loop, belief: str, times: str) -> None:
        if is_spread(loop):
            code(module.call(f"{loop.name}_spread", "doc", belief, times))

    weighs_head = bool(network.head.variables)
    if weighs_head:
        code("evidence = changing = 0.0" if revised else "evidence = 0.0")
    code("n_tokens = 0.0")
    code("# Every word first judges by the priors alone, so that their order favours none.")
    for loop in network.loops:
        with each_belief(code, loop, pooled, to_weigh=True):
            weigh(loop, "changing" if loop in revised else "evidence")
            code("revise(belief, weights, copies)")
    for loop in revised:
        with each_belief(code, loop, pooled):
            spread(loop, "belief", "copies")
            code("n_tokens += copies")
    if not revised:
        return
    with code.block(f"for turn in range({MOST_PASSES})"):
        code("moved = changing = 0.0" if weighs_head else "moved = 0.0")
        for loop in revised:
            if patterns.is_mixture(network, loop) and not weighs_head:
                _revise_in_lanes(code, loop)
                continue
            with each_belief(code, loop, pooled, to_weigh=True):
                spread(loop, "belief", "float32(-1)")
                weigh(loop, "changing")
                code("moved += revise(belief, weights, copies)")
                spread(loop, "weights", "float32(1)")
        code(f"if moved <= {TOLERANCE} * n_tokens:\n    break")
    if weighs_head:
        code("evidence += changing")


def _revise_in_lanes(code: Code, loop: Loop) -> None:
    """One pass over a mixture's words, a few at once, so that none waits for another's sum."""
    source, name = loop.draws[0], loop.name
    tally, pseudo = f"{source.output}_tally", f"{source.output}_pseudo"
    terms.prepare_predictive(code, loop, source, terms.table_row(source.node, "0"))
    code(f"""
        n_distinct = {name}_starts[doc + 1] - {name}_starts[doc]
        at_once = min(1 + n_distinct // 4, {MOST_AT_ONCE})
        push = float32({_PUSH} if n_distinct >= {_PUSHED_WORDS} and turn < {_PUSHED_PASSES} else 0)
        distances = splat(0)
        for nth in steps(n_distinct, at_once):
            n_seats = min(at_once, n_distinct - nth)
            for seat in steps(n_seats, 1):
                belief = row({name}_beliefs, nth + seat, {name}_room)
                own = row({name}_likelihoods, nth + seat, len({loop.emission.node.name}_floor))
                weights, sums = row(fresh, seat, {name}_room), splat(0)
                for k in steps(len(belief), LANES):
                    others = absolute(load({tally}, k) - load(belief, k))
                    lanes = (others + load({pseudo}, k)) * load(own, k)
                    store(weights, k, lanes)
                    sums += lanes
                inverses[seat] = (float32(1) + push) / max(lane_sum(sums), float32(1e-37))
            for seat in steps(n_seats, 1):
                belief = row({name}_beliefs, nth + seat, {name}_room)
                weights, inverse = row(fresh, seat, {name}_room), inverses[seat]
                copies = {name}_repeats[{name}_starts[doc] + nth + seat]
                for k in steps(len(belief), LANES):
                    old = load(belief, k)
                    lanes = larger(load(weights, k) * inverse - old * push, splat(0))
                    change = (lanes - old) * copies
                    store(belief, k, lanes)
                    store({tally}, k, load({tally}, k) + change)
                    distances += absolute(change)
        moved += lane_sum(distances) / (1 + push)
    """)
