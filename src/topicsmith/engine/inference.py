"""Running the fold-in kernel on one block of documents."""

from typing import Any

import numpy as np

from topicsmith.aside import aside
from topicsmith.compiler.cache import load_kernels
from topicsmith.compiler.fold_in import fold_in_source, pooled_loops
from topicsmith.compiler.fold_in_passes import MOST_AT_ONCE
from topicsmith.compiler.plan import combinations, shape_arguments
from topicsmith.engine.arrays import allocate_floats
from topicsmith.engine.encoding import Documents, list_arguments
from topicsmith.engine.estimates import Estimates
from topicsmith.engine.expected import USE, output_widths
from topicsmith.engine.priors import SMALLEST, prior_table
from topicsmith.numerics.lanes import LANES, padded
from topicsmith.script.network import Family, Loop, Network, Node, Unit

Arguments = dict[str, Any]

_PURPOSE = "inference for new documents"


class Prepared:
    """What the kernel needs that does not depend on the documents."""

    def __init__(self, estimates: Estimates) -> None:
        shapes, network = estimates.shapes, estimates.shapes.network
        self.estimates, self.arguments = estimates, _model_arguments(estimates)
        self.pooled = pooled_loops(shapes)
        self.source = fold_in_source(network, self.pooled)
        self.has_own_priors = any(node.prior_per_document for node in network.local_nodes)
        self.is_only_text = not (self.pooled or self.has_own_priors) and _is_only_text(network)
        self.widths = output_widths(shapes)
        self.strides = self.widths | {USE: padded(self.widths[USE])}
        # Items of scratch: for the whole call, and for each word of a loop's longest document.
        self.needs = {"fresh": self.strides[USE], "inverses": MOST_AT_ONCE}
        for node in network.local_nodes:
            self.needs[f"{node.name}_counts"] = self.widths[f"{node.name}_expected"]
        for loop in (loop for loop in network.loops if loop.name in self.pooled):
            self.needs[f"{loop.name}_pool"] = 2 * padded(shapes.components(loop.emission.node))
        self.likelihoods = {
            loop.name: {
                f"{draw.output}_likelihoods": padded(shapes.components(draw.node))
                for draw in loop.emissions
            }
            for loop in network.loops
        }


def _is_only_text(network: Network) -> bool:
    """Does the kernel see nothing of a document but its bag of words?"""
    loop = network.text_loop
    is_bag = loop.unit is Unit.TOKENS and not loop.distinct
    return is_bag and network.loops == (loop,) and not network.list_columns


def _model_arguments(estimates: Estimates) -> Arguments:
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


def infer(model: Prepared, documents: Documents, first: int, last: int) -> Arguments:
    """Dense results, documents x cells. A node with a prior per document has that added in."""
    estimates, shapes, n_rows = model.estimates, model.estimates.shapes, last - first
    lists = {column: entries.run(first, last) for column, entries in documents.lists.items()}
    arguments = model.arguments | list_arguments(lists)
    longest_lists = {name: int(entries.lengths.max(initial=1)) for name, entries in lists.items()}
    needs = model.needs | {name: n_rows * stride for name, stride in model.strides.items()}
    n_words = 0
    for loop in shapes.network.loops:
        arguments |= _tokens(estimates, loop, documents, first, last)
        starts = arguments[f"{loop.name}_starts"]
        n_words += (longest := starts.item(-1))
        if n_rows > 1:
            longest = int((starts[1:] - starts[:-1]).max())
        room = padded(combinations(shapes, loop, longest_lists))
        needs[f"{loop.name}_beliefs"] = room * (1 if loop.name in model.pooled else longest)
        needs["fresh"] = max(needs["fresh"], MOST_AT_ONCE * room)
        needs |= {name: longest * width for name, width in model.likelihoods[loop.name].items()}
    arguments |= allocate_floats(needs)
    results = {
        name: arguments[name].reshape(n_rows, model.strides[name])[:, :width]
        for name, width in model.widths.items()
    }

    def run(priors: dict[Node, Any]) -> None:
        for result in results.values() if priors else ():  # which are run in rounds
            result.fill(0)
        tables = {f"{node.name}_prior": prior_table(prior) for node, prior in priors.items()}
        kernels = load_kernels(model.source, _PURPOSE)
        # Only a long document makes a long call, as no stretch ends inside one.
        aside(n_words, kernels, "fold_in", arguments, first=0, last=n_rows, **tables)

    if model.has_own_priors:
        from topicsmith.engine.own_priors import run_with_own_priors  # this imports the sampler

        run_with_own_priors(estimates, lists, n_rows, results, run)
    else:
        run({})
    return results


def infer_words(model: Prepared, words: list[int], wanted: str) -> Any:
    """One of `infer`'s rows in fewer steps, for a short text and a model that `is_only_text`."""
    [(name, likelihoods)], bag = model.likelihoods.items(), dict.fromkeys(sorted(words), 0)
    for word in words:
        bag[word] += 1
    room = padded(model.estimates.shapes.combinations[name])
    needs = model.needs | model.strides | {own: len(bag) * n for own, n in likelihoods.items()}
    needs[f"{name}_beliefs"], needs["fresh"] = len(bag) * room, needs["fresh"] + MOST_AT_ONCE * room
    arguments = model.arguments | {own: np.zeros(n, np.float32) for own, n in needs.items()}
    arguments[f"{name}_ids"] = np.fromiter(bag, np.uint32)
    arguments[f"{name}_repeats"] = np.fromiter(bag.values(), np.float32)
    arguments[f"{name}_starts"] = np.array((0, len(bag)))
    load_kernels(model.source, _PURPOSE)("fold_in", arguments, first=0, last=1)
    return arguments[wanted]


def _likelihoods(node: str, floor: Any, excess: Any, keys: Any, bounds: Any) -> Arguments:
    return {
        f"{node}_floor": np.pad(floor.astype(np.float32), (0, -len(floor) % LANES)),
        f"{node}_excess": excess.astype(np.float32),
        f"{node}_keys": keys.astype(np.uint32),
        f"{node}_bounds": bounds.astype(np.int64),
    }


def distinct_tokens(loop: Loop, documents: Documents, first: int, last: int) -> Arguments:
    """Some documents' tokens as the kernels take them. A word's copies share one belief."""
    given = {v.name: documents.tokens[v.name].run(first, last) for v in loop.given}
    tokens, ids = given[loop.name], {name: values.ids for name, values in given.items()}
    if loop.unit is Unit.TOKENS:
        bags = tokens.bags()
        starts, ids[loop.name], repeats = bags.indptr, bags.indices, bags.data.astype(np.float32)
    else:
        starts, repeats = tokens.starts, np.ones(len(tokens.ids), np.float32)
    found = {f"{loop.name}_starts": starts, f"{loop.name}_repeats": repeats}
    return found | {f"{name}_ids": values.astype(np.uint32) for name, values in ids.items()}


def _tokens(
    estimates: Estimates, loop: Loop, documents: Documents, first: int, last: int
) -> Arguments:
    arguments = distinct_tokens(loop, documents, first, last)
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
