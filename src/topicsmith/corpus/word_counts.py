"""How often each word is used, in a form that adds up over the parts of a corpus."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.corpus.words import Pieces
from topicsmith.deferred import pl


@dataclass(frozen=True, eq=False)
class WordCounts:
    words: pl.Series  # sorted
    tokens: Offsets
    documents: Offsets  # that hold each word
    n_documents: int  # that hold any

    @classmethod
    def of(cls, tokens: Tokens) -> WordCounts:
        return cls(tokens.vocabulary, *tokens.frequencies(), int(np.count_nonzero(tokens.lengths)))

    @classmethod
    def of_pieces(cls, pieces: Pieces) -> WordCounts:
        """Without the documents."""
        frequency = pieces.frequencies().to_numpy()
        return cls(pieces.words.vocabulary, frequency, np.zeros_like(frequency), 0)

    @classmethod
    def uncounted(cls, tokens: Tokens) -> WordCounts:
        """Only which words there are."""
        zeros = np.zeros(len(tokens.vocabulary), dtype=np.int64)
        return cls(tokens.vocabulary, zeros, zeros, 0)

    def tfidf(self) -> NDArray[np.float64]:
        return np.asarray(self.tokens * np.log((1 + self.n_documents) / (1 + self.documents)))

    def __add__(self, other: WordCounts) -> WordCounts:
        both = self._table().merge_sorted(other._table(), "word")
        firsts = both["word"].ne_missing(both["word"].shift()).arg_true().to_numpy()
        tokens, documents = (np.add.reduceat(both[n].to_numpy(), firsts) for n in both.columns[1:])
        n_documents = self.n_documents + other.n_documents
        return WordCounts(both["word"].gather(firsts), tokens, documents, n_documents)

    def _table(self) -> pl.DataFrame:
        return pl.DataFrame(
            {"word": self.words, "tokens": self.tokens, "documents": self.documents}
        )
