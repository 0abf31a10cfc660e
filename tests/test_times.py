"""Times, as users write them."""

from datetime import UTC, date, datetime

import polars as pl
import pytest

import topicsmith as ts
from topicsmith.corpus.times import local_times

INSTANT, DAY = datetime(2026, 3, 2, 4, 30), datetime(2026, 3, 2)
WRITTEN = {
    INSTANT: [
        "2026-03-01T23:30-05:00",
        "2026-03-02T04:30Z",
        "2026-03-02T04:30:00.000Z",
        "2026-03-01 20:30:00 -0800",
        "2026-03-02 10:00:00+05:30",
        "2026-03-02 05:30:00+01",
        "2026/03/02 4:30",
        "Mon Mar 02 04:30:00 +0000 2026",
        "Sun, 1 Mar 2026 23:30:00 EST",
        "Mon Mar 02 2026 05:30:00 GMT+0100 (Central European Time)",
        "March 2nd, 2026 at 4:30 a.m.",
        "1 March 2026 11:30 PM -05:00",
        "2026-03-02 12:30 AM -0400",
    ],
    DAY: ["2026-03-02", " 20260302 ", "2-Mar-26", "02MAR2026", "Monday, March 2, 2026", "2.3.2026"],
    datetime(2026, 3, 1): ["2026-03", "March 2026", "3/2026", "202603"],
    datetime(2026, 1, 1): ["2026"],
    None: ["", None, "N/A"],
}


def read(values, **options):
    return local_times(pl.Series("when", values), **options).to_list()


def test_one_column_may_mix_every_way_of_writing():
    cases = {text: time for time, texts in WRITTEN.items() for text in texts}
    assert dict(zip(cases, read(list(cases)), strict=True)) == cases


@pytest.mark.parametrize("scale", [1, 10**3, 10**6, 10**9])
def test_unix_times(scale):
    stamp = int(INSTANT.replace(tzinfo=UTC).timestamp()) * scale
    assert read([stamp, None]) == read([str(stamp), ""]) == [INSTANT, None]


def test_years_and_typed_columns():
    assert read([1999, 2001]) == read([1999.0, 2001.0]) == [datetime(y, 1, 1) for y in (1999, 2001)]
    assert read([2000.5])[0].strftime("%Y-%m") == "2000-07"
    assert read([date(2026, 3, 2)]) == [DAY]
    assert read([INSTANT], time_zone="Asia/Tokyo") == [INSTANT]


def test_a_zone_moves_only_the_times_that_have_one(capsys):
    evening = datetime(2026, 3, 1, 23, 30)
    zone = {"time_zone": "America/New_York"}
    assert read(["2026-03-02T04:30Z", "2026-03-02 04:30"], **zone) == [evening, INSTANT]
    assert "no zone are taken to be in America/New_York" in capsys.readouterr().err
    assert read([INSTANT.replace(tzinfo=UTC)], **zone) == [evening]


def test_days_and_months_are_never_guessed():
    march, april = datetime(2024, 3, 4), datetime(2024, 4, 3)
    with pytest.raises(ts.DataError, match=r"ambiguous.*03/04/2024.*--date-order"):
        read(["03/04/2024", "05/05/2024"])
    with pytest.raises(ts.DataError, match="ambiguous"):
        read(["12/25/2024", "25/12/2024"])
    assert read(["03/04/2024", "12/25/2024"])[0] == read(["3/4/24"], date_order="mdy")[0] == march
    assert read(["03/04/2024", "25/12/2024"])[0] == read(["3/4/24"], date_order="dmy")[0] == april


def test_what_is_not_a_time_is_named(capsys):
    good = ["2024-01-01"] * 30
    assert read([*good, "2024-02-30", "2024-01-01 25:00", "0001-01-01"])[-3:] == [None] * 3
    assert "3 of the times in `when`: row 30 has '2024-02-30'" in capsys.readouterr().err
    for values in (["soon"], [3, 4], [True]):
        with pytest.raises(ts.DataError, match="Cannot read `when` as times: row 0"):
            read(values)
    with pytest.raises(ts.TopicsmithError, match="no time zone `Mars`"):
        read(good, time_zone="Mars")
