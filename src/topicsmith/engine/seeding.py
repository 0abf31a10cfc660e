"""Seed words, as counts that their topics have before any document is read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from topicsmith.corpus.tokens import Offsets
from topicsmith.deferred import sparse
from topicsmith.engine.encoding import Encoding
from topicsmith.errors import TopicsmithError, did_you_mean, listing
from topicsmith.notes import note
from topicsmith.script.shapes import Shapes


def seed_counts(
    seed_words: Sequence[Sequence[str]], encoding: Encoding, shapes: Shapes, frequency: Offsets
) -> dict[str, Any]:
    """Topic k starts with a third as many tokens of each of its seeds as the whole text has."""
    network = shapes.network
    node, vocabulary = network.topic_node, encoding.words[network.topic_node.name]
    if network.open_node:
        raise TopicsmithError("A model that finds its own number of topics takes no seed words.")
    if len(seed_words) > shapes.components(node):
        raise TopicsmithError(
            f"There are seed words for {len(seed_words)} topics, but the model has only "
            f"{shapes.components(node)}."
        )
    counts = sparse.dok_array(shapes.counts_shape(node), dtype=np.int64)
    for topic, seeds in enumerate(seed_words):
        found = {seed: _numbers(seed, encoding) for seed in seeds}
        unknown = [seed for seed, words in found.items() if not words]
        hint = did_you_mean(unknown[0], vocabulary) if unknown else ""
        if unknown and len(unknown) == len(found):
            raise TopicsmithError(
                f"No seed word of topic {topic} is in the vocabulary: {listing(unknown)}.{hint}"
            )
        if unknown:
            note(f"Seed words that are not in the vocabulary: {listing(unknown)}.{hint}")
        for word in (word for words in found.values() for word in words):
            counts[word, topic] = -(-frequency[word] // 3)
    return {node.name: counts.tocsr()}


def _numbers(seed: str, encoding: Encoding) -> list[int]:
    """The seed itself, or else the known words that it is tokenised into."""
    index = encoding.word_numbers
    words = [seed] if seed in index else encoding.tokenizer(pl.Series([seed])).vocabulary
    return [index[word] for word in words if word in index]
