"""Where each structure beyond plain Dirichlet nodes may stand in a network."""

from topicsmith.script.network import Draw, Family, Loop, Network, Unit
from topicsmith.script.source import Place

_RATES = "Write `doc >> theta ~ gamma_poisson(r) >> topic : n_topics`."


def check_structures(network: Network) -> None:
    for loop in network.all_loops:
        for draw in loop.draws:
            _check_draw(network, loop, draw)
        if loop.unit is Unit.PAIRS:
            _check_pair(network, loop)
        if loop.distinct and network.rate_node is None:
            cause = "only a Gamma-Poisson node can tell how often distinct words were drawn."
            raise network.source.error(loop.draws[0].place, cause, _RATES)
    for response in network.responses:
        _check_summarised(network, response.variable, response.place)
    unbounded = [node for node in network.nodes.values() if node.concentration]
    if len(unbounded) > 1:
        place = network.first_draw(unbounded[1]).place
        raise network.source.error(place, "a script can have only one unbounded node.")


def _check_draw(network: Network, loop: Loop, draw: Draw) -> None:
    node = draw.node

    def require(condition: object, cause: str, remedy: str = "") -> None:
        if not condition:
            raise network.source.error(draw.place, cause, remedy)

    require(
        (node.family is Family.GAUSSIAN) == (node.emits and loop.unit is Unit.NUMBERS),
        "numbers, and only numbers, are emitted by a Gaussian node.",
        "Write `topic >> mu ~ gaussian >> place` under `for place in numbers(lat, lon):`.",
    )
    only_use = len(network.uses(node)) == 1
    require(only_use or node.counted, f"`{node.name}` can be drawn from on only one line.")
    if node.family is Family.COPY:
        _check_summarised(network, node.name, draw.place)
        require(loop.unit is Unit.TOKENS, f"`{node.name}` can be copied only in a plain loop.")
    if node.family is Family.GAMMA_POISSON:
        require(node.prior, "a Gamma-Poisson node needs a name for its shapes.", _RATES)
        require(
            _is_factor_analysis(network, draw),
            "a Gamma-Poisson node must pick the topic of each word, in a script of just one loop.",
            f"{_RATES} Follow it only with `topic >> phi | eta >> word`.",
        )
    else:
        require(not node.capped, "only a Gamma-Poisson node's size can be `at_most`.", _RATES)
    if node.prior_per_document or node.concentration:
        require(
            node.local and not draw.inputs and loop is not network.head and not draw.guard,
            f"`{node.name}` must be in a loop, outside any `if`, with `doc` as its only input.",
        )
        alone = all(
            o == node or not o.prior or o.prior != node.prior for o in network.nodes.values()
        )
        require(alone, f"`{node.name}` cannot share its prior.", f"Rename one `{node.prior}`.")
    if node.concentration:
        require(node.prior and not node.labels, "an unbounded node needs a plain prior: `| alpha`.")
        takers = [other for other in loop.draws if draw.output in other.inputs]
        direct = all(t.node.emits and t.inputs == (draw.output,) and not t.group for t in takers)
        computed = any(draw.output in variable.mentions for variable in loop.variables)
        outputs = {(use.output,) for _, use in network.uses(node)}
        own = all(use.inputs in outputs for t in takers for _, use in network.uses(t.node))
        require(
            direct and own and not computed and all(t.node.counted for t in takers),
            f"`{draw.output}` is unbounded, so it can only be the one input of nodes "
            "that emit tokens.",
        )
    if draw.guard:
        tested = loop.sources(draw.guard.names)
        fixed = [v.name for v in (*loop.context, *loop.given) if v.name in tested]
        require(not fixed, "an `if` can test only what its own loop draws.")


def _is_factor_analysis(network: Network, draw: Draw) -> bool:
    loop = network.text_loop
    if len(network.variables) != 2 or network.responses or loop.unit is not Unit.TOKENS:
        return False
    return draw == loop.share_draw and loop.emission.group is None


def _check_pair(network: Network, loop: Loop) -> None:
    """A loop has one vocabulary, and gives a pair's tokens to its emissions in their order."""
    first, second = loop.emissions
    if first.output != loop.name:
        cause = f"a pair is emitted in its order: `{loop.name}` before `{first.output}`."
        raise network.source.error(first.place, cause, "Swap the two lines.")
    if second.node != first.node:
        cause = "both tokens of a pair must come from the same node."
        raise network.source.error(second.place, cause, f"Use `{first.node.name}` here too.")


def _check_summarised(network: Network, variable: str, place: Place) -> None:
    """A document's counts of the variable must be exactly one node's table."""
    loop, draw = network.origin(variable)
    node = draw.node
    simple = node.local and node.counted and not draw.inputs and not draw.guard
    sized = network.variables[variable].expression is not None
    if not (simple and sized and loop is not network.head and len(network.uses(node)) == 1):
        cause = (
            f"`{variable}` must be drawn in a loop by `doc >> node | prior >> {variable} : size`"
        )
        raise network.source.error(place, f"{cause}, from a node that no other line uses.")
