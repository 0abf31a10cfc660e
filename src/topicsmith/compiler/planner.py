"""Choosing a plan: which strategies can sample each loop, and what each would cost."""

from topicsmith.compiler import patterns
from topicsmith.compiler.plan import DENSE_LIMIT, Plan, Strategy, combinations
from topicsmith.errors import one_of
from topicsmith.numerics.vector import LANES, padded
from topicsmith.script.network import Kind, Loop
from topicsmith.script.shapes import Shapes

_WIDEST_JOINT = 600  # steps per token; past this, drawing one variable at a time mixes sooner
TYPICAL_ENTRIES = 3


def make_plan(shapes: Shapes, forced: str = "auto") -> Plan:
    """The best strategy for each loop, or the `forced` one wherever it applies."""
    one_of("strategy", forced, ("auto", *Strategy))
    loops = {loop.name: Options(shapes, loop) for loop in shapes.network.all_loops}
    choices = (options.strategies() for options in loops.values())
    return Plan(
        shapes.network,
        tuple(Strategy(forced) if forced in found else found[0] for found in choices),
        frozenset(name for options in loops.values() for name in options.in_lanes),
        frozenset(name for name, o in loops.items() if o.split and not o.split.onward.all()),
        frozenset(name for name, options in loops.items() if options.crosses),
    )


class Options:
    """The ways to sample one loop."""

    def __init__(self, shapes: Shapes, loop: Loop) -> None:
        self._shapes, self._loop = shapes, loop
        per_token = () if loop is shapes.network.head else loop.sampled
        self.in_lanes = {v.name for v in per_token if patterns.runs_in_lanes(shapes, loop, v)}
        self.split = patterns.split(shapes, loop)
        self.crosses = len(per_token) > 1 and not self.in_lanes and patterns.crosses(shapes, loop)

    def strategies(self) -> list[Strategy]:
        """Those that apply, best first."""
        network, loop = self._shapes.network, self._loop
        if loop is network.head:
            return [Strategy.CLUSTER] * patterns.is_clustering(network) + [Strategy.ENUMERATE]
        found = []
        emitter = loop.emission.node
        if patterns.is_mixture(network, loop) and self._shapes.components(emitter) <= DENSE_LIMIT:
            found.append(Strategy.DENSE)
        # A sparse table can be read only by sparse loops, so all its loops must qualify.
        if all(patterns.is_plain_mixture(network, user) for user, _ in network.uses(emitter)):
            found.append(Strategy.SPARSE)
        if network.rate_node:  # only those two weigh by p
            return found
        joint = [Strategy.ELIMINATE, Strategy.ENUMERATE] if self.split else [Strategy.ENUMERATE]
        found += sorted(joint, key=self.cost)
        if len(loop.sampled) > 1 and not any(variable.guard for variable in loop.variables):
            too_wide = self.cost(found[0]) > _WIDEST_JOINT and not self.split
            found.insert(0 if too_wide else len(found), Strategy.INDEPENDENT)
        return found

    def cost(self, strategy: Strategy) -> int:
        """Roughly how many steps, of a number or a vector each, weigh one token or document."""
        shapes, sampled = self._shapes, self._loop.sampled
        if not sampled:
            return 0
        sizes = [TYPICAL_ENTRIES if v.kind is Kind.ENTRY else shapes.sizes[v.name] for v in sampled]
        vectors = [padded(size) // LANES for size in sizes]
        lanes = sampled[-1].name in self.in_lanes
        if strategy in (Strategy.DENSE, Strategy.CLUSTER):
            return vectors[0]
        if strategy is Strategy.SPARSE:
            return min(vectors[0], 8)  # few words are ever in more than some dozens of topics
        if strategy is Strategy.ELIMINATE:
            return 2 * vectors[0] + 3 * vectors[1] + 4
        if strategy is Strategy.INDEPENDENT:
            return sum(sizes[:-1]) + (vectors if lanes else sizes)[-1]
        typical_lists = dict.fromkeys(shapes.network.list_columns, TYPICAL_ENTRIES)
        total = combinations(shapes, self._loop, typical_lists)
        if self.crosses:
            return total // sizes[-2] * vectors[-2]
        return -(-total * vectors[-1] // sizes[-1]) if lanes else total
