"""A whole fit: rounds of search, restarts, and the thesis's variants."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from topicsmith.errors import DataError, TopicsmithError
from topicsmith.events.arrays import Floats, totals
from topicsmith.events.background import Surroundings
from topicsmith.events.found import Found
from topicsmith.events.members import Extents, Members
from topicsmith.events.posts import Posts
from topicsmith.events.warble.bursts import BurstFinder
from topicsmith.events.warble.merging import regional_numbers
from topicsmith.events.warble.mixture import Mixture, Words
from topicsmith.events.warble.search import Search, Settings, likely, strongest, with_shares
from topicsmith.events.warble.topics import SharedTopics
from topicsmith.events.warble.words import OwnWords, Vocabularies
from topicsmith.notes import note, progress
from topicsmith.storage.checkpoint import remembered
from topicsmith.storage.trees import shaped

# Each round learns the background again, without the events found so far. The first are lenient:
# a stadium's matches make each other look usual, until they have all been set aside.
_SEVERITIES = (0.0, 0.5, 1.0)
_MOSTLY = 0.5  # an event is new unless this share of it was in events already
_TOPIC_STEPS = 20
_MOST_PAIRS = 5_000_000  # without a background, every post is paired with every event


@dataclass(frozen=True)
class Variant:
    n_events: int | None = None
    has_background: bool = True
    # Shared topics to start from, given a generator; or None for each event's own words.
    topics: Callable[[np.random.Generator], Floats] | None = None
    learns_topics: bool = True


def fit_warble(
    posts: Posts, settings: Settings, variant: Variant, n_starts: int, seed: int
) -> tuple[Found, Mixture[Any]]:
    """The events of the start with the highest bound, and its mixture."""
    surroundings, members, rng = Surroundings(posts), Members.none(), np.random.default_rng(seed)
    if surroundings.is_only_gatherings:
        note("The posts are from a few spots and hours, so nothing shows what is usual there.")
    elif posts.seconds[0] == posts.seconds[-1] and len(posts) >= settings.min_users:
        raise DataError(
            "Every post has the same time, so none can stand out in time. If the time of day is "
            "in another column, join the two, and name the result with --time."
        )
    settings = replace(settings, n_jobs=posts.threads(settings.n_jobs))
    finder = BurstFinder(surroundings, settings.n_jobs)
    with progress("Finding events", "rounds", len(_SEVERITIES) + n_starts) as advance:
        is_fruitful = True
        for severity in _SEVERITIES:
            search, known = Search(finder, members, settings), members
            # After a round that finds nothing new, a severer one need not look.
            step = search.extend if is_fruitful else search.refined
            members = _remembered(partial(step, known, severity), posts, rng)
            explained = totals(known.post, known.share, len(posts))[members.post]
            is_fruitful = bool((members.mean(explained, members.share) < _MOSTLY).any())
            advance(1)
        best = _finish(search, members, variant, rng)
        for _ in range(1, n_starts):
            advance(1)
            members = Members.none()
            for _ in range(2):
                members = _remembered(partial(search.extend, members, rng=rng), posts, rng)
            other = _finish(search, members, variant, rng)
            best = max(best, other, key=lambda fit: fit[1].bounds[-1])
    return best


def _remembered(extend: Callable[[], Members], posts: Posts, rng: np.random.Generator) -> Members:
    """One round of search."""

    def restore(saved: list[Any]) -> Members:
        event, post, share, n_events = saved
        shape = (len(share),)
        return Members(
            shaped(event, shape, np.int64, 0, n_events - 1),
            shaped(post, shape, np.int64, 0, len(posts) - 1),
            shaped(share, shape, low=0),
            shaped(n_events, (), int, 0, len(share) + len(posts)),
        )

    return remembered(
        "round", extend, restore, lambda x: [x.event, x.post, x.share, x.n_events], rng
    )


def _finish(
    search: Search, members: Members, variant: Variant, rng: np.random.Generator
) -> tuple[Found, Mixture[Any]]:
    posts = search.posts
    if variant.has_background and variant.topics is None:
        mixture = search.by_session(search.settle(members, None))
        extents = Extents.of(mixture.pairs, posts)
        numbers = regional_numbers(mixture.pairs, extents, mixture.text)
        strength = totals(numbers, search.strength(mixture, np.arange(len(numbers))))
        pairs = mixture.pairs.renumbered(numbers).summed()
        members = pairs[pairs.likeliest(mixture.outside)]
        kept = strongest(strength, variant.n_events)
    else:
        mixture = _vary(search, search.settle(members, variant.n_events), variant, rng)
        mixture.run(n_steps=100, tolerance=1e-2)
        pairs, won = mixture.pairs, mixture.pairs.likeliest(mixture.outside)
        members = pairs[won]
        strength = members.strength(posts, mixture.log_excess[won])
        kept = members[posts.placed[members.post]].n_users(posts) > 0
        if not variant.has_background:  # as in the thesis, the largest component stands for it
            kept[mixture.size.argmax()] = False
    found = Found(members, strength, mixture.outside)
    return found.keeping(kept, pairs), mixture


def _vary(
    search: Search, start: Mixture[OwnWords], variant: Variant, rng: np.random.Generator
) -> Mixture[Any]:
    """The variant's mixture, starting from the events that the search found."""
    posts, pairs = search.posts, start.pairs
    if not variant.has_background:
        everyone = np.flatnonzero(posts.rows >= 0)
        members = likely(pairs) + Members(0 * everyone, everyone, start.outside[everyone], 1)
        if members.n_events * len(everyone) > _MOST_PAIRS:
            raise TopicsmithError(
                f"Without a background, posts times events may be at most {_MOST_PAIRS:,}, not "
                f"{len(everyone):,} x {members.n_events:,}. Use the background, or max_events."
            )
        event, post = np.divmod(np.arange(members.n_events * len(everyone)), len(everyone))
        pairs = with_shares(replace(members, event=event, post=everyone[post]), members)
    text: Words
    if variant.topics is None:
        own = Vocabularies.of(likely(pairs), posts, search.usual)
        text = OwnWords(pairs, own, posts, search.usual)
    else:
        text = SharedTopics(pairs, posts, variant.topics(rng), variant.learns_topics)
    usual, priors = search.background.log_intensity, search.settings.priors
    anchors = Extents.of(pairs, posts)
    mixture = Mixture(pairs, anchors, text, posts, usual, priors, variant.has_background)
    # Topics settle before any post moves, or their random start would scatter the events.
    for _ in range(_TOPIC_STEPS if variant.topics else 0):
        mixture.update()
    return mixture
