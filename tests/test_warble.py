import numpy as np
import polars as pl
import pytest
from cities import crowd, f1_by_event, same_groups
from scipy import stats
from scipy.special import gammaln
from sklearn.base import clone

import topicsmith as ts
from topicsmith.events.members import Members
from topicsmith.events.posts import read_posts
from topicsmith.events.warble.gaussians import Gaussians
from topicsmith.events.warble.mixture import Mixture
from topicsmith.events.warble.topics import SharedTopics

PARK = 41.43, 2.12  # in the simulated city's outskirts


@pytest.fixture(scope="module")
def quiet_city():
    return ts.simulate_city(6000, n_days=6, n_events=0)


@pytest.fixture(scope="module")
def city():
    return ts.simulate_city(2500, n_days=2, n_events=6)


def found_in(*parts, **settings):
    posts = pl.concat(parts)
    warble = ts.Warble(**settings).fit(posts)
    return warble, f1_by_event(posts, warble.labels_)


@pytest.mark.parametrize("n_axes", [1, 2])
def test_the_gaussians_bound_is_the_exact_evidence_when_assignments_are_known(n_axes):
    """The evidence is a product of Student's t predictions."""
    offsets = np.random.default_rng(0).normal(30, 80, (n_axes, 12))
    offsets[0] += offsets[-1] / 2
    pairs = Members(np.zeros(12, dtype=int), np.arange(12), np.ones(12), 1)
    gaussians = Gaussians(pairs, offsets, spread=50, weight=3, blur=0)
    gaussians.update(pairs.share)

    exact, mean, beta, dof, scatter = 0, np.zeros(n_axes), 1e-3, 3, 3 * 50**2 * np.eye(n_axes)
    for x in offsets.T:
        df = dof - n_axes + 1
        exact += stats.multivariate_t(mean, scatter * (beta + 1) / (beta * df), df).logpdf(x)
        scatter = scatter + beta / (beta + 1) * np.outer(x - mean, x - mean)
        mean, beta, dof = (beta * mean + x) / (beta + 1), beta + 1, dof + 1
    assert gaussians.scores().sum() - gaussians.divergence() == pytest.approx(exact, abs=1e-8)


def test_the_bound_of_one_shared_topic_is_the_exact_evidence(city):
    posts = read_posts(ts.read(city), None, None, None)
    n_words = len(posts.words.vocabulary)
    text = SharedTopics(Members.none(), posts, np.full((1, n_words), 1 / n_words), learnt=True)
    text.update(np.zeros(0), 1 / posts.weights)
    counts = np.bincount(posts.words.ids, minlength=n_words)
    exact = gammaln(0.1 * n_words) - gammaln(0.1 * n_words + counts.sum())
    exact += (gammaln(0.1 + counts) - gammaln(0.1)).sum()
    assert text.scores()[1].sum() - text.divergence() == pytest.approx(exact)


@pytest.mark.parametrize("background", [True, False])
@pytest.mark.parametrize("topics", ["own", "joint", "fixed"])
def test_the_bound_never_falls(city, topics, background, monkeypatch):
    """In every ascent of the search, made to go on long after it would stop."""
    ascents, run = [], Mixture.run

    def run_on(mixture, n_steps, tolerance):
        run(mixture, 15, -1e9)
        ascents.append(np.diff(mixture.bounds))

    monkeypatch.setattr(Mixture, "run", run_on)
    warble = ts.Warble(topics=topics, background=background, n_topics=10).fit(city)
    assert np.min(ascents) > -1e-7 and np.max(ascents) > 10
    assert np.array_equal(np.diff(warble.trace_["bound"]), ascents[-1])
    assert np.mean(list(f1_by_event(city, warble.labels_).values())) > 0.5


def test_joint_topics_are_distributions_that_learn_an_events_words(quiet_city):
    fair = crowd(60, 60, *PARK, "wine cava cellar")
    warble, _ = found_in(quiet_city, fair, topics="joint", n_topics=8)
    assert warble.topic_word_.sum(axis=1) == pytest.approx(np.ones(8))
    topic = warble.topic_word_[warble.topic_word_[:, warble.vocabulary_.index("wine")].argmax()]
    assert {warble.vocabulary_[word] for word in topic.argsort()[-3:]} == {"wine", "cava", "cellar"}


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_the_planted_events_and_their_number(seed):
    posts = ts.simulate_city(10_000, n_days=5, n_events=12, random_state=seed)
    warble, scores = found_in(posts)
    assert np.mean(list(scores.values())) > 0.9
    assert abs(len(warble.events_) - 12) <= 1


def test_stations_hot_spots_and_bots_are_no_events():
    assert len(ts.Warble().fit(ts.simulate_city(50_000, n_days=10, n_events=0)).events_) == 0


@pytest.mark.parametrize("minutes", [2.5, 240])
def test_events_last_from_ten_minutes_to_all_day(quiet_city, minutes):
    warble, scores = found_in(quiet_city, crowd(30, 62, *PARK, "gig", minutes=minutes))
    assert scores["gig"] > 0.95 and len(warble.events_) == 1


def test_one_account_is_no_event_but_many_with_the_same_words_are(quiet_city):
    same = crowd(500, 60, *PARK, "vote yes", metres=0)
    assert found_in(quiet_city, same)[1] == {"vote yes": 1}
    assert found_in(quiet_city, same.with_columns(user=pl.lit("bot")))[0].events_.is_empty()


def test_words_alone_separate_two_events(quiet_city):
    themes = "wine cava cellar", "tacos burger paella"
    crowds = [crowd(25, 60, *PARK, words, seed=n) for n, words in enumerate(themes)]
    assert min(found_in(quiet_city, *crowds)[1].values()) > 0.95


def test_a_daily_routine_is_no_event_but_two_matches_in_a_week_are(quiet_city):
    days = [crowd(40, 24 * day + 19, *PARK, "match goal", seed=day) for day in range(6)]
    assert found_in(quiet_city, *days)[0].events_.is_empty()
    assert found_in(quiet_city, days[1], days[4])[0].events_["n_posts"].to_list() == [40, 40]


def test_matches_on_three_days_running_are_three_events(quiet_city):
    days = [crowd(30, hour, *PARK, "match goal", minutes=70, seed=hour) for hour in (44, 68, 86)]
    assert found_in(quiet_city, *days)[0].events_["n_posts"].to_list() == [30, 30, 30]


@pytest.mark.parametrize("minutes", [90, 150])
def test_a_festival_is_an_event_for_each_evening(minutes):
    """The search finds short evenings apart, and long ones together."""
    year = ts.simulate_city(4000, n_days=365, n_events=0)
    evenings = [
        crowd(6, 24 * day + 20, *PARK, "lights festival", minutes=minutes, seed=day)
        for day in range(100, 104)
    ]
    warble, _ = found_in(year, *evenings)
    assert same_groups(warble.labels_[-24:], np.repeat(np.arange(4), 6))
    assert len(warble.events_) == 4


def test_a_gathering_that_goes_on_through_the_nights_stays_whole():
    year = ts.simulate_city(4000, n_days=365, n_events=0)
    warble, scores = found_in(year, crowd(200, 2400, *PARK, "vigil", minutes=900))
    assert scores["vigil"] > 0.95 and len(warble.events_) == 1


def test_chance_crowds_in_small_towns_are_no_events():
    towns = (ts.simulate_city(1000, 3, 0, seed) for seed in range(20))
    assert sum(len(ts.Warble().fit(town).events_) for town in towns) == 0


def test_an_earthquake_felt_in_several_towns_is_one_event(quiet_city):
    towns = [(41.39, 2.17, 3000), (41.55, 2.1, 1500), (41.5, 2.3, 500), (41.45, 2.2, 15_000)]
    felt = [
        crowd(150, 52, lat, lon, "earthquake shaking", minutes=5, metres=metres, seed=metres)
        for lat, lon, metres in towns
    ]
    warble, scores = found_in(quiet_city, *felt)
    assert len(warble.events_) == 1 and scores["earthquake shaking"] > 0.95


def test_earlier_posts_show_what_is_usual(quiet_city):
    days = [crowd(40, 24 * day + 8, *PARK, "ferry queue", seed=day) for day in range(6)]
    posts = pl.concat([quiet_city, *days, crowd(30, 135, 41.36, 2.2, "parade")])
    is_today = pl.col("time").dt.day() == 7
    today, earlier = posts.filter(is_today), posts.filter(~is_today)
    alone = f1_by_event(today, ts.Warble().fit_predict(today))
    informed = f1_by_event(today, ts.Warble().fit_predict(today, history=earlier))
    assert alone["ferry queue"] > 0.9 and informed["ferry queue"] == 0
    assert informed["parade"] > 0.9


def test_a_word_in_fashion_all_over_town_is_no_event(quiet_city):
    is_keen = (pl.col("time").dt.day() == 5) & (pl.int_range(pl.len()) % 8 == 0)
    text = pl.when(is_keen).then(pl.col("text") + " #tbt #throwback").otherwise("text")
    assert ts.Warble().fit(quiet_city.with_columns(text=text)).events_.is_empty()


def test_a_post_without_a_place_joins_by_its_words_and_time(quiet_city):
    gig = crowd(30, 60, *PARK, "gig encore")
    lost = [crowd(1, hour, *PARK, text) for hour, text in [(60, "gig"), (20, "gig"), (60, "tea")]]
    nowhere = pl.concat(lost).with_columns(lat=None, lon=None)
    posts = pl.concat([quiet_city, gig, nowhere], how="vertical_relaxed")
    assert ts.Warble().fit_predict(posts)[-3:].tolist() == [0, -1, -1]


def test_strays_and_gaps_leave_the_events_alone(city):
    strays = [crowd(1, 20, lat, lon, "hello") for lat, lon in [(-33.9, 151.2), (64.1, -21.9)]]
    clock = crowd(1, -24 * 365 * 40, *PARK, "hello")
    later = ts.simulate_city(2500, 2, 0).with_columns(pl.col("time").dt.offset_by("90d"))
    warble, scores = found_in(city, *strays, clock, later)
    assert scores.pop("hello") == 0 and min(scores.values()) > 0.85
    assert len(warble.events_) == 6


def test_threads_and_the_order_of_rows_change_nothing():
    posts = ts.simulate_city(8000, n_days=4, n_events=40)
    order = np.random.default_rng(0).permutation(len(posts))
    one = ts.Warble(n_jobs=1).fit(posts)
    assert np.array_equal(one.probabilities_, ts.Warble(n_jobs=3).fit(posts).probabilities_)
    assert same_groups(one.labels_[order], ts.Warble().fit_predict(posts[order]))


def test_restarts_keep_the_highest_bound_and_max_events_the_strongest(city):
    once = ts.Warble().fit(city)
    again = clone(once).set_params(n_init=4).fit(city)
    assert again.trace_["bound"][-1] >= once.trace_["bound"][-1]
    two = ts.Warble(max_events=2).fit(city).events_
    assert two["words"].list.first().equals(once.events_["words"].list.first().head(2))


@pytest.mark.parametrize(
    "settings", [{"topics": "lda"}, {"min_users": 0}, {"typical_metres": -1}, {"n_init": 0.5}]
)
def test_bad_settings_are_refused(city, settings):
    with pytest.raises(ts.TopicsmithError, match=next(iter(settings))):
        ts.Warble(**settings).fit(city)
