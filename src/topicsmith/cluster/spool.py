"""Arrays from all shards on this machine's disk, so that its memory need hold only one shard's."""

import tempfile
from collections.abc import Iterable
from typing import Any

import numpy as np

from topicsmith.errors import ClusterError
from topicsmith.storage.trees import Arrays


def spooled(shards: Iterable[Arrays]) -> list[Arrays]:
    """The same arrays, mapped from a file that has no name and goes when they do."""
    try:
        return _spooled(shards)
    except OSError as error:
        raise ClusterError(
            f"Cannot keep the shards' values in {tempfile.gettempdir()}: "
            f"{error.strerror or error}. Set TMPDIR to a folder that has more room."
        ) from error


def _spooled(shards: Iterable[Arrays]) -> list[Arrays]:
    places: list[dict[str, tuple[int, int, Any]]] = []
    with tempfile.TemporaryFile() as file:
        for arrays in shards:
            places.append({})
            for name, array in arrays.items():
                places[-1][name] = file.tell(), array.nbytes, array.dtype
                file.write(np.ascontiguousarray(array).data)
        file.write(b"\0")  # an empty file cannot be mapped
        file.flush()
        whole = np.asarray(np.memmap(file, mode="r"))
    return [
        {name: whole[at : at + size].view(dtype) for name, (at, size, dtype) in own.items()}
        for own in places
    ]
