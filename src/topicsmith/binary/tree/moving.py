"""Moving words to better latents, once the whole tree can judge: a step of structural EM."""

import numpy as np
from numpy.typing import NDArray

from topicsmith.binary.presence import summed
from topicsmith.binary.tree.inference import Tree
from topicsmith.binary.words import xlogy
from topicsmith.corpus.tokens import Ids, Tokens
from topicsmith.engine.priors import Floats

_LEAST_GAIN = 1.0  # nats over the corpus
_LEAST_CHILDREN = 2


def move_words(tree: Tree, present: Tokens, near: Ids, n_jobs: int | None) -> tuple[Ids, Floats]:
    """New parents for every node, and expected counts to go with them.

    A word may go to the latent of one of the words `near` it, or to the one above that. It takes
    the one that leaves it the least entropy, so the likelihood cannot fall (Friedman 1997).
    """
    n_latents, n_words = tree.n_latents, len(near)
    homes = tree.parents[n_latents:]
    options = np.column_stack([homes, homes[near]])
    options = np.hstack([options, np.where(options < tree.n_top, options, tree.parents[options])])
    width = options.shape[1]

    def infer(block: Tokens) -> tuple[Floats, Floats]:
        beliefs = tree.infer(block, Tokens(options[block.ids].ravel(), block.starts * width))
        cells = block.ids[:, None].astype(np.int64) * width + np.arange(width)
        return beliefs.visited, np.bincount(
            cells.ravel(), beliefs.posteriors[:, 1], options.size
        ).astype(float)

    visited, both = summed(infer, present, n_jobs)
    counts, both = tree.expected_counts(visited, len(present)), both.reshape(options.shape)
    latent_only = counts[:, :, 1].sum(axis=1)[options] - both
    word_only = present.word_counts(n_words)[:, None] - both
    neither = len(present) - latent_only - word_only - both
    # The latent's state x the word's x words x options.
    tables = np.maximum([[neither, word_only], [latent_only, both]], 0)
    margins = tables.sum(axis=1)
    entropies = xlogy(margins, margins).sum(axis=0) - xlogy(tables, tables).sum(axis=(0, 1))
    gains = entropies[:, 0] - entropies.min(axis=1)
    chosen = np.where(_may_leave(tree, gains), entropies.argmin(axis=1), 0)
    counts[n_latents:] = tables[:, :, np.arange(n_words), chosen].transpose(2, 0, 1)
    return np.append(tree.parents[:n_latents], options[np.arange(n_words), chosen]), counts


def _may_leave(tree: Tree, gains: Floats) -> NDArray[np.bool_]:
    """Those that gain enough, except the ones that a latent needs in order to have children."""
    homes = tree.parents[tree.n_latents :]
    order, ranks = np.lexsort((gains, homes)), np.empty(len(homes), dtype=np.int64)
    ranks[order] = np.arange(len(homes)) - np.searchsorted(homes[order], homes[order])
    others = np.bincount(tree.parents[tree.n_top : tree.n_latents], minlength=tree.n_latents)
    return np.asarray((gains >= _LEAST_GAIN) & (ranks + others[homes] >= _LEAST_CHILDREN))
