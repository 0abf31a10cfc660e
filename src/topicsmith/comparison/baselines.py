"""The likelihood of held-out documents if words were independent, which any model should beat."""

import numpy as np
from scipy.special import gammaln

from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.likelihood.scores import Floats, Outcome


def unigram(outcome: Outcome, training: Tokens, held_out: Tokens) -> Floats:
    """Each held-out document's log-likelihood, as a sequence, a bag or a set of words."""
    n_tokens, n_documents = training.frequencies()
    counts = held_out.counts()
    if outcome is Outcome.PRESENCE:
        chance = (n_documents + 0.5) / (len(training) + 1)
        return np.asarray(counts.sign() @ np.log(chance / (1 - chance)) + np.log1p(-chance).sum())
    weights = n_tokens + _likeliest_prior(n_tokens)
    sequence = counts @ np.log(weights / weights.sum())
    if outcome is Outcome.SEQUENCE:
        return np.asarray(sequence)
    # Independent Poisson counts, with the training documents' mean length.
    length, log_factorials = training.lengths.mean(), counts.astype(np.float64)
    log_factorials.data = gammaln(counts.data + 1)
    return np.asarray(
        sequence + held_out.lengths * np.log(length) - length - log_factorials.sum(axis=1)
    )


def _likeliest_prior(counts: Offsets) -> float:
    """The symmetric Dirichlet prior under which these counts are likeliest."""
    from scipy.optimize import minimize_scalar  # slow to import, and a plain fit never needs it

    def surprise(log_prior: float) -> float:
        prior = np.exp(log_prior)
        total = len(counts) * prior
        words = (gammaln(counts + prior) - gammaln(prior)).sum()
        return float(gammaln(total + counts.sum()) - gammaln(total) - words)

    return float(np.exp(minimize_scalar(surprise, bounds=(-7, 12), method="bounded").x))
