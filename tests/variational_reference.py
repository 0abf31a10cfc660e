"""Variational fixed points found by brute force, sharing no code with the compiler."""

from collections import Counter
from itertools import product

import numpy as np
from scipy.special import digamma, gammaln, softmax, xlogy
from stories import runs


def mean_field_bounds(story, n_starts=150):
    """The log evidence, and the bound at the optimum reached from each of many starts.

    Beliefs are over whole states of the corpus, so nothing is assumed about how they factor.
    """
    states = list(runs(story))
    priors = {urn: prior for state in states for urn, prior in state.priors.items()}
    cells = [(urn, k) for urn, prior in priors.items() for k, a in enumerate(prior) if a]
    counts = np.array([[state.observed[cell] for cell in cells] for state in states], dtype=float)
    prior = np.array([priors[urn][k] for urn, k in cells])
    in_urn = np.array([[urn == other for other in priors] for urn, _ in cells], dtype=float)
    constant = -np.log(states[0].n_entry_choices)

    def log_beta(values):
        return gammaln(values).sum(axis=-1) - gammaln(values @ in_urn).sum(axis=-1)

    rng = np.random.default_rng(0)
    beliefs = softmax(
        rng.normal(size=(n_starts, len(states))) * rng.uniform(0, 9, (n_starts, 1)), 1
    )
    for _ in range(300):
        shapes = prior + beliefs @ counts
        beliefs = softmax((digamma(shapes) - digamma(shapes @ in_urn) @ in_urn.T) @ counts.T, 1)
    entropy = -xlogy(beliefs, beliefs).sum(axis=1)
    bounds = entropy + log_beta(prior + beliefs @ counts) - log_beta(prior) + constant
    return np.log(sum(state.probability for state in states)) + constant, bounds


def collapsed_counts(case, node, seed):
    """The node's expected counts, sorted, at a fixed point of CVB0 from a random start."""
    rng, tokens, counts = np.random.default_rng(seed), [], Counter()

    def add(options, belief, times):
        for draws, share in zip(options, belief, strict=True):
            for name, component, outcome, _ in draws:
                counts[name, component, outcome] += times * share
                counts[name, component] += times * share

    def weight(draws):
        own, total = Counter(), 1.0
        for name, component, outcome, prior in draws:
            cell, urn = (name, component, outcome), (name, component)
            total *= (counts[cell] + own[cell] + prior[outcome]) / (
                counts[urn] + own[urn] + sum(prior)
            )
            own.update([cell, urn])
        return total

    for column, sizes in case.hidden.items():
        for doc, words in enumerate(case.columns[column]):
            ranges = [
                case.columns[n][doc] if isinstance(n, str) else range(n) for n in sizes.values()
            ]
            for word, copies in Counter(words).items():
                values = (dict(zip(sizes, v, strict=True)) for v in product(*ranges))
                options = [list(case.draws(column, doc, word, v)) for v in values]
                tokens.append((options, rng.dirichlet([0.3] * len(options)), copies))
                add(*tokens[-1])
    for _ in range(150):
        for options, belief, copies in tokens:
            add(options, belief, -1)
            weights = np.array(list(map(weight, options)))
            add(options, belief, 1 - copies)
            belief[:] = weights / weights.sum()
            add(options, belief, copies)
    return np.sort([n for key, n in counts.items() if len(key) == 3 and key[0] == node])
