"""What shards exchange: sparse changes of the shared counts, and evidence about priors."""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from topicsmith.corpus.tokens import MAX_TOKENS
from topicsmith.engine.evidence import Evidence, Histogram
from topicsmith.errors import DataError

Counts = dict[str, Any]  # by shared node, each like a table's snapshot


class Slopes(NamedTuple):
    """What a shard says of the prior of a node that is restricted to labels."""

    gained: Any
    lost: Any
    log_likelihood: float


class Tally(NamedTuple):
    """Of one round on some shards. Whole numbers add up exactly, in any grouping."""

    changes: Counts
    evidence: dict[str, Evidence]  # by local node
    n_tokens: dict[str, int]  # by loop
    slopes: dict[int, dict[str, Slopes]]  # by shard's seed, then by node
    n_bytes: int  # of each shard's own changes, together
    seconds: float  # of processor time, in sweeps alone


def combined(tallies: Sequence[Tally]) -> Tally:
    changes = {name: _sum([t.changes[name] for t in tallies]) for name in tallies[0].changes}
    return summary(tallies)._replace(changes=changes)


def summary(tallies: Sequence[Tally]) -> Tally:
    """All but the changes."""
    first = tallies[0]
    return Tally(
        {},
        {name: pooled([tally.evidence[name] for tally in tallies]) for name in first.evidence},
        {name: sum(tally.n_tokens[name] for tally in tallies) for name in first.n_tokens},
        {seed: own for tally in tallies for seed, own in tally.slopes.items()},
        sum(tally.n_bytes for tally in tallies),
        sum(tally.seconds for tally in tallies),
    )


def changed(emits: Mapping[str, bool], room: int, counts: Counts, tallies: list[Tally]) -> Counts:
    """The counts after a round. Every total must have `room` for what a shard may add to it."""
    after = {}
    for name, of_words in emits.items():
        before = [counts[name]] if name in counts else []
        table = after[name] = _sum([*(tally.changes[name] for tally in tallies), *before])
        table.sort_indices()  # the order of a word's topics decides draws
        most = int(table.sum(axis=0 if of_words else 1, dtype=np.int64).max())
        if most + room > MAX_TOKENS:
            raise DataError(
                f"One component of `{name}` has {most:,} tokens. Counts are 32-bit, so beside "
                f"these shards it may have {max(MAX_TOKENS - room, 0):,}. Use more topics, more "
                "shards (--shards) or fewer documents."
            )
    return after


def pooled(parts: Sequence[Evidence]) -> Evidence:
    counts, totals = [part.counts for part in parts], [part.totals for part in parts]
    return Evidence(_merged(counts), _merged(totals), parts[0].ties)


def narrow(matrix: Any) -> Any:
    """With 32-bit parts wherever they fit: these are the bytes that travel."""
    data = matrix.data.astype(np.int32 if _largest(matrix) <= MAX_TOKENS else np.int64, copy=False)
    places = sparse.safely_cast_index_arrays(matrix, np.int32)
    return sparse.csr_array((data, *places), matrix.shape)


def n_bytes_of(counts: Counts) -> int:
    return sum(c.data.nbytes + c.indices.nbytes + c.indptr.nbytes for c in counts.values())


def _largest(matrix: Any) -> int:
    return max(int(matrix.data.max(initial=0)), -int(matrix.data.min(initial=0)))


def _sum(matrices: Sequence[Any]) -> Any:
    may_overflow = sum(map(_largest, matrices)) > MAX_TOKENS
    first = matrices[0].astype(np.int64) if may_overflow else matrices[0]
    return narrow(reduce(add, matrices[1:], first) if matrices[1:] else first.copy())


def _merged(parts: Sequence[Histogram]) -> Histogram:
    """Each (cell, count) once and in order, so that its size and its sums owe nothing to shards."""
    keys = np.concatenate([part.cells.astype(np.int64) << 32 | part.values for part in parts])
    distinct, places = np.unique(keys, return_inverse=True)
    times = np.bincount(places, np.concatenate([part.times for part in parts]), len(distinct))
    return Histogram(distinct >> 32, distinct & 0xFFFFFFFF, times.astype(np.int64))
