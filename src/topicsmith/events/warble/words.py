"""An event's words as a topic of its own, mixed with what is usual at each post's place."""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, gammaln

from topicsmith.corpus.tokens import offsets
from topicsmith.events.arrays import Floats, Ints, totals
from topicsmith.events.members import Members
from topicsmith.events.posts import Posts

_USUAL_PRIOR, _OWN_PRIOR = 1.0, 0.1
_MOST_OWN_WORDS = 40
_LEAST_USERS, _LEAST_EXCESS, _LEAST_GAIN = 1.2, 2.0, 3.0
_MOST_WORDS = 8  # a longer post's words share this weight


@dataclass(frozen=True, eq=False)
class Vocabularies:
    """The words that each event uses far more than is usual; in order of event, then word."""

    event: Ints
    word: Ints
    cost: Floats  # of naming each, in nats
    starts: Ints

    @classmethod
    def of(cls, members: Members, posts: Posts, usual: Floats) -> "Vocabularies":
        pair, position = members.words(posts)
        weights = (members.share * posts.weights[members.post])[pair]
        keys = members.event[pair] << 32 | posts.words.ids[position]
        keys, cell = np.unique(keys, return_inverse=True)
        event, count = keys >> 32, totals(cell, weights)
        chance = totals(cell, weights * usual[position]) / count
        expected = chance * totals(event, count)[event]
        # The first use is what brought the word up, so is no evidence.
        gain = (count - 1) * np.log(count / expected) - (count - expected)
        good = np.flatnonzero(
            (count > np.maximum(_LEAST_USERS, _LEAST_EXCESS * expected)) & (gain > _LEAST_GAIN)
        )
        good = good[np.lexsort((-gain[good], event[good]))]
        rank = np.arange(len(good)) - np.searchsorted(event[good], event[good])
        good = np.sort(good[rank < _MOST_OWN_WORDS])
        starts = offsets(np.bincount(event[good], minlength=members.n_events))
        return cls(event[good], keys[good] & 0xFFFFFFFF, -np.log(chance[good]), starts)

    def uses(self, pairs: Members, posts: Posts) -> tuple[Ints, Ints, Ints]:
        """Where a pair's post has a word of its event: the pair, the word's place here, and its
        place in `posts.words`."""
        pair, position = pairs.words(posts)
        keys = pairs.event[pair] << 32 | posts.words.ids[position]
        own_keys = np.append(self.event << 32 | self.word, np.iinfo(np.int64).max)
        slot = np.searchsorted(own_keys, keys)
        hits = np.flatnonzero(own_keys[slot] == keys)
        return pair[hits], slot[hits], position[hits]


class OwnWords:
    """Each word of an event's post is usual, or one of the event's own, under a Dirichlet prior.

    Scores are relative to the background's, whose words are all usual.
    """

    def __init__(self, pairs: Members, own: Vocabularies, posts: Posts, usual: Floats) -> None:
        self._pairs, self.own = pairs, own
        self._pair, self._slot, position = own.uses(pairs, posts)
        self._usual = usual[position]
        self._lengths = posts.words.lengths[pairs.post]
        self._tempering = _MOST_WORDS / np.maximum(self._lengths, _MOST_WORDS)
        self._is_own = np.ones(len(position))  # for each use of an own word, given its event

    def update(self, weights: Floats, background_weights: Floats) -> None:
        weights = weights * self._tempering
        self.counts = totals(self._slot, weights[self._pair] * self._is_own, len(self.own.word))
        self.n_words = self._pairs.total(weights * self._lengths)
        self.n_own = totals(self.own.event, self.counts, len(self.n_words))
        self._prior_total = _USUAL_PRIOR + _OWN_PRIOR * np.diff(self.own.starts)
        self._n_usual = np.maximum(self.n_words - self.n_own, 0)
        whole = digamma(self._prior_total + self.n_words)
        self._log_usual = digamma(_USUAL_PRIOR + self._n_usual) - whole
        self._log_own = digamma(_OWN_PRIOR + self.counts) - whole[self.own.event]

    def scores(self) -> tuple[Floats, Floats | float]:
        """Of each pair, and of each post in the background."""
        odds = np.exp(self._log_own - self._log_usual[self.own.event])[self._slot] / self._usual
        self._is_own = odds / (1 + odds)
        gains = totals(self._pair, np.log1p(odds), len(self._lengths))
        return self._tempering * (self._lengths * self._log_usual[self._pairs.event] + gains), 0.0

    def cautious_scores(self) -> Floats:
        """Log likelihood ratios that hold however a post's words depend on each other.

        They average the ratios of single words, and leave out one person's use of each.
        """
        whole = self._prior_total + self.n_words
        own = np.maximum(self.counts - 1, 0) / whole[self.own.event]
        gains = totals(self._pair, own[self._slot] / self._usual, len(self._lengths))
        usual = 1 - totals(self.own.event, own, len(whole))[self._pairs.event]
        return np.where(self._lengths, np.log(usual + gains / np.maximum(self._lengths, 1)), 0)

    def divergence(self) -> float:
        """KL(posterior || prior), and the cost of the vocabularies."""
        parts = (
            gammaln(self._prior_total + self.n_words) - gammaln(self._prior_total),
            gammaln(_USUAL_PRIOR) - gammaln(_USUAL_PRIOR + self._n_usual),
            gammaln(_OWN_PRIOR) - gammaln(_OWN_PRIOR + self.counts),
            self._n_usual * self._log_usual,
            self.counts * self._log_own,
            self.own.cost,
        )
        return float(sum(part.sum() for part in parts))
