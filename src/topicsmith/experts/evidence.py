"""Why an author was found: their best documents, and the topics and words that matched."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsmith.experts.community import Community, cells_of
from topicsmith.experts.ranking import Match, Wanted

_MOST_DOCUMENTS, _MOST_TOPICS, _MOST_TERMS = 3, 3, 10
_LEAST_TOPIC_SHARE = 0.1

_TEXTS = pl.List(pl.String)
EVIDENCE = pl.Struct(
    {
        "n_documents": pl.Int64,
        "documents": pl.List(pl.Struct({"row": pl.Int64, "id": pl.String, "title": pl.String})),
        "topics": pl.List(
            pl.Struct({"topic": pl.Int64, "name": pl.String, "share": pl.Float64, "words": _TEXTS})
        ),
        "words": _TEXTS,
        "tags": _TEXTS,
    }
)


def evidence(
    community: Community,
    found: Match,
    authors: NDArray[Any],
    topic_words: Sequence[list[str]],
    topic_names: Mapping[int, str],
) -> list[dict[str, Any]]:
    index = community.index
    held = {
        "words" if wanted.terms is community.words else "tags": _held(community, wanted, authors)
        for wanted in found.query
    }
    lifts = np.vstack([wanted.terms.lifts(wanted.numbers) for wanted in found.query])
    weights = np.concatenate([wanted.weights for wanted in found.query])
    best = _best_documents(community, found, authors)
    shares = np.zeros((len(authors), len(community.shares)))
    np.add.at(shares, best[0], community.shares.T[best[1]])
    documents = _grouped(len(authors), *best)
    sizes, results = community.n_documents[authors].tolist(), []
    for place, topics in enumerate(_topics(shares, lifts, weights)):
        results.append(
            {
                "n_documents": sizes[place],
                "documents": [
                    {"row": row, "id": index.ids[row], "title": index.titles[row]}
                    for row in documents[place]
                ],
                "topics": [
                    {"topic": k, "name": topic_names.get(k), "share": s, "words": topic_words[k]}
                    for k, s in topics
                ],
                **{kind: held[kind][place] if kind in held else [] for kind in ("words", "tags")},
            }
        )
    return results


def _best_documents(community: Community, found: Match, authors: NDArray[Any]) -> tuple[Any, Any]:
    """Places in `authors`, and their rows that match best. Each has one, even if none matches."""
    places, rows, _ = cells_of(community.works, authors)
    rows = rows[np.lexsort((-found.documents[rows], places))]
    ranks = np.arange(len(rows)) - places.searchsorted(places)
    shown = (ranks == 0) | ((ranks < _MOST_DOCUMENTS) & (found.documents[rows] > 0))
    return places[shown], rows[shown]


def _grouped(n_groups: int, groups: NDArray[Any], values: NDArray[Any]) -> list[list[int]]:
    found: list[list[int]] = [[] for _ in range(n_groups)]
    for group, value in zip(groups.tolist(), values.tolist(), strict=True):
        found[group].append(value)
    return found


def _held(community: Community, wanted: Wanted, authors: NDArray[Any]) -> list[list[str]]:
    """For each author, the terms of the query that their documents have, weightiest first."""
    places, rows, _ = cells_of(community.works, authors)
    matrix, weights = wanted.terms.weights, np.zeros((len(authors), len(wanted.numbers)))
    for column, term in enumerate(wanted.numbers.tolist()):
        cells = slice(matrix.indptr[term], matrix.indptr[term + 1])
        own = np.zeros(matrix.shape[1], dtype=np.float32)
        own[matrix.indices[cells]] = matrix.data[cells]
        weights[:, column] = np.bincount(places, own[rows], len(authors))
    names = [wanted.terms.names[number] for number in wanted.numbers]
    return [[names[n] for n, weight in row if weight > 0] for row in _largest(weights, _MOST_TERMS)]


def _topics(shares: Any, lifts: Any, weights: Any) -> list[list[tuple[int, float]]]:
    """For each row of shares: the topics that would emit the query, and the share of it for each.

    A topic counts for a term only if it favours the term.
    """
    per_lift = weights / weights.sum() / (shares @ lifts.T + 1e-30)
    emitted = shares * (per_lift @ (lifts * (lifts > 1)))
    return [
        [(k, round(share, 3)) for k, share in row if share >= _LEAST_TOPIC_SHARE]
        for row in _largest(emitted, _MOST_TOPICS)
    ]


def _largest(table: NDArray[Any], most: int) -> list[Iterable[tuple[int, float]]]:
    """For each row, the columns and values of its largest cells."""
    columns = np.argsort(-table, kind="stable")[:, :most]
    values = np.take_along_axis(table, columns, axis=1)
    return list(map(zip, columns.tolist(), values.tolist()))
