"""A fit from start to finish, and everything that it leaves."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from topicsmith.compiler.plan import make_plan
from topicsmith.corpus.corpus import Corpus
from topicsmith.engine.assignments import Assignments
from topicsmith.engine.encoding import Encoding, learn_encoding
from topicsmith.engine.estimates import Estimates
from topicsmith.engine.fold_in import Expected, FoldIn
from topicsmith.engine.layout import LEAST_BATCHES
from topicsmith.engine.live import keep_live
from topicsmith.engine.priors import Floats, Priors, starting_priors
from topicsmith.engine.sampler import Sampler
from topicsmith.engine.tables import refuse_huge_tables
from topicsmith.engine.training import Trace, train
from topicsmith.engine.updates.starting import start_updates
from topicsmith.engine.updates.unbounded import FIRST_ROOM
from topicsmith.engine.workers import Team, thread_count
from topicsmith.script.network import Network
from topicsmith.script.shapes import resolve

_TOKENS_PER_THREAD = 512  # in one batch; with fewer, threads only wait for each other


@dataclass(frozen=True)
class Settings:
    sizes: Mapping[str, int]
    fixed_priors: Priors
    n_sweeps: int | None = None
    seed: int = 0
    n_jobs: int | None = -1
    strategy: str = "auto"


@dataclass(frozen=True, eq=False)
class Training:
    """What is known of the training documents, worked out only if asked for."""

    fold_in: FoldIn
    last_sweep: Assignments
    n_jobs: int | None

    @cached_property
    def expected(self) -> Expected:
        return self.fold_in.expected(self.last_sweep.documents, self.n_jobs)

    @cached_property
    def assignments(self) -> dict[str, NDArray[np.int32]]:
        return self.last_sweep.in_input_order()


@dataclass(frozen=True, eq=False)
class SavedTraining:
    """The same, from a model file, which does not hold the documents themselves."""

    expected: Expected
    assignments: dict[str, NDArray[np.int32]]


@dataclass(frozen=True, eq=False)
class Fitted:
    encoding: Encoding
    fold_in: FoldIn
    training: Training | SavedTraining
    trace: Trace

    @property
    def estimates(self) -> Estimates:
        return self.fold_in.estimates

    @cached_property
    def parameters(self) -> "Parameters":
        return Parameters(self.fold_in, self.training)


class Parameters(Mapping[str, Floats]):
    """Each node's distributions, components x outcomes, made dense when first asked for."""

    def __init__(self, fold_in: FoldIn, training: Training | SavedTraining) -> None:
        self._fold_in, self._training = fold_in, training
        nodes = fold_in.estimates.shapes.network.nodes
        self._nodes = {name: node for name, node in nodes.items() if node.counted}
        self._made: dict[str, Floats] = {}

    def __getitem__(self, name: str) -> Floats:
        node, estimates = self._nodes[name], self._fold_in.estimates
        if name not in self._made and node.local:
            self._made[name] = self._fold_in.local_means(node, self._training.expected)
        elif name not in self._made:
            means, real = estimates.means(node), estimates.real_components(node)
            self._made[name] = means if real.all() else means[real]
        return self._made[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)

    def __contains__(self, name: Any) -> bool:
        return name in self._nodes

    def __repr__(self) -> str:
        return f"Parameters({', '.join(self._nodes)})"


@contextmanager
def sampling(
    network: Network, corpus: Corpus, settings: Settings
) -> Iterator[tuple[Encoding, Sampler]]:
    """A sampler, with its threads. If any node needs an update, start those before sweeping."""
    encoding, documents = learn_encoding(network, corpus)
    shapes = resolve(network, settings.sizes, encoding.sizes(FIRST_ROOM))
    refuse_huge_tables(make_plan(shapes, settings.strategy), shapes, len(corpus))
    priors = starting_priors(shapes, settings.fixed_priors)
    batch_size = -(-len(corpus) // LEAST_BATCHES)
    useful = len(documents.of(network.text_loop).ids) // (LEAST_BATCHES * _TOKENS_PER_THREAD)
    with Team(min(thread_count(settings.n_jobs, useful), batch_size)) as team:
        yield encoding, Sampler(shapes, documents, priors, settings.seed, team, settings.strategy)


def fit(network: Network, corpus: Corpus, settings: Settings) -> Fitted:
    with sampling(network, corpus, settings) as (encoding, sampler):
        updates = start_updates(sampler, corpus, settings.fixed_priors)
        # BLAS threads spin after each product, on the cores that the sampler needs.
        with threadpool_limits(1, "blas") if updates else nullcontext():
            estimates, trace = train(sampler, updates, settings.fixed_priors, settings.n_sweeps)
    estimates, last_sweep = keep_live(estimates, sampler.assignments())
    fold_in = FoldIn(estimates)
    return Fitted(encoding, fold_in, Training(fold_in, last_sweep, settings.n_jobs), trace)
