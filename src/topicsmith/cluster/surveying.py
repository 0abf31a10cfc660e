"""Which parts some files have, found by workers that are known to see the same files."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

from topicsmith.cluster.tasks import Cluster
from topicsmith.corpus.files import Layout
from topicsmith.corpus.parts import Part
from topicsmith.corpus.sources import Listing
from topicsmith.errors import ClusterError


def surveyor(cluster: Cluster) -> Callable[[Listing, Layout], list[Part]]:
    return partial(_survey, cluster)


def _survey(cluster: Cluster, listed: Listing, layout: Layout) -> list[Part]:
    """The files' parts, once every worker is known to see the same files as this machine."""
    paths = [path.absolute() for path in ([listed.folder] if listed.folder else listed.paths)]
    for at, missing in cluster.everywhere(partial(_unseen, _sizes(paths))).items():
        if missing:
            raise ClusterError(
                f"The worker {at} cannot read {missing[0]}, or has another file there. Put the "
                "files where all machines see them under one path, or else read them here with "
                "topicsmith.read and pass the corpus."
            )
    return listed.parts(layout, mapper=cluster.map)


def runs_of(parts: Sequence[Part]) -> list[list[Part]]:
    """What one task should read: a part, or all of a zipped file, which cannot be entered."""
    keyed = groupby(parts, lambda p: p.path if p.path.suffix.lower() == ".gz" else p.first_row)
    return [list(run) for _, run in keyed]


def _sizes(paths: Sequence[Path]) -> dict[Path, int | None]:
    return {path: _size(path) for path in paths}


def _size(path: Path) -> int | None:
    return (0 if path.is_dir() else path.stat().st_size) if os.access(path, os.R_OK) else None


def _unseen(sizes: dict[Path, int | None]) -> list[Path]:
    return [path for path, size in sizes.items() if size is not None and _size(path) != size]
