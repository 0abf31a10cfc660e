"""The graph that greedy search found, as tables and as groups of words."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from topicsmith.binary.chordal.groups import word_groups
from topicsmith.binary.chordal.heap import CANDIDATE, Edges
from topicsmith.binary.chordal.structure import Arrays, Structure
from topicsmith.corpus.lexicon import Lexicon
from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.deferred import sparse
from topicsmith.likelihood.scores import Floats

_SAVED = ("low", "high", "gain", "n_both")


@dataclass(frozen=True, eq=False)
class WordGraph:
    lexicon: Lexicon
    edges_by_graph: list[Edges]  # tables show the first; groups draw on all
    structure: Structure  # of the first

    def edge_table(self) -> pl.DataFrame:
        spellings, edges = self.lexicon.spellings, self.edges_by_graph[0]
        return pl.DataFrame(
            {
                "source": spellings.gather(edges["low"].copy()),
                "target": spellings.gather(edges["high"].copy()),
                "gain": edges["gain"].copy(),
                "n_documents": edges["n_both"].astype(np.int64),
                "lift": self._lift(edges),
            }
        )

    def node_table(self) -> pl.DataFrame:
        words, frequency = self.lexicon.spellings, self.lexicon.document_frequency
        return pl.DataFrame(
            {"id": words, "label": words, "n_documents": frequency, "topic": self._groups}
        )

    def clique_table(self) -> pl.DataFrame:
        cliques = sorted(self.structure.cliques(), key=len, reverse=True)
        words = [[self.lexicon.words[word] for word in clique] for clique in cliques]
        return pl.DataFrame(
            {"clique": range(len(words)), "n_words": list(map(len, words)), "words": words}
        )

    def topic_table(self, n_words: int) -> pl.DataFrame:
        ranked = np.lexsort((-self.lexicon.document_frequency, self._groups))
        members = np.split(ranked, np.cumsum(np.bincount(self._groups))[:-1])
        words = [[self.lexicon.words[word] for word in group[:n_words]] for group in members]
        return pl.DataFrame({"topic": range(len(words)), "size": self._sizes, "words": words})

    def topic_shares(self, tokens: Tokens) -> Floats:
        """Documents x groups: the share of its tokens in each, or their sizes if it has none."""
        n_groups, lengths = len(self._sizes), tokens.lengths[:, None]
        cells = (tokens.keys() >> 32) * n_groups + self._groups[tokens.ids]
        counts = np.bincount(cells, minlength=len(tokens) * n_groups).reshape(-1, n_groups)
        return np.where(lengths > 0, counts / np.maximum(lengths, 1), self._sizes)

    def _lift(self, edges: Edges) -> Floats:
        """Documents with both words, over those expected if the two were independent."""
        frequency = self.lexicon.document_frequency
        expected = frequency[edges["low"]] * frequency[edges["high"]] / self.lexicon.n_documents
        return np.asarray(edges["n_both"] / expected)

    @cached_property
    def _groups(self) -> Offsets:
        edges = np.concatenate(self.edges_by_graph)
        attracting, n_words = edges[self._lift(edges) > 1], len(self.lexicon.words)
        ends = attracting["low"], attracting["high"]
        links = sparse.csr_array((attracting["gain"], ends), (n_words, n_words))
        return word_groups(links + links.T, self.lexicon.document_frequency)

    @cached_property
    def _sizes(self) -> Floats:
        frequency = self.lexicon.document_frequency
        return np.asarray(np.bincount(self._groups, frequency) / frequency.sum())


def pack_edges(edges: Edges) -> Arrays:
    return {name: edges[name] for name in _SAVED}


def unpack_edges(arrays: Arrays, structure: Structure) -> Edges:
    edges = np.zeros(len(structure.children), CANDIDATE)
    for name in _SAVED:
        edges[name] = arrays[name].reshape(len(edges))
    ends = np.sort([structure.children, structure.parents.ids], axis=0)
    expected = np.sort(ends[0] << 32 | ends[1])
    if not np.array_equal(np.sort(edges["low"].astype(np.int64) << 32 | edges["high"]), expected):
        raise ValueError("the edges are not those of the graph")
    if not ((edges["gain"] > 0) & (edges["gain"] < 2**40)).all():
        raise ValueError("an edge has an impossible gain")
    return edges
