"""Finding how many events there are: start one at each burst, fit, merge, and keep the strong."""

import math
from dataclasses import dataclass, replace

import numpy as np

from topicsmith.events.arrays import Flags, Floats, Ints, totals
from topicsmith.events.background import WORD_LEVELS
from topicsmith.events.members import Extents, Members
from topicsmith.events.warble.bursts import BurstFinder
from topicsmith.events.warble.merging import WIDE, merged_numbers
from topicsmith.events.warble.mixture import Mixture, Priors
from topicsmith.events.warble.reach import within_reach
from topicsmith.events.warble.routine import Routines, festival_numbers
from topicsmith.events.warble.splitting import split_at_lulls, split_by_time, split_by_words
from topicsmith.events.warble.words import OwnWords, Vocabularies

_GROWTH = 1.5  # an event may reach this much further than it did
_LEAST_PROMISE = 0.7  # nats for each post; log 2 is even odds
_NEGLIGIBLE = 0.02  # a share of a post
_LEAST_RARITY = 8.0  # nats of evidence that an event is not its place's routine
_VILLAGE, _CITY = 500, 40_000  # posts
_LEAST_WIDE_EXCESS = np.log(0.5)  # of the posts that a wide event adds, over the usual ones


@dataclass(frozen=True)
class Settings:
    priors: Priors
    min_users: int
    min_strength: float
    n_jobs: int | None


class Search:
    """Looks for events against one background, learnt from the posts outside `known` events."""

    def __init__(self, finder: BurstFinder, known: Members, settings: Settings) -> None:
        self._finder, self.surroundings = finder, (surroundings := finder.surroundings)
        self.posts, self.settings = surroundings.posts, settings
        weights = surroundings.steady(self._unexplained(known))
        self.background, self._usual_by_level = surroundings.learn(weights, settings.n_jobs)
        self.usual = self._usual_by_level[WORD_LEVELS[-1]]

    def extend(
        self, known: Members, severity: float = 1.0, rng: np.random.Generator | None = None
    ) -> Members:
        """The known events and new ones, `refined`. With `rng`, bursts come in a shaken order."""
        bursts = self._finder.find(self.background, self._usual_by_level, self._unexplained(known))
        n_bursts = len(bursts.scores)
        noise = np.ones(n_bursts) if rng is None else rng.uniform(0.2, 1, n_bursts)
        new = self._promising(bursts.as_events(len(self.posts), noise))
        return self.refined(known + new, severity)

    def refined(self, members: Members, severity: float) -> Members:
        """Fitted, merged and split; those that have `severity` times the least strength."""
        # Rivals for one event share its evidence until they merge, so the bar rises in steps.
        highest = severity * self.settings.min_strength
        for bar in 0, highest / 2, highest:
            mixture = self.mixture(members)
            mixture.run(n_steps=6, tolerance=0.05)
            extents = Extents.of(mixture.pairs, self.posts)
            numbers = merged_numbers(mixture.pairs, extents, mixture.text)
            strength = self.strength(mixture, numbers)
            kept = likely(mixture.pairs).renumbered(numbers).of_events(strength > bar)
            members = split_by_words(split_by_time(kept, self.posts), self.posts, self.usual)
            is_settled = len(strength) == len(numbers) and members.n_events == kept.n_events
            if is_settled and kept.n_events == (strength > highest).sum():
                break
        return self._without_routines(members, severity * _least_rarity(len(self.posts)))

    def settle(
        self, members: Members, n_events: int | None, grows: bool = True
    ) -> Mixture[OwnWords]:
        """Fit to convergence, with only the events that stay strong; at most `n_events`."""
        while True:
            mixture, strength = self._converge(members, grows)
            kept = (strength > self.settings.min_strength) & strongest(strength, n_events)
            if kept.all():
                return mixture
            members = likely(mixture.pairs).of_events(kept)

    def by_session(self, settled: Mixture[OwnWords]) -> Mixture[OwnWords]:
        """A gathering of several days becomes its strong sessions, if they hold most of it.

        This comes last: each evening of a festival would make the others look like a routine. And
        sessions may not grow, or the words that they share would draw them together again.
        """
        members = likely(settled.pairs)
        is_gathering = Extents.of(members, self.posts).metres <= WIDE
        sessions, origin = split_at_lulls(members, self.posts, is_gathering)
        if sessions.n_events == members.n_events:
            return settled
        mixture, strength = self._converge(sessions, grows=False)
        is_strong = strength > self.settings.min_strength
        is_split = totals(origin, mixture.size * is_strong) > settled.size / 2
        parts = sessions.of_events(is_strong & is_split[origin])
        return self.settle(members.of_events(~is_split) + parts, None, grows=False)

    def mixture(self, members: Members, grows: bool = True) -> Mixture[OwnWords]:
        """Each event starts from its members and, if it `grows`, may take any post in reach."""
        posts, priors = self.posts, self.settings.priors
        extents, own = Extents.of(members, posts), Vocabularies.of(members, posts, self.usual)
        pairs, intensity = members, self.background.log_intensity
        if grows:
            wider = priors.widened(extents, _GROWTH)
            pairs = within_reach(wider, own, posts, intensity, self.usual, self.settings.n_jobs)
            pairs = with_shares(pairs[posts.rows[pairs.post] >= 0], members)
        text = OwnWords(pairs, own, posts, self.usual)
        return Mixture(pairs, extents, text, posts, intensity, priors)

    def strength(self, mixture: Mixture[OwnWords], numbers: Ints) -> Floats:
        """Of the events once renumbered; minus infinity for any that breaks a rule."""
        posts, won = self.posts, mixture.pairs.likeliest(mixture.outside)
        members, excess = mixture.pairs[won].renumbered(numbers), mixture.log_excess[won]
        strength = members.strength(posts, excess + mixture.text.cautious_scores()[won])
        # A word in fashion all over town is no event, unless it also brings more posts.
        is_fashion: Flags = Extents.of(members, posts).metres > WIDE
        is_fashion &= members.mean(excess, posts.weights[members.post]) < _LEAST_WIDE_EXCESS
        is_seen = members[posts.placed[members.post]].n_users(posts) >= self.settings.min_users
        return np.where(is_seen & ~is_fashion, strength, -np.inf)

    def _converge(self, members: Members, grows: bool) -> tuple[Mixture[OwnWords], Floats]:
        """The fitted mixture, and each event's strength."""
        mixture = self.mixture(members, grows)
        mixture.run(n_steps=50, tolerance=1e-3)
        return mixture, self.strength(mixture, np.arange(members.n_events))

    def _promising(self, bursts: Members) -> Members:
        """Those that explain their own posts better than the background does. Most others are
        chance, and in a dense city it takes long to find all that they reach."""
        mixture = self.mixture(replace(bursts, share=np.ones(len(bursts.post))), grows=False)
        mixture.run(n_steps=1, tolerance=0)
        odds = mixture.log_excess + mixture.text.cautious_scores()
        gain = bursts.mean(np.logaddexp(0, odds), self.posts.weights[bursts.post])
        return bursts.of_events(gain > _LEAST_PROMISE)

    def _without_routines(self, members: Members, least_evidence: float) -> Members:
        """An event that looks routine is tried again without the posts of those that do not: by its
        words, by its crowd alone, and then together with the next days' events at its place."""
        posts, rhythm = self.posts, self.background.rhythm
        kept = np.full(members.n_events, self.surroundings.is_only_gatherings)

        def routines(tried: Members, by_words: bool = True) -> Routines:
            extents = self.settings.priors.widened(Extents.of(tried, posts))
            own = Vocabularies.of(tried if by_words else tried[:0], posts, self.usual)
            return Routines(extents, own, posts, rhythm, self.settings.n_jobs)

        def is_rare(tried: Routines) -> Flags:
            return tried.is_rare(self._unexplained(members.of_events(kept)), least_evidence)

        by_words = routines(members)
        for _ in range(2):
            if not kept.all():
                kept |= is_rare(by_words)
        if not kept.all():
            kept[~kept] = is_rare(routines(members.of_events(~kept), by_words=False))
        left = members.of_events(~kept)
        if left.n_events > 1:
            festival = festival_numbers(left, posts, rhythm)
            if festival.max() >= 0:
                kept[~kept] = np.append(is_rare(routines(left.renumbered(festival))), False)[
                    festival
                ]
        return members.of_events(kept)

    def _unexplained(self, known: Members) -> Floats:
        explained = totals(known.post, known.share, len(self.posts))
        return self.posts.weights * np.maximum(1 - explained, 0)


def _least_rarity(n_posts: int) -> float:
    """A town has nearly as many places and hours in which to be lucky as a city; only a village has
    fewer. Each nat makes luck e times rarer, so this keeps false events in step with the posts."""
    return _LEAST_RARITY + math.log(_CITY / min(max(n_posts, _VILLAGE), _CITY))


def strongest(strength: Floats, n_events: int | None) -> Flags:
    return np.argsort(np.argsort(-strength, kind="stable")) < (n_events or len(strength))


def likely(pairs: Members) -> Members:
    return pairs[pairs.share > _NEGLIGIBLE]


def with_shares(pairs: Members, members: Members) -> Members:
    """The pairs, which are in order, with the shares that they have as members."""
    keys = np.append(pairs.event << 32 | pairs.post, np.iinfo(np.int64).max)
    wanted = members.event << 32 | members.post
    at = np.searchsorted(keys, wanted)
    return replace(pairs, share=totals(at, members.share * (keys[at] == wanted), len(keys))[:-1])
