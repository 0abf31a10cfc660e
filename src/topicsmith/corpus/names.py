"""Lists of people as they are typed, and one spelling for each person or tag."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from topicsmith.corpus.stop_words import fold

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))
_LOOSE_SPACE = re.compile(r" ?([,.]) ?")

_BETWEEN = re.compile(r"[;|；、]|(?:^|(?<=[\s,;|]))(?:and|AND|And|&)\s")
_LINE_BREAK = re.compile(r"\s*[\r\n]\s*")
_AND_OTHERS = re.compile(r"[\s,;]+(?:et\.? al\.?|(?:and|&) others)\s*$", re.IGNORECASE)
_COMMA = re.compile(r"[,，](?!\s*(?:[JS]r|II|III|IV|Ph\.?D)\b)")
_INITIALS = re.compile(r"(?:[^\W\d_]\.[ -]?)*[^\W\d_]\.?")
_LAST_INITIAL = re.compile(r" [^\W\d_]\.$")
_PARTICLE = re.compile(r"(?:van|von|de|del|della|der|di|da|dos|du|la|le|ten|ter|bin) ")


def tidy(name: str) -> str:
    """Without stray spaces, and with accents composed."""
    if not name.isascii():
        name = unicodedata.normalize("NFC", name.translate(_INVISIBLE))
    return " ".join(name.split())


@lru_cache(maxsize=2**17)  # a model's names are matched against each new corpus
def name_key(name: str) -> str:
    """What all spellings of a name have in common."""
    return _LOOSE_SPACE.sub(r"\1", fold(tidy(name))).removesuffix(".")  # that ends a list


def spellings(times_seen: Mapping[str, int], known: Sequence[str] = ()) -> dict[str, str]:
    """For each name, its spelling in `known`, or else its commonest one here."""
    tidied: Counter[str] = Counter()
    for name, times in times_seen.items():
        tidied[tidy(name)] += times
    worst_first = sorted(tidied, key=lambda n: (tidied[n], n not in (n.lower(), n.upper()), n))
    keys = {name: name_key(name) for name in worst_first}
    best = {key: name for name, key in keys.items()}
    exact = set(known)
    if exact and not exact.issuperset(times_seen):
        best |= {name_key(name): name for name in known}
    return {name: name if name in exact else best[keys[tidy(name)]] for name in times_seen}


def split_people(cells: Iterable[str], known: Iterable[str] = ()) -> dict[str, list[str]]:
    """The people in each cell. Where a comma is ambiguous, the other cells and `known` decide."""
    pieces = {cell: _pieces(cell) for cell in cells}
    lists = [parts for found in pieces.values() for parts in found]
    alone = [name for parts in lists if _is_plain_list(parts) for name in parts]
    n_inverted = sum(len(parts) == 2 and _looks_inverted(*parts) for parts in lists)
    column = _Column({name_key(name) for name in (*alone, *known)}, n_inverted > len(alone))
    return {cell: column.people(found) for cell, found in pieces.items()}


@dataclass(frozen=True)
class _Column:
    people_seen: set[str]  # the keys of names that are certainly whole
    mostly_inverted: bool  # written as "Surname, Given"

    def people(self, pieces: list[list[str]]) -> list[str]:
        inverted = len(pieces) > 1 and all(len(parts) == 2 for parts in pieces)
        return [name for parts in pieces for name in self._among(parts, inverted)]

    def _among(self, parts: list[str], inverted: bool) -> list[str]:
        pairs = list(zip(parts[::2], parts[1::2], strict=False))
        if len(parts) % 2 == 0 and all(self._is_one(*pair, inverted) for pair in pairs):
            return [", ".join(pair) for pair in pairs]
        names = parts[:1]
        for part in parts[1:]:
            if _INITIALS.fullmatch(part) and part.endswith("."):
                names[-1] += f", {part}"
            else:
                names.append(part)
        return names

    def _is_one(self, surname: str, given: str, inverted: bool) -> bool:
        if name_key(f"{surname},{given}") in self.people_seen:
            return True
        seen = [part for part in (surname, given) if name_key(part) in self.people_seen]
        if len(seen) == 2 or any(" " in part for part in seen):
            return False
        return inverted or self.mostly_inverted or _looks_inverted(surname, given)


def _pieces(cell: str) -> list[list[str]]:
    """What lies between the certain separators, each split at its commas."""
    cell = _AND_OTHERS.sub("", cell.replace("&amp;", "&"))
    lines = _LINE_BREAK.split(cell.strip())
    if not _BETWEEN.search(cell) and {line.count(",") for line in lines} in ({0}, {1}):
        cell = ";".join(lines)  # a person to a line; other line breaks only wrap a long list
    found = ([tidy(part) for part in _COMMA.split(piece)] for piece in _BETWEEN.split(cell))
    return [parts for piece in found if (parts := list(filter(None, piece)))]


def _is_plain_list(parts: list[str]) -> bool:
    """Are these certainly whole names? An odd number cannot be surnames and given names."""
    return len(parts) % 2 == 1 and not any(_INITIALS.fullmatch(part) for part in parts)


def _looks_inverted(surname: str, given: str) -> bool:
    if " " not in surname or " " not in given or _PARTICLE.match(surname):
        return True
    ends_in_initial = [bool(_LAST_INITIAL.search(part)) for part in (surname, given)]
    return ends_in_initial == [False, True]
