"""One document under the Gamma-Poisson model, and Gibbs sampling of its factors and counts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from topicsmith.deferred import special
from topicsmith.likelihood.discrete import search, zero_truncated_poisson
from topicsmith.likelihood.products import Integers
from topicsmith.likelihood.running import Stop, pieces
from topicsmith.likelihood.scores import Floats
from topicsmith.numerics.declare import kernel
from topicsmith.numerics.random import random_bits
from topicsmith.numerics.span import span

_CELLS = 2**22  # samples x words x topics, between looks at the stop signal


@dataclass(frozen=True, eq=False)
class Document:
    phi: Floats  # its words x topics
    counts: Integers
    r: Floats
    p: Floats
    binary: bool
    rng: "np.random.Generator"
    stop: Stop

    def pieces(self, n_samples: int) -> Iterator[int]:
        return pieces(n_samples, _CELLS // (self.phi.size + 16 * len(self.r)), self.stop)

    def draw_logs(self, shapes: Floats, scales: Floats, n: int) -> Floats:
        """Logs of Gamma factors, which at small shapes would themselves underflow."""
        size = n, len(shapes)
        logs = np.log(self.rng.standard_gamma(shapes + 1, size) * scales)
        return np.asarray(logs - self.rng.standard_exponential(size) / shapes)

    def log_given_factors(self, logs: Floats) -> Floats:
        """log p(document | l), for each row of log l."""
        largest = logs.max(axis=1, keepdims=True)
        relative = np.exp(logs - largest)
        log_rates = np.log(np.maximum(relative @ self.phi.T, 1e-300)) + largest
        total = relative.sum(axis=1) * np.exp(largest[:, 0])
        if self.binary:
            return np.asarray(log_expm1(log_rates).sum(axis=1) - total)
        return np.asarray(log_rates @ self.counts - total - special.gammaln(self.counts + 1).sum())


def log_expm1(log_rates: Floats) -> Floats:
    """log(exp(rate) - 1), from the log of the rate."""
    rates = np.exp(np.maximum(log_rates, -40))
    return np.asarray(rates + np.log(-np.expm1(-rates) / rates) + log_rates)


class Chain:
    """Samples the posterior given the document's first `n_words` words; by default, all else too.

    `shared` adds up how many tokens each word has given to each topic.
    """

    def __init__(self, document: Document) -> None:
        self._document = document
        self._factors = document.r * document.p
        self.shared = np.zeros(document.phi.shape)

    def restart(self, factors: Floats) -> None:
        self._factors = factors

    def run(
        self, n_sweeps: int, n_words: int | None = None, scales: Floats | None = None
    ) -> Iterator[tuple[Floats, Floats]]:
        """Yield log l and the topics' numbers of tokens, each sweeps x topics, in pieces."""
        d = self._document
        for n in d.pieces(n_sweeps):
            logs, totals = np.zeros((2, n, len(d.r)))
            model = d.phi[:n_words], d.counts, d.r, d.p if scales is None else scales, d.binary
            key = int(d.rng.bit_generator.random_raw()) >> 1
            _sweeps(*model, d.rng, key, self._factors, self.shared, logs, totals)
            yield logs, totals

    def burn_in(self, n_samples: int) -> None:
        for _ in self.run(max(n_samples // 10, 1)):
            pass
        self.shared[:] = 0


@kernel
def _sweeps(
    phi: Floats,
    counts: Integers,
    r: Floats,
    scales: Floats,
    binary: bool,
    rng: np.random.Generator,
    key: int,
    factors: Floats,
    shared: Floats,
    logs: Floats,
    totals: Floats,
) -> None:
    """x_w ~ Mult(y_w, l phi_w), with y_w drawn first if `binary`; l_k ~ Gamma(r_k + x_k, scale)."""
    running = np.empty(len(r))
    for sweep in range(len(logs)):
        for word in range(len(phi)):
            rate = 0.0
            for k in range(len(r)):
                rate += factors[k] * phi[word, k]
                running[k] = rate
            n_tokens = counts[word]
            if binary:
                n_tokens = zero_truncated_poisson(rate, random_bits(key, sweep * len(phi) + word))
            for _ in range(n_tokens):
                topic = search(span(running), rng.random() * rate)
                totals[sweep, topic] += 1
                shared[word, topic] += 1
        for k in range(len(r)):
            shape = r[k] + totals[sweep, k]
            boosted = rng.standard_gamma(shape + 1) * scales[k]
            logs[sweep, k] = math.log(boosted) - rng.standard_exponential() / shape
            factors[k] = math.exp(logs[sweep, k]) if logs[sweep, k] > -600 else 0.0
