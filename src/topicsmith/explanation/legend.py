"""What the symbols in a network's formulas mean."""

from collections.abc import Iterator, Sequence

from topicsmith.explanation import factors as f
from topicsmith.explanation import notation as m
from topicsmith.explanation.notation import Formula, Math, sentence
from topicsmith.script.network import Family, Network, Node, Response


def legend(network: Network, formulas: Sequence[Formula]) -> tuple[Math, ...]:
    lines = [*_general("\n".join(formula.text for formula in formulas))]
    for node in network.nodes.values():
        lines += _of_node(network, node)
    for name in filter(network.is_coupled, network.variables):
        meaning = f" holds the share of each value of {name} in the document, with the value being "
        meaning += "weighed. The sampler applies its factors by a Metropolis-Hastings step."
        lines.append(sentence(f.mean(name), meaning))
    return (*lines, *map(_of_response, network.responses))


def _general(written: str) -> Iterator[Math]:
    x, n = m.symbol("x"), m.symbol("m")
    yield sentence(
        m.of_node("n", "node"),
        " counts a node's draws, by component and then outcome, without those being resampled. ",
        m.ALL,
        " in place of an index sums over it, and ",
        m.size_of(x),
        " is the number of values that ",
        x,
        " has.",
    )
    yield sentence(
        "In a likelihood a node's name stands for its distributions, and a leading ",
        Math("Σ", r"\sum"),
        " covers all the factors.",
    )
    if any(f"{before}[" in written for before in " ("):
        yield sentence(m.indicator(x), " on its own is 1 if ", x, " is true, and otherwise 0.")
    if "rising(" in written:
        yield sentence(
            m.of_node("m", "node"),
            " counts the document's draws from a node that are being resampled or depend on what "
            "is, and ",
            m.equals(m.rising(x, n), Math("x (x + 1) ... (x + m - 1)", r"x (x+1) \cdots (x+m-1)")),
            ".",
        )


def _of_node(network: Network, node: Node) -> Iterator[Math]:
    name = m.symbol(node.name)
    if len(outputs := [draw.output for _, draw in network.uses(node)]) > 1:
        yield sentence(m.of_node("n", node.name), f" pools the draws of {' and '.join(outputs)}.")
    if node.concentration:
        yield sentence(
            m.of_node("weight", node.name),
            " holds the corpus's weights, which sum to 1 and are resampled between sweeps.",
        )
    if node.labels:
        yield sentence(f.entries(node.labels), " allows every label if the document has none.")
    if node.family is Family.LOGISTIC_NORMAL:
        yield sentence(name, " is not integrated out, but resampled between sweeps.")
    elif node.family is Family.GAMMA_POISSON:
        meaning = " holds rates, which need not sum to 1. Between sweeps the sampler draws "
        yield sentence(name, meaning, m.of_node("p", node.name), " and the priors being learnt.")
        if network.text_loop.distinct:
            yield sentence(
                "The counts include the unseen repeats of each word. Between sweeps a "
                "Metropolis-Hastings step adds or removes one."
            )
    elif node.family is Family.GAUSSIAN:
        meaning = " hold each component's means and variances, which are fitted between sweeps."
        yield sentence(name, " and ", m.of_node("var", node.name), meaning)
    elif node.family is Family.COPY:
        meaning = f" counts the document's values of {outputs[0]}."
        yield sentence(m.of_node("copies", node.name), meaning)


def _of_response(response: Response) -> Math:
    slopes = m.symbol(response.node), " holds slopes, which are fitted between sweeps. "
    if response.family is not Family.LINKS:
        return sentence(*slopes, f"A document with no {response.column} lacks this factor.")
    return sentence(
        *slopes,
        f.entries("linked"),
        f" has the documents joined to this one by {response.column}, in either direction. Their "
        "shares are as of the last fit, and the corpus's likelihood counts each link once.",
    )
