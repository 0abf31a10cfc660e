"""The state of CVB0 for documents that are mixtures of topics, as in LDA."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.engine.arrays import aligned_zeros
from topicsmith.engine.priors import Floats
from topicsmith.engine.variational import tile_kernels as kernels
from topicsmith.engine.variational.tile_kernels import ONE
from topicsmith.engine.variational.tiles import Tiles
from topicsmith.engine.workers import Team
from topicsmith.numerics.vector import padded

_LANES_PER_CALL = 2**28  # Ctrl-C is heard only between calls


def tiled_bytes(n_pairs: int, n_rows: float, n_topics: int) -> float:
    """The memory for `n_pairs` distinct words in documents, and `n_rows` documents and words."""
    return (2 * n_pairs + 4 * n_rows) * padded(n_topics) + 12 * n_pairs


class Tiled:
    """Beliefs and their counts. They start empty: `scatter` them, or `add` topics and sweep."""

    def __init__(self, counts: Any, n_topics: int, team: Team) -> None:
        self.tiles, self.n_topics, self._team = Tiles.of(counts), n_topics, team
        self._stride = width = padded(n_topics)
        self._beliefs = aligned_zeros(self.tiles.n_pairs * width, np.uint16)
        self.by_doc, self.by_word = (
            aligned_zeros(n_rows * width, np.float32).reshape(n_rows, width)
            for n_rows in counts.shape
        )
        self._clock = aligned_zeros(2 * kernels.DONE, np.int64)
        self._scratch = [
            aligned_zeros(kernels.SCRATCH_ROWS * width, np.float32) for _ in range(team.size)
        ]
        self.totals: Floats = np.zeros(width)

    def scatter(self, key: int) -> None:
        """Give each pair one topic at random."""
        self._run(kernels.SCATTER, key=key)

    def add(self, counts: Any) -> None:
        """Add tokens from elsewhere: an array of words by the first topics."""
        self.by_word[self.tiles.word_rows, : counts.shape[1]] += counts * np.float32(ONE)
        self.totals[: counts.shape[1]] += counts.sum(axis=0, dtype=np.float64) * ONE

    def recount(self) -> None:
        """Count the beliefs afresh, which drops whatever was added, and rounding errors."""
        for table in (self.by_doc, self.by_word, self.totals):
            table.fill(0)
        self._run(kernels.COUNT)

    def sweep(self, alpha: Any, beta: float, push: float) -> None:
        self._run(kernels.REVISE, alpha, beta, push)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Those that sweeps change."""
        counts = {"by_doc": self.by_doc, "by_word": self.by_word, "totals": self.totals}
        return counts | {"beliefs": self._beliefs}

    def word_topic(self) -> NDArray[np.float32]:
        counts: NDArray[np.float32] = self.by_word[self.tiles.word_rows, : self.n_topics]
        counts *= np.float32(1 / ONE)
        return np.maximum(counts, 0, out=counts)

    def merge(self, sources: NDArray[np.int64], targets: NDArray[np.int64]) -> NDArray[np.int64]:
        """Add each source topic to its target in turn, and return the others' new numbers."""
        numbers = np.arange(self.n_topics)
        width, self.n_topics = len(self.totals), self.n_topics - len(sources)
        tail = np.setdiff1d(numbers[self.n_topics :], sources, assume_unique=True)
        gaps = sources[sources < self.n_topics]
        numbers[tail] = gaps
        moves = np.concatenate([sources, tail]), np.concatenate([targets, gaps])
        narrower, starts = padded(self.n_topics), self.tiles.starts

        def narrow(table: Any) -> Any:
            kernels.move_columns(table.ravel(), width, narrower, *moves)
            return table.ravel()[: len(table) * narrower].reshape(-1, narrower)

        def narrow_tile(first: int, last: int) -> None:
            narrow(
                self._beliefs[first * self._stride :][: (last - first) * width].reshape(-1, width)
            )

        self._team.share(narrow_tile, list(pairwise(starts)))
        self.by_doc, self.by_word = narrow(self.by_doc), narrow(self.by_word)
        for source, target in zip(*moves, strict=True):
            self.totals[target], self.totals[source] = self.totals[target] + self.totals[source], 0
        self.totals = self.totals[:narrower]
        return numbers

    def _run(
        self, job: int, alpha: Any = 0, beta: float = 0, push: float = 0, key: int = 0
    ) -> None:
        tiles, width, clock = self.tiles, len(self.totals), self._clock
        prior = np.zeros(width, dtype=np.float32)
        prior[: self.n_topics] = alpha * ONE
        mass = self.totals + beta * ONE * len(self.by_word)
        gains = np.zeros((2, tiles.n_groups, width))
        # In a small corpus, pairs revised at once would often share a row, and could swap forever.
        at_once = kernels.MOST_AT_ONCE if tiles.n_groups > 1 else 1
        arguments = (
            *(clock, tiles.n_groups, tiles.starts, tiles.docs, tiles.words, tiles.copies),
            *(self._beliefs, self._stride, self.by_doc, self.by_word, gains),
            *(prior, float(beta * ONE), mass, float(push), at_once, key, self.n_topics),
        )
        n_tiles = len(tiles.starts) - 1
        step = tiles.n_groups * max(1, _LANES_PER_CALL * tiles.n_groups // len(self._beliefs))
        clock.fill(0)
        for first in range(0, n_tiles, step):
            clock[kernels.NEXT], last = first, min(first + step, n_tiles)
            self._team.run(
                lambda member, last=last: kernels.run_tiles(  # type: ignore[misc]
                    job, last, *arguments, self._scratch[member]
                ),
                abort=lambda: clock.fill(2**62),
            )
        self.totals += gains[tiles.n_groups % 2].sum(axis=0)
