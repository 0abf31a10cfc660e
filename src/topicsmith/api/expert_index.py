"""The search index that an author model builds when fitted, and keeps in its file."""

from typing import Any, Self

from topicsmith.api.base import Arrays, Header
from topicsmith.api.script_scoring import ScriptScoring
from topicsmith.corpus.corpus import Corpus
from topicsmith.experts.index import Index
from topicsmith.script.network import Kind, Network

_AUTHORS = ("authors", "author")


class ExpertIndex(ScriptScoring):
    """Indexes the training documents, if the script has authors."""

    _index: Index | None

    def _index_experts(self, corpus: Corpus, extend: bool = False) -> Self:
        """Index the documents of a fit, or with `extend` add these after them."""
        column = author_column(self._fit.encoding.network)
        if column is None or (extend and self._index is None):
            self._index = None
            return self
        index = Index.of(corpus, column, self.tokenizer_)
        self._index = self._index.extended(index) if extend and self._index else index
        return self

    def _adopt(self, learnt: Any) -> Self:
        self._index = getattr(self, "_index", None)  # kept for `_index_experts` to extend
        return super()._adopt(learnt)

    def _pack(self) -> tuple[Header, Arrays]:
        header, arrays = super()._pack()
        if self._index is None:
            return header, arrays
        names, counts = self._index.pack()
        return header | {"search": names}, arrays | counts

    def _unpack(self, header: Header, arrays: Arrays) -> Self:
        super()._unpack(header, arrays)
        self._index = Index.unpack(header["search"], arrays) if "search" in header else None
        return self


def author_column(network: Network) -> str | None:
    """The script's `authors`, or else a list other than `tags` that it draws entries from."""
    drawn = [v.column for v in network.variables.values() if v.kind is Kind.ENTRY]
    read = [*drawn, *network.list_columns, *(loop.column for loop in network.loops)]
    named = (column for column in read if column.casefold() in _AUTHORS)
    return next(named, next((column for column in drawn if column.casefold() != "tags"), None))
