"""For each binary variable, the others with which it has the most mutual information."""

import numpy as np
from numpy.typing import NDArray

from topicsmith.binary.presence import transposed
from topicsmith.binary.words import xlogy
from topicsmith.corpus.tokens import Ids, Offsets, Tokens, blocks, offsets
from topicsmith.engine.priors import Floats
from topicsmith.engine.workers import map_stretches
from topicsmith.numerics.declare import kernel

_N_KEPT, N_CLOSEST = 24, 4
_PAIRS_PER_CALL = 2**23


class Partners:
    """Short lists of positively associated variables, remade when all on one have been taken."""

    def __init__(self, present: Tokens, n_variables: int, n_jobs: int | None) -> None:
        self.present, self.holders = present, transposed(present, n_variables)
        self.free = np.ones(n_variables, dtype=np.bool_)
        self._frequency = self.holders.lengths
        self._x_log_x = xlogy(*[np.arange(len(present) + 1.0)] * 2)
        self._others = np.empty((n_variables, _N_KEPT), dtype=np.int32)
        self._gains = np.empty((n_variables, _N_KEPT))
        costs = offsets(self.holders.sum_by_document(present.lengths[self.holders.ids]))
        stretches = list(blocks(costs, _PAIRS_PER_CALL))
        map_stretches(self._list, stretches, n_jobs, "Pairing", "variables")
        # Before any is taken: the first few, padded with the variable itself, and the best gain.
        first = self._others[:, :N_CLOSEST]
        self.closest = np.where(first < 0, np.arange(n_variables)[:, None], first)
        self.closeness = self._gains[:, 0].copy()

    def best(self, variable: int) -> tuple[float, int]:
        """(Documents times mutual information, the partner) among the free; (0, -1) if none."""
        for place, other in enumerate(self._others[variable].tolist()):
            if other < 0:
                return 0.0, -1
            if self.free[other]:
                return float(self._gains[variable, place]), other
        self._list(variable, variable + 1)
        return self.best(variable)

    def _list(self, first: int, last: int) -> None:
        self._others[first:last], self._gains[first:last] = -1, 0.0
        rows, columns = self.present, self.holders
        tables = rows.ids, rows.starts, columns.ids, columns.starts, self._frequency, self._x_log_x
        _find(first, last, *tables, self.free, self._others, self._gains)


@kernel
def _find(
    first: int,
    last: int,
    variables: Ids,
    starts: Offsets,
    holders: Ids,
    holder_starts: Offsets,
    frequency: Offsets,
    x_log_x: Floats,
    free: NDArray[np.bool_],
    others: Ids,
    gains: Floats,
) -> None:
    n_docs, n_kept = len(starts) - 1, others.shape[1]
    together, met = np.zeros(len(free), np.int32), np.empty(len(free) + 1, np.int32)
    for own in range(first, last):
        n_met = 0
        for i in range(holder_starts[own], holder_starts[own + 1]):
            for j in range(starts[holders[i]], starts[holders[i] + 1]):
                other = np.uint32(variables[np.uint64(j)])
                met[np.uint64(n_met)] = other
                n_met += together[other] == 0
                together[other] += 1
        n_own = frequency[own]
        base = x_log_x[n_docs] - x_log_x[n_own] - x_log_x[n_docs - n_own]
        for i in range(n_met):
            partner = met[i]
            both, n_other = together[partner], frequency[partner]
            together[partner] = 0
            if partner == own or not free[partner] or both * n_docs <= n_own * n_other:
                continue
            gain = base - x_log_x[n_other] - x_log_x[n_docs - n_other] + x_log_x[both]
            gain += x_log_x[n_own - both] + x_log_x[n_other - both]
            gain += x_log_x[n_docs - n_own - n_other + both]
            place = n_kept - 1
            if gain > gains[own, place]:
                while place > 0 and gain > gains[own, place - 1]:
                    gains[own, place] = gains[own, place - 1]
                    others[own, place] = others[own, place - 1]
                    place -= 1
                gains[own, place], others[own, place] = gain, partner
