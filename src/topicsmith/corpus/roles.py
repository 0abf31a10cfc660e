"""Which column of a table plays which role, and which row of a sheet is its header."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from topicsmith.deferred import pl
from topicsmith.errors import DataError, did_you_mean, listing

Named = Mapping[str, str | int]

# Each role's own name comes first, and wins over the others.
KNOWN_NAMES = {
    "text": (
        *("text", "full_text", "tweet_text", "review_text", "comment_text", "body", "content"),
        *("tweet", "message", "abstract", "review", "comment", "post", "document", "description"),
    ),
    "title": ("title", "headline", "subject"),
    "id": ("id", "doc_id", "document_id", "tweet_id", "post_id", "review_id", "message_id"),
    "authors": ("authors", "author"),
    "tags": ("tags", "tag", "keywords"),
    "user": ("user", "user_id", "username", "user_name", "screen_name"),
    "time": ("time", "timestamp", "created_at", "datetime", "date"),
    "lat": ("lat", "latitude"),
    "lon": ("lon", "lng", "longitude"),
}
_ALL_KNOWN = {name for names in KNOWN_NAMES.values() for name in names}


def plain(name: object) -> str:
    return re.sub(r"[\s_-]+", "_", str(name).strip().casefold())


def is_known(name: object) -> bool:
    return plain(name) in _ALL_KNOWN


def is_header(cells: Sequence[str], named: Named) -> bool:
    """Does this row hold the named text column or, if none was named, any known or named one?"""
    if "text" in named and not str(named["text"]).isdigit():
        return plain(named["text"]) in map(plain, cells)
    wanted = _ALL_KNOWN | {plain(name) for name in named.values() if not str(name).isdigit()}
    return any(plain(cell) in wanted for cell in cells if len(cell) < 200)


def assign_roles(table: pl.DataFrame, named: Named, label: str) -> dict[str, str]:
    """The column for each role: the one named, or else an obvious one."""
    roles = {role: _named_column(table.columns, role, name, label) for role, name in named.items()}
    plainly = {column: plain(column) for column in table.columns}
    for role, names in KNOWN_NAMES.items():
        free = [column for column in plainly if column not in roles.values()]
        found = [column for column in free if plainly[column] == role]
        found = found or [column for column in free if plainly[column] in names]
        if role not in roles and len(found) == 1:
            roles[role] = found[0]
        elif role == "text" and role not in roles and found:
            raise _unclear(label, found)
    if "text" not in roles:
        taken = {column for role, column in roles.items() if role != "title"}
        found = [column for column in table.columns if column not in taken]
        if table.width > 1:
            found = [column for column in found if _holds_prose(table[column])]
        if len(found) != 1:
            raise _unclear(label, found or table.columns)
        roles["text"] = found[0]
    return {role: roles[role] for role in (*KNOWN_NAMES, *roles) if role in roles}


def _holds_prose(column: pl.Series) -> bool:
    """Are most of its first values several words, or lists of tokens?"""
    if column.dtype != pl.String:
        return column.dtype == pl.List(pl.String)
    return 2 * int(column.head(1000).str.contains(r"\p{L}\s+\p{L}").sum()) > min(len(column), 1000)


def _unclear(label: str, candidates: Sequence[str]) -> DataError:
    return DataError(
        f"It is not obvious which column of {label} holds the text. "
        f"Candidates: {listing(candidates)}. Choose one with --text NAME."
    )


def _named_column(columns: Sequence[str], role: str, name: str | int, label: str) -> str:
    if str(name) in columns:
        return str(name)
    matches = [column for column in columns if plain(column) == plain(name)]
    if len(matches) == 1:
        return matches[0]
    if str(name).isdecimal() and 1 <= int(name) <= len(columns):
        return columns[int(name) - 1]
    hint = " Columns are numbered from 1." if str(name).isdecimal() else ""
    raise DataError(
        f"{label} has no column `{name}` (for the {role})."
        f"{hint or did_you_mean(str(name), columns)} Its columns: {listing(columns)}."
    )
