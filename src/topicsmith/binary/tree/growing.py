"""A tree's structure: islands of words, islands of their latents, and bridges across the top."""

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from topicsmith.binary.presence import transposed
from topicsmith.binary.tree.inference import Tree
from topicsmith.binary.tree.islands import Island, find_islands
from topicsmith.binary.tree.partners import Partners
from topicsmith.binary.words import xlogy
from topicsmith.corpus.tokens import Ids, Offsets, Tokens, offsets
from topicsmith.engine.priors import Floats


def grow_tree(partners: Partners, n_top: int, max_island: int, n_jobs: int | None) -> Tree:
    """A tree with at most `n_top` latents at its top level, and parameters to start EM from."""
    n_words, present = len(partners.free), partners.present
    # While growing, the words are the first nodes and each latent follows its children.
    parents, on = np.full(2 * n_words + 1, -1, dtype=np.int32), np.empty((2 * n_words + 1, 2))
    level, n_nodes = np.arange(n_words), n_words
    while n_nodes == n_words or len(level) > n_top:
        if n_nodes > n_words:
            partners = Partners(present, len(level), n_jobs)
        islands = _cover(partners, max_island, 0 if n_nodes == n_words else n_top)
        for latent, island in enumerate(islands, n_nodes):
            parents[level[island.members]], on[level[island.members]] = latent, island.on
        left = np.flatnonzero(parents[level] < 0)
        rising = partners.holders.take(left)
        columns = Tokens(
            np.concatenate([rising.ids, *(island.holders for island in islands)]),
            offsets(np.append(rising.lengths, [len(island.holders) for island in islands])),
        )
        level = np.append(level[left], n_nodes + np.arange(len(islands)))
        present, n_nodes = transposed(columns, len(present)), n_nodes + len(islands)
    order, above, on[level] = _bridges(present, len(level))
    parents[level[order[1:]]] = level[above[order[1:]]]
    return _numbered(parents[:n_nodes], on, level[order], n_words)


def _cover(partners: Partners, max_island: int, n_wanted: int) -> list[Island]:
    """Islands that leave `n_wanted` variables, or as few as one level can.

    A variable whose partners were all taken joins its closest one's island. Those that depend on
    nothing make an island of their own, if there is no other way.
    """
    islands = find_islands(partners, max_island, n_wanted)
    home = {member: number for number, x in enumerate(islands) for member in x.members}
    free = np.flatnonzero(partners.free)
    free = free[np.argsort(-partners.closeness[free], kind="stable")]
    excess = len(islands) + len(free) - n_wanted
    guests: list[list[int]] = [[] for _ in islands]
    strays = []
    for variable in free.tolist():
        if excess > 0 and (number := home.get(int(partners.closest[variable, 0]))) is not None:
            guests[number].append(variable)
            home[variable], excess = number, excess - 1
        else:
            strays.append(variable)
    if strays and excess > 0 and (n_wanted == 0 or not islands):
        islands.append(Island([], np.empty((0, 2)), np.zeros(0, np.int32)))
        guests.append(strays[-excess - 1 :])
    # EM's first step relates a guest to its latent.
    share = (partners.holders.lengths[:, None] + [0.5, 0.5]) / (len(partners.present) + 1)
    return [
        Island(x.members + more, np.concatenate([x.on, share[more]]), x.holders)
        for x, more in zip(islands, guests, strict=True)
    ]


def _bridges(present: Tokens, n_top: int) -> tuple[Ids, Ids, Floats]:
    """The spanning tree of most mutual information: an order from its root, parents, tables."""
    matrix, n_docs = present.matrix(n_top), len(present)
    both = (matrix.T @ matrix).toarray()
    alone = both.diagonal()
    cells = both, alone[:, None] - both, alone - both, n_docs - alone[:, None] - alone + both
    margins = xlogy(alone, alone) + xlogy(n_docs - alone, n_docs - alone)
    gains = sum(xlogy(cell, cell) for cell in cells) - margins[:, None] - margins
    spanning = minimum_spanning_tree(np.triu(gains.max() + 1 - gains, 1))
    order, above = breadth_first_order(spanning, int(alone.argmax()), directed=False)
    above[order[0]] = order[0]
    shared = both[np.arange(n_top), above]
    hits, totals = [alone - shared, shared], [n_docs - alone[above], alone[above]]
    on = (np.column_stack(hits) + 0.5) / (np.column_stack(totals) + 1)
    on[order[0]] = (alone[order[0]] + 0.5) / (n_docs + 1)
    return order, above, on


def _numbered(parents: Ids, on: Floats, top: Offsets, n_words: int) -> Tree:
    """The top level first, then each level below it, then the words."""
    children: dict[int, list[int]] = {}
    for latent in np.setdiff1d(np.arange(n_words, len(parents)), top).tolist():
        children.setdefault(int(parents[latent]), []).append(latent)
    order = top.tolist()
    for latent in order:  # grows as it is read
        order.extend(children.get(latent, ()))
    nodes = np.append(order, np.arange(n_words))
    numbers = np.append(np.argsort(nodes), -1).astype(np.int32)
    return Tree(numbers[parents[nodes]], on[nodes], len(order), len(top))
