"""The left-to-right estimator: each word given those before it, averaged over one Gibbs chain."""

from collections.abc import Callable

import numpy as np

from topicsmith.deferred import special
from topicsmith.likelihood.classic.posterior import Chain, Document
from topicsmith.likelihood.replicates import from_weights
from topicsmith.likelihood.scores import Floats, Scores

# (document, samples x topics of shapes, each topic's chance, count) -> a log for each sample.
# Topic k gives the word NegativeBinomial(shape_k, chance_k) tokens.
Conditional = Callable[[Document, Floats, Floats, int], Floats]


def exact_conditionals(document: Document, n_samples: int) -> Scores:
    return _left_to_right(document, n_samples, _present if document.binary else _summed, "l2r")


def sampled_conditionals(document: Document, n_samples: int) -> Scores:
    conditional = _present if document.binary else _sampled  # presence needs no sum
    return _left_to_right(document, n_samples, conditional, "l2r-sampled")


def _left_to_right(d: Document, n_samples: int, conditional: Conditional, method: str) -> Scores:
    chain, parts = Chain(d), []
    before = 1 - d.p  # plus p_k times the mass of the words so far
    totals = np.zeros((1, len(d.r)))
    for word in range(len(d.phi) + 1):
        is_word = word < len(d.phi)  # the last step is all the absent words at once
        after = before + d.p * d.phi[word] if is_word else np.ones(len(d.r))
        # From the factors' means, as those last drawn may leave the newest word no topic.
        chain.restart((d.r + totals[-1]) * d.p / before)
        logs = []
        for _, totals in chain.run(n_samples, word, d.p / before):
            shapes = d.r + totals
            if is_word:
                logs.append(conditional(d, shapes, d.p * d.phi[word] / after, int(d.counts[word])))
            else:
                logs.append(shapes @ np.log(before))
        parts.append(from_weights(np.concatenate(logs), method))
        before = after
    found = Scores.joined(parts)
    reliable = not found.unreliable.any()
    error = np.sqrt((found.errors**2).sum(keepdims=True))
    return Scores.estimated(found.values.sum(keepdims=True), error, method, reliable)


def _present(_: Document, shapes: Floats, chances: Floats, count: int) -> Floats:
    return np.asarray(np.log(-np.expm1(shapes @ np.log1p(-chances))))


def _summed(_: Document, shapes: Floats, chances: Floats, count: int) -> Floats:
    """h_y, by y h_y = sum_k shape_k u_k, where u_k becomes chance_k (u_k + h) at each step."""
    logs, carried = shapes @ np.log1p(-chances), np.zeros(shapes.shape)
    for y in range(1, count + 1):
        carried = chances * (carried + 1)  # in units of the last h
        ratios = np.einsum("sk,sk->s", shapes, carried) / y
        carried /= ratios[:, None]
        logs += np.log(ratios)
    return np.asarray(logs)


def _sampled(d: Document, shapes: Floats, chances: Floats, count: int) -> Floats:
    """One importance sample of how the word's tokens are shared, from their expected shares."""
    shares = shapes * chances
    shares /= shares.sum(axis=1, keepdims=True)
    x = d.rng.multinomial(count, shares)
    ratios = (
        special.gammaln(shapes + x)
        - special.gammaln(shapes)
        + special.xlogy(x, chances)
        - special.xlogy(x, shares)
    )
    return np.asarray(ratios.sum(axis=1) + shapes @ np.log1p(-chances) - special.gammaln(count + 1))
