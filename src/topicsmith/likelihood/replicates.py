"""An estimate and its standard error, from independent unbiased estimates of a probability."""

from functools import cache

import numpy as np

from topicsmith.likelihood.scores import Floats, Scores

# Beyond this deviation of their logs, the mean hangs on replicates too rare to have been seen.
WIDEST_SPREAD = 1.0
BATCHES = 16  # of one document's samples, whose scatter gives the standard error
_NORMAL = 1.959963984540054  # 95% of a normal distribution is within this many deviations


def combine(logs: Floats, method: str, mixing: bool = True) -> Scores:
    """From documents x replicates. Within 1.96 errors lies Student's 95% interval."""
    n = logs.shape[1]
    best = logs.max(axis=1)
    relative = np.maximum(logs - best[:, None], -1e100)
    weights, spread = np.exp(relative), relative.std(axis=1, ddof=1)
    mean = weights.mean(axis=1)
    seen = weights.std(axis=1, ddof=1) / mean / np.sqrt(n)
    # A few skewed weights mostly understate their variance, so ask their logs as well.
    log_normal = np.minimum(np.sqrt(np.expm1(np.minimum(spread, 20) ** 2) / n), spread)
    errors = np.maximum(seen, log_normal) * _student(n - 1) / _NORMAL
    return Scores.estimated(best + np.log(mean), errors, method, mixing & (spread <= WIDEST_SPREAD))


def from_weights(logs: Floats, method: str) -> Scores:
    """One document's estimate, from the logs of its importance weights in the order drawn."""
    if len(logs) == 1:
        return Scores.estimated(logs, np.array([np.nan]), method, reliable=False)
    batches = min(BATCHES, len(logs))
    cuts = np.arange(batches + 1) * len(logs) // batches
    sums = np.logaddexp.reduceat(logs, cuts[:-1])
    found = combine((sums - np.log(np.diff(cuts)))[None], method)
    return found.plus(np.logaddexp.reduce(sums) - np.log(len(logs)) - found.values)


@cache
def _student(freedom: int) -> float:
    """The same bound for Student's t: arctan(t / sqrt(freedom)) has density cos^(freedom - 1)."""
    angles = np.linspace(0, np.pi / 2, 2**14)
    masses = np.cumsum(np.cos((angles[1:] + angles[:-1]) / 2) ** (freedom - 1))
    return float(np.sqrt(freedom) * np.tan(np.interp(0.95 * masses[-1], masses, angles[1:])))
