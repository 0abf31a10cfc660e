"""Running the fold-in kernel on one block of documents."""

from math import prod
from typing import Any

import numpy as np

from topicsmith.aside import aside
from topicsmith.compiler.cache import load_kernels
from topicsmith.compiler.fold_in import fold_in_source, pooled_loops
from topicsmith.compiler.fold_in_passes import MOST_AT_ONCE
from topicsmith.compiler.patterns import is_mixture
from topicsmith.compiler.plan import combinations, shape_arguments
from topicsmith.compiler.scratch import Extents
from topicsmith.engine.arrays import allocate_floats
from topicsmith.engine.encoding import Documents, list_arguments
from topicsmith.engine.estimates import Estimates
from topicsmith.engine.expected import USE, output_widths
from topicsmith.engine.priors import SMALLEST, prior_table
from topicsmith.numerics.lanes import LANES, padded
from topicsmith.script.network import Family, Loop, Node, Unit
from topicsmith.script.shapes import Shapes

Arguments = dict[str, Any]

_WEIGHTS_PER_ITEM = 64  # as `aside` counts work
_PURPOSE = "inference for new documents"
_FEW_COMBINATIONS = 2**12


class Prepared:
    """What the kernel needs that does not depend on the documents."""

    def __init__(self, estimates: Estimates) -> None:
        shapes, network = estimates.shapes, estimates.shapes.network
        self.estimates, self.arguments = estimates, _model_arguments(estimates)
        self._pooled = pooled_loops(shapes)
        self.source = fold_in_source(network, self._pooled)
        self.has_own_priors = any(node.prior_per_document for node in network.local_nodes)
        self.suits_words = not self.has_own_priors and _is_small_and_only_text(shapes)
        self.widths = output_widths(shapes)
        self.strides = self.widths | {USE: padded(self.widths[USE])}
        self._fixed = {"fresh": self.strides[USE], "inverses": MOST_AT_ONCE}
        for node in network.local_nodes:
            self._fixed[f"{node.name}_counts"] = self.widths[f"{node.name}_expected"]
        self._loops = []
        for loop in network.loops:
            widths = {
                f"{draw.output}_likelihoods": padded(shapes.components(draw.node))
                for draw in loop.emissions
            }
            at_once = MOST_AT_ONCE if is_mixture(network, loop) else 1
            self._loops.append((loop, at_once, widths))
            if loop.name in self._pooled:
                self._fixed[f"{loop.name}_pool"] = 2 * max(widths.values())

    def needs(self, n_rows: int, extents: Extents) -> dict[str, int]:
        """The length of each array of floats that the kernel fills."""
        needs = self._fixed | {name: n_rows * stride for name, stride in self.strides.items()}
        for loop, at_once, widths in self._loops:
            room = padded(combinations(self.estimates.shapes, loop, extents.longest_lists))
            longest = extents.longest[loop.name]
            needs[f"{loop.name}_beliefs"] = room * (1 if loop.name in self._pooled else longest)
            needs["fresh"] = max(needs["fresh"], at_once * room)
            for name, width in widths.items():
                needs[name] = longest * width
        return needs


def _is_small_and_only_text(shapes: Shapes) -> bool:
    """Does the kernel see only a document's bag of words, and weigh each of them quickly?"""
    network, loop = shapes.network, shapes.network.text_loop
    is_bag = loop.unit is Unit.TOKENS and not loop.distinct
    is_small = prod(shapes.combinations.values()) <= _FEW_COMBINATIONS
    return is_bag and is_small and network.loops == (loop,) and not network.list_columns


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
    longest, n_weights = {}, 0
    for loop in shapes.network.loops:
        arguments |= _tokens(estimates, loop, documents, first, last)
        starts = arguments[f"{loop.name}_starts"]
        longest[loop.name] = int((starts[1:] - starts[:-1]).max(initial=0))
        n_weights += starts.item(-1) * max(
            combinations(shapes, loop, longest_lists), _WEIGHTS_PER_ITEM
        )
    arguments |= allocate_floats(model.needs(n_rows, Extents(longest, longest_lists)))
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
        aside(
            n_weights // _WEIGHTS_PER_ITEM,
            kernels,
            "fold_in",
            arguments,
            first=0,
            last=n_rows,
            **tables,
        )

    if model.has_own_priors:
        from topicsmith.engine.own_priors import run_with_own_priors  # this imports the sampler

        run_with_own_priors(estimates, lists, n_rows, results, run)
    else:
        run({})
    return results


def infer_words(model: Prepared, words: list[int], wanted: str) -> Any:
    """One of `infer`'s rows without `Documents`, for a short text, if the model `suits_words`."""
    name, bag = model.estimates.shapes.network.text_loop.name, dict.fromkeys(sorted(words), 0)
    for word in words:
        bag[word] += 1
    needs = model.needs(1, Extents({name: len(bag)}, {}))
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
