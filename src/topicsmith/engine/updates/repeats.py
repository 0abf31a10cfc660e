"""How often each word was drawn, where only its presence was observed.

The sampler holds those unseen repeats as ordinary tokens, so its sweeps are those of a model of
counts. Between sweeps, a Metropolis-Hastings step adds or removes one token of each present word.
"""

from typing import Any

import numpy as np

from topicsmith.corpus.tokens import MAX_TOKENS, Offsets, blocks, offsets
from topicsmith.engine.arrays import aligned_zeros
from topicsmith.engine.layout import PADDING
from topicsmith.engine.sampler import Sampler
from topicsmith.engine.tables import SparseTable
from topicsmith.engine.updates.base import Update
from topicsmith.errors import DataError
from topicsmith.numerics.declare import kernel
from topicsmith.numerics.random import random_bits, uniform
from topicsmith.numerics.span import prefetch, span
from topicsmith.storage.trees import Arrays, shaped

_TOKENS_PER_CALL = 2**23
_FIRST, _BASE = 1, 3  # columns of a task


@kernel
def _resize(
    first: int, last: int, key: int, old: Any, new: Any, table: Any, priors: Any, in_doc: Any
) -> None:
    """Copy some documents' (starts, words, topics) from `old` to `new`, and keep `table` current.

    A birth appends a copy of one of a word's y tokens; a death removes the last. If x of the y have
    topic k, one more multiplies the joint by w / (y + 1), and is proposed with chance x / y, where

        w = p_k (r_k + n_dk) (eta + n_wk) / (V eta + n_k).

    Each is tried half of the time, except that a lone token cannot die. Neither fills or empties a
    cell of the table. A dense table has no `keys`.
    """
    starts, words, topics = span(old[0]), span(old[1]), span(old[2])
    new_starts, new_words, new_topics = span(new[0]), span(new[1]), span(new[2])
    bounds, keys, counts, totals = span(table[0]), span(table[1]), span(table[2]), span(table[3])
    r, p, eta, all_eta = span(priors[0]), span(priors[1]), priors[2], priors[3]
    own, n_tokens = span(in_doc), span(table[4])
    end = new_starts[first]
    for doc in range(first, last):
        i, stop = starts[doc], starts[doc + 1]
        for j in range(i, stop):
            own[topics[j]] += 1
        while i < stop:
            soon = bounds[words[i + 16]]
            prefetch(counts, soon + topics[i + 16] * (len(keys) == 0))
            prefetch(keys, soon * (len(keys) > 0))
            word, y = words[i], 0
            while True:
                new_words[end + y], new_topics[end + y] = word, topics[i + y]
                y += 1
                if i + y == stop or words[i + y] != word:
                    break
            k, x, dying = topics[i], 1, 0
            if y > 1:
                bits = random_bits(key, 2 * i + 1) & (2**62 - 1)
                dying = bits & 1
                k = topics[i + (y - 1 if dying else (bits >> 1) % y)]
                x = 0
                for j in range(i, i + y - dying):
                    x += topics[j] == k
            cell = bounds[word] + (k if len(keys) == 0 else 0)
            while len(keys) > 0 and keys[cell] != k:
                cell += 1
            # The odds of the longer state against the shorter are gain / loss.
            fewer = y - dying
            gain = p[k] * (r[k] + own[k] - dying) * (eta + counts[cell] - dying) * fewer
            loss = (all_eta + totals[k] - dying) * (fewer + 1) * x * (1 + (fewer == 1))
            u = uniform(key, 2 * i)
            i += y
            if (u * gain < loss) if dying else (u * loss < gain):
                change = 1 - 2 * dying
                new_words[end + y], new_topics[end + y] = word, k
                y += change
                own[k] += change
                counts[cell] += change
                totals[k] += change
                n_tokens[word] += change
            end += y
        for j in range(new_starts[doc], end):
            own[new_topics[j]] = 0
        new_starts[doc + 1] = end


def replace_tokens(sampler: Sampler, starts: Offsets, words: Any, topics: Any) -> None:
    """Give the text's loop other tokens, in the sampler's order and with room after the last."""
    loop, state, batches = sampler.network.text_loop, sampler.state, sampler.layout.batches
    topic, n_padded = loop.sampled[0].name, starts[-1] + PADDING
    state[f"{loop.name}_starts"] = starts
    state[f"{loop.name}_ids"], state[f"{topic}_state"] = words[:n_padded], topics[:n_padded]
    tasks = state["tasks"]
    tasks[:, _BASE] = starts[batches[np.searchsorted(batches, tasks[:, _FIRST], "right") - 1]]
    if (room := np.diff(starts[batches]).max() + PADDING) > len(state[f"{topic}_previous"]):
        state[f"{topic}_previous"] = aligned_zeros(room + room // 4, np.uint16)


class Repeats(Update):
    interval = 2
    shortest_burn_in = 600  # new repeats lower the trace, which hides that the topics still improve

    def __init__(self, sampler: Sampler) -> None:
        self._sampler, loop = sampler, sampler.network.text_loop
        self._theta, self._phi = (draw.node for draw in loop.draws)
        self._names = f"{loop.name}_starts", f"{loop.name}_ids", f"{loop.sampled[0].name}_state"
        present = sampler.documents.of(loop)
        self._n_present = len(present.ids)
        self._by_word = present.word_counts(sampler.shapes.outcomes(self._phi))
        if (known := sampler.problem.known.get(self._phi.name)) is not None:
            self._by_word += np.diff(known.indptr)  # each of a word's topics has a place already
        self._buffers = [self._buffer(0), self._buffer(0)]  # written in turn

    def step(self, settled: bool) -> None:
        if not settled:
            return
        sampler, state = self._sampler, self._sampler.state
        theta, phi = self._theta.name, self._phi.name
        old = tuple(state[name] for name in self._names)
        if (most := int(old[0][-1]) + self._n_present) > MAX_TOKENS:
            raise DataError(f"With their repeats, these words could pass {MAX_TOKENS:,} tokens.")
        self._buffers.reverse()
        if len(self._buffers[0][1]) < most + PADDING:
            self._buffers[0] = self._buffer(most + most // 8)
        r, p = state[f"{theta}_prior"], state[f"{theta}_chances"]
        priors = r, p, float(state[f"{phi}_floor"][0]), float(state[f"{phi}_mass"][0])
        new, table, in_doc = self._buffers[0], self._table(), np.zeros(len(p), np.int32)
        key = int(sampler.rng.integers(2**63))
        for first, last in blocks(old[0], _TOKENS_PER_CALL):
            _resize(first, last, key, old, new, table, priors, in_doc)
        replace_tokens(sampler, *new)
        self._make_room()

    def state(self) -> Any:
        """How many tokens each present word has."""
        n_tokens = self._sampler.state[self._names[0]][-1]
        return np.diff(np.flatnonzero(self._firsts()[: n_tokens + 1])).astype(np.int32)

    def restore(self, saved: Any) -> None:
        starts, words, _ = (self._sampler.state[name] for name in self._names)
        ends = offsets(shaped(saved, (self._n_present,), np.int32, 1))
        new = self._buffer(shaped(ends[-1], (), np.int64, high=MAX_TOKENS))
        present = words[: self._n_present]
        new[0][:], new[1][: ends[-1]] = ends[starts], np.repeat(present, saved)
        replace_tokens(self._sampler, *new)
        np.add.at(self._by_word, present, saved.astype(self._by_word.dtype) - 1)
        self._make_room()

    def result(self) -> Arrays:
        """Leave the sampler with one token of each present word, as its documents have."""
        _, words, topics = (self._sampler.state[name] for name in self._names)
        first = self._firsts()
        present = self._sampler.documents.of(self._sampler.network.text_loop)
        starts = self._sampler.layout.starts(present)
        replace_tokens(self._sampler, starts, words[first], topics[first])
        return {}

    def _firsts(self) -> Any:
        """Which tokens are the first of their word in their document. The padding's all are."""
        starts, words, _ = (self._sampler.state[name] for name in self._names)
        first = np.append(True, words[1:] != words[:-1])
        first[starts] = first[starts[-1] :] = True
        return first

    def _buffer(self, n_tokens: int) -> tuple[Any, Any, Any]:
        starts = np.zeros(len(self._sampler.documents) + 1, np.int64)
        room = n_tokens + PADDING
        return starts, aligned_zeros(room, np.uint32), aligned_zeros(room, np.uint16)

    def _table(self) -> tuple[Any, ...]:
        """The words' counts in one form, whichever kind of table holds them."""
        table = self._sampler.tables[self._phi.name]
        if isinstance(table, SparseTable):
            parts = [table.arrays[role] for role in ("bounds", "keys", "counts", "totals")]
        else:
            counts, bounds = table.arrays["counts"], np.arange(table.n_rows) * table.width
            parts = [bounds, np.zeros(0, np.uint16), counts, counts[bounds[-1] :]]
        return *parts, self._by_word

    def _make_room(self) -> None:
        """A sparse table needs a place for each topic that a word's tokens could move to."""
        sampler, node = self._sampler, self._phi
        table = sampler.tables[node.name]
        if not isinstance(table, SparseTable):
            return
        if np.any(np.minimum(self._by_word, table.shape[1]) > np.diff(table.arrays["bounds"])):
            room = self._by_word * 3 // 2 + 4
            table = sampler.tables[node.name] = SparseTable(sampler.shapes, node, room)
            sampler.state |= {f"{node.name}_{role}": array for role, array in table.arrays.items()}
            sampler.recount()
