"""A fit on a cluster, from a corpus in this process or from one that the workers have read."""

from collections.abc import Callable
from dataclasses import replace

from topicsmith.cluster.posing import cut_up, pose_spread
from topicsmith.cluster.reading import Spread
from topicsmith.cluster.solving import solve
from topicsmith.cluster.tasks import Cluster
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.lexicon import require_words
from topicsmith.engine import fitting
from topicsmith.engine.fitted import Fitted, LeftOut, Overview
from topicsmith.engine.methods import Solution
from topicsmith.engine.problem import Problem, Settings
from topicsmith.script.network import Network


def fit(
    cluster: Cluster,
    n_shards: int | None,
    network: Network,
    source: Corpus | Spread,
    prepared: Callable[[Corpus], Corpus],
    settings: Settings,
) -> Fitted:
    """`prepared` names columns as the script does; a `Corpus` must have been through it."""
    if isinstance(source, Spread):
        return _fit_spread(source, n_shards, network, prepared, settings)

    def solver(problem: Problem) -> Solution:
        problems = cut_up(cluster, problem, n_shards)
        return solve(cluster, problem, problems, len(problem.text.ids), gathers=True)

    return fitting.fit(network, source, settings, solver)


def _fit_spread(
    spread: Spread,
    n_shards: int | None,
    network: Network,
    prepared: Callable[[Corpus], Corpus],
    settings: Settings,
) -> Fitted:
    """Only a sample of the documents comes to this machine."""
    require_words(spread.sample)
    encoding, problem, problems = pose_spread(spread, n_shards, network, prepared, settings)
    solution = solve(spread.cluster, problem, problems, spread.n_tokens, gathers=False)
    fitted = fitting.concluded(problem, encoding, problem.documents, solution, {})
    some = Overview.sampled(
        fitted.fold_in, encoding.encode(prepared(spread.sample)), settings.n_jobs
    )
    overview = replace(some, weights=some.weights * len(spread) / len(spread.sample))
    return replace(fitted, training=LeftOut(overview))
