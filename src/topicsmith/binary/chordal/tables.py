"""The presence of words, with a table for each word of its chance given its parents.

A word and its parents are a *family*. A document falls in one cell of each family's table: bit 0
is the word, and bit j + 1 its parent j. All cells are 0 for the empty document, and turning a word
on moves only the cells of its own families, so no work is done for the rest of the vocabulary.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topicsmith.binary.chordal.borrowing import borrowed
from topicsmith.binary.chordal.smoothing import Smoothing
from topicsmith.binary.chordal.structure import Arrays, Structure
from topicsmith.corpus.tokens import Ids, Offsets, Tokens, blocks, offsets
from topicsmith.deferred import special
from topicsmith.engine.special import log_expit
from topicsmith.errors import TopicsmithError
from topicsmith.likelihood.scores import Floats
from topicsmith.numerics.declare import inlined, kernel

MAX_CELLS = 2**24  # in one graph's tables


class _Layout(NamedTuple):
    starts: Offsets  # word w is in `families[starts[w] : starts[w + 1]]`
    families: Offsets
    bits: Offsets  # its bit in each
    tables: Offsets  # where each family's cells start

    @classmethod
    def of(cls, structure: Structure) -> "_Layout":
        parents, words = structure.parents, np.arange(len(structure.order))
        places = np.arange(len(parents.ids)) - parents.starts[structure.children]
        members = np.concatenate([words, parents.ids])
        by_member = np.argsort(members, kind="stable")
        families = np.concatenate([words, structure.children])[by_member]
        bits = np.concatenate([np.ones_like(words), 2 << places])[by_member]
        return cls(offsets(np.bincount(members)), families, bits, offsets(2 << parents.lengths))


@dataclass(frozen=True, eq=False)
class Tables:
    structure: Structure
    log_odds: Floats  # for each word in turn, for each setting of its parents

    @classmethod
    def fit(cls, structure: Structure, present: Tokens, smoothing: Smoothing) -> "Tables":
        layout, n_parents = _Layout.of(structure), structure.parents.lengths
        if layout.tables[-1] > MAX_CELLS:
            raise TopicsmithError(
                f"This graph's tables would have {layout.tables[-1]:,} cells, over {MAX_CELLS:,}. "
                f"Set max_clique_size below {n_parents.max() + 1}."
            )
        counts = np.zeros(layout.tables[-1])
        counts[layout.tables[:-1]] = len(present)
        for first, last in blocks(present.starts):
            block = present.run(first, last)
            _count(layout, block.ids, block.starts, layout.tables.copy(), counts)
        by_setting, log_odds = counts.reshape(-1, 2), np.empty(len(counts) // 2)
        for n in np.unique(n_parents):
            settings = layout.tables[:-1][n_parents == n, None] // 2 + np.arange(1 << n)
            log_odds[settings] = smoothing.log_odds(by_setting[settings])
        return cls(structure, log_odds)

    def log_likelihoods(self, present: Tokens) -> Floats:
        return self._scored(present, Tokens(present.ids[:0], np.zeros_like(present.starts)))[0]

    def with_and_without(self, present: Tokens, asked: Tokens) -> tuple[Floats, Floats]:
        """For each word of `asked`, its document's log-likelihood with it, and without it."""
        return self._scored(present, asked)[1:]

    def _scored(self, present: Tokens, asked: Tokens) -> tuple[Floats, Floats, Floats]:
        whole = np.full(len(present), self._log_empty)
        on, off = np.empty(len(asked.ids)), np.empty(len(asked.ids))
        documents = present.ids, present.starts, asked.ids, asked.starts
        cells = self._layout.tables.copy()
        _score(self._layout, self._log_chances, *documents, cells, whole, on, off)
        return whole, on, off

    def draw(self, word: int, parents: Floats, rng: np.random.Generator) -> NDArray[np.bool_]:
        """The word's presence in each document, given its parents' (parents x documents)."""
        settings = (2.0 ** np.arange(len(parents)) @ parents).astype(np.int64)
        chances = special.expit(
            self.log_odds[self._layout.tables[word] // 2 :][: 1 << len(parents)]
        )
        return np.asarray(rng.random(len(settings)) < chances[settings])

    def pack(self) -> Arrays:
        return {"log_odds": self.log_odds}

    @classmethod
    def unpack(cls, structure: Structure, arrays: Arrays) -> "Tables":
        n_settings = (1 << structure.parents.lengths).sum()
        log_odds = arrays["log_odds"].astype(np.float64).reshape(n_settings)
        if not (np.abs(log_odds) < 1e6).all():
            raise ValueError("a table holds impossible odds")
        return cls(structure, log_odds)

    @cached_property
    def _layout(self) -> _Layout:
        return _Layout.of(self.structure)

    @cached_property
    def _log_chances(self) -> Floats:
        return np.asarray(log_expit(np.outer(self.log_odds, [-1, 1]))).ravel()

    @cached_property
    def _log_empty(self) -> float:
        return float(self._log_chances[self._layout.tables[:-1]].sum())


@inlined
def _turn_off(layout: _Layout, words: Ids, first: int, last: int, cells: Offsets) -> None:
    for i in range(first, last):
        for j in range(layout.starts[words[i]], layout.starts[words[i] + 1]):
            cells[layout.families[j]] -= layout.bits[j]


@kernel
def _count(layout: _Layout, words: Ids, starts: Offsets, cells: Offsets, counts: Floats) -> None:
    """Move each document, a word at a time, from the empty document's cells to its own."""
    layout, words, cells = borrowed((layout, words, cells))
    for d in range(len(starts) - 1):
        for i in range(starts[d], starts[d + 1]):
            for j in range(layout.starts[words[i]], layout.starts[words[i] + 1]):
                family = layout.families[j]
                counts[cells[family]] -= 1
                cells[family] += layout.bits[j]
                counts[cells[family]] += 1
        _turn_off(layout, words, starts[d], starts[d + 1], cells)


@kernel
def _score(
    layout: _Layout,
    log_chances: Floats,
    words: Ids,
    starts: Offsets,
    asked: Ids,
    asked_starts: Offsets,
    cells: Offsets,
    whole: Floats,
    on: Floats,
    off: Floats,
) -> None:
    layout, words, cells = borrowed((layout, words, cells))
    for d in range(len(starts) - 1):
        total = whole[d]
        for i in range(starts[d], starts[d + 1]):
            for j in range(layout.starts[words[i]], layout.starts[words[i] + 1]):
                cell = cells[layout.families[j]]
                total += log_chances[cell + layout.bits[j]] - log_chances[cell]
                cells[layout.families[j]] += layout.bits[j]
        whole[d] = total
        for i in range(asked_starts[d], asked_starts[d + 1]):
            word, change = asked[i], 0.0
            for j in range(layout.starts[word], layout.starts[word + 1]):
                cell, table = cells[layout.families[j]], layout.tables[layout.families[j]]
                change += log_chances[table + ((cell - table) ^ layout.bits[j])] - log_chances[cell]
            is_on = cells[word] & 1  # tables have even sizes
            on[i], off[i] = (total, total + change) if is_on else (total + change, total)
        _turn_off(layout, words, starts[d], starts[d + 1], cells)
