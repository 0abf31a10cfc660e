"""A sampler's state between sweeps, for a checkpoint, and back into a sampler just made.

Counts are not kept but counted again from the assignments, so the two cannot disagree.
"""

from typing import Any

import numpy as np

from topicsmith.corpus.tokens import blocks
from topicsmith.engine.sampler import Sampler
from topicsmith.engine.tables import SparseTable
from topicsmith.engine.updates.base import Update
from topicsmith.script.network import Kind, Loop, Variable
from topicsmith.storage.trees import POSITIVE, like


def chain_state(sampler: Sampler, updates: dict[str, Update]) -> dict[str, Any]:
    return {
        "updates": {name: update.state() for name, update in updates.items()},
        "values": sampler.assignments().values,
        "priors": sampler.priors,
        # The order of a word's topics in a sparse table depends on its past, and decides draws.
        "lists": {name: table.snapshot() for name, table in _sparse_tables(sampler).items()},
    }


def restore_chain(
    sampler: Sampler, updates: dict[str, Update], saved: dict[str, Any], n_sweeps: int
) -> None:
    """Raises LookupError, TypeError or ValueError if `saved` is no state of this sampler."""
    for name, update in updates.items():  # first, as they may have added topics or tokens
        update.restore(saved["updates"][name])
    for loop in sampler.network.all_loops:
        for variable in loop.sampled:
            _restore_values(sampler, loop, variable, saved["values"][variable.name])
    sampler.set_priors(like(saved["priors"], sampler.priors, POSITIVE))
    sampler.recount()
    for name, table in _sparse_tables(sampler).items():
        counted = table.snapshot()
        lists = like(saved["lists"][name], counted, 1)
        if not np.array_equal(lists.indptr, counted.indptr) or (lists != counted).nnz:
            raise ValueError("its counts are not those of its assignments")
        table.hold(lists)
    sampler.skip_to(n_sweeps)


def _sparse_tables(sampler: Sampler) -> dict[str, SparseTable]:
    return {name: table for name, table in sampler.tables.items() if isinstance(table, SparseTable)}


def _restore_values(sampler: Sampler, loop: Loop, variable: Variable, saved: Any) -> None:
    values = sampler.state[f"{variable.name}_state"]
    values[:] = like(saved, values, 0, sampler.shapes.sizes[variable.name] - 1)
    if variable.kind is Kind.ENTRY:  # a place in the document's own list
        starts = sampler.state[f"{loop.name}_starts"]
        n_entries = np.diff(sampler.state[f"{variable.column}_offsets"])
        for first, last in blocks(starts):
            limits = np.repeat(n_entries[first:last], np.diff(starts[first : last + 1]))
            if np.any(values[starts[first] : starts[last]] >= limits):
                raise ValueError(f"`{variable.name}` is past the end of a document's list")
