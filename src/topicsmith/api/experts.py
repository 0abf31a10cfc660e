"""Expert search, for any model with authors."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from topicsmith import experts
from topicsmith.api import naming
from topicsmith.api.base import row_table
from topicsmith.api.expert_index import ExpertIndex
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.frames import is_frame
from topicsmith.deferred import pl
from topicsmith.errors import DataError, TopicsmithError, one_of, whole_number
from topicsmith.script.authors import author_column
from topicsmith.storage.graphml import write_graphml

Names = str | Iterable[str] | None

_METHODS = ("blend", "topics")
_RELATED = {"kind": str, "name": str, "number": int, "similarity": float, "n_documents": int}


class ExpertSearch(ExpertIndex):
    """What can be asked of a model with authors."""

    def experts(
        self,
        query: Any = None,
        *,
        tags: Names = None,
        exclude: Names = None,
        exclude_coauthors: bool = False,
        method: str = "blend",
        top: int = 10,
    ) -> pl.DataFrame:
        """Who knows about this? Each `author`, best first, with a `score` and the `evidence`.

        Parameters
        ----------
        query : str, or a Corpus or frame of one document
            Some words, or a whole text. A document is matched by its title, text and tags, and
            its own authors are excluded: the result is its reviewers.
        tags : str or list of str
            Tags to look for. Untagged work on their topics is found too.
        exclude : str or list of str
            Authors to leave out.
        exclude_coauthors : bool
            Also leave out everyone who has written with an excluded author.
        method : "blend" or "topics"
            "blend" uses the topics and the words of each author's documents. "topics" is the
            log-likelihood of the query under each author's topics (Heinrich 2012, equation 16).
        """
        community, asking = self._community, self._asking
        top = whole_number("top (--top)", top, 1)
        one_of("method (--method)", method, _METHODS)
        tags = experts.asking.as_names("tags", tags)
        excluded = asking.people(experts.asking.as_names("exclude", exclude))
        if query is None or isinstance(query, str):
            words = asking.split(query) if query and query.strip() else None
        else:
            words, own_tags, own_authors = self._read_query(query)
            tags, excluded = tags + own_tags, excluded + own_authors
        if words is None and not tags:
            raise TopicsmithError("Give some words to look for, or a tag (--tag), or both.")
        wanted = [] if words is None else [asking.words(words, method == "topics")]
        wanted += [asking.tags(tags)] if tags else []
        found = experts.ranking.match(community, wanted)
        if method == "topics":
            scores = experts.ranking.query_likelihood(community, wanted)
        else:
            scores = experts.ranking.blend(community, found)
        if exclude_coauthors and excluded:
            excluded = experts.coauthors.with_coauthors(community, excluded).tolist()
        if excluded:
            scores[excluded] = -np.inf
        return self._evidence().table(found, scores, top)

    def suggest_tags(self, documents: Any, top: int = 3) -> pl.DataFrame:
        """For each document, the likeliest tags that it lacks: `tag_1`, `probability_1` and so on.

        A probability is that of one tag drawn from the document's topics. All are null for a
        document with no known word.
        """
        tags, top = self._community.tags, whole_number("top (--top)", top, 1)
        if not tags.names:
            raise DataError("The model's documents had no tags. Fit it again with some (--tags).")
        corpus = self._new_corpus(documents)
        given = experts.tables.Table.empty(len(corpus))
        if corpus.find_column("tags") is not None:
            given = experts.tables.Table.of(corpus.entries("tags", self.tokenizer_, tags.names))
        columns = experts.tagging.likeliest_tags(
            tags, self._share_blocks(corpus), given, self._known(corpus).lengths > 0, top
        )
        return row_table(corpus, columns)

    def related(
        self,
        *,
        author: str | None = None,
        document: int | None = None,
        tag: str | None = None,
        topic: int | str | None = None,
        kinds: Names = None,
        top: int = 5,
    ) -> pl.DataFrame:
        """The `top` authors, documents, tags and topics nearest to one of any of those.

        Each has its `kind`, `name`, `number` (a document's row, or a topic's number),
        `similarity` from 0 to 1, and `n_documents`.

        Parameters
        ----------
        document : int
            The row of a training document, from 0.
        kinds : str or list of str
            Only these of "author", "document", "tag" and "topic".
        """
        neighbours, top = self._neighbours, whole_number("top (--top)", top, 1)
        given = dict(zip(experts.nearest.KINDS, (author, document, tag, topic), strict=True))
        starts = [(kind, value) for kind, value in given.items() if value is not None]
        if len(starts) != 1:
            raise TopicsmithError("Start from exactly one author, document, tag or topic.")
        kind, number = starts[0][0], self._number(*starts[0])
        rows = []
        wanted = experts.asking.as_names("kinds", kinds) or experts.nearest.KINDS
        for other in dict.fromkeys(n.removesuffix("s") for n in wanted):
            one_of("A kind (--kind)", other, experts.nearest.KINDS)
            near, sizes = neighbours.similarities(kind, number, other), neighbours.sizes(other)
            is_other = (np.arange(len(near)) != number) | (other != kind)
            scores = np.where(is_other & (near > 0), near, -np.inf)
            for n in experts.community.best_first(scores, top).tolist():
                shown = n if other in ("document", "topic") else None
                rows.append((other, self._called(other, n), shown, float(near[n]), int(sizes[n])))
        return pl.DataFrame(rows, _RELATED, orient="row")

    def coauthors(self, author: str | None = None) -> pl.DataFrame:
        """`author`, `coauthor` and their `n_documents` together: for one author, or every pair."""
        number = None if author is None else self._number("author", author)
        return experts.coauthors.coauthor_table(self._community, number)

    def save_coauthors(self, path: str | os.PathLike[str]) -> None:
        """Write every author, with their largest topic, and every pair of co-authors as GraphML."""
        write_graphml(*experts.coauthors.coauthor_graph(self._community), Path(path).expanduser())

    def _read_query(self, query: Any) -> tuple[list[str], list[str], list[int]]:
        """One document's words, and those of its tags and authors that are known."""
        if not (isinstance(query, Corpus) or is_frame(query)):
            kind = type(query).__name__
            raise TopicsmithError(f"A query is text, or a Corpus of one document; not {kind}.")
        corpus, asking = self._new_corpus(query), self._asking
        if len(corpus) != 1:
            raise DataError(f"A query is one document, not {len(corpus):,}. Pass corpus[row].")
        column = author_column(self._fit.encoding.network) or ""
        own = experts.index.Index.of(corpus, column, self.tokenizer_)
        words = np.array(own.text.names, object)[own.text.cells.indices].repeat(own.text.cells.data)
        return (
            own.title_words.names + words.tolist(),
            [tag for tag in own.tags.names if asking.tag_names.find(tag) is not None],
            asking.people(own.authors.names, may_be_new=True),
        )

    def _number(self, kind: str, value: Any) -> int:
        if kind == "topic":
            return naming.topic_number(value, self._names, self._count_topics())
        if kind != "document":
            names = self._asking.authors if kind == "author" else self._asking.tag_names
            return names.require(str(value))
        n_rows = len(self._community.index)
        if (row := whole_number("document (--document)", value, 0)) >= n_rows:
            raise DataError(f"There is no row {row}: documents are numbered 0 to {n_rows - 1}.")
        return row

    def _called(self, kind: str, number: int) -> str | None:
        index = self._community.index
        if kind == "topic":
            return self._names.get(number) or " ".join(self._topic_words[number])
        if kind == "document":
            return index.titles[number] or index.ids[number]
        return (index.authors if kind == "author" else index.tags).names[number]
