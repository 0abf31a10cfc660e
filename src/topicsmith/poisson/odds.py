"""The odds that a word is present under BPFA, given all the other words of its document.

They are averaged over particles that have absorbed those words (sequential Monte Carlo). Equation
9.22 of Capdevila (2019) plugs in the mean rates instead, which can nearly double a probability.

Each present word needs particles that have not seen it. Halving the document again and again, and
absorbing the other half each time, gives all n such populations in n log n steps.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from topicsmith.corpus.tokens import Ids, Tokens
from topicsmith.errors import TopicsmithError
from topicsmith.likelihood.scores import Floats, document_keys
from topicsmith.poisson.particles import LARGEST_RATE, absorb, mean_odds

_WORK = 2**13  # particles x words of a document
_FEWEST_PARTICLES, _MOST_PARTICLES = 64, 2048


class WordOdds:
    def __init__(self, phi: Floats, r: Floats, p: Floats) -> None:
        gains = -np.log1p(-np.multiply(phi.T, p, order="C"))
        self._model = r, gains, gains @ r
        if self._model[2].max() > LARGEST_RATE:
            raise TopicsmithError(
                f"Under these r and p some word occurs over {LARGEST_RATE:.0f} times in every "
                "document, which is too often to predict words by."
            )

    def log_odds(self, present: Tokens, asked: Tokens, seed: int) -> Floats:
        """For each word of `asked`, given the other words that its document has in `present`."""
        odds = np.empty(len(asked.ids))
        for doc, key in enumerate(document_keys(present, seed).tolist()):
            words = present.ids[present.starts[doc] : present.starts[doc + 1]]
            words = words[self._model[2][words] > 0]  # what no topic can emit tells nothing
            own = slice(asked.starts[doc], asked.starts[doc + 1])
            odds[own] = _Document(self._model, words, key).odds(asked.ids[own])
        with np.errstate(divide="ignore"):
            return np.log(odds)


class _Document:
    """Place j leaves out word j. The place after the last word leaves out none."""

    def __init__(self, model: tuple[Floats, Floats, Floats], words: Ids, key: int) -> None:
        self._model, self._words, self._key = model, words, key
        n_topics = len(model[0])
        n_particles = min(max(_WORK // max(len(words), 1), _FEWEST_PARTICLES), _MOST_PARTICLES)
        self._weights = np.empty(n_particles)
        self._room = np.zeros((2, n_topics)), np.zeros((4, n_topics), np.int64)
        # A population for each depth of halving. Only the start of each is ever touched.
        n_depths = len(words).bit_length() + 2
        self._stack = np.empty((n_depths, n_particles * (1 + 2 * n_topics)), np.int32)
        self._stack[0, :n_particles] = 0

    def odds(self, asked: Ids) -> Floats:
        n_words = len(self._words)
        places = np.searchsorted(self._words, asked)
        places[np.append(self._words, -1)[places] != asked] = n_words
        wanted, found = np.bincount(places, minlength=n_words + 1).tolist(), np.empty(len(asked))
        for place, population in self._populations(wanted, 0, n_words + 1, self._stack[0], 1):
            own = places == place
            found[own] = mean_odds(asked[own], population, self._model, self._weights)
        return found

    def _populations(
        self, wanted: list[int], low: int, high: int, outside: Any, depth: int
    ) -> Iterator[tuple[int, Any]]:
        """One for each wanted place from `low` to `high`. `outside` has all the other words."""
        if high - low == 1:
            yield low, outside
            return
        halves = slice(low, (low + high) // 2), slice((low + high) // 2, high)
        for own, other in halves, halves[::-1]:
            if any(wanted[own]):
                words, turns = self._words[other], self._stack[depth : depth + 2]
                absorb(words, self._key, outside, turns, self._model, self._weights, self._room)
                population = turns[0] if len(words) else outside
                yield from self._populations(wanted, own.start, own.stop, population, depth + 1)
