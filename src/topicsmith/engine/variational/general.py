"""CVB0 and mean-field variational Bayes for any Dirichlet-categorical script.

Documents are cut into shards by the corpus alone. In a sweep each shard changes its own copy of
the shared tables, and the changes are then summed in order (Newman et al. 2009).
"""

from abc import abstractmethod
from itertools import pairwise
from typing import Any

import numpy as np

from topicsmith.compiler.cache import load_kernels
from topicsmith.compiler.plan import shape_arguments
from topicsmith.compiler.variational import dependent_loops, variational_source
from topicsmith.corpus.tokens import Offsets, blocks, offsets
from topicsmith.engine.arrays import aligned_zeros, allocate_scratch
from topicsmith.engine.encoding import list_arguments
from topicsmith.engine.evidence import Evidences
from topicsmith.engine.inference import distinct_tokens
from topicsmith.engine.priors import Priors
from topicsmith.engine.problem import Problem
from topicsmith.engine.schedule import even_cuts
from topicsmith.engine.variational.convergence import Method, significant
from topicsmith.engine.variational.fractional import Fractional, n_cells
from topicsmith.engine.workers import Team
from topicsmith.numerics.vector import LANES, padded
from topicsmith.script.network import Kind, Loop, Node

_MOST_SHARDS = 16
_WORK_PER_CELL = 3  # a shard's least work, in belief items for each cell of the tables it copies
_ITEMS_PER_CALL = 2**24  # Ctrl-C is heard only between calls
_SWEEPS_PER_RECOUNT = 10
_SOFT_SWEEPS = 15


class _General(Method):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        shapes, documents = problem.shapes, problem.documents
        network = self._network = shapes.network
        self._state: dict[str, Any] = shape_arguments(shapes) | list_arguments(documents.lists)
        work = np.arange(len(documents) + 1)
        self._needs = {"fresh": 0}
        self._stored: dict[str, int] = {}  # items of belief, by loop
        for loop in network.all_loops:
            work += self._lay_out(loop)
        n_shared = sum(n_cells(problem, node) for node in network.shared_nodes)
        n_shards = 1
        while n_shards < _MOST_SHARDS and 2 * n_shards * _WORK_PER_CELL * n_shared <= work[-1]:
            n_shards *= 2
        self._shards = [
            [
                (a + first, b + first)
                for a, b in blocks(work[first : last + 1] - work[first], _ITEMS_PER_CALL)
            ]
            for first, last in pairwise(even_cuts(work, n_shards).tolist())
        ]
        n_local = sum(n_cells(problem, node) for node in network.local_nodes)
        self.n_bytes = 4 * (2 * n_local + (n_shards + 2) * n_shared + sum(self._needs.values()))
        self.n_bytes += sum(np.asarray(value).nbytes for value in self._state.values())

    def _lay_out(self, loop: Loop) -> Offsets:
        """Make room for the loop's beliefs, and return the running total of their items."""
        network, name, n_docs = self._network, loop.name, len(self.problem.documents)
        rooms, lengths = self._combinations(loop), np.ones(n_docs, dtype=np.int64)
        if loop is not network.head:
            self._state |= distinct_tokens(loop, self.problem.documents, 0, n_docs)
            lengths = np.diff(self._state[f"{name}_starts"])
        dependent = loop in dependent_loops(network)
        if dependent:
            rooms *= self._combinations(network.head)
        rooms += -rooms % LANES
        bases = offsets(rooms * lengths)
        self._state |= {f"{name}_rooms": rooms, f"{name}_bases": bases}
        self._needs["fresh"] = max(self._needs["fresh"], int(rooms.max()))
        if loop is network.head:
            self._needs |= dict.fromkeys(("settings", "scales"), int(rooms.max()))
        if dependent and loop.sampled:
            self._needs[f"{name}_kept"] = int((rooms * lengths).max())
        if loop.sampled or not dependent:
            self._stored[name] = int(bases[-1])
        return bases

    def _combinations(self, loop: Loop) -> Offsets:
        """For each document, the most items that one token's own hidden values can take up."""
        shapes, documents = self.problem.shapes, self.problem.documents
        n = shapes.combinations[loop.name]
        sizes = (shapes.sizes[v.name] for v in loop.sampled if v.name in self.problem.plan.in_lanes)
        most = max((-(-n * padded(size) // size) for size in sizes), default=n)
        items = np.full(len(documents), most, dtype=np.int64)
        for variable in loop.sampled:
            if variable.kind is Kind.ENTRY:
                items *= documents.lists[variable.column].lengths
        return items

    def start(self, topics: Any, team: Team) -> None:
        problem, network = self.problem, self._network
        self._team, rng = team, np.random.default_rng(problem.settings.seed)
        self._tables = {n: Fractional(problem, n) for n in network.nodes.values()}
        self._copies = [
            {f"{n.name}_counts": self._tables[n].data.copy() for n in network.shared_nodes}
            | allocate_scratch({name: ("float32", n) for name, n in self._needs.items()})
            for _ in self._shards
        ]
        source = variational_source(self.problem.plan, collapsed=self.name == "cvb0")
        self._kernels = load_kernels(source, f"the kernels of {self.name}")
        for node, table in self._tables.items():
            self._state[f"{node.name}_tables"] = table.data
            n_tokens = sum(len(problem.documents.of(loop).ids) for loop, _ in network.uses(node))
            if node == network.topic_node and topics is not None:
                table.cells[0] = topics.T * (1 if problem.continues else n_tokens / topics.sum())
            else:
                table.add_known()
                table.add_noise(n_tokens * (1 if node.emits else 0.1), self.priors, rng)
            table.add_up()
        self._begin()

    @abstractmethod
    def _begin(self) -> None:
        """Replace the tables' starting values by counts of beliefs."""

    def evidence(self) -> Evidences:
        return {node: table.evidence() for node, table in self._tables.items()}

    def counts(self) -> dict[str, Any]:
        found = {}
        for node in self._network.shared_nodes:
            cells = self._tables[node].cells[0]
            found[node.name] = significant(
                cells.T if node.emits else cells, self.priors[node.prior]
            )
        return found

    def arrays(self) -> dict[str, Any]:
        return {n: a for n, a in self._state.items() if n.endswith(("_tables", "_beliefs"))}

    def _run(self, kernel: str, afresh: bool) -> float:
        """Run a kernel on every shard, from empty tables if `afresh`, and sum what it returns."""
        shared = {f"{n.name}_counts": self._tables[n].data for n in self._network.shared_nodes}
        for table in self._tables.values() if afresh else ():
            table.data.fill(0)
        results = np.zeros(len(self._shards))

        def work(shard: int, first: int, last: int) -> None:
            own = self._copies[shard]
            if first == self._shards[shard][0][0]:
                for name, data in shared.items():
                    own[name][:] = data
            results[shard] += self._kernels(kernel, self._state, first=first, last=last, **own) or 0
            if last == self._shards[shard][-1][1] and shard and not afresh:
                for name, data in shared.items():
                    own[name] -= data

        for turn in range(max(map(len, self._shards))):
            jobs = [(n, *runs[turn]) for n, runs in enumerate(self._shards) if turn < len(runs)]
            self._team.share(work, jobs)
        for name, data in shared.items():
            data[:] = self._copies[0][name]
            for own in self._copies[1:]:
                data += own[name]
        for table in self._tables.values():
            if afresh:
                table.add_known()
            table.add_up()
        return float(results.sum())


class Collapsed(_General):
    name = "cvb0"

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.n_bytes += 4 * sum(self._stored.values())
        self._n_sweeps = 0

    @staticmethod
    def least_bytes(problem: Problem) -> float:
        return 8 + 4 * problem.shapes.combinations[problem.shapes.network.text_loop.name]

    def _begin(self) -> None:
        for name, length in self._stored.items():
            self._state[f"{name}_beliefs"] = aligned_zeros(length, np.float32)
        self.offer(self.priors)
        self._run("sweep", afresh=False)
        self.sweep()

    def sweep(self) -> None:
        self._run("sweep", afresh=False)
        if self._n_sweeps % _SWEEPS_PER_RECOUNT == 0:  # rounding errors build up
            self._run("count", afresh=True)
        self._n_sweeps += 1

    def restore(self, arrays: dict[str, Any], priors: Priors, n_sweeps: int) -> None:
        super().restore(arrays, priors, n_sweeps)
        self._n_sweeps += n_sweeps
        self.offer(self.priors)

    def offer(self, priors: Priors) -> None:
        self.priors = priors
        for table in self._tables.values():
            self._state |= table.prior_arguments(priors)


class MeanField(_General):
    """With the nodes at their best for the beliefs, the bound is the beliefs' entropy plus the
    collapsed joint of their counts. A sweep, and a prior that is accepted, can only raise it."""

    name = "vb"

    def _begin(self) -> None:
        self._odds = {node: np.zeros_like(table.data) for node, table in self._tables.items()}
        for node, odds in self._odds.items():
            self._state[f"{node.name}_{'chances' if node.local else 'odds'}"] = odds
        # exp E[log p] punishes small counts so hard that it would freeze the first beliefs.
        for _ in range(_SOFT_SWEEPS):
            self.sweep(soft=True)

    def sweep(self, soft: bool = False) -> None:
        def work(node: Node, first: int, last: int) -> None:
            self._tables[node].log_odds(self.priors, first, last, self._odds[node], soft)

        self._team.share(work, [(n, *run) for n, t in self._tables.items() for run in t.blocks()])
        self._team.share(
            Fractional.exponentiate, [(t, self._odds[n]) for n, t in self._tables.items()]
        )
        self._log_normaliser = self._run("sweep", afresh=True)

    def offer(self, priors: Priors) -> float:
        tables, documents = self._tables, self.problem.documents
        bound = self._log_normaliser
        bound -= sum(table.expected_log_odds(self._odds[node]) for node, table in tables.items())
        for loop in self._network.all_loops:  # a document's entries are equally likely
            for column in (v.column for v in loop.sampled if v.kind is Kind.ENTRY):
                bound -= float(documents.of(loop).lengths @ np.log(documents.lists[column].lengths))
        for name, prior in priors.items():
            users = [table for node, table in tables.items() if node.prior == name]
            now = sum(table.log_collapsed(self.priors) for table in users)
            if prior is not self.priors[name]:
                other = sum(table.log_collapsed(priors) for table in users)
                if other > now:
                    self.priors, now = self.priors | {name: prior}, other
            bound += now
        return bound
