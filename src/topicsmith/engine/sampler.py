"""The state of a collapsed Gibbs sampler, and its sweeps."""

import time
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from topicsmith.compiler import gibbs
from topicsmith.compiler.cache import load_kernels
from topicsmith.compiler.plan import table_shape
from topicsmith.corpus.tokens import blocks, offsets
from topicsmith.engine.arrays import aligned_zeros, allocate_scratch
from topicsmith.engine.assignments import Assignments
from topicsmith.engine.chain import Chain
from topicsmith.engine.encoding import list_arguments
from topicsmith.engine.evidence import Evidence, Histogram, local_evidence
from topicsmith.engine.layout import PADDING, Layout
from topicsmith.engine.priors import Priors, kernel_arrays
from topicsmith.engine.problem import Problem
from topicsmith.engine.schedule import Trials, even_cuts, sweep_tasks
from topicsmith.engine.start import random_values
from topicsmith.engine.tables import DenseTable, SparseTable, affordable_plan
from topicsmith.engine.warm_start import WarmStart, topic_variable
from topicsmith.engine.workers import Team
from topicsmith.numerics.histogram import SMALL
from topicsmith.script.network import Kind, Loop, Node, Unit, Variable
from topicsmith.script.shapes import Shapes
from topicsmith.storage.trees import like

_SECONDS_PER_CALL = 0.1  # Ctrl-C is heard only between calls
_TOKENS_PER_CALL = 2**22
_FEW_TOKENS = 2**15  # with fewer, threads may cost more than they save
_LAID_OUT = "seed", "_starts", "_ids", "_entries", "_offsets", "_longest"  # endings in `state`


class Sampler(Chain):
    """Starts at random, or from known topics. `state` holds the kernels' arguments by name.

    Whatever is per document in `state` is in the order of `layout`.
    """

    def __init__(self, problem: Problem, team: Team, start: WarmStart | None = None) -> None:
        self.problem, self.plan, self.team = problem, problem.plan, team
        self.shapes, self.documents = shapes, documents = problem.shapes, problem.documents
        network = self.network = shapes.network
        self.layout = Layout.shuffled(documents.of(network.text_loop).lengths)
        self.rng = np.random.default_rng(problem.settings.seed)
        self.n_documents, self.state = len(documents), {"seed": int(self.rng.integers(2**63))}
        for column, lists in documents.lists.items():
            self.state[f"{column}_longest"] = int(lists.lengths.max())
            self.state |= list_arguments({column: lists.take(self.layout.order)})
        for loop in network.all_loops:
            self._lay_out(loop)
            if start is not None:
                self._warm(loop, start)
        self._loads: dict[str, Any] = {}  # by emitting node: how many tokens each word has
        self._share_out()
        self._allocate(dict(problem.priors))
        self.recount()

    def _share_out(self) -> None:
        """Divide a sweep into the team's tasks."""
        network = self.network
        starts = [self.state[f"{loop.name}_starts"] for loop in network.all_loops]
        self._stretches = list(blocks(np.sum(starts, axis=0), _TOKENS_PER_CALL))
        sampled = [s for s, loop in zip(starts, network.all_loops, strict=True) if loop.sampled]
        self.state["tasks"] = sweep_tasks(sampled, self.layout.batches, self.team.size)
        self.state["clock"] = aligned_zeros(2 * gibbs.DONE, np.int64)
        self._ticket, self._tickets_per_call = 0, 1
        self._trials, self._is_small = Trials(), max(own[-1] for own in starts) < _FEW_TOKENS
        for loop, own in zip(network.all_loops, starts, strict=True):
            room = np.diff(own[self.layout.batches]).max() + PADDING
            for variable in loop.sampled:
                self.state[f"{variable.name}_previous"] = aligned_zeros(room, np.uint16)

    def resize(self, shapes: Shapes, priors: Priors) -> None:
        """Plan again, and make the tables anew, as an unbounded size has grown."""
        strategy = self.problem.settings.strategy
        self.shapes, self.plan = shapes, affordable_plan(shapes, strategy, self.n_documents)
        self._allocate(priors)
        self.recount()

    def _allocate(self, priors: Priors) -> None:
        self.state |= gibbs.constants(self.plan, self.shapes)
        needs = gibbs.scratch(self.plan, self.shapes, self.documents.extents)
        self._scratch = [allocate_scratch(needs) for _ in range(self.team.size)]
        self.tables = {node.name: self._new_table(node) for node in self.network.shared_nodes}
        self._given_priors: Priors = {}  # those that the kernels' arrays were made from
        self.set_priors(priors)
        self._kernels = load_kernels(gibbs.gibbs_source(self.plan), "the sampler")

    def _lay_out(self, loop: Loop) -> None:
        self.state[f"{loop.name}_starts"] = self.layout.starts(self.documents.of(loop))
        for variable in loop.given:
            tokens = self.documents.tokens[variable.name]
            ids = self.layout.arranged_ids(tokens, by_word=loop.unit is Unit.TOKENS)
            self.state[f"{variable.name}_ids"] = ids.view(np.uint32)  # spares extending a sign
        self.state |= random_values(self.shapes, loop, self.state, self.rng)

    def _warm(self, loop: Loop, start: WarmStart) -> None:
        variable = topic_variable(self.network, self.problem.continues)
        if variable is None or variable not in loop.sampled:
            return
        topics = self.state[f"{variable.name}_state"]
        if loop is self.network.head:
            topics[:-PADDING] = start.likeliest(self.problem.text)[self.layout.order]
        else:
            ids, starts = self.state[f"{loop.name}_ids"], self.state[f"{loop.name}_starts"]
            start.draw_tokens(ids, starts, int(self.rng.integers(2**63)), self.team, topics)

    def _new_table(self, node: Node) -> DenseTable | SparseTable:
        load: Any  # how much of the committing falls on each row
        if node.name in self._loads:
            load = self._loads[node.name]
        elif node.emits:
            columns = (self.documents.tokens[draw.output] for _, draw in self.network.uses(node))
            load = sum(tokens.word_counts(self.shapes.outcomes(node)) for tokens in columns)
            self._loads[node.name] = load
        else:
            load = np.ones(self.shapes.components(node), dtype=np.int64)
        known = self.problem.known.get(node.name)
        table: DenseTable | SparseTable
        if self.plan.is_sparse(node):
            room = load if known is None else load + np.diff(known.indptr)
            table = SparseTable(self.shapes, node, room)
        else:
            table = DenseTable(self.shapes, node)
        owners = even_cuts(offsets(load), self.team.size)
        owners[-1] = table.n_rows
        self.state |= {f"{node.name}_{role}": array for role, array in table.arrays.items()}
        self.state[f"{node.name}_owners"] = owners
        return table

    def recount(self) -> None:
        """Make the shared tables hold the assignments, and the known counts."""
        for table in self.tables.values():
            for role in table.arrays.keys() - {"bounds"}:
                table.arrays[role].fill(0)
        self._hold_known()
        for first, last in self._stretches:
            self._kernels("count", self.state, first=first, last=last)

    def _hold_known(self) -> None:
        for name, known in self.problem.known.items():
            self.tables[name].hold(known)

    def n_tokens(self, loop: Loop) -> int:
        return int(self.state[f"{loop.name}_starts"][-1])

    def set_priors(self, priors: Priors) -> None:
        before, self.priors = self._given_priors, priors
        self._given_priors = dict(priors)
        for node in self.network.nodes.values():
            is_new = node.prior and priors[node.prior] is not before.get(node.prior)
            if is_new and not node.prior_per_document:
                arrays = kernel_arrays(self.shapes, node, priors[node.prior])
                self.state |= {f"{node.name}_{role}": array for role, array in arrays.items()}

    def sweep(self, n_sweeps: int = 1, advance: Callable[[int], object] = int) -> None:
        clock, n_tasks = self.state["clock"], len(self.state["tasks"])
        goal = self._ticket + n_sweeps * n_tasks
        alone, started = self._is_small and self._trials.alone, time.perf_counter()

        def work(member: int) -> None:
            self._kernels("sweep", self.state, last_ticket=stop, **self._scratch[member])

        while self._ticket < goal:
            stop = min(goal, self._ticket + self._tickets_per_call)
            clock[gibbs.NEXT] = self._ticket
            began = time.perf_counter()
            if alone:
                work(0)
            else:
                self.team.run(work, abort=lambda: clock.fill(2**62))
            pace = (stop - self._ticket) / max(time.perf_counter() - began, 1e-6)
            affordable = min(int(pace * _SECONDS_PER_CALL), 16 * self._tickets_per_call)
            self._tickets_per_call = max(2 * self.team.size, affordable)
            advance(stop // n_tasks - self._ticket // n_tasks)
            self._ticket = stop
        if n_sweeps:
            self._trials.record(alone, time.perf_counter() - started, n_sweeps)

    def skip_to(self, n_sweeps: int) -> None:
        """Go on as if this many sweeps were done: a sweep's number decides its random draws."""
        self._ticket = self.state["clock"][gibbs.DONE] = n_sweeps * len(self.state["tasks"])

    def snapshots(self) -> dict[str, Any]:
        return {name: table.snapshot() for name, table in self.tables.items()}

    def local_evidence(self, node: Node) -> Evidence:
        small = np.zeros(len(self.state[f"{node.name}_prior"]) * SMALL, dtype=np.int64)
        starts = [self.state[f"{loop.name}_starts"] for loop, _ in self.network.uses(node)]
        arguments = self.state | self._scratch[0] | {"small": small}
        found = []
        for first, last in self._stretches:
            n_draws = sum(int(s[last] - s[first]) for s in starts)
            large = np.empty((2 * n_draws // SMALL, 2), dtype=np.int64)
            kernel = f"{node.name}_histogram"
            found.append(
                large[: self._kernels(kernel, arguments, first=first, last=last, large=large)]
            )
        recorded = Histogram.from_parts(small, *np.concatenate(found).T)
        return local_evidence(self.shapes, node, recorded)

    def tabulate(self, node: Node) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Documents x outcomes, and their totals, for a node whose only input is the document."""
        table = np.zeros((len(self.documents), table_shape(self.shapes, node)[1]), dtype=np.int32)
        for first, last in self._stretches:
            self._kernels(f"{node.name}_tabulate", self.state, first=first, last=last, table=table)
        return table[:, : self.shapes.outcomes(node)], table[:, -1]

    def assignments(self) -> Assignments:
        sampled = (variable.name for loop in self.network.all_loops for variable in loop.sampled)
        values = {name: self.state[f"{name}_state"] for name in sampled}
        return Assignments(self.network, self.documents, self.layout, values)

    def saved(self) -> dict[str, Any]:
        """Counts are not kept but counted again from the values, so the two cannot disagree."""
        # The order of a word's topics in a sparse table depends on its past, and decides draws.
        lists = {name: table.snapshot() for name, table in self._sparse_tables().items()}
        return {"values": self.assignments().values, "lists": lists}

    def restore(self, saved: dict[str, Any], n_sweeps: int) -> None:
        self.restore_values(saved["values"])
        for name, table in self._sparse_tables().items():
            counted = table.snapshot()
            lists = like(saved["lists"][name], counted, 1)
            is_aligned = np.array_equal(lists.indptr, counted.indptr)
            if not is_aligned or (lists.matrix() != counted.matrix()).nnz:
                raise ValueError("its counts are not those of its assignments")
            table.hold(lists)
        self.skip_to(n_sweeps)

    def restore_values(self, saved: dict[str, Any]) -> None:
        """Check each sampled variable's values, adopt them and count them."""
        for loop in self.network.all_loops:
            for variable in loop.sampled:
                values = self.state[f"{variable.name}_state"]
                size = self.shapes.sizes[variable.name]
                values[:] = like(saved[variable.name], values, 0, size - 1)
                if variable.kind is Kind.ENTRY:
                    self._check_places(loop, variable)
        self.recount()

    def _check_places(self, loop: Loop, variable: Variable) -> None:
        """An entry's value is a place in the document's own list."""
        values, starts = self.state[f"{variable.name}_state"], self.state[f"{loop.name}_starts"]
        n_entries = np.diff(self.state[f"{variable.column}_offsets"])
        for first, last in blocks(starts):
            limits = np.repeat(n_entries[first:last], np.diff(starts[first : last + 1]))
            if np.any(values[starts[first] : starts[last]] >= limits):
                raise ValueError(f"`{variable.name}` is past the end of a document's list")

    def _sparse_tables(self) -> dict[str, SparseTable]:
        return {name: t for name, t in self.tables.items() if isinstance(t, SparseTable)}

    def stripped(self) -> Self:
        """Only the documents as they are laid out, to `branch` from. It can be pickled."""
        bare = copy(self)
        bare.state = {name: value for name, value in self.state.items() if name.endswith(_LAID_OUT)}
        del bare.team, bare.tables, bare._scratch, bare._kernels
        return bare

    def branch(
        self, team: Team, values: dict[str, Any], priors: Priors, counts: dict[str, Any] | None
    ) -> Self:
        """A sampler of its own from a stripped one, at the cost of copying the hidden values.

        `values` are arrays of `state`; zeros stand in for missing ones. The tables hold `counts`,
        which must include these values' own; without those they are empty until a `recount`.
        """
        other = copy(self)
        other.team, other.state = team, self.state | values
        other.problem = replace(self.problem, known=counts or {})
        for loop in self.network.all_loops:
            for name in (f"{variable.name}_state" for variable in loop.sampled):
                other.state[name] = np.zeros(other.n_tokens(loop) + PADDING, np.uint16)
                other.state[name][:] = values.get(name, 0)
        if (loop := self.network.text_loop).distinct and self.plan.is_sparse(loop.emission.node):
            node, words = loop.emission.node, other.state[f"{loop.name}_ids"][:-PADDING]
            # Repeats have come since the layout, and each word may gain as many again.
            other._loads = {node.name: 2 * np.bincount(words, minlength=self.shapes.outcomes(node))}
        other._share_out()
        other._allocate(priors)
        other._hold_known()
        return other
