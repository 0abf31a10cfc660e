"""The Gamma-Poisson models in plain NumPy, many copies at a time, with nothing integrated out."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.stats import poisson


@dataclass
class State:
    """The first axis counts copies. `x` is copies x documents x words x topics."""

    x: np.ndarray
    r: np.ndarray
    p: np.ndarray
    eta: np.ndarray


def beta_prior(form, n_topics):
    return (1, 1) if form == "gamma-poisson" else (1 / n_topics, 1 - 1 / n_topics)


def dirichlet(alpha, rng):
    """Over the second axis."""
    logs = np.log(rng.gamma(alpha + 1)) - rng.exponential(size=alpha.shape) / alpha
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def from_prior(form, shape, rng):
    n_copies, n_docs, n_words, n_topics = shape
    eta = rng.gamma(1, size=n_copies)
    phi = dirichlet(np.broadcast_to(eta[:, None, None], (n_copies, n_words, n_topics)), rng)
    r = rng.gamma(1, size=(n_copies, n_topics))
    r = np.ones_like(r) if form == "beta-gamma" else r
    p = rng.beta(*beta_prior(form, n_topics), size=r.shape).clip(max=1 - 1e-9)
    rates = rng.gamma(r[:, None], (p / (1 - p))[:, None], (n_copies, n_docs, n_topics))
    return State(rng.poisson(rates[:, :, None] * phi[:, None]), r, p, eta)


def tables(counts, concentration, rng):
    """CRT(count, concentration), cell by cell."""
    cells = np.repeat(np.arange(counts.size), counts.ravel())
    seated = np.arange(len(cells)) - (counts.cumsum() - counts.ravel())[cells]
    own = np.broadcast_to(concentration, counts.shape).ravel()[cells]
    opened = rng.random(len(cells)) < own / (own + seated)
    return np.bincount(cells, opened, counts.size).reshape(counts.shape)


def full_sweep(state, form, binary, rng):
    """Every conditional in turn. eta comes before phi, and r and p before the rates."""
    x, (_, n_docs, n_words, n_topics) = state.x, state.x.shape
    by_doc, by_word, totals = x.sum(axis=2), x.sum(axis=1), x.sum(axis=(1, 2))
    u = rng.beta(n_words * state.eta[:, None], np.maximum(totals, 1)).clip(min=1e-300)
    n_tables = tables(by_word, state.eta[:, None, None], rng).sum(axis=(1, 2))
    eta = rng.gamma(1 + n_tables) / (1 - n_words * (np.log(u) * (totals > 0)).sum(axis=1))
    phi = dirichlet(eta[:, None, None] + by_word, rng)
    r = state.r
    if form != "beta-gamma":
        n_tables = tables(by_doc, r[:, None], rng).sum(axis=1)
        r = rng.gamma(1 + n_tables) / (1 - n_docs * np.log1p(-state.p))
    a, b = beta_prior(form, n_topics)
    p = rng.beta(a + totals, b + n_docs * r)
    rates = rng.gamma(r[:, None] + by_doc, p[:, None])[:, :, None] * phi[:, None] + 1e-300
    y, means = x.sum(axis=3), rates.sum(axis=3)
    if binary:
        # The first token arrives at some time in (0, 1), and any more in the time that is left.
        first = -np.log1p(rng.random(y.shape) * np.expm1(-means))
        y = (y > 0) * (1 + poisson.rvs(np.maximum(means - first, 0), random_state=rng))
    return State(rng.multinomial(y, rates / means[..., None]), r, p, eta)


def presence_probability(phi, r, p, words):
    """That exactly these words occur, by inclusion and exclusion. Accurate only for a few."""
    subsets = (list(s) for n in range(len(words) + 1) for s in combinations(words, n))
    return sum(
        (-1) ** (len(words) - len(s)) * np.prod(((1 - p) / (1 - p * phi[:, s].sum(axis=1))) ** r)
        for s in subsets
    )
