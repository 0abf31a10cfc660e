"""The documents that best show what each topic is about."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.tokens import Tokens, offsets
from topicsmith.deferred import pl, sparse

Floats = NDArray[np.float64]

N_TOP_WORDS = 30
_READ_AHEAD = 16
_MOST_ALIKE = 0.6  # the Jaccard similarity of two documents' words


def typical_rows(
    shares: Iterable[tuple[slice, Floats]],
    tokens: Tokens,
    top_words: list[list[int]],
    sizes: Floats,
    n_documents: int,
) -> pl.DataFrame:
    """`topic`, `row` and `share` of up to `n_documents` for each topic, best first.

    A document scores its share of the topic times the root of how much of the topic's top words
    it holds. Shares alone would pick the shortest documents, which are the purest by chance.
    """
    weights = _rank_weights(top_words, len(tokens.vocabulary))
    found = []
    for rows, block in shares:
        coverage = (_present(tokens.run(rows.start, rows.stop)) @ weights).toarray()
        row, topic = np.nonzero((coverage > 0) & (block >= np.minimum(sizes, 0.5)))
        share = block[row, topic]
        score = share * np.sqrt(coverage[row, topic])
        columns = {"topic": topic, "row": row + rows.start, "share": share, "score": score}
        found.append(pl.DataFrame(columns))
    ranked = pl.concat(found).sort("topic", -pl.col("score"), "row").drop("score")
    chosen = (
        part[_first_unlike(tokens, part["row"].to_numpy(), n_documents)]
        for part in ranked.partition_by("topic")
    )
    return pl.concat([ranked.clear(), *chosen])


def _rank_weights(top_words: list[list[int]], n_words: int) -> Any:
    """Words x topics: 1 / log2(1 + rank) for each topic's top words."""
    weights = np.concatenate([1 / np.log2(2 + np.arange(len(words))) for words in top_words])
    layout = np.array([w for words in top_words for w in words], dtype=np.int64)
    starts = offsets(np.array([len(words) for words in top_words]))
    return sparse.csc_array((weights, layout, starts), (n_words, len(top_words))).tocsr()


def _present(tokens: Tokens) -> Any:
    return tokens.distinct().matrix(dtype=np.float32)


def _first_unlike(tokens: Tokens, rows: NDArray[Any], most: int) -> list[int]:
    """`_unlike` for these rows, without reading more of them than it needs."""
    n_read = most
    while True:
        n_read *= _READ_AHEAD
        chosen = _unlike(_present(tokens.take(rows[:n_read].astype(np.int64))), most)
        if len(chosen) == most or n_read >= len(rows):
            return chosen


def _unlike(present: Any, most: int) -> list[int]:
    """The first rows whose words are not nearly those of a row already chosen."""
    lengths = np.diff(present.indptr)
    left = np.ones(len(lengths), dtype=np.bool_)
    chosen: list[int] = []
    while len(chosen) < most and left.any():
        chosen.append(row := int(left.argmax()))
        common = present @ present[[row]].toarray()[0]
        left &= common < _MOST_ALIKE * (lengths + lengths[row] - common)
    return chosen
