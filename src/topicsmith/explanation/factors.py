"""The factors that conditionals and likelihoods share."""

from collections.abc import Sequence

from topicsmith.explanation import notation as m
from topicsmith.explanation.notation import Math
from topicsmith.script.network import DOC, Draw, Family, Kind, Loop, Node, Response, Variable

DOCUMENT = m.symbol(DOC)


def symbols(names: Sequence[str]) -> list[Math]:
    return [m.symbol(name) for name in names]


def listed(variables: Sequence[Variable]) -> Math:
    return m.joined(m.COMMA, symbols([variable.name for variable in variables]))


def cell(base: Math, node: Node, inputs: Sequence[Math], outcome: Math) -> Math:
    """An item of a table that has the node's shape."""
    return m.indexed(base, [*[DOCUMENT] * node.local, *inputs, outcome])


def entries(column: str) -> Math:
    return m.indexed(m.symbol(column), [DOCUMENT])


def mean(variable: str, *indices: Math, document: Math = DOCUMENT) -> Math:
    """The share of a document's units that take each value of `variable`."""
    return m.indexed(m.of_node("mean", variable), [document, *indices])


def chance(node: Node, outcome: Math) -> Math:
    """A Gamma-Poisson node's p."""
    return m.indexed(m.of_node("p", node.name), [outcome])


def probability(draw: Draw) -> Math:
    """The chance of the draw's output, given the node's distributions."""
    node, inputs, output = draw.node, symbols(draw.inputs), m.symbol(draw.output)
    if node.family is Family.COPY:
        return mean(node.name, output)
    if node.family is Family.GAUSSIAN:
        moments = m.symbol(node.name), m.of_node("var", node.name)
        return m.normal(output, *(m.indexed(moment, inputs) for moment in moments))
    return cell(m.symbol(node.name), node, inputs, output)


def if_drawn(draw: Draw, factor: Math) -> Math:
    """A variable that is not drawn is 0."""
    if draw.guard is None:
        return factor
    test = m.condition(draw.guard.test, draw.guard.holds)
    return m.either(factor, test, m.indicator(m.equals(m.symbol(draw.output), m.ZERO)))


def response_probability(response: Response) -> Math:
    slopes, target = m.symbol(response.node), entries(response.column)
    shares, dot = mean(response.variable), m.Form("dot(%s, %s)", r"\langle %s, %s \rangle")
    if response.family is Family.LINEAR:
        return m.normal(target, dot(slopes, shares), m.of_node("var", response.node))
    if response.family is Family.SOFTMAX:
        other = m.primed(m.symbol(response.column))
        own, rival = (m.exp(dot(m.indexed(slopes, [label]), shares)) for label in (target, other))
        return m.over(own, m.sum_over(other, rival))
    linked, index = m.primed(DOCUMENT), m.primed(m.symbol(response.variable))
    both = [mean(response.variable, index, document=d) for d in (DOCUMENT, linked)]
    agreement = m.sum_over(index, m.joined(m.TIMES, [m.indexed(slopes, [index]), *both]))
    rate = m.exp(m.joined(m.PLUS, [m.of_node("intercept", response.node), agreement]))
    return m.product_over(m.member(linked, m.indexed(m.symbol("linked"), [DOCUMENT])), rate)


def definitions(*loops: Loop) -> tuple[Math, ...]:
    """The computed variables in these loops, and those of the document."""
    variables = {v.name: v for loop in loops for v in (*loop.context, *loop.variables)}
    return tuple(
        m.equals(m.symbol(name), m.value(variable.expression))
        for name, variable in variables.items()
        if variable.kind is Kind.COMPUTED and variable.expression is not None
    )
