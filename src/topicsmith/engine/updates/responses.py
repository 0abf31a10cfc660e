"""Regression on a document's mean of a variable, fitted by M-steps: numbers, classes and links."""

from typing import Any

import numpy as np
import polars as pl

from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.series import as_text
from topicsmith.engine.priors import Floats
from topicsmith.engine.sampler import Sampler
from topicsmith.engine.special import log_softmax
from topicsmith.engine.units import numbers
from topicsmith.engine.updates.base import Update, refuse_many_pairs
from topicsmith.errors import DataError, listing
from topicsmith.numerics.declare import kernel
from topicsmith.numerics.vector import padded
from topicsmith.script.network import Response
from topicsmith.storage.trees import POSITIVE, Arrays, like

MAX_CLASSES = 200
_RIDGE = 0.1
_LEAST_VARIANCE = 0.01  # of the residuals, as a share of the targets'; a perfect fit would freeze


class _Regression(Update):
    def __init__(self, sampler: Sampler, response: Response) -> None:
        self._sampler, self._response = sampler, response
        self._node = sampler.network.origin(response.variable)[1].node
        self._size = sampler.shapes.outcomes(self._node)

    def _means(self) -> Floats:
        counts, totals = self._sampler.tabulate(self._node)
        means = counts.astype(np.float64)
        means *= 1 / np.maximum(totals[:, None], 1)
        return means

    def _usable(self, known: Any) -> Any:
        """Which documents have both a response and tokens."""
        loop = self._sampler.network.origin(self._response.variable)[0]
        usable = known & (np.diff(self._sampler.state[f"{loop.name}_starts"]) > 0)
        if not usable.any():
            raise DataError(f"No document has both words and a value in `{self._response.column}`.")
        return usable

    def _set(self, role: str, value: Any) -> None:
        self._sampler.state[f"{self._response.node}_{role}"] = value

    def _set_slopes(self, slopes: Floats) -> None:
        table = np.zeros((len(slopes), padded(self._size)), dtype=np.float32)
        table[:, : self._size] = slopes
        self._set("slopes", table)
        self._set("width", table.shape[1])


class Linear(_Regression):
    """Supervised LDA (Blei and McAuliffe 2007), by ridge regression."""

    def __init__(self, sampler: Sampler, response: Response, corpus: Corpus) -> None:
        super().__init__(sampler, response)
        refuse_many_pairs(response.node, self._size)
        targets = numbers(corpus, response.column)[sampler.layout.order]
        self._known = self._usable(np.isfinite(targets))
        self._centre, self._scale = targets[self._known].mean(), targets[self._known].std() or 1.0
        self._targets = np.where(self._known, (targets - self._centre) / self._scale, np.nan)
        self._publish(np.zeros(self._size), 1.0)

    def step(self, settled: bool) -> None:
        if settled:
            means, targets = self._means().compress(self._known, 0), self._targets[self._known]
            slopes = np.linalg.solve(
                means.T @ means + _RIDGE * np.eye(self._size), means.T @ targets
            )
            variance = np.mean((targets - means @ slopes) ** 2)
            self._publish(slopes, np.sqrt(max(variance, _LEAST_VARIANCE)))

    def state(self) -> Any:
        return self._slopes, self._deviation

    def restore(self, saved: Any) -> None:
        self._publish(like(saved[0], self._slopes), like(saved[1], self._deviation, POSITIVE))

    def result(self) -> Arrays:
        slopes = self._centre + self._scale * self._slopes
        return {"slopes": slopes, "deviation": np.array(self._scale * self._deviation)}

    def _publish(self, slopes: Floats, deviation: float) -> None:
        self._slopes, self._deviation = slopes, deviation
        self._set_slopes(slopes[None] / deviation)
        self._set("targets", self._targets / deviation)


class Softmax(_Regression):
    """Multi-class supervised LDA (Wang, Blei and Li 2009), by penalised logistic regression."""

    def __init__(self, sampler: Sampler, response: Response, corpus: Corpus) -> None:
        super().__init__(sampler, response)
        labels = corpus.column(response.column).gather(sampler.layout.order)
        if labels.dtype.is_float():
            labels = labels.fill_nan(None)
        elif not (labels.dtype.is_integer() or labels.dtype == pl.Boolean):
            labels = as_text(labels).str.strip_chars().replace("", None)
        self._classes = np.array(labels.drop_nulls().unique().sort().to_list())
        if len(self._classes) > MAX_CLASSES:
            raise DataError(
                f"`{response.column}` has over {MAX_CLASSES} different values to classify."
            )
        ranks = (labels.rank("dense").cast(pl.Int64) - 1).fill_null(-1).to_numpy()
        self._known = self._usable(ranks >= 0)
        self._targets = np.where(self._known, ranks, -1)
        self._slopes = np.zeros((len(self._classes), self._size))
        self._set("targets", self._targets)
        self._set_slopes(self._slopes)

    def step(self, settled: bool) -> None:
        from scipy.optimize import minimize

        if not settled:
            return
        means, targets = self._means()[self._known], self._targets[self._known]
        rows = np.arange(len(targets))

        def cost(flat: Floats) -> tuple[float, Floats]:
            logs = log_softmax(means @ flat.reshape(self._slopes.shape).T, axis=1)
            errors = np.exp(logs)
            errors[rows, targets] -= 1
            penalty = _RIDGE * flat @ flat / 2
            return penalty - logs[rows, targets].sum(), _RIDGE * flat + (errors.T @ means).ravel()

        found = minimize(
            cost, self._slopes.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 10}
        )
        self._slopes = found.x.reshape(self._slopes.shape)
        self._set_slopes(self._slopes)

    def state(self) -> Any:
        return self._slopes

    def restore(self, saved: Any) -> None:
        self._slopes = like(saved, self._slopes)
        self._set_slopes(self._slopes)

    def result(self) -> Arrays:
        return {"slopes": self._slopes, "classes": self._classes}


class Links(_Regression):
    """Relational topics (Chang and Blei 2009): p(link) = exp(intercept + sum of slope z_d z_e).

    A document is pulled towards its neighbours' topics as they were at the last update.
    """

    def __init__(self, sampler: Sampler, response: Response, corpus: Corpus) -> None:
        super().__init__(sampler, response)
        self._links = np.argsort(sampler.layout.order)[_linked_pairs(corpus, response.column)]
        self._set("pulls", np.zeros((len(corpus), self._size), dtype=np.float32))

    def step(self, settled: bool) -> None:
        if not settled:
            return
        means = self._means()
        # How many ordered pairs agree on each topic, and how many on none; with a link, and at all.
        linked = np.zeros(self._size)
        _add_agreement(self._links, means, linked)
        every = np.einsum("dk->k", means) ** 2 - np.einsum("dk,dk->k", means, means)
        n_links, n_pairs = len(self._links), len(means) * (len(means) - 1)
        density = n_links / n_pairs

        def log_rate(links: Any, pairs: Any) -> Any:  # one link's worth of pull to the density
            return np.log((links + 1) / (pairs + 1 / density))

        self._intercept = log_rate(n_links - linked.sum(), n_pairs - every.sum())
        self._slopes = log_rate(linked, every) - self._intercept
        self.state().fill(0)
        _add_pulls(self._links, means, self._slopes, self.state())

    def state(self) -> Any:
        return self._sampler.state[f"{self._response.node}_pulls"]

    def restore(self, saved: Any) -> None:
        self.state()[:] = like(saved, self.state())

    def result(self) -> Arrays:
        return {"slopes": self._slopes, "intercept": np.array(self._intercept)}


@kernel
def _add_agreement(links: Any, means: Any, sums: Any) -> None:
    for i in range(len(links)):
        for k in range(len(sums)):
            sums[k] += means[links[i, 0], k] * means[links[i, 1], k]


@kernel
def _add_pulls(links: Any, means: Any, slopes: Any, pulls: Any) -> None:
    for i in range(len(links)):
        for k in range(len(slopes)):
            pulls[links[i, 0], k] += slopes[k] * means[links[i, 1], k]


def _linked_pairs(corpus: Corpus, column: str) -> Any:
    """Each link once in each direction. They name documents by id, or else by row from 0."""
    entries, ids = corpus.entries(column, corpus.tokenizer), corpus.find_column("id")
    names = map(str, range(len(corpus))) if ids is None else as_text(ids).to_list()
    targets = entries.renumber(entries.lookup({name: row for row, name in enumerate(names)}))
    ends = np.array([np.repeat(np.arange(len(corpus)), targets.lengths), targets.ids])
    first, second = ends[:, ends[0] != ends[1]]
    if not len(first):
        kind = "row numbers, from 0" if ids is None else "ids"
        raise DataError(
            f"`{column}` links no two documents of this corpus. It must hold their {kind}, "
            f"but has: {listing(entries.vocabulary.head(5))}."
        )
    keys = np.unique([first << 32 | second, second << 32 | first])
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF])
