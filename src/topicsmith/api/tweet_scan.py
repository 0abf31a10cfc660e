"""`topicsmith.TweetScan`."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from topicsmith.api.base import seed_from
from topicsmith.api.elsewhere import cluster_of, shard_count
from topicsmith.api.events import EventDetector
from topicsmith.aside import aside
from topicsmith.corpus.corpus import Corpus
from topicsmith.errors import DataError, real_number, whole_number
from topicsmith.events.arrays import Floats
from topicsmith.events.scan.fitting import Rules, assessed, scan
from topicsmith.events.scan.grid import Radii

# Likeness needs no converged topics, though a small corpus takes more sweeps to form any.
_TOKEN_SWEEPS, _SWEEPS = 400_000, (12, 100)
_SMALL = 100_000  # tokens
_ALPHA, _BETA = 1.0, 0.3  # enough to leave a post of a word or two in doubt


@dataclass(eq=False, repr=False, kw_only=True)
class TweetScan(EventDetector):
    """Events as chains of posts that are close in space, time and topic (Capdevila 2019, ch. 4).

    The other parameters are those of `EventDetector`.

    Parameters
    ----------
    radius_m, radius_s : float
        Neighbours are within this many metres and seconds,
    radius_text : float
        and within this Jensen-Shannon distance of each other's topic shares; 1 ignores text.
    min_posts : int
        A core post has this many neighbours, itself included,
    user_diversity : float
        and this many distinct users for each of them.
    n_topics : int or None
        How many topics to learn; None uses an HDP.
    pool : "auto", "keyword", "hashtag", "user", a column's name or None
        How posts are pooled for LDA to learn the topics. "auto" gives each post one topic instead,
        by a mixture of unigrams; for an HDP it is "keyword".

    Attributes
    ----------
    core_sample_indices_ : ndarray
        The rows of the core posts.
    """

    radius_m: float = 250.0
    radius_s: float = 3600.0
    radius_text: float = 0.8
    min_posts: int = 10
    user_diversity: float = 0.5
    n_topics: int | None = 30
    pool: str | None = "auto"

    def check(self) -> None:
        super().check()
        self._rules()

    def fit(
        self,
        posts: Any,
        y: Any = None,
        *,
        history: Any = None,
        topics: Any = None,
        client: Any = None,
        n_shards: int | None = None,
    ) -> Self:
        """Find the events in a `Corpus` or a frame.

        `topics` (posts x topics) are used instead of learning any. Earlier posts, `history`, only
        affect the events' strengths. A Dask `client` scans `n_shards` stretches of time side by
        side, with the same result.
        """
        n_shards = shard_count(n_shards, client)
        with cluster_of(client, self.n_jobs) as cluster:
            corpus, timed = self._read(posts, history)
            shares = (
                self._learn_topics(corpus) if topics is None else _as_shares(topics, len(corpus))
            )
            if cluster is None:
                event, is_core = aside(len(timed), scan, timed, shares, self._rules(), self.n_jobs)
            else:
                from topicsmith.cluster.scanning import scan_by_time

                event, is_core = scan_by_time(cluster, n_shards, timed, shares, self._rules())
        self.core_sample_indices_ = np.sort(timed.rows[is_core])
        return self._adopt(corpus, timed, assessed(timed, event))

    def _rules(self) -> Rules:
        radii = Radii(
            real_number("radius_m (--radius-m)", self.radius_m, 0.001),
            real_number("radius_s (--radius-s)", self.radius_s, 0.001),
            real_number("radius_text (--radius-text)", self.radius_text, 0.001, 1),
        )
        min_posts = whole_number("min_posts (--min-posts)", self.min_posts, 1)
        diversity = real_number("user_diversity (--user-diversity)", self.user_diversity, 0, 1)
        return Rules(radii, min_posts, diversity)

    def _learn_topics(self, corpus: Corpus) -> Floats:
        if self.radius_text == 1 or not corpus.n_tokens:
            return np.ones((len(corpus), 1))
        with self._job(posts=corpus):
            return _as_shares(self._topic_shares(corpus), len(corpus))

    def _topic_shares(self, corpus: Corpus) -> Any:
        if self.pool != "auto":
            return self._fit_topics(corpus, self.n_topics, self.pool).doc_topic_
        if self.n_topics is None:
            return self._fit_topics(corpus, None, "keyword").doc_topic_
        from topicsmith.api.zoo import MixtureOfUnigrams

        n_sweeps = int(np.clip(_TOKEN_SWEEPS // corpus.n_tokens, *_SWEEPS))
        model = MixtureOfUnigrams(self.n_topics, alpha=_ALPHA, beta=_BETA, n_sweeps=n_sweeps)
        model.set_params(inference="gibbs", n_jobs=self.n_jobs)
        # In a small corpus one fit often splits an event's posts, but two seldom both do.
        n_fits, rng = (
            1 + (corpus.n_tokens < _SMALL),
            np.random.default_rng(seed_from(self.random_state)),
        )
        seeds = rng.integers(2**31, size=n_fits).tolist()
        return np.hstack([model.set_params(random_state=s).fit(corpus).doc_topic_ for s in seeds])


def _as_shares(topics: Any, n_posts: int) -> Floats:
    try:
        shares = np.ascontiguousarray(topics, dtype=np.float64)
    except (TypeError, ValueError):
        raise DataError("topics must be a dense array of numbers, posts by topics.") from None
    if shares.ndim != 2 or len(shares) != n_posts:
        raise DataError(
            f"topics has shape {shares.shape}; it needs a row for each of {n_posts:,} posts."
        )
    sums = np.einsum("pt->p", shares)
    if not (shares.min(initial=0) >= 0 and np.all(np.isfinite(sums) & (sums > 0))):
        raise DataError("Each row of topics must be shares: none negative, and not all zero.")
    # Rows are scaled one by one, so that a row's shares never depend on the others.
    is_off = abs(sums - 1) > 1e-9
    return shares / np.where(is_off, sums, 1)[:, None] if is_off.any() else shares
