"""Texts as lines of UTF-8, and numbering the pieces that spaces divide them into."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.tokens import Tokens, refuse_large_corpus
from topicsmith.numerics.declare import inlined, kernel
from topicsmith.numerics.masks import MASK_BITS, lowest_bit, within
from topicsmith.numerics.span import Span, span
from topicsmith.numerics.steps import steps

# A line for each text, each ending in a newline, and then MARGIN: kernels read ahead.
Lines = bytes
MARGIN = b" " * 2 * MASK_BITS
NEWLINE, BLANK = b"\n "

_FIRST_ROOM = 2**14  # distinct pieces
_SLOTS = 4  # for each
_MIXER = -0x61C8864680B583EB  # 2 ** 64 / the golden ratio, as a signed number
# What is recorded of a distinct piece: its first 8 bytes, and where it stands in the input.
_HEAD, _PLACE, _LENGTH, _FIELDS = range(4)
# How far the numbering has come.
_READ, _N_LINES, _N_PIECES, _N_DISTINCT, _N_BYTES, _COUNTERS = range(6)


def as_lines(texts: Iterable[bytes]) -> Lines:
    """The texts must hold no newline."""
    return b"\n".join([*texts, MARGIN])


def as_array(lines: Lines) -> NDArray[np.uint8]:
    return np.frombuffer(lines, np.uint8)


def numbered(lines: Lines, in_order: bool = False) -> tuple[Tokens, Lines]:
    """Each line's pieces, and the distinct pieces: as they first appear, or sorted `in_order`."""
    content, most = as_array(lines), len(lines) // 2
    ids, starts = (
        np.empty(most, np.int32),
        np.zeros(np.count_nonzero(content == NEWLINE) + 1, np.int64),
    )
    state, room = np.zeros(_COUNTERS, np.int64), min(_FIRST_ROOM, 1 << most.bit_length())
    records = np.empty(room * _FIELDS, np.int64)
    while not _number(content, ids, starts, records, np.zeros(room * _SLOTS, np.int32), state):
        records.resize((room := 4 * room) * _FIELDS, refcheck=False)
    _, _, n_pieces, n_distinct, n_bytes = state.tolist()
    refuse_large_corpus(n_pieces)
    ids.resize(n_pieces, refcheck=False)
    order, distinct = np.arange(n_distinct), np.empty(n_bytes, np.uint8)
    if in_order:  # by their first bytes, which leaves the merge sort little to do
        order = records[_HEAD : n_distinct * _FIELDS : _FIELDS].byteswap().view(np.uint64).argsort()
    _list(content, records, in_order, order, np.empty_like(order), ids, distinct)
    return Tokens(ids, starts), distinct.tobytes() + MARGIN


@inlined
def eight_bytes(content: Span, place: int, length: int) -> int:
    """The first bytes of a piece as one number, which LLVM reads at once."""
    whole = 0
    for k in range(8):
        whole |= content[place + k] << 8 * k
    return whole & ~(-256 << 8 * min(length, 8) - 8)


@inlined
def _slot(content: Span, place: int, length: int, records: Span, slots: Span) -> int:
    """The slot that holds this piece's number plus one, or else zero."""
    head = eight_bytes(content, place, length)
    mixed = (head + length) * _MIXER
    for k in range(8, length, 8):
        mixed = (mixed ^ mixed >> 32 ^ eight_bytes(content, place + k, length - k)) * _MIXER
    slot = (mixed ^ mixed >> 32) * _MIXER >> 32 & len(slots) - 1
    while slots[slot]:
        at = (slots[slot] - 1) * _FIELDS
        unlike = records[at + _HEAD] ^ head | records[at + _LENGTH] ^ length
        k, other = 8, records[at + _PLACE]
        while k < length and not unlike:
            unlike = eight_bytes(content, place + k, length - k) ^ eight_bytes(
                content, other + k, length - k
            )
            k += 8
        if not unlike:
            break
        slot = slot + 1 & len(slots) - 1
    return int(slot)


@kernel
def _number(content: Any, ids: Any, starts: Any, records: Any, slots: Any, state: Any) -> bool:
    """False if it needs longer `records`. It then goes on from `state`, given empty `slots`."""
    content, ids, starts = span(content), span(ids), span(starts)
    records, slots, state = span(records), span(slots), span(state)
    place, n_pieces, n_distinct = state[_READ], state[_N_PIECES], state[_N_DISTINCT]
    for number in range(n_distinct):
        at = number * _FIELDS
        slot = _slot(content, records[at + _PLACE], records[at + _LENGTH], records, slots)
        slots[slot] = number + 1
    for block in range(place, len(content) - 2 * MASK_BITS, MASK_BITS):
        if (n_distinct + MASK_BITS // 2) * _FIELDS > len(records):
            state[_READ], state[_N_PIECES], state[_N_DISTINCT] = place, n_pieces, n_distinct
            return False
        newlines = within(content, block, NEWLINE, NEWLINE + 1)
        ends = newlines | within(content, block, BLANK, BLANK + 1)
        while ends:
            bit = lowest_bit(ends)
            ends &= ends - 1
            length = block + bit - place
            if length > 0:
                slot = _slot(content, place, length, records, slots)
                if not slots[slot]:
                    at = n_distinct * _FIELDS
                    records[at + _HEAD] = eight_bytes(content, place, length)
                    records[at + _PLACE], records[at + _LENGTH] = place, length
                    n_distinct += 1
                    slots[slot] = n_distinct
                    state[_N_BYTES] += length + 1
                ids[n_pieces] = slots[slot] - 1
                n_pieces += 1
            if newlines >> bit & 1:
                state[_N_LINES] += 1
                starts[state[_N_LINES]] = n_pieces
            place = block + bit + 1
    state[_N_PIECES], state[_N_DISTINCT] = n_pieces, n_distinct
    return True


@inlined
def _precedes(content: Span, records: Span, first: int, second: int) -> bool:
    one, other = first * _FIELDS, second * _FIELDS
    for k in range(min(records[one + _LENGTH], records[other + _LENGTH])):
        gap = content[records[one + _PLACE] + k] - content[records[other + _PLACE] + k]
        if gap:
            return bool(gap < 0)
    return bool(records[one + _LENGTH] < records[other + _LENGTH])


@inlined
def _sort(content: Span, records: Span, order: Span, spare: Span) -> None:
    """A merge sort, which passes over runs that are in order already."""
    run = 1
    while run < len(order):
        for middle in range(run, len(order), 2 * run):
            if _precedes(content, records, order[middle - 1], order[middle]):
                continue
            for k in range(run):
                spare[k] = order[middle - run + k]
            left, right, last = 0, middle, min(middle + run, len(order))
            while left < run:
                at = left + right - run
                if right < last and _precedes(content, records, order[right], spare[left]):
                    order[at], right = order[right], right + 1
                else:
                    order[at], left = spare[left], left + 1
        run *= 2


@kernel
def _list(
    content: Any, records: Any, in_order: bool, order: Any, ranks: Any, ids: Any, listed: Any
) -> None:
    """Write the distinct pieces as lines. If `in_order`, first sort them and renumber `ids`."""
    content, records, order = span(content), span(records), span(order)
    ranks, ids, listed = span(ranks), span(ids), span(listed)
    if in_order:
        _sort(content, records, order, ranks)
        for rank in range(len(order)):
            ranks[order[rank]] = rank
        for i in range(len(ids)):
            ids[i] = ranks[ids[i]]
    end = 0
    for rank in range(len(order)):
        at = order[rank] * _FIELDS
        place, length = records[at + _PLACE], records[at + _LENGTH]
        for k in steps(length, 1):
            listed[end + k] = content[place + k]
        end += length + 1
        listed[end - 1] = NEWLINE
