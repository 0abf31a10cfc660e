"""A fit as JSON and plain arrays, and back again, checking all that a kernel will index with."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsmith.corpus.tokenizer import Tokenizer
from topicsmith.engine.encoding import Encoding
from topicsmith.engine.estimates import Estimates
from topicsmith.engine.fitted import Fitted, SavedTraining
from topicsmith.engine.fold_in import FoldIn
from topicsmith.engine.priors import check_fixed, starting_priors
from topicsmith.engine.trace import Trace
from topicsmith.script.check import read_network
from topicsmith.script.network import Family
from topicsmith.script.shapes import Shapes, resolve

Arrays = dict[str, NDArray[Any]]

_SPARSE_PARTS = ("data", "indices", "indptr")


def pack(fitted: Fitted) -> tuple[dict[str, Any], Arrays]:
    encoding, estimates, training = fitted.encoding, fitted.estimates, fitted.training
    network = encoding.network
    header = {
        "script": network.source.text,
        "sizes": {name: estimates.shapes.sizes[name] for name in network.size_names},
        "n_live": max(
            (estimates.shapes.outcomes(n) for n in network.nodes.values() if n.concentration),
            default=0,
        ),
        "tokenizer": encoding.tokenizer.to_json(),
        "words": encoding.words,
        "entries": encoding.entries,
        "n_anonymous": encoding.n_anonymous,
        "trace": asdict(fitted.trace),
    }
    arrays: Arrays = {f"priors/{name}": prior for name, prior in estimates.priors.items()}
    for node, fitted_arrays in estimates.fitted.items():
        arrays |= {f"fitted/{node}/{name}": array for name, array in fitted_arrays.items()}
    for name, values in training.assignments.items():
        arrays[f"assignments/{name}"] = values.astype(
            np.min_scalar_type(estimates.shapes.sizes[name])
        )
    for folder, matrices in (("counts", estimates.counts), ("documents", training.expected)):
        for name, matrix in matrices.items():
            arrays |= {f"{folder}/{name}/{part}": getattr(matrix, part) for part in _SPARSE_PARTS}
    return header, arrays


def unpack(header: Mapping[str, Any], arrays: Arrays) -> Fitted:
    """Raises KeyError, TypeError or ValueError if the parts do not fit together."""
    network = read_network(header["script"])
    emitters = [node.name for node in network.shared_nodes if node.emits]
    lists = network.list_columns
    encoding = Encoding(
        network,
        Tokenizer.from_json(header["tokenizer"]),
        {name: list(map(str, header["words"][name])) for name in emitters},
        {name: list(map(str, header["entries"][name])) for name in lists},
        {name: abs(int(header["n_anonymous"][name])) for name in lists},
    )
    shapes = resolve(network, header["sizes"], encoding.sizes(int(header["n_live"])))
    saved = {name: arrays[f"priors/{name}"] for name in network.prior_names}
    counts = {}
    for node in network.shared_nodes:
        sides = shapes.components(node), shapes.outcomes(node)
        counts[node.name] = _matrix(
            arrays, f"counts/{node.name}", sides[::-1] if node.emits else sides
        )
    priors = starting_priors(shapes, check_fixed(network, saved))
    fold_in = FoldIn(Estimates(shapes, priors, counts, _fitted_arrays(shapes, arrays)))
    n_docs = len(arrays["documents/use/indptr"]) - 1
    expected = {
        name: _matrix(arrays, f"documents/{name}", (n_docs, width))
        for name, width in fold_in.output_shapes.items()
    }
    sampled = [name for name, variable in network.variables.items() if variable.sampled]
    sampled *= any(name.startswith("assignments/") for name in arrays)
    assignments = {name: arrays[f"assignments/{name}"].astype(np.int32) for name in sampled}
    return Fitted(encoding, fold_in, SavedTraining(expected, assignments), Trace(**header["trace"]))


def _fitted_arrays(shapes: Shapes, arrays: Arrays) -> dict[str, Arrays]:
    network = shapes.network
    wanted: dict[str, dict[str, tuple[int, ...]]] = {}
    for name, node in network.nodes.items():
        if node.family is Family.LOGISTIC_NORMAL:
            size = shapes.outcomes(node)
            wanted[name] = {"mean": (size,), "covariance": (size, size), "dirichlet": (size,)}
        elif node.family is Family.GAMMA_POISSON:
            wanted[name], p = {"p": (shapes.outcomes(node),)}, arrays[f"fitted/{name}/p"]
            if not np.all((p > 0) & (p < 1)):
                raise ValueError("p is not between 0 and 1")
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
        node: {
            name: arrays[f"fitted/{node}/{name}"].reshape(shape) for name, shape in parts.items()
        }
        for node, parts in wanted.items()
    }


def _matrix(arrays: Arrays, name: str, shape: tuple[int, ...]) -> Any:
    matrix = sparse.csr_array(tuple(arrays[f"{name}/{part}"] for part in _SPARSE_PARTS), shape)
    matrix.check_format(full_check=True)
    if not np.all(np.isfinite(matrix.data) & (matrix.data >= 0)) or np.any(
        np.diff(matrix.indptr) < 0
    ):
        raise ValueError(f"{name} is not a table of counts")
    return matrix
