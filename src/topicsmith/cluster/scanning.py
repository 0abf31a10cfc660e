"""Tweet-SCAN in stretches of time, with exactly the result of one scan over all the posts.

A post's event depends on which of its neighbours are cores, and that on their neighbours. So each
stretch is scanned with two radii of time on either side, and believed for one. Two cores that are
neighbours then meet in some stretch, and events that share a core are one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from topicsmith.cluster.tasks import Cluster
from topicsmith.corpus.tokens import Tokens
from topicsmith.events.arrays import Flags, Floats, Ints, components
from topicsmith.events.posts import Posts
from topicsmith.events.scan.fitting import Rules, chains

_POSTS_PER_STRETCH = 1_000_000
_ROUNDING = 0.001  # seconds; far more than a time's last digit


@dataclass(frozen=True, eq=False)
class _Stretch:
    posts: Posts
    topics: Floats
    believed: slice


def scan_by_time(
    cluster: Cluster, n_shards: int | None, posts: Posts, topics: Floats, rules: Rules
) -> tuple[Ints, Flags]:
    """What `scan` gives, but for the numbering of events."""
    usable = np.flatnonzero(posts.placed & (posts.rows >= 0))
    seconds, reach = posts.seconds[usable], rules.radii.seconds + _ROUNDING
    n_shards = n_shards or max(sum(cluster.workers().values()), len(usable) // _POSTS_PER_STRETCH)
    cuts = np.unique(np.linspace(0, len(usable), min(n_shards, len(usable)) + 1).astype(np.int64))
    own = [slice(first, last) for first, last in pairwise(cuts)]
    believed = [_widened(part, seconds, reach) for part in own]
    seen = [_widened(part, seconds, reach) for part in believed]

    def stretches() -> Iterator[_Stretch]:
        for inner, outer in zip(believed, seen, strict=True):
            some = usable[outer]
            yield _Stretch(_alone(posts[some]), topics[posts.rows[some]], _within(inner, outer))

    chain, is_core = np.full(len(usable), -1), np.zeros(len(usable), dtype=np.bool_)
    cores, their_chains, n_chains = [], [], 0
    found = cluster.map(_scan, stretches(), rules, cluster.threads_each(len(own)))
    for inner, outer, (labels, flags) in zip(own, seen, found, strict=True):
        labels, n_chains = np.where(labels >= 0, labels + n_chains, -1), n_chains + labels.max() + 1
        chain[inner], is_core[inner] = labels[_within(inner, outer)], flags[_within(inner, outer)]
        cores.append(outer.start + np.flatnonzero(flags))
        their_chains.append(labels[flags])
    ends = chain[np.concatenate(cores)], np.concatenate(their_chains)
    joined = np.append(components(n_chains, *ends), -1)
    events, all_cores = np.full(len(posts), -1), np.zeros(len(posts), dtype=np.bool_)
    events[usable], all_cores[usable] = joined[chain], is_core
    return events, all_cores


def _widened(part: slice, seconds: Floats, reach: float) -> slice:
    first = np.searchsorted(seconds, seconds[part.start] - reach)
    return slice(first, np.searchsorted(seconds, seconds[part.stop - 1] + reach, "right"))


def _within(inner: slice, outer: slice) -> slice:
    return slice(inner.start - outer.start, inner.stop - outer.start)


def _alone(posts: Posts) -> Posts:
    """As if they were the whole input, and without their words."""
    no_words = Tokens(np.zeros(0, np.int32), np.zeros(1, np.int64))
    return Posts(np.arange(len(posts)), posts.seconds, posts.lat, posts.lon, posts.users, no_words)


def _scan(rules: Rules, n_threads: int, stretch: _Stretch) -> tuple[Ints, Flags]:
    return chains(stretch.posts, stretch.topics, rules, n_threads, stretch.believed)
