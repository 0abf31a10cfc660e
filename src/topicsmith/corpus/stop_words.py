"""Function words by language, and telling the language from them."""

import runpy
import unicodedata
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from topicsmith.errors import TopicsmithError, did_you_mean, listing

_CODES = {
    "da": "danish",
    "de": "german",
    "en": "english",
    "es": "spanish",
    "fr": "french",
    "it": "italian",
    "ko": "korean",
    "nl": "dutch",
    "no": "norwegian",
    "pt": "portuguese",
    "ru": "russian",
    "sv": "swedish",
    "tr": "turkish",
    "zh": "chinese",
}
# Modal verbs and the like that the English list lacks, and the retweet mark.
_MORE_ENGLISH = "also can't cannot could may might must ought rt shall upon via whose would yet"
_LEAST_SHARE = 0.1
_LEAST_DISTINCT = 4


def fold(word: str) -> str:
    """A word in the form that the tokeniser gives it."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", word).casefold())


@cache
def _lists() -> dict[str, frozenset[str]]:
    # Importing bm25s takes over a second; its lists are in a module that stands alone.
    spec = find_spec("bm25s")
    assert spec is not None and spec.origin is not None
    found = runpy.run_path(str(Path(spec.origin).with_name("stopwords.py")))
    english = set(found["STOPWORDS_EN_PLUS"])
    # We keep "won't" whole, so "won", "haven" and "don" can stay words.
    halves = {word.removesuffix("'t") for word in english if word.endswith("n't")}
    found["STOPWORDS_ENGLISH"] = (english - halves) | set(_MORE_ENGLISH.split())
    names = _CODES.values()
    return {name: frozenset(map(fold, found[f"STOPWORDS_{name.upper()}"])) for name in names}


def language_name(language: str) -> str:
    name = _CODES.get(language.lower(), language.lower())
    if name not in _CODES.values():
        known = sorted(_CODES.values())
        raise TopicsmithError(
            f"There is no stop list for `{language}`.{did_you_mean(name, known)} "
            f"Choose from: auto, none, {listing(known)}."
        )
    return name


def function_words(language: str) -> frozenset[str]:
    return _lists()[language]


def every_function_word() -> list[str]:
    return list(frozenset().union(*_lists().values()))


def likeliest_language(frequencies: Mapping[str, int], n_tokens: int) -> str:
    """The language whose function words cover most tokens; English if none covers many."""

    def coverage(language: str) -> int:
        counts = [frequencies[word] for word in function_words(language) & frequencies.keys()]
        enough = len(counts) >= _LEAST_DISTINCT and sum(counts) >= _LEAST_SHARE * n_tokens
        return sum(counts) if enough or language == "english" else 0

    return max(["english", *_lists()], key=coverage)
