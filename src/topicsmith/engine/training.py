"""Running a sampler to the end: burn in while learning priors, then average."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from topicsmith.engine.averaging import plus
from topicsmith.engine.chain import Chain
from topicsmith.engine.estimates import Estimates
from topicsmith.engine.evidence import improved
from topicsmith.engine.resuming import chain_state, restore_chain
from topicsmith.engine.trace import Trace
from topicsmith.engine.updates.base import INTERVAL, LEARN_FROM, Update
from topicsmith.errors import whole_number
from topicsmith.notes import progress
from topicsmith.storage.checkpoint import resumable
from topicsmith.storage.trees import shaped

_LEAST_GAIN = 0.005  # nats per token, from one window to the next
# Groups of a prior start alike, and draw apart only after a plateau that looks like convergence.
_SHORTEST_WITH_GROUPS = 600


@dataclass(frozen=True)
class _Schedule:
    """All in sweeps."""

    learn_from: int
    window: int  # single values of the trace are too noisy to compare
    shortest_burn_in: int
    least_averaged: int
    averaged_share: float  # if the number of sweeps is given
    longest_burn_in: int = 1000

    def has_levelled(self, trace: Trace) -> bool:
        if trace.sweeps[-1] < self.shortest_burn_in:
            return False
        n = self.window // INTERVAL
        gain = float(np.mean(trace.log_joint[-n:]) - np.mean(trace.log_joint[-2 * n : -n]))
        return gain < _LEAST_GAIN or trace.sweeps[-1] >= self.longest_burn_in

    def n_averaged(self, burn_in: int) -> int:
        return max(self.least_averaged, round(burn_in / 2 / INTERVAL) * INTERVAL)


_COLD = _Schedule(LEARN_FROM, 50, 100, 0, 1 / 3)
_WARM = _Schedule(0, 20, 40, 150, 3 / 4)
# Authors go on trading tokens, which raises the trace for hundreds of sweeps but improves no topic.
_WARM_WITH_ENTRIES = replace(_WARM, least_averaged=100, longest_burn_in=40)


def train(sampler: Chain, updates: dict[str, Update], warm: bool) -> tuple[Estimates, Trace]:
    """Sweep as often as asked, or else until the trace levels off and then some more to average.

    `warm` says that the topics are good already.
    """
    settings = sampler.problem.settings
    plain = [n for n in sampler.network.nodes.values() if n.prior and n.name not in updates]
    learnt = list(dict.fromkeys(n.prior for n in plain if n.prior not in settings.fixed_priors))
    has_groups = any(node.group_axis is not None and node.prior in learnt for node in plain)
    schedule = _COLD
    if warm and not updates and not has_groups:
        schedule = _WARM_WITH_ENTRIES if sampler.network.list_columns else _WARM
    waits = [_SHORTEST_WITH_GROUPS * has_groups, *(u.shortest_burn_in for u in updates.values())]
    schedule = replace(schedule, shortest_burn_in=max(schedule.shortest_burn_in, *waits))
    pace = min([INTERVAL, *(update.interval for update in updates.values())])
    trace, done, last = Trace(), 0, settings.n_sweeps
    averaged = schedule.averaged_share * (last or 0)
    sums: dict[str, Any] = {}
    n_samples = 0

    def state() -> list[Any]:
        return [chain_state(sampler, updates), vars(trace), done, last, averaged, n_samples, sums]

    def restore(saved: list[Any]) -> None:
        nonlocal done, last, averaged, n_samples, sums
        chain, traced, done, last, averaged, n_samples, sums = saved
        done, averaged, n_samples = whole_number("done", done, 0), float(averaged), int(n_samples)
        last = None if last is None else whole_number("last", last, done + 1)
        shared = (node.name for node in sampler.network.shared_nodes if n_samples)
        sums = {name: shaped(sums[name], sums[name].shape, low=0) for name in shared}
        restore_chain(sampler, updates, chain, done)
        for name, total in sums.items():
            if total.shape[1] > sampler.shapes.counts_shape(sampler.network.nodes[name])[1]:
                raise ValueError("its sums are wider than its counts")
        trace.restore(traced)

    with (
        resumable("sampling", state, restore, sampler.rng) as safe_point,
        progress("Sampling", "sweeps", last) as advance,
    ):
        advance(done)
        while last is None or done < last:
            safe_point()
            step = pace if last is None else (last - done - 1) % pace + 1
            sampler.sweep(step, advance)
            done += step
            # Intervals are counted back from the end, so that all of them fall on the last sweep.
            left, settled = (last or 0) - done, done >= schedule.learn_from or done == last
            for update in updates.values():
                if left % update.interval == 0:
                    update.step(settled)
            if left % INTERVAL:
                continue
            averaging = last is not None and left < averaged
            watching = (settled and bool(learnt)) or last is None or done == last
            snapshots = sampler.snapshots() if averaging or watching else {}
            if watching:
                trace.sweeps.append(done)
                trace.log_joint.append(_assess(sampler, updates, snapshots, learnt * settled))
            if averaging:
                n_samples += 1
                sums = {name: plus(counts, sums.get(name)) for name, counts in snapshots.items()}
            if last is None and schedule.has_levelled(trace):
                averaged = schedule.n_averaged(done)
                last = done + averaged
    means = {n: replace(s, data=(s.data / n_samples).astype(np.float32)) for n, s in sums.items()}
    fitted = {name: result for name, update in updates.items() if (result := update.result())}
    return Estimates(sampler.shapes, sampler.priors, means, fitted), trace


def _assess(
    sampler: Chain, updates: dict[str, Update], snapshots: dict[str, Any], learnt: list[str]
) -> float:
    """Improve the priors named in `learnt`, and return the log joint per token."""
    evidence = sampler.evidence(snapshots)
    sampler.set_priors(improved(sampler.shapes, sampler.priors, evidence, learnt))
    total = sampler.problem.log_joint(evidence, sampler.priors)
    total += sum(update.log_likelihood() for update in updates.values())
    return total / sum(map(sampler.n_tokens, sampler.network.loops))
