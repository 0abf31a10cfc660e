"""Solving a problem whose documents are in shards, with the engine's own schedule and updates."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from topicsmith.cluster.sampler import ShardedSampler
from topicsmith.cluster.tally import Counts
from topicsmith.cluster.tasks import Cluster, Future
from topicsmith.corpus.tokens import NO_WORDS, Tokens
from topicsmith.engine import priors as dirichlet
from topicsmith.engine.estimates import Estimates
from topicsmith.engine.methods import not_conjugate, starting_topics
from topicsmith.engine.problem import Problem, Settings
from topicsmith.engine.trace import Trace
from topicsmith.engine.training import train
from topicsmith.engine.updates.base import Update
from topicsmith.engine.updates.gamma_poisson import Rates, WordPrior
from topicsmith.engine.updates.repeats import Repeats
from topicsmith.engine.variational import search
from topicsmith.engine.workers import Team
from topicsmith.errors import TopicsmithError
from topicsmith.script.network import Network, Node
from topicsmith.storage.checkpoint import remembered


def refuse_unless_sharded(name: str, network: Network, settings: Settings) -> None:
    if not network.rate_node and (cause := not_conjugate(network)):
        raise TopicsmithError(
            f"{name} cannot be fitted on a cluster, which needs a Dirichlet-categorical script, "
            f"PFA or BPFA; here {cause}. Fit it on one machine."
        )
    if settings.inference not in ("auto", "gibbs"):
        raise TopicsmithError(
            f'A cluster fits by Gibbs sampling, not {settings.inference}. Use inference "auto".'
        )


def solve(
    cluster: Cluster, problem: Problem, problems: Sequence[Future], n_tokens: int
) -> tuple[Estimates, Trace, ShardedSampler]:
    """`problems` has one for each shard, whose texts have `n_tokens` between them."""
    topics = cache(partial(_searched, cluster, problem, problems, n_tokens))
    warm = remembered("warm", lambda: cluster.result(cluster.submit(_is_found, topics())), bool)
    sampler = ShardedSampler(cluster, problem, problems, topics if warm else None)
    return *train(sampler, _updates(sampler), warm), sampler


def _searched(
    cluster: Cluster, problem: Problem, problems: Sequence[Future], n_tokens: int
) -> Future:
    """One worker searches a sample from all the shards, as one machine would the corpus."""
    n_topics = problem.shapes.components(problem.shapes.network.topic_node)
    share = min(1.0, 2 * search.largest_sample(n_topics) / n_tokens)
    samples = [cluster.submit(partial(_sample, share), own) for own in problems]
    [(at, n_threads)] = cluster.places(1)
    known = {name: counts * share for name, counts in problem.known.items()}
    settings = replace(problem.settings, n_jobs=n_threads)
    return cluster.submit(partial(_search, settings, known), problems[0], samples, at=at)


def _sample(share: float, problem: Problem) -> Tokens:
    rng = np.random.default_rng(problem.settings.seed)
    return search.sample_of(problem.text, max(1, round(share * len(problem.text.ids))), rng)


def _search(settings: Settings, known: Counts, first: Problem, samples: list[Tokens]) -> Any:
    text = Tokens.concatenated(list(samples), NO_WORDS)
    with Team(settings.n_jobs or 1) as team:
        return starting_topics(replace(first, settings=settings, text=text, known=known), team)


def _is_found(topics: Any) -> bool:
    return topics is not None


def _updates(sampler: ShardedSampler) -> dict[str, Update]:
    """Shards see to their own repeats of words, and to their own documents' labels."""
    network, fixed = sampler.network, sampler.problem.settings.fixed_priors
    updates: dict[str, Update] = {}
    for name, node in network.nodes.items():
        if node.labels:
            updates[name] = _Labels(sampler, node, learnt=node.prior not in fixed)
        elif node == network.rate_node:
            rates = updates[name] = Rates(sampler, node, learnt=node.prior not in fixed)
            if network.text_loop.distinct:
                rates.shortest_burn_in = max(rates.shortest_burn_in, Repeats.shortest_burn_in)
        elif network.rate_node and node.prior not in fixed:
            updates[name] = WordPrior(sampler, node)
    return updates


class _Labels(Update):
    """Learns the prior of a node that is restricted to labels, from the shards' own slopes."""

    def __init__(self, sampler: ShardedSampler, node: Node, learnt: bool) -> None:
        self._sampler, self._node, self._learnt = sampler, node, learnt

    def step(self, settled: bool) -> None:
        sampler, prior = self._sampler, self._node.prior
        if settled and self._learnt:
            default = dirichlet.default_value(sampler.shapes, self._node)
            better = dirichlet.minka_step(
                sampler.priors[prior], self._sum(0), self._sum(1), default
            )
            sampler.set_priors(sampler.priors | {prior: better})

    def log_likelihood(self) -> float:
        return float(self._sum(2))

    def state(self) -> None:
        """The prior is among the sampler's."""

    def restore(self, saved: None) -> None:
        """The sampler's priors bring it back."""

    def _sum(self, part: int) -> Any:
        """In an order that owes nothing to the workers, as these are not whole numbers."""
        by_shard = self._sampler.tally.restricted
        return sum(by_shard[seed][self._node.name][part] for seed in sorted(by_shard))
