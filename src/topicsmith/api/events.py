"""What both event detectors have, and the simulated city."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
import polars as pl

from topicsmith.api.base import row_table, seed_from
from topicsmith.api.estimator import Estimator
from topicsmith.api.inputs import new_corpus, training_corpus
from topicsmith.aside import aside
from topicsmith.corpus.corpus import Corpus
from topicsmith.engine.workers import thread_count
from topicsmith.errors import DataError, whole_number
from topicsmith.events.arrays import Floats, Ints
from topicsmith.events.background import Background, Surroundings
from topicsmith.events.files import PAGE, check_folder, write_results
from topicsmith.events.found import Found, describe
from topicsmith.events.posts import Posts, read_posts
from topicsmith.notes import note
from topicsmith.report.events_page import events_page
from topicsmith.report.page import Page
from topicsmith.storage.atomic import together


@dataclass(frozen=True, eq=False)
class Detection:
    corpus: Corpus
    posts: Posts
    found: Found
    time_zone: str

    @cached_property
    def events(self) -> pl.DataFrame:
        table = describe(self.found, self.posts)
        return table.with_columns(pl.col("start", "end").dt.convert_time_zone(self.time_zone))

    @cached_property
    def background(self) -> Background:
        """Of the posts outside events."""
        return Surroundings(self.posts).background(self.posts.weights * self.found.outside)

    def whereabouts(self, **more: Floats) -> pl.DataFrame:
        """For each input row: its `time`, `lat` and `lon`, and these values of its post."""
        posts, members = self.posts, self.found.members.post
        columns = {"time": np.rint(posts.seconds * 1e6), "lat": posts.lat, "lon": posts.lon} | more
        table = {name: self.by_row(x, x[members], np.nan) for name, x in columns.items()}
        time = pl.col("time").cast(pl.Int64).cast(pl.Datetime("us", "UTC"))
        frame = pl.DataFrame(table, nan_to_null=True)
        return frame.with_columns(time.dt.convert_time_zone(self.time_zone))

    def by_row(self, of_posts: Any, of_members: Any, missing: float) -> Any:
        """A value for each input row: its own as a member, or else as a post, or else `missing`."""
        values, rows = np.full(len(self.corpus), missing), self.posts.rows
        values[rows[rows >= 0]] = np.broadcast_to(of_posts, rows.shape)[rows >= 0]
        values[rows[self.found.members.post]] = of_members
        return values


@dataclass(eq=False, repr=False, kw_only=True)
class EventDetector(Estimator, ABC):
    """Finds events in posts that have `time`, `lat` and `lon`, and preferably `user`.

    Parameters
    ----------
    time_zone : str or None
        The zone of times that name none, and of the results, such as "Europe/Madrid".
    date_order : "dmy", "mdy" or None
        Settles dates like 03/04/2024.
    random_state : int or None
        The seed. The same seed gives the same events on any number of threads.
    n_jobs : int
        Threads; -1 uses every processor.
    """

    time_zone: str | None = None
    date_order: str | None = None
    random_state: int | None = 0
    n_jobs: int | None = -1

    @abstractmethod
    def fit(self, posts: Any, y: Any = None, *, history: Any = None, client: Any = None) -> Self:
        """Find the events in a `Corpus` or a frame. `history` is earlier posts, to learn from."""

    def check(self) -> None:
        """Raise what `fit` would about the parameters, without needing posts."""
        thread_count(self.n_jobs, 1)
        seed_from(self.random_state)

    def fit_predict(self, posts: Any, y: Any = None, **options: Any) -> Ints:
        return self.fit(posts, y, **options).labels_

    @property
    def labels_(self) -> Ints:
        """Each row's event, numbered from the strongest; -1 is background."""
        return np.asarray(self._detection.by_row(-1, self._detection.found.members.event, -1))

    @property
    def probabilities_(self) -> Floats:
        """The probability of each row's label; NaN for a row without a time."""
        found = self._detection.found
        return np.asarray(self._detection.by_row(found.outside, found.members.share, np.nan))

    @property
    def events_(self) -> pl.DataFrame:
        """A row for each event, strongest first."""
        return self._detection.events

    @property
    def posts_(self) -> pl.DataFrame:
        """A row for each input row: `row`, `id` if there is one, `event` and `probability`."""
        table = {
            "event": pl.Series(self.labels_).replace(-1, None),
            "probability": pl.Series(self.probabilities_.round(6), nan_to_null=True),
        }
        return row_table(self._detection.corpus, table)

    @property
    def background_(self) -> pl.DataFrame:
        """For each input row: its `time`, `lat` and `lon` as read, the usual `posts_per_hour` on
        the whole map then, and the usual `share_per_km2` of them there."""
        posts, background = self._detection.posts, self._detection.background
        return self._detection.whereabouts(
            posts_per_hour=background.rhythm.rate * 3600,
            share_per_km2=np.where(posts.placed, background.density * 1e6, np.nan),
        )

    def report(self, *, title: str = "Events", excerpts: bool = True) -> Page:
        """A map and a timeline to `save` or show. `excerpts=False` leaves out the example posts."""
        corpus, posts = self._detection.corpus, self._detection.whereabouts()
        return events_page(self.events_, posts, corpus, title, excerpts)

    def write(
        self, folder: str | os.PathLike[str], *, title: str = "Events", excerpts: bool = True
    ) -> None:
        """Write `posts.csv`, `events.csv`, `events.geojson` and the page `report.html`.

        The folder is made if need be, and no file is replaced until all four are written.
        `title` and `excerpts` are as in `report`.
        """
        folder, page = Path(folder).expanduser(), self.report(title=title, excerpts=excerpts)
        check_folder(folder)
        with together(folder):
            write_results(self.posts_, self.events_, folder)
            page.save(folder / PAGE)

    def _repr_html_(self) -> str | None:
        return self.events_._repr_html_() if self.__sklearn_is_fitted__() else None

    @property
    def _detection(self) -> Detection:
        return cast(Detection, self._learnt)

    def _read(self, posts: Any, history: Any) -> tuple[Corpus, Posts]:
        self.check()
        corpus = training_corpus(posts)
        earlier = None if history is None else new_corpus(history, corpus.tokenizer, ())
        return corpus, read_posts(corpus, earlier, self.time_zone, self.date_order)

    def _adopt(self, corpus: Corpus, posts: Posts, found: Found) -> Self:
        zone = self.time_zone or getattr(corpus.column("time").dtype, "time_zone", None) or "UTC"
        self._fitted = Detection(corpus, posts, found.ranked(), zone)
        return self

    def _fit_topics(self, corpus: Corpus, n_topics: int | None, pool: str | None) -> Any:
        from topicsmith.api.zoo import HDP, LDA  # slow to import, and most searches need neither

        model = HDP() if n_topics is None else LDA(n_topics)
        model.set_params(pool=pool, random_state=self.random_state, n_jobs=self.n_jobs)
        try:
            return model.fit(corpus)
        except DataError as error:
            if pool != "keyword":
                raise
            note(f"{error} The posts are taken one by one.")
            return model.set_params(pool=None).fit(corpus)


def simulate_city(
    n_posts: int = 20_000, n_days: int = 7, n_events: int = 12, random_state: int | None = 0
) -> pl.DataFrame:
    """Posts with `text`, `user`, `time`, `lat`, `lon`, and the planted `event` or null.

    The city has a daily rhythm, hot spots with words of their own, a busy station and bots. Events
    last from ten minutes to twelve hours, and every fourth shares its place and time with another.
    """
    from topicsmith.events import city

    n_posts = whole_number("n_posts", n_posts, 1, 100_000_000)
    return aside(
        n_posts,
        city.simulate,
        n_posts,
        whole_number("n_days", n_days, 1, 36_500),
        whole_number("n_events", n_events, 0, 100_000),
        np.random.default_rng(seed_from(random_state, "random_state")),
    )
