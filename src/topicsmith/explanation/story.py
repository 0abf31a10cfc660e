"""How a network generates a corpus, in words."""

from dataclasses import dataclass

from topicsmith.explanation.notation import condition, value
from topicsmith.explanation.wording import unit_of, written_size
from topicsmith.script.network import Draw, Family, Kind, Loop, Network, Node, Response, Unit
from topicsmith.script.shapes import MAX_SEGMENTS


@dataclass(frozen=True)
class Step:
    """A sentence, or a heading over the steps that it repeats."""

    text: str
    steps: tuple["Step", ...] = ()


def story(network: Network) -> tuple[Step, ...]:
    nodes = [node for node in network.nodes.values() if node.family is not Family.COPY]
    corpus = [_corpus_weights(network, node) for node in nodes if node.concentration]
    corpus += [_chances(network, network.rate_node)] if network.rate_node else []
    corpus += [_distributions(network, node) for node in nodes if not node.local]
    document = [_distributions(network, node) for node in nodes if node.local]
    document += _steps(network, network.head)
    document += [Step(_heading(network, loop), _steps(network, loop)) for loop in network.loops]
    if network.text_loop.distinct:
        document.append(Step("Observe which words were drawn, but not how often."))
    document += map(_response, network.responses)
    return Step("Once for the corpus:", tuple(corpus)), Step("For each document:", tuple(document))


def _subscripted(node: Node, inputs: tuple[str, ...]) -> str:
    indices = ["doc"] * node.local + list(inputs)
    return f"{node.name}[{', '.join(indices)}]" if indices else node.name


def _corpus_weights(network: Network, node: Node) -> Step:
    return Step(
        f"Draw weight_{node.name}, over unboundedly many values of "
        f"{network.first_draw(node).output}, by stick-breaking with concentration "
        f"{node.concentration}."
    )


def _chances(network: Network, node: Node) -> Step:
    topic = network.first_draw(node).output
    size = written_size(network, topic).removeprefix("at most ")
    source = f"Beta(1 / {size}, 1 - 1 / {size}), which leaves most near 0 and so unused"
    return Step(
        f"For each {topic}, draw p_{node.name}[{topic}] from "
        f"{source if node.capped else 'Beta(1, 1)'}."
    )


def _distributions(network: Network, node: Node) -> Step:
    draw = network.first_draw(node)
    name = _subscripted(node, draw.inputs)
    each = f"For each {' and '.join(draw.inputs)}, " if draw.inputs else ""
    if node.family is Family.GAUSSIAN:
        text = f"take {name}, a Gaussian with a mean and a variance for each of "
        text += f"{network.uses(node)[0][0].column}."
    elif node.family is Family.GAMMA_POISSON:
        text = f"draw {name}, a rate for each {draw.output}, from Gammas of shape {node.prior} and "
        text += f"scale p_{node.name} / (1 - p_{node.name})."
    else:
        outcomes = f"the document's {node.labels}" if node.labels else f"values of {draw.output}"
        text = f"draw {name}, a distribution over {outcomes}, {_prior(draw)}."
    return Step(each + text if each else text[0].upper() + text[1:])


def _prior(draw: Draw) -> str:
    node = draw.node
    if node.family is Family.LOGISTIC_NORMAL:
        return "as the softmax of a Gaussian vector whose mean and covariance all documents share"
    if node.concentration:
        return f"from a Dirichlet process of concentration {node.prior} around weight_{node.name}"
    prior = f"{node.prior}[{draw.group}]" if draw.group else node.prior
    return f"from a {'symmetric ' * node.emits}Dirichlet({prior})"


def _heading(network: Network, loop: Loop) -> str:
    if rates := network.rate_node:
        return f"Repeat a Poisson number of times, whose mean is the sum of {rates.name}[doc]:"
    details = {
        Unit.PAIRS: f", at most {loop.reach} tokens apart",
        Unit.SEGMENTS: f", cut into stretches of {loop.reach} tokens (longer if there would be "
        f"over {MAX_SEGMENTS})",
    }
    if loop.unit is Unit.NUMBERS:
        return f"For its one {unit_of(loop)}, if it has one:"
    return f"For each {unit_of(loop)}{details.get(loop.unit, '')}:"


def _steps(network: Network, loop: Loop) -> tuple[Step, ...]:
    draws, texts = {draw.output: draw for draw in loop.draws}, []
    for variable in loop.variables:
        name = variable.name
        if name in draws:
            texts.append(_draw(network, draws[name]))
        elif variable.kind is Kind.ENTRY:
            texts.append(f"Pick {name} uniformly from the document's {variable.column}.")
        elif variable.expression is not None:
            texts.append(f"Let {name} be {value(variable.expression).text}.")
        else:
            texts.append(f"Let {name} be the number of its stretch.")
    return tuple(map(Step, texts))


def _draw(network: Network, draw: Draw) -> str:
    node, name = draw.node, draw.output
    if node.family is Family.COPY:
        copied = unit_of(network.origin(node.name)[0])
        return f"Pick one {copied} uniformly, and let {name} be its {node.name}."
    source = "in proportion to" if node.family is Family.GAMMA_POISSON else "from"
    source += f" {_subscripted(node, draw.inputs)}"
    if node.emits:
        return f"Draw {name} {source}{'' if network.text_loop.distinct else ', and observe it'}."
    sized = network.variables[name].expression is not None
    action = f"{name}, one of {written_size(network, name)} values," if sized else name
    if draw.guard is None:
        return f"Draw {action} {source}."
    test = condition(draw.guard.test, draw.guard.holds).text
    return f"If {test}, draw {action} {source}; otherwise it is 0."


def _response(response: Response) -> Step:
    shares = f"the document's shares of each {response.variable}"
    slopes, column = response.node, response.column
    texts = {
        Family.LINEAR: f"Draw {column} from a Gaussian whose mean is {shares}, weighted by "
        f"{slopes}, and observe it.",
        Family.SOFTMAX: f"Draw the class {column} from the softmax of {shares}, weighted by each "
        f"class's row of {slopes}, and observe it.",
        Family.LINKS: f"Link it to each other document with a log-probability that is linear, with "
        f"slopes {slopes}, in the products of their shares of each {response.variable}; observe "
        f"the links in {column}.",
    }
    return Step(texts[response.family])
