"""Raw text to a stream of normalised words.

Texts are split at spaces first, and the costly steps run once per distinct piece. No rule looks
across a space, so that gives the same words as applying them to whole texts.
"""

import html
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from topicsmith.aside import aside
from topicsmith.corpus.segmenting import UNSPACED, spaced
from topicsmith.corpus.stop_words import fold
from topicsmith.corpus.tokens import Tokens, blocks, number_lists, offsets, ranges

_ENTITY = r"&#?\w+;"
_URL = r"(?:https?|ftp)://\S*|(?-u:\b)(?:www\.|pic\.twitter\.com/)\S+"
_ADDRESS = rf"{_URL}|[\w.+-]+@[\w-]+\.[\w.-]+|(?-u:\B)@\w+"  # and e-mail, and mentions
_ADDRESS_MARKS = ["@", "://", "www.", "pic."]
# Soft hyphens and variation selectors are invisible, and NFKC would spell out the marks.
_REPLACEMENTS = dict.fromkeys("\u00ad\ufeff\ufe0e\ufe0f\u2060", "") | dict.fromkeys("™℠®©", " ")
_REPLACEMENTS["’"] = "'"
_PICTURE = r"\p{Extended_Pictographic}\p{Emoji_Modifier}?"
_EMOJI = rf"\p{{Regional_Indicator}}{{2}}|{_PICTURE}(?:\u200d{_PICTURE})*"
_SPELT = r"[a-z]+n't|#?\w+"
_WORD = f"{_SPELT}|{_EMOJI}"
FEW_WORDS = 2000
# Once these are folded, Python's `re` and Polars agree on which are letters, digits and spaces.
LATIN = re.compile(r"[\t\n\r -~\xa0-\u024f\u2010-\u2027€]*")
_LATIN_ADDRESS = re.compile(_ADDRESS.replace("(?-u:", "(?a:"))
_MARKED = re.compile("|".join(map(re.escape, _ADDRESS_MARKS)))


@dataclass(frozen=True)
class Pieces:
    """Texts in two levels, so that words can be filtered before any long array of them exists."""

    texts: Tokens  # each text as piece numbers
    words: Tokens  # each distinct piece as words
    undivided: bool = False  # each text is one piece, which has its number

    def frequencies(self) -> pl.Series:
        per_piece = np.repeat(self.texts.word_counts(len(self.words)), self.words.lengths)
        counts = np.bincount(self.words.ids, per_piece, minlength=len(self.words.vocabulary))
        return pl.Series(counts.astype(np.int64))

    def expand(self, words: Tokens) -> Tokens:
        """The texts, given what each piece has become."""
        if self.undivided:
            return words
        n_words, starts = words.lengths.astype(np.int32), self.texts.starts
        parts, lengths = [], []
        for first, last in blocks(starts):
            pieces = self.texts.ids[starts[first] : starts[last]]
            kept = np.flatnonzero(n_words.take(pieces) > 0)
            pieces = pieces.take(kept)
            sizes = n_words.take(pieces)
            parts.append(words.ids.take(ranges(words.starts.take(pieces), sizes)))
            cuts = np.searchsorted(kept, starts[first : last + 1] - starts[first])
            lengths.append(np.diff(offsets(sizes)[cuts]))
        return Tokens(np.concatenate(parts), offsets(np.concatenate(lengths)), words.vocabulary)


def split_on_spaces(texts: pl.Series) -> Tokens:
    def split() -> Tokens:
        return Tokens.from_lists(_in_parallel(texts, lambda text: text.str.extract_all(r"\S+")))

    return aside(_n_words(texts), split)


def find_words(texts: pl.Series) -> Pieces:
    """Every word, hashtag and emoji, in order; no URL, e-mail address or @mention."""
    n_words = _n_words(texts)
    found = _find_few_words(texts) if n_words + len(texts) <= FEW_WORDS else None
    return found or aside(n_words, _find_words, texts)


def _n_words(texts: pl.Series) -> int:
    """Roughly."""
    return int(texts.estimated_size()) // 6


def _find_words(texts: pl.Series) -> Pieces:
    numbers, starts, distinct = number_lists(_in_parallel(texts, _pieces))
    found = _in_parallel(_normalise(distinct), lambda piece: piece.str.extract_all(_WORD))
    return Pieces(Tokens(numbers, starts), Tokens.from_lists(found))


def _find_few_words(texts: pl.Series) -> Pieces | None:
    """The same with few calls to Polars, each of which costs as much as hundreds of words.

    None if there is a character that this Python does not know, for Polars may.
    """
    normal = [_normalise_text(text or "") for text in texts.to_list()]
    if all(map(LATIN.fullmatch, normal)):
        found = [re.findall(_SPELT, _without_addresses(text)) for text in normal]
    elif "Cn" in map(unicodedata.category, set().union(*normal)):
        return None
    else:
        words = pl.first().str.replace_all(_ADDRESS, " ").str.extract_all(_WORD)
        found = pl.Series(normal).to_frame().select_seq(words).to_series().to_list()
    whole = Tokens(np.arange(len(texts), dtype=np.int32), np.arange(len(texts) + 1))
    return Pieces(whole, Tokens.from_few(found), undivided=True)


def _without_addresses(text: str) -> str:
    if not any(mark in text for mark in _ADDRESS_MARKS):
        return text
    return " ".join([_LATIN_ADDRESS.sub(" ", p) if _MARKED.search(p) else p for p in text.split()])


def _normalise_text(text: str) -> str:
    if "&" in text:
        pieces = re.split("[ \n]", text)
        text = " ".join(_unescape(p) if re.search(_ENTITY, p) else p for p in pieces)
    if not text.isascii():
        text = fold(text.translate(str.maketrans(_REPLACEMENTS)))
    return text.lower()


def segmented(pieces: Pieces) -> Pieces:
    """With each run of a script that has no spaces divided into its words. Hashtags stay whole."""
    runs = pieces.words.vocabulary
    unspaced = runs.str.contains(UNSPACED)
    if not unspaced.any():
        return pieces
    # No hashtag is this long: it is the sentence after a tag that also closes with #.
    is_hashtag = runs.str.contains(r"^#.{1,16}$")
    divided = _revise(
        runs.clone(), unspaced & ~is_hashtag, lambda r: spaced(r.str.strip_prefix("#"))
    )
    parts = split_on_spaces(divided)
    return Pieces(pieces.texts, Pieces(pieces.words, parts).expand(parts))


def _pieces(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all("\n", " ", literal=True).str.split(" ")


def _in_parallel(series: pl.Series, step: Callable[[pl.Expr], pl.Expr]) -> pl.Series:
    query = series.to_frame("item").lazy().select(step(pl.col("item")))
    return query.collect(engine="streaming" if len(series) > 200 else "in-memory").to_series()


def _normalise(pieces: pl.Series) -> pl.Series:
    ascii_only = pieces.str.len_bytes() == pieces.str.len_chars()
    pieces = _revise(pieces, ~ascii_only | pieces.str.contains("&", literal=True), _fold)
    pieces = _in_parallel(pieces, lambda piece: piece.str.to_lowercase())
    has_address = pieces.str.contains_any(_ADDRESS_MARKS)
    return _revise(pieces, has_address, lambda some: some.str.replace_all(_ADDRESS, " "))


def _fold(pieces: pl.Series) -> pl.Series:
    """Decode HTML entities, then do as `fold` does, in Python only where Polars cannot."""
    pieces = _revise(pieces, pieces.str.contains(_ENTITY), _each(_unescape))
    plain = pieces.str.replace_many(_REPLACEMENTS)
    lower = _in_parallel(plain, lambda piece: piece.str.normalize("NFKC").str.to_lowercase())
    return _revise(lower, lower.str.contains(r"\p{Changes_When_Casefolded}"), _each(fold))


def _unescape(piece: str) -> str:
    return html.unescape(html.unescape(piece))  # posts are often escaped twice: &amp;amp;


def _revise(
    pieces: pl.Series, which: pl.Series, step: Callable[[pl.Series], pl.Series]
) -> pl.Series:
    chosen = which.arg_true()
    return pieces.scatter(chosen, step(pieces.gather(chosen))) if len(chosen) else pieces


def _each(change: Callable[[str], str]) -> Callable[[pl.Series], pl.Series]:
    return lambda pieces: pl.Series(list(map(change, pieces.to_list())), dtype=pl.String)
