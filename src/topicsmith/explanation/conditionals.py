"""The distributions from which the collapsed Gibbs sampler draws."""

from collections.abc import Iterator, Sequence

from topicsmith.compiler.patterns import head_dependents
from topicsmith.compiler.terms import has_scale
from topicsmith.explanation import factors as f
from topicsmith.explanation import notation as m
from topicsmith.explanation.notation import Formula, Math
from topicsmith.explanation.wording import unit_of
from topicsmith.script.network import Draw, Family, Kind, Loop, Network, Node, Unit

_REST = Math("rest", r"\text{rest}")


def conditionals(network: Network) -> tuple[Formula, ...]:
    """One for each loop that has hidden variables: their joint distribution, given all else."""
    formulas = []
    for loop in network.all_loops:
        if not loop.sampled:
            continue
        factors = [
            m.indicator(m.member(m.symbol(variable.name), f.entries(variable.column)))
            for variable in loop.sampled
            if variable.kind is Kind.ENTRY
        ]
        if loop is network.head:
            factors += _document_factors(network)
            # Only a Gaussian factor names the variables of a loop; the others run over them.
            named = (x for x, _ in head_dependents(network) if x.unit is Unit.NUMBERS)
            where = f.definitions(loop, *named)
        else:
            factors += [f.if_drawn(draw, _predictive(loop, draw)) for draw in loop.draws]
            factors += _couplings(network, loop)
            where = f.definitions(loop)
        left = m.given(f.listed(loop.sampled), _REST)
        formulas.append(Formula(f"For each {unit_of(loop)}", left, m.product(factors), True, where))
    return tuple(formulas)


def _posterior(draw: Draw, inputs: Sequence[Math], outcome: Math) -> list[Math]:
    """The count and the prior of one outcome of a component, or of them `ALL`."""
    node = draw.node
    group = [] if node.group_axis is None else [inputs[node.group_axis]]
    prior = m.symbol(node.prior)
    if node.concentration:
        weight = m.indexed(m.of_node("weight", node.name), [outcome])
        prior = prior if outcome is m.ALL else m.beside(prior, weight)
    elif not node.emits:
        prior = m.indexed(prior, [*group, outcome])
    else:
        prior = m.indexed(prior, group)
        prior = m.beside(m.size_of(m.symbol(draw.output)), prior) if outcome is m.ALL else prior
    return [f.cell(m.of_node("n", node.name), node, inputs, outcome), prior]


def _predictive(loop: Loop, draw: Draw) -> Math:
    """The chance of the draw's output with its Dirichlet integrated out, less constants."""
    node, inputs, output = draw.node, f.symbols(draw.inputs), m.symbol(draw.output)
    if node.family is Family.GAMMA_POISSON:
        return m.beside(f.chance(node, output), m.factor(_posterior(draw, inputs, output)))
    if node.family is not Family.DIRICHLET:
        return f.probability(draw)
    above, below = _posterior(draw, inputs, output), _posterior(draw, inputs, m.ALL)
    # A unit's earlier draws from the same component are already counted.
    for earlier in loop.draws[: loop.draws.index(draw)]:
        if earlier.node == node:
            same = [m.condition(earlier.guard.test, earlier.guard.holds)] if earlier.guard else []
            pairs = zip(f.symbols(earlier.inputs), inputs, strict=True)
            same += [m.equals(there, here) for there, here in pairs if there != here]
            below.insert(-1, m.indicator(m.joined(m.AND, same)) if same else m.ONE)
            same.append(m.equals(m.symbol(earlier.output), output))
            above.insert(-1, m.indicator(m.joined(m.AND, same)))
    if node.labels:
        return m.beside(m.indicator(m.member(output, f.entries(node.labels))), m.factor(above))
    return m.ratio(above, below) if has_scale(loop, draw) else m.factor(above)


def _couplings(network: Network, loop: Loop) -> Iterator[Math]:
    """What depends on the document's values of a variable as a whole."""
    for variable in loop.sampled:
        index = m.primed(m.symbol(variable.name))
        for _, copy in network.copiers(variable.name):
            n_copies = f.cell(m.of_node("copies", variable.name), copy.node, [], index)
            yield m.product_over(index, m.power(f.mean(variable.name, index), n_copies))
        for response in network.responses:
            if response.variable == variable.name:
                yield f.response_probability(response)


def _document_factors(network: Network) -> Iterator[Math]:
    """A factor for each node with draws that depend on the document's own variables."""
    by_node: dict[Node, list[tuple[Loop, Draw]]] = {}
    for loop, draws in head_dependents(network):
        for draw in draws:
            by_node.setdefault(draw.node, []).append((loop, draw))
    for node, uses in by_node.items():
        if node.counted and any(loop is not network.head for loop, _ in uses):
            yield _rising_factorials(network, [draw for _, draw in uses])
        else:
            yield from (_predictive(loop, draw) for loop, draw in uses)


def _rising_factorials(network: Network, draws: Sequence[Draw]) -> Math:
    """The chance of many draws from one node, each of which sees those before it."""
    first, node = draws[0], draws[0].node
    per_document = {variable.name for variable in network.head.variables}
    inputs, free = [], []
    for axis, name in enumerate(first.inputs):
        if name in per_document and all(draw.inputs[axis] == name for draw in draws):
            inputs.append(m.symbol(name))
        else:
            free.append(m.primed(m.symbol(name)))
            inputs.append(free[-1])

    def rising(outcome: Math) -> Math:
        start = m.joined(m.PLUS, _posterior(first, inputs, outcome))
        return m.rising(start, f.cell(m.of_node("m", node.name), node, inputs, outcome))

    outcome = m.primed(m.symbol(first.output))
    above = m.product_over(outcome, rising(outcome))
    quotient = m.Form("(%s) / %s", m.over.latex)(above, rising(m.ALL))
    return m.product_over(m.joined(m.COMMA, free), quotient) if free else quotient
