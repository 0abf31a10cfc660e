"""A column of times, however they were written, to dates and clock times in one zone."""

from __future__ import annotations

from collections.abc import Mapping

from topicsmith.corpus.numbers import check_unread, filled_text
from topicsmith.deferred import pl
from topicsmith.errors import DataError, TopicsmithError, one_of
from topicsmith.notes import note

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "est": -5, "edt": -4}
_ZONES |= {"cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_CLOCK = (
    r"(?:t|\bat\s+|\b)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,]\d+)?)?"
    rf"\s*(?:(?<half>[ap])\.?m\b\.?)?\s*(?:(?<zone>{'|'.join(_ZONES)})\b)?"
    r"(?:\s*(?<sign>[+-])(?<ahead>[01]?\d):?(?<more>[0-5]\d)?\b)?(?:\s*\(.*\))?"
)
_WEEKDAY = r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?"
_DAY, _YEAR = r"(?<day>\d\d?)(?:st|nd|rd|th)?", r"(?<year>\d{4}|\d\d)"
_MONTH = rf"(?<month>{'|'.join(_MONTHS)})[a-z]*"
# These match what is left of a time without its clock, once each separator is a space.
_DATES = (
    r"^(?<year>\d{4})(?: (?<month>\d\d?)(?: (?<day>\d\d?))?)?$",
    r"^(?<year>(?:19|20)\d\d)(?<month>\d\d)(?<day>\d\d)?$",
    rf"^(?<year>\d{{4}}) {_MONTH}(?: {_DAY})?$",
    rf"^{_MONTH} {_DAY} {_YEAR}$",
    rf"^(?:{_DAY} ?(?:of )?)?{_MONTH} ?(?<year>\d{{4}})$",
    rf"^{_DAY} {_MONTH} {_YEAR}$",
    r"^(?<month>\d\d?) (?<year>\d{4})(?<day>)$",
)
_EITHER_WAY = r"^(?<{}>\d\d?) (?<{}>\d\d?) (?<year>\d{{4}}|\d\d)$"
_ORDERS = {"dmy": ("day", "month"), "mdy": ("month", "day")}
_SPREADSHEET_1970 = 25_569
_MICROSECONDS_PER_YEAR = 365.2425 * 86_400e6


def local_times(
    column: pl.Series, time_zone: str | None = None, date_order: str | None = None
) -> pl.Series:
    """What a clock in `time_zone` showed at each time, or null. Times without a zone are in it.

    The zone defaults to the column's own, or else UTC. `date_order` settles dates like 03/04/2024.
    """
    if date_order is not None:
        one_of("date_order (--date-order)", date_order, _ORDERS)
    own_zone = getattr(column.dtype, "time_zone", None)
    zone = _checked_zone(time_zone or own_zone or "UTC")
    if column.dtype in (pl.Date, pl.Datetime):
        return _shown_in(zone, column) if own_zone else column.cast(pl.Datetime("us"))
    text = filled_text(column).str.replace(r"^(\d+)\.0$", "$1")
    times = _from_numbers(text, zone)
    times = _from_text(text, zone, date_order) if times is None else times
    check_unread(column, text, times, "times", "2024-03-31 18:00")
    return times


def _checked_zone(zone: str) -> str:
    try:
        pl.Series([0], dtype=pl.Datetime).dt.replace_time_zone(zone)
    except (pl.exceptions.PolarsError, TypeError):
        raise TopicsmithError(
            f"There is no time zone `{zone}`. Give one such as Europe/Paris or UTC."
        ) from None
    return zone


def _shown_in(zone: str, instants: pl.Series) -> pl.Series:
    """Instants that have no zone of their own are in UTC."""
    return instants.dt.convert_time_zone(zone).dt.replace_time_zone(None).dt.cast_time_unit("us")


def _from_numbers(text: pl.Series, zone: str) -> pl.Series | None:
    """Unix times of any unit, spreadsheet days or years with fractions; None for anything else."""
    numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    middle = numbers.median()
    if not isinstance(middle, float) or 2 * numbers.count() < text.count():
        return None
    if 1e8 <= middle < 1e19:
        microseconds = numbers * next(s for s in (1e6, 1e3, 1, 1e-3) if middle * s < 1e16)
    elif 1000 <= middle < 3000 and (numbers % 1 > 0).any():
        microseconds = (numbers - 1970) * _MICROSECONDS_PER_YEAR
    elif 10_000 <= middle < 80_000:  # 1927 to 2119
        note(f"Took the numbers in `{text.name}` as a spreadsheet's days since 1900, in {zone}.")
        microseconds = ((numbers - _SPREADSHEET_1970) * 86_400).round() * 1e6
        zone = "UTC"  # these are clock times, and are not to be shifted
    else:
        return None
    # Up to the year 9999, which is all that Python can show.
    possible = microseconds.is_between(-6e16, 2.5e17).fill_null(False)
    instants = microseconds.set(~possible, None).cast(pl.Int64).cast(pl.Datetime("us"))
    return _shown_in(zone, instants)


def _from_text(text: pl.Series, zone: str, date_order: str | None) -> pl.Series:
    cell = pl.first().str  # in one query, the two searches run side by side
    searches = {"clock": cell.extract_groups(_CLOCK), "rest": cell.replace(_CLOCK, " ")}
    clock = text.to_frame().select(**searches).unnest("clock")
    hour, minute, second, ahead, more = (
        pl.col(name).cast(pl.Int64, strict=False).fill_null(0)
        for name in ("hour", "minute", "second", "ahead", "more")
    )
    half = pl.col("half").replace_strict({"a": 0, "p": 12}, default=None)
    hour = pl.when(half.is_null() | (hour > 12)).then(hour).otherwise(hour % 12 + half)
    written = pl.when((hour < 24) & (minute < 60) & (second < 61)).then(
        pl.lit(_dates(clock["rest"].alias(text.name), date_order)).cast(pl.Datetime("us"))
        + pl.duration(hours=hour, minutes=minute, seconds=second.clip(0, 59))
    )
    offset = pl.coalesce(
        pl.col("sign").replace_strict({"+": 1, "-": -1}, default=None) * (60 * ahead + more),
        pl.col("zone").replace_strict(_ZONES, default=None) * 60,
    )
    parts = clock.select(written=written, instant=written - pl.duration(minutes=offset))
    if (clock["hour"].is_not_null() & parts["instant"].is_null()).any():
        note(f"Times in `{text.name}` that have no zone are taken to be in {zone}.")
    return _shown_in(zone, parts["instant"]).fill_null(parts["written"])


def _dates(text: pl.Series, date_order: str | None) -> pl.Series:
    distinct = text.drop_nulls().unique(maintain_order=True)
    spaced = (
        distinct.str.replace(_WEEKDAY, " ").str.replace_all(r"[\s,./-]+", " ").str.strip_chars()
    )
    either = {order: _matching(spaced, _EITHER_WAY.format(*two)) for order, two in _ORDERS.items()}
    dates = either[date_order or _settled_order(distinct, either)]
    for pattern in _DATES:
        dates = dates.fill_null(_matching(spaced, pattern))
    return text.replace_strict(distinct, dates, default=None, return_dtype=pl.Date)


def _matching(text: pl.Series, pattern: str) -> pl.Series:
    """The dates that match, and are in the calendar. A missing month or day is the first."""
    year = pl.col("year").cast(pl.Int64, strict=False)
    two_digits = pl.col("year").str.len_bytes() == 2
    # Years before 1000, such as 0001, stand for no date.
    century = pl.when(two_digits).then(2000 - 100 * (year >= 69)).when(year >= 1000).then(0)
    month = pl.col("month").replace({name: str(n + 1) for n, name in enumerate(_MONTHS)})
    day = pl.col("day").replace("", None)
    date = pl.format("{}-{}-{}", year + century, month.fill_null("1"), day.fill_null("1"))
    parts = text.str.extract_groups(pattern).struct.unnest()
    return parts.select(date.str.to_date("%Y-%m-%d", strict=False)).to_series()


def _settled_order(text: pl.Series, either: Mapping[str, pl.Series]) -> str:
    """Whether days or months come first, if the dates tell."""
    dmy, mdy = either["dmy"], either["mdy"]
    only_dmy, only_mdy = (dmy.is_not_null() & mdy.is_null()), (mdy.is_not_null() & dmy.is_null())
    if only_dmy.any() != only_mdy.any():
        return "dmy" if only_dmy.any() else "mdy"
    unclear = text.filter(dmy.ne_missing(mdy))
    # Nobody puts the month first in dates with dots.
    if not only_mdy.any() and unclear.str.contains(r"\d\.\s*\d+\.").all():
        return "dmy"
    raise DataError(
        f"It is ambiguous whether days or months come first in `{text.name}`, as in "
        f"{unclear[0].strip()}. Say which with date_order (--date-order): dmy or mdy."
    )
