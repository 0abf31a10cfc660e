"""The likelihood of a text under any script, by a kernel generated from its network."""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from topicsmith.compiler.cache import load_kernels
from topicsmith.compiler.likelihood import likelihood_source, own_nodes
from topicsmith.compiler.plan import combinations, shape_arguments, table_shape
from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.engine.encoding import Documents
from topicsmith.engine.estimates import Estimates
from topicsmith.engine.updates import labels
from topicsmith.likelihood import annealing, particles
from topicsmith.likelihood.replicates import combine
from topicsmith.likelihood.running import Stop, score_stretches
from topicsmith.likelihood.scores import Floats, Outcome, Request, Scores, document_keys
from topicsmith.numerics.draw import BLOCK
from topicsmith.numerics.vector import padded
from topicsmith.script.network import Kind, Loop, Network, Node, Unit

_RUNS = 8
# Draws of each token: as many as take this many nanoseconds for a document, within limits.
_BUDGET, _FEWEST_SAMPLES, _MOST_SAMPLES = 2e6, 512, 4096


@dataclass(frozen=True, eq=False)
class Generated:
    estimates: Estimates
    phi: Floats  # every component of the text's node x words

    methods = ("exact", "ais", "smc")

    @property
    def outcome(self) -> Outcome:
        return Outcome.PAIRS if self._loop.unit is Unit.PAIRS else Outcome.SEQUENCE

    @property
    def independent(self) -> bool:
        """Are tokens independent, given what is drawn once per document? Then all is exact."""
        return not any(draw.node.local for draw in self._loop.draws)

    def log_rarest(self, lengths: Offsets) -> Floats | float:
        """The least that one more token can add to the score of documents of these lengths."""
        least = float(np.log(self.phi.min()))
        if self.outcome is Outcome.PAIRS:
            return np.asarray(2 * least * np.clip(lengths - 1, 1, self._loop.reach))
        return least

    def log_likelihood(self, documents: Documents, request: Request) -> Scores:
        method = "exact" if self.independent else "smc" if request.method == "smc" else "ais"
        scores = self._by(method, documents, np.arange(len(documents)), request)
        if request.method == "auto" and len(rows := np.flatnonzero(scores.unreliable)):
            # Annealing is slow to explore variables that the words say little of, such as a
            # super-topic. Both methods err low, so in doubt the higher is the nearer.
            second = self._by("smc", documents, rows, request)
            better = ~second.unreliable | (second.values > scores.values[rows])
            scores.put(rows[better], second.take(better))
        return scores

    def _by(self, method: str, documents: Documents, rows: Any, request: Request) -> Scores:
        lengths = documents.of(self._loop).lengths[rows]
        per_sample = lengths * self._cost_of_token(documents)[rows]
        n_samples = np.clip(_BUDGET // (per_sample + 1), _FEWEST_SAMPLES, _MOST_SAMPLES)
        if self.independent or request.n_samples:
            n_samples[:] = 1 if self.independent else request.n_samples
        elif method == "smc":  # one number of particles serves a whole block
            n_samples[:] = 2 * _FEWEST_SAMPLES

        def work(first: int, last: int, stop: Stop) -> Scores:
            own = slice(first, last)
            return self._score(documents, rows[own], method, n_samples[own], request.seed, stop)

        tables = 20.0 * len(self.phi) * lengths + 200
        return score_stretches(work, per_sample * n_samples + tables, request.n_jobs)

    def _score(
        self, documents: Documents, rows: Any, method: str, n_samples: Any, seed: int, stop: Stop
    ) -> Scores:
        arguments, log_scales = self._tokens(documents, rows)
        lists = {column: entries.take(rows) for column, entries in documents.lists.items()}
        for column, entries in lists.items():
            arguments |= {f"{column}_entries": entries.ids, f"{column}_offsets": entries.starts}
        text, nodes = documents.of(self._loop).take(rows), own_nodes(self._network)
        extents = {node.name: prod(table_shape(self.estimates.shapes, node)) for node in nodes}
        n_runs, n_particles = 1 if method == "exact" else _RUNS, 0
        if method == "smc":
            n_runs, n_particles = particles.runs(int(n_samples[0]), _RUNS, sum(extents.values()))
        for node in nodes:
            arguments |= {
                f"{node.name}_prior": self._prior_table(node, lists),
                f"{node.name}_table": np.zeros(extents[node.name], self._dtype),
                f"{node.name}_centre": np.zeros(extents[node.name], np.float32),
                f"{node.name}_particles": np.zeros(
                    2 * n_particles * extents[node.name], np.float32
                ),
            }
        longest = {column: int(entries.lengths.max()) for column, entries in lists.items()}
        room = padded(combinations(self.estimates.shapes, self._loop, longest), BLOCK)
        arguments |= {
            f"{v.name}_state": np.zeros(len(text.ids), np.uint16) for v in self._loop.sampled
        }
        n_pilots, n_steps = annealing.split(-(-n_samples.astype(np.int64) // _RUNS))
        arguments |= {
            "weights": np.zeros(room, np.float32),
            "sums": np.zeros(room, np.float32),
            "worths": np.zeros(n_particles),
            "order": np.zeros(len(text.ids), np.int64),
            "knees": self._knees(text.lengths),
            "n_pilots": n_pilots,
            "n_steps": n_steps,
            "keys": document_keys(text, seed),
            "stop": stop,
            "out": (logs := np.zeros((len(rows), n_runs))),
        }
        sizes = {"n_docs": len(rows), "n_runs": n_runs, "n_particles": n_particles}
        kernels = load_kernels(likelihood_source(self._network, method), "the likelihood")
        kernels("score", self._shared | arguments, n_components=len(self.phi), **sizes)
        scores = Scores.exact(logs[:, 0]) if method == "exact" else combine(logs, method)
        empty = np.flatnonzero(text.lengths == 0)
        scores.put(empty, Scores.exact(np.zeros(len(empty))))
        return scores.plus(log_scales)

    def _tokens(self, documents: Documents, rows: Any) -> tuple[dict[str, Any], Floats]:
        """The loop's data, with each word's likelihoods scaled; and the log of all those scales."""
        arguments: dict[str, Any] = {}
        log_scales = np.zeros(len(rows))
        for variable in self._loop.given:
            tokens = documents.tokens[variable.name].take(rows)
            arguments[f"{variable.name}_starts"], ids = tokens.starts, tokens.ids.astype(np.int64)
            if variable.kind is Kind.OBSERVED:
                words, ids = np.unique(ids, return_inverse=True)
                table = self.phi.T[words]
                scales = table.max(axis=1)
                table = np.ascontiguousarray(table / scales[:, None], self._dtype)
                arguments[f"{variable.name}_likelihoods"] = table
                log_scales += np.bincount(tokens.keys() >> 32, np.log(scales)[ids], len(rows))
            arguments[f"{variable.name}_ids"] = ids
        return arguments, log_scales

    def _prior_table(self, node: Node, lists: dict[str, Tokens]) -> Any:
        """Laid out like the counts: a row for each group or document, with its total last."""
        prior = self.estimates.priors[node.prior]
        if node.labels:
            prior = labels.allowed(lists[node.labels], prior.shape[1]) * prior
        table = np.zeros((len(prior), table_shape(self.estimates.shapes, node)[1]))
        table[:, : prior.shape[1]], table[:, -1] = prior, prior.sum(axis=1)
        return table.astype(self._dtype)

    def _knees(self, lengths: Offsets) -> Floats:
        priors = (self.estimates.priors[d.node.prior] for d in self._loop.draws if d.node.local)
        knees = [annealing.knees(prior.mean(axis=0), lengths.astype(float)) for prior in priors]
        return np.asarray(np.min([np.ones(len(lengths)), *knees], axis=0))

    def _cost_of_token(self, documents: Documents) -> Floats:
        """Roughly the nanoseconds of one draw, under every value of the document's variables."""
        counts = []
        for loop in (self._network.head, self._loop):
            count = np.full(len(documents), self.estimates.shapes.combinations.get(loop.name, 1.0))
            for variable in loop.sampled:
                if variable.kind is Kind.ENTRY:
                    count = count * documents.lists[variable.column].lengths
            counts.append(count)
        return np.asarray(counts[0] * (counts[1] + (2 if self.independent else 50)), np.float64)

    @cached_property
    def _shared(self) -> dict[str, Any]:
        draws = (*self._network.head.draws, *self._loop.draws)
        nodes = (draw.node for draw in draws if not draw.node.local and not draw.node.emits)
        means = {f"{n.name}_means": self.estimates.means(n).astype(self._dtype) for n in nodes}
        return shape_arguments(self.estimates.shapes) | means

    @property
    def _dtype(self) -> type[np.floating[Any]]:
        return np.float64 if self.independent else np.float32

    @property
    def _network(self) -> Network:
        return self.estimates.shapes.network

    @property
    def _loop(self) -> Loop:
        return self._network.text_loop
