"""Where the runs of a generated kernel start, for the shares that it cannot sum out.

A pilot holds the document's other nodes at their centres. That leaves a table of each token's
likelihood under each of a node's values, for which the node's shares are annealed. With that
likelihood divided out of its weight, a run is a weighted draw from the prior that lies where the
words want it. So the estimate is unbiased, however rough the table.

A case is a document, under one combination of the variables that it draws once.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import logsumexp

from topicsmith.compiler.cache import Kernels
from topicsmith.compiler.likelihood import own_nodes
from topicsmith.compiler.likelihood_shares import ROWS, sampled_draws, sampled_nodes
from topicsmith.compiler.plan import table_shape
from topicsmith.corpus.tokens import Offsets, offsets
from topicsmith.engine.encoding import Documents
from topicsmith.engine.estimates import Estimates
from topicsmith.likelihood.copied import Copied
from topicsmith.likelihood.correlated import Annealed, Correlated, Effort
from topicsmith.likelihood.scores import Floats
from topicsmith.script.network import Family, Network, Node

_CHAINS, _MOST_CHAINS, _FEWEST_STEPS = 32, 2**14, 32
_OPEN = 4.0  # tokens that a pilot spreads over all the values
_PILOTS = 4  # averaged, as each may settle on one of several readings of a text
_FIRM = 1e9  # tokens, which hold a pilot's shares still

Arguments = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Kinds:
    """Some documents' tokens, where those that are alike in one document are of one kind."""

    of_tokens: Offsets  # counted from each document's first
    starts: Offsets  # by document
    firsts: Offsets  # a token of each kind
    repeats: Floats

    @classmethod
    def of(cls, columns: list[Any], lengths: Offsets) -> "Kinds":
        docs = kinds = np.repeat(np.arange(len(lengths)), lengths)
        for column in columns:
            _, firsts, kinds = np.unique(kinds << 32 | column, True, True)
        starts = offsets(np.bincount(docs[firsts], minlength=len(lengths)))
        return cls(kinds - starts[docs], starts, firsts, np.bincount(kinds).astype(np.float64))

    def own(self, doc: int) -> slice:
        return slice(self.starts[doc], self.starts[doc + 1])


@dataclass(frozen=True, eq=False)
class SampledShares:
    estimates: Estimates

    @cached_property
    def priors(self) -> dict[Node, Floats | Correlated]:
        """By the node that is sampled: a Dirichlet's parameters, or a normal."""
        found: dict[Node, Floats | Correlated] = {}
        for node, source in sampled_nodes(self._network).items():
            if learnt := self.estimates.fitted.get(source.name):
                found[node] = Correlated(learnt["mean"], learnt["covariance"])
            else:
                found[node] = self.estimates.priors[source.prior][0]
        return found

    def arguments(self, documents: Documents, rows: Any) -> Arguments:
        """What the kernel's own moves take."""
        arguments: Arguments = {}
        for node, source in sampled_nodes(self._network).items():
            found: Arguments = {"usual": (prior := self.priors[node])}
            if isinstance(prior, Correlated):
                found["usual"] = self.estimates.fitted[source.name]["dirichlet"]
                found |= {"mean": prior.mean, "root": prior.root, "precision": prior.unshifted}
            if node.family is Family.COPY:
                # With nothing to copy a document gets one value, as an empty list gets one entry.
                lengths = documents.of(self._network.origin(node.name)[0]).lengths
                found["slots"] = np.maximum(lengths[rows], 1)
            arguments |= {f"{node.name}_{role}": array for role, array in found.items()}
        return arguments

    @property
    def interact(self) -> bool:
        """Does a token draw twice from such shares? Then each table leaves much out."""
        return len(sampled_draws(self._network.text_loop)) > 1

    def effort(self, n_samples: int) -> Effort:
        """No number of steps makes up for what the tables leave out, but more chains do."""
        wanted = min(n_samples // _FEWEST_STEPS, _MOST_CHAINS) if self.interact else 0
        n_chains = _CHAINS * max(wanted // _CHAINS, 1)
        return Effort(n_chains, -(-n_samples // n_chains))

    @cached_property
    def summed(self) -> list[Node]:
        """The document's other nodes that the text depends on."""
        return [node for node in own_nodes(self._network) if node not in self.priors]

    @property
    def _network(self) -> Network:
        return self.estimates.shapes.network


class Starts:
    """For one block of documents. `given` are the kernel's other arguments."""

    def __init__(
        self, shares: SampledShares, kernels: Kernels, given: Arguments, n_cases: Offsets
    ) -> None:
        self._shares, self._kernels, self._shapes = shares, kernels, shares.estimates.shapes
        loop = self._shapes.network.text_loop
        ids = [given[f"{variable.name}_ids"] for variable in loop.given]
        self._kinds = kinds = Kinds.of(ids, np.diff(given[f"{loop.name}_starts"]))
        self._docs = docs = np.repeat(np.arange(len(n_cases)), n_cases)
        self._draws, bounds = sampled_draws(loop), offsets(np.diff(kinds.starts)[docs])
        own: Arguments = {"kinds": kinds.of_tokens, "cases": offsets(n_cases), "case_kinds": bounds}
        own["case_logs"] = np.zeros((len(docs), given["n_runs"]))
        for draw in self._draws:
            size, usual = self._shapes.sizes[draw.output], given[f"{draw.node.name}_usual"]
            state = *own["case_logs"].shape, len(ROWS), table_shape(self._shapes, draw.node)[1]
            own[f"{draw.output}_surrogate"] = np.zeros((bounds[-1], size))
            own[f"{draw.node.name}_drawn"] = np.zeros(state, np.float32)
            smoothing = usual * (1 + _OPEN / usual.sum())
            own[f"{draw.node.name}_smoothing"] = np.tile(smoothing, (len(docs), 1))
        self._arguments: Arguments = given | own

    def arguments(self, effort: Effort) -> Arguments:
        """All that the kernel takes."""
        arguments, summed = self._arguments, self._shares.summed
        copied = [node for node in self._shares.priors if node.family is Family.COPY]
        self._run_pilots(0)
        if summed and copied:  # a few slots are far from free shares, and the centres follow them
            for case, node, found, _ in self._anneal(Effort(_CHAINS, -(-effort.n_steps // 4)), 0):
                best = found.rows["shares"][found.logs.argmax()]
                arguments[f"{node.name}_smoothing"][case] += _FIRM * best
            self._run_pilots(1)
        for case, node, found, rng in self._anneal(effort, 1):
            chains, logs = _thinned(found, arguments["n_runs"], rng)
            arguments["case_logs"][case] += logs
            for name, values in found.rows.items():
                rows = arguments[f"{node.name}_drawn"][case, :, ROWS.index(name)]
                rows[:, : values.shape[1]] = values[chains]
        none = np.zeros_like(arguments["n_steps"])
        return arguments | {"n_pilots": none} | ({} if summed else {"n_steps": none + 1})

    def _run_pilots(self, turn: int) -> None:
        """Fill in the tables, and the centres of the other nodes."""
        arguments, n_pilots = self._arguments, _PILOTS if self._shares.summed else 1
        for draw in self._draws:
            arguments[f"{draw.output}_surrogate"].fill(0)
        centres = {
            f"{node.name}_centres": np.zeros(
                (n_pilots, len(self._docs) * arguments[f"{node.name}_extent"]), np.float32
            )
            for node in self._shares.summed
        }
        only_pilot = {"n_runs": 1, "n_steps": np.zeros_like(arguments["n_steps"])}
        for n in range(n_pilots):
            own = {name: rows[n] for name, rows in centres.items()}
            keys = arguments["keys"] ^ (1 + n + turn * _PILOTS)
            self._kernels("score", arguments | only_pilot | own, keys=keys)
        arguments |= {name: rows.mean(axis=0) for name, rows in centres.items()}

    def _anneal(
        self, effort: Effort, turn: int
    ) -> Iterator[tuple[int, Node, Annealed, np.random.Generator]]:
        arguments = self._arguments
        for case, doc in enumerate(self._docs.tolist()):
            key = int(arguments["keys"][doc]) % 2**64
            repeats = self._kinds.repeats[self._kinds.own(doc)]
            rng = np.random.default_rng([key, case - arguments["cases"][doc], turn])
            for node, prior in self._shares.priors.items() if len(repeats) else ():
                slots = arguments.get(f"{node.name}_slots")
                law: Any = prior if slots is None else Copied(prior, int(slots[doc]))
                found = law.anneal(
                    *self._table(node, case, repeats), effort, rng, arguments["stop"]
                )
                yield case, node, found, rng

    def _table(self, node: Node, case: int, repeats: Floats) -> tuple[Floats, Floats]:
        """Kinds of token x the node's values, and their repeats. Each use counts as a token."""
        own = slice(*self._arguments["case_kinds"][case : case + 2])
        names = [f"{draw.output}_surrogate" for draw in self._draws if draw.node == node]
        table = np.maximum(np.concatenate([self._arguments[name][own] for name in names]), 1e-30)
        table /= table.max(axis=1, keepdims=True)
        if self._shares.summed or self._shares.interact:
            # A rough table may rule nothing out, or rare runs would have huge weights.
            table += 2 * len(self._draws) / (repeats.sum() * table.shape[1])
        return table, np.tile(repeats, len(names))


def _thinned(found: Annealed, n_runs: int, rng: np.random.Generator) -> tuple[Offsets, Floats]:
    """A chain for each run, picked by weight from a group of its own, and its log weight."""
    logs = found.logs.reshape(n_runs, -1)
    chains = (logs + rng.gumbel(size=logs.shape)).argmax(axis=1) + np.arange(n_runs) * logs.shape[1]
    return chains, logsumexp(logs, axis=1) - np.log(logs.shape[1]) - found.likelihoods[chains]
