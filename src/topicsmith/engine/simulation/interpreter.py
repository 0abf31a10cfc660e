"""Running a network forwards: each line for all the tokens of all the documents at once."""

from typing import Any

import numpy as np
import polars as pl
from numpy.random import Generator
from scipy.special import softmax

from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.tokens import Offsets, Tokens, offsets
from topicsmith.engine.encoding import first_occurrences
from topicsmith.engine.priors import Floats, allowed
from topicsmith.engine.simulation import draws, responses
from topicsmith.engine.simulation.draws import Indices
from topicsmith.engine.simulation.request import LENGTH, N_EMITTED, N_LISTED, Request
from topicsmith.engine.simulation.world import World
from topicsmith.engine.units import as_units
from topicsmith.engine.updates.draws import log_gamma
from topicsmith.errors import TopicsmithError
from topicsmith.script.expression import evaluate
from topicsmith.script.network import TEXT, Draw, Family, Kind, Loop, Node, Unit, Variable


class Run:
    """One draw of a corpus from a world.

    Attributes
    ----------
    tables : by node, its distributions; a local node has its components for each document in turn
    values : by variable, one for each unit of its loop
    coefficients : by node or response that is not Dirichlet, its arrays
    topic_use : documents x components of the text's node: the share of the text that each emitted
    """

    def __init__(self, world: World, request: Request, rng: Generator) -> None:
        self.world, self._request, self._rng = world, request, rng
        self._shapes = world.estimates.shapes
        network = self._network = self._shapes.network
        self._lists = {column: self._draw_list(column) for column in network.list_columns}
        self._drawn_lengths: Offsets | None = None
        self.tables = world.shared | {n.name: self._draw_local(n) for n in network.local_nodes}
        self.values: dict[str, Any] = {}
        self.coefficients = dict(world.estimates.fitted)
        self._starts: dict[str, Offsets] = {}
        for loop in network.all_loops:
            self._run(loop)
        self.corpus = self._corpus().with_columns(self._draw_responses())

    def _draw_list(self, column: str) -> Tokens:
        n_entries = len(self.world.encoding.entries[column])
        lengths = self._request.lengths_or(column, min(N_LISTED, n_entries))
        if lengths.max() > n_entries:
            raise TopicsmithError(
                f"A document cannot have {lengths.max():,} different `{column}`: "
                f"there are only {n_entries:,}."
            )
        return draws.subsets(lengths, n_entries, self._rng)

    def _draw_local(self, node: Node) -> Floats:
        estimates, n_docs = self.world.estimates, self._request.n_docs
        n_outcomes = self._shapes.outcomes(node)
        draws.refuse_huge(f"`{node.name}`", n_docs * self._shapes.components(node) * n_outcomes)
        if node.family is Family.LOGISTIC_NORMAL:
            normal = estimates.fitted[node.name]
            eta = self._rng.multivariate_normal(
                normal["mean"], normal["covariance"], n_docs, method="cholesky"
            )
            return np.asarray(softmax(eta, axis=1))
        alpha = np.tile(estimates.prior_rows(node), (n_docs, 1))
        if node.family is Family.GAMMA_POISSON:
            return self._draw_rates(alpha, estimates.fitted[node.name]["p"])
        if node.labels:
            alpha *= allowed(self._lists[node.labels], n_outcomes)
        return draws.dirichlet(alpha, self._rng)

    def _draw_rates(self, r: Floats, p: Floats) -> Floats:
        """The documents' rates, as shares. Their sums decide the lengths."""
        odds = p / (1 - p)
        logs = log_gamma(r, self._rng) + np.log(odds)
        totals = np.exp(logs).sum(axis=1)
        if TEXT in self._request.lengths:
            totals *= self._request.lengths[TEXT] / (r @ odds)
        draws.refuse_huge("the words", totals.sum())
        self._drawn_lengths = self._rng.poisson(totals)
        return np.asarray(softmax(logs, axis=1))

    def _n_units(self, loop: Loop) -> Offsets:
        if self._drawn_lengths is not None:
            return self._drawn_lengths
        if loop.unit not in (Unit.TOKENS, Unit.SEGMENTS):
            return np.ones(self._request.n_docs, dtype=np.int64)
        lengths = self._request.lengths_or(
            loop.column, LENGTH if loop.column == TEXT else N_EMITTED
        )
        for copy in (draw.node for draw in loop.draws if draw.node.family is Family.COPY):
            lengths = lengths * (np.diff(self._starts_of(copy.name)) > 0)
        if not lengths.any():
            raise TopicsmithError(f"No document with `{loop.column}` has any token to copy from.")
        return lengths

    def _starts_of(self, variable: str) -> Offsets:
        return self._starts[self._network.origin(variable)[0].name]

    def _run(self, loop: Loop) -> None:
        starts = self._starts[loop.name] = offsets(self._n_units(loop))
        docs = _owners(starts)
        scope: dict[str, Any] = {n: self._shapes.sizes[n] for n in self._network.size_names}
        scope |= {variable.name: self.values[variable.name][docs] for variable in loop.context}
        for variable in loop.variables:
            value = self._value(loop, variable, docs, scope)
            if guard := variable.guard:
                value = value * guard.is_met(scope)
            self.values[variable.name] = scope[variable.name] = value
        if loop.distinct:
            self._drop_repeats(loop)
            starts = self._starts[loop.name]
            docs, scope = _owners(starts), self.values
        if loop is self._network.text_loop:
            node = self._network.topic_node
            used = [self._components(d, docs, scope) for d in loop.emissions if d.node == node]
            self.topic_use = _shares(np.array(used), starts, self._shapes.components(node))

    def _drop_repeats(self, loop: Loop) -> None:
        tokens = self._emitted(loop)[0]
        first = first_occurrences(tokens)
        self._starts[loop.name] = offsets(tokens.sum_by_document(first))
        self.values |= {v.name: self.values[v.name][first] for v in loop.variables}

    def _value(self, loop: Loop, variable: Variable, docs: Indices, scope: dict[str, Any]) -> Any:
        if variable.kind is Kind.COMPUTED:
            assert variable.expression is not None
            return np.broadcast_to(evaluate(variable.expression, scope), docs.shape)
        if variable.kind is Kind.SEGMENT:
            blank = Tokens(np.zeros(len(docs), dtype=np.int32), self._starts[loop.name])
            return as_units(loop, blank)[variable.name].ids.astype(np.int64)
        if variable.kind is Kind.ENTRY:
            lists = self._lists[variable.column]
            return draws.one_of_own(lists.ids, lists.starts, docs, self._rng)
        draw = self._network.origin(variable.name)[1]
        name = draw.node.name
        if draw.node.family is Family.COPY:
            return draws.one_of_own(self.values[name], self._starts_of(name), docs, self._rng)
        rows = self._components(draw, docs, scope)
        if draw.node.family is Family.GAUSSIAN:
            normal = self.coefficients[name]
            return self._rng.normal(normal["means"][rows], np.sqrt(normal["variances"][rows]))
        return draws.categorical(self.tables[name], rows, self._rng)

    def _components(self, draw: Draw, docs: Indices, scope: dict[str, Any]) -> Indices:
        per_document = self._shapes.components(draw.node) * draw.node.local
        return np.asarray(docs * per_document + self._shapes.component(draw, scope))

    def _corpus(self) -> Corpus:
        """Its vocabulary is the world's whole one, so that the true topics line up with it."""
        encoding, text_loop = self.world.encoding, self._network.text_loop
        columns = {c: _as_lists(self._lists[c], names) for c, names in encoding.entries.items()}
        for loop in self._network.loops:
            if loop.unit is Unit.NUMBERS:
                points = self.values[loop.name].T
                columns |= dict(zip(loop.columns, map(pl.Series, points), strict=True))
            elif loop is not text_loop:
                columns[loop.column] = _as_lists(*self._emitted(loop))
        text, words = self._emitted(text_loop)
        tokens = Tokens(text.ids, text.starts, pl.Series(words, dtype=pl.String))
        return Corpus(tokens, np.ones(len(words), np.bool_), encoding.tokenizer).with_columns(
            columns
        )

    def _emitted(self, loop: Loop) -> tuple[Tokens, list[str]]:
        ids = np.column_stack([self.values[draw.output] for draw in loop.emissions])
        tokens = Tokens(ids.ravel().astype(np.int32), self._starts[loop.name] * ids.shape[1])
        return tokens, self.world.encoding.words[loop.emission.node.name]

    def _draw_responses(self) -> dict[str, pl.Series]:
        columns = {}
        for response in self._network.responses:
            name, found = response.variable, self.coefficients[response.node]
            means = _shares(self.values[name], self._starts_of(name), self._shapes.sizes[name])
            if response.family is not Family.LINKS:
                columns[response.column] = responses.labels(means, found, self._rng)
                continue
            if "intercept" not in found or response.column in self._request.lengths:
                n_links = self._request.lengths_or(response.column, N_EMITTED).sum()
                intercept = responses.intercept_for(n_links, means, found["slopes"], self._rng)
                found = self.coefficients[response.node] = found | {"intercept": intercept}
            rows = [str(row) for row in range(len(means))]
            columns[response.column] = _as_lists(responses.links(means, found, self._rng), rows)
        return columns


def _owners(starts: Offsets) -> Indices:
    """The document of each unit."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def _shares(values: Indices, starts: Offsets, size: int) -> Floats:
    """Documents x values: how often each document takes each; all 0 if it is empty."""
    n_cells = (len(starts) - 1) * size
    draws.refuse_huge("the documents' shares", n_cells)
    counts = np.bincount((_owners(starts) * size + values).ravel(), minlength=n_cells)
    counts = counts.reshape(-1, size)
    return np.asarray(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))


def _as_lists(tokens: Tokens, names: list[str]) -> pl.Series:
    cells = np.split(np.array(names, dtype=object)[tokens.ids], tokens.starts[1:-1])
    return pl.Series([cell.tolist() for cell in cells], dtype=pl.List(pl.String))
