"""How much to simulate: the user's numbers, checked against the columns that a network reads."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from topicsmith.corpus.tokens import Offsets
from topicsmith.engine.simulation.draws import refuse_huge
from topicsmith.errors import TopicsmithError, did_you_mean, listing, whole_number
from topicsmith.script.network import TEXT, Family, Network, Unit

N_WORDS, N_ENTRIES, N_LABELS, N_CLASSES = 500, 50, 10, 3
LENGTH, N_EMITTED, N_LISTED = 50, 3, 2


@dataclass(frozen=True, eq=False)
class Request:
    n_docs: int
    lengths: dict[str, Offsets]  # by column, where given: the items of each document
    n_distinct: dict[str, int]  # by column, where given: its words, entries or classes

    def lengths_or(self, column: str, default: int) -> Offsets:
        return self.lengths.get(column, np.full(self.n_docs, default))


def check_request(
    network: Network, n_docs: Any, length: Any, n_words: Any, entries_per_doc: Any, n_entries: Any
) -> Request:
    _require_one_origin(network)
    n_docs = whole_number("n_docs", n_docs, 1)
    refuse_huge("so many documents", n_docs)
    loops = [x for x in network.loops if x.unit is not Unit.NUMBERS]
    lists = [*(x.column for x in loops if x.column != TEXT), *network.list_columns]

    def by_column(name: str, given: Any, family: Family) -> list[tuple[str, str, Any]]:
        known = lists + [r.column for r in network.responses if r.family is family]
        return [(c, f'{name}["{c}"]', value) for c, value in _known(name, given, known).items()]

    sized = [(TEXT, "n_words", n_words), *by_column("n_entries", n_entries, Family.SOFTMAX)]
    long = [(TEXT, "length", length), *by_column("entries_per_doc", entries_per_doc, Family.LINKS)]
    n_distinct = {c: whole_number(name, n, 1) for c, name, n in sized if n is not None}
    refuse_huge("so many words or entries", sum(n_distinct.values()))
    lengths = {
        column: _lengths(name, given, n_docs, least=int(column in network.list_columns))
        for column, name, given in long
        if given is not None
    }
    for column in (x.column for x in loops if x.unit is Unit.PAIRS):
        if column in lengths and np.any(lengths[column] != 2):
            raise TopicsmithError(
                f"The script draws `{column}` in pairs, which would overlap in a longer document, "
                "so each document is one pair. Leave its length out, and raise n_docs."
            )
    return Request(n_docs, lengths, n_distinct)


def _known(name: str, given: Any, columns: Collection[str]) -> Mapping[str, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise TopicsmithError(
            f'{name} must be a dict by column, like {{"tags": 5}}, not {given!r}.'
        )
    for column in given or {}:
        if column not in columns:
            raise TopicsmithError(
                f"{name} does not apply to `{column}`.{did_you_mean(str(column), columns)} "
                f"In this script it applies to: {listing(columns)}."
            )
    return given or {}


def _lengths(name: str, given: Any, n_docs: int, least: int) -> Offsets:
    items = np.asarray(given, dtype=object)
    if items.shape not in ((), (n_docs,)):
        raise TopicsmithError(
            f"{name} must be one number, or one for each of {n_docs:,} documents."
        )
    numbers = [whole_number(name, item, least) for item in items.ravel()]
    refuse_huge(f"this {name}", sum(numbers) * n_docs // len(numbers))
    if not any(numbers):
        raise TopicsmithError(f"{name} must be above 0 for some document.")
    return np.broadcast_to(np.array(numbers, dtype=np.int64), n_docs)


def _require_one_origin(network: Network) -> None:
    """A script can be fitted to a column twice over, but only one line can write it."""
    origins = list(network.list_columns.items())
    origins += [(c, loop.emission.place) for loop in network.loops for c in loop.columns]
    origins += [(response.column, response.place) for response in network.responses]
    first_lines: dict[str, int] = {}
    for column, place in origins:
        if column in first_lines:
            cause = (
                f"`{column}` is also read on line {first_lines[column]}, so cannot be simulated."
            )
            raise network.source.error(place, cause, "Give one of them a column of its own.")
        first_lines[column] = place.line
