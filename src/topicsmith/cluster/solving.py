"""Solving a problem whose documents are in shards, with the engine's own schedule and updates."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from topicsmith.cluster.sampler import ShardedSampler
from topicsmith.cluster.tally import Counts
from topicsmith.cluster.tasks import Cluster, Future
from topicsmith.cluster.updates import shared_updates
from topicsmith.corpus.tokens import Tokens, no_words
from topicsmith.engine.assignments import Gathered
from topicsmith.engine.live import without_dead
from topicsmith.engine.methods import Solution, not_conjugate, starting_topics
from topicsmith.engine.problem import Problem, Settings
from topicsmith.engine.training import train
from topicsmith.engine.variational import search
from topicsmith.engine.workers import Team
from topicsmith.errors import TopicsmithError
from topicsmith.script.network import Network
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
    cluster: Cluster, problem: Problem, problems: Sequence[Future], n_tokens: int, gathers: bool
) -> Solution:
    """`problems` has one for each shard, whose texts have `n_tokens` between them.

    `gathers` brings the last sweep's values to this machine.
    """
    topics = cache(partial(_searched, cluster, problem, problems, n_tokens))
    warm = remembered("warm", lambda: cluster.result(cluster.submit(_is_found, topics())), bool)
    sampler = ShardedSampler(cluster, problem, problems, topics if warm else None)
    estimates, trace = train(sampler, shared_updates(sampler), warm)
    network, parts = sampler.network, sampler.assignments() if gathers else [{}]
    values = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    if node := network.open_node:
        uses = sampler.snapshots()[network.topic_node.name].sum(axis=0)
        estimates, numbers = without_dead(estimates, node, uses)
        values = {name: numbers[own].astype(np.int32) for name, own in values.items()}
    return estimates, trace, Gathered(values) if gathers else None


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
    text = Tokens.concatenated(list(samples), no_words())
    with Team(settings.n_jobs or 1) as team:
        return starting_topics(replace(first, settings=settings, text=text, known=known), team)


def _is_found(topics: Any) -> bool:
    return topics is not None
