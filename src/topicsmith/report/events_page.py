"""The page of events, with example posts that name nobody."""

import polars as pl

from topicsmith.corpus.corpus import Corpus
from topicsmith.report.events import MOST_EVENTS, events_view, without_names
from topicsmith.report.excerpts import excerpts
from topicsmith.report.page import Page


def events_page(
    events: pl.DataFrame, posts: pl.DataFrame, corpus: Corpus, title: str, with_texts: bool
) -> Page:
    shown = events.head(MOST_EVENTS)
    rows = shown["example_rows"].to_list()
    texts, words = [], []
    if with_texts and corpus.texts is not None:
        texts = [without_names(corpus.texts[row] or "") for own in rows for row in own]
        words = [
            own for own, some in zip(shown["words"].to_list(), rows, strict=True) for _ in some
        ]
    passages = iter(excerpts(texts, words, corpus.tokenizer))
    examples = [[next(passages) for _ in own] if texts else [] for own in rows]
    return Page(title, events_view(shown, posts, examples, len(events)))
