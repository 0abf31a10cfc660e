"""What the planner chose for each loop, and the tables that follow from it."""

from dataclasses import dataclass

from topicsmith.compiler.plan import Plan, Strategy, table_shape
from topicsmith.compiler.planner import Options
from topicsmith.explanation.wording import unit_of
from topicsmith.script.network import Loop, Node
from topicsmith.script.shapes import Shapes

_BYTES_PER_COUNT = 4
_METHODS = {
    Strategy.DENSE: "Weighs every component, a vector at a time.",
    Strategy.SPARSE: "Weighs only the components that the token's word has.",
    Strategy.ELIMINATE: "Sums out the second variable through a cached message, then draws both.",
    Strategy.CLUSTER: "Weighs every value against all the document's tokens, a vector at a time.",
    Strategy.ENUMERATE: "Weighs every combination of the hidden values.",
    Strategy.INDEPENDENT: "Draws one variable at a time, given the others.",
}


@dataclass(frozen=True)
class LoopPlan:
    """`cost` is roughly the steps, of a number or a vector each, that weigh one unit."""

    loop: str
    unit: str
    strategy: str  # "none" if the loop has nothing to sample
    method: str
    cost: int
    alternatives: dict[str, int]  # the other strategies that apply, with their costs


@dataclass(frozen=True)
class Table:
    """A node's counts."""

    node: str
    per_document: bool
    components: int
    outcomes: int
    n_bytes: int | None  # with padding; None if sparse, when the tokens decide it


def loop_plan(plan: Plan, shapes: Shapes, loop: Loop) -> LoopPlan:
    if not loop.sampled:
        return LoopPlan(loop.name, unit_of(loop), "none", "Has nothing hidden to draw.", 0, {})
    chosen, options = plan.strategy(loop), Options(shapes, loop)
    costs = {str(strategy): options.cost(strategy) for strategy in options.strategies()}
    steps = costs.pop(chosen)
    return LoopPlan(loop.name, unit_of(loop), str(chosen), _METHODS[chosen], steps, costs)


def table(plan: Plan, shapes: Shapes, node: Node) -> Table:
    n_rows, width = table_shape(shapes, node)
    n_bytes = None if plan.is_sparse(node) else _BYTES_PER_COUNT * n_rows * width
    return Table(node.name, node.local, shapes.components(node), shapes.outcomes(node), n_bytes)
