"""A machine's parameters, and what is exact given a document."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from topicsmith.binary.presence import holds
from topicsmith.corpus.tokens import Ids, Offsets, Tokens
from topicsmith.engine.priors import Floats
from topicsmith.engine.special import log_expit
from topicsmith.numerics.declare import kernel
from topicsmith.numerics.span import row, span

LARGEST_WEIGHT = 30.0  # keeps products of a few exponentials in range

_CELLS_PER_STEP = 2**18


@dataclass(frozen=True, eq=False)
class Machine:
    """log p(v, h) = b.v + v.W h + s c.h - log Z(s), for binary units h.

    Over sets, v is binary and s = 1. Over counts, s is the number of tokens, and p is the
    probability of one order of them.
    """

    weights: Floats  # W, words x units
    word_bias: Floats  # b
    unit_bias: Floats  # c
    counts: bool

    def scales(self, tokens: Tokens) -> Floats:
        """Each document's s."""
        return tokens.lengths.astype(np.float64) if self.counts else np.ones(len(tokens))

    def inputs(self, tokens: Tokens) -> Floats:
        """Documents x units: the log odds of being on."""
        found = sum_by_document(tokens, self.weights)
        return np.asarray(found + self.scales(tokens)[:, None] * self.unit_bias)

    def posteriors(self, tokens: Tokens) -> Floats:
        return np.asarray(np.exp(log_expit(self.inputs(tokens))))

    def log_unnormalised(self, tokens: Tokens) -> Floats:
        """log p(v) + log Z(s)."""
        biases = sum_by_document(tokens, self.word_bias[:, None])[:, 0]
        return np.asarray(biases + np.logaddexp(0, self.inputs(tokens)).sum(axis=1))

    def log_odds(self, present: Tokens, asked: Tokens) -> Floats:
        """Of each asked word given the rest of its set. Z cancels, so this is exact."""
        inputs, found = self.inputs(present), self.word_bias[asked.ids]
        questions = asked.ids, asked.starts, holds(present, asked)
        off, on = np.exp(log_expit(-inputs)), np.exp(log_expit(inputs))
        _add_units(off, on, self._factors, *questions, found)
        return found

    def log_gains(self, tokens: Tokens) -> Floats:
        """Over counts, for each distinct word of each document: what one token of it adds to
        `log_unnormalised` of the other words."""
        counts, inputs = tokens.counts(), self.inputs(tokens)
        docs = np.repeat(np.arange(len(tokens)), np.diff(counts.indptr))
        found, step = self.word_bias[counts.indices], _CELLS_PER_STEP // len(self.unit_bias) + 1
        for cells in (slice(first, first + step) for first in range(0, len(docs), step)):
            own = self.weights[counts.indices[cells]] + self.unit_bias
            rest = inputs[docs[cells]] - counts.data[cells, None] * own
            found[cells] += (np.logaddexp(0, rest + own) - np.logaddexp(0, rest)).sum(axis=1)
        return np.asarray(found)

    def log_rarest(self) -> float:
        """A bound below the log odds of any word in a set, or the log-probability of any token."""
        least = float((self.word_bias + np.minimum(self.weights, 0).sum(axis=1)).min())
        most = self.word_bias + np.maximum(self.weights, 0).sum(axis=1)
        return least - float(np.logaddexp.reduce(most)) if self.counts else least

    def flipped(self, units: NDArray[np.bool_]) -> "Machine":
        """The same distribution of documents, with on and off swapped in these units."""
        sign = np.where(units, -1.0, 1.0)
        word_bias = self.word_bias + self.weights[:, units].sum(axis=1)
        return Machine(self.weights * sign, word_bias, self.unit_bias * sign, self.counts)

    @cached_property
    def _factors(self) -> Floats:
        return np.exp(self.weights)


def sum_by_document(tokens: Tokens, by_word: Floats) -> Floats:
    """Documents x columns: the sum of the rows of each one's tokens."""
    sums = np.zeros((len(tokens), by_word.shape[1]))
    _add_rows(tokens.ids, tokens.starts, np.ascontiguousarray(by_word), sums, False)
    return sums


def sum_by_word(tokens: Tokens, by_document: Floats) -> Floats:
    """Words x columns: the sum of the rows of the documents of each one's tokens."""
    sums = np.zeros((len(tokens.vocabulary), by_document.shape[1]))
    _add_rows(tokens.ids, tokens.starts, by_document, sums, True)
    return sums


@kernel
def _add_rows(words: Ids, starts: Offsets, table: Floats, sums: Floats, by_word: bool) -> None:
    width = table.shape[1]
    for doc in range(len(starts) - 1):
        for i in range(starts[doc], starts[doc + 1]):
            given = row(span(table), doc if by_word else words[i], width)
            total = row(span(sums), words[i] if by_word else doc, width)
            for j in range(width):
                total[j] += given[j]


@kernel
def _add_units(
    off: Floats,
    on: Floats,
    factors: Floats,
    words: Ids,
    starts: Offsets,
    is_present: NDArray[np.bool_],
    log_odds: Floats,
) -> None:
    """Adding word w multiplies the likelihood by prod_j E exp(W_wj h_j); removing it, with -W."""
    for doc in range(len(off)):
        for i in range(starts[doc], starts[doc + 1]):
            total, product = 0.0, 1.0
            for j in range(off.shape[1]):
                factor = factors[words[i], j]
                product *= off[doc, j] + on[doc, j] * (1 / factor if is_present[i] else factor)
                if not 1e-100 < product < 1e100:
                    total, product = total + math.log(product), 1.0
            total += math.log(product)
            log_odds[i] += -total if is_present[i] else total
