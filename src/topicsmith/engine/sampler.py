"""The state of a collapsed Gibbs sampler, and its sweeps."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from topicsmith.compiler import gibbs
from topicsmith.compiler.cache import load_kernels
from topicsmith.compiler.plan import Plan, shape_arguments
from topicsmith.corpus.tokens import blocks, offsets
from topicsmith.engine import priors as dirichlet
from topicsmith.engine.assignments import Assignments
from topicsmith.engine.encoding import Documents
from topicsmith.engine.layout import PADDING, Layout
from topicsmith.engine.priors import Evidence, Histogram, Priors
from topicsmith.engine.schedule import even_cuts, sweep_tasks
from topicsmith.engine.tables import DenseTable, SparseTable, aligned_zeros, allocate_scratch
from topicsmith.engine.workers import Team
from topicsmith.numerics.histogram import SMALL
from topicsmith.script.network import Kind, Loop, Node
from topicsmith.script.shapes import Shapes

_SECONDS_PER_CALL = 0.1  # Ctrl-C is heard only between calls
_TOKENS_PER_CALL = 2**22


class Sampler:
    """Starts from uniformly random assignments. `state` holds the kernels' arguments by name."""

    def __init__(
        self,
        plan: Plan,
        shapes: Shapes,
        documents: Documents,
        priors: Priors,
        seed: int,
        team: Team,
    ) -> None:
        self.plan, self.shapes, self.documents, self.team = plan, shapes, documents, team
        network = self.network = plan.network
        self.layout = Layout.shuffled(documents.tokens[network.text_loop.observed].lengths)
        rng = np.random.default_rng(seed)
        self.state: dict[str, Any] = shape_arguments(shapes) | {
            "seed": int(rng.integers(2**63)),
            "n_seats": gibbs.seats(plan, shapes),
            "clock": aligned_zeros(2 * gibbs.DONE, np.int64),
        }
        for column, lists in documents.lists.items():
            ordered = lists.take(self.layout.order)
            self.state |= {f"{column}_entries": ordered.ids, f"{column}_offsets": ordered.starts}
        for loop in network.loops:
            self._lay_out(loop, rng)
        starts = [self.state[f"{loop.observed}_starts"] for loop in gibbs.sampled_loops(plan)]
        self.state["tasks"] = sweep_tasks(starts, self.layout.batches, team.size)
        needs = gibbs.scratch(plan, shapes, documents.extents)
        self._scratch = [allocate_scratch(needs) for _ in range(team.size)]
        self.tables = {node.name: self._new_table(node) for node in network.shared_nodes}
        self.set_priors(priors)
        self._kernels = load_kernels(gibbs.gibbs_source(plan), "the sampler")
        all_starts = np.sum([self.state[f"{x.observed}_starts"] for x in network.loops], axis=0)
        self._stretches = list(blocks(all_starts, _TOKENS_PER_CALL))
        self.recount()
        self._ticket = 0
        self._tickets_per_call = 1

    def _lay_out(self, loop: Loop, rng: np.random.Generator) -> None:
        tokens = self.documents.tokens[loop.observed]
        starts = self.state[f"{loop.observed}_starts"] = self.layout.starts(tokens)
        # Unsigned, so that the kernels need not extend a sign.
        self.state[f"{loop.observed}_ids"] = self.layout.sorted_ids(tokens).view(np.uint32)
        largest_batch = np.diff(starts[self.layout.batches]).max()
        for variable in loop.sampled:
            values = np.zeros(starts[-1] + PADDING, dtype=np.uint16)
            for first, last in blocks(starts):
                n_choices: Any = self.shapes.sizes[variable.name]
                if variable.kind is Kind.ENTRY:
                    n_entries = np.diff(self.state[f"{variable.column}_offsets"][first : last + 1])
                    n_choices = np.repeat(n_entries, np.diff(starts[first : last + 1]))
                stretch = values[starts[first] : starts[last]]
                stretch[:] = rng.integers(n_choices, size=len(stretch), dtype=np.uint16)
            self.state[f"{variable.name}_state"] = values
            self.state[f"{variable.name}_previous"] = aligned_zeros(
                largest_batch + PADDING, np.uint16
            )

    def _new_table(self, node: Node) -> DenseTable | SparseTable:
        # How much of the committing falls on each row.
        load: Any = np.ones(
            self.shapes.outcomes(node) if node.emits else self.shapes.components(node), int
        )
        if node.emits:
            load = sum(
                self.documents.tokens[x.observed].word_counts(len(load))
                for x, _ in self.network.uses(node)
            )
        sparse = self.plan.is_sparse(node)
        table = SparseTable(self.shapes, node, load) if sparse else DenseTable(self.shapes, node)
        owners = even_cuts(offsets(load), self.team.size)
        owners[-1] = table.n_rows
        self.state |= {f"{node.name}_{role}": array for role, array in table.arrays.items()}
        self.state[f"{node.name}_owners"] = owners
        return table

    def recount(self) -> None:
        """Make the shared tables agree with the assignments."""
        for table in self.tables.values():
            for role in table.arrays.keys() - {"bounds"}:
                table.arrays[role].fill(0)
        for first, last in self._stretches:
            self._kernels("count", self.state, first=first, last=last)

    def set_priors(self, priors: Priors) -> None:
        self.priors = priors
        for node in self.network.nodes.values():
            prior = priors[node.prior]
            if node.emits:
                floor = prior[self.shapes.group_of(node), 0]
                self.state[f"{node.name}_floor"] = floor.astype(np.float32)
                self.state[f"{node.name}_mass"] = np.float32(floor * self.shapes.outcomes(node))
            else:
                self.state[f"{node.name}_prior"] = dirichlet.prior_table(self.shapes, node, prior)

    def sweep(self, n_sweeps: int = 1, advance: Callable[[int], object] = int) -> None:
        """Resample every token `n_sweeps` times, telling `advance` as sweeps are finished."""
        clock, n_tasks = self.state["clock"], len(self.state["tasks"])
        goal = self._ticket + n_sweeps * n_tasks

        def work(member: int) -> None:
            self._kernels("sweep", self.state, last_ticket=stop, **self._scratch[member])

        while self._ticket < goal:
            stop = min(goal, self._ticket + self._tickets_per_call)
            clock[gibbs.NEXT] = self._ticket
            began = time.perf_counter()
            self.team.run(work, abort=lambda: clock.fill(2**62))
            pace = (stop - self._ticket) / max(time.perf_counter() - began, 1e-6)
            most = 16 * self._tickets_per_call
            self._tickets_per_call = max(
                2 * self.team.size, min(int(pace * _SECONDS_PER_CALL), most)
            )
            advance(stop // n_tasks - self._ticket // n_tasks)
            self._ticket = stop

    def snapshots(self) -> dict[str, Any]:
        return {name: table.snapshot() for name, table in self.tables.items()}

    def evidence(self, snapshots: dict[str, Any]) -> dict[Node, Evidence]:
        return {
            node: self._local_evidence(node)
            if node.local
            else dirichlet.shared_evidence(self.shapes, node, snapshots[node.name])
            for node in self.network.nodes.values()
        }

    def _local_evidence(self, node: Node) -> Evidence:
        small = np.zeros(len(self.state[f"{node.name}_prior"]) * SMALL, dtype=np.int64)
        starts = [self.state[f"{loop.observed}_starts"] for loop, _ in self.network.uses(node)]
        found = []
        for first, last in self._stretches:
            n_draws = sum(int(s[last] - s[first]) for s in starts)
            large = np.empty((2 * n_draws // SMALL, 2), dtype=np.int64)
            arguments = {"first": first, "last": last, "small": small, "large": large}
            n_large = self._kernels(
                f"{node.name}_histogram", self.state, **arguments, **self._scratch[0]
            )
            found.append(large[:n_large])
        recorded = Histogram.from_parts(small, *np.concatenate(found).T)
        return dirichlet.local_evidence(self.shapes, node, recorded)

    def assignments(self) -> Assignments:
        values = {
            v.name: self.state[f"{v.name}_state"] for x in self.network.loops for v in x.sampled
        }
        return Assignments(self.network, self.documents, self.layout, values)
