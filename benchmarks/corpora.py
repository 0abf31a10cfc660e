"""The corpora as every tool gets them: the same tokens, and the same held-out tenth."""

from pathlib import Path

import numpy as np

import topicsmith as ts

PRETOKENIZED = ("ap-news", "nips", "search-snippets", "google-news", "trec-tweets")


def read(data: Path, name: str) -> ts.Corpus:
    return ts.read(data / f"{name}.parquet", text="text", pretokenized=name in PRETOKENIZED)


def split(data: Path, name: str) -> tuple[list[list[str]], list[list[str]]]:
    """Token lists to train on and to hold out. Some peers refuse empty documents."""
    documents = [document for document in read(data, name).token_lists() if document]
    shuffled = [documents[d] for d in np.random.default_rng(0).permutation(len(documents))]
    n_held_out = len(documents) // 10
    return shuffled[n_held_out:], shuffled[:n_held_out]
