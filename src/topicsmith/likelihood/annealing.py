"""Annealed importance sampling (Neal 2001) of the topics of a document's tokens.

What is annealed is the coupling between tokens,

    f_b(z) = prod_i a[z_i, w_i] prod_k prod_{j < n_k} (r_k + b j),

from b = 0, where tokens are independent and can be drawn exactly, to b = 1. The chains lie side by
side in the lanes of two vectors, so one pass over the topics serves them all.
"""

import math

import numpy as np

from topicsmith.likelihood.bags import Bags, Block
from topicsmith.likelihood.discrete import logarithmic, unit, zero_truncated_poisson
from topicsmith.likelihood.products import Integers
from topicsmith.likelihood.replicates import combine
from topicsmith.likelihood.running import Stop
from topicsmith.likelihood.scores import Floats, Scores, Singles
from topicsmith.numerics.declare import inlined, kernel
from topicsmith.numerics.random import random_bits
from topicsmith.numerics.span import Span, choose, row, span
from topicsmith.numerics.threads import fetch_add
from topicsmith.numerics.vector import LANES, load, splat, store

CHAINS = 2 * LANES

_FEWEST_STEPS, _MOST_STEPS, _TOKEN_STEPS = 96, 512, 12_000


def n_steps(bags: Bags, n_samples: int | None) -> Integers:
    """The sweeps of each chain, for each document."""
    if n_samples is not None:
        return np.full(len(bags), -(-n_samples // CHAINS))
    return np.clip(_TOKEN_STEPS // bags.lengths, _FEWEST_STEPS, _MOST_STEPS).astype(np.int64)


def cost(bags: Bags, n_topics: int, n_samples: int | None) -> Floats:
    """Roughly the nanoseconds that each document takes."""
    return bags.lengths * n_steps(bags, n_samples) * CHAINS * (10 + n_topics / 16)


def knees(r: Floats, lengths: Floats) -> Floats:
    """The b at which each schedule turns from even steps to ones in proportion to b."""
    return np.asarray(r.sum() / (len(r) + lengths))


def log_sums(block: Block, n_samples: int | None) -> Scores:
    bags, r = block.bags, block.r
    logs = np.zeros((len(bags), CHAINS))
    plan = bags.starts, r, knees(r, bags.lengths), n_steps(bags, n_samples), block.keys, block.stop
    running = np.cumsum(block.rates * r, axis=1)
    masses = running[bags.words, -1]
    if block.rests.size:
        _anneal_presence(block.rates[bags.words], *plan, logs)
        start = masses + np.log(-np.expm1(-masses))
    else:
        rates = block.rates.astype(np.float32)[bags.words]
        priors = (running / running[:, -1:]).astype(np.float32)[bags.words]
        _anneal_counts(rates, priors, masses, bags.counts, *plan, logs)
        start = np.log(masses) * bags.counts
    return combine(logs, "ais").plus(bags.total(start))


@inlined
def _heat(knee: float, step: int, n_steps: int) -> float:
    return knee * math.expm1(math.log1p(1 / knee) * step / n_steps)


@inlined
def _accumulate(gains: Span, tally: Span, running: Span) -> None:
    """For every chain, the running sum over topics of gain x tally."""
    first, second = splat(0.0), splat(0.0)
    for k in range(0, len(gains) - 1, 2):  # in pairs, as each sum must wait for the last
        at, later = k * CHAINS, (k + 1) * CHAINS
        one, two = load(tally, at) * gains[k], load(tally, at + LANES) * gains[k]
        store(running, at, first + one)
        store(running, at + LANES, second + two)
        first += one + load(tally, later) * gains[k + 1]
        second += two + load(tally, later + LANES) * gains[k + 1]
        store(running, later, first)
        store(running, later + LANES, second)
    if len(gains) % 2:
        at, gain = (len(gains) - 1) * CHAINS, gains[len(gains) - 1]
        store(running, at, first + load(tally, at) * gain)
        store(running, at + LANES, second + load(tally, at + LANES) * gain)


@inlined
def _pick(prior: Span, mass: float, running: Span, heat: float, chain: int, u: float) -> int:
    """A topic: from `prior`, a running sum to 1, with weight `mass`; or else from the chain's own
    running sum, with `heat` times its weight."""
    n_topics = len(prior)
    own = running[(n_topics - 1) * CHAINS + chain]
    target = u * (mass + heat * own)
    fresh = target < mass
    share = choose(fresh, target, target - mass) / choose(fresh, mass, heat * own)
    # Held just short of the total, so that rounding cannot pick a topic of no weight.
    level = np.float32(min(share, 1 - 2.0**-23) * choose(fresh, 1.0, np.float64(own)))
    sums, stride = choose(fresh, prior, running), choose(fresh, 1, CHAINS)
    offset, topic, length = choose(fresh, 0, chain), 0, n_topics
    while length > 1:
        half = length >> 1
        topic += choose(sums[(topic + half - 1) * stride + offset] <= level, half, 0)
        length -= half
    return topic


@inlined
def _reheat(
    ratios: Span, logs: Span, chain: int, r: float, n: float, heat: float, hotter: float
) -> None:
    """Weigh a chain for a token that follows n others in its topic."""
    ratios[chain] *= (r + hotter * n) / (r + heat * n)
    if ratios[chain] > 1e150:
        logs[chain] += math.log(ratios[chain])
        ratios[chain] = 1.0


@kernel
def _anneal_counts(
    rates: Singles,
    priors: Singles,
    masses: Floats,
    counts: Integers,
    starts: Integers,
    r: Floats,
    knees: Floats,
    n_steps: Integers,
    keys: Integers,
    stop: Stop,
    out: Floats,
) -> None:
    n_topics = len(r)
    tables = np.zeros((3, n_topics * CHAINS), np.float32)
    for doc in range(len(out)):
        length = 0
        for word in range(starts[doc], starts[doc + 1]):
            length += counts[word]
        state, products = np.empty(length * CHAINS, np.uint16), np.ones(CHAINS)
        tally = row(span(tables), 0, n_topics * CHAINS)
        running, seen = row(span(tables), 1, len(tally)), row(span(tables), 2, len(tally))
        ratios, logs = span(products), row(span(out), doc, CHAINS)
        for at in range(len(tally)):
            tally[at] = 0.0
        for step in range(n_steps[doc]):
            if fetch_add(span(stop), 0, 0):
                return
            heat = _heat(knees[doc], step, n_steps[doc])
            hotter, key = _heat(knees[doc], step + 1, n_steps[doc]), random_bits(keys[doc], step)
            for at in range(len(seen)):
                seen[at] = 0.0
            token = 0
            for word in range(starts[doc], starts[doc + 1]):
                prior, mass = row(span(priors), word, n_topics), masses[word]
                for _ in range(counts[word]):
                    topics = row(span(state), token, CHAINS)
                    if step:
                        for chain in range(CHAINS):
                            tally[topics[chain] * CHAINS + chain] -= np.float32(1)
                    _accumulate(row(span(rates), word, n_topics), tally, running)
                    for chain in range(CHAINS):
                        u = unit(key, token * CHAINS + chain)
                        topics[chain] = _pick(prior, mass, running, heat, chain, u)
                    for chain in range(CHAINS):
                        at, shape = topics[chain] * CHAINS + chain, span(r)[topics[chain]]
                        _reheat(ratios, logs, chain, shape, seen[at], heat, hotter)
                        seen[at] += np.float32(1)
                        tally[at] += np.float32(1)
                    token += 1
        for chain in range(CHAINS):
            logs[chain] += math.log(products[chain])  # which keeps it alive for `ratios`


@inlined
def _block_gains(a: Span, r: Span, heat: float, gains: Span, prior: Span) -> tuple[float, float]:
    """With G_k = -log(1 - b a_k) / b: set `gains` to G / max a and `prior` to the running share of
    r G. Returns sum r G and max a."""
    mass, largest = 0.0, 0.0
    for k in range(len(a)):
        largest = max(largest, a[k])
    inverse = 1 / largest
    for k in range(len(a)):
        x = heat * a[k]
        stretch = 1 + x * (1 / 2 + x * (1 / 3 + x / 4)) if x < 0.01 else -math.log1p(-x) / x
        gains[k] = a[k] * inverse * stretch
        mass += r[k] * gains[k]
    so_far, inverse = 0.0, 1 / mass
    for k in range(len(a)):
        so_far += r[k] * gains[k]
        prior[k] = so_far * inverse
    return mass, largest


@kernel
def _anneal_presence(
    rates: Floats,
    starts: Integers,
    r: Floats,
    knees: Floats,
    n_steps: Integers,
    keys: Integers,
    stop: Stop,
    out: Floats,
) -> None:
    """Each word's tokens are redrawn together, in clusters, as in `draw_block`."""
    n_topics = len(r)
    tables, rows = np.zeros((3, n_topics * CHAINS), np.float32), np.empty(2 * n_topics, np.float32)
    for doc in range(len(out)):
        n_cells = (starts[doc + 1] - starts[doc]) * CHAINS
        # A word's topics, and its tokens in each. Few slots are ever used, or touched.
        topics, sizes = (
            np.empty((n_topics, n_cells), np.uint16),
            np.empty((n_topics, n_cells), np.int32),
        )
        n_slots, products = np.zeros(n_cells, np.int64), np.ones(CHAINS)
        tally = row(span(tables), 0, n_topics * CHAINS)
        running, seen = row(span(tables), 1, len(tally)), row(span(tables), 2, len(tally))
        gains, prior = row(span(rows), 0, n_topics), row(span(rows), 1, n_topics)
        ratios, logs = span(products), row(span(out), doc, CHAINS)
        for at in range(len(tally)):
            tally[at] = 0.0
        for step in range(n_steps[doc]):
            heat = _heat(knees[doc], step, n_steps[doc])
            hotter, key = _heat(knees[doc], step + 1, n_steps[doc]), random_bits(keys[doc], step)
            if fetch_add(span(stop), 0, 0):
                return
            for at in range(len(seen)):
                seen[at] = 0.0
            for first in range(0, n_cells, CHAINS):
                a = row(span(rates), starts[doc] + first // CHAINS, n_topics)
                for chain in range(CHAINS):
                    cell = first + chain
                    for slot in range(n_slots[cell]):
                        tally[topics[slot, cell] * CHAINS + chain] -= sizes[slot, cell]
                mass, largest = _block_gains(a, span(r), heat, gains, prior)
                _accumulate(gains, tally, running)
                for chain in range(CHAINS):
                    cell, n_used = first + chain, 0
                    own = random_bits(key, cell)
                    rate = largest * (mass + heat * running[len(running) - CHAINS + chain])
                    for cluster in range(zero_truncated_poisson(rate, random_bits(own, 0))):
                        topic = _pick(prior, mass, running, heat, chain, unit(own, 2 * cluster + 1))
                        size = logarithmic(heat * a[topic], random_bits(own, 2 * cluster + 2))
                        slot = 0
                        while slot < n_used and topics[slot, cell] != topic:
                            slot += 1
                        if slot == n_used:
                            topics[slot, cell], sizes[slot, cell] = topic, 0
                            n_used += 1
                        sizes[slot, cell] += size
                        at = topic * CHAINS + chain
                        for _ in range(size):
                            _reheat(ratios, logs, chain, r[topic], seen[at], heat, hotter)
                            seen[at] += np.float32(1)
                        tally[at] += size
                    n_slots[cell] = n_used
        for chain in range(CHAINS):
            logs[chain] += math.log(products[chain])  # which keeps it alive for `ratios`
