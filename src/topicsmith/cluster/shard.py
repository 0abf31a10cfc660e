"""What a worker does with a shard. Each function is pure: it changes nothing that it is given."""

import time
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from topicsmith.cluster.tally import Counts, Slopes, Tally, combined, n_bytes_of, narrow, pooled
from topicsmith.engine.assignments import Values
from topicsmith.engine.methods import team_for, warm_start
from topicsmith.engine.priors import Priors
from topicsmith.engine.problem import Problem
from topicsmith.engine.sampler import Sampler
from topicsmith.engine.updates.base import LEARN_FROM
from topicsmith.engine.updates.labels import Labels
from topicsmith.engine.updates.repeats import Repeats
from topicsmith.engine.workers import Team
from topicsmith.script.network import Node
from topicsmith.storage.trees import Arrays

_REPEATS = "/repeats"  # no script can name a variable so


@dataclass(frozen=True, eq=False)
class Shard:
    """Documents as the kernels read them, laid out once for all rounds."""

    sampler: Sampler  # stripped

    def __sizeof__(self) -> int:
        """Dask moves whatever it believes is small."""
        return 2 * sum(np.asarray(value).nbytes for value in self.sampler.state.values())


class State(NamedTuple):
    """A shard after a round."""

    values: Arrays  # those of the sampler's arrays that a round changes
    tally: Tally


@dataclass(frozen=True, eq=False)
class Round:
    n_done: int
    n_sweeps: int
    priors: Priors
    arguments: Arrays  # that updates give the kernels
    is_watched: bool  # whether the evidence is wanted


def sizes(problem: Problem) -> tuple[int, dict[str, int], int]:
    """Documents; tokens by loop; and the most that a round can add to any total."""
    network, documents = problem.shapes.network, problem.documents
    n_tokens = {loop.name: len(documents.of(loop).ids) for loop in network.all_loops}
    n_draws = sum(n_tokens[loop.name] * len(loop.emissions or [1]) for loop in network.all_loops)
    # The unseen repeats of present words are tokens too.
    return len(documents), n_tokens, n_draws * (4 if network.text_loop.distinct else 1)


def start(n_threads: int, problem: Problem, topics: Any) -> tuple[Shard, State]:
    """Its changes are all of its counts."""
    if topics is not None:  # off the wire they may be unaligned, and NumPy would sum them otherwise
        topics = np.require(topics, requirements="A")
    with team_for(_with_threads(problem, n_threads)) as team:
        sampler = Sampler(problem, team, warm_start(topics))
    return Shard(sampler.stripped()), _state(sampler, _counts(sampler), is_watched=True)


def advance(turn: Round, n_threads: int, shard: Shard, before: State, counts: Counts) -> State:
    """Sweep against the counts of all shards, in which only this one's then change."""
    with team_for(_with_threads(shard.sampler.problem, n_threads)) as team:
        sampler = shard.sampler.branch(team, before.values, turn.priors, counts)
        sampler.state |= turn.arguments
        for node in _restricted(sampler):
            Labels(sampler, node, learnt=False)  # gives each document its prior
        sampler.skip_to(turn.n_done)
        began = time.thread_time()
        sampler.sweep(turn.n_sweeps)
        seconds = (time.thread_time() - began) * team.size
    if sampler.network.text_loop.distinct and turn.n_done + turn.n_sweeps >= LEARN_FROM:
        sampler.rng = np.random.default_rng([sampler.problem.settings.seed, turn.n_done])
        Repeats(sampler).step(settled=True)
    changes = {name: own - counts[name] for name, own in _counts(sampler).items()}
    return _state(sampler, changes, turn.is_watched, seconds)


def tally_of(states: list[State]) -> Tally:
    return combined([state.tally for state in states])


def saved(shard: Shard, state: State) -> Arrays:
    """The least from which `restored` gives the same state."""
    sampler = _alone(shard, state)
    values = dict(sampler.assignments().values)
    if sampler.network.text_loop.distinct:
        values[_REPEATS] = Repeats(sampler).state()
    return values


def restored(shard: Shard, arrays: Arrays) -> State:
    """Raises LookupError or ValueError if the arrays are no state of this shard."""
    sampler = _alone(shard, None)
    if sampler.network.text_loop.distinct:
        Repeats(sampler).restore(arrays[_REPEATS])
    sampler.restore_values(arrays)
    return _state(sampler, _counts(sampler), is_watched=True)


def assignments(shard: Shard, state: State) -> Values:
    sampler = _alone(shard, state)
    if sampler.network.text_loop.distinct:
        Repeats(sampler).result()
    return sampler.assignments().in_input_order()


def _with_threads(problem: Problem, n_threads: int) -> Problem:
    return replace(problem, settings=replace(problem.settings, n_jobs=n_threads))


def _counts(sampler: Sampler) -> Counts:
    return {name: table.matrix() for name, table in sampler.snapshots().items()}


def _alone(shard: Shard, state: State | None) -> Sampler:
    """With empty tables, and without a state, zeros for values."""
    values = {} if state is None else state.values
    return shard.sampler.branch(Team(1), values, shard.sampler.problem.priors, None)


def _state(sampler: Sampler, changes: Counts, is_watched: bool, seconds: float = 0.0) -> State:
    network, changes = sampler.network, {name: narrow(c) for name, c in changes.items()}
    names = [f"{variable.name}_state" for loop in network.all_loops for variable in loop.sampled]
    if network.text_loop.distinct:
        names += [f"{network.text_loop.name}_{role}" for role in ("starts", "ids")]
    plain = [node for node in network.local_nodes if is_watched and not node.labels]
    evidence = {node.name: pooled([sampler.local_evidence(node)]) for node in plain}
    slopes = {node.name: _slopes(sampler, node) for node in _restricted(sampler) if is_watched}
    n_tokens = {loop.name: sampler.n_tokens(loop) for loop in network.loops}
    tally = Tally(
        changes,
        evidence,
        n_tokens,
        {sampler.problem.settings.seed: slopes},
        n_bytes_of(changes),
        seconds,
    )
    return State({name: sampler.state[name] for name in names}, tally)


def _restricted(sampler: Sampler) -> list[Node]:
    return [node for node in sampler.network.local_nodes if node.labels]


def _slopes(sampler: Sampler, node: Node) -> Slopes:
    evidence, prior = Labels(sampler, node, learnt=False).evidence(), sampler.priors[node.prior]
    return Slopes(*evidence.slopes(prior), evidence.log_likelihood(prior))
