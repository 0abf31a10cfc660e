"""The counts of words, each a Poisson regression on its parents' (Capdevila 2019, section 10.1.3).

A word's rate is its base plus a weight for each token of a parent. Unlike the usual exponential,
that sum cannot explode in a long document, and absent words cost nothing to fit or to score.
"""

from dataclasses import dataclass
from functools import cached_property
from threading import Event
from typing import NamedTuple

import numpy as np

from topicsmith.binary.chordal.structure import Arrays, Structure
from topicsmith.corpus.tokens import Offsets, Tokens, blocks, ranges
from topicsmith.deferred import sparse, special
from topicsmith.likelihood.scores import Floats

_BASE_SHAPE = 0.5  # imagined tokens of each word that no parent explains
_EXPOSURE = 1.0  # imagined documents, and imagined tokens of a parent without the child
_MOST_STEPS = 100
_TOLERANCE = 1e-5  # nats per token


class _Bags(NamedTuple):
    """An entry for each distinct word of each document, and a pair for each parent beside it."""

    documents: Offsets
    words: Offsets
    counts: Floats
    child: Offsets  # of each pair, as an entry
    parent: Offsets
    edge: Offsets

    @classmethod
    def of(cls, tokens: Tokens, parents: Tokens) -> "_Bags":
        keys, counts = np.unique(tokens.keys(), return_counts=True)
        documents, words = keys >> 32, keys & 0xFFFFFFFF
        n_parents = parents.starts[words + 1] - parents.starts[words]
        child = np.repeat(np.arange(len(keys)), n_parents)
        edge = ranges(parents.starts[words], n_parents)
        wanted = documents[child] << 32 | parents.ids[edge]
        parent = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        met = keys[parent] == wanted
        return cls(documents, words, counts.astype(np.float64), child[met], parent[met], edge[met])


@dataclass(frozen=True, eq=False)
class Rates:
    structure: Structure
    base: Floats  # for each word
    weights: Floats  # for each of `structure.parents.ids`

    @classmethod
    def fit(cls, structure: Structure, tokens: Tokens, stop: Event) -> "Rates":
        """By EM, which shares each token among its word's base and the parents beside it."""
        parents, n_words = structure.parents, len(structure.order)
        designs, observed = [], []
        for first, last in blocks(tokens.starts):
            bags = _Bags.of(tokens.run(first, last), parents)
            entries = np.arange(len(bags.words))
            rows = np.concatenate([entries, bags.child]).astype(np.int32)
            columns = np.concatenate([bags.words, n_words + bags.edge]).astype(np.int32)
            values = np.concatenate([np.ones(len(entries)), bags.counts[bags.parent]])
            shape = len(entries), n_words + len(parents.ids)
            designs.append(sparse.csr_array((values, (rows, columns)), shape))
            observed.append(bags.counts)
        design, counts = sparse.vstack(designs, "csr"), np.concatenate(observed)
        totals = tokens.word_counts(n_words)
        exposure = np.concatenate([np.full(n_words, len(tokens)), totals[parents.ids]]) + _EXPOSURE
        imagined = np.concatenate([np.full(n_words, _BASE_SHAPE), np.zeros(len(parents.ids))])
        fitted, reached = np.ones(design.shape[1]), -np.inf
        for _ in range(_MOST_STEPS):
            rates = design @ fitted
            previous, reached = reached, (counts * np.log(rates)).sum() - (exposure * fitted).sum()
            reached += _BASE_SHAPE * np.log(fitted[:n_words]).sum()
            if reached - previous < _TOLERANCE * totals.sum() or stop.is_set():
                break
            fitted = (fitted * (design.T @ (counts / rates)) + imagined) / exposure
        return cls(structure, fitted[:n_words], fitted[n_words:])

    def log_likelihoods(self, tokens: Tokens) -> Floats:
        bags = _Bags.of(tokens, self.structure.parents)
        return self._log_likelihoods(bags, self._rates(bags), len(tokens))

    def with_and_without(self, tokens: Tokens) -> tuple[Floats, Floats]:
        """For each distinct word, its document's log-likelihood with it once, and without it."""
        bags = _Bags.of(tokens, self.structure.parents)
        rates, weights = self._rates(bags), self.weights[bags.edge]
        whole = self._log_likelihoods(bags, rates, len(tokens))[bags.documents]
        floor = self.base[bags.words[bags.child]]  # against cancellation
        others = np.maximum(rates[bags.child] - weights * bags.counts[bags.parent], floor)

        def with_count(count: int) -> Floats:
            moved = bags.counts[bags.child] * np.log((others + count * weights) / rates[bags.child])
            own = (count - bags.counts) * (np.log(rates) - self._outflow[bags.words])
            own += special.gammaln(bags.counts + 1)
            return np.asarray(whole + own + np.bincount(bags.parent, moved, len(rates)))

        return with_count(1), with_count(0)

    def draw(self, word: int, parents: Floats, rng: np.random.Generator) -> Offsets:
        """The word's count in each document, given its parents' (parents x documents)."""
        weights = self.weights[self.structure.parents.starts[word] :][: len(parents)]
        return np.asarray(rng.poisson(self.base[word] + weights @ parents))

    def pack(self) -> Arrays:
        return {"base": self.base, "weights": self.weights}

    @classmethod
    def unpack(cls, structure: Structure, arrays: Arrays) -> "Rates":
        base = arrays["base"].astype(np.float64).reshape(len(structure.order))
        weights = arrays["weights"].astype(np.float64).reshape(len(structure.children))
        if not (((base > 0) & (base < 2**31)).all() and ((weights >= 0) & (weights < 2**31)).all()):
            raise ValueError("a rate is impossible")
        return cls(structure, base, weights)

    def _rates(self, bags: _Bags) -> Floats:
        raised = self.weights[bags.edge] * bags.counts[bags.parent]
        return np.asarray(self.base[bags.words] + np.bincount(bags.child, raised, len(bags.words)))

    def _log_likelihoods(self, bags: _Bags, rates: Floats, n_docs: int) -> Floats:
        terms = bags.counts * (np.log(rates) - self._outflow[bags.words]) - special.gammaln(
            bags.counts + 1
        )
        return np.asarray(np.bincount(bags.documents, terms, n_docs) - self._total_base)

    @cached_property
    def _outflow(self) -> Floats:
        """What one token of each word adds to the sum of all rates."""
        return np.asarray(np.bincount(self.structure.parents.ids, self.weights, len(self.base)))

    @cached_property
    def _total_base(self) -> float:
        return float(self.base.sum())
