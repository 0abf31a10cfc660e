"""How each loop is sampled, and so how each node's counts are laid out."""

from dataclasses import dataclass
from enum import StrEnum, auto
from math import prod

from topicsmith.compiler import patterns
from topicsmith.errors import TopicsmithError, listing
from topicsmith.numerics.lanes import LANES, padded
from topicsmith.script.network import Kind, Loop, Network, Node
from topicsmith.script.shapes import Shapes

DENSE_LIMIT = 256  # topics; about where sparse rows become faster
WIDEST_JOINT = 600  # steps per token; past this, drawing one variable at a time mixes sooner
TYPICAL_ENTRIES = 3


class Strategy(StrEnum):
    DENSE = auto()  # one mixture: vectors over a word's whole row
    SPARSE = auto()  # one mixture: only the topics that a word has
    ELIMINATE = auto()  # two dependent variables: a cached message between them
    CLUSTER = auto()  # one variable per document that picks all its tokens' distribution
    ENUMERATE = auto()  # anything: every combination of the hidden values
    INDEPENDENT = auto()  # one variable at a time


@dataclass(frozen=True)
class Plan:
    """All that the generated source depends on. Sizes are arguments, so they compile nothing."""

    network: Network
    strategies: tuple[Strategy, ...]  # for `network.all_loops`
    in_lanes: frozenset[str]  # variables whose values are weighed a vector at a time
    with_exits: frozenset[str]  # eliminated loops whose first variable can pick a component itself

    def strategy(self, loop: Loop) -> Strategy:
        return self.strategies[self.network.all_loops.index(loop)]

    def is_sparse(self, node: Node) -> bool:
        return node.emits and self.strategy(self.network.uses(node)[0][0]) is Strategy.SPARSE


def make_plan(shapes: Shapes, forced: str = "auto") -> Plan:
    """The best strategy for each loop, or the `forced` one wherever it applies."""
    if forced not in ("auto", *Strategy):
        raise TopicsmithError(f"strategy is one of {listing(['auto', *Strategy])}; not {forced!r}.")
    network = shapes.network
    choices = [applicable(shapes, loop) for loop in network.all_loops]
    strategies = tuple(Strategy(forced) if forced in found else found[0] for found in choices)
    in_lanes = (
        v.name for x in network.loops for v in x.sampled if patterns.runs_in_lanes(shapes, x, v)
    )
    splits = {loop.name: patterns.split(shapes, loop) for loop in network.loops}
    with_exits = (name for name, split in splits.items() if split and not split.onward.all())
    return Plan(network, strategies, frozenset(in_lanes), frozenset(with_exits))


def applicable(shapes: Shapes, loop: Loop) -> list[Strategy]:
    """The strategies that can sample a loop, best first."""
    network = shapes.network
    if loop is network.head:
        return [Strategy.CLUSTER] * patterns.is_clustering(network) + [Strategy.ENUMERATE]
    found = []
    emitter = loop.emission.node
    if patterns.is_mixture(network, loop) and shapes.components(emitter) <= DENSE_LIMIT:
        found.append(Strategy.DENSE)
    # A sparse table can be read only by sparse loops, so all its loops must qualify.
    if all(patterns.is_plain_mixture(network, user) for user, _ in network.uses(emitter)):
        found.append(Strategy.SPARSE)
    if network.rate_node:  # only those two weigh by p
        return found
    joint = [Strategy.ELIMINATE] * (patterns.split(shapes, loop) is not None) + [Strategy.ENUMERATE]
    found += sorted(joint, key=lambda strategy: cost(shapes, loop, strategy))
    if len(loop.sampled) > 1 and not any(variable.guard for variable in loop.variables):
        too_wide = cost(shapes, loop, found[0]) > WIDEST_JOINT and Strategy.ELIMINATE not in found
        found.insert(0 if too_wide else len(found), Strategy.INDEPENDENT)
    return found


def cost(shapes: Shapes, loop: Loop, strategy: Strategy) -> int:
    """Roughly how many steps, of a number or a vector each, weigh one token (or one document)."""
    if not loop.sampled:
        return 0
    sizes = [
        TYPICAL_ENTRIES if v.kind is Kind.ENTRY else shapes.sizes[v.name] for v in loop.sampled
    ]
    vectors = [padded(size) // LANES for size in sizes]
    lanes = loop is not shapes.network.head and patterns.runs_in_lanes(
        shapes, loop, loop.sampled[-1]
    )
    if strategy in (Strategy.DENSE, Strategy.CLUSTER):
        return vectors[0]
    if strategy is Strategy.SPARSE:
        return min(vectors[0], 8)  # few words are ever in more than some dozens of topics
    if strategy is Strategy.ELIMINATE:
        return 2 * vectors[0] + 3 * vectors[1] + 4
    if strategy is Strategy.INDEPENDENT:
        return sum(sizes[:-1]) + (vectors if lanes else sizes)[-1]
    total = combinations(shapes, loop, dict.fromkeys(shapes.network.list_columns, TYPICAL_ENTRIES))
    return -(-total * vectors[-1] // sizes[-1]) if lanes else total


def table_shape(shapes: Shapes, node: Node) -> tuple[int, int]:
    """(rows, width) of a node's dense counts, totals included.

    An emitting node has a row per word, then a row of totals. Any other has a row per component,
    whose last item is its total. Either way, what a draw compares lies side by side.
    """
    if not node.emits:
        return shapes.components(node), padded(shapes.outcomes(node)) + 1
    return shapes.outcomes(node) + 1, padded(shapes.components(node)) + slack(shapes.network, node)


def slack(network: Network, emitter: Node) -> int:
    """Spare columns: vectors that start at a computed component can reach past the last."""
    inputs = ([network.variables[n].kind for n in draw.inputs] for _, draw in network.uses(emitter))
    return 0 if all(kinds == [Kind.HIDDEN] for kinds in inputs) else LANES


def combinations(shapes: Shapes, loop: Loop, longest_lists: dict[str, int]) -> int:
    """The most combinations of hidden values that one of the loop's tokens can have."""
    entries = (longest_lists[v.column] for v in loop.sampled if v.kind is Kind.ENTRY)
    return shapes.combinations[loop.name] * prod(entries)


def shape_arguments(shapes: Shapes) -> dict[str, int]:
    """The whole numbers that kernels take, by the names that they give them."""
    arguments = {f"{name}_size": size for name, size in shapes.sizes.items()}
    arguments |= {f"{name}_combinations": n for name, n in shapes.combinations.items()}
    for node in shapes.network.nodes.values():
        n_rows, width = table_shape(shapes, node)
        arguments |= {f"{node.name}_width": width, f"{node.name}_extent": n_rows * width}
    return arguments
