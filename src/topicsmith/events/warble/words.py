"""An event's words as a topic of its own, mixed with what is usual at each post's place."""

from dataclasses import dataclass
from math import exp, lgamma, log

import numpy as np

from topicsmith.corpus.tokens import Ids, offsets
from topicsmith.engine.special import digamma_of
from topicsmith.events.arrays import Floats, Ints, Singles, order_by, totals
from topicsmith.events.members import Members
from topicsmith.events.posts import Posts
from topicsmith.numerics.declare import kernel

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
    def of(cls, members: Members, posts: Posts, usual: Singles) -> "Vocabularies":
        members, words = members[order_by(members.event)], posts.words
        weights, n_uses = members.share * posts.weights[members.post], members.n_words(posts)
        starts = np.searchsorted(members.event, np.arange(members.n_events + 1))
        keys, (gain, chance) = np.empty(n_uses + 1, np.int64), np.empty((2, n_uses))
        tallies = np.zeros((len(words.vocabulary), 2))
        uses = starts, members.post, weights, words.starts, words.ids, usual
        n_good = _overused(*uses, tallies, keys, gain, chance)
        event = keys[:n_good] >> 32
        good = np.lexsort((keys[:n_good], -gain[:n_good], event))
        good = good[np.arange(n_good) - np.searchsorted(event, event) < _MOST_OWN_WORDS]
        good = good[np.argsort(keys[good])]
        starts = offsets(np.bincount(event[good], minlength=members.n_events))
        return cls(event[good], keys[good] & 0xFFFFFFFF, -np.log(chance[good]), starts)

    def uses(self, pairs: Members, posts: Posts) -> tuple[Ints, Ints, Ints]:
        """Where a pair's post has a word of its event: the pair, the word's place here, and its
        place in `posts.words`."""
        words, found = posts.words, np.empty((3, pairs.n_words(posts) + 1), np.int64)
        own, slots = (self.starts, self.word), np.full(len(words.vocabulary), -1, np.int32)
        n_found = _find_uses(pairs.event, pairs.post, *own, words.starts, words.ids, slots, found)
        pair, slot, position = found[:, :n_found].copy()
        return pair, slot, position


class OwnWords:
    """Each word of an event's post is usual, or one of the event's own, under a Dirichlet prior.

    Scores are relative to the background's, whose words are all usual.
    """

    def __init__(self, pairs: Members, own: Vocabularies, posts: Posts, usual: Singles) -> None:
        self._pairs, self.own = pairs, own
        self._pair, self._slot, position = own.uses(pairs, posts)
        self._usual = usual[position]
        self._lengths = pairs.lengths(posts)
        self._tempering = _MOST_WORDS / np.maximum(self._lengths, _MOST_WORDS)
        self._is_own = np.ones(len(position))  # for each use of an own word, given its event
        self._prior_total = _USUAL_PRIOR + _OWN_PRIOR * np.diff(own.starts)

    def update(self, weights: Floats, outside: Floats) -> None:
        """Also works out the scores, and which uses are the events' own."""
        self.n_words, self.n_own, _ = by_event = np.zeros((3, self._pairs.n_events))
        self.counts, _ = by_word = np.zeros((2, len(self.own.word)))
        self._scores = np.empty(len(weights))
        pairs = self._pairs.event, weights, self._lengths, self._tempering, self._scores
        uses = self._pair, self._slot, self._usual, self._is_own
        own = self.own.event, self.own.cost
        self._divergence = _fit(*pairs, *uses, *own, self._prior_total, by_event, by_word)

    def scores(self) -> tuple[Floats, Floats | None]:
        return self._scores, None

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
        return self._divergence


@kernel
def _overused(
    bounds: Ints,
    post: Ints,
    weights: Floats,
    starts: Ints,
    words: Ids,
    usual: Singles,
    tallies: Floats,
    keys: Ints,
    gains: Floats,
    chances: Floats,
) -> int:
    """List (event, word) where the word gains enough, and its usual chance there; how many.

    An event's words wait in `keys` while `tallies` has their counts, and the same times the chance.
    """
    n_good = 0
    for k in range(len(bounds) - 1):
        first = last = n_good
        total = 0.0
        for p in range(bounds[k], bounds[k + 1]):
            for i in range(starts[post[p]], starts[post[p] + 1] if weights[p] > 0 else 0):
                keys[last] = word = words[i]
                last += tallies[word, 0] == 0
                tallies[word, 0] += weights[p]
                tallies[word, 1] += weights[p] * usual[i]
                total += weights[p]
        for n in range(first, last):
            word = keys[n]
            count, chance = tallies[word, 0], tallies[word, 1] / tallies[word, 0]
            tallies[word, 0] = tallies[word, 1] = 0
            if count > max(_LEAST_USERS, _LEAST_EXCESS * chance * total):
                # The first use is what brought the word up, so is no evidence.
                gain = (count - 1) * log(count / (chance * total)) - (count - chance * total)
                keys[n_good], gains[n_good], chances[n_good] = k << 32 | word, gain, chance
                n_good += gain > _LEAST_GAIN
    return n_good


@kernel
def _find_uses(
    event: Ints,
    post: Ints,
    own_starts: Ints,
    own_words: Ints,
    starts: Ints,
    words: Ids,
    slots: Ids,
    found: Ints,
) -> int:
    """`slots` has each word's place in the last vocabulary that held it."""
    n_found = 0
    for p in range(len(event)):
        first, last = own_starts[event[p]], own_starts[event[p] + 1]
        if p == 0 or event[p] != event[p - 1]:
            for slot in range(first, last):
                slots[own_words[slot]] = slot
        for i in range(starts[post[p]], starts[post[p] + 1]):
            slot = slots[words[i]]
            found[0, n_found], found[1, n_found], found[2, n_found] = p, slot, i
            n_found += (first <= slot) & (slot < last)
    return n_found


@kernel
def _fit(
    event: Ints,
    weights: Floats,
    lengths: Ints,
    tempering: Floats,
    scores: Floats,
    pair: Ints,
    slot: Ints,
    usual: Singles,
    is_own: Floats,
    owner: Ints,
    cost: Floats,
    prior_total: Floats,
    by_event: Floats,
    by_word: Floats,
) -> float:
    """Returns the divergence."""
    n_words, n_own, log_usual = by_event[0], by_event[1], by_event[2]
    counts, odds, divergence = by_word[0], by_word[1], 0.0
    for p in range(len(event)):
        n_words[event[p]] += weights[p] * tempering[p] * lengths[p]
    for u in range(len(pair)):
        counts[slot[u]] += weights[pair[u]] * tempering[pair[u]] * is_own[u]
    for s in range(len(owner)):
        n_own[owner[s]] += counts[s]
    for k in range(len(n_words)):
        n_usual, total = max(n_words[k] - n_own[k], 0.0), prior_total[k] + n_words[k]
        log_usual[k] = digamma_of(_USUAL_PRIOR + n_usual) - digamma_of(total)
        divergence += lgamma(total) - lgamma(prior_total[k]) + n_usual * log_usual[k]
        divergence += lgamma(_USUAL_PRIOR) - lgamma(_USUAL_PRIOR + n_usual)
    for s in range(len(owner)):
        k = owner[s]
        log_own = digamma_of(_OWN_PRIOR + counts[s]) - digamma_of(prior_total[k] + n_words[k])
        odds[s] = exp(log_own - log_usual[k])
        divergence += lgamma(_OWN_PRIOR) - lgamma(_OWN_PRIOR + counts[s])
        divergence += counts[s] * log_own + cost[s]
    for p in range(len(event)):
        scores[p] = tempering[p] * lengths[p] * log_usual[event[p]]
    for u in range(len(pair)):
        ratio = odds[slot[u]] / usual[u]
        is_own[u] = ratio / (1 + ratio)
        scores[pair[u]] += tempering[pair[u]] * log(1 + ratio)
    return divergence
