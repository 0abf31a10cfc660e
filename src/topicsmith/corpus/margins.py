"""Rows of a sheet that are not records: units under the header, and totals at the foot.

A row is dropped only on proof, since keeping one wrongly does less harm than losing a record.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable

from topicsmith.corpus.numbers import as_numbers
from topicsmith.deferred import pl
from topicsmith.errors import DataError
from topicsmith.notes import note

# A number or a time, whatever its marks.
_FIGURE = re.compile(r"(?=.*\d)[\W\deTZ]+")
_UNIT = re.compile(
    r"[%°$€£¥]|°[nsewcf]|(?:decimal )?deg(?:rees?)?(?:[ _](?:north|east))?|[kcm]?m|[km]?g|m?s"
    r"|sec|min|h|utc|eur|usd|gbp|units?|stars|points|years|days|count|yyyy.mm.dd.*",
    re.IGNORECASE,
)
_TOTAL = re.compile(
    r"(?:grand )?(?:totals?|sum|summe|gesamt|totaal|totale|somme|suma|итого|合计|合計):?",
    re.IGNORECASE,
)
_NEIGHBOURS = 20
_FEWEST_TERMS = 3  # of a sum: with fewer, as in 1, 2, 3, it may be chance


def without_units(records: pl.DataFrame, label: str) -> pl.DataFrame:
    """Units have no text beside them, and each stands above figures. A dash is a unit of none."""
    filled = _filled(records.head(1))
    units = [cell.strip("()[]") for cell in filled.values() if cell != "-"]
    if not units or len(filled) == records.width or not all(map(_UNIT.fullmatch, units)):
        return records
    for place in filled:
        below = list(filter(None, records[1 : 1 + _NEIGHBOURS, place].str.strip_chars()))
        if 2 * sum(bool(_FIGURE.fullmatch(cell)) for cell in below) <= len(below):
            return records
    note(f"Took the row under the header of {label} as units, not a record.")
    return records[1:]


def are_totals(
    last_row: pl.DataFrame, columns_at: Callable[[list[int]], pl.DataFrame], label: str
) -> bool:
    """Is it the word and then figures, of which one is the sum of those above it?

    `columns_at` gives whole columns of the table, which may take another pass over its file.
    """
    filled = _filled(last_row)
    word, *figures = filled.values() or [""]
    if not (figures and _TOTAL.fullmatch(word) and all(map(_FIGURE.fullmatch, figures))):
        return False
    if any(map(_ends_in_sum, columns_at(list(filled)[1:]))):
        note(f"Took the last row of {label} as totals, not a record.")
        return True
    note(f"Kept the last row of {label} as a record. If it holds totals, delete it.")
    return False


def _filled(row: pl.DataFrame) -> dict[int, str]:
    cells = (cell.strip() for cells in row.rows() for cell in cells)
    return {place: cell for place, cell in enumerate(cells) if cell}


def _ends_in_sum(cells: pl.Series) -> bool:
    try:
        values = as_numbers(cells)
    except DataError:
        return False
    if values is None or not values[-1] or (values[:-1] != 0).sum() < _FEWEST_TERMS:
        return False
    return math.isclose(values[:-1].sum(), values[-1], rel_tol=1e-6)
