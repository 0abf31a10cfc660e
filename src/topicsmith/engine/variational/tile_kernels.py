"""CVB0 for a document's mixture of topics, a tile at a time (Asuncion et al. 2009).

A belief is stored in 16 bits, as a whole number of parts of `ONE`, and every count and prior is in
those parts too. A tile's beliefs start at `stride` times its first pair, and are `width` apart.
"""

from typing import Any

from numpy import float32

from topicsmith.numerics.declare import inlined, kernel
from topicsmith.numerics.random import random_bits
from topicsmith.numerics.span import Span, claim, part, row, span
from topicsmith.numerics.threads import fetch_add, wait_until
from topicsmith.numerics.vector import (
    LANES,
    copy_lanes,
    lane_sum,
    larger,
    load,
    splat,
    store,
    store_whole,
)

ONE = 60_000
NEXT, DONE = 0, 16  # places in `clock`, a cache line apart
MOST_AT_ONCE = 8
SCRATCH_ROWS = 3 + 2 * MOST_AT_ONCE
REVISE, COUNT, SCATTER = range(3)
_FLOATS_PER_LINE = 16


@kernel
def run_tiles(
    job: int,
    last_ticket: int,
    clock: Any,
    n_groups: int,
    starts: Any,
    docs: Any,
    words: Any,
    copies: Any,
    beliefs: Any,
    stride: int,
    by_doc: Any,
    by_word: Any,
    totals: Any,
    alpha: Any,
    beta: float,
    mass: Any,
    push: float,
    at_once: int,
    key: int,
    n_topics: int,
    scratch: Any,
) -> None:
    """Take tiles in turn until `last_ticket`. Any number of threads may run this at once.

    `totals` has each word group's share of the topics' totals twice over: a round reads one copy
    and writes the other, so what a tile sees never depends on which others have finished.
    """
    clock, totals, scratch, width = span(clock), span(totals), span(scratch), len(alpha)
    tables = span(by_doc), span(by_word)
    while True:
        ticket = fetch_add(clock, NEXT, 1)
        if ticket >= last_ticket:
            return
        turn, group = divmod(ticket, n_groups)
        wait_until(clock, DONE, turn * n_groups)
        before = row(totals, turn % 2, n_groups * width)
        after = row(totals, 1 - turn % 2, n_groups * width)
        seen, gained = row(scratch, 0, width), row(scratch, 1, width)
        for k in range(width):
            total = mass[k]
            for other in range(n_groups):
                total += before[other * width + k]
            seen[k], gained[k] = total, 0

        tile = ticket % (n_groups * n_groups)
        first, n_pairs = starts[tile], starts[tile + 1] - starts[tile]
        own = part(span(beliefs), first * stride, n_pairs * width)
        pairs = (
            part(span(docs), first, len(docs) - first),
            part(span(words), first, len(docs) - first),
            part(span(copies), first, n_pairs),
        )
        if job == SCATTER:
            _scatter(own, n_pairs, width, n_topics, random_bits(key, tile))
        if job == REVISE:
            _revise(own, pairs, tables, span(alpha), float32(beta), float32(push), at_once, scratch)
        else:
            _count(own, pairs, tables, gained)
        for k in range(width):
            after[group * width + k] = before[group * width + k] + gained[k]
        fetch_add(clock, DONE, 1)


@inlined
def _scatter(beliefs: Span, n_pairs: int, width: int, n_topics: int, key: int) -> None:
    for i in range(n_pairs):
        beliefs[i * width + ((random_bits(key, i) & 0x7FFFFFFF) * n_topics >> 31)] = ONE


@inlined
def _count(beliefs: Span, pairs: Any, tables: Any, gained: Span) -> None:
    (docs, words, copies), (by_doc, by_word), width = pairs, tables, len(gained)
    for i in range(len(copies)):
        in_doc, in_word = row(by_doc, docs[i], width), row(by_word, words[i], width)
        for k in range(0, width, LANES):
            change = load(beliefs, i * width + k) * copies[i]
            store(in_doc, k, load(in_doc, k) + change)
            store(in_word, k, load(in_word, k) + change)
            store(gained, k, load(gained, k) + change)


@inlined
def _revise(
    beliefs: Span,
    pairs: Any,
    tables: Any,
    alpha: Span,
    beta: Any,
    push: Any,
    at_once: int,
    scratch: Span,
) -> None:
    """Aim each belief at (n_dk + alpha_k) (n_wk + beta) / (n_k + V beta), less one copy of itself.

    It then overshoots by `push` times the way that it came, which saves sweeps. Each step is taken
    for a few pairs at once, so that none waits for another's sum.
    """
    (docs, words, copies), (by_doc, by_word), width = pairs, tables, len(alpha)
    seen, gained, sums = row(scratch, 0, width), row(scratch, 1, width), row(scratch, 2, width)
    for first in range(0, len(copies), at_once):
        n_seats = min(at_once, len(copies) - first)
        for seat in range(n_seats):
            i = first + seat
            belief = row(beliefs, i, width)
            old, new = row(scratch, 3 + 2 * seat, width), row(scratch, 4 + 2 * seat, width)
            in_doc, in_word = row(by_doc, docs[i], width), row(by_word, words[i], width)
            total = splat(0)
            for k in range(0, width, LANES):
                own = load(belief, k)
                # Rounding can take what was once a large count below zero.
                weight = larger(load(in_word, k) - own, splat(0)) + beta
                weight /= larger(load(seen, k) + load(gained, k) - own, splat(beta))
                weight *= load(in_doc, k) - own + load(alpha, k)
                store(old, k, own)
                store(new, k, weight)
                total += weight
            sums[seat] = (float32(1) + push) * float32(ONE) / max(lane_sum(total), float32(1e-30))
        for seat in range(n_seats):
            old, new = row(scratch, 3 + 2 * seat, width), row(scratch, 4 + 2 * seat, width)
            soon = first + at_once + seat
            for k in range(0, width + LANES, _FLOATS_PER_LINE):
                claim(by_doc, docs[soon] * width + k)
                claim(by_word, words[soon] * width + k)
            total, scale = splat(0), sums[seat]
            for k in range(0, width, LANES):
                pushed = larger(load(new, k) * scale - load(old, k) * push, splat(0))
                store(new, k, pushed)
                total += pushed
            sums[seat] = float32(ONE) / max(lane_sum(total), float32(1e-30))
        for seat in range(n_seats):
            i = first + seat
            belief, scale, times = row(beliefs, i, width), sums[seat], copies[i]
            old, new = row(scratch, 3 + 2 * seat, width), row(scratch, 4 + 2 * seat, width)
            in_doc, in_word = row(by_doc, docs[i], width), row(by_word, words[i], width)
            for k in range(0, width, LANES):
                kept = store_whole(belief, k, load(new, k) * scale + float32(0.5))
                change = (kept - load(old, k)) * times
                store(in_doc, k, load(in_doc, k) + change)
                store(in_word, k, load(in_word, k) + change)
                store(gained, k, load(gained, k) + change)


@kernel
def move_columns(table: Any, width: int, narrower: int, sources: Any, targets: Any) -> None:
    """In each row, add columns to others and clear them; then pack the rows closer, in place."""
    table, sources, targets = span(table), span(sources), span(targets)
    for number in range(len(table) // width):
        values, packed = row(table, number, width), row(table, number, narrower)
        for move in range(len(sources)):
            values[targets[move]] += values[sources[move]]
            values[sources[move]] = 0
        for k in range(0, narrower, LANES):
            copy_lanes(values, k, packed)
