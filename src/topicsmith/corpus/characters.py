"""The kind of each character in some lines, by Polars's tables of Unicode."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.lines import Lines, as_array
from topicsmith.deferred import pl
from topicsmith.numerics.declare import kernel
from topicsmith.numerics.span import span

WORD, SPACE, FIGURE, LETTER, SMALL, DOT, PLUS, HYPHEN, PICTURE, MODIFIER, JOINER, REGION = (
    1 << bit for bit in range(12)
)
_KNOWN = 1 << 15
_CLASSES = {
    WORD: r"\w",
    SPACE: r"\s",
    FIGURE: r"[\d_\p{M}\p{Cf}]",
    LETTER: r"[\p{Latin}\p{Cyrillic}\p{Greek}]",
    SMALL: "[a-z]",
    DOT: r"\.",
    PLUS: r"\+",
    HYPHEN: "-",
    PICTURE: r"\p{Extended_Pictographic}",
    MODIFIER: r"\p{Emoji_Modifier}",
    JOINER: r"\u200d",
    REGION: r"\p{Regional_Indicator}",
}
_PAGE = 256  # characters, which are classified together when one of them is first met
_table = np.zeros(0x110000, np.uint16)


def kinds_of(lines: Lines) -> NDArray[np.uint16]:
    """For each byte, the classes that its character is in."""
    kinds = np.empty(len(lines), np.uint16)
    while not _look_up(as_array(lines), _table, kinds):
        pages = np.flatnonzero(np.bincount(kinds[kinds < _KNOWN]))
        codes = (pages[:, None] * _PAGE + np.arange(_PAGE)).ravel()
        tests = (pl.first().str.contains(c).alias(str(kind)) for kind, c in _CLASSES.items())
        found = pl.Series([*map(chr, codes.tolist())]).to_frame().select_seq(tests)
        _table[codes] = _KNOWN + sum(column.to_numpy() * int(column.name) for column in found)
    return kinds


@kernel
def _look_up(content: Any, table: Any, kinds: Any) -> bool:
    """False if the table lacks some characters. Each of those gets the number of its page."""
    content, table, kinds = span(content), span(table), span(kinds)
    kind, all_known = 0, _KNOWN
    for i in range(len(content)):
        code = content[i]
        if code >= 0xC0:
            n_more = 1 + (code >= 0xE0) + (code >= 0xF0)
            code &= 0x3F >> n_more
            for k in range(n_more):
                code = code << 6 | content[i + 1 + k] & 0x3F
        if content[i] & 0xC0 != 0x80:
            kind = table[code] or code // _PAGE
        kinds[i] = kind
        all_known &= kind
    return all_known > 0
