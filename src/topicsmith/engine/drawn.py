"""Assignments for a fit that made no draws, made only when they are asked for."""

from dataclasses import dataclass, replace

import numpy as np

from topicsmith.engine.assignments import Values
from topicsmith.engine.estimates import Estimates
from topicsmith.engine.problem import Problem
from topicsmith.engine.sampler import Sampler
from topicsmith.engine.variational.mixtures import is_lda
from topicsmith.engine.variational.search import ALPHA
from topicsmith.engine.warm_start import WarmStart
from topicsmith.engine.workers import Team, thread_count

_SWEEPS = 5
_TOKENS_PER_THREAD = 2**18


@dataclass(frozen=True, eq=False)
class Drawn:
    problem: Problem
    estimates: Estimates

    def in_input_order(self) -> Values:
        problem, estimates = self.problem, self.estimates
        network, priors = estimates.shapes.network, estimates.priors
        topics = estimates.counts[network.topic_node.name].toarray()
        start = WarmStart(topics, float(priors[network.topic_node.prior].mean()), ALPHA)
        n_useful = 1 + len(problem.text.ids) // _TOKENS_PER_THREAD
        with Team(thread_count(problem.settings.n_jobs, n_useful)) as team:
            if is_lda(network):  # the start is all that there is to draw
                drawn = np.zeros(len(problem.text.ids), np.uint16)
                key = problem.settings.seed % 2**63
                start.draw_tokens(problem.text.ids, problem.text.starts, key, team, drawn)
                return {network.text_loop.sampled[0].name: drawn.astype(np.int32)}
            # The fitted counts hold the sampler to the fit's own numbering of every variable.
            known = {
                name: c.matrix().rint().astype(np.int64) for name, c in estimates.counts.items()
            }
            for counts in known.values():
                counts.eliminate_zeros()
            sampler = Sampler(replace(problem, priors=priors, known=known), team, start)
            sampler.sweep(_SWEEPS)
        return sampler.assignments().in_input_order()
