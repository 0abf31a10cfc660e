"""The results of a fit, as users see them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.tokens import offsets
from topicsmith.deferred import pl
from topicsmith.engine.encoding import Encoding
from topicsmith.engine.estimates import Estimates, normalised
from topicsmith.engine.fitted import Fitted
from topicsmith.engine.priors import Floats
from topicsmith.errors import TopicsmithError
from topicsmith.script.network import TEXT, Family


def named_priors(estimates: Estimates) -> dict[str, Floats]:
    priors = {}
    for node in estimates.shapes.network.nodes.values():
        if node.concentration:
            priors[node.concentration] = estimates.priors[node.concentration][0, 0]
        if not node.prior:
            continue
        rows = estimates.priors[node.prior]
        rows = rows[:, 0] if node.emits else rows
        priors[node.prior] = rows[0].copy() if node.group_axis is None else rows.copy()
    return priors


def named_entries(encoding: Encoding) -> dict[str, list[str]]:
    loops = (x for x in encoding.network.loops if x.column != TEXT and x.emission.node.counted)
    return {x.column: encoding.words[x.emission.node.name] for x in loops} | encoding.entries


def topic_table(fitted: Fitted, n_words: int, relevance: float = 1.0) -> pl.DataFrame:
    sizes, words = sizes_and_words(fitted, n_words, relevance)
    listed = pl.Series(words, dtype=pl.List(pl.String))
    return pl.DataFrame({"topic": np.arange(len(sizes)), "size": sizes, "words": listed})


def sizes_and_words(
    fitted: Fitted, n_words: int, relevance: float
) -> tuple[Floats, list[list[str]]]:
    emitter = fitted.encoding.network.topic_node
    vocabulary, topics = fitted.encoding.words[emitter.name], fitted.fold_in.topics
    # The prior is the same for all of a topic's words, so counts rank them as probabilities do.
    table = fitted.estimates.counts[emitter.name]
    order = np.argsort(table.indices.astype(np.min_scalar_type(table.shape[1])), kind="stable")
    rows, starts = table.rows, offsets(np.bincount(table.indices, minlength=table.shape[1]))
    # Relevance is r log p(w | k) + (1 - r) log(p(w | k) / p(w)) (Sievert and Shirley 2014).
    discounts = table.sum(axis=1) ** (1 - relevance)
    words = []
    for topic in topics:
        cells = order[starts[topic] : starts[topic + 1]]
        counts, used = table.data[cells], rows[cells]
        scores = counts / discounts[used]
        if len(scores) > n_words:  # sort only those that can be among the best
            leading = scores >= np.partition(scores, -n_words)[-n_words]
            counts, used, scores = counts[leading], used[leading], scores[leading]
        best = np.lexsort((-counts, -scores))[:n_words]
        words.append([vocabulary[word] for word in used[best]])
    sizes = fitted.estimates.totals(emitter)[topics]
    return sizes / sizes.sum(), words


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
