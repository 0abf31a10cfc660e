"""What models of a bag of words share if their topics are each either on or off."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import polars as pl

from topicsmith.api.base import Arrays, Header, seed_from
from topicsmith.api.binary import BagModel
from topicsmith.api.topic_report import Reporting
from topicsmith.aside import aside
from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.engine.priors import Floats
from topicsmith.errors import TopicsmithError, whole_number

MAX_TOPICS = 2_000
MAX_WEIGHTS = 2**25  # topics x words


@dataclass(eq=False, repr=False)
class LatentModel(Reporting, BagModel):
    """Its `_parameters` are what `_train` gave: the model proper, and the sweeps that it took."""

    n_topics: int = 20
    _: KW_ONLY
    n_sweeps: int | None = None

    @abstractmethod
    def _train(self, tokens: Tokens, rng: np.random.Generator) -> tuple[Any, int]: ...

    @abstractmethod
    def _restore(self, arrays: Arrays, n_words: int) -> Any: ...

    @abstractmethod
    def _posteriors(self, tokens: Tokens) -> Floats:
        """Documents x topics, for a block."""

    def check(self) -> None:
        super().check()
        whole_number("n_topics (--topics)", self.n_topics, 1, MAX_TOPICS)
        if self.n_sweeps is not None:
            whole_number("n_sweeps (--sweeps)", self.n_sweeps, 1)

    def transform(self, documents: Any) -> Floats:
        """Documents x topics: the probability that each is on."""
        known = self._known(self._new_corpus(documents))
        return self._by_block(self._posteriors, known, "Labelling")

    @property
    def n_sweeps_(self) -> int:
        return int(self._parameters[1])

    def _learn(self, tokens: Tokens) -> tuple[Any, int]:
        rng = np.random.default_rng(seed_from(self.random_state))
        return aside(len(tokens.ids), self._train, tokens, rng)

    def _pack_parameters(self) -> tuple[Header, Arrays]:
        return {"n_sweeps": self.n_sweeps_}, self._parameters[0].arrays()

    def _unpack_parameters(self, header: Header, arrays: Arrays, n_words: int) -> tuple[Any, int]:
        return self._restore(arrays, n_words), int(header["n_sweeps"])

    def _table(self, sizes: Floats, words: Sequence[Offsets]) -> pl.DataFrame:
        spelled = [[self.vocabulary_[word] for word in own] for own in words]
        return pl.DataFrame(
            {
                "topic": np.arange(len(words)),
                "size": sizes[: len(words)],
                "words": pl.Series(spelled, dtype=pl.List(pl.String)),
            }
        )

    def _refuse_large_table(self, tokens: Tokens) -> None:
        if self.n_topics * len(tokens.vocabulary) > MAX_WEIGHTS:
            raise TopicsmithError(
                f"{self.n_topics:,} topics by {len(tokens.vocabulary):,} words is over "
                f"{MAX_WEIGHTS:,} weights. Use fewer topics, or fewer words (--max-words)."
            )
