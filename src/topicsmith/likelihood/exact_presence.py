"""The exact probability of a set of words, relative to that of no words, without subtracting.

Tokens arrive in independent Poisson clusters, which together must cover the words that are
present. With z_k = 1 - sum_w a_kw, those whose words are exactly S have the rate

    lam(S) = sum_k r_k int du/u exp(-u z_k) prod_{w in S} (1 - exp(-u a_kw)) prod_rest exp(-u a_kw)

The answer is the last entry of exp(lam) - 1, where the product of two sets is their union.
"""

import math
from functools import cache

import numpy as np

from topicsmith.deferred import special
from topicsmith.engine.special import gammaln
from topicsmith.likelihood.bags import Bags, Block
from topicsmith.likelihood.products import Integers, sums_of_products
from topicsmith.likelihood.scores import Floats, Scores
from topicsmith.numerics.declare import inlined, kernel
from topicsmith.numerics.span import Span, part, row, span

MOST_WORDS = 22

_RULE_SIZES = (4, 6, 8, 10, 12, 14, 16, 20, 24, 32, 40, 52)
_DEPTHS = 1e-3 * 1.5 ** np.arange(21)  # values of -log z_k at which the rules are tried
_TOLERANCE = 1e-13
_STEP, _LOG_LOWEST = 0.15, math.log(1e-7)  # of the trapezoid rule in log u
_LEAST = 1e-280


def cost(bags: Bags, n_topics: int) -> Floats:
    """Roughly the nanoseconds that each document takes."""
    n = np.minimum(np.diff(bags.starts), MOST_WORDS + 1)
    found = 3000 + n_topics * (6 + n / 2) * (20 * n + 0.07 * 2.0**n) + 0.25 * 3.0**n
    return np.where(n <= MOST_WORDS, found, np.inf)


def log_sums(block: Block) -> Scores:
    """NaN for a document whose terms leave the range of float64."""
    bags, values = block.bags, np.empty(len(block.keys))
    _log_sums(block.rates[bags.words], bags.starts, block.r, block.rests, *_rules(), values)
    return Scores.exact(values)


@cache
def _rules() -> tuple[Floats, Floats, Floats, Integers]:
    """Gauss-Laguerre nodes t and weights of dt/t by size, and the size for each depth and length.

    The integrand is a positive mixture of u^(s - 1) exp(-u x) for s <= n and z <= x <= 1, so a rule
    is as good as it is for the worst of those. The size is 0 where no rule is good enough.
    """
    nodes, weights = np.zeros((2, _RULE_SIZES[-1] + 1, _RULE_SIZES[-1]))
    sizes = np.zeros((len(_DEPTHS) + 1, MOST_WORDS + 1), dtype=np.int64)
    decays = np.exp(np.outer([-0.5, 0.5], _DEPTHS))[..., None, None]  # with u = t / sqrt(z)
    powers = np.arange(1, MOST_WORDS + 1)[:, None]
    for size in reversed(_RULE_SIZES):
        t, w = special.roots_laguerre(size)
        nodes[size, :size], weights[size, :size] = t, w * np.exp(t) / t
        terms = np.exp(powers * np.log(decays * t) - decays * t - gammaln(powers))
        errors = abs((terms * weights[size, :size]).sum(axis=-1) - 1).max(axis=0)
        worst = np.maximum.accumulate(np.maximum.accumulate(errors, axis=1), axis=0)
        sizes[:-1, 1:][worst < _TOLERANCE] = size
    return nodes, weights, _DEPTHS, sizes


@kernel
def _log_sums(
    rates: Floats,
    starts: Integers,
    r: Floats,
    rests: Floats,
    nodes: Floats,
    weights: Floats,
    depths: Floats,
    sizes: Integers,
    out: Floats,
) -> None:
    for doc in range(len(out)):
        a = rates[starts[doc] : starts[doc + 1]]
        covered = _cover(_cluster_rates(a, r, rests[doc], nodes, weights, depths, sizes), len(a))
        out[doc] = math.log(covered) if _LEAST < covered < math.inf else math.nan


@inlined
def _cluster_rates(
    a: Floats, r: Floats, z: Floats, nodes: Floats, weights: Floats, depths: Floats, sizes: Integers
) -> Floats:
    n = len(a)
    rule, ends = np.zeros(len(r), np.int64), np.zeros(len(r) + 1, np.int64)
    for k in range(len(r)):
        depth, level = -math.log(z[k]), 0
        while level < len(depths) and depths[level] < depth:
            level += 1
        rule[k] = sizes[level, n]
        n_steps = int((math.log(36 + 2.5 * n) + depth - _LOG_LOWEST) / _STEP) + 2
        ends[k + 1] = ends[k] + (rule[k] if rule[k] else n_steps)
    masses, factors = np.empty(ends[-1]), np.empty((2 * n, ends[-1]))
    for k in range(len(r)):
        for j in range(ends[k + 1] - ends[k]):
            if rule[k]:
                u, weight = nodes[rule[k], j] / math.sqrt(z[k]), weights[rule[k], j]
            else:
                u, weight = math.exp(_LOG_LOWEST + j * _STEP), _STEP
            masses[ends[k] + j] = r[k] * weight * math.exp(-u * z[k])
            for word in range(n):
                on = -math.expm1(-u * a[word, k])
                factors[2 * word, ends[k] + j] = 1 - on if on < 0.5 else math.exp(-u * a[word, k])
                factors[2 * word + 1, ends[k] + j] = on
    lam = sums_of_products(masses, factors, np.ones(n, np.int64), min(n, n // 2 + 1))
    lam[0] = 0.0
    # A single word's integrand does not vanish at 0, but its integral is known.
    for word in range(n):
        lam[1 << word] = 0.0
        for k in range(len(r)):
            others = z[k]
            for other in range(n):
                others += a[other, k] if other != word else 0.0
            lam[1 << word] += r[k] * math.log1p(a[word, k] / others)
    return lam


@kernel
def _cover(lam: Floats, n: int) -> float:
    """The last entry of exp(lam) - 1, overwriting `lam`.

    Split by the top word into halves without and with it, em1((f, g)) = (E, (1 + E) em1(g)) for
    E = em1(f). That is applied from the lowest word up.
    """
    table, half = span(lam), len(lam) // 2
    for at in range(len(table)):
        table[at] = math.expm1(table[at]) if table[at] > 1e-17 else table[at]
    ones, stack, path = np.empty(half), np.empty(len(lam)), np.empty((4, n + 1), np.int64)
    for word in range(n - 1):
        size = 1 << word
        for pair in range(0, len(table) >> word, 2):
            lower, upper = row(table, pair, size), row(table, pair + 1, size)
            for at in range(size):
                span(ones)[at], span(stack)[at], upper[at] = lower[at], upper[at], 0.0
            ones[0] += 1.0
            _add_union_product(upper, span(ones), span(stack), word, path)
    # For the top word, each set needs only the sum over those that cover what it lacks.
    for word in range(n - 1):
        for at in range(half, 2 * half):
            if not at >> word & 1:
                table[at] += table[at | 1 << word]
    covered = table[2 * half - 1]
    for at in range(half):
        covered += table[at] * table[2 * half - 1 - at]
    return float(covered)


@inlined
def _add_union_product(out: Span, a: Span, stack: Span, n: int, path: Integers) -> None:
    """Add the product of `a` and the start of `stack`, both over n words, using the rest as room.

    (a0, a1)(b0, b1) = (a0 b0, a0 b1 + a1 (b0 + b1)), walked depth first down to three words.
    """
    if n < 3:
        for s in range(1 << n):
            for t in range(1 << n):
                out[s | t] += a[s] * stack[t]
        return
    places = span(path)
    branches, at_out = row(places, 0, path.shape[1]), row(places, 1, path.shape[1])
    at_a, at_b = row(places, 2, path.shape[1]), row(places, 3, path.shape[1])
    level = n
    branches[n] = at_out[n] = at_a[n] = at_b[n] = 0
    while level <= n:
        if level == 3:
            target, left = part(out, at_out[3], 8), part(a, at_a[3], 8)
            b = part(stack, at_b[3], 8)
            _add_unions(row(target, 0, 4), row(left, 0, 4), b[0], b[1], b[2], b[3])
            _add_unions(row(target, 1, 4), row(left, 0, 4), b[4], b[5], b[6], b[7])
            both = b[0] + b[4], b[1] + b[5], b[2] + b[6], b[3] + b[7]
            _add_unions(row(target, 1, 4), row(left, 1, 4), both[0], both[1], both[2], both[3])
        if level == 3 or branches[level] == 3:
            level += 1
            continue
        branch, half, below = branches[level], 1 << (level - 1), level - 1
        branches[level], branches[below] = branch + 1, 0
        at_out[below] = at_out[level] + half * (branch > 0)
        at_a[below] = at_a[level] + half * (branch == 2)
        at_b[below] = at_b[level] + half * branch if branch < 2 else (2 << n) - 2 * half
        if branch == 2:
            halves, summed = part(stack, at_b[level], 2 * half), part(stack, at_b[below], half)
            for at in range(half):
                summed[at] = halves[at] + halves[half + at]
        level = below


@inlined
def _add_unions(out: Span, a: Span, b0: float, b1: float, b2: float, b3: float) -> None:
    a0, a1, a2, a3 = a[0], a[1], a[2], a[3]
    out[0] += a0 * b0
    out[1] += a0 * b1 + a1 * (b0 + b1)
    out[2] += a0 * b2 + a2 * (b0 + b2)
    out[3] += (a0 * b3 + a1 * (b2 + b3)) + (a2 * (b1 + b3) + a3 * ((b0 + b1) + (b2 + b3)))
