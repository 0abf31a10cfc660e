"""Sequential Monte Carlo over a document's words, in random order, with the shares summed out."""

import math

import numpy as np

from topicsmith.likelihood import seating
from topicsmith.likelihood.bags import Bags, Block
from topicsmith.likelihood.discrete import draw_block, draw_topic, resample, unit, weigh_used
from topicsmith.likelihood.products import Integers
from topicsmith.likelihood.replicates import combine
from topicsmith.likelihood.running import Stop
from topicsmith.likelihood.scores import Floats, Scores
from topicsmith.numerics.declare import inlined, kernel
from topicsmith.numerics.random import random_bits
from topicsmith.numerics.span import part, row, span
from topicsmith.numerics.threads import fetch_add

_RUNS = 16  # they are independent, and so give the standard error
_DEFAULT_SAMPLES = 2048
_MOST_CELLS = 2**22  # particles x topics in one run


def cost(bags: Bags, n_topics: int, n_samples: int | None) -> Floats:
    """Roughly the nanoseconds that each document takes."""
    return bags.lengths * (n_samples or _DEFAULT_SAMPLES) * (40 + n_topics / 8)


def runs(n_samples: int, fewest: int, cells_each: int) -> tuple[int, int]:
    """The number of runs, and of particles in each, within a bound on memory."""
    fewest = min(fewest, max(n_samples, 2))
    n_runs = max(fewest, -(-n_samples // max(_MOST_CELLS // cells_each, 1)))
    return n_runs, -(-n_samples // n_runs)


def log_sums(block: Block, n_samples: int | None) -> Scores:
    bags, r = block.bags, block.r
    seated = not block.rests.size and bags.lengths.max() <= seating.MOST_TOKENS
    cells_each = len(r) * (seating.MOST_TOKENS if seated else 1)
    n_runs, n_particles = runs(n_samples or _DEFAULT_SAMPLES, _RUNS, cells_each)
    if seated:
        return combine(seating.log_runs(block, n_runs, n_particles), "smc", block.mixing)
    logs = np.zeros((len(bags), n_runs))
    _filter(block.rates, *bags.tokens(), r, block.rests, n_particles, block.keys, block.stop, logs)
    start = -(r * np.log(block.rests)).sum(axis=1) if block.rests.size else 0.0
    return combine(logs, "smc", block.mixing).plus(start)


@kernel
def _filter(
    rates: Floats,
    tokens: Integers,
    starts: Integers,
    r: Floats,
    rests: Floats,
    n_particles: int,
    keys: Integers,
    stop: Stop,
    out: Floats,
) -> None:
    """Shuffles each document's `tokens`, which are rows of `rates`."""
    n_topics, binary = len(r), len(rests) > 0
    tallies = np.zeros((n_particles, n_topics), np.int64)
    lists, n_used = np.zeros((n_particles, n_topics), np.int64), np.zeros(n_particles, np.int64)
    weights, parents = np.zeros(n_particles), np.zeros(2 * n_particles, np.int64)
    rows, drawn = np.zeros((4, n_topics)), np.ones((2, n_topics), np.int64)
    for doc in range(len(out)):
        prior, gains = row(span(rows), 0, n_topics), row(span(rows), 1, n_topics)
        chances, rest = row(span(rows), 2, n_topics), row(span(rows), 3, n_topics)
        topics, sizes = row(span(drawn), 0, n_topics), row(span(drawn), 1, n_topics)
        for run in range(out.shape[1]):
            for particle in range(n_particles):
                _empty(tallies, lists, n_used, particle)
            for k in range(n_topics * binary):
                rest[k] = rests[doc, k]
            for i in range(starts[doc], starts[doc + 1]):
                if fetch_add(span(stop), 0, 0):
                    return
                key = random_bits(random_bits(keys[doc], run), i - starts[doc])
                other = i + int(unit(key, 0) * (starts[doc + 1] - i))
                tokens[i], tokens[other] = tokens[other], tokens[i]
                mass = 0.0
                for k in range(n_topics):
                    gains[k] = a = rates[tokens[i], k]
                    if binary:  # the words still to come may or may not be present
                        gains[k], chances[k] = math.log1p(a / rest[k]), a / (rest[k] + a)
                        rest[k] += a
                    mass += r[k] * gains[k]
                    prior[k] = mass
                total = 0.0
                for particle in range(n_particles):
                    used = part(span(lists), particle * n_topics, n_used[particle])
                    weight = mass + weigh_used(gains, used, row(span(tallies), particle, n_topics))
                    total += -math.expm1(-weight) if binary else weight
                    weights[particle] = total
                out[doc, run] += math.log(total / n_particles)
                resample(span(weights), unit(key, 1), span(parents))
                for particle in range(n_particles):
                    if parents[particle] != particle:
                        _inherit(tallies, lists, n_used, particle, parents[particle])
                for particle in range(n_particles):
                    used = part(span(lists), particle * n_topics, n_used[particle])
                    tally, own = (
                        row(span(tallies), particle, n_topics),
                        random_bits(key, particle + 2),
                    )
                    n_drawn = 1
                    if binary:
                        n_drawn = draw_block(prior, gains, chances, used, tally, own, topics, sizes)
                    else:
                        weight = weigh_used(gains, used, tally)
                        topics[0] = draw_topic(prior, gains, used, tally, weight, unit(own, 0))
                    for slot in range(n_drawn):
                        if tally[topics[slot]] == 0:
                            lists[particle, n_used[particle]] = topics[slot]
                            n_used[particle] += 1
                        tally[topics[slot]] += sizes[slot]


@inlined
def _empty(tallies: Integers, lists: Integers, n_used: Integers, particle: int) -> None:
    for j in range(n_used[particle]):
        tallies[particle, lists[particle, j]] = 0
    n_used[particle] = 0


@inlined
def _inherit(tallies: Integers, lists: Integers, n_used: Integers, heir: int, parent: int) -> None:
    _empty(tallies, lists, n_used, heir)
    for j in range(n_used[parent]):
        topic = lists[parent, j]
        lists[heir, j], tallies[heir, topic] = topic, tallies[parent, topic]
    n_used[heir] = n_used[parent]
