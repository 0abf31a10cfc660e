"""Exact inference in a tree of binary variables, at a cost that follows a document's words.

A message from a subtree without any of the document's words is the same as in the empty
document. Those resting messages are found once, and a document visits only its words' ancestors.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topicsmith.binary.presence import holds
from topicsmith.corpus.tokens import Ids, Offsets, Tokens
from topicsmith.engine.priors import Floats
from topicsmith.numerics.declare import inlined, kernel
from topicsmith.storage.checked import within


class Beliefs(NamedTuple):
    log_likelihoods: Floats  # by document
    posteriors: Floats  # asked latents x (off, on)
    visited: Floats  # nodes x parent's state x own state: expected counts, where a document came


class _Resting(NamedTuple):
    evidence: Floats  # by latent: log p(its subtree's words | on) / p(the same | off)
    messages: Floats  # nodes x parent's state: log p(words | that) / p(words | the node is off)
    arrivals: Floats  # words x parent's state: what presence adds to the word's message


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes are the latents, each after its parent, and then the words. Node 0 is the root."""

    parents: Ids  # -1 for the root
    on: Floats  # nodes x the parent's state: the probability of being on; the root's two agree
    n_latents: int
    n_top: int  # the first latents are the top level: links among them are not of the hierarchy

    def infer(self, present: Tokens, asked: Tokens | None = None) -> Beliefs:
        """Propagate each document, keeping the posteriors of the latents `asked` of it."""
        if asked is None:
            asked = Tokens(np.zeros(0, np.int32), np.zeros(len(present) + 1, np.int64))
        beliefs = Beliefs(
            np.full(len(present), self._resting.messages[:, 0].sum()),
            np.empty((len(asked.ids), 2)),
            np.zeros((len(self.parents), 2, 2)),
        )
        inputs = *self._resting, present.ids, present.starts, asked.ids, asked.starts
        _propagate(self.parents, self.on, *inputs, *beliefs)
        return beliefs

    def posteriors(self, present: Tokens, latents: Sequence[int]) -> Floats:
        """Documents x `latents`: the probability of being on."""
        n_docs, width = len(present), len(latents)
        asked = Tokens(np.tile(np.array(latents, np.int32), n_docs), np.arange(n_docs + 1) * width)
        return np.minimum(self.infer(present, asked).posteriors[:, 1], 1).reshape(n_docs, width)

    def expected_counts(self, visited: Floats, n_documents: int) -> Floats:
        """Complete `Beliefs.visited` with what the documents that never came to a node imply."""
        counts = visited.copy()
        _count_unvisited(self.parents, self.on, self._resting.evidence, n_documents, counts)
        return counts

    def log_odds(self, present: Tokens, asked: Tokens) -> Floats:
        """For each asked word, given the rest: its parent's posterior without its own message."""
        nodes = asked.ids + self.n_latents
        posteriors = self.infer(present, Tokens(self.parents[nodes], asked.starts)).posteriors
        on = self.on[nodes]
        without = posteriors / np.where(holds(present, asked)[:, None], on, 1 - on)
        with_word, without_word = without * on, without * (1 - on)
        return np.asarray(
            np.log((with_word[:, 0] + with_word[:, 1]) / (without_word[:, 0] + without_word[:, 1]))
        )

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"parents": self.parents, "on": self.on, "n_top": np.array(self.n_top)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], n_words: int) -> "Tree":
        n_nodes = arrays["parents"].size
        n_latents = n_nodes - n_words
        parents = within(arrays, "parents", (n_nodes,), -2, n_latents).astype(np.int32)
        on = within(arrays, "on", (n_nodes, 2), 0, 1)
        in_order = (parents < np.arange(n_nodes)).all() and (parents[1:] >= 0).all()
        if not in_order or on[0, 0] != on[0, 1]:
            raise ValueError("the nodes do not form a tree")
        return cls(parents, on, n_latents, int(within(arrays, "n_top", (), 0, n_latents + 1)))

    @cached_property
    def _resting(self) -> _Resting:
        evidence, messages = np.zeros(self.n_latents), np.log1p(-self.on)
        arrivals = np.log(self.on[self.n_latents :]) - messages[self.n_latents :]
        _rest(self.parents, self.on, evidence, messages)
        return _Resting(evidence, messages, arrivals)


@inlined
def _chances(log_odds: float) -> tuple[float, float]:
    """(off, on), scaled so that the larger is one."""
    smaller = math.exp(-abs(log_odds))
    return (smaller, 1.0) if log_odds > 0 else (1.0, smaller)


@kernel
def _rest(parents: Ids, on: Floats, evidence: Floats, messages: Floats) -> None:
    for node in range(len(parents) - 1, -1, -1):
        if node < len(evidence):
            low, high = _chances(evidence[node])
            for state in range(2):
                total = (1 - on[node, state]) * low + on[node, state] * high
                messages[node, state] = math.log(total) + max(evidence[node], 0.0)
        if node > 0:
            evidence[parents[node]] += messages[node, 1] - messages[node, 0]


@kernel
def _propagate(
    parents: Ids,
    on: Floats,
    resting: Floats,
    messages: Floats,
    arrivals: Floats,
    words: Ids,
    starts: Offsets,
    asked: Ids,
    asked_starts: Offsets,
    log_likelihoods: Floats,
    answers: Floats,
    visited: Floats,
) -> None:
    n_latents = len(resting)
    order, seen_in = np.empty(n_latents, np.int64), np.empty(n_latents, np.int64)
    evidence, posterior = np.empty(n_latents), np.empty((n_latents, 2))
    given = np.empty((n_latents, 2, 2))  # p(own state | parent's state, the subtree's words)
    for node in range(n_latents):
        seen_in[node] = -1
    for doc in range(len(log_likelihoods)):
        first, n_words = starts[doc], starts[doc + 1] - starts[doc]
        # Each climb stops at a node already listed, and is reversed to put parents first.
        n_listed = 0
        for i in range(n_words + asked_starts[doc + 1] - asked_starts[doc]):
            if i < n_words:
                node = parents[n_latents + words[first + i]]
            else:
                node = asked[asked_starts[doc] + i - n_words]
            low_end = n_listed
            while node >= 0 and seen_in[node] != doc:
                seen_in[node], evidence[node], order[n_listed] = doc, resting[node], node
                n_listed += 1
                node = parents[node]
            for step in range((n_listed - low_end) // 2):
                near, far = low_end + step, n_listed - 1 - step
                order[near], order[far] = order[far], order[near]

        change = 0.0
        for i in range(first, first + n_words):
            word = words[i]
            change += arrivals[word, 0]
            evidence[parents[n_latents + word]] += arrivals[word, 1] - arrivals[word, 0]
        for i in range(n_listed - 1, -1, -1):
            node = order[i]
            low, high = _chances(evidence[node])
            off_0, on_0 = (1 - on[node, 0]) * low, on[node, 0] * high
            off_1, on_1 = (1 - on[node, 1]) * low, on[node, 1] * high
            total_0, total_1 = off_0 + on_0, off_1 + on_1
            given[node, 0, 0], given[node, 0, 1] = off_0 / total_0, on_0 / total_0
            given[node, 1, 0], given[node, 1, 1] = off_1 / total_1, on_1 / total_1
            change += math.log(total_0) + max(evidence[node], 0.0) - messages[node, 0]
            if node > 0:
                at_rest = messages[node, 1] - messages[node, 0]
                evidence[parents[node]] += math.log(total_1 / total_0) - at_rest
        log_likelihoods[doc] += change

        for i in range(n_listed):
            node = order[i]
            above_0, above_1 = 1.0, 0.0
            if node > 0:
                above_0, above_1 = posterior[parents[node], 0], posterior[parents[node], 1]
            for state in range(2):
                under_0, under_1 = above_0 * given[node, 0, state], above_1 * given[node, 1, state]
                posterior[node, state] = under_0 + under_1
                visited[node, 0, state] += under_0
                visited[node, 1, state] += under_1
        for i in range(first, first + n_words):
            node = n_latents + words[i]
            visited[node, 0, 1] += posterior[parents[node], 0]
            visited[node, 1, 1] += posterior[parents[node], 1]
        for i in range(asked_starts[doc], asked_starts[doc + 1]):
            answers[i, 0], answers[i, 1] = posterior[asked[i], 0], posterior[asked[i], 1]


@kernel
def _count_unvisited(
    parents: Ids, on: Floats, resting: Floats, n_documents: int, counts: Floats
) -> None:
    for node in range(len(parents)):
        low, high = _chances(resting[node]) if node < len(resting) else (1.0, 0.0)
        for state in range(2):
            total = float(n_documents * (1 - state))
            if node > 0:
                total = counts[parents[node], 0, state] + counts[parents[node], 1, state]
            unvisited = max(total - counts[node, state, 0] - counts[node, state, 1], 0.0)
            if_off, if_on = (1 - on[node, state]) * low, on[node, state] * high
            counts[node, state, 0] += unvisited * if_off / (if_off + if_on)
            counts[node, state, 1] += unvisited * if_on / (if_off + if_on)
