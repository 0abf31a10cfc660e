"""One sweep as a list of tasks for threads to share. Only its speed depends on their number."""

from collections.abc import Sequence
from itertools import pairwise
from math import inf

import numpy as np

from topicsmith.compiler.gibbs import TASK_WIDTH
from topicsmith.corpus.tokens import Offsets

_DOCUMENTS_PER_PIECE = 64
_MOST_PIECES_PER_THREAD = 4
_SHARE_FOR_TRIALS = 0.02


def even_cuts(running_total: Offsets, n_pieces: int) -> Offsets:
    """Indices into a running total that divide it as equally as they can, both ends included."""
    shares = np.linspace(running_total[0], running_total[-1], n_pieces + 1)
    middles = (running_total[:-1] + running_total[1:]) / 2
    cuts = np.searchsorted(middles, shares)
    cuts[-1] = len(running_total) - 1
    return cuts


def sweep_tasks(loop_starts: Sequence[Offsets], batches: Offsets, n_threads: int) -> Offsets:
    """For each loop and batch: tasks that sample its documents, then tasks that commit."""
    tasks: list[tuple[int, ...]] = []
    for loop, starts in enumerate(loop_starts):
        for first, last in pairwise(batches.tolist()):
            base = int(starts[first])
            cuts = [first, last]
            if n_threads > 1:
                rounds = (last - first) // (n_threads * _DOCUMENTS_PER_PIECE)
                n_pieces = n_threads * min(max(rounds, 1), _MOST_PIECES_PER_THREAD)
                cuts = (first + even_cuts(starts[first : last + 1], n_pieces)).tolist()
            ready = len(tasks)
            tasks += [(2 * loop, a, b, base, 0, ready) for a, b in pairwise(cuts) if a < b]
            ready = len(tasks)
            tasks += [(2 * loop + 1, first, last, base, share, ready) for share in range(n_threads)]
    return np.array(tasks, dtype=np.int64).reshape(-1, TASK_WIDTH)


class Trials:
    """Whether one thread does the tasks sooner than the team, found by timing both.

    Short tasks gain from a second core only if it shares a cache with the first, and in a virtual
    machine that changes from one second to the next.
    """

    def __init__(self) -> None:
        self._seconds = {False: inf, True: inf}  # of the latest sweep, by whether it ran alone
        self._credit = 0.0  # seconds that may be lost in trying the slower way

    @property
    def alone(self) -> bool:
        return (self._seconds[True] < self._seconds[False]) != (self._credit > 0)

    def record(self, alone: bool, seconds: float, n_sweeps: int) -> None:
        lost = max(0.0, seconds - n_sweeps * self._seconds[not alone])
        self._credit = min(self._credit, 0.0) + _SHARE_FOR_TRIALS * seconds - lost
        self._seconds[alone] = seconds / n_sweeps
