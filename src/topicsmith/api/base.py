"""What every model of text has: a seed, threads, a vocabulary, and a file."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from topicsmith.api.estimator import Estimator
from topicsmith.api.inputs import new_corpus
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.tokenizer import Tokenizer
from topicsmith.corpus.tokens import Ids, Tokens, numbering
from topicsmith.deferred import pl
from topicsmith.errors import DataError, TopicsmithError, whole_number
from topicsmith.storage.archive import write_archive
from topicsmith.storage.checkpoint import remembered

Header = dict[str, Any]
Arrays = dict[str, NDArray[Any]]


@dataclass(eq=False, repr=False, kw_only=True)
class TextModel(Estimator, ABC):
    """A model that is fitted to documents. A subclass hands what it has learnt to `_adopt`.

    Parameters
    ----------
    random_state : int or None
        The seed. The same seed gives the same model on any number of threads.
    n_jobs : int
        Threads; -1 uses every processor.
    """

    random_state: int | None = 0
    n_jobs: int | None = -1

    @abstractmethod
    def check(self) -> None:
        """Raise what `fit` would about the parameters, without needing documents."""

    @abstractmethod
    def fit(self, documents: Any, y: Any = None) -> Self:
        """Learn from a `Corpus`, texts, token lists, a frame or a matrix of counts."""

    @property
    @abstractmethod
    def vocabulary_(self) -> list[str]: ...

    @property
    @abstractmethod
    def tokenizer_(self) -> Tokenizer: ...

    @abstractmethod
    def _pack(self) -> tuple[Header, Arrays]:
        """What was learnt, as JSON and plain arrays."""

    @abstractmethod
    def _unpack(self, header: Header, arrays: Arrays) -> Self:
        """Adopt what `_pack` gave. Raises KeyError, TypeError or ValueError if it is damaged."""

    def _check_for_cluster(self) -> None:
        raise TopicsmithError(
            f"{type(self).__name__} cannot be fitted on a cluster, which needs a "
            "Dirichlet-categorical script, PFA or BPFA. Fit it on one machine."
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model for `topicsmith.load`. A file is replaced whole or not at all."""
        header, arrays = self._pack()
        # The nearest class that `load` knows, should a user have subclassed it.
        kind = next(c for c in type(self).__mro__ if c.__module__.startswith("topicsmith."))
        described = {"class": kind.__name__, "parameters": self._fitted_with}
        write_archive(Path(path).expanduser(), described | header | self._remarks(), arrays)

    def _remarks(self) -> Header:
        """What the user has added to the fit, for the file's header."""
        return {}

    def _restore_remarks(self, header: Header) -> Self:
        return self

    def _adopt(self, learnt: Any) -> Self:
        self._fitted, self._fitted_with = learnt, _plain(self.get_params())
        for outdated in "_word_numbers", "_spellings":
            vars(self).pop(outdated, None)
        return self

    def _without_documents(self, with_overview: bool) -> Self:
        """A copy to send to workers, which need at most an overview of the training documents."""
        return copy(self)

    def _new_corpus(self, documents: Any) -> Corpus:
        return new_corpus(documents, self.tokenizer_, self.vocabulary_)

    @cached_property
    def _word_numbers(self) -> dict[str, int]:
        return numbering(self.vocabulary_)

    @cached_property
    def _spellings(self) -> pl.Series:
        return pl.Series(self.vocabulary_, dtype=pl.String)

    def _numbers(self, corpus: Corpus) -> Ids:
        """For each word of the corpus, its place in `vocabulary_`, or -1."""
        return corpus.unpruned.lookup(self._word_numbers)

    def _known(self, corpus: Corpus, needed: bool = False) -> Tokens:
        """The tokens that the model knows, with its vocabulary."""
        known = corpus.unpruned.renumber(self._numbers(corpus), self._spellings)
        if needed and not len(known.ids):
            raise DataError("None of these documents has a word that the model knows.")
        return known


def row_table(corpus: Corpus, columns: Mapping[str, Any]) -> pl.DataFrame:
    """A row for each document: its `row`, its `id` if it has one, and these columns."""
    ids = {"id": corpus.columns["id"]} if "id" in corpus.columns else {}
    return pl.DataFrame({"row": np.arange(len(corpus)), **ids, **columns})


def seed_from(random_state: object, name: str = "random_state (--seed)") -> int:
    if random_state is None:  # a resumed fit must go on with the seed that it drew
        random_state = remembered("seed", lambda: np.random.SeedSequence().entropy, int)
    return whole_number(name, random_state, 0)


def _plain(value: Any) -> Any:
    """`value` in the types that JSON has."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(item) for item in value]
    return np.asarray(value).tolist()
