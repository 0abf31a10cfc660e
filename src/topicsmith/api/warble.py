"""`topicsmith.Warble`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl

from topicsmith.api.base import seed_from
from topicsmith.api.elsewhere import cluster_of
from topicsmith.api.events import EventDetector
from topicsmith.aside import aside
from topicsmith.corpus.corpus import Corpus
from topicsmith.errors import one_of, real_number, whole_number
from topicsmith.events.arrays import HOUR, Floats
from topicsmith.events.found import Found
from topicsmith.events.posts import Posts
from topicsmith.events.warble.fitting import Variant, fit_warble
from topicsmith.events.warble.mixture import Priors
from topicsmith.events.warble.search import Settings
from topicsmith.events.warble.topics import SharedTopics
from topicsmith.notes import note

_TOPICS = ("own", "joint", "fixed")


@dataclass(eq=False, repr=False, kw_only=True)
class Warble(EventDetector):
    """Events as Gaussians in space and time with their own words, over a learnt background
    (Capdevila 2019, ch. 5). It finds how many there are.

    The other parameters are those of `EventDetector`.

    Parameters
    ----------
    typical_metres, typical_hours : float
        Weak priors: the width and the duration of an event, each as two standard deviations.
    min_users : int
        The fewest people who make an event.
    min_strength : float
        The least evidence for an event, in nats.
    max_events : int or None
        Keep only this many, the strongest.
    n_init : int
        Searches to make; the one with the highest bound is kept.
    topics : "own", "joint" or "fixed"
        Each event has a topic of its own; or, as in the thesis, a mix of `n_topics` shared topics,
        which are learnt with the events, or beforehand by LDA on posts pooled by keyword.
    background : bool
        False puts one more Gaussian in the background's place. With fixed topics, that is the
        model of McInerney and Blei (2014).

    Attributes
    ----------
    trace_ : polars.DataFrame
        The `bound` on the evidence after each `step` of the final ascent.
    topic_word_, vocabulary_
        The shared topics, if there are any: topics x words, and the words.
    """

    typical_metres: float = 100.0
    typical_hours: float = 1.0
    min_users: int = 3
    min_strength: float = 8.0
    max_events: int | None = None
    n_init: int = 1
    topics: str = "own"
    n_topics: int = 30
    background: bool = True

    def check(self) -> None:
        super().check()
        self._settings()
        one_of("topics", self.topics, _TOPICS)
        whole_number("n_topics", self.n_topics, 1)
        whole_number("n_init", self.n_init, 1)
        if self.max_events is not None:
            whole_number("max_events (--max-events)", self.max_events, 1)

    def fit(self, posts: Any, y: Any = None, *, history: Any = None, client: Any = None) -> Self:
        """Find the events in a `Corpus` or a frame. `history` is earlier posts, to learn from.

        With a Dask `client`, one worker does the whole search, with the same result.
        """
        corpus, timed = self._read(posts, history)
        with self._job(posts=(corpus, timed)), cluster_of(client, self.n_jobs) as cluster:
            topics = self._first_topics(corpus)
            variant = Variant(self.max_events, self.background, topics, self.topics == "joint")
            settings, rest = self._settings(), (variant, self.n_init, seed_from(self.random_state))
            if cluster is None:
                found, bounds, self.topic_word_ = aside(len(timed), _search, settings, *rest, timed)
            else:
                note(
                    "WARBLE learns what is usual from all the days at once, so one worker runs it."
                )
                search = partial(_search, replace(settings, n_jobs=cluster.threads_each(1)), *rest)
                [(found, bounds, self.topic_word_)] = cluster.map(search, [timed])
        self.trace_ = pl.DataFrame({"bound": bounds}).with_row_index("step", 1)
        self.vocabulary_ = corpus.vocabulary
        return self._adopt(corpus, timed, found)

    def _settings(self) -> Settings:
        priors = Priors(
            real_number("typical_metres", self.typical_metres, 1, 1e7) / 2,
            real_number("typical_hours", self.typical_hours, 0.01, 1e4) * HOUR / 2,
        )
        min_users = whole_number("min_users (--min-users)", self.min_users, 1)
        min_strength = real_number("min_strength (--min-strength)", self.min_strength, 0)
        return Settings(priors, min_users, min_strength, self.n_jobs)

    def _first_topics(self, corpus: Corpus) -> Callable[[np.random.Generator], Floats] | None:
        if self.topics == "own" or not corpus.n_tokens:
            return None
        if self.topics == "fixed":
            fixed = self._fit_topics(corpus, self.n_topics, "keyword").topic_word_
            return lambda rng: fixed
        return lambda rng: rng.dirichlet(np.ones(corpus.shape[1]), self.n_topics)


def _search(
    settings: Settings, variant: Variant, n_starts: int, seed: int, posts: Posts
) -> tuple[Found, list[float], Floats | None]:
    """The events, the bound after each step, and any shared topics."""
    found, mixture = fit_warble(posts, settings, variant, n_starts, seed)
    topic_word = mixture.text.topic_word if isinstance(mixture.text, SharedTopics) else None
    return found, mixture.bounds, topic_word
