"""The exact sum over the topics of a document's tokens, for any number of topics.

g(y) is the coefficient of t^y in prod_k (1 - sum_w a_kw t_w)^-r_k = exp(sum_m c(m) t^m), so

    c(m) = (M - 1)! sum_k r_k prod_w a_kw^m_w / m_w!        for M = sum m
    g(u) = sum_{m <= u} (m_j / u_j) c(m) g(u - m)           for any j with u_j > 0

Every term is positive. The sum over topics is g(y) prod_w y_w!.
"""

import math

import numpy as np

from topicsmith.likelihood.bags import Bags, Block
from topicsmith.likelihood.products import Integers, n_vectors, sums_of_products
from topicsmith.likelihood.scores import Floats, Scores
from topicsmith.numerics.declare import inlined, kernel
from topicsmith.numerics.span import Span, part, row, span

MOST_TOKENS = 170  # the next factorial overflows

_FACTORIALS = np.array([float(math.factorial(n)) for n in range(MOST_TOKENS + 1)])
_WIDE = 3  # single words whose eight subsets are convolved in registers
_LEAST = 1e-250  # below this, terms that underflowed may have mattered

Four = tuple[float, float, float, float]


def cost(bags: Bags, n_topics: int) -> Floats:
    """Roughly the nanoseconds that each document takes."""
    counts = bags.counts
    log_vectors = bags.total(np.log(counts + 1.0))
    log_pairs = log_vectors + bags.total(np.log(counts / 2 + 1))
    per_pair = np.where(bags.total(counts == 1) >= _WIDE, 0.035, 0.3)
    found = 3000 + (0.06 * n_topics + 5) * np.exp(np.minimum(log_vectors, 99))
    found += per_pair * np.exp(np.minimum(log_pairs, 99))
    return np.where(bags.total(counts) <= MOST_TOKENS, found, np.inf)


def log_sums(block: Block) -> Scores:
    """NaN for a document whose terms leave the range of float64."""
    bags, values = block.bags, np.empty(len(block.keys))
    _log_sums(block.rates[bags.words], bags.counts, bags.starts, block.r, _FACTORIALS, values)
    return Scores.exact(values)


@kernel
def _log_sums(
    rates: Floats, counts: Integers, starts: Integers, r: Floats, factorials: Floats, out: Floats
) -> None:
    for doc in range(len(out)):
        order, wide = _order(counts, starts[doc], starts[doc + 1])
        y, n_rows, orders = np.empty(len(order), np.int64), 0, 1.0
        for word in range(len(y)):
            y[word] = counts[order[word]]
            n_rows += y[word] + 1
            orders *= factorials[y[word]]
        powers, at = np.ones((n_rows, len(r))), 0
        for word in range(len(y)):
            for power in range(at + 1, at + y[word] + 1):
                for k in range(len(r)):
                    powers[power, k] = powers[power - 1, k] * rates[order[word], k]
            at += y[word] + 1
        split = wide
        while split < len(y) - 1 and n_vectors(y[:split]) < 2 * n_vectors(y[split:]):
            split += 1
        g = _exponentiate(sums_of_products(r, powers, y, split), y, wide, split, factorials)
        out[doc] = math.log(g) + math.log(orders) if _LEAST < g < math.inf else math.nan


@inlined
def _order(counts: Integers, first: int, last: int) -> tuple[Integers, int]:
    """Three single words if there are that many, then the others by falling count."""
    order, n_single = np.empty(last - first, np.int64), 0
    for word in range(first, last):
        n_single += counts[word] == 1
    wide = _WIDE if n_single >= _WIDE else 0
    n_leading, end = 0, wide
    for word in range(first, last):
        if counts[word] == 1 and n_leading < wide:
            order[n_leading] = word
            n_leading += 1
            continue
        at = end
        while at > wide and counts[order[at - 1]] < counts[word]:
            order[at] = order[at - 1]
            at -= 1
        order[at] = word
        end += 1
    return order, wide


@kernel
def _parts(y: Integers) -> tuple[Integers, Integers, Floats, Integers, Floats]:
    """For each u <= y: where its list starts, each m <= u, m_j / u_j for u's last word j; and
    sum u and 1 / prod u_w!."""
    size, n_pairs = n_vectors(y), 1
    for count in y:
        n_pairs *= (count + 1) * (count + 2) // 2
    starts, totals = np.zeros(size + 1, np.int64), np.zeros(size, np.int64)
    parts, shares, inverses = np.zeros(n_pairs, np.int64), np.zeros(n_pairs), np.ones(size)
    starts[1] = end = stride = 1
    for count in y:
        for u in range(stride, stride * (count + 1)):
            digit, low = u // stride, u % stride
            for taken in range(digit + 1):
                for at in range(starts[low], starts[low + 1]):
                    parts[end], shares[end] = parts[at] + taken * stride, taken / digit
                    end += 1
            starts[u + 1], totals[u] = end, totals[low] + digit
            inverses[u] = inverses[u - stride] / digit
        stride *= count + 1
    return starts, parts, shares, totals, inverses


@kernel
def _exponentiate(sums: Floats, y: Integers, wide: int, split: int, factorials: Floats) -> float:
    """g(y), from sum_k r_k prod_w a_kw^m_w for every m. Turns those into c(m)."""
    starts, parts, _, totals, inverses = _parts(y[wide:split])
    high_starts, high_parts, shares, high_totals, high_inverses = _parts(y[split:])
    width = 1 << wide
    n_low, n_high = len(totals) * width, len(high_totals)
    sizes, table = np.empty(n_low, np.int64), np.zeros(len(sums))
    for low in range(n_low):
        bits = low & (width - 1)
        sizes[low] = totals[low >> wide] + (bits & 1) + (bits >> 1 & 1) + (bits >> 2)
    c, g = span(sums), span(table)
    for high in range(n_high):
        for low in range(high == 0, n_low):
            arrangements = span(factorials)[high_totals[high] + span(sizes)[low] - 1]
            arrangements *= high_inverses[high] * span(inverses)[low >> wide]
            c[high * n_low + low] *= arrangements
    # Among the low words alone, M / sum u can stand for m_j / u_j.
    g[0] = 1.0
    for u in range(1, n_low):
        bits, total = u & (width - 1), 0.0
        for at in range(starts[u >> wide], starts[(u >> wide) + 1]):
            subset = bits
            while True:
                m = span(parts)[at] * width + subset
                total += span(sizes)[m] * c[m] * g[u - m]
                if subset == 0:
                    break
                subset = (subset - 1) & bits
        g[u] = total / sizes[u]
    # Of the vectors that hold all of the last word, only y itself is needed.
    n_needed = n_high - n_high // (y[-1] + 1) if split < len(y) else 1
    for high in range(1, n_high):
        if n_needed <= high < n_high - 1:
            continue
        target = row(g, high, n_low)
        for at in range(high_starts[high], high_starts[high + 1]):
            if shares[at] == 0:
                continue
            left, right = row(c, high_parts[at], n_low), row(g, high - high_parts[at], n_low)
            for u in range(len(totals) - 1 if high == n_high - 1 else 0, len(totals)):
                below = part(span(parts), span(starts)[u], span(starts)[u + 1] - span(starts)[u])
                if wide:
                    _convolve_wide(row(target, u, 8), shares[at], left, right, u, below)
                else:
                    total = 0.0
                    for j in range(len(below)):
                        total += left[below[j]] * right[u - below[j]]
                    target[u] += shares[at] * total
    return float(table[-1])  # not through `g`: a span does not keep its array alive


@inlined
def _convolve_wide(
    target: Span, share: float, left: Span, right: Span, u: int, below: Span
) -> None:
    without = within = (0.0, 0.0, 0.0, 0.0)  # the third single word
    for j in range(len(below)):
        m, rest = 2 * below[j], 2 * (u - below[j])
        without = _add_subsets(without, row(left, m, 4), row(right, rest, 4))
        within = _add_subsets(within, row(left, m, 4), row(right, rest + 1, 4))
        within = _add_subsets(within, row(left, m + 1, 4), row(right, rest, 4))
    for bits in range(4):
        target[bits] += share * without[bits]
        target[bits + 4] += share * within[bits]


@inlined
def _add_subsets(sums: Four, a: Span, b: Span) -> Four:
    return (
        sums[0] + a[0] * b[0],
        sums[1] + (a[0] * b[1] + a[1] * b[0]),
        sums[2] + (a[0] * b[2] + a[2] * b[0]),
        sums[3] + ((a[0] * b[3] + a[3] * b[0]) + (a[1] * b[2] + a[2] * b[1])),
    )
