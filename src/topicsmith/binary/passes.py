"""Running passes over a corpus until the likelihood settles."""

from collections.abc import Iterator
from itertools import islice
from typing import TypeVar

from topicsmith.notes import progress

State = TypeVar("State")

_MOST_PASSES = 200


def settle(
    passes: Iterator[tuple[State, float]], n_sweeps: int | None, tolerance: float
) -> tuple[State, int]:
    """The state after `n_sweeps` passes, or else once a pass gains under `tolerance` of the
    log-likelihood; and how many passes that took."""
    state, before = next(passes)
    n_done = 1
    with progress("Fitting", "sweeps", n_sweeps) as advance:
        advance(1)
        for later, log_likelihood in islice(passes, (n_sweeps or _MOST_PASSES) - 1):
            state, n_done = later, n_done + 1
            advance(1)
            if n_sweeps is None and log_likelihood - before <= tolerance * abs(before):
                break
            before = log_likelihood
    return state, n_done
