"""The words that a model knows, and the rules that find them in text."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.tokenizer import Tokenizer
from topicsmith.corpus.tokens import Offsets, refuse_long_documents
from topicsmith.deferred import pl
from topicsmith.errors import DataError
from topicsmith.storage.checked import count, strings


@dataclass(frozen=True, eq=False)
class Lexicon:
    words: list[str]
    tokenizer: Tokenizer
    n_documents: int  # in training
    document_frequency: Offsets  # how many of those held each word

    @classmethod
    def of(cls, corpus: Corpus) -> Lexicon:
        """The words of a training corpus, numbered as in `corpus.tokens`."""
        require_words(corpus)
        return cls(corpus.vocabulary, corpus.tokenizer, len(corpus), corpus.tokens.frequencies()[1])

    @cached_property
    def spellings(self) -> pl.Series:
        return pl.Series(self.words, dtype=pl.String)

    def pack(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        header = {
            "words": self.words,
            "tokenizer": self.tokenizer.to_json(),
            "n_documents": self.n_documents,
        }
        return header, {"document_frequency": self.document_frequency}

    @classmethod
    def unpack(cls, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Lexicon:
        """Raises KeyError, TypeError or ValueError if the parts do not fit together."""
        words = strings("the vocabulary", header["words"])
        n_documents = count("n_documents", header["n_documents"])
        frequency = arrays["document_frequency"].astype(np.int64).reshape(len(words))
        if frequency.min(initial=0) < 0 or not 0 < frequency.max(initial=0) <= n_documents:
            raise ValueError("the document frequencies are impossible")
        return cls(words, Tokenizer.from_json(header["tokenizer"]), n_documents, frequency)


def require_words(corpus: Corpus) -> None:
    if len(corpus) == 0:
        raise DataError("The corpus is empty: it has no documents.")
    if corpus.n_tokens == 0:
        cause = "pruning removed them all" if len(corpus.unpruned.ids) else "every text is empty"
        raise DataError(f"The corpus has no words to learn from: {cause}.")
    refuse_long_documents(corpus.unpruned.starts)
