"""The likelihood of held-out documents if words were independent, which any model should beat."""

from dataclasses import replace

import numpy as np

from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.engine.special import gammaln
from topicsmith.likelihood.scores import Floats, Outcome

_ZOOMS = 5


def unigram(outcome: Outcome, training: Tokens, held_out: Tokens) -> Floats:
    """Each held-out document's log-likelihood, as a sequence, a bag or a set of words."""
    n_tokens, n_documents = training.frequencies()
    bags = held_out.bags()

    def by_document(terms: Floats) -> Floats:
        sums: Floats = replace(bags, data=terms).sum(axis=1)
        return sums

    if outcome is Outcome.PRESENCE:
        chance = (n_documents + 0.5) / (len(training) + 1)
        log_odds = np.log(chance / (1 - chance))
        return np.asarray(by_document(log_odds[bags.indices]) + np.log1p(-chance).sum())
    weights = n_tokens + _likeliest_prior(n_tokens)
    sequence = by_document(bags.data * np.log(weights / weights.sum())[bags.indices])
    if outcome is Outcome.SEQUENCE:
        return sequence
    # Independent Poisson counts, with the training documents' mean length.
    length, log_factorials = training.lengths.mean(), by_document(gammaln(bags.data + 1))
    return np.asarray(sequence + held_out.lengths * np.log(length) - length - log_factorials)


def _likeliest_prior(counts: Offsets) -> float:
    """The symmetric Dirichlet prior under which these counts are likeliest."""
    values, times = np.unique(counts, return_counts=True)
    low, high = -7.0, 12.0
    for _ in range(_ZOOMS):  # each narrows the range of its log to a sixteenth
        logs = np.linspace(low, high, 33)
        priors = np.exp(logs)
        words = (gammaln(values + priors[:, None]) - gammaln(priors)[:, None]) @ times
        totals = len(counts) * priors
        best = int(np.argmax(words + gammaln(totals) - gammaln(totals + counts.sum())))
        low, high = logs[max(best - 1, 0)], logs[min(best + 1, 32)]
    return float(priors[best])
