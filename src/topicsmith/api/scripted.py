"""What every model that is a script can do."""

import html
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsmith.api import results
from topicsmith.api.estimator import Estimator
from topicsmith.api.inputs import new_corpus, training_corpus
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.tokenizer import Tokenizer
from topicsmith.engine import fitted, saving
from topicsmith.engine.inference import USE
from topicsmith.engine.priors import Floats, check_fixed
from topicsmith.engine.simulation.interpreter import Run
from topicsmith.engine.simulation.request import check_request
from topicsmith.engine.simulation.world import fitted_world, prior_world
from topicsmith.engine.workers import thread_count
from topicsmith.errors import NotFittedError, TopicsmithError, whole_number
from topicsmith.script.network import Network
from topicsmith.script.shapes import check_named_sizes
from topicsmith.storage.archive import write_archive


@dataclass(eq=False, repr=False, kw_only=True)
class ScriptedModel(Estimator, ABC):
    """A topic model compiled from a script.

    Parameters
    ----------
    inference : "auto" or "gibbs"
        How to fit. Both mean collapsed Gibbs sampling.
    n_sweeps : int or None
        Passes over the corpus. None stops on convergence.
    strategy : "auto", "dense", "sparse", "eliminate", "cluster", "enumerate" or "independent"
        Overrides the planner in the loops where that sampler applies.
    random_state : int or None
        The seed. The same seed gives the same model on any number of threads.
    n_jobs : int
        Threads; -1 uses every processor.
    """

    inference: str = "auto"
    n_sweeps: int | None = None
    strategy: str = "auto"
    random_state: int | None = 0
    n_jobs: int | None = -1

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

    def _settings(self, corpus: Corpus | None = None) -> tuple[Network, fitted.Settings]:
        network, sizes, priors = self._specification(corpus)
        if self.inference not in ("auto", "gibbs"):
            raise TopicsmithError(f'inference is "auto" or "gibbs", not {self.inference!r}.')
        thread_count(self.n_jobs, 1)
        return network, fitted.Settings(
            check_named_sizes(network, sizes),
            check_fixed(network, priors),
            None
            if self.n_sweeps is None
            else whole_number("n_sweeps (--sweeps)", self.n_sweeps, 1),
            _seed("random_state (--seed)", self.random_state),
            self.n_jobs,
            self.strategy,
        )

    def fit(self, documents: Any, y: Any = None) -> Self:
        """Learn from a `Corpus`, texts, token lists, a frame or a matrix of counts.

        If the script has a response, `y` gives its values in place of the corpus's column.
        """
        responses = self._settings()[0].responses
        corpus = training_corpus(documents).with_columns({r.column: y for r in responses[:1]})
        corpus = self._prepared(corpus)
        network, settings = self._settings(corpus)
        return self._adopt(fitted.fit(network, corpus, settings))

    def fit_transform(self, documents: Any, y: Any = None) -> Floats:
        return self.fit(documents, y).doc_topic_

    def transform(self, documents: Any) -> Floats:
        """Topic shares, documents x topics. A row depends on its own document alone."""
        fold_in = self._fit.fold_in
        encoded = self._fit.encoding.encode(self._new_corpus(documents))
        return fold_in.shares(fold_in.expected(encoded, self.n_jobs)[USE])

    def label(self, documents: Any) -> pl.DataFrame:
        """Each document's largest topic and its share; both null if it has no known word."""
        return results.label_table(self._fit, self._new_corpus(documents), self.n_jobs)

    def predict(self, documents: Any) -> NDArray[Any]:
        """The number or class that the script's first response expects for each document."""
        return results.predictions(self._fit, self._new_corpus(documents), self.n_jobs)

    def simulate(
        self,
        n_docs: int,
        length: int | Sequence[int] | None = None,
        *,
        n_words: int | None = None,
        n_entries: Mapping[str, int] | None = None,
        entries_per_doc: Mapping[str, int | Sequence[int]] | None = None,
        random_state: int | None = 0,
    ) -> results.Simulation:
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
        rng = np.random.default_rng(_seed("random_state", random_state))
        amounts = n_docs, length, n_words, entries_per_doc, n_entries
        if self.__sklearn_is_fitted__():
            request = check_request(self._fit.encoding.network, *amounts)
            world = fitted_world(self._fit, request)
        else:
            network, settings = self._settings()
            request = check_request(network, *amounts)
            world = prior_world(network, settings.sizes, settings.fixed_priors, request, rng)
        return results.simulation(Run(world, request, rng))

    def topics(self, n_words: int = 10) -> pl.DataFrame:
        """Each topic's number, its `size` as a share of all tokens, and its likeliest `words`."""
        return results.topic_table(self._fit, whole_number("n_words (--top)", n_words, 1))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model for `topicsmith.load`. A file is replaced whole or not at all."""
        header, arrays = saving.pack(self._fit)
        described = {"class": self._saved_class, "parameters": self._fitted_with}
        write_archive(Path(path).expanduser(), described | header, arrays)

    @property
    def vocabulary_(self) -> list[str]:
        return self._fit.encoding.words[self._emitter]

    @property
    def topic_word_(self) -> Floats:
        """Topics x words; rows sum to one."""
        return self.parameters_[self._emitter]

    @property
    def doc_topic_(self) -> Floats:
        """Training documents x topics; rows sum to one."""
        if self._doc_topic is None:
            self._doc_topic: Floats | None = self._fit.fold_in.shares(
                self._fit.training.expected[USE]
            )
        return self._doc_topic

    @property
    def parameters_(self) -> Mapping[str, Floats]:
        """By node: components x outcomes, with rows that sum to one."""
        return self._fit.parameters

    @property
    def assignments_(self) -> Mapping[str, NDArray[np.int32]]:
        """By sampled variable: its value in the last sweep, for each token in input order."""
        return self._fit.training.assignments

    @property
    def priors_(self) -> Mapping[str, Floats]:
        """By name: a vector over hidden outcomes or one number, with a first axis if grouped."""
        return results.named_priors(self._fit.estimates)

    @property
    def coefficients_(self) -> Mapping[str, Mapping[str, NDArray[Any]]]:
        """By node, for those that are not Dirichlet: its fitted arrays, by name."""
        return self._fit.estimates.fitted

    @property
    def entries_(self) -> Mapping[str, list[str]]:
        """By column other than the text: its entries, in the order that numbers them."""
        return results.named_entries(self._fit.encoding)

    @property
    def trace_(self) -> pl.DataFrame:
        """The log joint probability of tokens and assignments, per token, by sweep."""
        return pl.DataFrame(
            {"sweep": self._fit.trace.sweeps, "log_joint": self._fit.trace.log_joint}
        )

    @property
    def n_sweeps_(self) -> int:
        return self._fit.trace.sweeps[-1]

    @property
    def tokenizer_(self) -> Tokenizer:
        return self._fit.encoding.tokenizer

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        return np.array([f"topic{k}" for k in range(len(self._fit.fold_in.topics))], dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def _repr_html_(self) -> str:
        title = f"<code>{html.escape(repr(self))}</code>"
        if not self.__sklearn_is_fitted__():
            return f"<p>{title}, not fitted</p>"
        rows = "".join(
            f"<tr><td>{topic}</td><td>{size:.1%}</td>"
            f'<td style="text-align:left">{html.escape(" ".join(words))}</td></tr>'
            for topic, size, words in self.topics().iter_rows()
        )
        return (
            f"<p>{title}</p><table><tr><th>topic</th><th>size</th><th>words</th></tr>{rows}</table>"
        )

    def _adopt(self, result: fitted.Fitted) -> Self:
        self._fitted, self._doc_topic = result, None
        self._fitted_with = _plain(self.get_params())
        if "script" in self._fitted_with:  # its text, never a path of this machine
            self._fitted_with["script"] = result.encoding.network.source.text
        return self

    @property
    def _saved_class(self) -> str:
        """The nearest class that `load` knows, should a user have subclassed it."""
        return next(
            c.__name__ for c in type(self).__mro__ if c.__module__.startswith("topicsmith.")
        )

    @property
    def _fit(self) -> fitted.Fitted:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        return self._fitted

    @property
    def _emitter(self) -> str:
        return self._fit.encoding.network.topic_node.name

    def _new_corpus(self, documents: Any) -> Corpus:
        return self._prepared(new_corpus(documents, self.tokenizer_, self.vocabulary_))


def _seed(name: str, random_state: object) -> int:
    seed = np.random.SeedSequence().entropy if random_state is None else random_state
    return whole_number(name, seed, 0)


def _plain(value: Any) -> Any:
    """`value` in the types that JSON has."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return np.asarray(value).tolist()
