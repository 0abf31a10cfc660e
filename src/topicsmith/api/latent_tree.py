"""`topicsmith.LatentTree`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import polars as pl

from topicsmith.api.base import Arrays
from topicsmith.api.binary import BinaryModel, refuse_large_result
from topicsmith.api.branches import tree_branches
from topicsmith.api.display import TopicTable
from topicsmith.api.inputs import as_list
from topicsmith.api.latent import LatentModel
from topicsmith.api.naming import topic_number
from topicsmith.binary.tree import hierarchy
from topicsmith.binary.tree.em import fit_tree
from topicsmith.binary.tree.inference import Tree
from topicsmith.binary.tree.islands import MAX_ISLAND
from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.deferred import special
from topicsmith.engine.priors import Floats
from topicsmith.errors import one_of, whole_number
from topicsmith.report.topics import Topics


@dataclass(eq=False, repr=False, kw_only=True)
class LatentTree(LatentModel, BinaryModel):
    """A hierarchy of topics over the words present, by hierarchical latent tree analysis.

    Parameters
    ----------
    n_topics : int
        Topics at the top level; fewer if the words form fewer groups. The data decide the rest.
    max_island : int
        The most words or topics that are tested as one group, from 2 to 32.
    inference : "auto", "batch" or "stepwise"
        The kind of EM. "auto" is stepwise from 100,000 documents.
    n_sweeps : int or None
        Passes of EM over the corpus. None stops on convergence.
    """

    max_island: int = 15
    inference: str = "auto"

    def check(self) -> None:
        super().check()
        whole_number("max_island", self.max_island, 2, MAX_ISLAND)
        one_of("inference", self.inference, ("auto", "batch", "stepwise"))

    def hierarchy(
        self, n_words: int = 10, *, topic: int | str | None = None, depth: int | None = None
    ) -> pl.DataFrame:
        """`topics` for every level, with `level` and `parent`. Each is followed by those under it.

        Parameters
        ----------
        topic : int, str or None
            Only this topic, by number or name, and those under it.
        depth : int or None
            How many generations to list; 2 is the top ones and their children.
        """
        tree, n_words = self._tree, whole_number("n_words (--top)", n_words, 1)
        depth = None if depth is None else whole_number("depth (--depth)", depth, 1)
        tops = range(tree.n_top) if topic is None else [self._number(topic)]
        words = hierarchy.topic_words(tree, tree.n_latents, n_words)
        parent = pl.Series(tree.parents[: tree.n_latents], dtype=pl.Int64)
        table = self._table(hierarchy.sizes(tree), words).with_columns(
            level=hierarchy.levels(tree), parent=pl.when(pl.col("topic") >= tree.n_top).then(parent)
        )
        return TopicTable(self._named(table[hierarchy.outline(tree, tops, depth)]))

    def transform(self, documents: Any, topics: Iterable[int | str] | None = None) -> Floats:
        """Documents x topics: the probability that each is on.

        `topics` are numbers or names from `hierarchy`; by default, those of the top level.
        """
        if topics is None:
            return super().transform(documents)
        tree, known = self._tree, self._known(self._new_corpus(documents))
        wanted = [self._number(topic) for topic in as_list(topics)]
        refuse_large_result(len(known), len(wanted), "topics")
        return self._by_block(lambda block: tree.posteriors(block, wanted), known, "Labelling")

    @property
    def _tree(self) -> Tree:
        return cast(Tree, self._parameters[0])

    def _describe(self, shown: Topics) -> None:
        shown.hierarchy = tree_branches(self.hierarchy(5), shown.remarks)
        shown.hierarchy_key = "Each percentage is a share of all documents."

    def _number(self, topic: object) -> int:
        return topic_number(topic, self._names, self._tree.n_latents)

    def _train(self, tokens: Tokens, rng: np.random.Generator) -> tuple[Tree, int]:
        sizes = int(self.n_topics), int(self.max_island)
        return fit_tree(tokens, *sizes, self.inference, self.n_sweeps, rng, self.n_jobs)

    def _restore(self, arrays: Arrays, n_words: int) -> Tree:
        return Tree.from_arrays(arrays, n_words)

    def _posteriors(self, tokens: Tokens) -> Floats:
        return self._tree.posteriors(tokens, range(self._tree.n_top))

    def _count_topics(self) -> int:
        return self._tree.n_top

    def _topic_table(self, n_words: int) -> pl.DataFrame:
        tree = self._tree
        return self._table(hierarchy.sizes(tree), hierarchy.topic_words(tree, tree.n_top, n_words))

    def _log_likelihoods(self, tokens: Tokens) -> Floats:
        return self._tree.infer(tokens).log_likelihoods

    def _log_odds(self, present: Tokens, asked: Tokens) -> Floats:
        return self._tree.log_odds(present, asked)

    def _log_rarest(self, lengths: Offsets) -> float:
        return float(special.logit(self._tree.on[self._tree.n_latents :].min()))
