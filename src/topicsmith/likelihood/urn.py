"""The sum over topics that LDA, PFA and BPFA share, by whichever method is asked for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.tokens import Tokens
from topicsmith.engine.special import gammaln
from topicsmith.errors import TopicsmithError
from topicsmith.likelihood import annealing, exact_counts, exact_presence, particles, seating
from topicsmith.likelihood.bags import Bags, Block
from topicsmith.likelihood.classic import left_to_right, naive, variational
from topicsmith.likelihood.classic.posterior import Document
from topicsmith.likelihood.running import Stop, score_stretches
from topicsmith.likelihood.scores import Floats, Request, Scores, document_keys

_SAMPLERS = {"ais": annealing, "smc": particles}
_CLASSIC: dict[str, Callable[[Document, int], Scores]] = {
    "l2r": left_to_right.exact_conditionals,
    "l2r-sampled": left_to_right.sampled_conditionals,
    "lb-vis": variational.lower_bounded,
    "ub-vis": variational.upper_bounded,
    "elbo": variational.elbo,
    "eubo": variational.eubo,
    "ds": naive.direct,
    "hm": naive.harmonic,
}
METHODS = ("exact", *_SAMPLERS, *_CLASSIC)

# In the nanoseconds that `cost` reckons, which never depend on the machine.
_QUICK, _LONGEST_EXACT = 6e6, 1.5e9
_CLASSIC_SAMPLES, _CLASSIC_CELLS = 1000, 1e8
_MOST_HIDDEN_TOKENS = 1e6
_CANCELLING = 1e-3

Rows = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Urn:
    """Gives the log of the sum that `Block` defines, for a_kw = p_k phi_kw; without p, phi_kw."""

    phi: Floats
    r: Floats
    p: Floats | None = None
    binary: bool = False

    def log_sums(self, bags: Bags, request: Request) -> Scores:
        # With no word the sum is one, and with a word that no topic emits it is zero.
        impossible = bags.total(self._silent[bags.words]) > 0
        scores = Scores.exact(np.where(impossible, -np.inf, 0.0))
        rows = np.flatnonzero(~impossible & (bags.lengths > 0))
        if request.method in ("auto", "exact"):
            rows = self._exactly(bags, rows, request, scores)
        short = bags.lengths[rows] <= seating.MOST_TOKENS
        for alike in (rows[short], rows[~short]):  # so that one kernel serves a whole block
            if len(alike):
                scores.put(alike, self._estimate(bags.take(alike), request))
        return scores

    def _exactly(self, bags: Bags, rows: Rows, request: Request, scores: Scores) -> Rows:
        """Fill in the rows that can be exact, and return the others."""
        if len(self.r) == 1 and not self.binary:
            own = bags.take(rows)
            rates = self._rates(own.words)[:, 0]
            values = own.total(own.counts * np.log(rates)) + log_rising(self.r[0], own.lengths)
            scores.put(rows, Scores.exact(values))
            return rows[:0]
        exact = exact_presence if self.binary else exact_counts
        costs, insisting = exact.cost(bags, len(self.r)), request.method == "exact"
        affordable = costs[rows] <= (_LONGEST_EXACT if insisting else _QUICK)
        if insisting and not affordable.all():
            raise _too_long(bags, rows[~affordable], self.binary)
        if len(chosen := rows[affordable]):
            found = self._by_blocks(exact.log_sums, bags.take(chosen), costs[chosen], request)
            scores.put(chosen, found)
        lost = np.isnan(scores.values[rows])
        if insisting and lost.any():
            raise TopicsmithError(
                f"The exact likelihood of row {rows[lost][0]:,} has terms beyond the range of "
                'floating point. The method "auto" estimates such rows.'
            )
        return np.asarray(rows[~affordable | lost])

    def _estimate(self, bags: Bags, request: Request) -> Scores:
        if request.method in _CLASSIC:
            return self._one_by_one(bags, request)
        sampler: ModuleType = _SAMPLERS.get(request.method, annealing)
        costs = sampler.cost(bags, len(self.r), request.n_samples) * (4 if self.binary else 1)

        def estimate(block: Block) -> Any:
            self._refuse_swarms(block.rests)
            return sampler.log_sums(block, request.n_samples)

        return self._by_blocks(estimate, bags, costs, request)

    def _by_blocks(
        self, method: Callable[[Block], Scores], bags: Bags, costs: Floats, request: Request
    ) -> Scores:
        keys = _keys(bags, request.seed)

        def work(first: int, last: int, stop: Stop) -> Scores:
            own = bags.take(np.arange(first, last))
            rests = self._rests(own) if self.binary else np.zeros((0, 0))
            words, numbers = np.unique(own.words, return_inverse=True)
            rates = self._rates(words)
            block = Block(replace(own, words=numbers), rates, self.r, rests, keys[first:last], stop)
            if self.binary:
                return method(block)
            # Scaled so, no token can multiply the sum by more than the number of tokens.
            scales = np.einsum("wk,k->w", rates, self.r) + rates.max(axis=1)
            rates /= scales[:, None]
            return method(block).plus(own.total(own.counts * np.log(scales)[numbers]))

        tables = 20.0 * len(self.r) * np.diff(bags.starts)
        return score_stretches(work, costs + tables, request.n_jobs)

    def _one_by_one(self, bags: Bags, request: Request) -> Scores:
        keys, n_words = _keys(bags, request.seed), np.diff(bags.starts)
        cells = (n_words + 40.0) * len(self.r) + 20 * bags.lengths
        if request.method.startswith("l2r"):
            cells *= n_words / 2 + 1
        default = np.clip(_CLASSIC_CELLS // cells, 16, _CLASSIC_SAMPLES).astype(np.int64)
        n_samples = default if request.n_samples is None else np.full(len(bags), request.n_samples)

        def one(row: int, stop: Stop) -> Scores:
            own, rng = bags.take(np.array([row])), np.random.default_rng(int(keys[row]) % 2**64)
            p, length, log_scale = self.p, own.lengths[0], 0.0
            if p is None:  # any p that all topics share gives LDA; this one expects this length
                p = np.full(len(self.r), min(length / (length + self.r.sum()), 1 - 1e-9))
                log_scale = length * np.log(p[0])
            if self.binary:
                self._refuse_swarms(self._rests(own))
            phi = np.ascontiguousarray(self.phi.T[own.words])
            document = Document(phi, own.counts, self.r, p, self.binary, rng, stop)
            found = _CLASSIC[request.method](document, int(n_samples[row]))
            return found.plus(gammaln(own.counts + 1).sum() - self.r @ np.log1p(-p) - log_scale)

        def work(first: int, last: int, stop: Stop) -> Scores:
            return Scores.joined(list(map(partial(one, stop=stop), range(first, last))))

        return score_stretches(work, cells * n_samples + 5e5, request.n_jobs)

    @cached_property
    def _silent(self) -> Rows:
        return np.asarray(self.phi.max(axis=0) == 0)

    def _rates(self, words: Rows) -> Floats:
        rates = np.ascontiguousarray(self.phi.T[words])
        if self.p is not None:
            rates *= self.p
        return rates

    def _rests(self, bags: Bags) -> Floats:
        """1 - p_k + p_k (the mass of the absent words), for each document."""
        assert self.p is not None
        absent = 1 - np.add.reduceat(self.phi.T[bags.words], bags.starts[:-1])
        for doc, topic in np.argwhere(1 - self.p + absent < _CANCELLING):
            present = bags.words[bags.starts[doc] : bags.starts[doc + 1]]
            absent[doc, topic] = np.delete(self.phi[topic], present).sum()
        return np.ascontiguousarray(1 - self.p + self.p * absent)

    def _refuse_swarms(self, rests: Floats) -> None:
        """Estimators of presence draw every hidden token."""
        most = (self.r * (1 / rests - 1)).sum(axis=1).max() if rests.size else 0
        if most > _MOST_HIDDEN_TOKENS:
            raise TopicsmithError(
                f"With this r and p, a document's words would stand for {most:.3g} tokens: too "
                "many to sample. Use a smaller r, or a p further from 1."
            )


def log_rising(start: float, n: Floats) -> Floats:
    """log of start (start + 1) ... (start + n - 1), even where `start` dwarfs n."""
    if start < 1e4:
        return np.asarray(gammaln(start + n) - gammaln(start))
    stirling = (start + n - 0.5) * np.log1p(n / start) + n * (np.log(start) - 1)
    return np.asarray(stirling - n / (12 * start * (start + n)))


def _keys(bags: Bags, seed: int) -> NDArray[np.int64]:
    words, starts = bags.tokens()
    return document_keys(Tokens(words.astype(np.int32), starts), seed)


def _too_long(bags: Bags, rows: Rows, binary: bool) -> TopicsmithError:
    row = rows[0]
    size = f"{bags.starts[row + 1] - bags.starts[row]:,} different words"
    size += "" if binary else f" in {bags.lengths[row]:,.0f} tokens"
    others = f", as are {len(rows) - 1:,} more" if len(rows) > 1 else ""
    return TopicsmithError(
        f"Row {row:,}, with {size}, is too long for an exact likelihood{others}. The work triples "
        'with each word, and the limit is about 20. The method "auto" estimates such rows.'
    )
