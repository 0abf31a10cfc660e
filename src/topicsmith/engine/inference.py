"""Running the fold-in kernel on one block of documents."""

from typing import Any

import numpy as np

from topicsmith.aside import aside
from topicsmith.compiler.cache import load_kernels
from topicsmith.compiler.fold_in import fold_in_source, pooled_loops
from topicsmith.compiler.plan import combinations, shape_arguments
from topicsmith.corpus.tokens import offsets
from topicsmith.engine.arrays import allocate_scratch
from topicsmith.engine.encoding import Documents, list_arguments
from topicsmith.engine.estimates import Estimates
from topicsmith.engine.expected import USE, output_widths
from topicsmith.engine.priors import SMALLEST, prior_table
from topicsmith.numerics.lanes import LANES, padded
from topicsmith.script.network import Family, Loop, Node, Unit

Arguments = dict[str, Any]


def model_arguments(estimates: Estimates) -> Arguments:
    """The kernel's arguments that do not depend on the documents."""
    shapes = estimates.shapes
    arguments: Arguments = dict(shape_arguments(shapes))
    for node in shapes.network.local_nodes:
        if not node.prior_per_document:
            arguments[f"{node.name}_prior"] = prior_table(estimates.priors[node.prior])
    for node in shapes.network.shared_nodes:
        name = node.name
        if not node.emits:
            arguments[f"{name}_means"] = estimates.means(node).astype(np.float32).ravel()
            continue
        # p(word | k) is a floor that all words share, plus an excess that few have.
        counts, beta = estimates.counts[name], estimates.prior_rows(node)[:, 0]
        totals = estimates.totals(node) + beta * shapes.outcomes(node)
        if rates := shapes.network.rate_node:  # a topic's factor p goes with its words
            totals /= np.maximum(estimates.fitted[rates.name]["p"], SMALLEST)
        excess = counts.data / totals[counts.indices]
        arguments |= _likelihoods(name, beta / totals, excess, counts.indices, counts.indptr)
    return arguments


def infer(
    estimates: Estimates, documents: Documents, first: int, last: int, model: Arguments
) -> Arguments:
    """Dense results, documents x cells. A node with a prior per document has that added in."""
    shapes, network = estimates.shapes, estimates.shapes.network
    rows, widths = np.arange(first, last), output_widths(shapes)
    lists = {column: entries.take(rows) for column, entries in documents.lists.items()}
    arguments = model | list_arguments(lists)
    longest_lists = {
        column: int(entries.lengths.max(initial=1)) for column, entries in lists.items()
    }
    strides = widths | {USE: padded(widths[USE])}
    needs = {name: len(rows) * stride for name, stride in strides.items()} | {"fresh": strides[USE]}
    needs |= {f"{n.name}_counts": widths[f"{n.name}_expected"] for n in network.local_nodes}
    pooled = pooled_loops(shapes)
    for loop in network.loops:
        arguments |= _tokens(estimates, loop, documents, rows)
        starts = arguments[f"{loop.name}_starts"]
        longest = int((starts[1:] - starts[:-1]).max(initial=0))
        room = padded(combinations(shapes, loop, longest_lists))
        n_beliefs = 1 if loop.name in pooled else longest
        needs |= {f"{loop.name}_beliefs": n_beliefs * room, "fresh": max(needs["fresh"], room)}
        needs[f"{loop.name}_pool"] = 2 * padded(shapes.components(loop.emission.node))
        needs |= {
            f"{draw.output}_likelihoods": longest * padded(shapes.components(draw.node))
            for draw in loop.emissions
        }
    arguments |= allocate_scratch({name: ("float32", length) for name, length in needs.items()})
    results = {n: arguments[n].reshape(len(rows), strides[n])[:, : widths[n]] for n in widths}

    # Only a long document makes a long call, as no stretch ends inside one.
    n_tokens = sum(
        int(starts[last] - starts[first])
        for starts in (documents.of(loop).starts for loop in network.loops)
    )

    def run(priors: dict[Node, Any]) -> None:
        for result in results.values() if priors else ():  # which are run in rounds
            result.fill(0)
        tables = {f"{node.name}_prior": prior_table(prior) for node, prior in priors.items()}
        kernels = load_kernels(fold_in_source(network, pooled), "inference for new documents")
        aside(n_tokens, kernels, "fold_in", arguments, first=0, last=len(rows), **tables)

    if any(node.prior_per_document for node in network.local_nodes):
        from topicsmith.engine.own_priors import run_with_own_priors  # this imports the sampler

        run_with_own_priors(estimates, lists, len(rows), results, run)
    else:
        run({})
    return results


def _likelihoods(node: str, floor: Any, excess: Any, keys: Any, bounds: Any) -> Arguments:
    return {
        f"{node}_floor": np.pad(floor.astype(np.float32), (0, -len(floor) % LANES)),
        f"{node}_excess": excess.astype(np.float32),
        f"{node}_keys": keys.astype(np.uint32),
        f"{node}_bounds": bounds.astype(np.int64),
    }


def distinct_tokens(loop: Loop, documents: Documents, rows: Any) -> Arguments:
    """Some documents' tokens as the kernels take them. A word's copies share one belief."""
    given = {variable.name: documents.tokens[variable.name].take(rows) for variable in loop.given}
    tokens = given[loop.name]
    ids: Arguments = {name: values.ids for name, values in given.items()}
    starts = tokens.starts
    repeats: Any = np.ones(len(tokens.ids))
    if loop.unit is Unit.TOKENS:
        keys, repeats = np.unique(tokens.keys(), return_counts=True)
        starts, ids[loop.name] = offsets(np.bincount(keys >> 32, minlength=len(rows))), keys
    return {f"{name}_ids": values.astype(np.uint32) for name, values in ids.items()} | {
        f"{loop.name}_starts": starts,
        f"{loop.name}_repeats": repeats.astype(np.float32),
    }


def _tokens(estimates: Estimates, loop: Loop, documents: Documents, rows: Any) -> Arguments:
    arguments = distinct_tokens(loop, documents, rows)
    if loop.emission.node.family is Family.GAUSSIAN:  # each point is a word of its own
        from topicsmith.engine.updates import gaussian

        node, ids = loop.emission.node.name, f"{loop.name}_ids"
        points = documents.points[loop.name][arguments[ids]]
        table = gaussian.relative(gaussian.log_densities(points, **estimates.fitted[node]))
        cells, width = np.arange(table.size + 1), table.shape[1]
        arguments |= _likelihoods(
            node, np.zeros(width), table.ravel(), cells % width, cells[::width]
        )
        arguments[ids] = np.arange(len(points), dtype=np.uint32)
    return arguments
