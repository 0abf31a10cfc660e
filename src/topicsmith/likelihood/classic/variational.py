"""Mean-field proposals for importance sampling, and the bounds that fitting them gives.

The lower-bounded proposal maximises the ELBO. The upper-bounded one minimises the EUBO, by
matching moments to a Gibbs run. For counts the tokens' topics are sampled; for presence, l.
"""

import math
from dataclasses import dataclass

import numpy as np

from topicsmith.deferred import special
from topicsmith.likelihood.classic.posterior import Chain, Document, log_expm1
from topicsmith.likelihood.discrete import search, unit
from topicsmith.likelihood.products import Integers
from topicsmith.likelihood.replicates import BATCHES, from_weights
from topicsmith.likelihood.scores import Floats, Scores
from topicsmith.numerics.declare import kernel
from topicsmith.numerics.span import row, span

_MOST_ROUNDS, _LEAST_GAIN = 500, 1e-6
_NEWTON_STEPS = 6


@dataclass(frozen=True, eq=False)
class Proposal:
    shares: Floats  # words x topics; rows sum to one
    shapes: Floats  # and scales, of each l_k's Gamma
    scales: Floats


def elbo(document: Document, n_samples: int) -> Scores:
    return Scores.estimated(np.array([_lower(document)[1]]), np.array([np.nan]), "elbo")


def lower_bounded(document: Document, n_samples: int) -> Scores:
    return _importance(document, _lower(document)[0], n_samples, "lb-vis")


def upper_bounded(document: Document, n_samples: int) -> Scores:
    shared, moments, sizes = _posterior_sums(document, n_samples, 1)
    found = _importance(document, _upper(shared, moments, sizes), n_samples, "ub-vis")
    if not document.binary:
        # It never proposes a topic that the Gibbs run missed. Good-Turing tells how much that is.
        found.errors[:] = np.hypot(found.errors, np.count_nonzero(shared == 1) / n_samples)
    return found


def eubo(d: Document, n_samples: int) -> Scores:
    """The posterior mean of log p(x, l) / Q(x, l). Being sampled, it can fall below the truth."""
    shared, moments, sizes = _posterior_sums(d, n_samples, min(BATCHES, n_samples))
    q = _upper(shared, moments, sizes)
    xi, constant = q.shares, -special.gammaln(d.counts + 1).sum()
    if d.binary:
        rates = _untruncated(shared.sum(axis=(0, 2)) / n_samples)
        xi, constant = xi * rates[:, None], log_expm1(np.log(rates)).sum()
    mean, mean_log, crossed = np.moveaxis(moments / sizes[:, None, None], 1, 0)
    bounds = (special.xlogy(shared, d.phi) - special.xlogy(shared, xi)).sum(
        axis=(1, 2)
    ) / sizes + constant
    bounds += (crossed - mean + _log_prior_over(d, q, mean_log, mean)).sum(axis=1)
    error = bounds.std(ddof=1) / np.sqrt(len(bounds)) if len(bounds) > 1 else np.nan
    return Scores.estimated(np.array([bounds @ sizes / n_samples]), np.array([error]), "eubo")


def _lower(d: Document) -> tuple[Proposal, float]:
    """Coordinate ascent, from the shares that the factors' prior means give."""
    shares = d.phi * d.r * d.p
    shares /= shares.sum(axis=1, keepdims=True)
    n_tokens, bound = d.counts.astype(np.float64), -np.inf
    constant = (d.r * np.log1p(-d.p) - special.gammaln(d.r)).sum() - special.gammaln(
        d.counts + 1
    ).sum()
    for _ in range(_MOST_ROUNDS):
        added = n_tokens @ shares
        shapes = d.r + added
        expected_logs = special.digamma(shapes)
        largest = expected_logs.max()
        shares = d.phi * (d.p * np.exp(expected_logs - largest))
        sums = shares.sum(axis=1)
        shares /= sums[:, None]
        log_rates = np.log(sums) + largest
        words = d.counts * log_rates
        if d.binary:
            words = log_expm1(log_rates)
            n_tokens = np.exp(log_rates + np.exp(log_rates) - words)
        last, bound = (
            bound,
            constant + words.sum() + special.gammaln(shapes).sum() - added @ expected_logs,
        )
        if bound - last < _LEAST_GAIN:
            break
    return Proposal(shares, shapes, d.p), float(bound)


def _posterior_sums(d: Document, n_samples: int, n_batches: int) -> tuple[Floats, Floats, Integers]:
    """For each batch of sweeps: the sums of x; those of l, log l and x_k log l; and its size."""
    chain = Chain(d)
    chain.burn_in(n_samples)
    sizes = np.diff(np.arange(n_batches + 1) * n_samples // n_batches)
    shared, moments = np.zeros((n_batches, *d.phi.shape)), np.zeros((n_batches, 3, len(d.r)))
    for batch, size in enumerate(sizes):
        chain.shared = shared[batch]
        for logs, totals in chain.run(size):
            factors = np.exp(np.maximum(logs, -600))
            moments[batch] += factors.sum(axis=0), logs.sum(axis=0), (totals * logs).sum(axis=0)
    return shared, moments, sizes


def _upper(shared: Floats, moments: Floats, sizes: Integers) -> Proposal:
    """Solves log a - digamma(a) = log E[l] - E[log l] for each shape a (Minka 2002)."""
    x, (mean, mean_log, _) = shared.sum(axis=0), moments.sum(axis=0) / sizes.sum()
    gap = np.maximum(np.log(mean) - mean_log, 1e-6)
    shapes = 1 / (gap * np.where(gap < 1, 2, 1))
    for _ in range(_NEWTON_STEPS):
        excess = np.log(shapes) - special.digamma(shapes) - gap
        shapes = 1 / (1 / shapes + excess / (shapes - shapes**2 * special.zeta(2, shapes)))
    return Proposal(x / x.sum(axis=1, keepdims=True), shapes, mean / shapes)


def _untruncated(means: Floats) -> Floats:
    """The Poisson rates whose means, given at least one, these are."""
    means = np.maximum(means, 1 + 1e-9)
    rates = np.minimum(2 * (means - 1), means)
    for _ in range(_NEWTON_STEPS):
        rates -= (rates + means * np.expm1(-rates)) / (1 - means * np.exp(-rates))
    return rates


def _log_prior_over(d: Document, q: Proposal, logs: Floats, factors: Floats) -> Floats:
    """log p(l_k) / Q(l_k)."""
    scales = d.p / (1 - d.p)
    constant = (
        special.gammaln(q.shapes)
        + q.shapes * np.log(q.scales)
        - special.gammaln(d.r)
        - d.r * np.log(scales)
    )
    return np.asarray((d.r - q.shapes) * logs - factors / scales + factors / q.scales + constant)


def _importance(d: Document, q: Proposal, n_samples: int, method: str) -> Scores:
    weights = []
    if d.binary:
        for n in d.pieces(n_samples):
            logs = d.draw_logs(q.shapes, q.scales, n)
            ratios = _log_prior_over(d, q, logs, np.exp(logs)).sum(axis=1)
            weights.append(d.log_given_factors(logs) + ratios)
        return from_weights(np.concatenate(weights), method)
    ratios = np.divide(d.phi * d.p, q.shares, out=np.zeros(d.phi.shape), where=q.shares > 1e-200)
    running = np.cumsum(q.shares, axis=1)
    for n in d.pieces(n_samples):
        weights.append(np.zeros(n))
        _weigh_topics(running, ratios, d.counts, d.r, int(d.rng.integers(2**63)), weights[-1])
    constant = d.r @ np.log1p(-d.p) - special.gammaln(d.counts + 1).sum()
    return from_weights(np.concatenate(weights), method).plus(constant)


@kernel
def _weigh_topics(
    running: Floats, ratios: Floats, counts: Integers, r: Floats, key: int, out: Floats
) -> None:
    """Draw every token's topic on its own, and give log prod_i (a / Q)(r_k + n_k so far)."""
    shapes, n_draws = np.empty(len(r)), 0
    for sample in range(len(out)):
        for k in range(len(r)):
            shapes[k] = r[k]
        weight = 1.0
        for word in range(len(counts)):
            sums = row(span(running), word, len(r))
            for _ in range(counts[word]):
                topic = search(sums, unit(key, n_draws) * sums[len(r) - 1])
                weight *= ratios[word, topic] * shapes[topic]
                shapes[topic] += 1
                n_draws += 1
                if not 1e-100 < weight < 1e100:
                    out[sample] += math.log(weight)
                    weight = 1.0
        out[sample] += math.log(weight)
