"""One document's private changes to a shared table, copied a row at a time on first write.

An overlay is (table, width, copies, slots, copied). Row `r` is private if `slots[r]` is not zero,
and is then row `slots[r]` of `copies`. `copied[0]` counts the private rows; the rest names them.
"""

from topicsmith.numerics.declare import inlined
from topicsmith.numerics.span import Span, choose, row

Overlay = tuple[Span, int, Span, Span, Span]


@inlined
def readable(overlay: Overlay, number: int) -> Span:
    table, width, copies, slots, _ = overlay
    return choose(slots[number] > 0, row(copies, slots[number], width), row(table, number, width))


@inlined
def writable(overlay: Overlay, number: int) -> Span:
    table, width, copies, slots, copied = overlay
    if slots[number] == 0:
        slot = slots[number] = copied[0] = copied[0] + 1
        copied[slot] = number
        shared, private = row(table, number, width), row(copies, slot, width)
        for k in range(width):
            private[k] = shared[k]
    return row(copies, slots[number], width)


@inlined
def discard(overlay: Overlay) -> None:
    _, _, _, slots, copied = overlay
    for slot in range(1, copied[0] + 1):
        slots[copied[slot]] = 0
    copied[0] = 0
