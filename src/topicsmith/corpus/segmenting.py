"""Words in scripts that are written without spaces, found by ICU's dictionaries."""

from __future__ import annotations

from importlib.util import find_spec

from topicsmith.deferred import pl
from topicsmith.errors import DataError
from topicsmith.notes import note

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"

_REMEDY = 'Install the segmenter with: pip install "topicsmith[segment]".'
# Shares of a corpus's characters: a stray quotation, and too much to leave as whole clauses.
_STRAY, _MUCH = 0.01, 0.25
_WORDS_PER_CALL = 10_000  # Ctrl-C is heard between calls


def needs_segmenting(words: pl.Series, frequencies: pl.Series) -> bool:
    """Would some "words" be whole clauses? If many would and ICU is missing, stop."""
    if not (clauses := words.str.contains(UNSPACED + "{4}")).any():
        return False
    characters = words.str.len_chars() * frequencies
    share = int(characters.filter(clauses).sum()) / int(characters.sum())
    if share < _STRAY or find_spec("icu4py"):
        return share >= _STRAY
    cause = "of this text is in a script written without spaces, such as Chinese, Japanese or Thai"
    if share > _MUCH:
        raise DataError(
            f"{share:.0%} {cause}. {_REMEDY} If its words are already spaced, pass --pretokenized."
        )
    note(f"{share:.0%} {cause}, and was not divided into words. {_REMEDY}")
    return False


def recomposed(word: str) -> str:
    """NFKC takes apart a Thai and a Lao vowel, which ICU's dictionaries hold whole."""
    return word.replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")


def spaced(clauses: pl.Series) -> pl.Series:
    """Runs of text that hold no spaces, with a space between their words."""
    if not find_spec("icu4py"):
        raise DataError(f"This model divides Chinese, Japanese and Thai into words. {_REMEDY}")
    from icu4py.breakers import WordBreaker

    done: list[str] = []
    for start in range(0, len(clauses), _WORDS_PER_CALL):
        lines = recomposed("\n".join(clauses.slice(start, _WORDS_PER_CALL)))
        done += " ".join(WordBreaker(lines, "")).split("\n")
    return pl.Series(done, dtype=pl.String)
