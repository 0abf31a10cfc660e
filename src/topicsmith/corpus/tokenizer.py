"""The rules that turn text into tokens: learnt from a corpus, then carried by its models."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import filterfalse
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus import stop_words as lists
from topicsmith.corpus.phrases import Phrase, join_phrases
from topicsmith.corpus.segmenting import recomposed
from topicsmith.corpus.series import as_series
from topicsmith.corpus.spelling import are_trivial
from topicsmith.corpus.tokens import Tokens
from topicsmith.corpus.words import Pieces, find_words, segmented, split_on_spaces, words_of
from topicsmith.deferred import pl
from topicsmith.errors import TopicsmithError
from topicsmith.storage.checked import strings


@dataclass(frozen=True)
class Tokenizer:
    pretokenized: bool = False
    language: str | None = None
    stop_words: tuple[str, ...] = ()
    keep_trivial: bool = False
    stem: bool = False
    phrases: tuple[Phrase, ...] = ()
    # Still tokens, but pruned by max_df: a model lacks them, though they are no surprise.
    too_common: tuple[str, ...] = field(default=(), compare=False)
    segment: bool = False  # divide Chinese, Japanese, Thai and the like into words

    def __call__(self, texts: pl.Series) -> Tokens:
        if self.pretokenized:
            return split_on_spaces(texts)
        pieces = find_words(texts)
        return self.refine(segmented(pieces) if self.segment else pieces)

    def words(self, text: str) -> list[str]:
        """One text's tokens."""
        if self.pretokenized or self.segment or self.stem or self.phrases:
            tokens = self(as_series("text", [text]))
            return tokens.vocabulary.gather(tokens.ids).to_list()
        return list(filterfalse(self._stop_set.__contains__, words_of(text, self.keep_trivial)))

    def to_json(self) -> dict[str, Any]:
        return {rule.name: getattr(self, rule.name) for rule in fields(self)}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Tokenizer:
        """Raises KeyError, TypeError or ValueError if these are not such rules."""
        rules = cls(**saved)
        switches = rules.pretokenized, rules.keep_trivial, rules.stem, rules.segment
        if {*map(type, switches)} != {bool} or not isinstance(rules.language, str | None):
            raise ValueError("the tokeniser has an impossible rule")
        if rules.stem:
            _require_stemmer(rules.language)
        pairs = (strings("a phrase", phrase, distinct=False) for phrase in rules.phrases)
        return replace(
            rules,
            stop_words=tuple(strings("stop_words", rules.stop_words, distinct=False)),
            phrases=tuple((first, second) for first, second in pairs),
            too_common=tuple(strings("too_common", rules.too_common, distinct=False)),
        )

    def usable(self, spellings: pl.Series) -> NDArray[np.bool_]:
        """Which are neither stop words nor trivial."""
        words = spellings.to_list()
        dropped = np.frombuffer(bytes(map(self._stop_set.__contains__, words)), np.bool_)
        return ~dropped if self.keep_trivial else ~(dropped | are_trivial(words))

    @cached_property
    def _stop_set(self) -> frozenset[str]:
        return frozenset(self.stop_words)

    def refine(self, pieces: Pieces) -> Tokens:
        if self.phrases:  # these look across pieces, and need the stop words still in place
            return self._filter(join_phrases(pieces.expand(pieces.words), self.phrases))
        return pieces.expand(self._filter(pieces.words))

    def _filter(self, words: Tokens) -> Tokens:
        words = words.keep(self.usable(words.vocabulary))
        if not self.stem:
            return words
        import Stemmer

        stem = Stemmer.Stemmer(self.language, 0).stemWord
        stems = [stem(word) if word[0] != "#" else word for word in words.vocabulary.to_list()]
        return words.respell(pl.Series(stems, dtype=pl.String))


PRETOKENIZED = Tokenizer(pretokenized=True)


def choose_rules(
    words: pl.Series,
    frequencies: pl.Series,
    languages: Sequence[str] | None,
    stop_words: Iterable[str],
    stem: bool,
    segment: bool,
) -> Tokenizer:
    """All rules but phrases, for texts with these words."""
    own = set(map(lists.fold, [stop_words] if isinstance(stop_words, str) else stop_words))
    own = set(map(recomposed, own)) if segment else own
    if languages is None:
        languages = [lists.likeliest_language(words, frequencies, advise=not own)]
    language = next(iter(languages), None)
    if stem:
        _require_stemmer(language)
    dropped = tuple(sorted(own.union(*map(lists.function_words, languages))))
    rules = Tokenizer(language=language, stop_words=dropped, stem=stem, segment=segment)
    if not any(rules.usable(some).any() for some in (words.tail(100), words)):
        # Function words and numbers are all that this corpus has to tell its texts apart.
        rules = replace(rules, stop_words=tuple(sorted(own)), keep_trivial=True)
    return rules


def _require_stemmer(language: str | None) -> None:
    import Stemmer

    if language not in Stemmer.algorithms():
        raise TopicsmithError(f"There is no stemmer for the language `{language or 'none'}`.")
