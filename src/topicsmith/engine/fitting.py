"""A fit from start to finish: documents to a problem, and its solution to a `Fitted`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from topicsmith.aside import aside
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.pools import joined, pools
from topicsmith.corpus.tokens import MAX_TOKENS, Offsets
from topicsmith.engine.carrying import Carried, refuse_unless_carried
from topicsmith.engine.encoding import Documents, Encoding, learn_encoding
from topicsmith.engine.fitted import Fitted, Training
from topicsmith.engine.fold_in import FoldIn
from topicsmith.engine.methods import Solution, not_conjugate, solve
from topicsmith.engine.priors import SMALLEST, Priors, starting_priors
from topicsmith.engine.problem import Problem, Settings
from topicsmith.engine.seeding import seed_counts
from topicsmith.engine.tables import affordable_plan
from topicsmith.engine.updates.unbounded import FIRST_ROOM
from topicsmith.errors import DataError, TopicsmithError
from topicsmith.script.network import Network, Unit
from topicsmith.script.shapes import resolve
from topicsmith.storage.sparse import Sparse


def check_settings(network: Network, settings: Settings) -> None:
    """Refuse what this script cannot be fitted with."""
    if settings.inference in ("cvb0", "vb") and (cause := not_conjugate(network)):
        raise TopicsmithError(
            f"{settings.inference} needs a Dirichlet-categorical script, and here {cause}. "
            'Use inference "auto" or "gibbs".'
        )
    if settings.pool is not None and network.responses:
        column = network.responses[0].column
        raise TopicsmithError(f"This model cannot pool: a pool would have no one `{column}`.")


def fit(
    network: Network,
    corpus: Corpus,
    settings: Settings,
    solver: Callable[[Problem], Solution] | None = None,
) -> Fitted:
    """`solver` takes the place of this machine's methods."""
    encoding, documents = learn_encoding(network, corpus)
    problem = pose(encoding, documents, corpus, settings)
    if settings.seed_words:
        problem = seeded(problem, encoding, word_frequencies(problem))
    solution = solver(problem) if solver else aside(corpus.n_tokens, solve, problem, corpus)
    return concluded(problem, encoding, documents, solution, {})


def word_frequencies(problem: Problem) -> Offsets:
    return problem.text.word_counts(problem.shapes.outcomes(problem.shapes.network.topic_node))


def seeded(problem: Problem, encoding: Encoding, frequency: Offsets) -> Problem:
    seeds = seed_counts(problem.settings.seed_words, encoding, problem.shapes, frequency)
    return replace(problem, known=seeds)


def update(earlier: Fitted, corpus: Corpus, settings: Settings) -> Fitted:
    """Fit more documents, with the earlier counts as part of the prior, and add their counts."""
    network, n_before = earlier.encoding.network, earlier.estimates.counts
    refuse_unless_carried(network)
    encoding, documents = learn_encoding(network, corpus, earlier.encoding)
    n_live = earlier.estimates.shapes.n_unbounded
    problem = pose(encoding, documents, corpus, replace(settings, fixed_priors={}), n_live)
    n_known = max(counts.sum() for counts in n_before.values())
    if n_known + sum(len(own.ids) for own in problem.documents.tokens.values()) > MAX_TOKENS:
        raise DataError(f"A model can learn from at most {MAX_TOKENS:,} tokens in all.")
    carried = Carried(earlier, encoding, problem.shapes)
    priors = _with_shapes(carried.priors(), problem, 1 / _share_of_pool(problem, documents))
    problem = replace(
        problem,
        settings=replace(settings, fixed_priors=priors),
        priors=priors,
        known=carried.whole_counts(settings.seed),
        continues=True,
        held=earlier.estimates.fitted,
    )
    solution = aside(corpus.n_tokens, solve, problem, corpus)
    later = concluded(problem, encoding, documents, solution, carried.counts)
    assert isinstance(later.training, Training)
    return replace(later, training=carried.followed_by(later.training))


def pose(
    encoding: Encoding,
    documents: Documents,
    corpus: Corpus,
    settings: Settings,
    n_unbounded: int = FIRST_ROOM,
) -> Problem:
    network = encoding.network
    members = None if settings.pool is None else pools(corpus, settings.pool)
    if members is not None:
        documents = documents.pooled(network, members)
    text = documents.of(network.text_loop)
    if network.text_loop.unit is Unit.PAIRS:
        text = corpus.tokens.renumber(corpus.tokens.lookup(encoding.word_numbers))
        text = text if members is None else joined(text, members)
    shapes = resolve(network, settings.sizes, encoding.sizes(n_unbounded))
    plan = affordable_plan(shapes, settings.strategy, len(documents))
    priors = starting_priors(shapes, settings.fixed_priors)
    return Problem(settings, shapes, plan, documents, text, priors)


def concluded(
    problem: Problem,
    encoding: Encoding,
    documents: Documents,
    solution: Solution,
    earlier_counts: dict[str, Any],
) -> Fitted:
    estimates, trace, last_sweep = solution
    counts = dict(estimates.counts)
    for name, known in problem.known.items():
        own = Sparse.added([counts[name], known], (1, -1))
        own = Sparse.added([own, earlier_counts[name]]) if earlier_counts else own
        counts[name] = replace(own, data=own.data.astype(np.float32))
    estimates = replace(estimates, counts=counts)
    if problem.settings.pool is not None:  # the pools are not the user's documents
        priors = _with_shapes(estimates.priors, problem, _share_of_pool(problem, documents))
        estimates, last_sweep = replace(estimates, priors=priors), None
    fold_in = FoldIn(estimates)
    training = Training(fold_in, documents, last_sweep, problem.settings.n_jobs)
    return Fitted(encoding, fold_in, training, trace)


def _share_of_pool(problem: Problem, documents: Documents) -> float:
    """How much of a pool the average document is."""
    if problem.settings.pool is None:
        return 1.0
    lengths = documents.of(problem.shapes.network.text_loop).lengths
    return float(lengths.mean() / problem.text.lengths.mean())


def _with_shapes(priors: Priors, problem: Problem, factor: float) -> Priors:
    """Gamma rates add up, so a document's shapes are its share of a pool's."""
    if (node := problem.shapes.network.rate_node) is None:
        return priors
    return priors | {node.prior: np.maximum(priors[node.prior] * factor, SMALLEST)}
