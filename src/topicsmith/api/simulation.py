"""A simulated corpus and the truth behind it, as users see them."""

from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.api.results import named_entries, named_priors
from topicsmith.corpus.corpus import Corpus
from topicsmith.engine.priors import Floats

if TYPE_CHECKING:
    from topicsmith.engine.simulation.interpreter import Run


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """A drawn corpus and the truth behind it, each part laid out like a fitted model's.

    Attributes
    ----------
    corpus : Corpus
        Ready for `fit`. Its vocabulary includes any words that were never drawn.
    topic_word : ndarray
        Topics x the words of `corpus.vocabulary`.
    doc_topic : ndarray
        Documents x topics: the share of its words that each emitted; all 0 if it has none.
    parameters, priors, coefficients, assignments, entries : dict
        As in a model's `parameters_`, `priors_` and so on.
    """

    corpus: Corpus
    topic_word: Floats
    doc_topic: Floats
    parameters: dict[str, Floats]
    priors: dict[str, Floats]
    coefficients: dict[str, dict[str, NDArray[Any]]]
    assignments: dict[str, NDArray[np.int32]]
    entries: dict[str, list[str]]

    def __repr__(self) -> str:
        return f"Simulation({self.corpus!r}, {len(self.topic_word):,} topics)"


def simulation(run: "Run") -> Simulation:
    encoding, estimates = run.world.encoding, run.world.estimates
    network = encoding.network
    parameters = {}
    for name, table in run.tables.items():
        real = estimates.real_components(network.nodes[name])
        parameters[name] = table[np.tile(real, len(table) // len(real))]
    sampled = (name for name, variable in network.variables.items() if variable.sampled)
    return Simulation(
        run.corpus,
        parameters[network.topic_node.name],
        run.topic_use[:, estimates.real_components(network.topic_node)],
        parameters,
        named_priors(estimates),
        deepcopy(run.coefficients),
        {name: run.values[name].astype(np.int32) for name in sampled},
        deepcopy(named_entries(encoding)),
    )
