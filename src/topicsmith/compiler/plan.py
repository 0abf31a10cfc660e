"""How each loop is sampled, and so how each node's counts are laid out."""

from dataclasses import dataclass
from enum import StrEnum, auto
from math import prod

from topicsmith.numerics.lanes import LANES, padded
from topicsmith.script.network import Kind, Loop, Network, Node
from topicsmith.script.shapes import Shapes

DENSE_LIMIT = 256  # topics; about where sparse rows become faster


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
    crossed: frozenset[str]  # loops whose last variable but one runs in lanes, if enumerated

    def strategy(self, loop: Loop) -> Strategy:
        return self.strategies[self.network.all_loops.index(loop)]

    def is_sparse(self, node: Node) -> bool:
        return node.emits and self.strategy(self.network.uses(node)[0][0]) is Strategy.SPARSE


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
