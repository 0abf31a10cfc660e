"""Hidden values drawn from topics that are already known."""

from typing import Any

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from topicsmith.corpus.tokens import Offsets, Tokens, blocks
from topicsmith.engine.workers import Team
from topicsmith.numerics.declare import kernel
from topicsmith.numerics.draw import BLOCK, draw
from topicsmith.numerics.expectation import fill
from topicsmith.numerics.random import random_bits, uniform
from topicsmith.numerics.span import prefetch, row, span
from topicsmith.numerics.vector import LANES, load, padded, store
from topicsmith.script.network import Kind, Network, Variable

_PASSES = 2
_LANES_PER_CALL = 2**24


def topic_variable(network: Network, counted: bool = False) -> Variable | None:
    """The hidden variable whose values are the topics, if it is free to start at any of them.

    `counted` says that the number of topics is settled, even if the script leaves it open.
    """
    inputs = network.text_loop.emission.inputs
    if len(inputs) != 1 or any(variable.guard for variable in network.variables.values()):
        return None
    variable = network.variables[inputs[0]]
    if variable.kind is not Kind.HIDDEN:
        return None
    node = network.origin(variable.name)[1].node
    restricted = node.labels or (node.finds_own_size and not counted) or not node.counted
    return None if restricted else variable


class WarmStart:
    """From counts, words x topics, and the priors on a topic's words and a document's topics."""

    def __init__(self, counts: Any, beta: float, alpha: float) -> None:
        n_words, self._n_topics = counts.shape
        self._phi = np.zeros((n_words, padded(self._n_topics)), dtype=np.float32)
        totals = counts.sum(axis=0, dtype=np.float64) + beta * n_words
        self._phi[:, : self._n_topics] = (counts + np.float32(beta)) / totals.astype(np.float32)
        self._alpha = np.zeros(self._phi.shape[1], dtype=np.float32)
        self._alpha[: self._n_topics] = alpha

    def draw_tokens(
        self, ids: NDArray[Any], starts: Offsets, key: int, team: Team, topics: NDArray[np.uint16]
    ) -> None:
        """Fill `topics` by a few passes of Gibbs sampling over each document."""
        width = len(self._alpha)

        def work(first: int, last: int) -> None:
            scratch = np.zeros((3, padded(width, BLOCK)), dtype=np.float32)
            words = ids.view(np.uint32)
            _draw(first, last, starts, words, self._phi, self._alpha, key, scratch, topics)

        team.share(work, list(blocks(starts, max(1, _LANES_PER_CALL // padded(width, BLOCK)))))

    def likeliest(self, text: Tokens) -> NDArray[np.uint16]:
        """For each document, the one topic that best explains all its words."""
        logs, best = np.log(self._phi[:, : self._n_topics]), np.zeros(len(text), dtype=np.uint16)
        for first, last in blocks(text.starts + np.arange(len(text) + 1)):
            totals = np.zeros((last - first, self._n_topics), dtype=np.float32)
            _add_rows(text.ids, text.starts[first:], logs, totals)
            best[first:last] = totals.argmax(axis=1)
        return best


@kernel
def _add_rows(ids: Any, starts: Any, by_word: Any, totals: Any) -> None:
    for doc in range(len(totals)):
        for i in range(starts[doc], starts[doc + 1]):
            for k in range(totals.shape[1]):
                totals[doc, k] += by_word[ids[i], k]


@kernel
def _draw(
    first: int,
    last: int,
    starts: Any,
    ids: Any,
    phi: Any,
    alpha: Any,
    key: int,
    scratch: Any,
    topics: Any,
) -> None:
    width, room = len(alpha), scratch.shape[1]
    ids, phi, alpha, topics = span(ids), span(phi), span(alpha), span(topics)
    counts, weights = row(span(scratch), 0, room), row(span(scratch), 1, room)
    sums = row(span(scratch), 2, room)
    for doc in range(first, last):
        fill(counts, 0.0)
        for turn in range(_PASSES):
            for i in range(starts[doc], starts[doc + 1]):
                prefetch(phi, ids[min(i + 4, len(ids) - 1)] * width)
                counts[topics[i]] -= float32(turn > 0)
                of_word = row(phi, ids[i], width)
                for k in range(0, width, LANES):
                    store(weights, k, (load(counts, k) + load(alpha, k)) * load(of_word, k))
                topics[i] = max(draw(weights, room, sums, uniform(random_bits(key, turn), i)), 0)
                counts[topics[i]] += float32(1)
