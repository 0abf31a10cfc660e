"""Structures in a network that have a faster sampler than enumeration."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from topicsmith.script.network import Draw, Family, Kind, Loop, Network, Unit, Variable
from topicsmith.script.shapes import Shapes


def is_mixture(network: Network, loop: Loop) -> bool:
    """Does the document pick one hidden value, which alone picks the token's distribution?"""
    if loop.unit is not Unit.TOKENS or len(loop.variables) != 2 or len(loop.draws) != 2:
        return False
    if (shares := loop.share_draw) is None or loop.emission.group:
        return False
    return all(draw.guard is None for _, draw in network.uses(shares.node))


def is_plain_mixture(network: Network, loop: Loop) -> bool:
    """A mixture whose documents all have one prior, and whose topics nothing else depends on."""
    if not is_mixture(network, loop):
        return False
    shares = loop.draws[0]
    return not shares.node.prior_per_document and not network.is_coupled(shares.output)


def head_dependents(network: Network) -> list[tuple[Loop, list[Draw]]]:
    """The draws, by loop, whose probability changes with the variables drawn once per document."""
    names = {variable.name for variable in network.head.variables}
    found = [(x, [d for d in x.draws if x.sources(d.inputs) & names]) for x in network.loops]
    return [(x, draws) for x, draws in [(network.head, list(network.head.draws)), *found] if draws]


def is_clustering(network: Network) -> bool:
    """Does each document draw one value, which alone picks the distribution of its tokens?"""
    head = network.head
    if len(head.variables) != 1 or len(head.draws) != 1 or head.draws[0].node.local:
        return False
    return all(
        loop.unit is Unit.TOKENS
        and [draw.inputs for draw in draws] == [(head.variables[0].name,)]
        and draws[0].node.emits
        and len(network.uses(draws[0].node)) == 1
        for loop, draws in head_dependents(network)[1:]
    )


def runs_in_lanes(shapes: Shapes, loop: Loop, variable: Variable) -> bool:
    """Do the variable's successive values pick successive components, and affect nothing else?"""
    if variable.kind is not Kind.HIDDEN:
        return False
    own = shapes.network.origin(variable.name)[1]
    grid = shapes.grids[variable.name]
    axis = -loop.axes.index(variable.name) - 1
    for draw in loop.draws:
        tested = draw.guard.names if draw.guard else []
        depends = variable.name in loop.sources([*draw.inputs, *tested])
        if (depends and not draw.node.emits) or (draw is not own and draw.node == own.node):
            return False
        if draw.node.emits:
            index, values = np.broadcast_arrays(shapes.component(draw, shapes.grids), grid)
            if not depends or np.any(
                (np.diff(index, axis=axis) != 1) & (np.diff(values, axis=axis) == 1)
            ):
                return False
    # Two emissions see each other's counts where their components agree: in every lane, or none.
    return len({draw.inputs for draw in loop.emissions}) == 1


def crosses(shapes: Shapes, loop: Loop) -> bool:
    """Is the last variable z drawn from a shared table given y, which could run in lanes?

    For each z, the values of y must pick successive components, or all the same one.
    """
    if len(loop.draws) < 3 or loop.emissions != loop.draws[-1:] or not has_own_components(loop):
        return False
    *_, lower, last, emission = loop.draws
    hidden = [variable.name for variable in loop.sampled if variable.kind is Kind.HIDDEN]
    nodes = [draw.node for draw in loop.draws]
    if (
        [variable.name for variable in loop.sampled[-2:]] != [lower.output, last.output]
        or any(variable.guard for variable in loop.variables)
        or any(nodes.count(draw.node) > 1 or not draw.node.counted for draw in loop.draws[-3:])
        or last.node.local
        or last.group
        or last.inputs[-1:] != (lower.output,)
        or not set(last.inputs) <= set(hidden)
        or lower.output in last.inputs[:-1]
    ):
        return False
    index = np.broadcast_arrays(
        shapes.component(emission, shapes.grids), shapes.grids[lower.output]
    )[0]
    axis = -loop.axes.index(lower.output) - 1
    rises = np.diff(index, axis=axis)
    return rises.size > 0 and bool(
        np.all((rises == 0).all(axis=axis) | (rises == 1).all(axis=axis))
    )


def has_own_components(loop: Loop) -> bool:
    """Do the token's own hidden values alone pick the component that emits it?"""
    inputs = loop.sources(loop.emission.inputs)
    own = {v.name for v in loop.variables if v.kind is Kind.HIDDEN}
    others = (v for v in (*loop.context, *loop.variables) if v.name in inputs - own)
    return all(variable.kind is Kind.COMPUTED for variable in others)


@dataclass(frozen=True)
class Split:
    """Each pair (x, y) picks component `y + shift` where `onward[x, y]`, and else `x + exit`."""

    onward: Any
    shift: int
    exit: int


def split(shapes: Shapes, loop: Loop) -> Split | None:
    """How to eliminate, if the loop draws x, then y given x, then a token given either."""
    network = shapes.network
    if loop.unit is not Unit.TOKENS or len(loop.sampled) != 2:
        return None
    upper, lower = loop.sampled
    if lower.kind is not Kind.HIDDEN or any(
        v.guard or network.is_coupled(v.name) for v in loop.sampled
    ):
        return None
    *hidden, emission = loop.draws
    plain = all(d.node.family is Family.DIRICHLET for d in hidden) and emission.node.emits
    if not plain or [d.inputs for d in hidden] not in ([(), (upper.name,)], [(upper.name,)]):
        return None
    if emission.inputs == (lower.name,):
        return Split(np.ones((1, 1), dtype=np.bool_), 0, 0)
    others = loop.sources(emission.inputs) & {variable.name for variable in loop.context}
    if upper.kind is Kind.ENTRY or others:
        return None
    x, y = (np.squeeze(shapes.grids[v.name]).reshape(-1) for v in (upper, lower))
    grids = shapes.grids[upper.name], shapes.grids[lower.name]
    full = np.broadcast_arrays(shapes.component(emission, shapes.grids), *grids)[0]
    index = full.reshape(len(y), len(x)).T
    shift = int(index[-1, -1] - y[-1])
    onward = index == y + shift
    exits = np.unique((index - x[:, None])[~onward])
    if shift < 0 or len(exits) > 1 or exits.min(initial=0) < 0:
        return None
    exit_ = int(exits.max(initial=0))
    fits = len(exits) == 0 or exit_ + len(x) <= shapes.components(emission.node)
    return Split(onward, shift, exit_) if fits else None
