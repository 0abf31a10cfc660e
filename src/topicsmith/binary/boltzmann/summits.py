"""The likeliest states of a machine, which chains may never reach.

In some states a few words take off: one word repeated, or all the words of a long, odd document.
They are too isolated to be found by sampling, yet they can outweigh all the rest.
"""

import heapq

import numpy as np

from topicsmith.binary.boltzmann.chains import Landscape
from topicsmith.binary.boltzmann.machine import Machine
from topicsmith.corpus.tokens import Offsets
from topicsmith.engine.priors import Floats

_N_ROUNDS, _N_EXPANDED, _N_OFFERED = 64, 64, 1024
_N_CLIMBS, _STEEP = 2, 1e6
_N_WORDS = 1024  # whose states are tried


def one_word_heights(machine: Machine) -> Floats:
    """By word: the most that it can raise F to by itself. Over sets, its highest log odds."""
    return np.asarray(machine.word_bias + np.maximum(_inputs(machine), 0).sum(axis=1))


def one_word_states(machine: Machine, words: Offsets) -> Floats:
    """The states in which these words reach those heights."""
    return (_inputs(machine, words) > 0).astype(np.float64)


def _inputs(machine: Machine, words: Offsets | slice = slice(None)) -> Floats:
    return machine.weights[words] + machine.unit_bias * machine.counts


def climb(
    landscape: Landscape, starts: Floats, rng: np.random.Generator, n_jobs: int | None
) -> tuple[Floats, Floats]:
    """States uphill from `starts` and from the best states of single words, and their F."""
    words = np.argsort(-one_word_heights(landscape.machine), kind="stable")[:_N_WORDS]
    states = np.unique(one_word_states(landscape.machine, words), axis=0)
    groups = np.split(states, range(_N_EXPANDED, len(states), _N_EXPANDED))
    heights = np.concatenate([landscape.heights(group) for group in groups])
    states = np.vstack([starts, states[np.argsort(-heights, kind="stable")[:_N_EXPANDED]]])
    for _ in range(_N_CLIMBS):
        heights = landscape.sweep(states, np.full(len(states), _STEEP), rng, n_jobs)
    return states, heights


def names(states: Floats) -> list[bytes]:
    return [bits.tobytes() for bits in np.packbits(states > 0, axis=1)]


def find_summits(
    landscape: Landscape, starts: Floats, rng: np.random.Generator, n_jobs: int | None
) -> dict[bytes, float]:
    """F by name, for the highest states that a best-first search finds after `climb`."""
    (states, heights), n_units = climb(landscape, starts, rng, n_jobs), starts.shape[1]
    found: dict[bytes, float] = {}
    frontier: list[tuple[float, bytes]] = []
    for _ in range(_N_ROUNDS):
        for name, height in zip(names(states), heights.tolist(), strict=True):
            if name not in found:
                found[name] = height
                heapq.heappush(frontier, (-height, name))
        if not frontier:
            break
        best = [heapq.heappop(frontier)[1] for _ in range(min(_N_EXPANDED, len(frontier)))]
        packed = np.frombuffer(b"".join(best), np.uint8).reshape(len(best), -1)
        states = np.unpackbits(packed, axis=1, count=n_units).astype(np.float64)
        around = landscape.neighbours(states)
        rows, units = np.divmod(np.argsort(-around, axis=None)[:_N_OFFERED], n_units)
        states, heights = states[rows], around[rows, units]
        states[np.arange(len(rows)), units] = 1 - states[np.arange(len(rows)), units]
    return found
