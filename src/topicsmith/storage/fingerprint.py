"""What tells one job from another, in any process: digests of its data, and versions."""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Iterator, Mapping, Set
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from topicsmith.deferred import pl
from topicsmith.storage.sparse import is_scipy_matrix

_ITEMS_PER_CALL = 2**22  # Ctrl-C is heard only between calls
_ROWS_PER_CALL = 2**14
_DECIDING = "topicsmith", "numpy", "scipy", "numba", "polars"


def deciding_versions() -> dict[str, str]:
    """Of the packages whose versions can change a result."""
    from importlib.metadata import version

    # A fit need not import them all, and its first checkpoint should not either.
    return {n: sys.modules[n].__version__ if n in sys.modules else version(n) for n in _DECIDING}


def fingerprint(value: Any) -> str:
    """Of arrays, series, dataclasses and containers of them; anything else counts as its repr.

    A path counts as its file's contents, and an object with a `fingerprinted` method as its result.
    """
    digest, of_file = hashlib.sha256(), cache(_file_digest)
    for piece in _pieces(value):
        piece = of_file(piece) if isinstance(piece, Path) else piece
        digest.update(f"{piece!r};".encode() if isinstance(piece, tuple) else piece)
    return digest.hexdigest()


def _pieces(value: Any) -> Iterator[Any]:
    if isinstance(value, np.ndarray) and value.dtype.kind != "O":
        yield value.dtype.str, value.shape
        items = value.ravel()
        for first in range(0, len(items), _ITEMS_PER_CALL):
            yield items[first : first + _ITEMS_PER_CALL].view(np.uint8)
    elif isinstance(value, pl.Series) and value.dtype != pl.Object:
        yield str(value.dtype), len(value)
        for first in range(0, len(value), _ROWS_PER_CALL):
            yield _hashes(value.slice(first, _ROWS_PER_CALL))
    elif is_scipy_matrix(value) and value.format == "csr":
        yield from _pieces((value.shape, value.indptr, value.indices, value.data))
    elif isinstance(value, Path) and value.is_file():
        yield value
    elif hasattr(value, "fingerprinted"):
        yield from _pieces(value.fingerprinted())
    elif is_dataclass(value):
        yield from _pieces({f.name: getattr(value, f.name) for f in fields(value) if f.compare})
    elif isinstance(value, Mapping):
        yield from _pieces(sorted(value.items(), key=lambda item: repr(item[0])))
    elif isinstance(value, Set):
        yield (sorted(map(repr, value)),)
    elif isinstance(value, list | tuple | np.ndarray | pl.Series):
        yield "items", len(value)
        for item in value:
            yield from _pieces(item)
    else:
        yield (value,)


def _file_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _hashes(series: pl.Series) -> Any:
    # A category's code depends on what else the process has met.
    if series.dtype == pl.Categorical:
        series = series.cast(pl.String)
    elif series.dtype == pl.List(pl.Categorical):
        series = series.cast(pl.List(pl.String))
    return series.hash().to_numpy()
