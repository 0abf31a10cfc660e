"""Direct sampling, which errs low, and the harmonic mean, which errs high."""

import numpy as np

from topicsmith.likelihood.classic.posterior import Chain, Document
from topicsmith.likelihood.replicates import from_weights
from topicsmith.likelihood.scores import Scores


def direct(document: Document, n_samples: int) -> Scores:
    """The mean of p(document | l) over draws of l from its prior."""
    scales = document.p / (1 - document.p)
    draws = (document.draw_logs(document.r, scales, n) for n in document.pieces(n_samples))
    found = from_weights(np.concatenate([document.log_given_factors(x) for x in draws]), "ds")
    return Scores.estimated(found.values, found.errors, "ds (misleading: too low)")


def harmonic(document: Document, n_samples: int) -> Scores:
    """The harmonic mean of p(document | l) over draws of l from its posterior."""
    chain = Chain(document)
    chain.burn_in(n_samples)
    logs = np.concatenate([document.log_given_factors(x) for x, _ in chain.run(n_samples)])
    found = from_weights(-logs, "hm")
    return Scores.estimated(-found.values, found.errors, "hm (misleading: too high)")
