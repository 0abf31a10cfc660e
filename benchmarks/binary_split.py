"""The split of Search Snippets on which models of word presence are compared."""

from pathlib import Path

import numpy as np

import topicsmith as ts

N_TRAIN = 10_000


def shuffled(corpus: ts.Corpus) -> ts.Corpus:
    return corpus[np.random.default_rng(0).permutation(len(corpus))]


def binarised(train: ts.Corpus, test: ts.Corpus, n_words: int) -> tuple[ts.Corpus, ts.Corpus]:
    """Both as presence of the words in most training documents, commonest first, then A to Z."""
    frequency = (train.counts() > 0).sum(axis=0)
    words = np.array(train.vocabulary)
    chosen = np.lexsort((words, -frequency))[:n_words]
    matrices = ((part.counts()[:, chosen] > 0).astype(np.int32) for part in (train, test))
    train, test = (ts.Corpus.from_counts(matrix, words[chosen].tolist()) for matrix in matrices)
    return train, test


def binary_split(data: Path, n_words: int) -> tuple[ts.Corpus, ts.Corpus]:
    """10,000 snippets to train on and 2,295 to test, over the same `n_words` words."""
    corpus = shuffled(ts.read(data / "search-snippets.parquet", pretokenized=True))
    return binarised(corpus[:N_TRAIN], corpus[N_TRAIN:], n_words)
