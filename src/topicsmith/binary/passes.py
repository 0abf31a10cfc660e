"""Running passes over a corpus until the likelihood settles."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from topicsmith.notes import progress
from topicsmith.storage.checkpoint import resumable
from topicsmith.storage.trees import Arrays, refill, shaped

State = TypeVar("State")

_MOST_PASSES = 200


def settle(
    begin: Callable[[Arrays], Iterator[tuple[State, float]]],
    n_sweeps: int | None,
    tolerance: float,
    rng: np.random.Generator,
) -> tuple[State, int]:
    """The state after `n_sweeps` passes, or else once a pass gains under `tolerance` of the
    log-likelihood; and how many passes that took.

    `begin` gives the passes. They put the arrays that one leaves for the next in the dict that it
    is given, and change those only in place, so that a checkpoint can read and refill them.
    """
    carried: Arrays = {}
    passes, most = begin(carried), n_sweeps or _MOST_PASSES
    state, before = next(passes)
    n_done = 1

    def restore(saved: list[Any]) -> None:
        nonlocal n_done, before
        refill(carried, saved[0])
        n_done, before = shaped(saved[1], (), int, 1, most - 1), float(saved[2])

    with (
        resumable("passes", lambda: [carried, n_done, before], restore, rng) as safe_point,
        progress("Fitting", "sweeps", n_sweeps) as advance,
    ):
        advance(n_done)
        while n_done < most:
            safe_point()
            state, log_likelihood = next(passes)
            n_done += 1
            advance(1)
            if n_sweeps is None and log_likelihood - before <= tolerance * abs(before):
                break
            before = log_likelihood
    return state, n_done
