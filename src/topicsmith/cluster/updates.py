"""The updates between rounds. Shards see to their own repeats of words, and to their own labels."""

from typing import Any

from topicsmith.cluster.sampler import ShardedSampler
from topicsmith.cluster.tally import Slopes
from topicsmith.engine.evidence import minka_step
from topicsmith.engine.priors import default_value
from topicsmith.engine.updates.base import Update
from topicsmith.engine.updates.gamma_poisson import poisson_updates
from topicsmith.engine.updates.repeats import Repeats
from topicsmith.script.network import Node


def shared_updates(sampler: ShardedSampler) -> dict[str, Update]:
    network, fixed = sampler.network, sampler.problem.settings.fixed_priors
    updates = poisson_updates(sampler)
    if network.text_loop.distinct:  # the shards' repeats take this long to settle
        for update in updates.values():
            update.shortest_burn_in = max(update.shortest_burn_in, Repeats.shortest_burn_in)
    for name, node in network.nodes.items():
        if node.labels:
            updates[name] = _Labels(sampler, node, learnt=node.prior not in fixed)
    return updates


class _Labels(Update):
    """Learns the prior of a node that is restricted to labels, from the shards' own slopes."""

    def __init__(self, sampler: ShardedSampler, node: Node, learnt: bool) -> None:
        self._sampler, self._node, self._learnt = sampler, node, learnt

    def step(self, settled: bool) -> None:
        sampler, prior = self._sampler, self._node.prior
        if settled and self._learnt:
            default = default_value(sampler.shapes, self._node)
            gained, lost, _ = self._slopes()
            better = minka_step(sampler.priors[prior], gained, lost, default)
            sampler.set_priors(sampler.priors | {prior: better})

    def log_likelihood(self) -> float:
        return self._slopes().log_likelihood

    def state(self) -> None:
        """The prior is among the sampler's."""

    def restore(self, saved: None) -> None:
        """The sampler's priors bring it back."""

    def _slopes(self) -> Slopes:
        """Summed in an order that owes nothing to the workers, as they are not whole numbers."""
        by_shard = self._sampler.tally.slopes
        parts: list[Any] = [by_shard[seed][self._node.name] for seed in sorted(by_shard)]
        return Slopes(*map(sum, zip(*parts, strict=True)))
