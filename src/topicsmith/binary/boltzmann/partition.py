"""log Z(s) = log sum_h exp(s F(h)): by enumeration, or by annealed importance sampling."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from topicsmith.binary.boltzmann.chains import Landscape
from topicsmith.binary.boltzmann.machine import Machine
from topicsmith.binary.boltzmann.summits import find_summits, names
from topicsmith.blas import one_blas_thread
from topicsmith.engine.priors import Floats
from topicsmith.engine.workers import map_stretches
from topicsmith.errors import TopicsmithError
from topicsmith.likelihood.scores import Request, Scores
from topicsmith.notes import progress

QUICK_UNITS = 20  # up to here, enumeration takes no longer than annealing
MAX_EXACT_UNITS = 24
MAX_CHAINS = 10_000

_CELLS_PER_TABLE = 2**22
_NEGLIGIBLE = 60.0  # nats below the highest state
_N_CHAINS, _N_RUNGS, _N_PILOTS = 64, 500, 16
_TOP_LENGTH = 1000.0  # longer documents reweigh the chains of the last rung
_LEAST_EFFECTIVE = 8.0
_WINDOW = 8  # rungs whose estimates of one scale are averaged


@dataclass(frozen=True, eq=False)
class Enumeration:
    heights: Floats  # F of every state of the units, ascending

    def log_z(self, scale: float) -> tuple[float, float, bool]:
        """The value, its standard error, and whether that can be trusted."""
        top = self.heights[-1]
        first = np.searchsorted(self.heights, top - _NEGLIGIBLE / scale) if scale else 0
        return scale * top + np.log(np.exp(scale * (self.heights[first:] - top)).sum()), 0.0, True


@dataclass(frozen=True, eq=False)
class Annealing:
    """Weighted chains at each rung of a ladder of scales, so one run serves every length.

    The states of `summits` are summed exactly, and a chain has no weight while it is in one.
    """

    scales: Floats
    log_weights: Floats  # rungs x chains; their mean weight estimates Z at that rung
    heights: Floats  # rungs x chains
    summed: NDArray[np.bool_]  # rungs x chains: whether in one of the summits
    summits: Floats  # their F

    def log_z(self, scale: float) -> tuple[float, float, bool]:
        middle = np.searchsorted(self.scales, scale) - _WINDOW // 2
        first = np.clip(middle, 0, len(self.scales) - _WINDOW)
        rungs, n_chains = slice(first, first + _WINDOW), self.heights.shape[1]
        logs = self.log_weights[rungs] + (scale - self.scales[rungs, None]) * self.heights[rungs]
        known = np.logaddexp.reduce(scale * self.summits)
        unit = max(known, logs.max())
        sampled = np.exp(logs - unit)
        weights = (sampled * ~self.summed[rungs]).mean(axis=0) + np.exp(known - unit)
        # Where chains seldom leave the summits, their spread hides what one more would add.
        unseen = (sampled * self.summed[rungs]).mean() / n_chains
        error = np.sqrt(weights.var(ddof=1) / n_chains + unseen**2) / weights.mean()
        effective = weights.sum() ** 2 / np.square(weights).sum()
        return unit + np.log(weights.mean()), error, effective >= _LEAST_EFFECTIVE


class Normaliser:
    """Turns a machine's unnormalised scores into likelihoods, keeping what that took."""

    def __init__(self, machine: Machine, landmarks: Floats | None = None) -> None:
        self._machine = machine
        self._landmarks = np.empty((0, len(machine.unit_bias))) if landmarks is None else landmarks
        self._found: dict[tuple[int, int] | None, Enumeration | Annealing] = {}

    def scores(self, unnormalised: Floats, scales: Floats, request: Request) -> Scores:
        n_units = len(self._machine.unit_bias)
        exact = request.method == "exact" or (request.method == "auto" and n_units <= QUICK_UNITS)
        n_chains = request.n_samples or _N_CHAINS
        if exact and n_units > MAX_EXACT_UNITS:
            raise TopicsmithError(
                f"An exact likelihood sums 2^{n_units} states of the topics, and the limit is "
                f'2^{MAX_EXACT_UNITS}. Use the method "ais".'
            )
        if not exact and not 2 <= n_chains <= MAX_CHAINS:
            raise TopicsmithError(
                f"n_samples (--samples) is from 2 to {MAX_CHAINS:,} chains, not {n_chains:,}."
            )
        key = None if exact else (n_chains, request.seed)
        if key not in self._found:
            landscape = Landscape(self._machine)
            with one_blas_thread():
                self._found[key] = (
                    _enumerate(landscape, request.n_jobs)
                    if exact
                    else _anneal(landscape, self._landmarks, n_chains, request.seed, request.n_jobs)
                )
        distinct, rows = np.unique(scales, return_inverse=True)
        found = np.array([self._found[key].log_z(scale) for scale in distinct]).reshape(-1, 3)
        log_z, errors, reliable = found[rows].T
        return Scores.estimated(unnormalised - log_z, errors, "exact" if exact else "ais", reliable)


def _enumerate(landscape: Landscape, n_jobs: int | None) -> Enumeration:
    n_words, n_units = landscape.machine.weights.shape
    n_first = int(np.clip(np.log2(_CELLS_PER_TABLE / n_words), 0, (n_units + 1) // 2))
    n_last, step = n_units - n_first, min(2 ** (n_units - n_first), 2**n_first, 64)
    heights_with = landscape.pairing(_states(0, 2**n_first, n_first))
    heights = map_stretches(
        lambda first, last: heights_with(_states(first, last, n_last)).ravel(),
        [(first, first + step) for first in range(0, 2**n_last, step)],
        n_jobs,
        "Normalising",
        "blocks",
    )
    return Enumeration(np.sort(np.concatenate(heights)))


def _states(first: int, last: int, n_units: int) -> Floats:
    return (np.arange(first, last)[:, None] >> np.arange(n_units) & 1).astype(np.float64)


def _anneal(
    landscape: Landscape, landmarks: Floats, n_chains: int, seed: int, n_jobs: int | None
) -> Annealing:
    """From scale 0, where every state is as likely (Neal 2001)."""
    machine, rng = landscape.machine, np.random.default_rng(seed)
    n_units = len(machine.unit_bias)
    # Rungs are evenly spaced until the scale tells random states apart, and geometric after.
    pilot = rng.integers(2, size=(_N_PILOTS, n_units)).astype(np.float64)
    spread = landscape.sweep(pilot, np.zeros(len(pilot)), rng).std() + 1e-3
    top = _TOP_LENGTH if machine.counts else 1.0
    scales = np.expm1(np.linspace(0, np.log1p(top * spread), _N_RUNGS)) / spread

    summits = find_summits(landscape, np.vstack([pilot, landmarks]), rng, n_jobs)
    summed = np.empty((_N_RUNGS, n_chains), np.bool_)
    states, heights = np.zeros((n_chains, n_units)), np.empty((_N_RUNGS, n_chains))
    with progress("Normalising", "rungs", _N_RUNGS) as advance:
        for rung, scale in enumerate(scales):
            heights[rung] = landscape.sweep(states, np.full(n_chains, scale), rng, n_jobs)
            summed[rung] = [name in summits for name in names(states)]
            advance(1)
    gains = np.vstack(
        [np.full(n_chains, n_units * np.log(2)), np.diff(scales)[:, None] * heights[:-1]]
    )
    exact = np.array(list(summits.values()))
    return Annealing(scales, np.cumsum(gains, axis=0), heights, summed, exact)
