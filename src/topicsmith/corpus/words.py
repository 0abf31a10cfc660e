"""Raw text to a stream of normalised words.

Texts are split at spaces first, and the costly steps run once per distinct piece. No rule looks
across a space, so that gives the same words as applying them to whole texts.
"""

from __future__ import annotations

import html
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from topicsmith.aside import aside
from topicsmith.corpus.lines import NEWLINE, Lines, as_array, as_lines, numbered
from topicsmith.corpus.segmenting import UNSPACED, spaced
from topicsmith.corpus.spelling import only_words
from topicsmith.corpus.stop_words import fold
from topicsmith.corpus.tokens import Tokens
from topicsmith.deferred import pl

_ENTITY = re.compile(r"&#?\w+;")
_PIECE_FROM_AMPERSAND = re.compile("&[^ \n]*")
# Soft hyphens and variation selectors are invisible, and NFKC would spell out the marks.
_REPLACEMENTS = dict.fromkeys("\u00ad\ufeff\ufe0e\ufe0f\u2060", "") | dict.fromkeys("™℠®©", " ")
_REPLACEMENTS["’"] = "'"
_REPLACED = re.compile(f"[{''.join(_REPLACEMENTS)}]")
_OTHER_SPACE = re.compile(r"[^\S \n\x1c-\x1f]")  # Python's \s has four more than Unicode's
FEW_BYTES = 2**10  # so few repeat too little to be split into pieces
_FOLDED_AT_ONCE = 1024  # lines
_BYTES_PER_ITEM = 64  # as `aside` counts work


@dataclass(frozen=True)
class Pieces:
    """Texts in two levels, so that words can be filtered before any long array of them exists."""

    texts: Tokens | None  # each text as piece numbers; None if each is one piece
    words: Tokens  # each distinct piece as words

    def frequencies(self) -> pl.Series:
        times = None
        if self.texts is not None:
            times = np.repeat(self.texts.word_counts(len(self.words)), self.words.lengths)
        counts = np.bincount(self.words.ids, times, minlength=len(self.words.vocabulary))
        return pl.Series(counts.astype(np.int64))

    def expand(self, words: Tokens) -> Tokens:
        """The texts, given what each piece has become."""
        return words if self.texts is None else self.texts.expanded(words)


def find_words(texts: pl.Series) -> Pieces:
    """Every word, hashtag and emoji, in order; no URL, e-mail address or @mention."""
    return _pieces(texts, lambda pieces: only_words(_normalised(pieces)))


def words_of(text: str, keep_trivial: bool) -> list[str]:
    """The same for one text, without the cost of a series."""
    lines = as_lines([text.encode(errors="replace").replace(b"\n", b" ")])
    return only_words(_normalised(lines), keep_trivial).decode().split()


def split_on_spaces(texts: pl.Series) -> Tokens:
    found = _pieces(texts, lambda pieces: _OTHER_SPACE.sub(" ", pieces.decode()).encode())
    return found.expand(found.words)


def _pieces(texts: pl.Series, respell: Callable[[Lines], Lines]) -> Pieces:
    """`respell` must leave nothing in each line but words and spaces."""

    def work() -> Pieces:
        encoded = texts.cast(pl.Binary).to_list()
        lines = as_lines([text.replace(b"\n", b" ") if text else b"" for text in encoded])
        del encoded
        pieces = None
        if len(lines) > FEW_BYTES:
            pieces, lines = numbered(lines)
        found, words = numbered(respell(lines), in_order=True)
        vocabulary = pl.Series(words.decode().split("\n")[:-1], dtype=pl.String)
        return Pieces(pieces, Tokens(found.ids, found.starts, vocabulary))

    return aside(int(texts.estimated_size()) // _BYTES_PER_ITEM, work)


def _normalised(lines: Lines) -> Lines:
    """Only a line with an entity, or beyond ASCII, needs more than lower case."""
    if lines.isascii() and b"&" not in lines:
        return lines.lower()
    if len(lines) <= FEW_BYTES:
        return _folded(lines.decode()).encode()
    content = as_array(lines)
    ends = (content == NEWLINE).nonzero()[0]
    starts = np.concatenate(([0], ends[:-1] + 1))
    odd = np.logical_or.reduceat((content > 127) | (content == ord("&")), starts)
    spans = list(zip(starts[odd].tolist(), ends[odd].tolist(), strict=True))
    parts, done = list[bytes](), 0
    for first in range(0, len(spans), _FOLDED_AT_ONCE):
        some = spans[first : first + _FOLDED_AT_ONCE]
        folded = _folded(b"\n".join([lines[start:end] for start, end in some]).decode())
        for (start, end), line in zip(some, folded.encode().split(b"\n"), strict=True):
            parts += lines[done:start], line
            done = end
    return b"".join([*parts, lines[done:]]).lower()


def _folded(text: str) -> str:
    if "&" in text:
        text = _PIECE_FROM_AMPERSAND.sub(_unescaped, text)
    text = _REPLACED.sub(lambda found: _REPLACEMENTS[found[0]], text)
    if not text.replace("\n", "").isprintable() and "Cn" in map(unicodedata.category, set(text)):
        text = re.sub("[^ \n]+", lambda found: _by_later_rules(found[0]), text)
    return fold(text).lower()


def _unescaped(found: re.Match[str]) -> str:
    """Posts are often escaped twice: &amp;amp;"""
    if not _ENTITY.search(piece := found[0]):
        return piece
    return html.unescape(html.unescape(piece)).replace("\n", " ")


def _by_later_rules(piece: str) -> str:
    """Polars may know a character that this Python does not."""
    if "Cn" not in map(unicodedata.category, piece):
        return piece
    return str(pl.Series([piece]).str.normalize("NFKC").str.to_lowercase().item())


def segmented(pieces: Pieces) -> Pieces:
    """With each run of a script that has no spaces divided into its words. Hashtags stay whole."""
    runs = pieces.words.vocabulary
    unspaced = runs.str.contains(UNSPACED)
    # No hashtag is longer: it is the sentence after a tag that also closes with #.
    if not len(chosen := (unspaced & ~runs.str.contains(r"^#.{1,16}$")).arg_true()):
        return pieces
    divided = runs.clone().scatter(chosen, spaced(runs.gather(chosen).str.strip_prefix("#")))
    return Pieces(pieces.texts, pieces.words.expanded(split_on_spaces(divided)))
