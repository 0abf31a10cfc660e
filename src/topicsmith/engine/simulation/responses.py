"""Numbers, classes and links, drawn from each document's mean of a variable."""

import numpy as np
import polars as pl
from numpy.random import Generator
from scipy.special import logsumexp, softmax

from topicsmith.corpus.tokens import Tokens, offsets
from topicsmith.engine.priors import Floats
from topicsmith.engine.simulation import draws
from topicsmith.engine.simulation.draws import Indices
from topicsmith.storage.trees import Arrays

_PAIRS_SAMPLED = 20_000


def labels(means: Floats, coefficients: Arrays, rng: Generator) -> pl.Series:
    """A number or a class for each document; null for an empty one."""
    scores = means @ coefficients["slopes"].T
    if "classes" in coefficients:
        chosen = draws.categorical(softmax(scores, axis=1), np.arange(len(means)), rng)
        drawn = coefficients["classes"][chosen]
    else:
        drawn = rng.normal(scores, coefficients["deviation"])
    return pl.Series(drawn).scatter(np.flatnonzero(~means.any(axis=1)), None)


def intercept_for(n_links: int, means: Floats, slopes: Floats, rng: Generator) -> Floats:
    """The intercept under which about `n_links` pairs of these documents are linked."""
    first, second = rng.integers(len(means), size=(2, _PAIRS_SAMPLED))
    log_mean = logsumexp(_affinities(means, slopes, first, second)) - np.log(_PAIRS_SAMPLED)
    n_pairs = max(len(means) * (len(means) - 1) // 2, 1)
    return np.array(np.log(n_links / n_pairs) - log_mean)


def links(means: Floats, coefficients: Arrays, rng: Generator) -> Tokens:
    """For each document, the earlier ones that it links to, by row.

    Pairs are proposed at the highest chance that any has and then thinned, so few are looked at.
    """
    slopes, intercept = coefficients["slopes"], coefficients["intercept"]
    pairs_before = offsets(np.arange(len(means)))
    ceilings = (means * slopes).max(axis=1, initial=0)
    highest = min(1.0, np.exp(intercept + ceilings.max()))
    draws.refuse_huge("the links", highest * pairs_before[-1])
    n_proposed = rng.binomial(pairs_before[-1], highest)
    pairs = np.sort(rng.choice(pairs_before[-1], n_proposed, replace=False))
    later = np.searchsorted(pairs_before, pairs, side="right") - 1
    earlier = pairs - pairs_before[later]
    needed = np.log(highest) - rng.standard_exponential(n_proposed) - intercept
    # A pair's affinity is at most either one's ceiling, which rules most out cheaply.
    kept = needed < np.minimum(ceilings[later], ceilings[earlier])
    kept[kept] = needed[kept] < _affinities(means, slopes, later[kept], earlier[kept])
    lengths = np.bincount(later[kept], minlength=len(means))
    return Tokens(earlier[kept].astype(np.int32), offsets(lengths))


def _affinities(means: Floats, slopes: Floats, first: Indices, second: Indices) -> Floats:
    total = np.zeros(len(first))
    for slope, shares in zip(slopes, np.ascontiguousarray(means.T), strict=True):
        total += slope * shares[first] * shares[second]
    return total
