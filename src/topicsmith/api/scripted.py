"""Fitting, updating and simulating a model that is a script.

Whatever fits or simulates is imported when called, so that a loaded model starts sooner.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from topicsmith.api.base import Arrays, Header, seed_from
from topicsmith.api.elsewhere import cluster_of, shard_count, some_of, training_source
from topicsmith.api.experts import ExpertSearch
from topicsmith.api.given import GivenFit
from topicsmith.api.inputs import with_new_words
from topicsmith.api.seeds import read_seeds
from topicsmith.api.simulation import Simulation, simulation
from topicsmith.corpus.corpus import Corpus
from topicsmith.deferred import pl
from topicsmith.engine.fitted import MOST_KEPT_TOKENS
from topicsmith.engine.priors import Floats, check_fixed
from topicsmith.engine.trace import METHODS
from topicsmith.engine.workers import thread_count
from topicsmith.errors import TopicsmithError, one_of, real_number, whole_number
from topicsmith.notes import note
from topicsmith.script.authors import author_column
from topicsmith.script.network import Network
from topicsmith.script.shapes import check_named_sizes

if TYPE_CHECKING:
    from topicsmith.cluster.reading import Spread
    from topicsmith.engine.problem import Settings


@dataclass(eq=False, repr=False, kw_only=True)
class ScriptedModel(ExpertSearch):
    """A topic model compiled from a script.

    Parameters
    ----------
    inference : "auto", "gibbs", "cvb0" or "vb"
        How to fit. "auto" searches for good topics, then finishes with CVB0 or Gibbs sampling.
    n_sweeps : int or None
        Passes over the corpus, after any search. None stops on convergence.
    pool : str or None
        Learn from short texts joined by "hashtag", "keyword" or a column such as "user". Results
        are still for each text.
    seed_words : list of lists, dict of lists, or None
        Words that the first topics should be about. A dict's keys name those topics.
    memory_gb : float
        What variational inference may keep about tokens. Past that, Gibbs sampling is used.
    strategy : "auto", "dense", "sparse", "eliminate", "cluster", "enumerate" or "independent"
        Overrides the planner in the loops where that sampler applies.
    """

    inference: str = "auto"
    n_sweeps: int | None = None
    pool: str | None = None
    seed_words: Any = None
    memory_gb: float = 1.0
    strategy: str = "auto"

    @abstractmethod
    def _specification(
        self, corpus: Corpus | None
    ) -> tuple[Network, Mapping[str, Any], Mapping[str, Any]]:
        """The network, its sizes, and its priors; for this corpus, if there is one yet."""

    def _prepared(self, corpus: Corpus) -> Corpus:
        """The corpus with its columns named as the script names them."""
        return corpus

    def check(self) -> None:
        """Raise what `fit` would about the script and parameters, without needing documents."""
        self._settings()

    def _settings(self, corpus: Corpus | None = None) -> tuple[Network, Settings]:
        """Where the number of topics is "auto", these have the least that would do."""
        from topicsmith.engine.fitting import check_settings
        from topicsmith.engine.problem import Settings

        network, sizes, priors = self._specification(corpus)
        one_of("inference", self.inference, METHODS)
        if not isinstance(self.pool, str | None):
            raise TopicsmithError(
                f"pool is hashtag, keyword or a column's name; not {self.pool!r}."
            )
        memory_gb = real_number("memory_gb (--memory)", self.memory_gb, 0)
        thread_count(self.n_jobs, 1)
        seeds, n_sweeps = read_seeds(self.seed_words)[0], self.n_sweeps
        if _is_auto(sizes):
            sizes = {**sizes, "n_topics": max(1, len(seeds))}
        settings = Settings(
            check_named_sizes(network, sizes),
            check_fixed(network, priors),
            None if n_sweeps is None else whole_number("n_sweeps (--sweeps)", n_sweeps, 1),
            seed_from(self.random_state),
            self.n_jobs,
            self.strategy,
            self.inference,
            int(memory_gb * 2**30),
            self.pool,
            seeds,
        )
        check_settings(network, settings)
        return network, settings

    def fit(
        self, documents: Any, y: Any = None, *, client: Any = None, n_shards: int | None = None
    ) -> Self:
        """Learn from a `Corpus`, texts, token lists, a frame or a matrix of counts.

        If the script has a response, `y` gives its values in place of the corpus's column.

        Parameters
        ----------
        client : dask.distributed.Client, an address, "local" or None
            Fit on this cluster. `documents` may then be a path or `Files`, for its workers to read.
        n_shards : int or None
            The model depends on this and the seed, never on the workers. None follows the size.
        """
        from topicsmith.engine import fitting

        responses, n_shards = self._settings()[0].responses, shard_count(n_shards, client)
        if client is not None:
            self._check_for_cluster()
        with cluster_of(client, self.n_jobs) as cluster:
            source = self._placed(training_source(documents, cluster))
            corpus = some_of(source).with_columns({r.column: y for r in responses[:1]})
            corpus = self._prepared(corpus)
            network, settings = self._settings(corpus)
            curve = None
            if _is_auto(self._specification(corpus)[1]):
                from topicsmith.api.topic_count import choose_topics

                n_topics, curve = choose_topics(self, corpus, settings.sizes["n_topics"])
                settings = replace(settings, sizes={**settings.sizes, "n_topics": n_topics})
            source = corpus if isinstance(source, Corpus) else source
            with self._job(documents=source, n_shards=cluster and (n_shards or "auto")):
                if cluster is None:
                    fitted = fitting.fit(network, corpus, settings)
                else:
                    from topicsmith.cluster.fitting import fit

                    prepared = type(self)(**self.get_params())._prepared  # without an earlier fit
                    fitted = fit(cluster, n_shards, network, source, prepared, settings)
        self._adopt(fitted)._index_experts(corpus)
        self._curve = curve
        return self.name_topics(read_seeds(self.seed_words)[1])

    def _check_for_cluster(self) -> None:
        from topicsmith.cluster.solving import refuse_unless_sharded

        refuse_unless_sharded(type(self).__name__, *self._settings())

    def _placed(self, source: Corpus | Spread) -> Corpus | Spread:
        """Pools span shards, and the search for experts holds every document's words."""
        if isinstance(source, Corpus):
            return source
        if self.pool is not None:
            note("Pools join documents from all the files, so their tokens come to this machine.")
            return source.gathered()
        if author_column(self._settings()[0]) is None:
            return source
        if source.n_tokens <= MOST_KEPT_TOKENS:
            return source.gathered()
        note(f"Past {MOST_KEPT_TOKENS:,} tokens, a cluster's model keeps no index of experts.")
        return source

    def partial_fit(self, documents: Any, y: Any = None) -> Self:
        """Learn from more documents, which may bring new words. The first call is `fit`.

        Topics keep their numbers, names and priors, and earlier documents are not revisited.
        """
        from topicsmith.engine import fitting

        if not self.__sklearn_is_fitted__():
            return self.fit(documents, y)
        if isinstance(self._fit, GivenFit):
            raise TopicsmithError("A model made from parameters has no counts to add to.")
        corpus = with_new_words(self._new_corpus(documents), self.tokenizer_, self.vocabulary_)
        network, settings = self._settings(corpus)
        sizes = {name: self._fit.estimates.shapes.sizes.get(name, 0) for name in network.size_names}
        capped = any(node.capped for node in network.nodes.values())
        chosen = capped or _is_auto(self._specification(corpus)[1])  # by the fit, not the user
        resized = sizes != settings.sizes and not chosen
        if resized or network.source.text != self._fit.encoding.network.source.text:
            raise TopicsmithError("The script or its sizes have changed since the fit. Fit afresh.")
        names, known = self._names, self._fit.estimates
        earlier = self.vocabulary_, known.priors, known.counts, known.fitted
        with self._job(documents=corpus, earlier_model=earlier):
            self._adopt(fitting.update(self._fit, corpus, replace(settings, sizes=sizes)))
        return self.name_topics(names)._index_experts(corpus, extend=True)

    def fit_transform(self, documents: Any, y: Any = None) -> Floats:
        return self.fit(documents, y).doc_topic_

    def simulate(
        self,
        n_docs: int,
        length: int | Sequence[int] | None = None,
        *,
        n_words: int | None = None,
        n_entries: Mapping[str, int] | None = None,
        entries_per_doc: Mapping[str, int | Sequence[int]] | None = None,
        random_state: int | None = 0,
    ) -> Simulation:
        """Draw a corpus, with every column that the script reads, and the truth behind it.

        A fitted model uses what it learnt. Any other draws its nodes from their priors.

        Parameters
        ----------
        length : int, or one for each document
            Words in a document; 50 by default. Under a loop over pairs a document is one pair.
        n_words : int
            The size of the vocabulary, if the model is not fitted; 500 by default.
        n_entries : dict
            By column, if the model is not fitted: how many authors, tags or classes there are.
        entries_per_doc : dict
            By column: how many authors or tags a document has, or how many links on average.
        random_state : int or None
            The seed of this draw. None takes a fresh one.
        """
        from topicsmith.engine.simulation.interpreter import Run
        from topicsmith.engine.simulation.request import check_request
        from topicsmith.engine.simulation.world import fitted_world, prior_world

        rng = np.random.default_rng(seed_from(random_state, "random_state"))
        amounts = n_docs, length, n_words, entries_per_doc, n_entries
        if self.__sklearn_is_fitted__():
            request = check_request(self._fit.encoding.network, *amounts)
            world = fitted_world(self._fit, request)
        else:
            network, settings = self._settings()
            request = check_request(network, *amounts)
            world = prior_world(network, settings.sizes, settings.fixed_priors, request, rng)
        return simulation(Run(world, request, rng))

    @property
    def topic_curve_(self) -> pl.DataFrame:
        """After a fit with `n_topics="auto"`: the held-out likelihood of each number tried."""
        if (curve := getattr(self, "_curve", None)) is None:
            raise AttributeError(
                'Only a fit with n_topics="auto" has topic_curve_; it is not saved.'
            )
        return cast(pl.DataFrame, curve)

    def _pack(self) -> tuple[Header, Arrays]:
        header, arrays = super()._pack()
        if "script" in self._fitted_with:  # its text, never a path of this machine
            self._fitted_with["script"] = header["script"]
        return header, arrays

    def _new_corpus(self, documents: Any) -> Corpus:
        return self._prepared(super()._new_corpus(documents))


def _is_auto(sizes: Mapping[str, Any]) -> bool:
    return isinstance(n_topics := sizes.get("n_topics"), str) and n_topics == "auto"
