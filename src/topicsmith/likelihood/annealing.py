"""Annealed importance sampling (Neal 2001) of the topics of a document's tokens.

What is annealed is the coupling between tokens,

    f_b(z) = prod_i a[z_i, w_i] prod_k prod_{j < n_k} (r_k + (1 - b) m_k + b j),

from b = 0, where tokens are independent and can be drawn exactly, to b = 1. Any centre m gives an
unbiased estimate. At the posterior mean of the counts n, which a short pilot run finds, the counts
have nowhere to travel, so the error hardly grows with the document's length.

The chains lie side by side in the lanes of two vectors, so one pass over the topics serves all.
"""

import math

import numpy as np

from topicsmith.likelihood.bags import Bags, Block
from topicsmith.likelihood.discrete import logarithmic, zero_truncated_poisson
from topicsmith.likelihood.products import Integers
from topicsmith.likelihood.replicates import combine
from topicsmith.likelihood.running import Stop
from topicsmith.likelihood.scores import Floats, Scores, Singles
from topicsmith.numerics.declare import inlined, kernel
from topicsmith.numerics.random import random_bits, uniform
from topicsmith.numerics.span import Span, choose, part, row, span
from topicsmith.numerics.threads import fetch_add
from topicsmith.numerics.vector import LANES, larger, load, splat, store

CHAINS = 2 * LANES

_FEWEST_STEPS, _MOST_STEPS, _TOKEN_STEPS = 160, 512, 12_000
_PILOT = 6  # one sweep in this many is the pilot's
_OPEN = 4.0  # tokens of the centre that are spread over all topics, for modes that the pilot missed
_LEAST_KNEE, _LEAST_CENTRE = 1e-9, 1e-6  # so that float32 holds every weight, however small r is
_SERIES = 0.02  # below this, four terms give log(1 - x) to float32's precision


def n_steps(bags: Bags, n_samples: int | None) -> Integers:
    """The sweeps of each chain, for each document."""
    if n_samples is not None:
        return np.full(len(bags), -(-n_samples // CHAINS))
    return np.clip(_TOKEN_STEPS // bags.lengths, _FEWEST_STEPS, _MOST_STEPS).astype(np.int64)


def cost(bags: Bags, n_topics: int, n_samples: int | None) -> Floats:
    """Roughly the nanoseconds that each document takes."""
    return bags.lengths * n_steps(bags, n_samples) * CHAINS * (4 + n_topics / 16)


def knees(r: Floats, lengths: Floats) -> Floats:
    """The 1 - b below which each schedule's steps stop shrinking, as r outweighs the centre."""
    return np.asarray(np.maximum(r.sum() / (len(r) + lengths) / 3, _LEAST_KNEE))


def split(n_steps: Integers) -> tuple[Integers, Integers]:
    """Each document's sweeps, as those of the pilot and those that count."""
    pilot = -(-n_steps // _PILOT)
    return pilot, np.maximum(n_steps - pilot, 1)


def log_sums(block: Block, n_samples: int | None) -> Scores:
    bags, r = block.bags, block.r
    centres = np.outer(bags.lengths, r / r.sum())
    pilot, main = split(n_steps(bags, n_samples))
    for keys, sweeps in ((~block.keys, pilot), (block.keys, main)):
        centres += _OPEN * r / r.sum() + _LEAST_CENTRE
        logs = np.zeros((len(bags), CHAINS))
        plan = r, centres, knees(r, bags.lengths), sweeps, keys, block.stop, logs
        if block.rests.size:
            _anneal_presence(block.rates, block.rates.max(axis=1), bags.words, bags.starts, *plan)
        else:
            tokens, starts = bags.tokens()
            _anneal_counts(block.rates.astype(np.float32), tokens, starts, *plan)
    return combine(logs, "ais", block.mixing)


@inlined
def _slack(knee: float, step: int, n_steps: int) -> float:
    """1 - b."""
    return knee * math.expm1(math.log1p(1 / knee) * (1 - step / n_steps))


@inlined
def _divide(room: Span, size: int) -> tuple[Span, Span, Span, Span, Span]:
    first, second = row(room, 0, size), row(room, 1, size)
    return first, second, row(room, 2, size), row(room, 3, size), row(room, 4, size)


@inlined
def _weigh(r: Span, centre: Span, slack: float, tally: Span, shapes: Span, weights: Span) -> None:
    """shapes = r + (1 - b) m, and for every chain, weights = shapes + b n."""
    for k in range(len(r)):
        shapes[k] = r[k] + slack * centre[k]
        for at in range(k * CHAINS, (k + 1) * CHAINS, LANES):
            store(weights, at, load(tally, at) * (1 - slack) + shapes[k])


@inlined
def _count(
    tally: Span, weights: Span, shapes: Span, heat: float, topic: int, chain: int, change: float
) -> None:
    at = topic * CHAINS + chain
    tally[at] = n = tally[at] + np.float32(change)
    weights[at] = n * np.float32(heat) + shapes[topic]


@inlined
def _accumulate(gains: Span, weights: Span, running: Span) -> None:
    """For every chain, the running sum over topics of gain x weight."""
    first, second = splat(0.0), splat(0.0)
    for k in range(0, len(gains) - 1, 2):  # in pairs, as each sum must wait for the last
        at, later = k * CHAINS, (k + 1) * CHAINS
        one, two = load(weights, at) * gains[k], load(weights, at + LANES) * gains[k]
        store(running, at, first + one)
        store(running, at + LANES, second + two)
        first += one + load(weights, later) * gains[k + 1]
        second += two + load(weights, later + LANES) * gains[k + 1]
        store(running, later, first)
        store(running, later + LANES, second)
    if len(gains) % 2:
        at, gain = (len(gains) - 1) * CHAINS, gains[len(gains) - 1]
        store(running, at, first + load(weights, at) * gain)
        store(running, at + LANES, second + load(weights, at + LANES) * gain)


@inlined
def _halve(running: Span, at: int, jump: int, level: float) -> int:
    return int(choose(running[at + jump - CHAINS] <= level, at + jump, at))


@inlined
def _pick(running: Span, key: int, first: int, levels: Span, topics: Span) -> None:
    """A topic for every chain, by bisecting its running sum. Four searches overlap in time."""
    for chain in range(CHAINS):
        levels[chain] = uniform(key, first + chain) * running[len(running) - CHAINS + chain]
    for chain in range(0, CHAINS, 4):
        a, b, c, d, length = chain, chain + 1, chain + 2, chain + 3, len(running) // CHAINS
        own, found = part(levels, chain, 4), part(topics, chain, 4)
        while length > 1:
            jump = (length >> 1) * CHAINS
            a, b = _halve(running, a, jump, own[0]), _halve(running, b, jump, own[1])
            c, d = _halve(running, c, jump, own[2]), _halve(running, d, jump, own[3])
            length -= length >> 1
        found[0], found[1], found[2], found[3] = a // CHAINS, b // CHAINS, c // CHAINS, d // CHAINS


@inlined
def _reheat(r: Span, centre: Span, slack: float, less: float, tally: Span, logs: Span) -> None:
    """Add each chain's log f_b' - log f_b, where 1 - b falls from `slack` to `less`."""
    for k in range(len(r)):
        own = row(tally, k, CHAINS)
        pairs, most = larger(load(own, 0), load(own, LANES)), np.float32(0)
        for lane in range(LANES):
            most = max(most, pairs[lane])
        for j in range(int(most)):
            away = centre[k] - j
            gain = math.log((r[k] + j + less * away) / (r[k] + j + slack * away))
            for chain in range(CHAINS):
                logs[chain] += gain if own[chain] > j else 0.0


@inlined
def _recentre(tally: Span, centre: Span) -> None:
    """Move the chains' counts into their mean."""
    for k in range(len(centre)):
        centre[k] = 0.0
        for at in range(k * CHAINS, (k + 1) * CHAINS):
            centre[k] += tally[at] / CHAINS
            tally[at] = 0.0


@kernel
def _anneal_counts(
    rates: Singles,
    tokens: Integers,
    starts: Integers,
    r: Floats,
    centres: Floats,
    knees: Floats,
    n_steps: Integers,
    keys: Integers,
    stop: Stop,
    out: Floats,
) -> None:
    """Writes each chain's log-weight, and replaces `centres` by where the chains ended."""
    n_topics, size = len(r), len(r) * CHAINS
    tables = np.zeros((5, size), np.float32)
    for doc in range(len(out)):
        state = np.empty((starts[doc + 1] - starts[doc], CHAINS), np.uint16)
        tally, weights, running, shapes, levels = _divide(span(tables), size)
        centre, logs = row(span(centres), doc, n_topics), row(span(out), doc, CHAINS)
        start, less = 0.0, 1.0
        for step in range(n_steps[doc]):
            slack, less = less, _slack(knees[doc], step + 1, n_steps[doc])
            key = random_bits(keys[doc], step)
            _weigh(span(r), centre, slack, tally, shapes, weights)
            for i in range(len(state)):
                if i % 4096 == 0 and fetch_add(span(stop), 0, 0):
                    return
                topics = row(span(state), i, CHAINS)
                if step:
                    for chain in range(CHAINS):
                        _count(tally, weights, shapes, 1 - slack, topics[chain], chain, -1.0)
                _accumulate(row(span(rates), tokens[starts[doc] + i], n_topics), weights, running)
                if not step:
                    start += math.log(np.float64(running[size - 1]))
                _pick(running, key, i * CHAINS, levels, topics)
                for chain in range(CHAINS):
                    _count(tally, weights, shapes, 1 - slack, topics[chain], chain, 1.0)
            _reheat(span(r), centre, slack, less, tally, logs)
        for chain in range(CHAINS):
            logs[chain] += start
        _recentre(tally, centre)


@inlined
def _block_gains(a: Span, largest: float, heat: float, gains: Span) -> None:
    """G_k / max a, for G_k = -log(1 - b a_k) / b."""
    inverse = 1 / largest
    for k in range(len(a)):
        x = heat * a[k]
        gains[k] = a[k] * inverse * (1 + x * (1 / 2 + x * (1 / 3 + x / 4)))
    for k in range(len(a) if heat * largest > _SERIES else 0):
        if heat * a[k] > _SERIES:
            gains[k] = -math.log1p(-heat * a[k]) / heat * inverse


@kernel
def _anneal_presence(
    rates: Floats,
    largest: Floats,
    words: Integers,
    starts: Integers,
    r: Floats,
    centres: Floats,
    knees: Floats,
    n_steps: Integers,
    keys: Integers,
    stop: Stop,
    out: Floats,
) -> None:
    """As for counts, but each word's tokens are redrawn together, as in `draw_block`."""
    n_topics, size = len(r), len(r) * CHAINS
    tables, picks = np.zeros((6, size), np.float32), np.zeros((2, CHAINS), np.int64)
    for doc in range(len(out)):
        n_cells = (starts[doc + 1] - starts[doc]) * CHAINS
        # A word's topics, and its tokens in each. Few slots are ever used, or touched.
        topics = np.empty((n_topics, n_cells), np.uint16)
        sizes, n_slots = np.empty((n_topics, n_cells), np.int32), np.zeros(n_cells, np.int64)
        tally, weights, running, shapes, levels = _divide(span(tables), size)
        gains = row(span(tables), 5 * CHAINS, n_topics)
        n_clusters, drawn = row(span(picks), 0, CHAINS), row(span(picks), 1, CHAINS)
        centre, logs = row(span(centres), doc, n_topics), row(span(out), doc, CHAINS)
        start, less = 0.0, 1.0
        for step in range(n_steps[doc]):
            slack, less = less, _slack(knees[doc], step + 1, n_steps[doc])
            heat, key = 1 - slack, random_bits(keys[doc], step)
            _weigh(span(r), centre, slack, tally, shapes, weights)
            for first in range(0, n_cells, CHAINS):
                if first % 4096 == 0 and fetch_add(span(stop), 0, 0):
                    return
                word = words[starts[doc] + first // CHAINS]
                a, scale = row(span(rates), word, n_topics), largest[word]
                for chain in range(CHAINS):
                    cell = first + chain
                    for slot in range(n_slots[cell]):
                        topic, change = np.int64(topics[slot, cell]), -float(sizes[slot, cell])
                        _count(tally, weights, shapes, heat, topic, chain, change)
                    n_slots[cell] = 0
                _block_gains(a, scale, heat, gains)
                _accumulate(gains, weights, running)
                if not step:
                    rate = scale * running[size - 1]
                    start += rate + math.log(-math.expm1(-rate))
                own, most = random_bits(key, first), 0
                for chain in range(CHAINS):
                    rate = scale * running[size - CHAINS + chain]
                    n_clusters[chain] = zero_truncated_poisson(rate, random_bits(own, chain))
                    most = max(most, n_clusters[chain])
                for cluster in range(most):
                    at = (2 * cluster + 1) * CHAINS
                    _pick(running, own, at, levels, drawn)
                    for chain in range(CHAINS):
                        if cluster >= n_clusters[chain]:
                            continue
                        cell, topic, slot = first + chain, drawn[chain], 0
                        n = logarithmic(heat * a[topic], random_bits(own, at + CHAINS + chain))
                        while slot < n_slots[cell] and topics[slot, cell] != topic:
                            slot += 1
                        if slot == n_slots[cell]:
                            topics[slot, cell], sizes[slot, cell] = topic, 0
                            n_slots[cell] += 1
                        sizes[slot, cell] += n
                        _count(tally, weights, shapes, heat, topic, chain, float(n))
            _reheat(span(r), centre, slack, less, tally, logs)
        for chain in range(CHAINS):
            logs[chain] += start
        _recentre(tally, centre)
