"""Inferring documents' own nodes and topic shares, with the shared nodes fixed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from topicsmith.compiler.cache import load_kernels
from topicsmith.compiler.fold_in import fold_in_source
from topicsmith.compiler.plan import combinations, shape_arguments, table_shape
from topicsmith.corpus.tokens import Tokens, blocks, offsets
from topicsmith.engine.encoding import Documents
from topicsmith.engine.estimates import Estimates, normalised
from topicsmith.engine.layout import word_keys
from topicsmith.engine.priors import Floats, prior_table
from topicsmith.engine.tables import allocate_scratch
from topicsmith.engine.workers import Team, thread_count
from topicsmith.notes import progress
from topicsmith.numerics.vector import padded
from topicsmith.script.network import Node

USE = "use"
# Expected counts below this many tokens are dropped, which keeps them sparse.
NEGLIGIBLE = 1e-4
_WORK_PER_BLOCK = 2**21  # tokens x combinations, plus cells of output

# Documents x cells, sparse: `USE` for the topics, and "<node>_expected" for each local node.
Expected = dict[str, Any]


@dataclass(frozen=True, eq=False)
class FoldIn:
    estimates: Estimates

    def expected(self, documents: Documents, n_jobs: int | None) -> Expected:
        shapes, longest_lists = self.estimates.shapes, documents.extents.longest_lists
        work = np.arange(len(documents) + 1) * sum(self._output_widths.values())
        for loop in shapes.network.loops:
            per_token = max(combinations(shapes, loop, longest_lists), 32)
            work += documents.tokens[loop.observed].starts * per_token
        stretches = list(blocks(work, _WORK_PER_BLOCK))
        waiting = list(reversed(stretches))
        results = {}

        def drain(_member: int) -> None:
            while (stretch := _pop(waiting)) is not None:
                results[stretch] = self._infer(documents, *stretch, self._arguments)
                advance(stretch[1] - stretch[0])

        n_threads = min(thread_count(n_jobs, len(stretches)), len(stretches))
        with progress("Inferring", "documents", len(documents)) as advance, Team(n_threads) as team:
            team.run(drain, abort=waiting.clear)
        if len(stretches) == 1:
            return results[stretches[0]]
        names = results[stretches[0]]
        return {n: sparse.vstack([results[s][n] for s in stretches], "csr") for n in names}

    def shares(self, use: Any) -> Floats:
        """Documents x topics: the expected use of each topic, smoothed by the prior."""
        return normalised(use.toarray()[:, self.topics] + self.smoothing)

    def local_means(self, node: Node, expected: Expected) -> Floats:
        """A local node's distributions: (documents x components) x outcomes."""
        shapes = self.estimates.shapes
        counts = expected[USE if node == self._topic_node else f"{node.name}_expected"].toarray()
        counts = counts.reshape(len(counts), shapes.components(node), -1)
        weights = counts[:, :, : shapes.outcomes(node)] + self.estimates.prior_rows(node)
        real = self.estimates.real_components(node)
        return normalised(weights[:, real]).reshape(-1, shapes.outcomes(node))

    @cached_property
    def topics(self) -> Any:
        """The components of the text's node that are topics."""
        emitter = self.estimates.shapes.network.text_loop.emission.node
        return np.flatnonzero(self.estimates.real_components(emitter))

    @cached_property
    def smoothing(self) -> Floats:
        """The pseudo-counts that a document has for each topic before any of its words is read."""
        network, estimates = self.estimates.shapes.network, self.estimates
        local = [draw.node for draw in network.text_loop.draws if draw.node.local]
        if self._topic_node:
            return np.asarray(estimates.priors[local[0].prior][0])
        # One token that every topic is as likely to emit reveals the prior over topics.
        emitter = network.text_loop.emission.node.name
        silent = {
            f"{emitter}_floor": np.ones_like(self._arguments[f"{emitter}_floor"]),
            f"{emitter}_bounds": np.zeros(2, dtype=np.int64),
        }
        use = self._infer(self._one_token(), 0, 1, self._arguments | silent)[USE].toarray()[0]
        strength = estimates.priors[local[0].prior].sum(axis=1).mean() if local else 1.0
        return normalised(use[self.topics].astype(np.float64) + NEGLIGIBLE / len(use)) * strength

    @cached_property
    def output_shapes(self) -> dict[str, int]:
        """The number of columns of each matrix that `expected` gives."""
        repeated = f"{self._topic_node.name}_expected" if self._topic_node else None
        return {name: width for name, width in self._output_widths.items() if name != repeated}

    @cached_property
    def _topic_node(self) -> Node | None:
        """The local node that picks topics directly, as in LDA. Its counts are the use of them."""
        network = self.estimates.shapes.network
        source, emission = network.text_loop.draws[0], network.text_loop.emission
        direct = source.node.local and not source.inputs and emission.inputs == (source.output,)
        return source.node if direct else None

    @cached_property
    def _output_widths(self) -> dict[str, int]:
        shapes = self.estimates.shapes
        cells = {
            f"{n.name}_expected": int(np.prod(table_shape(shapes, n)))
            for n in shapes.network.local_nodes
        }
        return {USE: shapes.components(shapes.network.text_loop.emission.node)} | cells

    @cached_property
    def _arguments(self) -> dict[str, Any]:
        estimates, shapes = self.estimates, self.estimates.shapes
        arguments: dict[str, Any] = dict(shape_arguments(shapes))
        for name, node in shapes.network.nodes.items():
            if node.local:
                arguments[f"{name}_prior"] = prior_table(shapes, node, estimates.priors[node.prior])
            elif not node.emits:
                arguments[f"{name}_means"] = estimates.means(node).astype(np.float32).ravel()
            else:
                # p(word | k) is a floor that all words share, plus an excess that few have.
                counts, beta = estimates.counts[name], estimates.prior_rows(node)[:, 0]
                totals = estimates.totals(node) + beta * shapes.outcomes(node)
                arguments |= {
                    f"{name}_floor": (beta / totals).astype(np.float32),
                    f"{name}_excess": (counts.data / totals[counts.indices]).astype(np.float32),
                    f"{name}_keys": counts.indices.astype(np.uint32),
                    f"{name}_bounds": counts.indptr.astype(np.int64),
                }
        return arguments

    def _infer(
        self, documents: Documents, first: int, last: int, model: dict[str, Any]
    ) -> Expected:
        shapes = self.estimates.shapes
        arrays: dict[str, Any] = {}
        longest_lists = {}
        for column, lists in documents.lists.items():
            entries = lists.take(np.arange(first, last))
            arrays |= {f"{column}_entries": entries.ids, f"{column}_offsets": entries.starts}
            longest_lists[column] = int(entries.lengths.max(initial=1))
        needs = {name: ("float32", (last - first) * n) for name, n in self._output_widths.items()}
        widest = 0
        for loop in shapes.network.loops:
            word = loop.observed
            starts, ids, repeats = _distinct_words(documents.tokens[word], first, last)
            arrays |= {f"{word}_starts": starts, f"{word}_ids": ids, f"{word}_repeats": repeats}
            longest = int(np.diff(starts).max(initial=0))
            room = padded(combinations(shapes, loop, longest_lists))
            widest = max(widest, room)
            needs[f"{word}_beliefs"] = "float32", longest * room
            needs[f"{word}_likelihoods"] = (
                "float32",
                longest * shapes.components(loop.emission.node),
            )
        arrays |= allocate_scratch(needs | {"fresh": ("float32", widest)})
        kernels = load_kernels(fold_in_source(shapes.network), "inference for new documents")
        kernels("fold_in", model, first=0, last=last - first, **arrays)
        if self._topic_node:
            counts = arrays[f"{self._topic_node.name}_expected"].reshape(
                -1, table_shape(shapes, self._topic_node)[1]
            )
            arrays[USE] = counts[:, : self._output_widths[USE]].ravel()
        return {name: _sparse(arrays[name], width) for name, width in self.output_shapes.items()}

    def _one_token(self) -> Documents:
        """A document of one word, by nobody known."""
        shapes = self.estimates.shapes

        def holding(*ids: int) -> Tokens:
            return Tokens(np.array(ids, dtype=np.int32), np.array([0, len(ids)]))

        network = shapes.network
        tokens = {
            x.observed: holding(0) if x is network.text_loop else holding() for x in network.loops
        }
        entries = (v for v in network.variables.values() if v.sampled and v.column)
        lists = {v.column: holding(shapes.sizes[v.name] - 1) for v in entries}
        return Documents(tokens, lists, np.zeros(1, dtype=np.int64))


def _pop(waiting: list[tuple[int, int]]) -> tuple[int, int] | None:
    try:
        return waiting.pop()
    except IndexError:
        return None


def _distinct_words(tokens: Tokens, first: int, last: int) -> tuple[Any, Any, Any]:
    """(starts, words, how often each occurs) for some documents, each sorted by word."""
    starts = tokens.starts[first : last + 1]
    keys = word_keys(np.diff(starts), tokens.ids[starts[0] : starts[-1]])
    keys, repeats = np.unique(keys, return_counts=True)
    lengths = np.bincount(keys >> 32, minlength=last - first)
    return offsets(lengths), keys.astype(np.uint32), repeats.astype(np.float32)


def _sparse(cells: Any, width: int) -> Any:
    kept = np.flatnonzero(cells >= NEGLIGIBLE)
    n_rows = len(cells) // width
    starts = np.searchsorted(kept, np.arange(n_rows + 1) * width).astype(np.int32)
    return sparse.csr_array((cells[kept], (kept % width).astype(np.int32), starts), (n_rows, width))
