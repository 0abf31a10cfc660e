import numpy as np
import polars as pl
import pytest
from cities import crowd, f1_by_event, same_groups
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from scipy.stats import entropy
from sklearn.cluster import DBSCAN
from sklearn.metrics.pairwise import haversine_distances

import topicsmith as ts
from topicsmith.events.scan.neighbours import ENTROPY, ROUGHNESS


def scattered(seed, lat, lon, n_topics=5):
    """Clumps, repeated users, shared points and sparse topics."""
    rng = np.random.default_rng(seed)
    clumps = [
        crowd(
            110,
            rng.uniform(0, 5),
            lat + rng.normal(0, 0.004),
            lon + rng.normal(0, 0.004),
            "words",
            minutes=60,
            metres=metres,
            users=[f"u{n}" for n in rng.integers(n_users, size=110)],
            seed=seed + n_users,
        )
        for metres, n_users in [(0, 500), (100, 8), (200, 40), (300, 900), (600, 300), (50, 2)]
    ]
    topics = rng.dirichlet(np.full(n_topics, 0.3), 660)
    topics[topics < 0.01] = 0
    return pl.concat(clumps), topics / topics.sum(axis=1, keepdims=True)


def scaled_distances(posts, topics, scan):
    metres = 6_371_008.8 * haversine_distances(np.radians(posts.select("lat", "lon").to_numpy()))
    seconds = posts["time"].dt.epoch("s").to_numpy()
    text = np.nan_to_num(cdist(topics, topics, "jensenshannon")) / np.sqrt(np.log(2))
    late = abs(seconds[:, None] - seconds)
    return np.max([metres / scan.radius_m, late / scan.radius_s, text / scan.radius_text], axis=0)


def brute_force(posts, topics, scan):
    distances = scaled_distances(posts, topics, scan)
    near, users = distances <= 1, posts["user"].to_numpy()
    n_users = np.array([len(set(users[row])) for row in near])
    sizes = near.sum(axis=1)
    cores = np.flatnonzero((sizes >= scan.min_posts) & (n_users >= scan.user_diversity * sizes))
    events = connected_components(near[cores][:, cores])[1]
    nearest = events[distances[:, cores].argmin(axis=1)]
    return np.where(near[:, cores].any(axis=1), nearest, -1), cores


@pytest.mark.parametrize(
    ("seed", "lat", "lon", "settings"),
    [
        (0, 41.4, 2.2, {"radius_text": 0.5, "min_posts": 6}),
        (1, -17.0, 180.0, {"radius_text": 0.4, "min_posts": 4, "user_diversity": 0.8}),
        (2, 89.9, 30.0, {"radius_text": 0.6, "radius_m": 60, "radius_s": 900, "min_posts": 5}),
        (3, 0.001, 0.001, {"radius_text": 0.35, "min_posts": 3, "user_diversity": 1}),
        (4, 35.6, 139.7, {"radius_text": 0.45, "radius_m": 5, "min_posts": 3}),
    ],
)
def test_the_result_is_that_of_brute_force(seed, lat, lon, settings):
    posts, topics = scattered(seed, lat, lon, n_topics=5 + seed)
    scan = ts.TweetScan(**settings, n_jobs=3).fit(posts, topics=topics)
    labels, cores = brute_force(posts, topics, scan)
    assert labels.max() >= 1 and 0 < len(cores) < (labels >= 0).sum() < len(posts)
    assert np.array_equal(scan.core_sample_indices_, cores)
    assert same_groups(scan.labels_, labels)


def test_the_polynomial_is_as_near_the_entropy_as_the_scan_assumes():
    share = np.sin(np.linspace(0, np.pi / 4, 10_001)) ** 2
    rough = np.polyval([*ENTROPY[::-1], 0], 2 * np.sqrt(share * (1 - share)))
    assert abs(rough - entropy([share, 1 - share], base=2)).max() < ROUGHNESS - 1e-4


def test_without_text_and_users_its_cores_are_those_of_dbscan():
    posts, topics = scattered(5, 41.4, 2.2)
    scan = ts.TweetScan(radius_text=1, user_diversity=0).fit(posts)
    distances = scaled_distances(posts, topics, scan)
    peer = DBSCAN(eps=1, min_samples=10, metric="precomputed").fit(distances)
    cores = peer.core_sample_indices_
    assert np.array_equal(scan.core_sample_indices_, cores)
    assert same_groups(scan.labels_[cores], peer.labels_[cores])


def test_the_order_of_rows_and_the_threads_change_nothing():
    posts, topics = scattered(6, 41.4, 2.2)
    posts = posts.with_columns(pl.col("time").dt.round("30m"), pl.col("lat", "lon").round(3))
    order = np.random.default_rng(0).permutation(len(posts))
    scan = ts.TweetScan(radius_text=0.4, min_posts=5, radius_s=1800)
    labels = scan.set_params(n_jobs=1).fit_predict(posts, topics=topics)
    shuffled = scan.set_params(n_jobs=4).fit_predict(posts[order], topics=topics[order])
    assert labels.max() > 2
    assert np.array_equal(labels[order], shuffled)


def test_a_post_equally_near_two_events_joins_the_same_one_in_any_order():
    one = crowd(9, 1, 41.4, 2.2, "words", minutes=0, metres=0)
    minutes = pl.Series([-20, -20, -20, -10, 0, 10, 20, 20, 20])
    posts = one.with_columns(pl.col("time") + pl.duration(minutes=minutes))
    scan = ts.TweetScan(radius_s=600, radius_text=1, min_posts=4)
    for labels in scan.fit_predict(posts), scan.fit_predict(posts.reverse())[::-1]:
        assert same_groups(labels, [0] * 5 + [1] * 4)


def test_many_posts_at_one_point_are_an_event_unless_they_are_one_account():
    many = crowd(5000, 12, 41.4, 2.2, "fireworks", metres=0)
    scan = ts.TweetScan(n_topics=2).fit(many)
    assert scan.events_.select("n_posts", "radius_m").rows() == [(5000, 0)]
    assert np.isfinite(scan.events_["strength"][0])
    assert scan.fit(many.with_columns(user=pl.lit("bot"))).events_.is_empty()


def test_ctrl_c_waits_for_few_posts_where_all_are_neighbours(monkeypatch):
    def interrupted(grid, first, last, *_):
        raise KeyboardInterrupt(last - first)

    monkeypatch.setattr("topicsmith.events.scan.fitting.find_cores", interrupted)
    heap = crowd(50_000, 12, 41.4, 2.2, "fireworks", metres=0, minutes=1)
    with pytest.raises(KeyboardInterrupt) as stop:
        ts.TweetScan(radius_text=1).fit(heap)
    assert stop.value.args[0] * len(heap) <= 10_000_000


def test_a_sample_gives_nearly_the_strengths_of_all_posts(monkeypatch):
    city = ts.simulate_city(8000, n_days=8, n_events=0)
    crowds = [crowd(n, n % 150, 41.33, 2.1, "gig", seed=n) for n in (30, 200, 1000)]
    posts, scan = pl.concat([city, *crowds]), ts.TweetScan(radius_text=1, min_posts=25)
    whole = scan.fit(posts).events_.head(3)
    monkeypatch.setattr("topicsmith.events.scan.fitting._ENOUGH_POSTS", 2000)
    sampled = scan.fit(posts).events_.head(3)
    assert sampled["n_posts"].to_list() == whole["n_posts"].to_list() == [1000, 200, 30]
    assert sampled["strength"].to_numpy() == pytest.approx(whole["strength"].to_numpy(), rel=0.2)


def test_learnt_topics_separate_two_crowds_in_one_place():
    words = ["wine cava cellar tasting", "tacos burger paella queue"]
    posts = pl.concat([crowd(40, 12, 41.4, 2.2, text, seed=n) for n, text in enumerate(words)])
    scan = ts.TweetScan(n_topics=2, radius_text=0.5)
    assert min(f1_by_event(posts, scan.fit_predict(posts)).values()) == 1
    assert len(scan.set_params(radius_text=1).fit(posts).events_) == 1


@pytest.mark.parametrize(
    ("settings", "topics", "message"),
    [
        ({"radius_m": 0}, None, "radius_m"),
        ({"radius_s": float("nan")}, None, "radius_s"),
        ({"user_diversity": 2}, None, "from 0 to 1"),
        ({}, np.ones((3, 2)), "a row for each of 10"),
        ({}, np.zeros((10, 2)), "not all zero"),
    ],
)
def test_bad_settings_are_refused(settings, topics, message):
    with pytest.raises(ts.TopicsmithError, match=message):
        ts.TweetScan(**settings).fit(crowd(10, 1, 41.4, 2.2, "words"), topics=topics)
