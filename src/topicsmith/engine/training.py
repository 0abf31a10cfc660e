"""Running a sampler to the end: burn in while learning priors, then average."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from topicsmith.engine import priors as dirichlet
from topicsmith.engine.estimates import Estimates
from topicsmith.engine.sampler import Sampler
from topicsmith.notes import progress

INTERVAL = 10  # sweeps between looks at the state
LEARN_FROM = 30  # earlier counts are near uniform, and would inflate the priors
AVERAGED_SHARE = 1 / 3

# Burn-in ends when this many sweeps gain under this many nats per token.
_WINDOW, _LEAST_GAIN = 50, 0.005
_SHORTEST_BURN_IN, _LONGEST_BURN_IN = 100, 1000


@dataclass
class Trace:
    """The log joint probability of tokens and assignments, per token, as sampling went on."""

    sweeps: list[int] = field(default_factory=list)
    log_joint: list[float] = field(default_factory=list)

    def has_levelled(self) -> bool:
        if self.sweeps[-1] < _SHORTEST_BURN_IN:
            return False
        gain = self.log_joint[-1] - self.log_joint[-1 - _WINDOW // INTERVAL]
        return gain < _LEAST_GAIN or self.sweeps[-1] >= _LONGEST_BURN_IN


def train(
    sampler: Sampler, fixed: Collection[str], n_sweeps: int | None
) -> tuple[Estimates, Trace]:
    """Sweep `n_sweeps` times or, given None, half as long again as it takes to level off."""
    learnt = [name for name in sampler.priors if name not in fixed]
    trace, done, last = Trace(), 0, n_sweeps
    sums: dict[str, Any] = {}
    n_averaged = 0
    with progress("Sampling", "sweeps", n_sweeps) as advance:
        while last is None or done < last:
            step = INTERVAL if last is None else (last - done - 1) % INTERVAL + 1
            sampler.sweep(step, advance)
            done += step
            averaging = last is not None and last - done < AVERAGED_SHARE * last
            learning = bool(learnt) and (done >= LEARN_FROM or done == last)
            watching = learning or last is None or done == last
            snapshots = sampler.snapshots() if averaging or watching else {}
            if watching:
                trace.sweeps.append(done)
                trace.log_joint.append(_assess(sampler, snapshots, learnt if learning else []))
            if averaging:
                n_averaged += 1
                for name, counts in snapshots.items():
                    sums[name] = sums[name] + counts if name in sums else counts.astype(np.float64)
            if last is None and trace.has_levelled():
                last = round(done / (1 - AVERAGED_SHARE) / INTERVAL) * INTERVAL
    means = {name: (total / n_averaged).astype(np.float32) for name, total in sums.items()}
    return Estimates(sampler.shapes, sampler.priors, means), trace


def _assess(sampler: Sampler, snapshots: dict[str, Any], learnt: Collection[str]) -> float:
    """Improve the priors named in `learnt`, and return the log joint per token."""
    evidence = sampler.evidence(snapshots)
    priors = dict(sampler.priors)
    for name in learnt:
        nodes = [node for node in evidence if node.prior == name]
        default = dirichlet.default_value(sampler.shapes, nodes[0])
        priors[name] = dirichlet.improve(priors[name], [evidence[node] for node in nodes], default)
    sampler.set_priors(priors)
    total = sum(found.log_likelihood(priors[node.prior]) for node, found in evidence.items())
    return total / sum(len(tokens.ids) for tokens in sampler.documents.tokens.values())
