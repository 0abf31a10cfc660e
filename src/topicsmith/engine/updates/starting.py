"""Which nodes need an update between sweeps."""

from collections.abc import Callable

from topicsmith.corpus.corpus import Corpus
from topicsmith.engine.sampler import Sampler
from topicsmith.engine.updates import responses
from topicsmith.engine.updates.base import Update
from topicsmith.engine.updates.gamma_poisson import poisson_updates
from topicsmith.engine.updates.gaussian import Gaussian
from topicsmith.engine.updates.labels import Labels
from topicsmith.engine.updates.logistic_normal import LogisticNormal
from topicsmith.engine.updates.repeats import Repeats
from topicsmith.engine.updates.unbounded import Unbounded
from topicsmith.script.network import Family, Response

_RESPONSES: dict[Family, Callable[[Sampler, Response, Corpus], Update]] = {
    Family.LINEAR: responses.Linear,
    Family.SOFTMAX: responses.Softmax,
    Family.LINKS: responses.Links,
}


def start_updates(sampler: Sampler, corpus: Corpus) -> dict[str, Update]:
    """An update for each node that needs one."""
    network, updates = sampler.network, poisson_updates(sampler)
    fixed = sampler.problem.settings.fixed_priors
    for name, node in network.nodes.items():
        if node.concentration and not sampler.problem.continues:
            updates[name] = Unbounded(sampler, node, fixed)
        elif node.labels:
            updates[name] = Labels(sampler, node, learnt=node.prior not in fixed)
        elif node.family is Family.LOGISTIC_NORMAL:
            updates[name] = LogisticNormal(sampler, node)
        elif node.family is Family.GAUSSIAN:
            updates[name] = Gaussian(sampler, node)
    if network.text_loop.distinct:  # last, as the sampler cannot sweep after its `result`
        updates[network.text_loop.name] = Repeats(sampler)
    for response in network.responses:
        updates[response.node] = _RESPONSES[response.family](sampler, response, corpus)
    return updates
