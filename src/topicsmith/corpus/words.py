"""Raw text to a stream of normalised words.

Texts are split at spaces first, and the costly steps run once per distinct piece. No rule looks
across a space, so that gives the same words as applying them to whole texts.
"""

import html
from collections.abc import Callable

import numpy as np
import polars as pl

from topicsmith.corpus.stop_words import fold
from topicsmith.corpus.tokens import Tokens, number_lists, offsets, ranges
from topicsmith.errors import DataError

_ENTITY = r"&#?\w+;"
_URL = r"(?:https?|ftp)://\S*|(?-u:\b)(?:www\.|pic\.twitter\.com/)\S+"
_ADDRESS = rf"{_URL}|[\w.+-]+@[\w-]+\.[\w.-]+|(?-u:\B)@\w+"  # and e-mail, and mentions
# Soft hyphens and variation selectors are invisible, and NFKC would spell out the marks.
_INVISIBLE = "[\u00ad\ufeff\ufe0e\ufe0f\u2060]"
_MARKS = "[™℠®©]"
_PICTURE = r"\p{Extended_Pictographic}\p{Emoji_Modifier}?"
_EMOJI = rf"\p{{Regional_Indicator}}{{2}}|{_PICTURE}(?:\u200d{_PICTURE})*"
_WORD = rf"[a-z]+n't|#?\w+|{_EMOJI}"
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"


def split_on_spaces(texts: pl.Series) -> Tokens:
    return Tokens.from_lists(texts.str.extract_all(r"\S+"))


def find_words(texts: pl.Series) -> Tokens:
    """Every word, hashtag and emoji, in order; no URL, e-mail address or @mention."""
    pieces, starts, distinct = number_lists(_in_parallel(texts, _pieces))
    found = _in_parallel(_normalise(distinct), lambda piece: piece.str.extract_all(_WORD))
    inner = Tokens.from_lists(found)
    lengths = inner.lengths.astype(np.int32)[pieces]
    ids = inner.ids[ranges(inner.starts[pieces], lengths)]
    return Tokens(ids, offsets(lengths)[starts], inner.vocabulary)


def refuse_unsegmented(words: pl.Series, frequencies: pl.Series) -> None:
    """Stop at scripts written without spaces, where a "word" would be a whole clause."""
    clauses = words.str.contains(_UNSPACED + "{8}")
    characters = words.str.len_chars() * frequencies
    if 4 * int(characters.filter(clauses).sum()) > int(characters.sum()):
        raise DataError(
            "This text is in a script written without spaces (such as Chinese, Japanese or Thai). "
            "Put spaces between its words with a segmenter, and pass --pretokenized."
        )


def _pieces(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all("\n", " ", literal=True).str.split(" ")


def _in_parallel(series: pl.Series, step: Callable[[pl.Expr], pl.Expr]) -> pl.Series:
    query = series.to_frame("item").lazy().select(step(pl.col("item")))
    return query.collect(engine="streaming" if len(series) > 1000 else "in-memory").to_series()


def _normalise(pieces: pl.Series) -> pl.Series:
    # Twice, because posts are often escaped twice (&amp;amp;).
    pieces = _rewrite(pieces, _ENTITY, lambda piece: html.unescape(html.unescape(piece)))
    foreign = (pieces.str.len_bytes() != pieces.str.len_chars()).arg_true()
    if len(foreign):
        plain = pieces.gather(foreign).str.replace_all(_INVISIBLE, "").str.replace_all(_MARKS, " ")
        folded = [fold(piece).replace("’", "'") for piece in plain.to_list()]
        pieces = pieces.scatter(foreign, folded)
    return _in_parallel(
        pieces, lambda piece: piece.str.to_lowercase().str.replace_all(_ADDRESS, " ")
    )


def _rewrite(pieces: pl.Series, pattern: str, change: Callable[[str], str]) -> pl.Series:
    matching = pieces.str.contains(pattern).arg_true()
    if not len(matching):
        return pieces
    return pieces.scatter(matching, [change(piece) for piece in pieces.gather(matching).to_list()])
