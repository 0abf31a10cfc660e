"""Discrete draws for kernels to call. Each takes a key of its own, from `random_bits`."""

import math

from topicsmith.numerics.declare import inlined
from topicsmith.numerics.random import random_bits
from topicsmith.numerics.span import Span, choose

_LARGEST_RATE = 256.0  # of one inversion: exp(-rate) must not underflow


@inlined
def unit(key: int, position: int) -> float:
    """A float64 in (0, 1)."""
    return float(((random_bits(key, position) >> 12) & (2**52 - 1)) + 0.5) * 2.0**-52


@inlined
def search(running: Span, target: float) -> int:
    """The first place where a running sum exceeds `target`, or else its last."""
    first, length = 0, len(running)
    while length > 1:
        half = length >> 1
        first += choose(running[first + half - 1] <= target, half, 0)
        length -= half
    return first


@inlined
def resample(running: Span, u: float, parents: Span) -> None:
    """Systematically, from the running sum of n weights, into the first n of 2n `parents`.

    A particle that survives is its own parent, so only those that die need be overwritten.
    """
    n = len(running)
    before, scale, n_spare = 0, n / running[n - 1], 0
    for particle in range(n):
        so_far = n if particle == n - 1 else min(int(running[particle] * scale + u), n)
        parents[particle] = choose(so_far > before, particle, -1)
        for _ in range(so_far - before - 1):
            parents[n + n_spare] = particle
            n_spare += 1
        before = so_far
    for particle in range(n):
        if parents[particle] < 0:
            n_spare -= 1
            parents[particle] = parents[n + n_spare]


@inlined
def zero_truncated_poisson(rate: float, key: int) -> int:
    """A Poisson count, given that it is at least one. Takes time in proportion to the count."""
    if unit(key, 0) < 1.0 - 0.5 * rate:  # P(1) = rate / expm1(rate) is above this
        return 1
    # Once a rate has to be split, no part of it has any chance of giving zero.
    n_parts = int(rate / _LARGEST_RATE) + 1
    rate /= n_parts
    total = 0
    for part in range(n_parts):
        left, mass, count = unit(key, part), rate / math.expm1(rate), 1
        while left > mass > 0.0:
            left -= mass
            count += 1
            mass *= rate / count
        total += count
    return total


@inlined
def logarithmic(chance: float, key: int) -> int:
    """A count n >= 1, with probability in proportion to chance^n / n (Kemp 1981)."""
    first = unit(key, 0)
    if first >= chance:
        return 1
    ratio = -math.expm1(math.log1p(-chance) * unit(key, 1))
    return 1 if first >= ratio else 1 + int(math.log(first) / math.log(ratio))


@inlined
def weigh_used(gains: Span, used: Span, counts: Span) -> float:
    """sum_k n_k G_k, over the topics that a document has `used`."""
    own = 0.0
    for j in range(len(used)):
        own += counts[used[j]] * gains[used[j]]
    return own


@inlined
def draw_topic(prior: Span, gains: Span, used: Span, counts: Span, own: float, u: float) -> int:
    """A topic in proportion to (r_k + n_k) G_k. `own` is from `weigh_used`, and `u` is uniform."""
    target = u * (own + prior[len(prior) - 1]) - own
    if target >= 0.0:
        return int(search(prior, target))
    j = 0
    target += counts[used[0]] * gains[used[0]]
    while target < 0.0 and j + 1 < len(used):
        j += 1
        target += counts[used[j]] * gains[used[j]]
    return int(used[j])


@inlined
def draw_block(
    prior: Span,
    gains: Span,
    chances: Span,
    used: Span,
    counts: Span,
    key: int,
    topics: Span,
    sizes: Span,
) -> int:
    """Draw all the tokens of a word that is present, given the document's other tokens.

    They come in ZeroTruncatedPoisson(sum R) clusters, for R_k = (r_k + n_k) G_k. Each cluster takes
    topic k in proportion to R_k, and Logarithmic(a_k) tokens. By topic, `chances` holds a_k,
    `gains` G_k = -log(1 - a_k), `prior` the running sum of r_k G_k, and `counts` n_k, which is
    zero outside `used`. Writes the distinct `topics` drawn and their `sizes`, which need room for
    every topic, and returns how many there are.
    """
    own = weigh_used(gains, used, counts)
    n_drawn = 0
    for cluster in range(zero_truncated_poisson(own + prior[len(prior) - 1], random_bits(key, 0))):
        topic = draw_topic(prior, gains, used, counts, own, unit(key, 2 * cluster + 1))
        slot = 0
        while slot < n_drawn and topics[slot] != topic:
            slot += 1
        if slot == n_drawn:
            topics[slot], sizes[slot] = topic, 0
            n_drawn += 1
        sizes[slot] += logarithmic(chances[topic], random_bits(key, 2 * cluster + 2))
    return n_drawn
