"""The best authors, and why: their best documents, and the topics and words that matched.

Polars builds nested columns soonest from JSON, so a kernel writes that, out of ready phrases.
"""

import json
from collections.abc import Mapping, Sequence
from math import inf
from typing import Any

import numpy as np
import polars as pl

from topicsmith.experts.community import Community
from topicsmith.experts.largest import largest
from topicsmith.experts.ranking import LEAST_MATCH, Floats, Match
from topicsmith.numerics.declare import inlined, kernel, step
from topicsmith.numerics.keeping import Constants
from topicsmith.numerics.lanes import LANES, padded
from topicsmith.numerics.span import Span, part, row, span
from topicsmith.numerics.steps import steps
from topicsmith.numerics.vector import at_most, lane_sum, load, splat, store

_MOST_DOCUMENTS, _MOST_TOPICS, _MOST_TERMS = 3, 3, 10
_LEAST_TOPIC_SHARE = 0.1

_TEXTS = pl.List(pl.String)
_EVIDENCE: Any = {
    "n_documents": pl.Int64,
    "documents": pl.List(pl.Struct({"row": pl.Int64, "id": pl.String, "title": pl.String})),
    "topics": pl.List(
        pl.Struct({"topic": pl.Int64, "name": pl.String, "share": pl.Float64, "words": _TEXTS})
    ),
    "words": _TEXTS,
    "tags": _TEXTS,
}
_EXPERTS: Any = {"author": pl.String, "score": pl.Float64, "evidence": pl.Struct(_EVIDENCE)}

# What stands before each value, and at the ends. Scores and shares are written as whole numbers.
_FIXED = """\
[
]
,
}
{"author":
,"score":
e-9,"evidence":{"n_documents":
,"documents":[
{"row":
,"id":
,"title":
],"topics":[
e-3}
],"words":[
],"tags":[
]}}"""
# Their numbers are NumPy's, or Numba would compile `_say` for each.
_OPEN, _CLOSE, _COMMA, _END, _AUTHOR, _SCORE, _N_DOCUMENTS, _DOCUMENTS = np.arange(8)
_ROW, _ID, _TITLE, _TOPICS, _END_TOPIC, _WORDS, _TAGS, _END_AUTHOR, _N_FIXED = np.arange(8, 17)
_ZERO, _MINUS, _NEWLINE = b"0-\n"
_USUAL_BYTES = 2**15


class Evidence:
    """Makes the table of experts, for one community and one naming of its topics."""

    def __init__(
        self, community: Community, topic_words: Sequence[list[str]], names: Mapping[int, str]
    ) -> None:
        self.topic_names, index = dict(names), community.index
        topics = (
            json.dumps({"topic": k, "name": names.get(k), "words": words, "share": 0})[:-2]
            for k, words in enumerate(topic_words)
        )
        texts = [*community.names, *index.ids, *index.titles, *community.word_numbers]
        quoted = json.dumps([*texts, *index.tags.names], separators=("\n", ":"))[1:-1]
        phrases = np.frombuffer("\n".join(["", _FIXED, *topics, quoted, ""]).encode(), np.uint8)
        works, breaks = community.works, np.flatnonzero(phrases == _NEWLINE)
        most_works = int(community.n_documents.max(initial=0))
        self._n_floats = 2 * padded(len(community.wide_shares)) + most_works
        own = len(community.word_numbers), works.indptr, works.indices, phrases, breaks
        self._tables = Constants((*community.for_kernels, *own))

    def table(self, found: Match, scores: Floats, top: int) -> pl.DataFrame:
        """The `top` authors by `scores`, leaving out those of minus infinity."""
        top, length = min(top, len(scores)), _USUAL_BYTES
        while True:
            integers = np.zeros(len(scores) + top + _MOST_TERMS, np.int32)
            floats = np.zeros((top + 2) * len(found.postings) + self._n_floats, np.float32)
            text = np.empty(length, np.uint8)
            length = _write(self._tables, *found[:4], scores, top, integers, floats, text)
            if length <= len(text):
                break
        return pl.read_json(text[:length].tobytes(), schema=_EXPERTS)


@step
def _say(pen: Any, at: int, phrase: int) -> int:
    """Write a phrase at `at`, if there is room, and return where it ends."""
    text, phrases, breaks = pen
    first = breaks[phrase] + 1
    length: int = breaks[phrase + 1] - first
    if at + length <= len(text):
        for n in steps(length, 1):
            text[at + n] = phrases[first + n]
    return at + length


@inlined
def _comma(pen: Any, at: int, n_before: int) -> int:
    return int(_say(pen, at, _COMMA)) if n_before else at


@step
def _count(pen: Any, at: int, number: int) -> int:
    """As `_say`, for a whole number."""
    text, rest = pen[0], abs(number)
    end = at + 1 + (number < 0)
    while rest > 9:
        end, rest = end + 1, rest // 10
    if end <= len(text):
        text[at], rest = _MINUS, abs(number)
        for place in range(end - 1, at - 1 + (number < 0), -1):
            text[place], rest = _ZERO + rest % 10, rest // 10
    return end


@inlined
def _emit(theta: Span, weights: Span, lifts: Span, emitted: Span) -> None:
    """The share of the query that each topic would emit. It must favour a term to count for it."""
    total = 0.0
    for term in steps(len(weights), 1):
        total += weights[term]
    for k in steps(len(theta), LANES):
        store(emitted, k, splat(0))
    for term in steps(len(weights), 1):
        lift, whole = row(lifts, term, len(theta)), splat(1e-30)
        for k in steps(len(theta), LANES):
            whole += load(theta, k) * load(lift, k)
        per_lift = weights[term] / (total * lane_sum(whole))
        for k in steps(len(theta), LANES):
            favouring = load(lift, k) * (1 - at_most(load(lift, k), 1))
            store(emitted, k, load(emitted, k) + load(theta, k) * favouring * per_lift)


@kernel
def _write(
    tables: Any,
    postings: Any,
    weights: Any,
    lifts: Any,
    documents: Any,
    scores: Any,
    top: int,
    integers: Any,
    floats: Any,
    text: Any,
) -> int:
    """Returns the length of the JSON, which is whole only if `text` is as long.

    `integers` and `floats` are scratch, and must be zero.
    """
    starts, rows, uses, byline_starts, authors, shares = tables[:6]
    n_words, work_starts, works, phrases, breaks = tables[6:]
    (n_topics, width), n_terms, n_rows = shares.shape, len(postings), len(documents)
    pen = span(text), span(phrases), span(breaks)
    first_author = _N_FIXED + n_topics - 1  # the last row of `shares` is no topic
    first_id = first_author + len(scores)
    ranks, best = part(span(integers), 0, len(scores)), part(span(integers), len(scores), top)
    few = part(span(integers), len(scores) + top, _MOST_TERMS)
    n_best, n_held = largest(span(scores), -inf, best), (top + 1) * n_terms
    for rank in range(n_best):
        ranks[best[rank]] = rank + 1
    n_lanes = lifts.shape[1]
    held, theta = part(span(floats), 0, n_held), part(span(floats), n_held, n_lanes)
    values = part(span(floats), n_held + n_lanes, len(floats) - n_held - n_lanes)
    rows, byline_starts, authors = span(rows), span(byline_starts), span(authors)
    for term in range(n_terms):
        for cell in range(starts[postings[term]], starts[postings[term] + 1]):
            for n in range(byline_starts[rows[cell]], byline_starts[rows[cell] + 1]):
                if ranks[authors[n]]:
                    held[ranks[authors[n]] * n_terms + term] += span(uses)[cell]

    at = _say(pen, 0, _OPEN)
    for rank in range(n_best):
        author = best[rank]
        own = part(span(works), work_starts[author], work_starts[author + 1] - work_starts[author])
        at = _say(pen, _say(pen, _comma(pen, at, rank), _AUTHOR), first_author + author)
        at = _count(pen, _say(pen, at, _SCORE), round(scores[author] * 1e9))
        at = _say(pen, _count(pen, _say(pen, at, _N_DOCUMENTS), len(own)), _DOCUMENTS)

        for n in steps(len(own), 1):
            values[n] = span(documents)[own[n]]
        for k in steps(n_topics, 1):
            theta[k] = 0
        for n in range(largest(part(values, 0, len(own)), -inf, part(few, 0, _MOST_DOCUMENTS))):
            if n == 0 or values[few[n]] > LEAST_MATCH:  # an author has one, even if none matches
                shown = own[few[n]]
                at = _count(pen, _say(pen, _comma(pen, at, n), _ROW), shown)
                at = _say(pen, _say(pen, at, _ID), first_id + shown)
                at = _say(pen, _say(pen, _say(pen, at, _TITLE), first_id + n_rows + shown), _END)
                for k in steps(n_topics, 1):
                    theta[k] += span(shares)[k * width + shown]

        at, emitted = _say(pen, at, _TOPICS), part(values, 0, n_topics - 1)
        _emit(theta, span(weights), span(lifts), values)
        for n in range(largest(emitted, _LEAST_TOPIC_SHARE, part(few, 0, _MOST_TOPICS))):
            at = _say(pen, _comma(pen, at, n), _N_FIXED + few[n])
            at = _say(pen, _count(pen, at, round(emitted[few[n]] * 1e3)), _END_TOPIC)

        for are_tags in range(2):
            at = _say(pen, at, _WORDS + are_tags)
            for term in steps(n_terms, 1):
                is_wanted = (span(postings)[term] >= n_words) == are_tags
                values[term] = held[(rank + 1) * n_terms + term] * is_wanted
            for n in range(largest(part(values, 0, n_terms), 0.0, few)):
                at = _say(pen, _comma(pen, at, n), first_id + 2 * n_rows + span(postings)[few[n]])
        at = _say(pen, at, _END_AUTHOR)
    return int(_say(pen, at, _CLOSE))
