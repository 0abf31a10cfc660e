"""What both detectors share: reading posts, describing events, and the command."""

import json
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from cities import crowd, f1_by_event, same_groups

import topicsmith as ts
from topicsmith.events.columns import read_places, read_seconds

TABLES = "posts", "events"
DETECTORS = [ts.Warble(), ts.TweetScan(radius_text=1)]


@pytest.fixture(scope="module")
def posts():
    """A quiet city, then a large event and a small one."""
    large = crowd(60, 30, 41.44, 2.1, "fireworks finale", metres=50)
    small = crowd(20, 12, 41.34, 2.25, "parade giants")
    return pl.concat([ts.simulate_city(600, n_days=2, n_events=0), large, small])


@pytest.mark.parametrize("detector", DETECTORS, ids=repr)
def test_an_event_is_described_by_its_posts(posts, detector):
    events = detector.fit(posts).events_
    assert events["event"].to_list() == [0, 1] and events["strength"].is_sorted(descending=True)
    first, members = events.row(0, named=True), posts.filter(detector.labels_ == 0)
    assert (first["n_posts"], first["n_users"]) == (60, 60)
    assert (first["start"], first["end"]) == (members["time"].min(), members["time"].max())
    centre = members["lat"].mean(), members["lon"].mean()
    assert (first["lat"], first["lon"]) == pytest.approx(centre, abs=1e-6)
    assert first["radius_m"] == pytest.approx(50 * np.sqrt(-2 * np.log(0.1)), rel=0.2)
    assert first["words"] == ["finale", "fireworks"]
    assert detector.labels_[first["example_rows"]].tolist() == [0, 0, 0]


@pytest.mark.parametrize("detector", DETECTORS, ids=repr)
def test_an_event_may_straddle_the_antimeridian_and_be_all_there_is(detector):
    posts = crowd(40, 12, -16.8, 180, "regatta", metres=60)
    assert posts["lon"].min() < 0 < posts["lon"].max()
    (event,) = detector.fit(posts).events_.to_dicts()
    assert event["n_posts"] == 40 and abs(event["lon"]) > 179.999 and event["radius_m"] < 200


def test_two_crowds_and_a_stray_need_no_background():
    crowds = [crowd(30, 12, lat, 2.2, text) for lat, text in [(41.4, "gig"), (41.5, "match")]]
    labels = ts.Warble().fit_predict(pl.concat([*crowds, crowd(1, 12, -33.9, 151.2, "hello")]))
    assert same_groups(labels, [0] * 30 + [1] * 30 + [-1])


def test_posts_that_all_have_one_date_and_no_time_of_day_are_refused(posts):
    with pytest.raises(ts.DataError, match="same time"):
        ts.Warble().fit(posts.with_columns(time=pl.lit("2025-06-02")))


def test_one_account_for_all_posts_is_pointed_out(posts, capsys):
    with ts.quiet(False):
        assert ts.Warble().fit(posts.with_columns(user=pl.lit("anonymous"))).events_.is_empty()
    assert "same `user`" in capsys.readouterr().err


def test_a_mistake_in_earlier_posts_is_said_to_be_theirs(posts):
    with pytest.raises(ts.DataError, match=r"earlier posts.*`lat`"):
        ts.Warble().fit(posts, history=posts.drop("lat"))


def test_dates_alone_will_do_over_several_days():
    city = ts.simulate_city(6000, n_days=10, n_events=3).with_columns(pl.col("time").dt.date())
    labels = ts.Warble().fit_predict(city)
    assert labels.max() == 2 and min(f1_by_event(city, labels).values()) > 0.8


def test_thousands_of_posts_at_one_point(posts):
    heap = crowd(20_000, 20, 41.4, 2.3, "goal", metres=0, minutes=0)
    warble = ts.Warble().fit(pl.concat([posts, heap]))
    assert warble.events_.select("n_posts", "radius_m").row(0) == (20_000, 0)
    assert np.isfinite(warble.probabilities_).all()


@pytest.mark.parametrize("detector", [ts.Warble(), ts.TweetScan()], ids=repr)
@pytest.mark.parametrize("n_posts", [1, 2])
def test_too_little_to_go_on_gives_no_events(detector, n_posts, tmp_path):
    detector.fit(crowd(n_posts, 1, 41.4, 2.2, "")).write(tmp_path)
    assert detector.labels_.tolist() == [-1] * n_posts
    assert pl.read_csv(tmp_path / "events.csv").shape == (0, 11)


def test_the_background_is_the_density_of_an_even_city():
    rng = np.random.default_rng(0)
    even = crowd(20_000, 0, 0, 0, "hello", minutes=0).with_columns(
        pl.col("time") + pl.duration(seconds=pl.Series(rng.integers(100 * 3600, size=20_000))),
        lat=pl.Series(60 + rng.random(20_000) * 10 / 111.195),
        lon=pl.Series(100 + rng.random(20_000) * 20 / 111.195),
    )
    usual = ts.Warble().fit(even).background_
    assert usual["posts_per_hour"].median() == pytest.approx(200, rel=0.05)
    assert usual["share_per_km2"].median() == pytest.approx(1 / 100, rel=0.1)
    assert usual["time"].equals(even["time"])


@pytest.mark.parametrize(
    ("written", "zone"),
    [
        ("2026-03-01T23:30-05:00", None),
        ("2026-03-02T04:30Z", "Asia/Tokyo"),
        ("2026-03-02 05:30", "Europe/Madrid"),
        ("Mon Mar 02 04:30:00 +0000 2026", None),
        (1772425800, "Europe/Madrid"),
        (1772425800000, None),
        (datetime(2026, 3, 2, 5, 30), "Europe/Madrid"),
    ],
)
def test_ways_of_writing_one_instant(written, zone):
    instant = datetime(2026, 3, 2, 4, 30, tzinfo=UTC).timestamp()
    assert read_seconds(pl.Series("time", [written]), zone, None).tolist() == [instant]


def test_the_hours_in_which_clocks_change():
    written = ["2025-10-26T02:30+02:00", "2025-10-26T02:30+01:00", "2025-03-30 02:30"]
    seconds = read_seconds(pl.Series("time", written), "Europe/Madrid", None)
    assert seconds[1] - seconds[0] == 3600
    assert seconds[2] == datetime(2025, 3, 30, 1, 30, tzinfo=UTC).timestamp()


def test_ways_of_writing_degrees():
    lat = pl.Series("lat", ["-33,5", " 33.5° S", "−33.5", "", "0", "NaN"])
    lon = pl.Series("lon", ["-70,25", "70.25W", "-7.025e1", "3", "0.0", "3"])
    expected = [[-33.5] * 3 + [np.nan] * 3, [-70.25] * 3 + [np.nan] * 3]
    assert np.array_equal(read_places(lat, lon), expected, equal_nan=True)


def test_the_command_keeps_every_row_and_writes_three_files(posts, command, tmp_path):
    row = pl.int_range(pl.len())
    spoilt = posts.with_columns(
        pl.when(row != 0).then("time"),
        pl.when(row != 1).then(pl.col("lat", "lon")).otherwise(0.0),
        id=pl.format("={}", row),
    )
    spoilt.rename({"lat": "Latitude", "time": "created_at"}).write_csv(tmp_path / "in.csv")
    out = tmp_path / "new" / "found"
    status, printed, notes = command(
        "events", tmp_path / "in.csv", "--out", out, "--time-zone", "Europe/Madrid"
    )
    assert status == 0 and "finale fireworks" in printed and "Europe/Madrid" in printed
    assert "1 post(s) have no usable time" in notes and "no usable place" in notes

    rows, events = (pl.read_csv(out / f"{x}.csv", infer_schema_length=None) for x in TABLES)
    assert rows.columns == ["row", "id", "event", "probability"]
    assert rows.row(0) == (0, "'=0", None, None) and rows["row"].to_list() == list(range(680))
    assert rows["event"].to_list() == [None] * 600 + [0] * 60 + [1] * 20
    assert rows["probability"].drop_nulls().is_between(0.5, 1).all()
    assert events.columns[:9] == [
        *("event", "n_posts", "n_users", "start", "end", "lat", "lon", "radius_m", "words")
    ]
    assert datetime.fromisoformat(events["start"][0]) == posts["time"][600:660].min()
    assert events["start"][0].endswith("+02:00")
    features = json.loads((out / "events.geojson").read_text())["features"]
    assert [tuple(f["geometry"]["coordinates"]) for f in features] == events["lon", "lat"].rows()


def test_the_command_runs_tweet_scan_with_its_options(posts, command, tmp_path):
    posts.write_parquet(data := tmp_path / "in.parquet")
    options = "--method", "tweetscan", "--min-posts", 30, "--json", "--history", data
    status, printed, _ = command("events", data, "--out", tmp_path, *options)
    assert status == 0 and [event["n_posts"] for event in json.loads(printed)] == [60]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("text,time,lat,lon\nhi,2024-01-01,139.7,35.6", "", "swapped"),
        ("text,time,lat,lon\nhi,2024-01-01,4581234,431234", "", "decimal degrees"),
        ("text,time,lat,lon\nhi,2024-01-01,north,3", "", "Cannot read `lat`"),
        ("text,time,lat,lon\nhi,03/04/2024,1,2", "", "--date-order"),
        ("text,time,lat,lon\nhi,2024-01-01,0,0", "", "No post has both"),
        ("text,time,lat,x\nhi,2024-01-01,1,2", "", "--lon NAME"),
        ("text,time,lat,lon\nhi,2024-01-01,1,2", "--time-zone Mars", "no time zone"),
        ("text,time,lat,lon\nhi,2024-01-01,1,2", "--radius-m 9", "needs --method tweetscan"),
    ],
)
def test_mistakes_are_named(command, tmp_path, table, options, message):
    (data := tmp_path / "in.csv").write_text(table)
    status, _, said = command("events", data, "--out", tmp_path / "found", *options.split())
    assert status == 1 and message in said
    assert not (tmp_path / "found").exists()


def test_the_input_is_never_overwritten(posts, command, tmp_path):
    posts.write_csv(data := tmp_path / "posts.csv")
    status, _, said = command("events", data, "--out", tmp_path)
    assert status == 1 and "also an input" in said and pl.read_csv(data).width == 6


def test_the_simulated_city_is_as_asked_and_repeatable():
    city = ts.simulate_city(3000, n_days=3, n_events=5, random_state=4)
    assert len(city) == 3000 and city["event"].drop_nulls().n_unique() == 5
    assert city["time"].dt.date().n_unique() == 3
    assert city.equals(ts.simulate_city(3000, 3, 5, 4))
    assert not city.equals(ts.simulate_city(3000, 3, 5, 5))
