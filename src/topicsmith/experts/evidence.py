"""Why an author was found: their best documents, and the topics and words that matched."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsmith.experts.community import Community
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
    results = []
    for place, author in enumerate(authors):
        rows = community.documents_of(author)
        best = rows[np.argsort(-found.documents[rows], kind="stable")[:_MOST_DOCUMENTS]]
        best = best[: max(np.count_nonzero(found.documents[best] > 0), 1)]
        topics = _topics(community.shares[:, best].sum(axis=1), lifts, weights)
        results.append(
            {
                "n_documents": len(rows),
                "documents": [
                    {"row": row, "id": index.ids[row], "title": index.titles[row]}
                    for row in best.tolist()
                ],
                "topics": [
                    {"topic": k, "name": topic_names.get(k), "share": s, "words": topic_words[k]}
                    for k, s in topics
                ],
                **{kind: held[kind][place] if kind in held else [] for kind in ("words", "tags")},
            }
        )
    return results


def _held(community: Community, wanted: Wanted, authors: NDArray[Any]) -> list[list[str]]:
    """For each author, the terms of the query that their documents have, weightiest first."""
    weights = (wanted.terms.weights[wanted.numbers] @ community.works[authors].T).toarray().T
    names = [wanted.terms.names[number] for number in wanted.numbers]
    return [
        [names[n] for n in np.argsort(-row, kind="stable")[:_MOST_TERMS] if row[n] > 0]
        for row in weights
    ]


def _topics(shares: NDArray[Any], lifts: NDArray[Any], weights: Any) -> list[tuple[int, float]]:
    """The topics that would emit the query from these documents, and the share of it for each.

    A topic counts for a term only if it favours the term.
    """
    joint = lifts * shares
    emitted = weights @ (joint * (lifts > 1) / (joint.sum(axis=1, keepdims=True) + 1e-30))
    emitted /= weights.sum()
    best = np.argsort(-emitted, kind="stable")[:_MOST_TOPICS].tolist()
    return [(k, round(float(emitted[k]), 3)) for k in best if emitted[k] >= _LEAST_TOPIC_SHARE]
