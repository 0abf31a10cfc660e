"""Islands: groups of variables whose dependence one binary latent explains."""

import heapq
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from topicsmith.binary.tree.partners import Partners
from topicsmith.corpus.tokens import Ids, Offsets
from topicsmith.engine.priors import Floats
from topicsmith.notes import progress
from topicsmith.numerics.declare import kernel

MAX_ISLAND = 32  # members are bits of a document's pattern

_SPLIT_THRESHOLD = 3.0  # of the difference in BIC
_MAX_STEPS, _TOLERANCE = 50, 0.01
_PSEUDO_COUNT = 0.05


@dataclass(frozen=True, eq=False)
class Island:
    members: list[int]
    on: Floats  # members x the latent's state
    holders: Ids  # the documents whose words speak for the latent being on


def find_islands(partners: Partners, max_size: int, n_wanted: int) -> list[Island]:
    """Group variables, strongest pair first, until islands and free variables are `n_wanted`.

    Those that find no free partner are left free.
    """
    islands: list[Island] = []
    excess, marks = len(partners.free) - n_wanted, np.zeros(len(partners.present), np.int64)
    # A key never understates a variable's best gain, as partners are only ever taken away.
    heap = [(-gain, seed) for seed, gain in enumerate(partners.closeness.tolist()) if gain > 0]
    heapq.heapify(heap)
    with progress("Grouping", "groups", None) as advance:
        while heap and excess > 0:
            bound, seed = heapq.heappop(heap)
            if not partners.free[seed]:
                continue
            gain, other = partners.best(seed)
            if other < 0:
                continue
            if gain < -bound:
                heapq.heappush(heap, (-gain, seed))
                continue
            islands.append(_grow(_Group(partners, marks), seed, other, min(max_size, excess + 1)))
            excess -= len(islands[-1].members) - 1
            if partners.free[seed]:
                heapq.heappush(heap, (bound, seed))
            advance(1)
    return islands


class _Group:
    """Variables taken from the free, and how many documents show each pattern of them."""

    def __init__(self, partners: Partners, marks: Offsets) -> None:
        self.partners, self._marks = partners, marks
        self.members: list[int] = []
        self._docs = np.zeros(0, dtype=np.int32)

    def add(self, variable: int) -> None:
        columns = self.partners.holders
        holders = columns.ids[columns.starts[variable] : columns.starts[variable + 1]]
        self._docs = np.concatenate([self._docs, holders[self._marks[holders] == 0]])
        self._marks[holders] |= 1 << len(self.members)
        self.members.append(variable)
        self.partners.free[variable] = False

    def candidate(self) -> tuple[int, int]:
        """The free variable closest to any member, or -1; and that member's place."""
        found = [self.partners.best(member) for member in self.members]
        place = max(range(len(found)), key=lambda place: found[place][0])
        return found[place][1], place

    def patterns(self) -> tuple[Offsets, Floats]:
        """The distinct patterns, starting with the empty one, and their counts."""
        patterns, counts = np.unique(np.append(0, self._marks[self._docs]), return_counts=True)
        counts[0] = len(self._marks) - len(self._docs)
        return patterns, counts.astype(np.float64)

    def close(self, places: Offsets, prior: Floats, on: Floats) -> Island:
        """Keep the members at `places` and free the rest."""
        patterns, counts = self.patterns()
        _fit_branch(patterns, counts, _alone(patterns), places, prior, on, True)
        joint = _joint(patterns, places, prior, on)
        # Against the prior, not one half: in short text, most of the evidence is a single word.
        is_on = joint[:, 1] > prior[0] * (joint[:, 0] + joint[:, 1])
        if is_on[0]:  # absence stays the state that costs nothing to store
            is_on, on = ~is_on, on[:, ::-1]
        holders = self._docs[is_on[np.searchsorted(patterns, self._marks[self._docs])]]
        members = [self.members[place] for place in places]
        self._marks[self._docs] = 0
        self.partners.free[self.members] = True
        self.partners.free[members] = False
        return Island(members, on, np.sort(holders))


def _grow(group: _Group, seed: int, other: int, max_size: int) -> Island:
    """Add the closest variable until it and its closest member are better under a latent of
    their own. EM is progressive: each test fits only what is new."""
    group.add(seed)
    group.add(other)
    if max_size > 2 and (third := group.candidate()[0]) >= 0:
        group.add(third)
    places, (patterns, counts) = np.arange(len(group.members)), group.patterns()
    prior, on = _start(patterns, counts, places)
    _fit_branch(patterns, counts, _alone(patterns), places, prior, on, True)
    while len(places) < max_size:
        variable, closest = group.candidate()
        if variable < 0:
            break
        group.add(variable)
        (patterns, counts), new = group.patterns(), np.array([len(places)])
        joint = _joint(patterns, places, prior, on)
        added = np.full((1, 2), counts[patterns >> new > 0].sum() / (counts.sum() + 1))
        joined = _fit_branch(patterns, counts, joint, new, np.array([0.0, 1.0]), added, False)

        rest, pair = np.delete(places, closest), np.append(closest, new)
        link, pair_on = _start(patterns, counts, pair)
        link[1] = 0.5
        joint = _joint(patterns, rest, prior, on[rest])
        apart = _fit_branch(patterns, counts, joint, pair, link, pair_on, True)
        needed = apart - math.log(counts.sum()) - _SPLIT_THRESHOLD  # BIC: two more parameters
        closing = rest, prior.copy(), on[rest]
        places, on = np.append(places, new), np.concatenate([on, added])
        # What was frozen may be all that is wrong with one latent, so it gets a second chance.
        if (
            joined < needed
            and _fit_branch(patterns, counts, _alone(patterns), places, prior, on, True) < needed
        ):
            return group.close(*closing)
    return group.close(places, prior, on)


def _bits(patterns: Offsets, places: Offsets) -> NDArray[np.bool_]:
    return np.asarray(patterns[:, None] >> places & 1 > 0)


def _alone(patterns: Offsets) -> Floats:
    """What `_fit_branch` takes as the rest of the tree when there is none."""
    return np.tile([1.0, 0.0], (len(patterns), 1))


def _joint(patterns: Offsets, places: Offsets, prior: Floats, on: Floats) -> Floats:
    """Patterns x the latent's state: the probability of both."""
    factors = np.where(_bits(patterns, places)[:, :, None], on, 1 - on)
    return np.asarray(factors.prod(axis=1) * [1 - prior[0], prior[0]])


def _start(patterns: Offsets, counts: Floats, places: Offsets) -> tuple[Floats, Floats]:
    """A latent that is mostly on where two of the variables are, and sometimes where one is."""
    bits = _bits(patterns, places)
    guess = np.array([0.0, 0.3, 0.95])[np.minimum(bits.sum(axis=1), 2)]
    weights = counts[:, None] * np.column_stack([1 - guess, guess])
    totals = weights.sum(axis=0) + 1
    return np.full(2, totals[1] / totals.sum()), (
        (bits.T[:, :, None] * weights).sum(axis=1) + 0.5
    ) / (totals + 0.5)


@kernel
def _fit_branch(
    patterns: Offsets,
    counts: Floats,
    rest: Floats,
    places: Offsets,
    link: Floats,
    on: Floats,
    learn_link: bool,
) -> float:
    """EM for a latent Z under a latent Y, with the variables at `places` under Z.

    `rest` is p(other variables, Y) by pattern, and stays frozen. Updates `link`, p(Z on | Y), and
    `on`, p(variable on | Z). Returns the log-likelihood.
    """
    both, hits = np.empty((2, 2)), np.empty((len(places), 2))
    previous = -math.inf
    for _ in range(_MAX_STEPS):
        for z in range(2):
            both[0, z] = both[1, z] = 0.0
            for i in range(len(places)):
                hits[i, z] = 0.0
        log_likelihood = 0.0
        for p in range(len(patterns)):
            low = high = 1.0
            for i in range(len(places)):
                is_on = patterns[p] >> places[i] & 1
                low *= on[i, 0] if is_on else 1 - on[i, 0]
                high *= on[i, 1] if is_on else 1 - on[i, 1]
            low_0, high_0 = rest[p, 0] * (1 - link[0]) * low, rest[p, 0] * link[0] * high
            low_1, high_1 = rest[p, 1] * (1 - link[1]) * low, rest[p, 1] * link[1] * high
            total = low_0 + high_0 + low_1 + high_1 + 1e-300
            log_likelihood += counts[p] * math.log(total)
            weight = counts[p] / total
            both[0, 0] += weight * low_0
            both[0, 1] += weight * high_0
            both[1, 0] += weight * low_1
            both[1, 1] += weight * high_1
            for i in range(len(places)):
                if patterns[p] >> places[i] & 1:
                    hits[i, 0] += weight * (low_0 + low_1)
                    hits[i, 1] += weight * (high_0 + high_1)
        if log_likelihood - previous < _TOLERANCE:
            break
        previous = log_likelihood
        for z in range(2):
            if learn_link:
                link[z] = (both[z, 1] + _PSEUDO_COUNT) / (
                    both[z, 0] + both[z, 1] + 2 * _PSEUDO_COUNT
                )
            for i in range(len(places)):
                on[i, z] = (hits[i, z] + _PSEUDO_COUNT) / (
                    both[0, z] + both[1, z] + 2 * _PSEUDO_COUNT
                )
    return log_likelihood
