"""Coherence: how often a topic's words are found together in a reference corpus."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.aside import aside
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.read import read
from topicsmith.corpus.tokens import Offsets, Tokens, numbering, offsets
from topicsmith.errors import DataError, TopicsmithError, listing, one_of, whole_number
from topicsmith.forks import fork_safe
from topicsmith.metrics.word_lists import Topics, word_lists
from topicsmith.notes import note
from topicsmith.numerics.declare import kernel

Floats = NDArray[np.float64]

_EPSILON = 1e-12  # gensim's, added to the probability of a pair


@fork_safe
def coherence(
    topics: Topics,
    corpus: Corpus | Any,
    measure: str = "npmi",
    *,
    window: int | None = None,
    smoothing: float | None = None,
) -> Floats:
    """Each topic's mean score over its pairs of words. Higher is better.

    Parameters
    ----------
    corpus : Corpus, or what `topicsmith.read` takes
        Where words are counted. A pair with a word that it lacks gets the lowest score, as does a
        topic of fewer than two words.
    measure : "npmi" or "umass"
        log(p(a, b) / p(a) p(b)) / -log p(a, b), from -1 to 1; or log(p(a, b) / p(a)), where `a`
        is the word listed earlier.
    window : int or None
        Count sliding windows of this many tokens instead of documents.
    smoothing : float or None
        Added to each pair's count. None adds 1e-12 to its probability, as gensim does.
    """
    one_of("The coherence measure", measure, _MEASURES)
    if smoothing is not None and not (isinstance(smoothing, Real) and 0 < smoothing <= 1):
        raise TopicsmithError(f"smoothing must be above 0 and at most 1, not {smoothing!r}.")
    lists = word_lists(topics)
    tokens = (corpus if isinstance(corpus, Corpus) else read(corpus)).unpruned
    if not len(tokens.ids):
        raise DataError("Coherence needs documents with words in them, and these have none.")
    index = numbering(dict.fromkeys(word for row in lists for word in row))
    width = None if window is None else whole_number("window (--window)", window, 2)
    presence = _presence(tokens, index, width)
    if absent := [word for word, n in zip(index, np.diff(presence.bounds), strict=True) if not n]:
        note(f"Not in these documents, so given the lowest coherence: {listing(absent)}.")
    extra = _EPSILON if smoothing is None else smoothing / presence.n_windows
    lowest = -1.0 if measure == "npmi" else np.log(extra)
    scores = np.full(len(lists), lowest)
    for topic, row in enumerate(lists):
        if len(row) < 2:
            continue
        joint = presence.together(np.array([index[word] for word in row])) / presence.n_windows
        earlier, later = np.triu_indices(len(row), 1)
        a, b, both = joint.diagonal()[earlier], joint.diagonal()[later], joint[earlier, later]
        with np.errstate(divide="ignore", invalid="ignore"):
            scores[topic] = np.where(
                a * b > 0, _MEASURES[measure](a, b, both + extra), lowest
            ).mean()
    return scores


def _npmi(a: Floats, b: Floats, both: Floats) -> Floats:
    # Words that are everywhere give 0 / 0. They are never apart, which is what 1 means.
    return np.where(both < 1, np.clip(np.log(both / (a * b)) / -np.log(both), -1, 1), 1.0)


def _umass(a: Floats, b: Floats, both: Floats) -> Floats:
    return np.log(both / a)


_MEASURES = {"npmi": _npmi, "umass": _umass}


@dataclass(frozen=True)
class _Presence:
    """Word `w` is in windows `first[i]` to `last[i] - 1`, for `bounds[w] <= i < bounds[w + 1]`.

    Keeping runs of windows, not each one, makes the work independent of their width.
    """

    first: Offsets
    last: Offsets
    bounds: Offsets
    n_windows: int

    def together(self, words: Offsets) -> Floats:
        """Words x words: how many windows hold both."""
        shared = np.empty((len(words), len(words)))
        n_runs = int((self.bounds[words + 1] - self.bounds[words]).sum())
        aside(n_runs // 8, _overlaps, self.first, self.last, self.bounds, words, shared)
        return shared


@kernel
def _overlaps(first: Any, last: Any, bounds: Any, words: Any, shared: Any) -> None:
    """For each two words, walk along the runs of both."""
    for a in range(len(words)):
        for b in range(a + 1):
            i, j, n_windows = bounds[words[a]], bounds[words[b]], 0
            while i < bounds[words[a] + 1] and j < bounds[words[b] + 1]:
                n_windows += max(0, min(last[i], last[j]) - max(first[i], first[j]))
                i, j = i + (last[i] <= last[j]), j + (last[j] <= last[i])
            shared[a, b] = shared[b, a] = n_windows


def _presence(tokens: Tokens, index: dict[str, int], width: int | None) -> _Presence:
    """Where the words of `index` are. A document shorter than the width is one window."""
    lengths = tokens.lengths
    width = min(width or len(tokens.ids), len(tokens.ids))
    n_windows = np.maximum(lengths - width + 1, 1)
    words = tokens.lookup(index)[tokens.ids]
    places = np.flatnonzero(words >= 0)
    documents = np.repeat(np.arange(len(tokens)), np.diff(np.searchsorted(places, tokens.starts)))
    by_word = np.argsort(words[places].astype(np.min_scalar_type(len(index))), kind="stable")
    places, documents = places[by_word], documents[by_word]
    words, position = words[places], places - tokens.starts[documents]
    before = offsets(n_windows)[documents]
    first = before + np.maximum(position - width + 1, 0)
    last = before + np.minimum(position + 1, n_windows[documents])
    opens = np.ones(len(words), dtype=np.bool_)
    opens[1:] = (words[1:] != words[:-1]) | (first[1:] > last[:-1])
    bounds = offsets(np.bincount(words[opens], minlength=len(index)))
    return _Presence(first[opens], last[np.roll(opens, -1)], bounds, int(n_windows.sum()))
