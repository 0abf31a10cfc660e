"""Running a variational method to the end, while learning priors."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.engine.arrays import at_least
from topicsmith.engine.estimates import Estimates
from topicsmith.engine.evidence import Evidences, improved
from topicsmith.engine.priors import Floats, Priors
from topicsmith.engine.problem import Problem
from topicsmith.engine.trace import Trace
from topicsmith.engine.workers import Team
from topicsmith.notes import progress
from topicsmith.storage.checkpoint import resumable
from topicsmith.storage.trees import POSITIVE, like, refill, shaped

_INTERVAL = 5  # sweeps between looks at the state
_LEAST_CHANGE = 0.001  # nats per token, from one look to the next
_SHORTEST, _LONGEST = 15, 500
_COLD_SWEEPS = 20  # from a random start; earlier counts are near uniform


class Method(ABC):
    """Making one allocates no beliefs or tables, so that `n_bytes` can be asked first."""

    name: str
    n_bytes: float

    def __init__(self, problem: Problem) -> None:
        self.problem, self.priors = problem, problem.priors

    @staticmethod
    def least_bytes(problem: Problem) -> float:
        """For each distinct word of a document."""
        return 8

    @abstractmethod
    def start(self, topics: Any, team: Team) -> None:
        """From counts of words x topics, or at random given None."""

    @abstractmethod
    def sweep(self) -> None: ...

    @abstractmethod
    def evidence(self) -> Evidences: ...

    @abstractmethod
    def counts(self) -> dict[str, Any]:
        """Of the shared nodes, as `Estimates` holds them."""

    @abstractmethod
    def arrays(self) -> dict[str, NDArray[Any]]:
        """For a checkpoint: the very arrays that one sweep leaves for the next."""

    def restore(self, arrays: dict[str, NDArray[Any]], priors: Priors, n_sweeps: int) -> None:
        """After `start`: go on from what another run had after `n_sweeps`."""
        refill(self.arrays(), arrays)
        self.priors = like(priors, self.priors, POSITIVE)

    def offer(self, priors: Priors) -> float | None:
        """Take the priors if they are better, and return the bound if the method has one."""
        self.priors = priors
        return None


def converge(method: Method, warm: bool) -> tuple[Estimates, Trace]:
    """Sweep as often as asked, or else until the trace stops moving."""
    problem = method.problem
    shapes, last, fixed = problem.shapes, problem.settings.n_sweeps, problem.settings.fixed_priors
    learnt = [name for name in shapes.network.prior_names if name not in fixed]
    n_tokens = sum(len(problem.documents.of(loop).ids) for loop in shapes.network.loops)
    trace, done, learn_from = Trace(inference=method.name), 0, 0 if warm else _COLD_SWEEPS

    def state() -> list[Any]:
        return [method.arrays(), method.priors, done, vars(trace)]

    def restore(saved: list[Any]) -> None:
        nonlocal done
        done = shaped(saved[2], (), int, 0, (last or _LONGEST) - 1)
        method.restore(saved[0], saved[1], done)
        trace.restore(saved[3])

    with (
        resumable(method.name, state, restore) as safe_point,
        progress("Fitting", "sweeps", last) as advance,
    ):
        advance(done)
        while done != last:
            safe_point()
            for _ in range(_INTERVAL if last is None else (last - done - 1) % _INTERVAL + 1):
                method.sweep()
                advance(1)
                done += 1
            evidence, settled = method.evidence(), done >= learn_from or done == last
            bound = method.offer(improved(shapes, method.priors, evidence, learnt * settled))
            trace.sweeps.append(done)
            trace.log_joint.append(problem.log_joint(evidence, method.priors) / n_tokens)
            if bound is not None:
                trace.bound.append(bound / n_tokens)
            if last is None and done >= learn_from + _SHORTEST:
                # The log joint can turn round, so one small change is no sign of the end.
                changes = np.diff((trace.bound or trace.log_joint)[-3:])
                if np.abs(changes).max() < _LEAST_CHANGE or done >= _LONGEST:
                    break
    return Estimates(shapes, method.priors, method.counts(), {}), trace


def significant(counts: NDArray[np.float32], prior: Floats) -> Any:
    """A table as a sparse matrix, without the cells that the prior would swamp."""
    return at_least(counts, min(float(prior.min()), 0.03) / 3)
