"""The columns that say when, where and who, as numbers."""

import numpy as np
import polars as pl

from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.numbers import check_unread, filled_text, folded
from topicsmith.corpus.times import local_times
from topicsmith.errors import DataError, listing
from topicsmith.events.arrays import Floats, Ints, number_keys
from topicsmith.notes import note, quiet

_DEGREES = (
    r"^(?<before>[nsew])?\s*(?<minus>-)?\+?(?<whole>[\d.]+(?:e[+-]?\d+)?)\s*(?:°|deg)?\s*"
    r"(?:(?<minutes>\d[\d.]*)\s*['′’]\s*)?(?:(?<seconds>\d[\d.]*)\s*(?:[\"”]|['′’]{2})\s*)?"
    r"(?<after>[nsew])?$"
)


def required_column(corpus: Corpus, role: str) -> pl.Series:
    if (column := corpus.find_column(role)) is None:
        raise DataError(
            f"Finding events needs a `{role}` column. Name it with --{role} NAME, or {role}= in "
            f"read. There are: {listing(['text', *corpus.columns])}."
        )
    return column.alias(role)


def read_seconds(column: pl.Series, time_zone: str | None, date_order: str | None) -> Floats:
    """Seconds since 1970 in UTC, or NaN. Times without a zone are in `time_zone`."""
    zone = "UTC" if getattr(column.dtype, "time_zone", None) else time_zone or "UTC"
    clock = local_times(column, zone, date_order)
    if column.dtype == pl.Datetime(time_zone=None):
        note(f"The times have no zone, and are taken to be in {zone}.")
    early, late = (
        clock.dt.replace_time_zone(zone, ambiguous=side, non_existent="null").dt.epoch("us")
        for side in ("earliest", "latest")
    )
    if (early != late).any():  # clocks show an hour twice in autumn; a written zone tells which
        with quiet():
            written = local_times(column, "UTC", date_order).dt.epoch("us")
        early = late.zip_with((written == late).fill_null(False), early)
    if early.null_count() > clock.null_count():  # and skip one in spring
        later = clock.dt.offset_by("1h").dt.replace_time_zone(
            zone, ambiguous="earliest", non_existent="null"
        )
        early = early.fill_null(later.dt.epoch("us"))
    return np.asarray(early.cast(pl.Float64).to_numpy() / 1e6)


def read_places(lat_column: pl.Series, lon_column: pl.Series) -> tuple[Floats, Floats]:
    """Degrees north and east; both NaN where either is missing, or both are 0."""
    lat, lon = _degrees(lat_column, "ns"), _degrees(lon_column, "ew")
    # Devices without a fix report (0, 0).
    unknown = np.isnan(lat) | np.isnan(lon) | ((lat == 0) & (lon == 0))
    lat, lon = np.where(unknown, np.nan, lat), np.where(unknown, np.nan, lon)
    if len(outside := np.flatnonzero((abs(lat) > 90) | (abs(lon) > 180))):
        row, swappable = outside[0], not ((abs(lon) > 90) | (abs(lat) > 180)).any()
        remedy = (
            "The columns seem to be swapped: name them the other way round with --lat and --lon."
            if swappable
            else "Give decimal degrees, and leave unknown places empty."
        )
        raise DataError(
            f"Row {row:,} has latitude {lat[row]:g} and longitude {lon[row]:g}, but latitude runs "
            f"from -90 to 90 and longitude from -180 to 180 ({len(outside):,} of {len(lat):,} rows "
            f"are out of range). {remedy}"
        )
    return lat, lon


def _degrees(column: pl.Series, sides: str) -> Floats:
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).to_numpy()
    text = filled_text(column)
    degrees = text.cast(pl.Float64, strict=False)
    if degrees.count() < text.count():
        plain = text.str.replace_many({",": ".", "−": "-", "'-": "-"})
        side = pl.coalesce("before", "after")
        sign = side.replace_strict({None: 1, sides[0]: 1, sides[1]: -1}, default=None)
        sign *= 1 - 2 * pl.col("minus").is_not_null().cast(pl.Int64)
        whole, minutes, seconds = (
            pl.col(name).fill_null(missing).cast(pl.Float64, strict=False)
            for name, missing in (("whole", ""), ("minutes", "0"), ("seconds", "0"))
        )
        parts = plain.str.extract_groups(_DEGREES).struct.unnest()
        degrees = parts.select(sign * (whole + minutes / 60 + seconds / 3600)).to_series()
    check_unread(column, text, degrees, "degrees", "41.3874")
    return degrees.to_numpy()


def read_users(column: pl.Series) -> Ints:
    """A number for each account. A post that names none has an account of its own."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
    # Handles are the same in any letter case, and with or without the @.
    names = folded(column).str.strip_chars("@. \t\r\n")
    numbers, distinct = number_keys(names.hash().to_numpy().astype(np.int64))
    return np.where((names == "").to_numpy(), len(distinct) + np.arange(len(names)), numbers)
