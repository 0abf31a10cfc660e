"""Sampling several documents side by side.

One token's steps depend on each other, so the processor would mostly wait. Documents are therefore
seated in groups, and each round takes one token of each through one step after another. Documents
of a batch do not see each other, so the seating has no effect on the result.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from topicsmith.compiler.scratch import Scratch
from topicsmith.compiler.writer import Code
from topicsmith.numerics.vector import LANES
from topicsmith.script.network import Loop

_words = re.compile(r"\w+").findall


def scratch(n_seats: int, each: Scratch | None = None) -> Scratch:
    """With arrays that hold `each` for every seat."""
    places = ("seat_doc", "seat_start", "seat_length", "seat_word")
    held = {name: (dtype, n_seats * length) for name, (dtype, length) in (each or {}).items()}
    return held | dict.fromkeys(places, ("int64", n_seats + 1))


def drawing_scratch(each: Scratch) -> Scratch:
    """For LANES seats, whose random targets are drawn as one vector."""
    return scratch(LANES, each | {"targets": ("float32", 1), "seat_lanes": ("float32", LANES)})


@contextmanager
def groups(code: Code, loop: Loop, n_seats: str = "n_seats") -> Iterator[None]:
    """Loop over groups of documents, with `n_seated` of them in order of falling length."""
    with code.block(f"for group in range(first, last, {n_seats})"):
        code(f"""
            n_seated = 0
            for doc in range(group, min(group + {n_seats}, last)):
                length = {loop.name}_starts[doc + 1] - {loop.name}_starts[doc]
                seat = n_seated
                while seat > 0 and seat_length[seat - 1] < length:
                    seat_doc[seat], seat_length[seat] = seat_doc[seat - 1], seat_length[seat - 1]
                    seat -= 1
                seat_doc[seat], seat_length[seat] = doc, length
                n_seated += length > 0
            for seat in range(n_seated):
                seat_start[seat] = {loop.name}_starts[seat_doc[seat]]
                seat_word[seat] = -1  # the word whose row this seat holds a changed copy of
        """)
        yield


@contextmanager
def rounds(code: Code) -> Iterator[None]:
    code("n_active = n_seated")
    with code.block("for step in range(seat_length[0])"):
        code("""
            while seat_length[n_active - 1] <= step:
                n_active -= 1
        """)
        yield


@contextmanager
def each_seat(code: Code, views: Mapping[str, str], in_round: bool = True) -> Iterator[None]:
    """A pass over the seats, which opens those of `views` that its body turns out to use."""
    with code.block(f"for seat in steps({'n_active' if in_round else 'n_seated'}, 1)"):
        start = len(code.lines)
        yield
        body, code.lines = code.lines[start:], code.lines[:start]
        token = {"i": "seat_start[seat] + step"} if in_round else {}
        used, opening = set(_words("\n".join(body))), list[str]()
        for name, view in reversed(({"doc": "seat_doc[seat]"} | token | dict(views)).items()):
            if name in used:
                opening.insert(0, f"{name} = {view}")
                used.update(_words(view))
        for line in opening:
            code(line)
        code.lines += body


def draw_targets(code: Code, key: str) -> None:
    """For LANES seats: a random share of the total that each has left in `seat_lanes`."""
    code(f"store(targets, 0, uniforms({key}, seat_start, 0, step) * each_lane_sum(seat_lanes, 0))")


def running_sums(code: Code, length: str, weight: str, start: str = "") -> None:
    """Add each vector of `weight` to `sums`, keeping the steps in `running` for `locate`."""
    code(f"""
        for k in steps({length}, LANES):
            sums += {weight}
            store(running, {start}k, sums)
    """)


def prefetch_tokens(code: Code, loop: Loop) -> None:
    """The processor does not follow so many streams of tokens by itself."""
    with code.block("if step & 15 == 0"), code.block("for seat in steps(n_active, 1)"):
        code(f"soon = seat_start[seat] + step + 32\nprefetch({loop.name}_ids, soon)")
        for variable in loop.sampled:
            code(f"claim({variable.name}_state, soon)")
            code(f"claim({variable.name}_previous, soon - base)")
