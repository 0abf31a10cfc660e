"""The words, tags and names that a user types, as a community numbers them."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from topicsmith.corpus.names import name_key, split_people
from topicsmith.corpus.tokenizer import Tokenizer
from topicsmith.corpus.tokens import numbering, offsets
from topicsmith.errors import DataError, TopicsmithError, listing
from topicsmith.experts.community import Community
from topicsmith.experts.index import for_prose
from topicsmith.experts.marks import drops_marks, marks_in
from topicsmith.experts.ranking import Wanted
from topicsmith.notes import is_quiet, note

_MOST_SUGGESTED = 3
_NEAR, _CLOSE = 0.7, 0.85  # as difflib measures likeness
_LONGEST_TYPED = 20  # words; a longer query is a document, and some new words in it are no mistake


@dataclass(frozen=True, eq=False)
class Directory:
    """Finds authors or tags whatever their letter case and spacing."""

    kind: str
    names: Sequence[str]

    @cached_property
    def _exact(self) -> dict[str, int]:
        return numbering(self.names)

    @cached_property
    def _keys(self) -> dict[str, int]:
        return numbering([name_key(name) for name in self.names])

    def find(self, name: str) -> int | None:
        return self._exact[name] if name in self._exact else self._keys.get(name_key(name))

    def forms(self, name: str) -> list[int]:
        """A person as written, as "Given Surname", and as "Surname, Given"."""
        surname, comma, given = name.partition(",")
        words = name.split()
        turned = [f"{' '.join(words[n:])}, {' '.join(words[:n])}" for n in range(1, len(words))]
        found = map(self.find, [name, *([f"{given} {surname}"] if comma else turned)])
        return [number for number in found if number is not None]

    def require(self, name: str) -> int:
        found = self.forms(name) if self.kind == "author" else [self.find(name)]
        if not found or found[0] is None:
            raise DataError(self.lacks(name))
        return found[0]

    def lacks(self, name: str) -> str:
        if not self.names:
            return f"There is no {self.kind} `{name}`: the model's documents had no {self.kind}s."
        key = name_key(name)
        holding = [known for known in self._keys if len(key) > 2 and key in known]
        near = [*difflib.get_close_matches(key, self._keys, _MOST_SUGGESTED, _NEAR), *holding]
        hint = _suggestion(self.names[self._keys[known]] for known in near)
        if not hint and self.kind == "tag":
            hint = f" The tags are: {listing(self.names)}."
        return f"There is no {self.kind} `{name}`.{hint}"


class Asking:
    def __init__(self, community: Community, tokenizer: Tokenizer) -> None:
        self._community, self._tokenizer, self._prose = community, tokenizer, for_prose(tokenizer)
        self.authors = Directory("author", community.names)
        self.tag_names = Directory("tag", community.index.tags.names)

    def split(self, text: str) -> list[str]:
        """A query's words. Where the documents came as tokens, it may hold such tokens or prose."""
        given = []
        if self._tokenizer.pretokenized:
            known, pieces = self._community.word_numbers, text.split()
            given = [piece for piece in pieces if piece in known]
            text = " ".join(piece for piece in pieces if piece not in known)
        return (
            given + self._prose.words(text) + (marks_in(text) if drops_marks(self._prose) else [])
        )

    def words(self, words: list[str], topics_only: bool) -> Wanted:
        """The known words of a query. Says which are unknown, and refuses if all are."""
        terms = self._community.words
        n_usable, find = len(terms.chances if topics_only else terms.numbers), terms.numbers.get
        counts: dict[int, int] = {}
        unknown = []
        for word in words:
            number = find(word, n_usable)
            bare = find(word[1:], n_usable) if word[:1] == "#" else n_usable
            if number < n_usable:
                counts[number] = counts.get(number, 0) + 1
            if bare < n_usable and not topics_only:
                counts[bare] = counts.get(bare, 0) + 1
            elif number >= n_usable:
                unknown.append(word)
        unknown = list(dict.fromkeys(unknown))
        if not words:
            raise DataError("The query has no known word: function words and years are ignored.")
        if not counts:
            if topics_only and any(word in terms.numbers for word in unknown):
                raise DataError(
                    f"The topics have none of these words: {listing(unknown)}. Words that are very "
                    "rare or very common are found by the default method."
                )
            hint = _near_words(unknown, terms.names[:n_usable])
            raise DataError(f"The query has no known word: {listing(unknown)}.{hint}")
        if unknown and len(words) <= _LONGEST_TYPED and not is_quiet():
            # Likely typing errors only, as a search of every word would be slower than the query.
            hint = _near_words(unknown, self._spelt_like(unknown), _CLOSE)
            note(f"Ignored, as unknown: {listing(unknown)}.{hint}")
        return Wanted(terms, counts)

    def tags(self, names: Iterable[str]) -> Wanted:
        return Wanted(self._community.tags, dict.fromkeys(map(self.tag_names.require, names), 1))

    def people(self, entries: Iterable[str], may_be_new: bool = False) -> list[int]:
        """The authors that these names, or lists of names, stand for. Notes any who is unknown."""
        found: list[int] = []
        for entry in entries:
            for name in [entry] if self.authors.forms(entry) else self._split_people(entry):
                if not (forms := self.authors.forms(name)) and not may_be_new:
                    note(f"Not excluded. {self.authors.lacks(name)}")
                found += forms
        return found

    def _spelt_like(self, words: list[str]) -> list[str]:
        """The topics' words that have one of these initials, and nearly the letters of one."""
        (initials, lengths, letters), typed = self._spellings, _spellings(words)
        same = np.flatnonzero((initials == typed[0][:, None]).any(axis=0))
        n_unshared = np.bitwise_count(letters[same] ^ typed[2][:, None])
        close = same[(n_unshared <= (1 - _CLOSE) * (lengths[same] + typed[1][:, None])).any(axis=0)]
        return [self._community.words.names[number] for number in close]

    @cached_property
    def _spellings(self) -> tuple[Any, Any, Any]:
        terms = self._community.words
        return _spellings(terms.names[: len(terms.chances)])

    def _split_people(self, entry: str) -> list[str]:
        parts = entry.replace(";", ",").split(",")
        return split_people([entry], filter(self.authors.forms, parts))[entry]


def as_names(option: str, names: Any) -> list[str]:
    """One name, several, or none."""
    if names is None or isinstance(names, str):
        return [] if names is None else [names]
    if not isinstance(names, Iterable):
        raise TopicsmithError(f"{option} takes a name or a list of names, not {names!r}.")
    return [str(name) for name in names]


def _spellings(words: list[str]) -> tuple[Any, Any, Any]:
    """Each word's initial, its length, and the set of its letters as bits."""
    codes = np.frombuffer(" ".join([*words, ""]).encode("utf-32-le"), "<u4")
    lengths = np.array([*map(len, words)])
    starts = offsets(lengths + 1)[:-1]
    return codes[starts], lengths, np.bitwise_or.reduceat(np.uint64(1) << codes % 64, starts)


def _near_words(unknown: list[str], known: list[str], least: float = _NEAR) -> str:
    asked = unknown[:_MOST_SUGGESTED]
    n_each = _MOST_SUGGESTED // len(asked)
    return _suggestion(
        near for word in asked for near in difflib.get_close_matches(word, known, n_each, least)
    )


def _suggestion(near: Iterable[str]) -> str:
    shown = [f"`{name}`" for name in dict.fromkeys(near)][:_MOST_SUGGESTED]
    return f" Did you mean {' or '.join(shown)}?" if shown else ""
