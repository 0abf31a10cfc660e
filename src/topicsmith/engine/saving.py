"""A fit as JSON and plain arrays, and back again, checking all that a kernel will index with."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.tokenizer import Tokenizer
from topicsmith.corpus.tokens import MAX_TOKENS
from topicsmith.engine.arrays import MAX_TABLE_BYTES
from topicsmith.engine.encoding import Encoding
from topicsmith.engine.estimates import Estimates
from topicsmith.engine.fitted import Fitted, LeftOut, Overview, SavedTraining, Training
from topicsmith.engine.fold_in import FoldIn
from topicsmith.engine.priors import check_fixed, starting_priors
from topicsmith.engine.trace import METHODS, Trace
from topicsmith.notes import note
from topicsmith.script.authors import author_column
from topicsmith.script.check import read_network
from topicsmith.script.network import Family
from topicsmith.script.shapes import Shapes, resolve
from topicsmith.storage import checked
from topicsmith.storage.trees import Arrays

_WEIGHTS, _MOST_DOCUMENTS = "documents/weights", 1e13
_SMOOTHING, _MOST_SMOOTHING = "smoothing", 1e30
_POSITIVE = ("p", "dirichlet", "variances", "deviation")
_LARGEST_COEFFICIENT = 1e150  # its square is still a number


def pack(fitted: Fitted) -> tuple[dict[str, Any], Arrays]:
    encoding, estimates, training = fitted.encoding, fitted.estimates, fitted.training
    network = encoding.network
    header = {
        "script": network.source.text,
        "sizes": {name: estimates.shapes.sizes[name] for name in network.size_names},
        "n_live": estimates.shapes.n_unbounded,
        "tokenizer": encoding.tokenizer.to_json(),
        "words": encoding.words,
        "entries": encoding.entries,
        "n_anonymous": encoding.n_anonymous,
        "trace": dict(vars(fitted.trace)),
    }
    arrays: Arrays = {f"priors/{name}": prior for name, prior in estimates.priors.items()}
    for node, fitted_arrays in estimates.fitted.items():
        arrays |= {f"fitted/{node}/{name}": array for name, array in fitted_arrays.items()}
    if author_column(network):
        arrays[_SMOOTHING] = fitted.fold_in.smoothing + np.zeros(len(fitted.fold_in.topics))
    if isinstance(training, LeftOut) or (isinstance(training, Training) and training.is_large):
        note(
            "The corpus is large, so the file leaves out each document's topics (doc_topic_, "
            "assignments_). `label` and `transform` give them."
        )
        arrays[_WEIGHTS] = training.overview.weights
        training = SavedTraining(training.overview.expected, {})
    for name, values in training.assignments.items():
        arrays[f"assignments/{name}"] = values.astype(
            np.min_scalar_type(estimates.shapes.sizes[name])
        )
    for folder, matrices in (("counts", estimates.counts), ("documents", training.expected)):
        for name, matrix in matrices.items():
            indices = matrix.indices.astype(np.min_scalar_type(matrix.shape[1]))
            starts = matrix.indptr.astype(np.int32 if matrix.nnz <= MAX_TOKENS else np.int64)
            parts = zip(checked.SPARSE_PARTS, (matrix.data, indices, starts), strict=True)
            arrays |= {f"{folder}/{name}/{part}": values for part, values in parts}
    return header, arrays


def unpack(header: Mapping[str, Any], arrays: Arrays) -> Fitted:
    """Raises KeyError, TypeError or ValueError if the parts do not fit together."""
    network = read_network(header["script"])
    emitters = [node.name for node in network.shared_nodes if node.emits]
    lists = network.list_columns
    encoding = Encoding(
        network,
        Tokenizer.from_json(header["tokenizer"]),
        {name: checked.strings(name, header["words"][name]) for name in emitters},
        {name: checked.strings(name, header["entries"][name]) for name in lists},
        {name: checked.count(name, header["n_anonymous"][name], MAX_TOKENS) for name in lists},
    )
    shapes = resolve(
        network, header["sizes"], encoding.sizes(checked.count("n_live", header["n_live"]))
    )
    _refuse_vast_nodes(shapes)
    saved = {name: arrays[f"priors/{name}"] for name in network.prior_names}
    counts = {
        node.name: checked.counts(arrays, f"counts/{node.name}", shapes.counts_shape(node))
        for node in network.shared_nodes
    }
    if not encoding.words[network.topic_node.name]:
        raise ValueError("it has no words")
    priors = starting_priors(shapes, check_fixed(network, saved))
    fold_in = FoldIn(Estimates(shapes, priors, counts, _fitted_arrays(shapes, arrays)))
    if _SMOOTHING in arrays:
        smoothing = checked.within(arrays, _SMOOTHING, fold_in.topics.shape, 0, _MOST_SMOOTHING)
        fold_in = FoldIn(fold_in.estimates, smoothing)
    n_docs = len(arrays["documents/use/indptr"]) - 1
    expected = {
        name: checked.counts(arrays, f"documents/{name}", (n_docs, width))
        for name, width in fold_in.output_shapes.items()
    }
    training: SavedTraining | LeftOut = SavedTraining(expected, _assignments(shapes, arrays))
    if _WEIGHTS in arrays:
        weights = checked.within(arrays, _WEIGHTS, (n_docs,), 0.5, _MOST_DOCUMENTS)
        training = LeftOut(Overview(expected, weights))
    return Fitted(encoding, fold_in, training, _trace(header["trace"]))


def _fitted_arrays(shapes: Shapes, arrays: Arrays) -> dict[str, Arrays]:
    network = shapes.network
    wanted: dict[str, dict[str, tuple[int, ...]]] = {}
    for name, node in network.nodes.items():
        if node.family is Family.LOGISTIC_NORMAL:
            size = shapes.outcomes(node)
            wanted[name] = {"mean": (size,), "covariance": (size, size), "dirichlet": (size,)}
        elif node.family is Family.GAMMA_POISSON:
            wanted[name] = {"p": (shapes.outcomes(node),)}
        elif node.family is Family.GAUSSIAN:
            shape = shapes.components(node), len(network.uses(node)[0][0].columns)
            wanted[name] = {"means": shape, "variances": shape}
    for response in network.responses:
        size = shapes.sizes[response.variable]
        if response.family is Family.SOFTMAX:
            n_classes = len(arrays[f"fitted/{response.node}/classes"])
            wanted[response.node] = {"slopes": (n_classes, size), "classes": (n_classes,)}
        else:
            other = "deviation" if response.family is Family.LINEAR else "intercept"
            wanted[response.node] = {"slopes": (size,), other: ()}
    return {
        node: {name: _fitted_array(arrays, node, name, shape) for name, shape in parts.items()}
        for node, parts in wanted.items()
    }


def _fitted_array(arrays: Arrays, node: str, name: str, shape: tuple[int, ...]) -> NDArray[Any]:
    array = arrays[path := f"fitted/{node}/{name}"].reshape(shape)
    if name == "classes":
        checked.strings(path, list(map(str, array)))
        return array
    low = 0 if name in _POSITIVE else -_LARGEST_COEFFICIENT
    checked.within({path: array}, path, shape, low, 1 if name == "p" else _LARGEST_COEFFICIENT)
    if array.dtype.kind != "f":
        raise ValueError(f"{path} holds values of the wrong type")
    if name == "covariance":
        np.linalg.cholesky(array)
    return array


def _assignments(shapes: Shapes, arrays: Arrays) -> Arrays:
    sampled = [name for name, variable in shapes.network.variables.items() if variable.sampled]
    sampled *= any(name.startswith("assignments/") for name in arrays)
    found = {name: arrays[f"assignments/{name}"] for name in sampled}
    for name, values in found.items():
        is_list = values.ndim == 1 and values.dtype.kind == "u"
        if not is_list or values.max(initial=0) >= shapes.sizes[name]:
            raise ValueError(f"`{name}` is assigned an impossible value")
    return found


def _trace(saved: Mapping[str, Any]) -> Trace:
    trace = Trace(**saved)
    trace.sweeps = [checked.count("a sweep", sweep) for sweep in trace.sweeps]
    trace.log_joint, trace.bound = [*map(float, trace.log_joint)], [*map(float, trace.bound)]
    aligned = len(trace.log_joint) == len(trace.sweeps) == len(trace.bound or trace.sweeps)
    if not trace.sweeps or not aligned or trace.inference not in METHODS:
        raise ValueError("the trace is not that of a fit")
    return trace


def _refuse_vast_nodes(shapes: Shapes) -> None:
    """A sparse table's width costs nothing in the file, but would in memory."""
    for node in shapes.network.nodes.values():
        n_cells = shapes.components(node) * (1 if node.emits else shapes.outcomes(node))
        if 4 * n_cells > MAX_TABLE_BYTES:
            raise ValueError(f"`{node.name}` is larger than any that can be fitted")
