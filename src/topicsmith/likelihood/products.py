"""Tables over every count vector m <= y of a document's words.

A count vector is numbered in mixed radix, y_w + 1 for word w, with the first word lowest. So the
number of u - m is that of u less that of m, and among single words a number is a set of bits.
"""

import numpy as np
from numpy.typing import NDArray

from topicsmith.likelihood.scores import Floats
from topicsmith.numerics.declare import inlined, kernel
from topicsmith.numerics.span import Span, row, span

Integers = NDArray[np.int64]

_TERMS = 32  # at a time, so that the half tables stay in the cache


@inlined
def n_vectors(counts: Integers) -> int:
    size = 1
    for count in counts:
        size *= count + 1
    return size


@inlined
def _tabulate(table: Span, factors: Floats, counts: Integers, at: int, first: int) -> int:
    """From its first row, fill a half table. Returns the row of `factors` that comes next."""
    n_terms, stride = min(_TERMS, factors.shape[1] - first), 1
    for count in counts:
        for digit in range(count, -1, -1):
            factor = row(span(factors), at + digit, factors.shape[1])
            for low in range(stride):
                source, target = row(table, low, _TERMS), row(table, digit * stride + low, _TERMS)
                for term in range(n_terms):
                    target[term] = source[term] * factor[first + term]
        at += count + 1
        stride *= count + 1
    return at


@kernel
def sums_of_products(weights: Floats, factors: Floats, counts: Integers, split: int) -> Floats:
    """For each count vector m: the sum over terms t of weights[t] prod_w factors[w, m_w, t].

    `factors` has y_w + 1 rows for each word in turn. The products are tabulated for the first
    `split` words and for the rest, which leaves one matrix product.
    """
    n_low, n_high = n_vectors(counts[:split]), n_vectors(counts[split:])
    sums = np.zeros(n_high * n_low)
    lows, highs = np.zeros(n_low * _TERMS), np.zeros(n_high * _TERMS)
    by_term = np.empty(_TERMS * n_low)
    for first in range(0, len(weights), _TERMS):
        n_terms = min(_TERMS, len(weights) - first)
        for term in range(n_terms):
            lows[term], highs[term] = 1.0, weights[first + term]
        at = _tabulate(span(lows), factors, counts[:split], 0, first)
        _tabulate(span(highs), factors, counts[split:], at, first)
        for term in range((n_terms + 3) // 4 * 4):
            turned = row(span(by_term), term, n_low)
            for low in range(n_low):
                turned[low] = span(lows)[low * _TERMS + term] if term < n_terms else 0.0
        for high in range(n_high):
            target, left = row(span(sums), high, n_low), row(span(highs), high, _TERMS)
            for term in range(0, n_terms, 4):
                a, b, c, d = left[term], left[term + 1], left[term + 2], left[term + 3]
                w, x = row(span(by_term), term, n_low), row(span(by_term), term + 1, n_low)
                y, z = row(span(by_term), term + 2, n_low), row(span(by_term), term + 3, n_low)
                for low in range(n_low):
                    target[low] += (a * w[low] + b * x[low]) + (c * y[low] + d * z[low])
    return sums
