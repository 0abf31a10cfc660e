"""The page of a model's topics."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from topicsmith.api.summarising import Summarising
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.stored import INPUT_ROW
from topicsmith.deferred import pl
from topicsmith.errors import TopicsmithError
from topicsmith.likelihood.scores import Floats
from topicsmith.notes import note, quiet
from topicsmith.report.charts import clipped
from topicsmith.report.excerpts import excerpts
from topicsmith.report.page import Page, View, counted
from topicsmith.report.topics import RELEVANCES, Topic, Topics, topics_view

MOST_DOCUMENTS, MOST_TOPICS = 50_000, 1_000

_N_WORDS, _N_TYPICAL = 15, 5
_MOST_CORRELATED = 5_000  # documents


class Reporting(Summarising):
    """A model with a page. A subclass adds to it in `_describe` and `_views`."""

    _relevances: ClassVar[Sequence[float]] = RELEVANCES[-1:]  # by which it can rank words

    def report(
        self,
        documents: Any = None,
        *,
        title: str = "Topics",
        excerpts: bool = True,
        by: str | None = None,
        period: str | None = None,
        time_zone: str | None = None,
        date_order: str | None = None,
    ) -> Page:
        """A page for exploring the model, to `save` or show in a notebook, with its `figures`.

        Parameters
        ----------
        documents : optional
            For the topics' coherence, typical documents and shares.
        excerpts : bool
            False leaves out every document's text and title.
        by, period, time_zone, date_order
            As in `shares_by`. By default shares are over time, if the documents have times.
        """
        timing = {"period": period, "time_zone": time_zone, "date_order": date_order}
        of_topics = topics_view(_gather_topics(self, documents, excerpts, by, **timing))
        return Page(title, *self._views(of_topics, excerpts))

    def _describe(self, shown: Topics) -> None:
        """Add what only this kind of model knows of its topics."""

    def _views(self, of_topics: View, with_texts: bool) -> list[View]:
        return [of_topics]


def _gather_topics(
    model: Reporting, documents: Any, with_excerpts: bool, by: str | None, **timing: Any
) -> Topics:
    """`timing` is the further arguments of `shares_by`."""
    n_topics, topics = model._count_topics(), _largest_topics(model)
    numbers = [topic.number for topic in topics]
    facts = [type(model).__name__, counted(n_topics, "topic")]
    shown = Topics(topics, [*facts, counted(len(model.vocabulary_), "word")], [])
    if len(topics) < n_topics:
        shown.remarks.append(f"These are the largest {len(topics):,} of {n_topics:,} topics.")
    model._describe(shown)
    if documents is None:
        if by or any(timing.values()):
            raise TopicsmithError("Shares by a column or over time need the documents.")
        return shown

    corpus, rows = _sample(model._new_corpus(documents), shown)
    _add_shares(model, corpus, shown, by, timing)
    with quiet():
        coherence = model.coherence(corpus)["coherence"]
        if with_excerpts:
            _add_documents(model, corpus, rows, topics)
    for topic in topics:
        topic.coherence = coherence[topic.number]
    if shown.likeness is None:
        some = corpus[:: len(corpus) // _MOST_CORRELATED + 1]
        shown.likeness = _correlations(model.transform(some)[:, numbers])
    return shown


def _largest_topics(model: Reporting) -> list[Topic]:
    tables = [model.topics(_N_WORDS, relevance=relevance) for relevance in model._relevances]
    rankings, names = [table["words"].to_list() for table in tables], model.topic_names_
    largest = tables[-1].sort(-pl.col("size"), "topic").head(MOST_TOPICS)
    return [
        Topic(number, names[number], size, [words[number] for words in rankings])
        for number, size in largest.select("topic", "size").rows()
    ]


def _sample(corpus: Corpus, shown: Topics) -> tuple[Corpus, list[int]]:
    """The documents to use, and their rows."""
    shown.facts.insert(2, counted(len(corpus), "document"))
    numbers = np.asarray(corpus.columns.get(INPUT_ROW, np.arange(len(corpus))))
    if len(corpus) <= MOST_DOCUMENTS:
        return corpus, numbers.tolist()
    shown.remarks.append(
        f"Coherence, typical documents and shares come from a random sample of {MOST_DOCUMENTS:,} "
        f"of the {len(corpus):,} documents."
    )
    rows = np.sort(np.random.default_rng(0).choice(len(corpus), MOST_DOCUMENTS, replace=False))
    return corpus[rows], numbers[rows].tolist()


def _add_shares(
    model: Reporting, corpus: Corpus, shown: Topics, by: str | None, timing: dict[str, Any]
) -> None:
    asked = bool(by) or any(timing.values())
    if not asked and "time" not in corpus.columns:
        return
    try:
        shown.shares = model.shares_by(corpus, by or "time", **timing)
    except TopicsmithError as error:
        if asked:
            raise
        note(f"The page has no shares over time. {error}")
    else:
        shown.grouped_by = "over time" if "period" in shown.shares.columns else f"by {by}"


def _add_documents(model: Reporting, corpus: Corpus, rows: list[int], topics: list[Topic]) -> None:
    by_number = {topic.number: topic for topic in topics}
    table = model.typical_documents(corpus, _N_TYPICAL).filter(pl.col("topic").is_in(by_number))
    # The words at relevances from 0.6 up: lower ones are too rare to say much.
    words = [{w for own in by_number[n].rankings[-3:] for w in own} for n in table["topic"]]
    passages = excerpts(table["text"].to_list(), words, corpus.tokenizer)
    for found, passage in zip(table.to_dicts(), passages, strict=True):
        by_number[found["topic"]].documents.append(
            {
                "row": rows[found["row"]],
                "share": round(found["share"], 2),
                "title": clipped(str(found.get("title") or ""), 160),
                "excerpt": passage,
            }
        )


def _correlations(shares: Floats) -> Floats:
    centred = shares - shares.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0).clip(1e-12)
    return np.asarray(centred.T @ centred)
