"""The likelihood of a text under any script, by a kernel generated from its network."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from scipy.special import logsumexp

from topicsmith.blas import one_blas_thread
from topicsmith.compiler.cache import load_kernels
from topicsmith.compiler.likelihood import likelihood_source, own_nodes
from topicsmith.compiler.likelihood_shares import ROWS, is_sampled
from topicsmith.compiler.plan import combinations, shape_arguments, table_shape
from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.engine.encoding import Documents, list_arguments
from topicsmith.engine.estimates import Estimates
from topicsmith.engine.priors import allowed, prior_table
from topicsmith.likelihood import annealing, particles
from topicsmith.likelihood.correlated import Correlated
from topicsmith.likelihood.replicates import combine
from topicsmith.likelihood.running import Stop, score_stretches
from topicsmith.likelihood.sampled import Kinds, SampledShares, Starts
from topicsmith.likelihood.scores import Floats, Outcome, Request, Scores, document_keys
from topicsmith.numerics.draw import BLOCK
from topicsmith.numerics.vector import padded
from topicsmith.script.network import Kind, Loop, Network, Node, Unit

_RUNS = 8
# Draws of each token: as many as take this many nanoseconds for a document, within limits.
_BUDGET, _FEWEST_SAMPLES, _MOST_SAMPLES = 2e6, 512, 4096
_SHARE_SAMPLES = 1024  # where shares are sampled


@dataclass(frozen=True, eq=False)
class Generated:
    estimates: Estimates
    phi: Floats  # every component of the text's node x words
    correlated: bool = False  # logistic-normal shares pick the topics, and nothing else does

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
        # Where tables hold all that the tokens depend on, particles never do better.
        may_retry = request.method == "auto" and (self._sampled.summed or self._sampled.interact)
        if may_retry and len(rows := np.flatnonzero(scores.unreliable)):
            # Annealing is slow to explore variables that the words say little of, such as a
            # super-topic. Both methods err low, so in doubt the higher is the nearer.
            second = self._by("smc", documents, rows, request)
            better = ~second.unreliable | (second.values > scores.values[rows])
            scores.put(rows[better], second.take(better))
        return scores

    def _by(self, method: str, documents: Documents, rows: Any, request: Request) -> Scores:
        lengths = documents.of(self._loop).lengths[rows]
        per_sample = lengths * self._cost_of_token(documents, rows)
        n_samples = np.clip(_BUDGET // (per_sample + 1), _FEWEST_SAMPLES, _MOST_SAMPLES)
        if self.independent or request.n_samples:
            n_samples[:] = 1 if self.independent else request.n_samples
        elif method == "smc":  # one number of particles serves a whole block
            n_samples[:] = 2 * _FEWEST_SAMPLES
        elif self._sampled.priors:
            n_samples[:] = _SHARE_SAMPLES

        def work(first: int, last: int, stop: Stop) -> Scores:
            own = slice(first, last)
            if self.correlated and method == "ais":
                text = documents.of(self._loop).take(rows[own])
                return self._anneal_shares(text, n_samples[own], request.seed, stop)
            return self._score(documents, rows[own], method, n_samples[own], request.seed, stop)

        moves = 4e3 * len(self._sampled.priors) * self._n_cases(documents, rows)
        costs = (per_sample + moves) * n_samples + 20.0 * len(self.phi) * lengths + 200
        # One thread, so that sums keep their order.
        with one_blas_thread() if self._sampled.priors else nullcontext():
            return score_stretches(work, costs, request.n_jobs)

    def _anneal_shares(self, text: Tokens, n_samples: Any, seed: int, stop: Stop) -> Scores:
        """Where the table that a pilot would make is `phi` itself, no kernel is needed."""
        (prior,) = self._sampled.priors.values()
        assert isinstance(prior, Correlated)
        kinds, keys = Kinds.of([text.ids], text.lengths), document_keys(text, seed)
        effort = self._sampled.effort(int(n_samples[0]))
        logs = np.zeros((len(text), effort.n_chains))
        for doc in np.flatnonzero(text.lengths).tolist():
            own, rng = kinds.own(doc), np.random.default_rng(int(keys[doc]) % 2**64)
            table = self.phi.T[text.ids[kinds.firsts[own]]]
            logs[doc] = prior.anneal(table, kinds.repeats[own], effort, rng, stop).logs
        return _with_empty(combine(logs, "ais"), text)

    def _score(
        self, documents: Documents, rows: Any, method: str, n_samples: Any, seed: int, stop: Stop
    ) -> Scores:
        arguments, log_scales = self._tokens(documents, rows)
        lists = {column: entries.take(rows) for column, entries in documents.lists.items()}
        arguments |= list_arguments(lists)
        text, nodes = documents.of(self._loop).take(rows), own_nodes(self._network)
        extents = {node.name: prod(table_shape(self.estimates.shapes, node)) for node in nodes}
        extents |= {node.name: len(ROWS) * extents[node.name] for node in self._sampled.priors}
        n_runs, n_particles = 1 if method == "exact" else _RUNS, 0
        if method == "smc":
            n_runs, n_particles = particles.runs(int(n_samples[0]), _RUNS, sum(extents.values()))
        elif self._sampled.interact:
            n_runs = self._sampled.effort(int(n_samples[0])).n_chains
        for node in nodes:
            arguments |= {
                f"{node.name}_extent": extents[node.name],
                f"{node.name}_table": np.zeros(extents[node.name], self._dtype),
                f"{node.name}_centre": np.zeros(extents[node.name], np.float32),
                f"{node.name}_particles": np.zeros(
                    2 * n_particles * extents[node.name], np.float32
                ),
            }
        for node in self._sampled.summed:
            arguments[f"{node.name}_prior"] = self._prior_table(node, lists)
        longest = {column: int(entries.lengths.max()) for column, entries in lists.items()}
        room = padded(combinations(self.estimates.shapes, self._loop, longest), BLOCK)
        arguments |= {
            f"{v.name}_state": np.zeros(len(text.ids), np.uint16) for v in self._loop.sampled
        }
        n_pilots, n_steps = annealing.split(-(-n_samples.astype(np.int64) // n_runs))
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
        arguments = self._shared | arguments | sizes | self._sampled.arguments(documents, rows)
        if self._sampled.priors and method == "ais":
            starts = Starts(self._sampled, kernels, arguments, self._n_cases(documents, rows))
            arguments = starts.arguments(self._sampled.effort(int(n_samples[0])))
        kernels("score", arguments)
        if method == "ais" and n_runs > _RUNS:  # many short runs are judged in batches
            logs = logsumexp(logs.reshape(len(rows), _RUNS, -1), axis=2) - np.log(n_runs / _RUNS)
        scores = Scores.exact(logs[:, 0]) if method == "exact" else combine(logs, method)
        return _with_empty(scores, text).plus(log_scales)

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
        prior = self.estimates.priors[node.prior]
        if node.labels:
            prior = allowed(lists[node.labels], prior.shape[1]) * prior
        return prior_table(prior, self._dtype)

    def _knees(self, lengths: Offsets) -> Floats:
        nodes = (d.node for d in self._loop.draws if d.node.local and not is_sampled(d.node))
        priors = (self.estimates.priors[node.prior] for node in nodes)
        knees = [annealing.knees(prior.mean(axis=0), lengths.astype(float)) for prior in priors]
        return np.asarray(np.min([np.ones(len(lengths)), *knees], axis=0))

    def _cost_of_token(self, documents: Documents, rows: Any) -> Floats:
        """Roughly the nanoseconds of one draw, under every value of the document's variables."""
        each = self._n_combinations(self._loop, documents, rows) + (2 if self.independent else 50)
        return np.asarray(each * self._n_combinations(self._network.head, documents, rows))

    def _n_combinations(self, loop: Loop, documents: Documents, rows: Any) -> Floats:
        count = np.full(len(rows), float(self.estimates.shapes.combinations.get(loop.name, 1)))
        for variable in loop.sampled:
            if variable.kind is Kind.ENTRY:
                count *= documents.lists[variable.column].lengths[rows]
        return count

    def _n_cases(self, documents: Documents, rows: Any) -> Offsets:
        return self._n_combinations(self._network.head, documents, rows).astype(np.int64)

    @cached_property
    def _shared(self) -> dict[str, Any]:
        draws = (*self._network.head.draws, *self._loop.draws)
        nodes = (draw.node for draw in draws if not draw.node.local and not draw.node.emits)
        means = {f"{n.name}_means": self.estimates.means(n).astype(self._dtype) for n in nodes}
        return shape_arguments(self.estimates.shapes) | means | {"n_components": len(self.phi)}

    @cached_property
    def _sampled(self) -> SampledShares:
        return SampledShares(self.estimates)

    @property
    def _dtype(self) -> type[np.floating[Any]]:
        return np.float64 if self.independent else np.float32

    @property
    def _network(self) -> Network:
        return self.estimates.shapes.network

    @property
    def _loop(self) -> Loop:
        return self._network.text_loop


def _with_empty(scores: Scores, text: Tokens) -> Scores:
    empty = np.flatnonzero(text.lengths == 0)
    scores.put(empty, Scores.exact(np.zeros(len(empty))))
    return scores
