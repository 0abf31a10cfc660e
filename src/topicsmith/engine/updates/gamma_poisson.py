"""What Poisson factor analysis draws between sweeps (Zhou et al. 2012; Zhou and Carin 2015).

With the rates and the topics integrated out, a token's step is LDA's with shapes r for alpha and a
factor p_k. Given the tokens' topics, r, p and eta have exact conditionals that need only the counts
that are not zero. CRT(n, a) is the number of tables that n customers open in a Chinese restaurant.
"""

from typing import Any

import numpy as np

from topicsmith.engine.chain import Chain
from topicsmith.engine.evidence import Evidence, shared_evidence
from topicsmith.engine.priors import LARGEST, SMALLEST, Floats
from topicsmith.engine.special import gammaln
from topicsmith.engine.updates.base import Update
from topicsmith.engine.updates.draws import log_gamma, seat_tables
from topicsmith.notes import note
from topicsmith.numerics.vector import padded
from topicsmith.script.network import Node
from topicsmith.storage.trees import POSITIVE, Arrays, shaped

_SHAPE, _RATE = 1.0, 1.0  # of the Gamma prior on each r_k, and on eta
_MARGIN = 1e-12  # keeps p from 0, where the kernels' products would leave float32, and from 1
_SWEEPS_TO_THIN_OUT = 700
# A beta process always has a few short-lived topics: so few tokens, and so far below the typical.
_STRAY_TOKENS, _STRAY_RATIO = 100, 0.05


def _gamma(n_tables: Any, exposure: Any, rng: np.random.Generator) -> Floats:
    drawn = rng.gamma(_SHAPE + n_tables) / (_RATE + exposure)
    return np.asarray(np.clip(drawn, SMALLEST, LARGEST))


def poisson_updates(sampler: Chain) -> dict[str, Update]:
    """None unless the script is a Poisson factor analysis."""
    network, fixed = sampler.network, sampler.problem.settings.fixed_priors
    if (rates := network.rate_node) is None:
        return {}
    updates: dict[str, Update] = {rates.name: Rates(sampler, rates, rates.prior not in fixed)}
    if (words := network.topic_node).prior not in fixed:
        updates[words.name] = WordPrior(sampler, words)
    return updates


class Rates(Update):
    """Draws r and p, for N documents with n_k tokens of topic k:

        r_k ~ Gamma(1 + sum_d CRT(n_dk, r_k), rate 1 - N log(1 - p_k))
        p_k ~ Beta(a + n_k, b + N r_k)

    A capped node's prior is a beta process, (a, b) = (1/K, 1 - 1/K); any other's is (1, 1).
    Where an earlier fit is continued, its r and p are held.
    """

    def __init__(self, sampler: Chain, node: Node, learnt: bool) -> None:
        self._sampler, self._node, self._learnt = sampler, node, learnt
        self._n_docs, n_topics = sampler.n_documents, sampler.shapes.outcomes(node)
        self._beta = (1 / n_topics, 1 - 1 / n_topics) if node.capped else (1.0, 1.0)
        self._held: Arrays | None = sampler.problem.held.get(node.name)
        self._draws: list[tuple[Floats, Floats]] = []
        r = sampler.priors[node.prior][0]
        if self._held:
            self.publish(r, self._held["p"])
            return
        # Topics die, and repeats are born, only as fast as p follows them.
        if node.capped or sampler.network.text_loop.distinct:
            self.interval = 2
        self.shortest_burn_in = _SWEEPS_TO_THIN_OUT * node.capped
        n_tokens = sampler.n_tokens(sampler.network.text_loop)
        self.publish(r, np.full(n_topics, n_tokens / (n_tokens + self._n_docs * r.sum())))

    def step(self, settled: bool) -> None:
        if not settled or self._held:
            return
        evidence, rng = self._sampler.local_evidence(self._node), self._sampler.rng
        r, (a, b) = self.r, self._beta
        if self._learnt:
            exposure = -self._n_docs * np.log1p(-self.p)
            r = _gamma(seat_tables(evidence.counts, r, rng), exposure, rng)
        self.publish(r, rng.beta(a + self._totals(evidence), b + self._n_docs * r))
        self._draws.append((self.r, self.p))

    def publish(self, r: Floats, p: Floats) -> None:
        """Make the next sweeps use these."""
        sampler, node = self._sampler, self._node
        self.r, self.p = r, np.clip(p, _MARGIN, 1 - _MARGIN)
        sampler.set_priors(sampler.priors | {node.prior: r[None]})
        chances = sampler.state[f"{node.name}_chances"] = np.zeros(padded(len(p)), np.float32)
        chances[: len(p)] = self.p

    def log_likelihood(self) -> float:
        """What turns the node's Dirichlet evidence into negative binomials."""
        evidence, r, p = self._sampler.local_evidence(self._node), self.r, self.p
        lengths = evidence.totals
        orders = lengths.times @ gammaln(lengths.values + 1)
        rising = lengths.gain(r.sum(keepdims=True)).sum()
        chances = self._totals(evidence) @ np.log(p) + self._n_docs * r @ np.log1p(-p)
        return float(rising - orders + chances)

    def state(self) -> Any:
        return np.array(self._draws)

    def restore(self, saved: Any) -> None:
        if len(saved):
            shaped(saved, (len(saved), 2, len(self.r)), low=POSITIVE)
            self._draws = [(r, p) for r, p in saved]
            self.publish(*self._draws[-1])

    def result(self) -> Arrays:
        """Settle on the mean shapes, and mean counts r p / (1 - p), of the last third of draws."""
        if self._held:
            return self._held
        r, p = np.transpose(self._draws[2 * len(self._draws) // 3 :], (1, 0, 2))
        shapes, counts = r.mean(axis=0) if self._learnt else self.r, (r * p / (1 - p)).mean(axis=0)
        self.publish(shapes, counts / (counts + shapes))
        if self._node.capped:
            self._empty_strays()
        return {"p": self.p}

    def _empty_strays(self) -> None:
        """Hand the tokens of short-lived topics to the others, so that those are dropped."""
        totals = self._totals(self._sampler.local_evidence(self._node))
        typical = totals @ totals / totals.sum()  # the size of a random token's topic
        kept = totals >= min(_STRAY_TOKENS, _STRAY_RATIO * typical)
        if kept.all():
            note(f"All {len(kept):,} topics are in use. Allow more to see how many are needed.")
        self.publish(self.r, self.p * kept)
        self._sampler.sweep()

    def _totals(self, evidence: Evidence) -> Any:
        counts = evidence.counts
        return np.bincount(counts.cells, counts.values * counts.times, len(self.r))


class WordPrior(Update):
    """Draws eta, for V words, through u_k ~ Beta(V eta, n_k):

    eta ~ Gamma(1 + sum_kw CRT(n_wk, eta), rate 1 - V sum_k log u_k)
    """

    def __init__(self, sampler: Chain, node: Node) -> None:
        self._sampler, self._node = sampler, node

    def step(self, settled: bool) -> None:
        if not settled:
            return
        sampler, node, rng = self._sampler, self._node, self._sampler.rng
        counts = sampler.snapshots()[node.name]
        evidence = shared_evidence(sampler.shapes, node, counts)
        eta, n_words = sampler.priors[node.prior][0], evidence.ties
        totals = np.repeat(evidence.totals.values, evidence.totals.times)
        own = log_gamma(np.full(len(totals), n_words * eta), rng)
        log_u = own - np.logaddexp(own, np.log(rng.gamma(totals)))
        drawn = _gamma(seat_tables(evidence.counts, eta, rng), -n_words * log_u.sum(), rng)
        sampler.set_priors(sampler.priors | {node.prior: drawn[None]})

    def state(self) -> None:
        """Eta is among the sampler's priors."""

    def restore(self, saved: None) -> None:
        """The sampler's priors bring eta back."""
