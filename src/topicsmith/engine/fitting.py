"""A fit from start to finish: documents to a problem, and its solution to a `Fitted`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from topicsmith.compiler.plan import make_plan
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.pools import joined, pools
from topicsmith.corpus.tokens import MAX_TOKENS
from topicsmith.engine.carrying import Carried
from topicsmith.engine.encoding import Documents, Encoding, learn_encoding
from topicsmith.engine.estimates import Estimates
from topicsmith.engine.fitted import Fitted, Training
from topicsmith.engine.fold_in import FoldIn
from topicsmith.engine.methods import not_conjugate, solve, team_for
from topicsmith.engine.priors import SMALLEST, starting_priors
from topicsmith.engine.problem import Problem, Settings
from topicsmith.engine.sampler import Sampler
from topicsmith.engine.seeding import seed_counts
from topicsmith.engine.tables import refuse_huge_tables
from topicsmith.engine.updates.unbounded import FIRST_ROOM
from topicsmith.errors import DataError, TopicsmithError
from topicsmith.script.network import Network, Unit
from topicsmith.script.shapes import resolve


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


def fit(network: Network, corpus: Corpus, settings: Settings) -> Fitted:
    encoding, documents = learn_encoding(network, corpus)
    problem = _pose(encoding, documents, corpus, settings)
    if settings.seed_words:
        seeds = seed_counts(settings.seed_words, encoding, problem.shapes, problem.text)
        problem = replace(problem, known=seeds)
    return _solved(problem, encoding, documents, corpus, {})


def update(earlier: Fitted, corpus: Corpus, settings: Settings) -> Fitted:
    """Fit more documents, with the earlier counts as part of the prior, and add their counts."""
    network, n_before = earlier.encoding.network, earlier.estimates.counts
    if cause := not_conjugate(network):
        raise TopicsmithError(
            f"Only a Dirichlet-categorical model can be updated, and here {cause}. Fit a new one."
        )
    encoding, documents = learn_encoding(network, corpus, earlier.encoding)
    problem = _pose(encoding, documents, corpus, replace(settings, fixed_priors={}))
    if n_before[network.topic_node.name].sum() + 2 * len(problem.text.ids) > MAX_TOKENS:
        raise DataError(f"A model can learn from at most {MAX_TOKENS:,} tokens in all.")
    carried = Carried(earlier, encoding, problem.shapes)
    priors = carried.priors()
    problem = replace(
        problem,
        settings=replace(settings, fixed_priors=priors),
        priors=priors,
        known=carried.whole_counts(settings.seed),
        continues=True,
    )
    later = _solved(problem, encoding, documents, corpus, carried.counts)
    assert isinstance(later.training, Training)
    return replace(later, training=carried.followed_by(later.training))


@contextmanager
def sampling(
    network: Network, corpus: Corpus, settings: Settings
) -> Iterator[tuple[Encoding, Sampler]]:
    """A sampler at a random start. If any node needs an update, start those before sweeping."""
    encoding, documents = learn_encoding(network, corpus)
    problem = _pose(encoding, documents, corpus, settings)
    with team_for(problem) as team:
        yield encoding, Sampler(problem, team)


def _pose(encoding: Encoding, documents: Documents, corpus: Corpus, settings: Settings) -> Problem:
    network = encoding.network
    text = documents.of(network.text_loop)
    if network.text_loop.unit is Unit.PAIRS:
        text = corpus.tokens.renumber(corpus.tokens.lookup(encoding.word_numbers))
    if settings.pool is not None:
        members = pools(corpus, settings.pool)
        documents, text = documents.pooled(network, members), joined(text, members)
    shapes = resolve(network, settings.sizes, encoding.sizes(FIRST_ROOM))
    refuse_huge_tables(make_plan(shapes, settings.strategy), shapes, len(documents))
    return Problem(
        settings, shapes, documents, text, starting_priors(shapes, settings.fixed_priors)
    )


def _solved(
    problem: Problem,
    encoding: Encoding,
    documents: Documents,
    corpus: Corpus,
    earlier_counts: dict[str, Any],
) -> Fitted:
    estimates, trace, last_sweep = solve(problem, corpus)
    counts = dict(estimates.counts)
    for name, known in problem.known.items():
        own = (counts[name] - known).maximum(0)
        counts[name] = (own + earlier_counts.get(name, 0)).astype(np.float32)
    estimates = replace(estimates, counts=counts)
    if problem.settings.pool is not None:  # the pools are not the user's documents
        estimates, last_sweep = _per_document(estimates, problem, documents), None
    fold_in = FoldIn(estimates)
    training = Training(fold_in, documents, last_sweep, problem.settings.n_jobs)
    return Fitted(encoding, fold_in, training, trace)


def _per_document(estimates: Estimates, pooled: Problem, documents: Documents) -> Estimates:
    """Gamma rates add up, so a document's shape is its share of a pool's."""
    network = estimates.shapes.network
    if (node := network.rate_node) is None:
        return estimates
    share = documents.of(network.text_loop).lengths.mean() / pooled.text.lengths.mean()
    shapes = np.maximum(estimates.priors[node.prior] * share, SMALLEST)
    return replace(estimates, priors=estimates.priors | {node.prior: shapes})
