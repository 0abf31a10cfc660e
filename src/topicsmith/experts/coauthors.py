"""Who has written with whom."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.deferred import pl, sparse
from topicsmith.errors import DataError
from topicsmith.experts.community import Community

MAX_PAIRS = 20_000_000


def with_coauthors(community: Community, authors: list[int]) -> NDArray[Any]:
    """These authors, and everyone who shares a document with one of them."""
    rows = np.concatenate([*map(community.documents_of, authors)])
    return np.unique(community.authorship[rows].indices)


def coauthor_table(community: Community, author: int | None) -> pl.DataFrame:
    """One author's co-authors, or else every pair once. Those with most documents come first."""
    works = community.works.matrix()
    if author is None:
        sizes = community.n_authors.astype(np.int64)
        if (n_pairs := int(sizes @ (sizes - 1)) // 2) > MAX_PAIRS:
            raise DataError(
                f"The documents hold {n_pairs:,} pairs of co-authors, over the limit of "
                f"{MAX_PAIRS:,}. Ask for those of one author."
            )
        shared = sparse.triu(works @ community.authorship, 1, "coo")
        first = shared.row
    else:
        shared = (works[[author]] @ community.authorship).tocoo()
        first = np.full(shared.nnz, author)
    names = pl.Series(community.names, dtype=pl.String)
    pairs = pl.DataFrame(
        {
            "author": names.gather(first),
            "coauthor": names.gather(shared.col),
            "n_documents": shared.data.astype(np.int64),
        }
    )
    return pairs.filter(first != shared.col).sort(-pl.col("n_documents"), "author", "coauthor")


def coauthor_graph(community: Community) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Nodes and edges, as `write_graphml` takes them."""
    nodes = {
        "id": pl.Series(community.names, dtype=pl.String),
        "n_documents": community.n_documents,
        "topic": community.author_topics.argmax(axis=1),
    }
    roles = {"author": "source", "coauthor": "target", "n_documents": "weight"}
    return pl.DataFrame(nodes), coauthor_table(community, None).rename(roles)
