"""Sequential Monte Carlo for short documents, with the topics summed out as well as the shares.

As in a Chinese restaurant, the sum over topics is one over ways of seating the tokens at tables.
A table S has the weight (|S| - 1)! sum_k r_k prod_{i in S} a[k, w_i]. A particle keeps each table's
posterior over topics, so no token has to guess which topic the later ones will want.
"""

import math

import numpy as np

from topicsmith.likelihood.bags import Block
from topicsmith.likelihood.discrete import resample, unit
from topicsmith.likelihood.products import Integers
from topicsmith.likelihood.running import Stop
from topicsmith.likelihood.scores import Floats, Singles
from topicsmith.numerics.declare import inlined, kernel
from topicsmith.numerics.random import random_bits
from topicsmith.numerics.span import Span, row, span
from topicsmith.numerics.threads import fetch_add
from topicsmith.numerics.vector import (
    LANES,
    at_most,
    lane_sum,
    load,
    padded,
    splat,
    store,
    where_equal,
)

MOST_TOKENS = 64  # each token meets every table, and there can be a table for each token

_NEGLIGIBLE = 1e-25  # dropped, so that no product is subnormal and no reciprocal overflows


def log_runs(block: Block, n_runs: int, n_particles: int) -> Floats:
    """The logs of independent unbiased estimates: documents x runs."""
    n_topics, masses = len(block.r), np.einsum("wk,k->w", block.rates, block.r)
    rates, alone = np.zeros((2, len(masses), padded(n_topics)), np.float32)
    rates[:, :n_topics], alone[:, :n_topics] = block.rates, block.rates * block.r / masses[:, None]
    room = int(block.bags.lengths.max()), n_particles
    tables = np.empty((*room, rates.shape[1]), np.float32), np.empty(room), np.empty(room)
    logs, (tokens, starts) = np.zeros((len(block.bags), n_runs)), block.bags.tokens()
    _seat(rates, alone, masses, tokens, starts, *tables, block.keys, block.stop, logs)
    return logs


@kernel
def _seat(
    rates: Singles,
    alone: Singles,
    masses: Floats,
    tokens: Integers,
    starts: Integers,
    beliefs: Singles,
    sizes: Floats,
    fits: Floats,
    keys: Integers,
    stop: Stop,
    out: Floats,
) -> None:
    """By word, `alone` is the posterior of a table of one, and `masses` is that table's weight.

    By table and particle, `beliefs` are posteriors and `fits` their means of the word's rates.
    """
    _, n, width = beliefs.shape
    n_tables, parents = np.zeros(n, np.int64), np.zeros((2, n), np.int64)
    totals, running = np.zeros(n), np.zeros(n)
    for doc in range(len(out)):
        for run in range(out.shape[1]):
            if fetch_add(span(stop), 0, 0):
                return
            n_tables[:] = 0
            stream, product = random_bits(keys[doc], run), 1.0
            for i in range(starts[doc], starts[doc + 1]):
                key = random_bits(stream, i - starts[doc])
                other = i + int(unit(key, 0) * (starts[doc + 1] - i))
                tokens[i], tokens[other] = tokens[other], tokens[i]
                rate, mass, so_far = row(span(rates), tokens[i], width), masses[tokens[i]], 0.0
                for particle in range(n):
                    total = mass
                    for at in range(particle, n_tables[particle] * n, n):
                        span(fits)[at] = fit = _mean(row(span(beliefs), at, width), rate)
                        total += fit * span(sizes)[at]
                    so_far += total
                    totals[particle], running[particle] = total, so_far
                product *= so_far / n
                if not 1e-50 < product < 1e50:
                    out[doc, run], product = out[doc, run] + math.log(product), 1.0
                if n > 1:
                    resample(span(running), unit(key, 1), span(parents))
                for particle in range(n):
                    parent = parents[0, particle]
                    if parent != particle:
                        n_tables[particle], totals[particle] = n_tables[parent], totals[parent]
                        for at in range(0, n_tables[parent] * n, n):
                            _copy(span(beliefs), at + parent, span(beliefs), at + particle, width)
                            span(sizes)[at + particle] = span(sizes)[at + parent]
                            span(fits)[at + particle] = span(fits)[at + parent]
                for particle in range(n):
                    left, at = unit(key, particle + 2) * totals[particle], particle
                    end = particle + n_tables[particle] * n
                    while at < end:
                        left -= span(fits)[at] * span(sizes)[at]
                        if left < 0.0:
                            break
                        at += n
                    if at < end:
                        _update(row(span(beliefs), at, width), rate, 1 / span(fits)[at])
                        span(sizes)[at] += 1.0
                    else:
                        _copy(span(alone), tokens[i], span(beliefs), at, width)
                        span(sizes)[at] = 1.0
                        n_tables[particle] += 1
            out[doc, run] += math.log(product)


@inlined
def _mean(belief: Span, rate: Span) -> float:
    sums = splat(0.0)
    for k in range(0, len(rate), LANES):
        sums += load(belief, k) * load(rate, k)
    mean = np.float64(lane_sum(sums))
    return float(mean) if mean > _NEGLIGIBLE else 0.0


@inlined
def _update(belief: Span, rate: Span, scale: float) -> None:
    for k in range(0, len(rate), LANES):
        chances = load(belief, k) * load(rate, k) * scale
        store(belief, k, where_equal(at_most(chances, _NEGLIGIBLE), 0.0, chances))


@inlined
def _copy(source: Span, number: int, target: Span, place: int, width: int) -> None:
    for k in range(0, width, LANES):
        store(target, place * width + k, load(source, number * width + k))
