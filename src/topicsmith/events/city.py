"""A simulated city with planted events, and the things that fool a detector."""

from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain, count, product

import numpy as np
import polars as pl

from topicsmith.events import earth
from topicsmith.events.arrays import DAY, HOUR, MINUTE, Floats, Ints

_CENTRE = earth.to_points(np.array(41.39), np.array(2.17))
_FIRST_DAY = datetime(2025, 6, 2, tzinfo=UTC).timestamp()
_BY_HOUR = np.array([5, 3, 2, 1, 1, 1, 2, 4, 5, 6, 6, 7, 8, 8, 7, 7, 7, 8, 9, 10, 11, 11, 10, 7])

_KINDS = {
    "concert": "concert band encore stage guitar singer setlist drummer",
    "wine-fair": "wine tasting cava vineyard cellar vintage sommelier grapes",
    "food-market": "foodtruck tacos burger stalls dumplings queue snack paella",
    "fireworks": "fireworks rockets sparks finale bang smoke dazzling skyline",
    "match": "match goal referee penalty striker halftime derby stadium",
    "protest": "protest march banners chanting strike rally police placards",
    "marathon": "marathon runners finish medal pace kilometre sprint cheering",
    "parade": "parade giants floats drums costumes confetti dancers carnival",
    "conference": "conference keynote speaker slides panel workshop badge talk",
    "book-fair": "books author signing novel poetry roses publisher reading",
    "fire": "fire flames firefighters sirens evacuated blaze engines alarm",
    "premiere": "premiere film actress carpet director cinema screening trailer",
}
_STATION = "station train platform delayed commute ticket"
_BOT = "hiring job apply vacancy career salary"
_N_WORDS, _N_THEMES, _THEME_WORDS, _N_SPOTS, _SPOT_WORDS = 3000, 25, 40, 30, 4
# Of the posts outside events.
_AT_SPOTS, _AT_STATION, _BY_BOTS, _PLACELESS = 0.55, 0.03, 0.02, 0.02


@dataclass(frozen=True)
class _Group:
    """Posts with one cause."""

    seconds: Floats
    metres: Floats  # east and north of the centre
    users: Ints
    subjects: Ints  # for each post, where its subject's words begin in the vocabulary
    n_subject_words: int
    on_subject: float  # the share of words that are the subject's
    event: str | None = None


def simulate(n_posts: int, n_days: int, n_events: int, rng: np.random.Generator) -> pl.DataFrame:
    """Exactly `n_posts` posts, of which events take no more than half."""
    city = _City(n_posts, n_days, rng)
    groups = city.events(n_events)
    groups += city.everyday(n_posts - sum(len(group.users) for group in groups))
    sizes = [len(group.users) for group in groups]
    seconds, metres, users, subjects = (
        np.concatenate([getattr(group, name) for group in groups])
        for name in ("seconds", "metres", "users", "subjects")
    )
    lat, lon = earth.to_degrees(_CENTRE + metres @ earth.compass(_CENTRE))
    placed = rng.random(n_posts) >= _PLACELESS
    n_words = np.repeat([group.n_subject_words for group in groups], sizes)
    on_subject = np.repeat([group.on_subject for group in groups], sizes)
    events = pl.Series([group.event for group in groups], dtype=pl.String)
    table = {
        "text": city.texts(subjects, n_words, on_subject),
        "user": "u" + pl.Series(users).cast(pl.String),
        "time": pl.Series(np.rint(_FIRST_DAY + seconds) * 1e6).cast(pl.Int64),
        "lat": pl.Series(np.where(placed, lat.round(6), np.nan), nan_to_null=True),
        "lon": pl.Series(np.where(placed, lon.round(6), np.nan), nan_to_null=True),
        "event": events.gather(np.repeat(np.arange(len(groups)), sizes)),
    }
    posts = pl.DataFrame(table).with_columns(pl.col("time").cast(pl.Datetime("us", "UTC")))
    return posts.sort("time", maintain_order=True)


class _City:
    def __init__(self, n_posts: int, n_days: int, rng: np.random.Generator) -> None:
        self.n_posts, self.n_days, self.rng = n_posts, n_days, rng
        self.spots = rng.normal(0, 2000, (_N_SPOTS, 2))
        syllables = ["".join(pair) for pair in product("bdfgklmnprstvz", "aeiou")]
        spellings = rng.choice(len(syllables) ** 3, 2 * _N_WORDS, replace=False)
        made_up = [
            "".join(syllables[digit] for digit in np.unravel_index(number, (len(syllables),) * 3))
            for number in spellings
        ]
        self.vocabulary = made_up[:_N_WORDS]
        self._new_words = chain(made_up[_N_WORDS:], map("tag{}".format, count()))

    def events(self, n_events: int) -> list[_Group]:
        """From ten minutes to all day. Every fourth shares its place and time with the last."""
        rng, groups = self.rng, []
        sizes = np.exp(rng.uniform(np.log(15), np.log(80), n_events))
        sizes *= max(1, self.n_posts / self.n_days / 5000) ** 0.5
        sizes *= min(1, self.n_posts / 2 / max(sizes.sum(), 1))
        kinds = rng.permutation(list(_KINDS))
        for number, size in enumerate(sizes.astype(np.int64)):
            if number % 4 != 3:
                length = np.exp(rng.uniform(np.log(10 * MINUTE), np.log(12 * HOUR)))
                middle = rng.uniform(9 * HOUR + length / 2, DAY - length / 2)
                middle += DAY * rng.integers(self.n_days)
                near = rng.choice(self.spots) if rng.random() < 0.5 else rng.normal(0, 2500, 2)
                centre = near + rng.normal(0, 150, 2)
                spread = 0 if rng.random() < 0.2 else rng.uniform(30, 200)
            kind = kinds[number % len(kinds)]
            words = [f"#{next(self._new_words)}", *rng.permutation(_KINDS[kind].split())]
            groups.append(
                _Group(
                    middle + length * (rng.beta(3, 3, size) - 0.5),
                    centre + rng.normal(0, spread, (size, 2)),
                    rng.choice(self._people(size), size),
                    np.full(size, self._add(words)),
                    len(words),
                    0.45,
                    f"{kind}-{number}",
                )
            )
        return groups

    def everyday(self, n_posts: int) -> list[_Group]:
        rng = self.rng
        shares = [_AT_SPOTS, _AT_STATION, _BY_BOTS]
        at_spots, at_station, by_bots, anywhere = rng.multinomial(n_posts, [*shares, 0])
        themes = self._add(
            list(rng.choice(self.vocabulary[100:_N_WORDS], _N_THEMES * _THEME_WORDS))
        )
        names = self._add([next(self._new_words) for _ in range(_N_SPOTS * _SPOT_WORDS)])

        # Half of a hot spot's posts are on its exact point, and use its own words.
        spot, venue = (
            self._ranks(np.full(n, _N_SPOTS)) for n in np.diff([0, at_spots // 2, at_spots])
        )
        chat = np.concatenate(
            [
                self.spots[spot] + rng.normal(0, 300, (len(spot), 2)),
                rng.normal(0, 2500, (anywhere, 2)),
            ]
        )
        chatter = _Group(
            self._times(len(chat)),
            chat,
            self._people(len(chat)),
            themes + _THEME_WORDS * rng.integers(_N_THEMES, size=len(chat)),
            _THEME_WORDS,
            0.5,
        )
        venues = _Group(
            self._times(len(venue)),
            self.spots[venue],
            self._people(len(venue)),
            names + _SPOT_WORDS * venue,
            _SPOT_WORDS,
            0.3,
        )
        return [chatter, venues, self._station(at_station), self._bots(by_bots)]

    def _station(self, n_posts: int) -> _Group:
        """Busy all day. Where there are enough days to tell them from events, it has rush hours."""
        rng, seconds = self.rng, self._times(n_posts)
        if self.n_days >= 4:
            rush = rng.choice([8 * HOUR, 18 * HOUR], n_posts) + rng.normal(0, HOUR / 2, n_posts)
            seconds = np.where(rng.random(n_posts) < 0.5, seconds // DAY * DAY + rush, seconds)
        metres = rng.normal(0, 1000, 2) + rng.normal(0, 40, (n_posts, 2))
        words = _STATION.split()
        subjects = np.full(n_posts, self._add(words))
        return _Group(seconds, metres, self._people(n_posts), subjects, len(words), 0.5)

    def _bots(self, n_posts: int) -> _Group:
        """Accounts that each post the same words from one point, for an hour."""
        rng, n_bots = self.rng, 1 + n_posts // 300
        bot, words = rng.integers(n_bots, size=n_posts), _BOT.split()
        seconds = rng.uniform(0, self.n_days * DAY - HOUR, n_bots)[bot] + rng.random(n_posts) * HOUR
        metres = rng.normal(0, 2500, (n_bots, 2))[bot]
        subjects = np.full(n_posts, self._add(words))
        return _Group(seconds, metres, self.n_posts + bot, subjects, len(words), 0.9)

    def texts(self, subjects: Ints, n_words: Ints, on_subject: Floats) -> pl.Series:
        """Each word is one of the post's subject, or else any word, by Zipf's law."""
        lengths = 3 + self.rng.poisson(4, len(subjects))
        post = np.repeat(np.arange(len(lengths)), lengths)
        is_own = self.rng.random(len(post)) < on_subject[post]
        ids = is_own * subjects[post] + self._ranks(np.where(is_own, n_words[post], _N_WORDS))
        words = pl.Series(self.vocabulary).gather(ids)
        text = pl.DataFrame({"post": pl.Series(post).set_sorted(), "text": words})
        return text.group_by("post", maintain_order=True).agg(pl.col("text").str.join(" "))["text"]

    def _ranks(self, sizes: Ints) -> Ints:
        """Below each size, with probability about 1 / (rank + 2)."""
        ranks = 2 * (sizes / 2 + 1) ** self.rng.random(len(sizes)) - 2
        return np.minimum(ranks.astype(np.int64), sizes - 1)

    def _times(self, n_posts: int) -> Floats:
        hours = self.rng.choice(24, n_posts, p=_BY_HOUR / _BY_HOUR.sum()) + self.rng.random(n_posts)
        return self.rng.integers(self.n_days, size=n_posts) * DAY + hours * HOUR

    def _people(self, n_posts: int) -> Ints:
        return self.rng.integers(self.n_posts, size=n_posts)

    def _add(self, words: list[str]) -> int:
        self.vocabulary += map(str, words)
        return len(self.vocabulary) - len(words)
