"""What either method finds, and its description for people."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from topicsmith.events import earth
from topicsmith.events.arrays import Flags, Floats, ranked, totals
from topicsmith.events.members import Extents, Members
from topicsmith.events.posts import Posts

_N_WORDS, _N_EXAMPLES = 8, 3
_WITHIN_RADIUS = 0.9  # of an event's posts
_STRAYS = 0.01  # at most this share of posts are before the start, and after the end
_LEAST_GAIN = 2.0  # nats, for a word to describe an event


@dataclass(frozen=True, eq=False)
class Found:
    members: Members  # a post is in one event at most
    strength: Floats
    outside: Floats  # each post's probability of being in no event

    def ranked(self) -> "Found":
        """With the events numbered from the strongest; the earliest first among equals."""
        first = np.full(self.members.n_events, np.iinfo(np.int64).max)
        np.minimum.at(first, self.members.event, self.members.post)
        order = np.lexsort((first, -self.strength.round(6)))
        members = self.members.renumbered(np.argsort(order))
        return replace(self, members=members, strength=self.strength[order])

    def keeping(self, wanted: Flags, pairs: Members) -> "Found":
        """Only these events. The others' shares of posts, in `pairs`, go to the background."""
        dropped = pairs[~wanted[pairs.event]]
        outside = self.outside + totals(dropped.post, dropped.share, len(self.outside))
        return Found(self.members.of_events(wanted), self.strength[wanted], outside)


def describe(found: Found, posts: Posts) -> pl.DataFrame:
    """A row for each event."""
    members = found.members
    extents = Extents.of(members, posts)
    lat, lon = earth.to_degrees(extents.centre)
    words, typicality = _distinguishing_words(members, posts)
    each = pl.DataFrame(
        {
            "event": members.event,
            "row": posts.rows[members.post],
            "user": posts.users[members.post],
            "time": np.rint(posts.seconds[members.post] * 1e6).astype(np.int64),
            "away": np.sqrt(extents.squared_metres(members, posts)),
            "typicality": typicality * members.share,
        }
    ).sort("typicality", "time", "row", descending=[True, False, False])
    time, away = pl.col("time").cast(pl.Datetime("us", "UTC")), pl.col("away").drop_nans()
    table = each.group_by("event").agg(
        n_posts=pl.len().cast(pl.Int64),
        n_users=pl.col("user").n_unique().cast(pl.Int64),
        start=time.quantile(_STRAYS, "lower"),
        end=time.quantile(1 - _STRAYS, "higher"),
        radius_m=away.quantile(_WITHIN_RADIUS, "higher").round(),
        example_rows=pl.col("row").filter(pl.col("user").is_first_distinct()).head(_N_EXAMPLES),
    )
    return (
        table.join(words, "event", "left")
        .sort("event")
        .select(
            *("event", "n_posts", "n_users", "start", "end"),
            pl.Series("lat", lat.round(6)),
            pl.Series("lon", lon.round(6)),
            "radius_m",
            pl.col("words").fill_null([]),
            pl.Series("strength", found.strength.round(1)),
            "example_rows",
        )
    )


def _distinguishing_words(members: Members, posts: Posts) -> tuple[pl.DataFrame, Floats]:
    """The words that most of each event's people use, beyond their use in all posts; and for each
    member, how much of its text is such words."""
    words, (pair, position) = posts.words, members.words(posts)
    overall = posts.word_weights / posts.weights.sum()
    keys, cell = ranked(members.event[pair] << 32 | words.ids[position])
    event, word, votes = keys >> 32, keys & 0xFFFFFFFF, members.votes(posts)
    count, crowd = totals(cell, votes[pair]), members.total(votes)[event]
    # Capped, so that an event that is all the data still has words.
    expected = crowd * np.minimum(overall[word], 0.25)
    gain = np.where(count > expected, count * np.log(count / expected) - (count - expected), 0)
    gain *= np.minimum(count - 1, 1).clip(0.01)  # one person's words describe only that person
    table = pl.DataFrame({"event": event, "words": words.vocabulary.gather(word), "gain": gain})
    best = table.filter(pl.col("gain") > _LEAST_GAIN).sort(
        "gain", "words", descending=[True, False]
    )
    lengths = words.lengths[members.post]
    typicality = totals(pair, gain[cell], len(lengths)) / np.sqrt(lengths + 1)
    return best.group_by("event").agg(pl.col("words").head(_N_WORDS)), typicality
