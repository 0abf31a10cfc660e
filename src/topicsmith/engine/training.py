"""Running a sampler to the end: burn in while learning priors, then average."""

from collections.abc import Collection
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import numpy as np

from topicsmith.engine import priors as dirichlet
from topicsmith.engine.estimates import Estimates
from topicsmith.engine.sampler import Sampler
from topicsmith.engine.updates.base import INTERVAL, LEARN_FROM, Update
from topicsmith.notes import progress

AVERAGED_SHARE = 1 / 3

# Burn-in ends when the mean over this many sweeps is within this many nats per token of the last.
_WINDOW, _LEAST_GAIN = 50, 0.005
_SHORTEST_BURN_IN, _LONGEST_BURN_IN = 100, 1000
# Groups of a prior start alike, and draw apart only after a plateau that looks like convergence.
_SHORTEST_WITH_GROUPS = 600


@dataclass
class Trace:
    """The log joint probability of tokens and assignments, per token, as sampling went on."""

    sweeps: list[int] = field(default_factory=list)
    log_joint: list[float] = field(default_factory=list)

    def has_levelled(self, shortest: int) -> bool:
        if self.sweeps[-1] < shortest:
            return False
        n = _WINDOW // INTERVAL  # single values are too noisy to compare
        gain = fmean(self.log_joint[-n:]) - fmean(self.log_joint[-2 * n : -n])
        return gain < _LEAST_GAIN or self.sweeps[-1] >= _LONGEST_BURN_IN


def train(
    sampler: Sampler, updates: dict[str, Update], fixed: Collection[str], n_sweeps: int | None
) -> tuple[Estimates, Trace]:
    """Sweep `n_sweeps` times or, given None, half as long again as it takes to level off."""
    plain = [n for n in sampler.network.nodes.values() if n.prior and n.name not in updates]
    learnt = list(dict.fromkeys(node.prior for node in plain if node.prior not in fixed))
    has_groups = any(node.group_axis is not None and node.prior in learnt for node in plain)
    shortest = _SHORTEST_WITH_GROUPS if has_groups else _SHORTEST_BURN_IN
    pace = min([INTERVAL, *(update.interval for update in updates.values())])
    trace, done, last = Trace(), 0, n_sweeps
    sums: dict[str, Any] = {}
    n_averaged = 0
    with progress("Sampling", "sweeps", n_sweeps) as advance:
        while last is None or done < last:
            step = pace if last is None else (last - done - 1) % pace + 1
            sampler.sweep(step, advance)
            done += step
            # Intervals are counted back from the end, so that all of them fall on the last sweep.
            left, settled = (last or 0) - done, done >= LEARN_FROM or done == last
            for update in updates.values():
                if left % update.interval == 0:
                    update.step(settled)
            if left % INTERVAL:
                continue
            averaging = last is not None and left < AVERAGED_SHARE * last
            watching = (settled and bool(learnt)) or last is None or done == last
            snapshots = sampler.snapshots() if averaging or watching else {}
            if watching:
                trace.sweeps.append(done)
                trace.log_joint.append(
                    _assess(sampler, updates, snapshots, learnt if settled else [])
                )
            if averaging:
                n_averaged += 1
                sums = {name: _plus(counts, sums.get(name)) for name, counts in snapshots.items()}
            if last is None and trace.has_levelled(shortest):
                last = round(done / (1 - AVERAGED_SHARE) / INTERVAL) * INTERVAL
    means = {name: (total / n_averaged).astype(np.float32) for name, total in sums.items()}
    fitted = {name: result for name, update in updates.items() if (result := update.result())}
    return Estimates(sampler.shapes, sampler.priors, means, fitted), trace


def _plus(counts: Any, total: Any) -> Any:
    if total is None:
        return counts.astype(np.float64)
    total.resize(counts.shape)  # an unbounded size may have grown
    return total + counts


def _assess(
    sampler: Sampler, updates: dict[str, Update], snapshots: dict[str, Any], learnt: Collection[str]
) -> float:
    """Improve the priors named in `learnt`, and return the log joint per token."""
    evidence = sampler.evidence(snapshots)
    priors = dict(sampler.priors)
    for name in learnt:
        nodes = [node for node in evidence if node.prior == name]
        default = dirichlet.default_value(sampler.shapes, nodes[0])
        priors[name] = dirichlet.improve(priors[name], [evidence[node] for node in nodes], default)
    sampler.set_priors(priors)
    total = sum(found.log_likelihood(priors[node.prior]) for node, found in evidence.items())
    total += sum(update.log_likelihood() for update in updates.values())
    return total / sum(len(sampler.documents.of(loop).ids) for loop in sampler.network.loops)
