"""Models in which words depend on each other directly, along the edges of a chordal graph."""

import math
import os
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from threading import Event
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from topicsmith.api.base import Arrays, Header, seed_from
from topicsmith.api.binary import BagModel, BinaryModel
from topicsmith.api.topic_report import Reporting
from topicsmith.binary.chordal import averaging
from topicsmith.binary.chordal.criteria import CRITERIA, criterion_for
from topicsmith.binary.chordal.graph import WordGraph, pack_edges, unpack_edges
from topicsmith.binary.chordal.rates import Rates
from topicsmith.binary.chordal.smoothing import SMOOTHINGS, Smoothing
from topicsmith.binary.chordal.structure import MAX_CLIQUE_SIZE, Structure
from topicsmith.binary.chordal.tables import Tables
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.engine.special import log_expit
from topicsmith.errors import (
    one_of,
    real_number,
    whole_number,
)
from topicsmith.likelihood.scores import Floats
from topicsmith.report.page import View
from topicsmith.report.words import words_view
from topicsmith.storage.graphml import write_graphml

MAX_GRAPHS = 1_000
MAX_SAMPLES = 10_000_000


@dataclass(eq=False, repr=False, kw_only=True)
class GraphModel(Reporting, BagModel):
    """A model that stands on chordal graphs, learnt from which words occur together.

    Parameters
    ----------
    criterion : "qnml", "bic" or "smt"
        When an edge is worth adding. qNML predicts best; SMT adds only significant edges.
    max_clique_size : int
        The most words that may all be linked to each other: 2 gives trees, and 1 no edges.
    n_graphs : int
        How many graphs to average. The first is learnt from the documents, and is the one that
        `edges_` shows; the others are learnt from resamples, and improve prediction.
    """

    criterion: str = "qnml"
    max_clique_size: int = 10
    n_graphs: int = 8

    _network_class: ClassVar[Any]

    @abstractmethod
    def _estimate(self, tokens: Tokens, structure: Structure, stop: Event) -> Any:
        """A `_network_class` on one graph. Once `stop` is set, the result is not wanted."""

    def check(self) -> None:
        """Raise what `fit` would about the parameters, without needing documents."""
        super().check()
        one_of("criterion", self.criterion, CRITERIA)
        whole_number("max_clique_size", self.max_clique_size, 1, MAX_CLIQUE_SIZE)
        whole_number("n_graphs", self.n_graphs, 1, MAX_GRAPHS)

    @property
    def edges_(self) -> pl.DataFrame:
        """`source`, `target`, `gain`, `n_documents` and `lift`, in the order they were added."""
        return self._graph.edge_table()

    @property
    def cliques_(self) -> pl.DataFrame:
        """The maximal cliques, largest first: `clique`, `n_words` and `words`."""
        return self._graph.clique_table()

    def save_graph(self, path: str | os.PathLike[str]) -> None:
        """Write every word and edge as GraphML."""
        write_graphml(self._graph.node_table(), self.edges_, Path(path).expanduser())

    def transform(self, documents: Any) -> Floats:
        """Documents x topics: the share of its known words that belong to each."""
        return self._graph.topic_shares(self._observed(self._known(self._new_corpus(documents))))

    def sample(self, n_docs: int, random_state: int | None = 0) -> Corpus:
        """Draw documents from the model."""
        whole_number("n_docs", n_docs, 1, MAX_SAMPLES)
        rng = np.random.default_rng(seed_from(random_state, "random_state"))
        return Corpus.from_counts(averaging.sample(self._networks, n_docs, rng), self.vocabulary_)

    def _learn(self, tokens: Tokens) -> Any:
        size = min(self.max_clique_size, len(tokens.vocabulary))
        return averaging.learn_networks(
            tokens.counts(),
            criterion_for(self.criterion, len(tokens), size),
            partial(self._estimate, tokens),
            self.n_graphs,
            seed_from(self.random_state),
            self.n_jobs,
        )

    def _adopt(self, learnt: Any) -> Self:
        vars(self).pop("_graph", None)
        return super()._adopt(learnt)

    @cached_property
    def _graph(self) -> WordGraph:
        return WordGraph(self._lexicon, self._parameters[0], self._networks[0].structure)

    @property
    def _networks(self) -> Any:
        return self._parameters[1]

    def _topic_table(self, n_words: int) -> pl.DataFrame:
        return self._graph.topic_table(n_words)

    def _graph_view(self) -> View:
        return words_view(self._graph.node_table(), self.edges_, self.cliques_)

    def _views(self, of_topics: View, with_texts: bool) -> list[View]:
        return [self._graph_view(), of_topics]

    def _log_likelihoods(self, tokens: Tokens) -> Floats:
        return averaging.mixed([network.log_likelihoods(tokens) for network in self._networks])

    def _log_rarest(self, lengths: Offsets) -> float:
        # The odds of a word that no training document held, as the default smoothing has them.
        return math.log(0.5 / (self._lexicon.n_documents + 0.5))

    def _pack_parameters(self) -> tuple[Header, Arrays]:
        arrays: dict[str, Any] = {}
        for number, (edges, network) in enumerate(zip(*self._parameters, strict=True)):
            own = {**pack_edges(edges), **network.structure.pack(), **network.pack()}
            arrays |= {f"graph{number}/{name}": array for name, array in own.items()}
        return {}, arrays

    def _unpack_parameters(self, header: Header, arrays: Arrays, n_words: int) -> Any:
        parts: dict[str, Arrays] = {}
        for path, array in arrays.items():
            key, _, name = path.partition("/")
            parts.setdefault(key, {})[name] = array
        edges, networks = [], []
        for own in (parts[f"graph{number}"] for number in range(self.n_graphs)):
            structure = Structure.unpack(own, n_words)
            edges.append(unpack_edges(own, structure))
            networks.append(self._network_class.unpack(structure, own))
        return edges, networks


@dataclass(eq=False, repr=False, kw_only=True)
class Chordal(GraphModel, BinaryModel):
    """Which words are present, each depending on its neighbours in a chordal graph.

    Parameters
    ----------
    smoothing : "backoff", "bayes" or "markov"
        Back-off to fewer parents, or m-estimates of each word given its parents, or of each clique.
    m : float
        The imagined documents of an m-estimate.
    n0 : float
        For back-off: how many documents a setting of the parents needs to be half trusted.
    """

    smoothing: str = "backoff"
    m: float = 1.0
    n0: float = 5.0

    _network_class = Tables

    def check(self) -> None:
        """Raise what `fit` would about the parameters, without needing documents."""
        super().check()
        one_of("smoothing", self.smoothing, SMOOTHINGS)
        real_number("m", self.m, 1e-9, 1e9)
        real_number("n0", self.n0, 1e-9, 1e9)

    def _estimate(self, tokens: Tokens, structure: Structure, stop: Event) -> Tables:
        return Tables.fit(structure, tokens, Smoothing(self.smoothing, self.m, self.n0))

    def _log_odds(self, present: Tokens, asked: Tokens) -> Floats:
        return averaging.mixed_log_odds(x.with_and_without(present, asked) for x in self._networks)


@dataclass(eq=False, repr=False, kw_only=True)
class PoissonNetwork(GraphModel):
    """The counts of words, each a Poisson regression on its parents' in a chordal graph."""

    _network_class = Rates

    def _estimate(self, tokens: Tokens, structure: Structure, stop: Event) -> Rates:
        return Rates.fit(structure, tokens, stop)

    def _log_chances(self, corpus: Corpus, known: Tokens, mean_length: float) -> Floats:
        """That each word occurs once rather than never, given the other counts."""

        def log_odds(block: Tokens) -> Floats:
            return averaging.mixed_log_odds(x.with_and_without(block) for x in self._networks)

        return np.asarray(log_expit(self._by_block(log_odds, known, "Predicting")))
