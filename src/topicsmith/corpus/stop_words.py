"""Function words by language, and telling the language from them."""

from __future__ import annotations

import unicodedata
from functools import cache
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path

from topicsmith.deferred import pl
from topicsmith.errors import TopicsmithError, did_you_mean, listing
from topicsmith.notes import note

_CODES = {
    "da": "danish",
    "de": "german",
    "en": "english",
    "es": "spanish",
    "fr": "french",
    "it": "italian",
    "ja": "japanese",
    "ko": "korean",
    "nl": "dutch",
    "no": "norwegian",
    "pt": "portuguese",
    "ru": "russian",
    "sv": "swedish",
    "th": "thai",
    "tr": "turkish",
    "zh": "chinese",
}
# Modal verbs and the like that the English list lacks, and the retweet mark.
_MORE_ENGLISH = "also can't cannot could may might must ought rt shall upon via whose would yet"
# Particles, auxiliaries and pronouns, and the pieces into which ICU cuts verb endings.
_JAPANESE = """
ある あり あっ あの あれ あなた いる いた いて います いう いく おり から かも けど ここ
こと この これ こう さん され させ した して しま します しかし しない しょう する ずつ
せる せん そう そこ その それ そして たい たち ため たら たり だけ だっ だから だが
だろう った って っと つい ついて てい ている てる でき できる でし でした でしょう です
では でも という といった とき として とても とも どう どこ どの ない なか なかっ ながら
なく なし なっ など なら なり なる なん にて について によって により による において ので
のみ のに ほど まし ました ます ませ ません また まだ まで もう もの よう よく より られ
られる れる れて れた わけ んだ んで んです 私 僕 彼 彼女 何
"""
_THAI = """
ก็ กว่า กัน กับ การ กำลัง ก่อน ขณะ ของ ขึ้น เขา คง ครับ ความ คะ ค่ะ คือ คุณ เคย จน จะ จาก จึง ฉัน เช่น ซึ่ง
ด้วย โดย ได้ ตาม ต่อ ต้อง ตั้งแต่ แต่ ถ้า ถึง ถูก ทั้ง ทาง ทำ ทำให้ ที่ ทุก เท่านั้น เธอ นะ นั้น นั่น นี้ นี่ ใน
บน บาง เป็น ไป ผม พวก เพราะ เพื่อ มัน มา มาก มี เมื่อ แม้ ไม่ ยัง ระหว่าง เรา ลง เลย และ แล้ว ว่า ไว้ สำหรับ
หรือ หลัง หาก แห่ง ให้ อยู่ อย่าง ออก อะไร อาจ อีก เอง เอา ๆ
"""
_HIRAGANA = "".join(map(chr, range(0x3041, 0x3097)))  # alone, each is a particle or an ending
# A language's function words are a third to a half of its prose; a neighbour's cover less.
_LEAST_SHARE, _CLEAR_SHARE = 0.1, 0.2
_LEAST_DISTINCT = 4
_SECOND_SHARE, _SECOND_DISTINCT = 0.05, 10
_ENOUGH_TO_TELL = 200  # tokens
_SHORT_TEXT = 2**10  # characters; past that, Polars normalises sooner than Python


def fold(word: str) -> str:
    """A word, or a text, in the form that the tokeniser gives it."""
    return _composed(_composed(word).casefold())


def _composed(text: str) -> str:
    if len(text) <= _SHORT_TEXT:
        return unicodedata.normalize("NFKC", text)
    return str(pl.Series([text]).str.normalize("NFKC").item())


@cache
def _lists() -> dict[str, frozenset[str]]:
    # Importing bm25s takes over a second; its lists are in a module that stands alone.
    spec = find_spec("bm25s")
    assert spec is not None and spec.origin is not None
    spec = spec_from_file_location("stopwords", Path(spec.origin).with_name("stopwords.py"))
    assert spec is not None and spec.loader is not None
    spec.loader.exec_module(module := module_from_spec(spec))
    found = vars(module)
    english = set(found["STOPWORDS_EN_PLUS"])
    # We keep "won't" whole, so "won", "haven" and "don" can stay words.
    halves = {word.removesuffix("'t") for word in english if word.endswith("n't")}
    found["STOPWORDS_ENGLISH"] = (english - halves) | set(_MORE_ENGLISH.split())
    names = set(_CODES.values()) - {"japanese", "thai"}
    lists = {name: frozenset(map(fold, found[f"STOPWORDS_{name.upper()}"])) for name in names}
    lists["japanese"] = frozenset([*_JAPANESE.split(), *_HIRAGANA])
    lists["thai"] = frozenset(_THAI.split())
    return dict(sorted(lists.items()))


@cache
def _all_listed() -> pl.Series:
    return pl.Series(list(frozenset().union(*_lists().values()))).implode()


def named_languages(names: str | None) -> list[str] | None:
    """From `german`, `de,en` or `none`. None stands for `auto`."""
    given = str(names).lower().replace(",", " ").split()
    return None if given == ["auto"] else [_full_name(name) for name in given if name != "none"]


def _full_name(language: str) -> str:
    if (name := _CODES.get(language, language)) in _CODES.values():
        return name
    import Stemmer

    if name in Stemmer.algorithms():
        note(f"There is no stop list for {name.title()}. Give its words with --stop-words.")
        return name
    known = sorted(_CODES.values())
    raise TopicsmithError(
        f"There is no stop list for `{language}`.{did_you_mean(name, known)} Choose from: auto, "
        f"none, {listing(known)}. For another language, pass none and give --stop-words."
    )


def function_words(language: str) -> frozenset[str]:
    return _lists().get(language, frozenset())


def likeliest_language(words: pl.Series, frequencies: pl.Series, advise: bool) -> str:
    """The language whose function words cover most tokens; English if none covers many."""
    listed = words.is_in(_all_listed())
    seen = dict(
        zip(words.filter(listed).to_list(), frequencies.filter(listed).to_list(), strict=True)
    )
    n_tokens = int(frequencies.sum())

    def coverage(some: frozenset[str], least_distinct: int) -> float:
        counts = [seen[word] for word in some & seen.keys()]
        return float(sum(counts) / n_tokens) if len(counts) >= least_distinct else 0

    shares = {name: coverage(some, _LEAST_DISTINCT) for name, some in _lists().items()}
    # One word is enough in a script that only one language has.
    shares |= {name: coverage(function_words(name), 1) for name in ("japanese", "thai")}
    shares = {name: share * (share >= _LEAST_SHARE) for name, share in shares.items()}
    shares["english"] = coverage(function_words("english"), 1)
    best = max(["english", *shares], key=shares.__getitem__)
    if not advise or n_tokens < _ENOUGH_TO_TELL:
        return best
    dropped = function_words(best)
    left = {name: coverage(some - dropped, _SECOND_DISTINCT) for name, some in _lists().items()}
    if left[second := max(left, key=left.__getitem__)] >= _SECOND_SHARE:
        note(
            f"These texts seem to be in {second.title()} as well as {best.title()}. To drop the "
            f"function words of both, pass --language {best},{second}."
        )
    elif shares[best] < _CLEAR_SHARE:
        ranked = words.gather(frequencies.arg_sort(descending=True).head(len(dropped) + 100))
        commonest = [word for word in ranked if word not in dropped and len(word) > 1][:8]
        note(
            f"The language is unclear: few words are on any stop list. Took it as {best.title()}; "
            "set it with --language NAME, or list words to drop with --stop-words. "
            f"The commonest left: {listing(commonest)}."
        )
    return best
