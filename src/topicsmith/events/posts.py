"""The posts that have a time, in order of time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.tokens import Ids, Tokens, number_items
from topicsmith.engine.workers import thread_count
from topicsmith.errors import DataError
from topicsmith.events import columns, earth
from topicsmith.events.arrays import DAY, HOUR, MINUTE, Flags, Floats, Ints, Singles, totals
from topicsmith.events.windows import window_sums
from topicsmith.notes import note
from topicsmith.numerics.lanes import WIDE

_ONE_OUTING = 3 * HOUR  # either side of a post
_POSTS_PER_THREAD = 10_000


@dataclass(frozen=True, eq=False)
class Posts:
    rows: Ints  # in the input; negative for earlier posts, which only show what is usual
    seconds: Floats
    lat: Floats  # NaN for a post without a place
    lon: Floats
    users: Ints
    tokens: Tokens  # by input row, with those of earlier posts last

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, some: Ints) -> "Posts":
        when_and_where = self.seconds[some], self.lat[some], self.lon[some]
        return Posts(self.rows[some], *when_and_where, self.users[some], self.tokens)

    def threads(self, n_jobs: int | None) -> int:
        """As many as these posts can keep busy, unless `n_jobs` names a number."""
        return thread_count(n_jobs, len(self) // _POSTS_PER_THREAD)

    @cached_property
    def placed(self) -> Flags:
        return ~np.isnan(self.lat)

    @cached_property
    def points(self) -> Floats:
        return earth.to_points(self.lat, self.lon)

    @cached_property
    def rough_points(self) -> Singles:
        """Axes x posts, with room to read a vector from the last."""
        axes = np.zeros((3, len(self) + WIDE), np.float32)
        axes[:, : len(self)] = self.points.T
        return axes

    @cached_property
    def words(self) -> Tokens:
        """Each post's words, once each."""
        return self.tokens.take(self.rows % len(self.tokens)).distinct()

    @cached_property
    def post_of_word(self) -> Ids:
        return np.repeat(np.arange(len(self), dtype=np.int32), self.words.lengths)

    @cached_property
    def weights(self) -> Floats:
        """An account's posts within a few hours count as one between them."""
        users, ones = self.users.astype(np.int32), np.ones(len(self))
        return np.asarray(ones / window_sums(users, self.seconds, ones, _ONE_OUTING)[0])

    @cached_property
    def word_weights(self) -> Floats:
        """For each word, the weight of the posts that use it."""
        return totals(self.words.ids, np.repeat(self.weights, self.words.lengths))

    @cached_property
    def tick(self) -> float:
        """The seconds to which times are rounded."""
        steps = np.diff(self.seconds)
        steps = steps[steps > 0][:: len(steps) // 100_000 + 1]
        # Days differ by an hour where clocks change, and a few times may be exact.
        rounded = (
            tick
            for tick in (DAY, HOUR, 15 * MINUTE, MINUTE)
            if len(steps) and np.mean(steps % tick == 0) > 0.9
        )
        return next(rounded, 1.0)

    @property
    def time_blur(self) -> float:
        """How uncertain a time is, as a standard deviation in seconds."""
        return max(self.tick / 12**0.5, MINUTE)


def read_posts(
    corpus: Corpus, history: Corpus | None, time_zone: str | None, date_order: str | None
) -> Posts:
    seconds, lat, lon = _when_and_where(corpus, time_zone, date_order)
    _count_unusable(np.isnan(seconds), np.isnan(lat))
    rows, users, tokens = np.arange(len(corpus)), _accounts(corpus), corpus.tokens
    if corpus.find_column("user") is None:
        note("There is no `user` column (--user), so each post counts as a different person's.")
    elif len(users) > 1 and not users.any():
        note("Every post has the same `user`, and one account is no event. Check --user.")
    if history is not None:
        try:
            earlier = _when_and_where(history, time_zone, date_order)
        except DataError as error:
            raise DataError(f"In the earlier posts (--history): {error}") from None
        seconds, lat, lon = map(np.concatenate, zip((seconds, lat, lon), earlier, strict=True))
        rows = np.concatenate([rows, np.arange(-len(history), 0)])
        users = np.concatenate([users, users.max() + 1 + _accounts(history)])
        tokens = _joined(tokens, history.unpruned)
    table = pl.DataFrame({"seconds": seconds, "lat": lat, "lon": lon}).with_row_index()
    timed = table.filter(pl.col("seconds").is_not_nan())
    order = timed.sort("seconds", "lat", "lon", "index")["index"].to_numpy()
    return Posts(rows[order], seconds[order], lat[order], lon[order], users[order], tokens)


def _when_and_where(
    corpus: Corpus, time_zone: str | None, date_order: str | None
) -> tuple[Floats, Floats, Floats]:
    time, lat, lon = (columns.required_column(corpus, role) for role in ("time", "lat", "lon"))
    places = columns.read_places(lat, lon)
    return columns.read_seconds(time, time_zone, date_order or corpus.date_order), *places


def _accounts(corpus: Corpus) -> Ints:
    column = corpus.find_column("user")
    return np.arange(len(corpus)) if column is None else columns.read_users(column)


def _count_unusable(timeless: Flags, placeless: Flags) -> None:
    if (timeless | placeless).all():
        raise DataError("No post has both a time and a place, so there are no events to find.")
    if timeless.any():
        note(f"{timeless.sum():,} post(s) have no usable time, and join no event.")
    if n_placeless := int((placeless & ~timeless).sum()):
        note(f"{n_placeless:,} post(s) have no usable place (empty, or at 0, 0).")


def _joined(first: Tokens, second: Tokens) -> Tokens:
    """Both, without the words that only the second has."""
    n_known = len(first.vocabulary)
    numbers = number_items(pl.concat([first.vocabulary, second.vocabulary]))[0][n_known:]
    second = second.renumber(np.where(numbers < n_known, numbers, -1))
    return Tokens.concatenated([first, second], first.vocabulary)
