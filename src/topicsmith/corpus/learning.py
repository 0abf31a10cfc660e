"""Choosing the tokeniser and the vocabulary, from statistics that add up over a corpus's parts.

Every function applied to a part is pure and can be pickled, so the parts may be on other machines.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from operator import add
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.phrases import choose_phrases, count_pairs
from topicsmith.corpus.pruning import Pruning
from topicsmith.corpus.segmenting import needs_segmenting
from topicsmith.corpus.series import as_entries, as_text, is_list
from topicsmith.corpus.stop_words import named_languages
from topicsmith.corpus.tokenizer import PRETOKENIZED, Tokenizer, choose_rules
from topicsmith.corpus.tokens import Tokens
from topicsmith.corpus.word_counts import WordCounts
from topicsmith.corpus.words import Pieces, find_words, segmented
from topicsmith.deferred import pl
from topicsmith.errors import TopicsmithError

Sum = TypeVar("Sum")


class Held(Protocol):
    """One value for each part of a corpus, wherever they are kept."""

    def change(self, step: Callable[[Any], Any]) -> None:
        """Replace each value by `step(value)`."""

    def total(self, statistic: Callable[[Any], Sum]) -> Sum:
        """Add up `statistic(value)` with `+`, in any order."""


class HeldHere:
    """Values in this process. They may be read as the first `change` goes, so never all at once."""

    def __init__(self, values: Iterable[Any]) -> None:
        self.values = values

    def change(self, step: Callable[[Any], Any]) -> None:
        if not isinstance(self.values, list):
            self.values = list(map(step, self.values))
            return
        for number, value in enumerate(self.values):
            self.values[number] = step(value)

    def total(self, statistic: Callable[[Any], Sum]) -> Sum:
        sums: list[Any] = []  # adding like to like, as a binary counter does, takes n log n
        for number, value in enumerate(self.values, start=1):
            sums.append(statistic(value))
            for _ in range((number & -number).bit_length() - 1):
                sums.append(sums.pop() + sums.pop())
        total: Sum = reduce(add, reversed(sums))
        return total


@dataclass(frozen=True)
class WordOptions:
    """The options of `Corpus.from_texts`."""

    pretokenized: bool = False
    language: str | None = "auto"
    stop_words: Iterable[str] = ()
    stem: bool = False
    phrases: bool = False
    pruning: Pruning = field(default_factory=Pruning)

    @classmethod
    def of(cls, **options: Any) -> WordOptions:
        limits = {name: options.pop(name) for name in vars(Pruning()) if name in options}
        return cls(**options, pruning=Pruning(**limits))


@dataclass(frozen=True, eq=False)
class Learnt:
    tokenizer: Tokenizer
    counts: WordCounts  # its words are the unpruned vocabulary
    kept: NDArray[np.bool_]


def learn_words(held: Held, options: WordOptions, are_lists: bool = False) -> Learnt:
    """`held` has each part's texts, as a series. It is left with their unpruned `Tokens`.

    Those have no vocabulary of their own: they are numbered as in the result's `counts.words`.
    """
    if not (are_lists or options.pretokenized):
        tokenizer = _learn_tokenizer(held, options)
    elif options.stem or options.phrases or options.stop_words:
        raise TopicsmithError("Stemming, phrases and stop words need raw text, not tokens.")
    else:
        tokenizer = PRETOKENIZED
        held.change(partial(_tokenized, tokenizer))
    automatic = not tokenizer.pretokenized
    counts = _number_alike(held, counted=automatic or options.pruning != Pruning())
    kept, too_common = options.pruning.choose(counts, automatic)
    return Learnt(replace(tokenizer, too_common=too_common), counts, kept)


def apply_words(held: Held, tokenizer: Tokenizer, are_lists: bool = False) -> Learnt:
    """As `learn_words`, by rules already chosen, and without pruning."""
    held.change(partial(_tokenized, tokenizer))
    counts = _number_alike(held, counted=False)
    kept = np.ones(len(counts.words), dtype=np.bool_)
    return Learnt(PRETOKENIZED if are_lists else tokenizer, counts, kept)


def _learn_tokenizer(held: Held, options: WordOptions) -> Tokenizer:
    languages = named_languages(options.language)
    held.change(_words_found)
    counts = held.total(WordCounts.of_pieces)
    if segment := needs_segmenting(counts.words, pl.Series(counts.tokens)):
        held.change(segmented)
        counts = held.total(WordCounts.of_pieces)
    rules = choose_rules(
        counts.words, pl.Series(counts.tokens), languages, options.stop_words, options.stem, segment
    )
    if options.phrases and not rules.keep_trivial:
        pairs = held.total(partial(_pairs, counts.words, rules.usable(counts.words)))
        rules = replace(rules, phrases=choose_phrases(pairs, counts.words, counts.tokens))
    held.change(rules.refine)
    return rules


def _number_alike(held: Held, counted: bool) -> WordCounts:
    counts = held.total(WordCounts.of if counted else WordCounts.uncounted)
    held.change(partial(_numbered_as, counts.words))
    return counts


def _words_found(texts: pl.Series) -> Pieces:
    return find_words(as_text(texts))


def _tokenized(tokenizer: Tokenizer, texts: pl.Series) -> Tokens:
    if is_list(texts):
        return Tokens.from_lists(as_entries(texts.alias("text")))
    return tokenizer(as_text(texts))


def _numbered_as(words: pl.Series, tokens: Tokens) -> Tokens:
    if len(tokens.vocabulary) == len(words):
        return Tokens(tokens.ids, tokens.starts)
    return tokens.renumber(words.search_sorted(tokens.vocabulary).to_numpy())


def _pairs(words: pl.Series, usable: NDArray[np.bool_], pieces: Pieces) -> Any:
    return count_pairs(pieces.expand(_numbered_as(words, pieces.words)), usable)
