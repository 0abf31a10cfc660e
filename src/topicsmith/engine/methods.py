"""Which method solves a problem, and running it."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

from topicsmith.blas import one_blas_thread
from topicsmith.compiler.plan import DENSE_LIMIT
from topicsmith.corpus.corpus import Corpus
from topicsmith.engine.assignments import Assignments, LastSweep
from topicsmith.engine.drawn import Drawn
from topicsmith.engine.estimates import Estimates
from topicsmith.engine.layout import LEAST_BATCHES
from topicsmith.engine.live import keep_live
from topicsmith.engine.problem import Problem
from topicsmith.engine.sampler import Sampler
from topicsmith.engine.trace import Trace
from topicsmith.engine.training import train
from topicsmith.engine.updates.starting import start_updates
from topicsmith.engine.variational import search
from topicsmith.engine.variational.convergence import Method, converge
from topicsmith.engine.variational.general import Collapsed, MeanField
from topicsmith.engine.variational.mixtures import Mixtures, is_lda
from topicsmith.engine.warm_start import WarmStart, topic_variable
from topicsmith.engine.workers import Team, thread_count
from topicsmith.notes import note
from topicsmith.script.network import Family, Kind, Network

Solution = tuple[Estimates, Trace, LastSweep | Drawn | None]

_SAMPLED_TOKENS = 20_000
# In one batch; with fewer, threads only wait for each other. The first two need a quarter of it.
_TOKENS_PER_THREAD = 512
# With fewer tokens than these, in a document or in all, averaged Gibbs sampling ends better.
_LONG_DOCUMENT, _LARGE_CORPUS = 100, 100_000


def not_conjugate(network: Network) -> str:
    """What keeps a script from being Dirichlet-categorical; empty if nothing does."""
    for node in network.nodes.values():
        if node.family is Family.COPY:
            return f"a draw copies `{node.name}`"
        if node.family is not Family.DIRICHLET:
            return f"`{node.name}` is {node.family}"
        if node.concentration:
            return f"`{node.name}` has an unbounded size"
    return next((f"`{r.node}` is {r.family}" for r in network.responses), "")


@contextmanager
def team_for(problem: Problem) -> Iterator[Team]:
    documents = problem.documents
    batch_size = -(-len(documents) // LEAST_BATCHES)
    n_tokens = len(documents.of(problem.shapes.network.text_loop).ids)
    shares = n_tokens / (LEAST_BATCHES * _TOKENS_PER_THREAD)
    useful = int(max(shares, min(4 * shares, 2)))
    with Team(min(thread_count(problem.settings.n_jobs, useful), batch_size)) as team:
        yield team


def solve(problem: Problem, corpus: Corpus) -> Solution:
    """The estimates include the known counts."""
    with team_for(problem) as team:
        topics = starting_topics(problem, team)
        method = _variational_method(problem, warm=topics is not None)
        if method is None:
            return _sample(problem, corpus, team, topics)
        method.start(topics, team)
        estimates, trace = converge(method, warm=topics is not None)
    is_default = problem.settings.inference == "auto"
    return estimates, trace, Drawn(problem, estimates) if is_default else None


def starting_topics(problem: Problem, team: Team) -> Any:
    """Counts of words x topics, or None for a random start."""
    settings, network = problem.settings, problem.shapes.network
    if topic_variable(network, problem.continues) is None:
        return None
    if problem.continues:
        known = problem.known[network.topic_node.name]
        affordable = 16 * np.prod(known.shape) <= settings.memory and known.nnz
        return known.toarray(np.float32) if affordable else None
    plain = settings.inference == "gibbs" or settings.strategy != "auto"
    return None if plain else search.search(problem, team)


def warm_start(topics: Any) -> WarmStart | None:
    if topics is None:
        return None
    return WarmStart(topics, search.word_prior(topics.sum(), *topics.shape), search.ALPHA)


def _variational_method(problem: Problem, warm: bool) -> Method | None:
    """None stands for Gibbs sampling."""
    settings, network = problem.settings, problem.shapes.network
    is_default = settings.inference == settings.strategy == "auto"
    if settings.inference in ("auto", "gibbs") and not (
        is_default and warm and _suits_cvb0(problem)
    ):
        return None
    kind = MeanField if settings.inference == "vb" else Mixtures if is_lda(network) else Collapsed
    # Laying the tokens out takes memory too, so a hopeless case is told from a sample.
    n_bytes = _n_distinct(problem) * kind.least_bytes(problem)
    if n_bytes <= 2 * settings.memory:
        method = kind(problem)
        if (n_bytes := method.n_bytes) <= settings.memory:
            return method
    note(
        f"Using Gibbs sampling: {kind.name} would need {n_bytes / 2**30:,.3g} GB, and "
        f"memory_gb (--memory) allows {settings.memory / 2**30:,.3g}."
    )
    return None


def _n_distinct(problem: Problem) -> float:
    """About how many distinct words the documents have between them."""
    text, shapes = problem.text, problem.shapes
    sample = text.take(np.arange(0, len(text), max(1, len(text.ids) // _SAMPLED_TOKENS)))
    n_found = sample.bags(shapes.outcomes(shapes.network.topic_node)).nnz
    return n_found * len(text.ids) / max(1, len(sample.ids))


def _suits_cvb0(problem: Problem) -> bool:
    """CVB0 ends as well as averaged sampling, and far sooner, where counts are large."""
    network, text = problem.shapes.network, problem.text
    if not_conjugate(network) or network.head.variables:
        return False
    # It learns the groups of a prior badly: one of them takes all the tokens.
    if any(node.group_axis is not None for node in network.nodes.values()):
        return False
    own_counts = network.local_nodes or any(
        v.kind is Kind.ENTRY for v in network.variables.values()
    )
    least = _LONG_DOCUMENT * int(np.count_nonzero(text.lengths)) if own_counts else 0
    narrow = problem.shapes.combinations[network.text_loop.name] <= DENSE_LIMIT
    return narrow and len(text.ids) >= max(_LARGE_CORPUS, least)


def _sample(
    problem: Problem, corpus: Corpus, team: Team, topics: Any
) -> tuple[Estimates, Trace, Assignments]:
    start = warm_start(topics)
    sampler = Sampler(problem, team, start)
    updates = start_updates(sampler, corpus)
    # BLAS threads spin after each product, on the cores that the sampler needs.
    with one_blas_thread() if updates else nullcontext():
        estimates, trace = train(sampler, updates, warm=start is not None)
    if problem.continues:  # topics keep their numbers, used or not
        return estimates, trace, sampler.assignments()
    estimates, last_sweep = keep_live(estimates, sampler.assignments())
    return estimates, trace, last_sweep
