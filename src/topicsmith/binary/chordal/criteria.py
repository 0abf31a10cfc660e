"""When an edge is worth adding (Capdevila 2019, section 9.1.1).

An edge's gain is the rise in the maximised log-likelihood: N times the mutual information of its
two words given the neighbours that they share. It is half the test statistic G².
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topicsmith.binary.words import xlogy
from topicsmith.deferred import special
from topicsmith.numerics.declare import inlined

CRITERIA = ("qnml", "bic", "smt")
ERROR_BUDGET = 0.05  # SMT's chance of adding any false edge

_ROUNDING = 1e-7  # qNML's penalty tends to 0 in large cliques, where noise must not pass for gain
_UNDERFLOW = 745.0  # exp(-x) is 0 from here on


class Criterion(NamedTuple):
    least_gain: NDArray[np.float64]  # by the number of shared neighbours, as far as is allowed
    by_significance: bool
    x_log_x: NDArray[np.float64]  # for every count of documents


def criterion_for(name: str, n_docs: int, max_clique_size: int) -> Criterion:
    n_shared = np.arange(max_clique_size - 1)
    if name == "qnml":
        least = np.diff(regrets(2**max_clique_size, n_docs)[2 ** np.arange(max_clique_size + 1)], 2)
    elif name == "bic":
        least = 2.0**n_shared * math.log(n_docs) / 2
    else:
        least = special.chdtri(2.0**n_shared, ERROR_BUDGET) / 2
    counts = np.arange(n_docs + 1.0)
    return Criterion(least + _ROUNDING, name == "smt", xlogy(counts, counts))


def regrets(most_outcomes: int, n_docs: int) -> NDArray[np.float64]:
    """log C(r, N), the regret of a multinomial with r outcomes, at index r.

    C(r + 2) = C(r + 1) + N C(r) / r (Kontkanen and Myllymäki 2007) overflows, so this follows the
    ratios C(r + 1) / C(r), from C(1) = 1 and C(2) = sum over k of N! / ((N - k)! N^k).
    """
    ratios = [1.0, 1 + float(np.cumprod(1 - np.arange(n_docs) / n_docs).sum())]
    for r in range(1, most_outcomes - 1):
        ratios.append(1 + n_docs / (r * ratios[-1]))
    return np.cumsum(np.log([1.0, *ratios]))[: most_outcomes + 1]


@inlined
def pair_gain(x_log_x: NDArray[np.float64], n: int, n_a: int, n_b: int, n_both: int) -> float:
    """n times the mutual information in a 2 x 2 table. Swapping a and b changes no bit of it."""
    cells = x_log_x[n_a - n_both] + x_log_x[n_b - n_both]
    cells += x_log_x[n_both] + x_log_x[n - n_a - n_b + n_both]
    margins = (x_log_x[n_a] + x_log_x[n - n_a]) + (x_log_x[n_b] + x_log_x[n - n_b])
    return float(cells - margins + x_log_x[n])


@inlined
def priority_of(criterion: Criterion, gain: float, n_shared: int) -> float:
    """The rise in the score; for SMT, minus the logarithm of the p-value."""
    if not criterion.by_significance:
        return float(gain - criterion.least_gain[n_shared])
    if n_shared == 0:
        surprise = -np.log(math.erfc(math.sqrt(gain)))
    else:
        # With 2k degrees of freedom, p = exp(-gain) times the sum of gain^j / j! for j < k.
        top = (1 << (n_shared - 1)) - 1
        total = term = 1.0
        for j in range(top, 0, -1):
            term *= j / gain
            total += term
        surprise = gain - top * math.log(gain) + math.lgamma(top + 1.0) - math.log(total)
    # Among p-values of 0, fewer degrees of freedom come first, and then the larger gain.
    return float(surprise if surprise < _UNDERFLOW else gain * 2.0 ** (800 - 40 * n_shared))
