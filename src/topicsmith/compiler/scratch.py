"""How a kernel states the working arrays that each thread must bring."""

from dataclasses import dataclass

# name -> (dtype, length); the arrays start as zeros.
Scratch = dict[str, tuple[str, int]]


@dataclass(frozen=True)
class Extents:
    """The most that one document holds: tokens by loop, and entries by list column."""

    longest: dict[str, int]
    longest_lists: dict[str, int]


def merge(*needs: Scratch) -> Scratch:
    """Arrays that serve all the loops, which run one after another."""
    merged: Scratch = {}
    for need in needs:
        for name, (dtype, length) in need.items():
            merged[name] = dtype, max(length, merged.get(name, (dtype, 0))[1])
    return merged
