"""Text files of any size with planted topics, made quickly and kept in a scratch folder."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

TOKENS_PER_FILE = 2_000_000
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_FUNCTION_WORDS = ["the", "of", "and", "to", "in", "is", "that", "for", "with", "was"]
_FUNCTION_SHARE = 0.3  # of the words written; they are not counted as tokens
_COMMON_SHARE = 0.25  # of a topic's tokens, from words that all topics share
_TOPICS_PER_DOCUMENT, _AUTHORS_PER_TOPIC = 4, 500
_SLOTS = 2**16  # a word is drawn by looking up a random slot


@dataclass(frozen=True)
class Synthetic:
    """Documents that mix a few topics, each a Zipf law over some words of its own."""

    n_topics: int = 100
    n_words: int = 20_000
    mean_length: int = 200
    rare_share: float = 0  # further words, used once each, which pruning removes

    @cached_property
    def words(self) -> list[str]:
        n = len(_SYLLABLES)
        return [
            "".join(_SYLLABLES[word // n**place % n] for place in range(3)) + "x" * (word % 2)
            for word in range(self.n_words)
        ]

    @property
    def topic_word(self) -> np.ndarray:
        return np.array([np.bincount(row, minlength=self.n_words) for row in self._slots]) / _SLOTS

    def folder(self, n_tokens: int, extension: str = "jsonl") -> Path:
        """Files (jsonl, csv or parquet) of `id` and `text`, with about this many tokens in all."""
        root = Path(os.environ.get("BENCHMARK_SCRATCH", tempfile.gettempdir()), "synthetic-text")
        sizes = (self.n_topics, self.n_words, self.mean_length, n_tokens, self.rare_share)
        folder = root / "-".join([*map(str, filter(None, sizes)), extension])
        folder.mkdir(parents=True, exist_ok=True)

        def write(number: int) -> None:
            if not (path := folder / f"part-{number}.{extension}").exists():
                size = min(TOKENS_PER_FILE, n_tokens - number * TOKENS_PER_FILE)
                table, unfinished = self.table(size, number), folder / f".{os.getpid()}-{number}"
                getattr(table, f"write_{extension.replace('jsonl', 'ndjson')}")(unfinished)
                unfinished.replace(path)

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(write, range(-(-n_tokens // TOKENS_PER_FILE))))
        return folder

    def table(self, n_tokens: int, seed: int) -> pl.DataFrame:
        return self._documents(n_tokens, seed).drop("topic")

    def posts(self, n_tokens: int, seed: int) -> pl.DataFrame:
        """With an author, a tag, a number and a time, each of which tells of the main topic."""
        table, rng = self._documents(n_tokens, seed), np.random.default_rng([2, seed])
        topics = table["topic"].to_numpy()
        authors = topics * _AUTHORS_PER_TOPIC + rng.integers(_AUTHORS_PER_TOPIC, size=len(topics))
        labels, days = topics + rng.normal(size=(2, len(topics)))
        return table.select(
            "text",
            authors=pl.concat_list("u" + pl.Series(authors).cast(str)),
            tags=pl.concat_list(pl.format("t{}", "topic")),
            label=labels,
            time=pl.from_epoch(pl.Series(86_400 * (19_000 + days)).cast(int)),
        )

    def _documents(self, n_tokens: int, seed: int) -> pl.DataFrame:
        rng = np.random.default_rng([1, seed])
        n_docs, n_written = n_tokens // self.mean_length, int(n_tokens / (1 - _FUNCTION_SHARE))
        lengths = rng.multinomial(n_written, rng.dirichlet(np.full(n_docs, 4.0)))
        documents = np.repeat(np.arange(n_docs), lengths)
        own_topics = rng.integers(self.n_topics, size=(n_docs, _TOPICS_PER_DOCUMENT))
        # The cube gives a document one main topic and some lesser ones.
        which = (rng.random(n_written, np.float32) ** 3 * _TOPICS_PER_DOCUMENT).astype(np.intp)
        words = self._slots[own_topics[documents, which], rng.integers(_SLOTS, size=n_written)]
        fillers = rng.choice(n_written, n_written - n_tokens, replace=False, shuffle=False)
        words[fillers] = self.n_words + fillers % len(_FUNCTION_WORDS)
        rare = [f"rare{seed}x{number}" for number in range(int(self.rare_share * n_tokens))]
        words[fillers[: len(rare)]] = self.n_words + len(_FUNCTION_WORDS) + np.arange(len(rare))
        spelt = pl.Series(self.words + _FUNCTION_WORDS + rare).gather(words)
        texts = pl.DataFrame({"id": pl.Series(documents).set_sorted(), "text": spelt})
        joined = texts.group_by("id", maintain_order=True).agg(pl.col("text").str.join(" "))
        main_topics = own_topics[joined["id"].to_numpy(), 0]
        return joined.with_columns(id=pl.format(f"{seed}-{{}}", "id"), topic=main_topics)

    def recovery(self, vocabulary: list[str], topic_word: np.ndarray) -> float:
        """The share of planted topics that a fitted one matches, at a cosine of 0.9 or more."""
        index = {word: number for number, word in enumerate(self.words)}
        found = np.zeros((len(topic_word), self.n_words))
        found[:, [index[word] for word in vocabulary]] = topic_word
        planted, found = (x / np.linalg.norm(x, axis=1)[:, None] for x in (self.topic_word, found))
        return float(((planted @ found.T).max(axis=1) >= 0.9).mean())

    @cached_property
    def _slots(self) -> np.ndarray:
        rng, n_own = np.random.default_rng(0), self.n_words // 10
        n_common = int(_SLOTS * _COMMON_SHARE)
        common = _zipf_ranks(self.n_words, 50, n_common)
        ranks = _zipf_ranks(n_own, 3, _SLOTS - n_common)
        own = (rng.permutation(self.n_words)[ranks] for _ in range(self.n_topics))
        return np.array([np.concatenate([common, words]) for words in own], dtype=np.int32)


def _zipf_ranks(n_ranks: int, shift: int, n_slots: int) -> np.ndarray:
    """Each rank about as often as 1 / (rank + shift) has it."""
    running = np.cumsum(1 / (np.arange(n_ranks) + shift))
    return np.searchsorted(running, (np.arange(n_slots) + 0.5) / n_slots * running[-1])
