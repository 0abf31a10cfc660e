"""Assignments for a fit that made no draws, made only when they are asked for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy import float32

from topicsmith.corpus.tokens import blocks
from topicsmith.engine.assignments import Values
from topicsmith.engine.estimates import Estimates
from topicsmith.engine.expected import USE, Expected
from topicsmith.engine.problem import Problem
from topicsmith.engine.sampler import Sampler
from topicsmith.engine.variational.mixtures import is_lda
from topicsmith.engine.variational.search import ALPHA
from topicsmith.engine.warm_start import WarmStart
from topicsmith.engine.workers import Team, thread_count
from topicsmith.numerics.declare import kernel
from topicsmith.numerics.draw import locate
from topicsmith.numerics.random import uniform
from topicsmith.numerics.span import prefetch, row, span
from topicsmith.numerics.steps import steps
from topicsmith.numerics.vector import LANES, lane_sum, load, padded, splat, store
from topicsmith.storage.sparse import Sparse

_SWEEPS = 5
_TOKENS_PER_THREAD = 2**18
_CELLS_PER_CALL = 2**22  # tokens x topics
_AHEAD = 8  # tokens, whose words' counts are fetched early


@dataclass(frozen=True, eq=False)
class Drawn:
    problem: Problem
    estimates: Estimates

    def given(self, expected: Callable[[], Expected]) -> Values:
        """In input order. `expected` infers the training documents, should that be of use."""
        problem, estimates = self.problem, self.estimates
        network, priors = estimates.shapes.network, estimates.priors
        n_useful = 1 + len(problem.text.ids) // _TOKENS_PER_THREAD
        with Team(thread_count(problem.settings.n_jobs, n_useful)) as team:
            if is_lda(network):
                return {network.text_loop.sampled[0].name: self._from_use(expected()[USE], team)}
            topics = estimates.counts[network.topic_node.name].toarray()
            start = WarmStart(topics, float(priors[network.topic_node.prior].mean()), ALPHA)
            # The fitted counts hold the sampler to the fit's own numbering of every variable.
            known = {name: counts.truncated(0.5) for name, counts in estimates.counts.items()}
            sampler = Sampler(replace(problem, priors=priors, known=known), team, start)
            sampler.sweep(_SWEEPS)
        return sampler.assignments().in_input_order()

    def _from_use(self, use: Sparse, team: Team) -> Any:
        """Each token's topic by itself, in proportion to (n_dk + alpha_k) p(word | k)."""
        estimates, text, n_topics = self.estimates, self.problem.text, use.shape[1]
        theta, phi = (draw.node for draw in estimates.shapes.network.text_loop.draws)
        counts, beta = estimates.counts[phi.name], estimates.priors[phi.prior].item()
        by_word = replace(counts, shape=(counts.shape[0], padded(n_topics))).toarray(np.float32)
        totals = estimates.totals(phi) + beta * len(by_word)
        model = by_word, beta, estimates.priors[theta.prior][0] / totals, 1 / totals
        documents = text.ids, text.starts, use.data, use.indices, use.indptr.astype(np.int64)
        drawn, key = np.empty(len(text.ids), np.int32), self.problem.settings.seed % 2**63

        def work(first: int, last: int) -> None:
            scratch = np.zeros((2, padded(n_topics)), np.float32)
            _draw(first, last, documents, model, key, scratch, drawn)

        team.share(work, list(blocks(text.starts, max(1, _CELLS_PER_CALL // n_topics))))
        return drawn


@kernel
def _draw(
    first: int, last: int, documents: Any, model: Any, key: int, scratch: Any, drawn: Any
) -> None:
    (ids, starts, uses, topics, bounds), (by_word, beta, floor, scale) = documents, model
    width, words, counts = scratch.shape[1], span(ids), span(by_word)
    odds, sums = row(span(scratch), 0, width), row(span(scratch), 1, width)
    for doc in range(first, last):
        for k in range(len(floor)):
            odds[k] = floor[k]
        for at in range(bounds[doc], bounds[doc + 1]):
            odds[topics[at]] += uses[at] * scale[topics[at]]
        for i in range(starts[doc], starts[doc + 1]):
            soon, totals = words[min(i + _AHEAD, len(words) - 1)] * width, splat(0)
            for k in steps(width, LANES):
                prefetch(counts, soon + k)
                totals += load(odds, k) * (load(counts, words[i] * width + k) + float32(beta))
                store(sums, k, totals)
            drawn[i] = min(locate(sums, width, uniform(key, i) * lane_sum(totals)), len(floor) - 1)
