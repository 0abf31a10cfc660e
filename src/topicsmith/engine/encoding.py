"""A corpus as the numbers that a network's variables take."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from topicsmith.compiler.scratch import Extents
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.tokenizer import Tokenizer
from topicsmith.corpus.tokens import Offsets, Tokens, offsets
from topicsmith.errors import DataError
from topicsmith.script.network import TEXT, Kind, Network, Variable
from topicsmith.script.shapes import MAX_SIZE


@dataclass(frozen=True, eq=False)
class Documents:
    """Tokens by loop, and entries by list column, numbered as the model numbers them."""

    tokens: dict[str, Tokens]
    lists: dict[str, Tokens]
    n_unknown: Offsets  # words of each text that the model has never seen

    def __len__(self) -> int:
        return len(self.n_unknown)

    @property
    def extents(self) -> Extents:
        def longest(columns: dict[str, Tokens]) -> dict[str, int]:
            return {name: int(tokens.lengths.max(initial=0)) for name, tokens in columns.items()}

        return Extents(longest(self.tokens), longest(self.lists))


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

    @property
    def sizes(self) -> dict[str, int]:
        """The size of every variable that is read from the data."""
        network = self.network
        entries = (v for v in network.variables.values() if v.kind is Kind.ENTRY)
        return {v.name: self.spare(v.column) + 1 for v in entries} | {
            loop.observed: len(self.words[loop.emission.node.name]) for loop in network.loops
        }

    @cached_property
    def _indexes(self) -> dict[tuple[Kind, str], dict[str, int]]:
        groups = (Kind.OBSERVED, self.words), (Kind.ENTRY, self.entries)
        return {(kind, n): _index(names) for kind, group in groups for n, names in group.items()}

    def encode(self, corpus: Corpus) -> Documents:
        """New documents, matched by word. A column that they lack counts as empty."""
        tokens, lists = {}, {}
        for loop in self.network.loops:
            node = loop.emission.node.name
            found = corpus.unpruned if loop.column == TEXT else self._column(corpus, loop.column)
            numbers = found.lookup(self._indexes[Kind.OBSERVED, node])
            tokens[loop.observed] = found.renumber(numbers)
        for column in self.entries:
            found, spare = self._column(corpus, column), self.spare(column)
            numbered = found.renumber(found.lookup(self._indexes[Kind.ENTRY, column], spare))
            lists[column] = _fill_empty(numbered, np.full(len(corpus), spare))
        known = tokens[self.network.text_loop.observed].lengths
        return Documents(tokens, lists, corpus.unpruned.lengths - known)

    def _column(self, corpus: Corpus, column: str) -> Tokens:
        if corpus.find_column(column) is None:
            return Tokens(np.zeros(0, np.int32), np.zeros(len(corpus) + 1, np.int64))
        return corpus.entries(column, self.tokenizer)


def learn_encoding(network: Network, corpus: Corpus) -> tuple[Encoding, Documents]:
    if len(corpus) == 0:
        raise DataError("The corpus is empty: it has no documents.")
    if corpus.n_tokens == 0:
        cause = "pruning removed them all" if len(corpus.unpruned.ids) else "every text is empty"
        raise DataError(f"The corpus has no words to learn from: {cause}.")
    words: dict[str, list[str]] = {}
    found = {}
    for loop in network.loops:
        found[loop.observed] = _read_column(network, corpus, network.variables[loop.observed])
    # Loops that share a node share its vocabulary, with the text's words first.
    tokens = {}
    for loop in sorted(network.loops, key=lambda loop: loop is not network.text_loop):
        own, node = found[loop.observed], loop.emission.node.name
        if node in words:
            words[node] = list(dict.fromkeys([*words[node], *own.vocabulary]))
            own = own.renumber(own.lookup(_index(words[node])))
        words.setdefault(node, own.vocabulary.to_list())
        tokens[loop.observed] = own
    entries, n_anonymous, lists = {}, {}, {}
    for variable in network.variables.values():
        if variable.kind is Kind.ENTRY and (column := variable.column) not in lists:
            own = _read_column(network, corpus, variable)
            empty = np.cumsum(own.lengths == 0)
            entries[column], n_anonymous[column] = own.vocabulary.to_list(), int(empty[-1])
            lists[column] = _fill_empty(own, len(own.vocabulary) + empty - 1)
    encoding = Encoding(network, corpus.tokenizer, words, entries, n_anonymous)
    return encoding, Documents(tokens, lists, corpus.unpruned.lengths - corpus.tokens.lengths)


def _read_column(network: Network, corpus: Corpus, variable: Variable) -> Tokens:
    if variable.column == TEXT and variable.kind is Kind.OBSERVED:
        return corpus.tokens
    try:
        tokens = corpus.entries(variable.column, corpus.tokenizer)
    except DataError as error:
        remedy = f"Name the column `{variable.column}` in the data, or change the script."
        raise network.source.error(variable.place, str(error), remedy) from None
    if len(tokens.ids) == 0:
        raise DataError(f"The model needs the column `{variable.column}`, which is empty.")
    if variable.kind is Kind.ENTRY and tokens.lengths.max() > MAX_SIZE:
        raise DataError(f"A document has over {MAX_SIZE:,} entries in `{variable.column}`.")
    return tokens


def _index(names: Sequence[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(names)}


def _fill_empty(lists: Tokens, stand_ins: Offsets) -> Tokens:
    """Give each document that has no entries the one that `stand_ins` holds for it."""
    empty = np.flatnonzero(lists.lengths == 0)
    ids = np.insert(lists.ids, lists.starts[empty], stand_ins[empty])
    return Tokens(ids, offsets(np.maximum(lists.lengths, 1)))
