"""The view of a community: a pruned table from terms to experts, and who is linked to what."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

import numpy as np

from topicsmith.experts import ranking
from topicsmith.experts.community import Community, Terms, best_first
from topicsmith.experts.nearest import Neighbours
from topicsmith.notes import progress
from topicsmith.report.charts import clipped, rounded
from topicsmith.report.page import View, counted

MOST_WORDS, MOST_TAGS, N_EXPERTS = 8_000, 1_000, 25
MOST_BYTES = 7_500_000

# A term costs time in proportion to the documents, so a large community gets fewer.
_MOST_TERMS_BY_DOCUMENTS, _FEWEST_TERMS = 400_000_000, 1_000
_SHARE_FOR_TERMS = 0.85  # of the bytes; the rest is for authors who lead no term
_BYTES_PER_EXPERT, _BYTES_PER_AUTHOR = 19, 65  # besides names and titles
_N_COAUTHORS, _N_LINKED, _N_TOPIC_AUTHORS, _N_WORKS = 8, 3, 8, 5
_LEAST_SHARE = 0.05


class _Cast:
    """The authors and documents that the page mentions, and about how many bytes it takes."""

    def __init__(self, community: Community, with_titles: bool) -> None:
        self._community, self._with_titles = community, with_titles
        self.authors: dict[int, int] = {}  # their numbers in the page
        self.titles: dict[int, str] = {}
        self.n_bytes = 0

    def author(self, number: int) -> int:
        if number not in self.authors:
            self.authors[number] = len(self.authors)
            self.n_bytes += _BYTES_PER_AUTHOR + len(self._community.names[number].encode())
        return self.authors[number]

    def document(self, row: int) -> int:
        title = self._community.index.titles[row]
        if self._with_titles and title and row not in self.titles:
            self.titles[row] = clipped(title, 140)
            self.n_bytes += 12 + len(self.titles[row].encode())
        return row


def community_view(
    community: Community, neighbours: Neighbours, topics: list[str], with_titles: bool, stem: bool
) -> View:
    """`topics` has a label for each."""
    cast = _Cast(community, with_titles)
    leaders = [
        [
            cast.author(a)
            for a in _best(neighbours.similarities("topic", k, "author"), _N_TOPIC_AUTHORS)
        ]
        for k in range(len(topics))
    ]
    words, tags = _tables(community, cast)
    for author in np.argsort(-community.n_documents, kind="stable").tolist():
        if cast.n_bytes > MOST_BYTES:
            break
        cast.author(author)
    tag_topics = community.index.tags.counts[:, list(tags)].T @ community.shares.T
    data = {
        "stem": stem,
        "words": [[community.words.names[word], experts] for word, experts in words.items()],
        "tags": [
            [clipped(community.tags.names[tag], 80), experts, _main(use)]
            for (tag, experts), use in zip(tags.items(), tag_topics, strict=True)
        ],
        "topics": [
            [label, authors, _best(use, _N_LINKED)]
            for label, authors, use in zip(topics, leaders, tag_topics.T, strict=True)
        ],
        "authors": _authors(community, cast, list(tags)),
        "titles": list(cast.titles.items()),
    }
    wholes = len(community.names), len(community.words.names), len(community.tags.names)
    parts = zip((cast.authors, words, tags), wholes, ("authors", "words", "tags"), strict=True)
    pruned = [f"{len(part):,} of the {n:,} {noun}" for part, n, noun in parts if len(part) < n]
    remarks = [f"To stay small, this page holds {' and '.join(pruned)}."] if pruned else []
    facts = [counted(wholes[0], "author"), counted(len(community.index), "document")]
    facts += [counted(wholes[2], "tag")] if tags else []
    markup = {"tags": bool(tags), "n_experts": N_EXPERTS}
    return View("experts", "Experts", facts, remarks, markup, data)


def _tables(community: Community, cast: _Cast) -> tuple[dict[int, Any], dict[int, Any]]:
    """The experts for each of the most used words, and of the tags."""
    most = max(_MOST_TERMS_BY_DOCUMENTS // len(community.index), _FEWEST_TERMS)
    kinds = (community.words, min(MOST_WORDS, most)), (community.tags, min(MOST_TAGS, most // 4))
    tables: tuple[dict[int, Any], dict[int, Any]] = {}, {}
    queues = [
        [(terms, table, n) for n in _best(_shown_uses(community, terms), limit)]
        for (terms, limit), table in zip(kinds, tables, strict=True)
    ]
    in_turn = [entry for pair in zip_longest(*queues) for entry in pair if entry]
    with progress("Finding experts", "terms", len(in_turn)) as advance:
        for terms, table, number in in_turn:
            if cast.n_bytes > _SHARE_FOR_TERMS * MOST_BYTES:
                break
            table[number] = _experts(community, terms, number, cast)
            cast.n_bytes += _BYTES_PER_EXPERT * (1 + len(table[number]))
            advance(1)
    return tables


def _shown_uses(community: Community, terms: Terms) -> Any:
    """How many documents have each term. A page is for sharing, so it lists no mention."""
    n_modelled = len(terms.chances)
    is_shown = [n < n_modelled or name[0] != "@" for n, name in enumerate(terms.names)]
    return community.held_by(terms) * np.array(is_shown, np.bool_)


def _experts(community: Community, terms: Terms, number: int, cast: _Cast) -> list[list[Any]]:
    """[author, score, their best document], best first, by the library's own search."""
    found = ranking.match(community, [ranking.Wanted(terms, {number: 1})])
    scores = ranking.blend(community, found)
    best, experts = best_first(scores, N_EXPERTS), []
    for author, score in zip(best.tolist(), rounded(scores[best]), strict=True):
        rows = community.documents_of(author)
        evidence = int(rows[found.documents[rows].argmax()])
        experts.append([cast.author(author), score, cast.document(evidence)])
    return experts


def _authors(community: Community, cast: _Cast, tags: list[int]) -> list[list[Any]]:
    """[name, number of documents, topics, tags, co-authors, some documents] for each."""
    numbers = list(cast.authors)
    works = community.works.matrix()[numbers]
    tagged, written = works @ community.index.tags.counts[:, tags], works.T.tocsr()
    coauthors = (
        row
        for first in range(0, len(numbers), 500)
        for row in _largest(works[first : first + 500] @ written, _N_COAUTHORS + 1)
    )
    return [
        [
            clipped(community.names[author], 80),
            int(community.n_documents[author]),
            _main(community.author_topics[author]),
            own_tags,
            [other for other in others if other != cast.authors[author]][:_N_COAUTHORS],
            [r for r in community.documents_of(author).tolist() if r in cast.titles][-_N_WORKS:],
        ]
        for author, own_tags, others in zip(
            numbers, _largest(tagged, _N_LINKED), coauthors, strict=True
        )
    ]


def _largest(rows: Any, top: int) -> Iterable[list[int]]:
    """The columns of each sparse row's largest values."""
    rows = rows.tocsr().sorted_indices()
    for first, last in zip(rows.indptr[:-1], rows.indptr[1:], strict=True):
        best = np.argsort(-rows.data[first:last], kind="stable")[:top]
        yield rows.indices[first:last][best].tolist()


def _best(values: Any, top: int) -> list[int]:
    return list(best_first(np.where(values > 0, values, -np.inf), top).tolist())


def _main(use: Any) -> list[int]:
    """The largest topic, and the next few unless they are slight."""
    best = _best(use, _N_LINKED)
    return best[:1] + [topic for topic in best[1:] if use[topic] >= _LEAST_SHARE * use.sum()]
