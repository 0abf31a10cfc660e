"""How each loop is sampled, and so how each node's counts are laid out."""

from dataclasses import dataclass
from enum import StrEnum
from math import prod

from topicsmith.errors import TopicsmithError, listing
from topicsmith.numerics.vector import padded
from topicsmith.script.network import Kind, Loop, Network, Node
from topicsmith.script.shapes import Shapes

DENSE_LIMIT = 256  # topics; about where sparse rows become faster


class Strategy(StrEnum):
    DENSE = "dense"  # one mixture: vectors over a word's whole row
    SPARSE = "sparse"  # one mixture: only the topics that a word has
    ENUMERATE = "enumerate"  # any loop: every combination of its hidden values


@dataclass(frozen=True)
class Plan:
    """All that the generated source depends on. Sizes are arguments, so they compile nothing."""

    network: Network
    strategies: tuple[Strategy, ...]

    def strategy(self, loop: Loop) -> Strategy:
        return self.strategies[self.network.loops.index(loop)]

    def is_sparse(self, node: Node) -> bool:
        return node.emits and self.strategy(self.network.uses(node)[0][0]) is Strategy.SPARSE


def is_mixture(loop: Loop) -> bool:
    """Does the document pick one hidden value, which alone picks the token's distribution?"""
    if len(loop.variables) != 2 or loop.variables[0].kind is not Kind.HIDDEN:
        return False
    source, emission = loop.draws
    return source.node.local and emission.group is None


def make_plan(shapes: Shapes, forced: str = "auto") -> Plan:
    if forced not in ("auto", *Strategy):
        raise TopicsmithError(f"strategy is one of {listing(['auto', *Strategy])}; not {forced!r}.")
    network = shapes.network
    return Plan(network, tuple(_choose(shapes, loop, forced) for loop in network.loops))


def _choose(shapes: Shapes, loop: Loop, forced: str) -> Strategy:
    """The first strategy that can sample the loop, trying the forced one first."""
    emitter = loop.emission.node
    n_topics = shapes.components(emitter)
    possible = []
    # A sparse table can be read only by sparse loops, so all its loops must qualify.
    if all(is_mixture(user) for user, _ in shapes.network.uses(emitter)):
        possible.append(Strategy.SPARSE)
    if is_mixture(loop) and n_topics <= DENSE_LIMIT:
        possible.insert(0, Strategy.DENSE)
    possible.append(Strategy.ENUMERATE)
    return Strategy(forced) if forced in possible else possible[0]


def table_shape(shapes: Shapes, node: Node) -> tuple[int, int]:
    """(rows, width) of a node's dense counts, totals included.

    An emitting node has a row per word, then a row of totals. Any other has a row per component,
    whose last item is its total. Either way, what a draw compares lies side by side.
    """
    if node.emits:
        return shapes.outcomes(node) + 1, padded(shapes.components(node))
    return shapes.components(node), padded(shapes.outcomes(node)) + 1


def combinations(shapes: Shapes, loop: Loop, longest_lists: dict[str, int]) -> int:
    """The most combinations of hidden values that one of the loop's tokens can have."""
    return prod(
        longest_lists[v.column] if v.kind is Kind.ENTRY else shapes.sizes[v.name]
        for v in loop.sampled
    )


def shape_arguments(shapes: Shapes) -> dict[str, int]:
    """The whole numbers that kernels take, by the names that they give them."""
    arguments = {f"{name}_size": size for name, size in shapes.sizes.items()}
    for node in shapes.network.nodes.values():
        n_rows, width = table_shape(shapes, node)
        arguments |= {f"{node.name}_width": width, f"{node.name}_extent": n_rows * width}
    return arguments
