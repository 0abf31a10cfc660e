"""Inferring documents' own nodes and topic shares, with the shared nodes fixed."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from topicsmith.compiler.plan import combinations
from topicsmith.corpus.tokens import Tokens, blocks
from topicsmith.engine import inference
from topicsmith.engine.arrays import at_least
from topicsmith.engine.encoding import Documents
from topicsmith.engine.estimates import Estimates, normalised
from topicsmith.engine.expected import USE, Expected, output_widths
from topicsmith.engine.priors import Floats
from topicsmith.engine.workers import map_quietly, map_stretches, thread_count
from topicsmith.notes import progress
from topicsmith.script.network import Family, Kind, Node, Unit
from topicsmith.storage.sparse import Sparse

# Expected counts below this many tokens are dropped, which keeps them sparse.
NEGLIGIBLE = 1e-4
_WORK_PER_BLOCK = 2**21  # tokens x combinations, plus cells of output
_BLOCKS_PER_THREAD = 8  # whose shares are in memory at once
_FAINT = 1e-9


@dataclass(frozen=True, eq=False)
class FoldIn:
    estimates: Estimates
    saved_smoothing: Floats | None = None  # which spares a loaded model the kernel

    def expected(self, documents: Documents, n_jobs: int | None) -> Expected:
        def kept(first: int, last: int) -> Expected:
            found = self._infer(documents, first, last, self._prepared)
            return {name: at_least(found[name], NEGLIGIBLE) for name in self.output_shapes}

        results = map_stretches(kept, self._stretches(documents), n_jobs, "Inferring")
        return {name: Sparse.stacked([r[name] for r in results]) for name in results[0]}

    def share_blocks(
        self, documents: Documents, n_jobs: int | None
    ) -> Iterator[tuple[slice, Floats]]:
        """The `shares` of what `expected` gives, for runs of documents, in bounded memory."""

        def block(first: int, last: int) -> tuple[slice, Floats]:
            use = self._infer(documents, first, last, self._prepared)[USE]
            return slice(first, last), self._shares(use * (use >= NEGLIGIBLE))

        stretches = self._stretches(documents)
        step = _BLOCKS_PER_THREAD * thread_count(n_jobs, len(stretches))
        if len(stretches) == 1:
            yield block(*stretches[0])
            return
        with progress("Inferring", "documents", len(documents)) as advance:
            for number in range(0, len(stretches), step):
                for rows, shares in map_quietly(block, stretches[number : number + step], n_jobs):
                    advance(len(shares))
                    yield rows, shares

    def shares_of_words(self, words: list[int]) -> Floats | None:
        """A row of `share_blocks` for one short text; None if the model needs a corpus."""
        if not self._prepared.suits_words:
            return None
        use = inference.infer_words(self._prepared, words, self._use_name)
        use[use < NEGLIGIBLE] = 0
        return self._shares(use)

    def _stretches(self, documents: Documents) -> list[tuple[int, int]]:
        if len(documents) == 1:
            return [(0, 1)]
        shapes, longest_lists = self.estimates.shapes, documents.extents.longest_lists
        outer = (
            combinations(shapes, shapes.network.head, longest_lists)
            if shapes.network.head.variables
            else 1
        )
        work = np.arange(len(documents) + 1) * sum(output_widths(shapes).values())
        for loop in shapes.network.loops:
            per_token = max(outer * combinations(shapes, loop, longest_lists), 32)
            work += documents.of(loop).starts * per_token
        return list(blocks(work, _WORK_PER_BLOCK))

    def shares(self, use: Sparse) -> Floats:
        """Documents x topics: the expected use of each topic, smoothed by the prior."""
        return self._shares(use.toarray())

    def _shares(self, use: Any) -> Floats:
        return normalised(use.take(self.topics, axis=-1) + self.smoothing)

    def local_counts(self, node: Node, expected: Expected) -> Floats:
        """Documents x components x outcomes. A prior of the document's own is included."""
        shapes = self.estimates.shapes
        counts = expected[USE if node == self._share_node else f"{node.name}_expected"].toarray()
        counts = counts.reshape(
            len(counts), shapes.components(node), counts.shape[1] // shapes.components(node)
        )
        return np.asarray(counts[:, :, : shapes.outcomes(node)], dtype=np.float64)

    def local_means(self, node: Node, expected: Expected) -> Floats:
        """A local node's distributions: (documents x components) x outcomes."""
        weights = self.local_counts(node, expected)
        weights += _FAINT if node.prior_per_document else self.estimates.prior_rows(node)
        weights *= self._tilt(node)
        real = self.estimates.real_components(node)
        return normalised(weights.compress(real, axis=1)).reshape(-1, weights.shape[-1])

    @cached_property
    def topics(self) -> Any:
        """The components of the text's node that are topics."""
        return np.flatnonzero(
            self.estimates.real_components(self.estimates.shapes.network.topic_node)
        )

    @cached_property
    def smoothing(self) -> Floats:
        """The pseudo-counts that a document has for each topic before any of its words is read."""
        estimates, network = self.estimates, self.estimates.shapes.network
        if node := self._share_node:
            prior = _FAINT if node.prior_per_document else estimates.priors[node.prior][0]
            return np.asarray(prior * self._tilt(node))
        if self.saved_smoothing is not None:
            return self.saved_smoothing
        # One token that every topic is as likely to emit reveals the prior over topics.
        emitter = network.topic_node.name
        silent = copy(self._prepared)
        silent.arguments = silent.arguments | {
            f"{emitter}_floor": np.ones_like(silent.arguments[f"{emitter}_floor"]),
            f"{emitter}_bounds": np.zeros(2, dtype=np.int64),
        }
        use = self._infer(self._one_token(), 0, 1, silent)[USE][0]
        loop = network.text_loop
        # A switch's prior is often large, and says nothing of how topics vary within a branch.
        choices = (draw.node for draw in loop.draws if draw.output not in loop.switches)
        local = [node for node in choices if node.local and node.prior]
        strength = (
            1.0 if any(variable.kind is Kind.ENTRY for variable in loop.variables) else _FAINT
        )
        if local:
            strength = float(estimates.priors[local[0].prior].sum(axis=1).mean())
        return normalised(use[self.topics].astype(np.float64) + _FAINT) * strength

    @cached_property
    def output_shapes(self) -> dict[str, int]:
        """The number of columns of each matrix that `expected` gives."""
        repeated = f"{self._share_node.name}_expected" if self._share_node else None
        return {
            n: width for n, width in output_widths(self.estimates.shapes).items() if n != repeated
        }

    @cached_property
    def _prepared(self) -> inference.Prepared:
        return inference.Prepared(self.estimates)

    @cached_property
    def _share_node(self) -> Node | None:
        """The local node that picks topics directly, as in LDA. Its counts are the use of them."""
        draw = self.estimates.shapes.network.text_loop.share_draw
        return draw.node if draw else None

    @cached_property
    def _use_name(self) -> str:
        """The kernel's result that begins with the use of each topic."""
        return f"{self._share_node.name}_expected" if self._share_node else USE

    def _tilt(self, node: Node) -> Any:
        """A Gamma-Poisson node's expected rates are p (r + n), where a Dirichlet has alpha + n."""
        return self.estimates.fitted[node.name]["p"] if node.family is Family.GAMMA_POISSON else 1.0

    def _infer(
        self, documents: Documents, first: int, last: int, model: inference.Prepared
    ) -> dict[str, Any]:
        found = inference.infer(model, documents, first, last)
        found[USE] = found[self._use_name][:, : found[USE].shape[1]]
        return found

    def _one_token(self) -> Documents:
        """A document of one word, by nobody known."""
        shapes, network = self.estimates.shapes, self.estimates.shapes.network

        def holding(*ids: int) -> Tokens:
            return Tokens(np.array(ids, dtype=np.int32), np.array([0, len(ids)]))

        tokens = {
            v.name: holding(*[0] * (x is network.text_loop)) for x in network.loops for v in x.given
        }
        entries = (v for v in network.variables.values() if v.kind is Kind.ENTRY)
        lists = dict.fromkeys(network.list_columns, holding())
        lists |= {v.column: holding(shapes.sizes[v.name] - 1) for v in entries}
        points = {
            x.name: np.zeros((0, len(x.columns))) for x in network.loops if x.unit is Unit.NUMBERS
        }
        return Documents(tokens, lists, points, np.zeros(1, dtype=np.int64))
