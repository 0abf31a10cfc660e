"""A column of numbers, as spreadsheets of any country write them."""

from __future__ import annotations

from topicsmith.corpus.series import as_text
from topicsmith.deferred import pl
from topicsmith.errors import DataError
from topicsmith.notes import note

_NOTHING = [
    *("", "-", "–", "—", "?", "nan", "nat", "null", "none", "na", "n/a", "<na>", "\\n"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
]
# A spreadsheet's mark for text, currency signs, and spaces or apostrophes between thousands.
_ORNAMENTS = r"^'|[$€£¥]|[\s'’](?<digits>\d{3})\b"
_WRITTEN = r"^[+-]?(?:\d*|[1-9]\d{0,2}(?:GROUP\d{2,3})*GROUP\d{3})(?:POINT\d*)?(?:e[+-]?\d+)?$"
_MOST_CLASSES = 20
_MOST_UNREADABLE = 0.1


def filled_text(column: pl.Series) -> pl.Series:
    """Stripped and in lower case, with null for the usual ways to write that there is no value."""
    return folded(column).str.strip_chars().replace(_NOTHING, None)


def folded(column: pl.Series) -> pl.Series:
    """As text in lower case and normal form."""
    text = as_text(column)
    if text.str.len_bytes().sum() != text.str.len_chars().sum():  # ASCII is normal already
        text = text.str.normalize("NFKC")
    return text.str.to_lowercase()


def as_numbers(column: pl.Series) -> pl.Series | None:
    """The column as floats, or None if it holds anything but numbers and missing values."""
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        return column.cast(pl.Float64)
    if column.dtype.is_nested() or column.dtype.is_temporal():
        return None
    text = filled_text(column)
    if (plain := text.cast(pl.Float64, strict=False)).count() == text.count():
        return plain
    bare = (
        text.str.replace_all(_ORNAMENTS, "${digits}")
        .str.replace("−", "-", literal=True)
        .str.replace(r"^\((.*)\)$", "-${1}")
        .str.replace(r"^(.*\d)-$", "-${1}")
        .str.replace(r"^-\s+", "-")
    )
    per = 1 + 99 * bare.str.ends_with("%").cast(pl.Float64)
    bare = bare.str.strip_suffix("%").str.strip_chars()
    readings = []
    for group, point in ((",", "."), (".", ",")):
        ungrouped = bare.str.replace_all(group, "", literal=True).str.replace(",", ".")
        found = ungrouped.cast(pl.Float64, strict=False) / per
        form = _WRITTEN.replace("GROUP", f"[{group}]").replace("POINT", f"[{point}]")
        if bare.str.contains(form).all() and found.count() == text.count():
            readings.append(found)
    if len(readings) == 2 and (differ := readings[0] != readings[1]).any():
        raise DataError(
            f"It is ambiguous whether {text.filter(differ)[0]} in `{column.name}` has a decimal "
            "mark or a thousands mark. Write its numbers with a decimal point and no other mark."
        )
    return next(iter(readings), None)


def refuse_stray_text(column: pl.Series) -> None:
    """Stop at a few words among measurements, which would pass for as many classes."""
    text = filled_text(column)
    is_number = text.str.contains(r"^[+-]?\d[\d.,]*$")
    numbers, strays = text.filter(is_number), (~is_number).arg_true()
    measured = numbers.n_unique() > _MOST_CLASSES or numbers.str.contains(r"[.,]\d*[1-9]").any()
    if measured and 0 < len(strays) < len(numbers):
        raise DataError(
            f"`{column.name}` holds numbers, but row {strays[0]:,} has "
            f"{str(column[strays[0]])[:40]!r}. Correct it, or leave the cell empty."
        )


def check_unread(column: pl.Series, text: pl.Series, read: pl.Series, what: str, form: str) -> None:
    """Note the cells of a column's `filled_text` that could not be read; stop if they are many."""
    if not len(unread := (read.is_null() & text.is_not_null()).arg_true()):
        return
    example = f"row {unread[0]:,} has {str(column[unread[0]])[:40]!r}"
    if len(unread) > _MOST_UNREADABLE * text.count():
        raise DataError(f"Cannot read `{column.name}` as {what}: {example}. Write them as {form}.")
    note(f"Could not read {len(unread):,} of the {what} in `{column.name}`: {example}.")
