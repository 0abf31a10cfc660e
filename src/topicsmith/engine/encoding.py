"""A corpus as the numbers that a network's variables take."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.compiler.scratch import Extents
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.lexicon import require_words
from topicsmith.corpus.pools import joined
from topicsmith.corpus.roles import KNOWN_NAMES
from topicsmith.corpus.tokenizer import Tokenizer
from topicsmith.corpus.tokens import Offsets, Tokens, numbering, offsets
from topicsmith.engine.units import as_units, points
from topicsmith.errors import DataError
from topicsmith.script.network import DOC, TEXT, Family, Kind, Loop, Network, Unit
from topicsmith.script.shapes import MAX_SIZE
from topicsmith.script.source import Place


@dataclass(frozen=True, eq=False)
class Documents:
    """Documents numbered as the model numbers them."""

    tokens: dict[str, Tokens]  # by given variable
    lists: dict[str, Tokens]  # by list column
    points: dict[str, NDArray[np.float64]]  # by loop over numbers; its tokens index these
    n_unknown: Offsets  # words of each text that the model has never seen

    def __len__(self) -> int:
        return len(self.n_unknown)

    def of(self, loop: Loop) -> Tokens:
        """The loop's tokens. What is drawn once per document has one for each."""
        if loop.unit is Unit.DOCUMENT:
            return Tokens(np.zeros(len(self), dtype=np.int32), np.arange(len(self) + 1))
        return self.tokens[loop.name]

    @property
    def extents(self) -> Extents:
        def longest(columns: dict[str, Tokens]) -> dict[str, int]:
            return {name: int(tokens.lengths.max(initial=0)) for name, tokens in columns.items()}

        return Extents(longest(self.tokens) | {DOC: 1}, longest(self.lists))

    def pooled(self, network: Network, members: Tokens) -> "Documents":
        """A document for each pool, with all that its members have."""
        tokens, located = {name: joined(own, members) for name, own in self.tokens.items()}, {}
        for loop in network.loops:
            own = tokens[loop.name]
            if loop.distinct:
                tokens[loop.name] = _distinct(own)
            elif loop.unit is Unit.NUMBERS:
                located[loop.name] = self.points[loop.name][own.ids]
                tokens[loop.name] = Tokens(np.arange(len(own.ids), dtype=np.int32), own.starts)
        lists = {column: _distinct(joined(own, members)) for column, own in self.lists.items()}
        for column, own in lists.items():
            _refuse_long_lists(own, column)
        return Documents(tokens, lists, located, np.zeros(len(members), dtype=np.int64))


@dataclass(frozen=True, eq=False)
class Encoding:
    """The words of each emitting node, and the entries of each list column.

    A list column's numbers are its named entries, then one anonymous entry for each training
    document whose list was empty, then one spare that stands for any entry met after training.
    """

    network: Network
    tokenizer: Tokenizer
    words: dict[str, list[str]]
    entries: dict[str, list[str]]
    n_anonymous: dict[str, int]

    def spare(self, column: str) -> int:
        return len(self.entries[column]) + self.n_anonymous[column]

    def sizes(self, n_unbounded: int) -> dict[str, int]:
        """The size of every variable that the script does not size."""
        network = self.network
        entries = (v for v in network.variables.values() if v.kind is Kind.ENTRY)
        sizes = {variable.name: self.spare(variable.column) + 1 for variable in entries}
        for draw in (draw for loop in network.all_loops for draw in loop.draws):
            node = draw.node
            if node.emits:
                sizes[draw.output] = len(self.words[node.name]) if node.counted else 1
            elif node.labels or node.concentration:
                sizes[draw.output] = len(self.entries[node.labels]) if node.labels else n_unbounded
        return sizes

    @cached_property
    def _indexes(self) -> dict[tuple[Kind, str], dict[str, int]]:
        groups = (Kind.OBSERVED, self.words), (Kind.ENTRY, self.entries)
        return {(kind, n): numbering(names) for kind, group in groups for n, names in group.items()}

    def encode(self, corpus: Corpus) -> Documents:
        """New documents, matched by word. A column that they lack counts as empty."""
        known, lists = {}, {}
        for loop in _token_loops(self.network):
            node, found = loop.emission.node.name, corpus.unpruned
            if loop.column != TEXT:
                found = self._column(corpus, loop.column, self.words[node])
            known[loop.name] = found.renumber(found.lookup(self._indexes[Kind.OBSERVED, node]))
        for column, names in self.entries.items():
            found, spare = self._column(corpus, column, names), self.spare(column)
            numbered = found.renumber(found.lookup(self._indexes[Kind.ENTRY, column], spare))
            lists[column] = _fill_empty(_distinct(numbered), np.full(len(corpus), spare))
        return _documents(self.network, corpus, known, lists)

    @property
    def word_numbers(self) -> dict[str, int]:
        """Of the text's words."""
        return self._indexes[Kind.OBSERVED, self.network.topic_node.name]

    def _column(self, corpus: Corpus, column: str, names: Sequence[str]) -> Tokens:
        if corpus.find_column(column) is None:
            return Tokens(np.zeros(0, np.int32), np.zeros(len(corpus) + 1, np.int64))
        return corpus.entries(column, self.tokenizer, names)


def learn_encoding(
    network: Network, corpus: Corpus, earlier: Encoding | None = None
) -> tuple[Encoding, Documents]:
    """Number a corpus's words and entries, after those of an `earlier` encoding if there is one."""
    require_words(corpus)
    require_columns(network, corpus)
    earlier = earlier or Encoding(network, corpus.tokenizer, {}, {}, {})
    words, entries, n_anonymous = dict(earlier.words), dict(earlier.entries), {}
    # Loops that share a node share its vocabulary, with the text's words first.
    known, lists = {}, {}
    for loop in sorted(_token_loops(network), key=lambda loop: loop is not network.text_loop):
        node, own = loop.emission.node.name, corpus.tokens
        if loop.column != TEXT:
            own = _entries(corpus, loop.column, earlier.words.get(node))
        known[loop.name] = _appended(own, words, node)
    for column in network.list_columns:
        own = _appended(_entries(corpus, column, earlier.entries.get(column)), entries, column)
        _refuse_long_lists(own, column)
        empty = earlier.n_anonymous.get(column, 0) + np.cumsum(own.lengths == 0)
        n_anonymous[column] = int(empty[-1])
        lists[column] = _fill_empty(_distinct(own), len(entries[column]) + empty - 1)
    encoding = Encoding(network, earlier.tokenizer, words, entries, n_anonymous)
    return encoding, _documents(network, corpus, known, lists)


def list_arguments(lists: dict[str, Tokens]) -> dict[str, NDArray[Any]]:
    """List columns, under the names that the kernels give them."""
    entries = {f"{column}_entries": own.ids for column, own in lists.items()}
    return entries | {f"{column}_offsets": own.starts for column, own in lists.items()}


def first_occurrences(tokens: Tokens) -> NDArray[np.bool_]:
    """Which tokens are the first of their word in their document."""
    first = np.zeros(len(tokens.ids), dtype=np.bool_)
    first[np.unique(tokens.keys(), return_index=True)[1]] = True
    return first


def _token_loops(network: Network) -> list[Loop]:
    return [loop for loop in network.loops if loop.unit is not Unit.NUMBERS]


def _documents(
    network: Network, corpus: Corpus, known: dict[str, Tokens], lists: dict[str, Tokens]
) -> Documents:
    tokens: dict[str, Tokens] = {}
    located = {}
    for loop in network.loops:
        if loop.unit is Unit.NUMBERS:
            tokens[loop.name], located[loop.name] = points(corpus, loop.columns)
            continue
        own = _distinct(known[loop.name]) if loop.distinct else known[loop.name]
        for draw in loop.draws:
            if draw.node.family is Family.COPY:  # impossible where there is nothing to copy
                own = _only_where(own, tokens[network.origin(draw.node.name)[0].name].lengths > 0)
        tokens |= as_units(loop, own)
    n_unknown = corpus.unpruned.lengths - known[network.text_loop.name].lengths
    return Documents(tokens, lists, located, n_unknown)


def require_columns(network: Network, corpus: Corpus) -> None:
    needed: list[tuple[str, Place]] = list(network.list_columns.items())
    needed += [(response.column, response.place) for response in network.responses]
    for loop in network.loops:
        place = network.variables[loop.name].place
        needed += [(column, place) for column in loop.columns if loop.column != TEXT]
    for column, place in needed:
        if corpus.find_column(column) is None:
            remedy = f'Name it with `--column {column}=NAME`, or `columns={{"{column}": NAME}}`.'
            if column in KNOWN_NAMES:
                remedy = f"Name it with `--{column} NAME`, or `{column}=NAME` in read."
            raise network.source.error(place, corpus.lacks(column), remedy)


def _entries(corpus: Corpus, column: str, earlier: Sequence[str] | None) -> Tokens:
    tokens = corpus.entries(column, corpus.tokenizer, earlier or ())
    if len(tokens.ids) == 0 and earlier is None:
        raise DataError(f"The model needs the column `{column}`, which is empty.")
    return tokens


def _appended(tokens: Tokens, vocabularies: dict[str, list[str]], name: str) -> Tokens:
    """Add the tokens' new words to the end of a vocabulary, and number the tokens by it."""
    if name not in vocabularies:
        vocabularies[name] = tokens.vocabulary.to_list()
        return tokens
    vocabularies[name] = list(dict.fromkeys([*vocabularies[name], *tokens.vocabulary]))
    return tokens.renumber(tokens.lookup(numbering(vocabularies[name])))


def _refuse_long_lists(lists: Tokens, column: str) -> None:
    if lists.lengths.max() > MAX_SIZE:
        raise DataError(f"A document has over {MAX_SIZE:,} entries in `{column}`.")


def _only_where(tokens: Tokens, wanted: NDArray[np.bool_]) -> Tokens:
    return Tokens(tokens.ids[np.repeat(wanted, tokens.lengths)], offsets(tokens.lengths * wanted))


def _distinct(lists: Tokens) -> Tokens:
    """Each document's entries without repeats, in their order."""
    kept = first_occurrences(lists)
    return Tokens(lists.ids[kept], offsets(lists.sum_by_document(kept)))


def _fill_empty(lists: Tokens, stand_ins: Offsets) -> Tokens:
    """Give each document that has no entries the one that `stand_ins` holds for it."""
    empty = np.flatnonzero(lists.lengths == 0)
    ids = np.insert(lists.ids, lists.starts[empty], stand_ins[empty])
    return Tokens(ids, offsets(np.maximum(lists.lengths, 1)))
