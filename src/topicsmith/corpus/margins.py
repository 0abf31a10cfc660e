"""Rows of a sheet that are not records: units under the header, and totals at the foot."""

import math
import re
from typing import NamedTuple

import polars as pl

from topicsmith.notes import note

_NUMBER = re.compile(r"[-+−(]?[$€£]?\s?\d[\d.,\s']*(?:e[-+]?\d+)?[%)$€£]?", re.IGNORECASE)
_UNIT = re.compile(
    r"\(.{1,24}\)|\[.{1,24}\]|[-%°$€£]|°[nsewcf]|(?:decimal )?deg(?:rees?)?(?:[ _](?:north|east))?"
    r"|[kcm]?m|[km]?g|m?s|sec|min|h|utc|eur|usd|gbp|units?|stars|points|yyyy.mm.dd.*",
    re.IGNORECASE,
)
_TOTAL = re.compile(
    r"(?:grand )?(?:totals?|sum|summe|gesamt|totaal|totale|somme|suma|итого|合计|合計):?",
    re.IGNORECASE,
)
_NEIGHBOURS = 20


class Ends(NamedTuple):
    """Which ends of their file some records reach."""

    top: bool = True
    foot: bool = True


def without_margins(records: pl.DataFrame, label: str, ends: Ends) -> pl.DataFrame:
    if ends.top and len(records) > 1 and _is_units(records):
        note(f"Took the row under the header of {label} as units, not a record.")
        records = records[1:]
    if ends.foot and len(records) > 1 and _is_totals(records):
        note(f"Took the last row of {label} as totals, not a record.")
        records = records[:-1]
    return records


def _is_units(records: pl.DataFrame) -> bool:
    """Nothing but units, above numbers. A lone dash is only a missing value."""
    filled = {n: cell.strip() for n, cell in enumerate(records.row(0)) if cell.strip()}
    units = list(filled.values())
    if units == ["-"] or not all(_UNIT.fullmatch(u) and not _NUMBER.fullmatch(u) for u in units):
        return False
    below = records.slice(1, _NEIGHBOURS)
    columns = (list(filter(None, below[:, n].str.strip_chars())) for n in filled)
    return any(cells and all(map(_NUMBER.fullmatch, cells)) for cells in columns)


def _is_totals(records: pl.DataFrame) -> bool:
    """The word and then numbers. To tell it from a text "Total", it has a gap or a true sum."""
    last = [cell.strip() for cell in records.row(-1)]
    filled = list(filter(None, last))
    if len(filled) < 2 or not _TOTAL.fullmatch(filled[0]):
        return False
    if not all(map(_NUMBER.fullmatch, filled[1:])):
        return False
    above = records[:-1].tail(_NEIGHBOURS)
    has_gap = any(not cell and all(above[:, n]) for n, cell in enumerate(last))
    return has_gap or (len(records) > 2 and any(map(_ends_in_sum, records.get_columns())))


def _ends_in_sum(cells: pl.Series) -> bool:
    values = cells.str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
    return bool(values[-1]) and math.isclose(values[:-1].sum(), values[-1], rel_tol=1e-4)
