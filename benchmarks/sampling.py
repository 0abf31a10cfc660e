"""Our sampler on its own, so that sweeps can be timed without the rest of a fit."""

from contextlib import contextmanager

from topicsmith.engine.encoding import learn_encoding
from topicsmith.engine.fitting import pose
from topicsmith.engine.methods import team_for
from topicsmith.engine.sampler import Sampler


@contextmanager
def sampling(network, corpus, settings):
    """A sampler at a random start, with no update started."""
    problem = pose(*learn_encoding(network, corpus), corpus, settings)
    with team_for(problem) as team:
        yield Sampler(problem, team)
