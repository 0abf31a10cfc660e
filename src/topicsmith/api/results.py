"""A fit's results as tables."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.tokens import blocks
from topicsmith.engine.estimates import normalised
from topicsmith.engine.fitted import Fitted
from topicsmith.engine.inference import USE
from topicsmith.errors import TopicsmithError
from topicsmith.script.network import Family

_CELLS_PER_BLOCK = 2**20


def topic_table(fitted: Fitted, n_words: int) -> pl.DataFrame:
    emitter = fitted.encoding.network.topic_node
    vocabulary, topics = fitted.encoding.words[emitter.name], fitted.fold_in.topics
    # The prior is the same for all of a topic's words, so counts rank them as probabilities do.
    by_topic = fitted.estimates.counts[emitter.name].tocsc()
    words = []
    for topic in topics:
        cells = slice(by_topic.indptr[topic], by_topic.indptr[topic + 1])
        best = np.argsort(-by_topic.data[cells], kind="stable")[:n_words]
        words.append([vocabulary[word] for word in by_topic.indices[cells][best]])
    sizes = fitted.estimates.totals(emitter)[topics]
    return pl.DataFrame(
        {
            "topic": np.arange(len(topics)),
            "size": sizes / sizes.sum(),
            "words": pl.Series(words, dtype=pl.List(pl.String)),
        }
    )


def label_table(fitted: Fitted, corpus: Corpus, n_jobs: int | None) -> pl.DataFrame:
    documents, fold_in = fitted.encoding.encode(corpus), fitted.fold_in
    use = fold_in.expected(documents, n_jobs)[USE]
    topic, probability = np.zeros(len(corpus), dtype=np.int64), np.zeros(len(corpus))
    for first, last in blocks(np.arange(len(corpus) + 1) * use.shape[1], _CELLS_PER_BLOCK):
        shares = fold_in.shares(use[first:last])
        topic[first:last], probability[first:last] = shares.argmax(axis=1), shares.max(axis=1)
    table = {
        "row": np.arange(len(corpus)),
        **({"id": corpus.columns["id"]} if "id" in corpus.columns else {}),
        "topic": topic,
        "probability": probability,
        "n_tokens": corpus.unpruned.lengths,
        "n_unknown": documents.n_unknown,
    }
    has_known_word = pl.col("n_tokens") > pl.col("n_unknown")
    return pl.DataFrame(table).with_columns(
        pl.when(has_known_word).then(pl.col("topic", "probability"))
    )


def predictions(fitted: Fitted, corpus: Corpus, n_jobs: int | None) -> NDArray[Any]:
    network, fold_in = fitted.encoding.network, fitted.fold_in
    response = next((r for r in network.responses if r.family is not Family.LINKS), None)
    if response is None:
        raise TopicsmithError("This model predicts nothing. For topics, use label or transform.")
    node = network.origin(response.variable)[1].node
    expected = fold_in.expected(fitted.encoding.encode(corpus), n_jobs)
    # The regression was fitted to unsmoothed means; the prior only stands in for an empty text.
    counts = fold_in.local_counts(node, expected)[:, 0]
    means = normalised(counts + 1e-6 * fold_in.local_means(node, expected))
    found = fitted.estimates.fitted[response.node]
    scores = means @ found["slopes"].T
    return np.asarray(found["classes"][scores.argmax(axis=1)] if "classes" in found else scores)
