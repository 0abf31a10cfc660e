"""Every strategy that applies to a random network, against its enumerated posterior.

Each case compiles a kernel, and a correct one fails with chance `FALSE_ALARMS`. To try more
networks, set TOPICSMITH_NETWORKS to a range of seeds, such as 100:140.
"""

import os

import pytest
from oracle import FALSE_ALARMS
from random_networks import random_network
from stories import states_in_batches, sweeps_from_exact_draws

from topicsmith.compiler.plan import Strategy
from topicsmith.compiler.planner import Options, make_plan
from topicsmith.engine.encoding import learn_encoding
from topicsmith.script.check import read_network
from topicsmith.script.shapes import resolve

# Chosen by structure alone, to cover the most with the fewest kernels.
SEEDS = [80, 125, 132, 233, 236, 245, 282]
MORE = range(*map(int, os.environ.get("TOPICSMITH_NETWORKS", "0:0").split(":")))
STRUCTURES = {
    *("local", "shared", "local head", "shared head", "entry", "document's entry"),
    *("twice", "two loops", "head and loop", "one vocabulary", "grouped", "formula", "if", "else"),
}


def plans(seed):
    """For each distinct plan, a strategy to force. Each is used wherever it applies."""
    told = random_network(seed)[0]
    network = read_network(told.script)
    shapes = resolve(network, {}, learn_encoding(network, told.corpus())[0].sizes(0))
    loops = [loop for loop in network.all_loops if loop.sampled]
    forced = sorted({strategy for loop in loops for strategy in Options(shapes, loop).strategies()})
    return {make_plan(shapes, strategy).strategies: str(strategy) for strategy in forced}


@pytest.mark.parametrize(
    ("seed", "strategy"), [(seed, s) for seed in MORE or SEEDS for s in plans(seed).values()]
)
def test_sweeps_preserve_the_exact_posterior(seed, strategy):
    told = random_network(seed)[0]
    p_value, used = sweeps_from_exact_draws(told, strategy)
    assert strategy in used
    assert p_value > FALSE_ALARMS, told.script
    assert states_in_batches(told, strategy, 1) == states_in_batches(told, strategy, 2)


def test_the_seeds_cover_every_strategy_and_structure():
    assert {strategy for seed in SEEDS for strategy in plans(seed).values()} == set(Strategy)
    assert set().union(*(random_network(seed)[1] for seed in SEEDS)) == STRUCTURES
