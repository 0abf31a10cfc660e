r"""Finding the words in normalised text. The kernels do what these patterns would.

Dropped first   (https?|ftp)://\S*   \b(www\.|pic\.twitter\.com/)\S+
                [\w.+-]+@[\w-]+\.[\w.-]+   \B@\w+           where \b and \B know only ASCII
Words           [a-z]+n't   #?\w+   REGION{2}   PICTURE MODIFIER? (JOINER PICTURE MODIFIER?)*
Trivial words   #?(FIGURE+|LETTER)
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.characters import (
    DOT,
    FIGURE,
    HYPHEN,
    JOINER,
    LETTER,
    MODIFIER,
    PICTURE,
    PLUS,
    REGION,
    SMALL,
    SPACE,
    WORD,
    kinds_of,
)
from topicsmith.corpus.lines import BLANK, MARGIN, NEWLINE, Lines, as_array, as_lines, eight_bytes
from topicsmith.numerics.declare import inlined, kernel
from topicsmith.numerics.span import Span, span

_AT, _HASH = b"@#"
_HTTP, _HTTPS, _FTP, _WWW, _PIC_TWIT, _TER_COM, _NOT = (
    int.from_bytes(start, "little")
    for start in (b"http://", b"https://", b"ftp://", b"www.", b"pic.twit", b"ter.com/", b"n't")
)


def only_words(lines: Lines, keep_trivial: bool = True) -> Lines:
    """Each line's words, hashtags and emoji, with spaces between them."""
    spelt = np.empty(2 * len(lines), np.uint8)
    return spelt[: _spell(as_array(lines), kinds_of(lines), keep_trivial, spelt)].tobytes() + MARGIN


def are_trivial(words: list[str]) -> NDArray[np.bool_]:
    """Numbers, underscores, and lone letters of an alphabet."""
    lines, trivial = as_lines(["\n".join(words).encode()]), np.empty(len(words), np.bool_)
    _mark_trivial(as_array(lines), kinds_of(lines), trivial)
    return trivial


@inlined
def _past(kinds: Span, i: int, wanted: int) -> int:
    """The end of a run of characters that are in any of these classes."""
    while kinds[i] & wanted:
        i += 1
    return i


@inlined
def _next(content: Span, i: int) -> int:
    """The start of the next character."""
    first: int = content[i]
    return i + 1 + (first >= 0xC0) + (first >= 0xE0) + (first >= 0xF0)


@inlined
def _drop_addresses(content: Span, kinds: Span) -> None:
    """Put URLs, e-mail addresses and mentions in no class."""
    i = no_mail_before = 0
    follows_word = False
    while i < len(content) - 32:
        end, start = i, eight_bytes(content, i, 8)
        is_url = (start == _HTTPS) | (start & 2**56 - 1 == _HTTP) | (start & 2**48 - 1 == _FTP)
        if (start & 2**32 - 1 == _WWW) | (start == _PIC_TWIT) and not follows_word:
            is_site = start != _PIC_TWIT or eight_bytes(content, i + 8, 8) == _TER_COM
            is_url = is_site and not kinds[i + (16 if start == _PIC_TWIT else 4)] & SPACE
        if is_url:
            while not kinds[end] & SPACE:
                end += 1
        elif content[i] == _AT:
            if not follows_word and kinds[i + 1] & WORD:
                end = _past(kinds, i + 1, WORD)
        elif i >= no_mail_before:
            at = no_mail_before = _past(kinds, i, WORD | DOT | PLUS | HYPHEN)
            if content[at] == _AT:
                dot = _past(kinds, at + 1, WORD | HYPHEN)
                last = _past(kinds, dot, WORD | DOT | HYPHEN)
                end = last if at + 1 < dot < last - 1 else i
        after = max(end, i + 1)
        follows_word = (content[after - 1] < 0x80) & (kinds[after - 1] & WORD > 0)
        for k in range(i, end):
            kinds[k] = 0
        i = after


@inlined
def _word_end(content: Span, kinds: Span, i: int) -> int:
    """Where the word that starts at `i` ends; `i` if none starts there."""
    end: int = _past(kinds, i, SMALL)
    if end > i + 1 and eight_bytes(content, end - 1, 3) == _NOT and kinds[end + 1]:
        return end + 2
    if kinds[i] & WORD or (content[i] == _HASH and kinds[i + 1] & WORD):
        return int(_past(kinds, max(end, i + 1), WORD))
    if kinds[i] & kinds[i + 4] & REGION:
        return i + 8
    while kinds[i] & PICTURE:
        end = _next(content, i)
        end += 4 * (kinds[end] & MODIFIER > 0)
        if not kinds[end] & JOINER:
            break
        i = end + 3
    return end


@inlined
def _is_trivial(content: Span, kinds: Span, start: int, end: int) -> bool:
    first = start + (content[start] == _HASH)
    is_letter = kinds[first] & LETTER > 0 and _next(content, first) == end
    return bool(is_letter or _past(kinds, first, FIGURE) >= end > first)


@kernel
def _spell(content: Any, kinds: Any, keep_trivial: bool, spelt: Any) -> int:
    content, kinds, spelt = span(content), span(kinds), span(spelt)
    _drop_addresses(content, kinds)
    i = length = 0
    while i < len(content) - 32:
        end = _word_end(content, kinds, i)
        if end > i and not keep_trivial and _is_trivial(content, kinds, i, end):
            i = end
        elif end > i:
            while i < end:
                spelt[length] = content[i]
                i, length = i + 1, length + 1
            spelt[length] = BLANK
            length += 1
        else:
            spelt[length] = NEWLINE
            length += content[i] == NEWLINE
            i = _next(content, i)
    return length


@kernel
def _mark_trivial(content: Any, kinds: Any, trivial: Any) -> None:
    content, kinds = span(content), span(kinds)
    start = end = 0
    for word in range(len(trivial)):
        while content[end] != NEWLINE:
            end += 1
        trivial[word] = _is_trivial(content, kinds, start, end)
        start = end = end + 1
