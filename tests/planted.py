"""Corpora drawn from known topics."""

import numpy as np
from scipy.optimize import linear_sum_assignment

import topicsmith as ts


def word(number):
    return f"w{number:04}"


def planted(n_docs=400, length=40, n_words=200, alpha=(0.2,) * 5, beta=0.05, seed=0):
    """(corpus, phi, theta), with documents of varied length. Columns of phi follow the corpus."""
    rng = np.random.default_rng(seed)
    phi = rng.dirichlet([beta] * n_words, size=len(alpha))
    theta = rng.dirichlet(alpha, size=n_docs)
    lengths = rng.poisson(length * rng.gamma(4, 0.25, n_docs))
    docs = [rng.choice(n_words, size=n, p=p) for n, p in zip(lengths, theta @ phi, strict=True)]
    corpus = ts.Corpus.from_tokens(
        [list(map(word, doc)) for doc in docs],
        tags=[[f"tag{k}" for k in rng.choice(len(alpha), rng.integers(3), p=p)] for p in theta],
        authors=[
            [f"author{p.argmax()}", f"guest{rng.integers(9)}"][: rng.integers(1, 3)] for p in theta
        ],
    )
    return corpus, phi[:, np.unique(np.concatenate(docs))], theta


def match(truth, found):
    """For each true topic, the found one paired with it and their total variation distance."""
    distances = np.abs(truth[:, None] - found[None]).sum(axis=2) / 2
    rows, columns = linear_sum_assignment(distances)
    return columns, distances[rows, columns]
