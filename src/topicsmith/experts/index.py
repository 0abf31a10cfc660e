"""What search keeps of the training documents: who wrote each, its tags, title and word counts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.series import as_text, is_list
from topicsmith.corpus.stop_words import function_words
from topicsmith.corpus.stored import Column, mapped
from topicsmith.corpus.tokenizer import Tokenizer
from topicsmith.corpus.tokens import MAX_TOKENS, Tokens
from topicsmith.deferred import pl
from topicsmith.experts.marks import drops_marks, find_marks, kept_marks
from topicsmith.experts.tables import Table
from topicsmith.storage import checked
from topicsmith.storage.sparse import Sparse

Arrays = dict[str, NDArray[Any]]

_TABLES = ("text", "title_words", "authors", "tags")


@dataclass(frozen=True, eq=False)
class Index:
    text: Table  # unpruned and with marks, so that what the topics lack can be found
    title_words: Table
    authors: Table
    tags: Table
    titles: list[str | None]
    ids: list[str | None]

    @classmethod
    def of(
        cls, corpus: Corpus, author_column: str, tokenizer: Tokenizer, after: Index | None = None
    ) -> Index:
        """These documents, following any that are already indexed and spelling names as they do."""

        def entries(column: str, known: Sequence[str]) -> Table:
            if corpus.find_column(column) is None:
                return Table.empty(len(corpus))
            return Table.of(corpus.entries(column, tokenizer, known)).present()

        titles, title_words = _texts(corpus, "title"), Table.empty(len(corpus))
        if any(titles):
            rules, texts = for_prose(tokenizer), pl.Series(titles).fill_null("")
            title_words = _terms(rules(texts), texts, rules)
        index = cls(
            _terms(corpus.unpruned, corpus.raw, tokenizer),
            title_words,
            entries(author_column, after.authors.names if after else ()),
            entries("tags", after.tags.names if after else ()),
            titles,
            _texts(corpus, "id"),
        )
        return after._extended(index) if after else index

    def __len__(self) -> int:
        return len(self.titles)

    def _extended(self, more: Index) -> Index:
        tables = {name: getattr(self, name).extended(getattr(more, name)) for name in _TABLES}
        return Index(**tables, titles=self.titles + more.titles, ids=self.ids + more.ids)

    def pack(self) -> tuple[dict[str, Any], Arrays]:
        tables: dict[str, Table] = {name: getattr(self, name) for name in _TABLES}
        header = {name: table.names for name, table in tables.items()}
        arrays = {
            f"search/{name}/{part}": _narrow(getattr(table.cells, part))
            for name, table in tables.items()
            for part in checked.SPARSE_PARTS
        }
        return header | {"titles": self.titles, "ids": self.ids}, arrays

    @classmethod
    def unpack(cls, header: Mapping[str, Any], arrays: Arrays) -> Index:
        """Raises KeyError, TypeError or ValueError if the parts do not fit together."""
        titles, ids = list(header["titles"]), list(header["ids"])
        checked.strings("titles", [t for t in titles + ids if t is not None], distinct=False)
        if len(ids) != len(titles):
            raise ValueError("the search index's ids and titles differ in number")

        def table(name: str) -> Table:
            names = checked.strings(name, header[name])
            counts = checked.counts(arrays, f"search/{name}", (len(titles), len(names)))
            if counts.data.min(initial=1) < 1 or counts.data.max(initial=1) > MAX_TOKENS:
                raise ValueError(f"the search index's {name} is not a table of counts")
            data, indices = (part.astype(np.int32) for part in (counts.data, counts.indices))
            return Table(names, Sparse(data, indices, counts.indptr.astype(np.int64), counts.shape))

        return cls(**{name: table(name) for name in _TABLES}, titles=titles, ids=ids)


def for_prose(tokenizer: Tokenizer) -> Tokenizer:
    """Rules for titles and queries. Texts that came as tokens say nothing of how to split those."""
    if not tokenizer.pretokenized:
        return tokenizer
    return Tokenizer(stop_words=tuple(function_words("english")))


def _terms(words: Tokens, texts: Column | None, rules: Tokenizer) -> Table:
    if texts is None or not drops_marks(rules):
        return Table.of(words)
    return Table.of(words, kept_marks(mapped(texts, find_marks)))


def _texts(corpus: Corpus, column: str) -> list[str | None]:
    values = corpus.find_column(column)
    if values is None:
        return [None] * len(corpus)
    values = values.cast(pl.List(pl.String)).list.join(" ") if is_list(values) else values
    return [text or None for text in as_text(values).to_list()]


def _narrow(values: NDArray[Any]) -> NDArray[Any]:
    return values.astype(np.min_scalar_type(values.max(initial=0)))
