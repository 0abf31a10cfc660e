"""CVB0 for scripts with LDA's structure, over tiles."""

from typing import Any

import numpy as np

from topicsmith.compiler import patterns
from topicsmith.engine.evidence import Evidence, Evidences, Histogram
from topicsmith.engine.problem import Problem
from topicsmith.engine.variational import search
from topicsmith.engine.variational.convergence import Method, significant
from topicsmith.engine.variational.rounding import rounded
from topicsmith.engine.variational.tile_kernels import ONE
from topicsmith.engine.variational.tiled import Tiled, tiled_bytes
from topicsmith.engine.workers import Team
from topicsmith.script.network import Network

_PUSH = 0.9  # at 1, a belief whose aim stays put would swing about it for ever
_GUIDED_SWEEPS = 2


def is_lda(network: Network) -> bool:
    """Of a Dirichlet-categorical script."""
    loop = network.text_loop
    return network.all_loops == (loop,) and patterns.is_plain_mixture(network, loop)


class Mixtures(Method):
    name = "cvb0"

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._theta, self._phi = (draw.node for draw in problem.shapes.network.text_loop.draws)
        self._n_topics = problem.shapes.components(self._phi)
        self._counts = problem.text.bags(problem.shapes.outcomes(self._phi))
        self.n_bytes = tiled_bytes(self._counts.nnz, sum(self._counts.shape), self._n_topics)
        self._lengths = Histogram.of(0, problem.text.lengths)

    @staticmethod
    def least_bytes(problem: Problem) -> float:
        return tiled_bytes(1, 0, problem.shapes.components(problem.shapes.network.topic_node))

    def start(self, topics: Any, team: Team) -> None:
        problem = self.problem
        state = self._state = Tiled(self._counts, self._n_topics, team)
        del self._counts
        if topics is None:
            state.scatter(problem.settings.seed % 2**63)
        else:
            n_tokens = len(problem.text.ids)
            state.add(topics if problem.continues else topics * np.float32(n_tokens / topics.sum()))
            beta = search.word_prior(n_tokens, len(topics), self._n_topics)
            for _ in range(_GUIDED_SWEEPS):
                state.sweep(search.ALPHA, beta, _PUSH)
            state.recount()
        if self._phi.name in problem.known:
            state.add(problem.known[self._phi.name].toarray())

    def sweep(self) -> None:
        alpha, beta = self.priors[self._theta.prior][0], self.priors[self._phi.prior].item()
        self._state.sweep(alpha, beta, _PUSH)

    def evidence(self) -> Evidences:
        state, topics = self._state, np.arange(self._n_topics)[None]
        sizes = np.rint(np.maximum(state.totals[: self._n_topics], 0) / ONE).astype(np.int64)
        by_word = rounded(state.by_word, 0 * topics, ONE)
        return {
            self._theta: Evidence(rounded(state.by_doc, topics, ONE), self._lengths, 1),
            self._phi: Evidence(by_word, Histogram.of(0, sizes), len(state.by_word)),
        }

    def arrays(self) -> dict[str, Any]:
        return self._state.arrays()

    def counts(self) -> dict[str, Any]:
        return {self._phi.name: significant(self._state.word_topic(), self.priors[self._phi.prior])}
