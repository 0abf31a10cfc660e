"""How surprising each word of a document is, given the others, and so how strange the whole is.

Arrays have an entry for each distinct word of each document. A word's `surprise` is minus the log
of its chance of being present, and its `frequency` is how many training documents held it.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.likelihood.scores import Floats
from topicsmith.numerics.declare import kernel
from topicsmith.numerics.lanes import LANES, padded
from topicsmith.numerics.span import row, span
from topicsmith.numerics.steps import steps
from topicsmith.numerics.vector import lane_sum, larger, load, splat

_HALF_TRUSTED = 20  # further documents that a word needs for its context to count by half
_ORDINARY_WORDS = 3
_ROUTINELY_UNKNOWN, _LEAST_LEAN = 0.2, 1e-3  # the first is a share of a document's words


def rarity(frequency: Floats, n_docs: int) -> Floats:
    """The surprise of a word when nothing else is known. It is positive, and most if unknown."""
    return np.asarray(np.log((n_docs + 1) / (frequency + 0.5)))


def unknown_share(frequencies: Floats) -> float:
    """About what share of an ordinary document's words a vocabulary with these frequencies lacks.

    By Zipf's law each doubling of frequency holds as much of the text, so the rarest that was kept
    stands for each that was pruned, and for words never seen. Unpruned, this is Good and Turing's.
    """
    floor = max(frequencies[frequencies > 0].min(), 1)
    lacking = frequencies[frequencies < 2 * floor - 0.5].sum() * (1 + np.log2(floor))
    return float(lacking / (lacking + frequencies.sum()))


def unexplained(
    documents: Offsets,
    repeats: Offsets,
    surprise: Floats,
    frequency: Floats,
    n_docs: int,
    frequencies: Floats,
) -> Floats:
    """Each word's part of a weighted mean of the rarity that the other words leave unexplained.

    What a model says of a rare word is mostly memory of the few documents that held it, which
    would clear those very documents, so it is discounted. A few ordinary words, drawn by the whole
    vocabulary's `frequencies`, join every mean, or the shortest documents would take both extremes.

    Where ordinary documents are full of unknown words, having some says little, and having no
    expected word says much. So the mean is -log(mean of exp(-lean x)) / lean, which goes from the
    plain mean towards the least x as `lean` grows.
    """
    alone, others = rarity(frequency, n_docs), np.maximum(frequency - 1, 0)
    left = alone - np.maximum(alone - surprise, 0) * others / (others + _HALF_TRUSTED)
    square, cube = (
        np.average(rarity(frequencies, n_docs) ** power, weights=frequencies) for power in (2, 3)
    )
    lean = np.clip(unknown_share(frequencies) / _ROUTINELY_UNKNOWN, _LEAST_LEAN, 1)
    # Repeats shift weight among a document's words, but are no further evidence.
    evidence, weights = np.bincount(documents, alone**2), np.sqrt(repeats) * alone**2
    weights /= np.bincount(documents, weights)[documents]
    own, ordinary = np.bincount(documents, weights * np.exp(-lean * left)), _ORDINARY_WORDS * square
    means = (evidence * own + ordinary * np.exp(-lean * cube / square)) / (evidence + ordinary)
    parts = weights * left
    scores = -np.log(means) / lean
    return np.asarray(scores[documents] * parts / np.bincount(documents, parts)[documents])


def idf_weighted(documents: Offsets, surprise: Floats, frequency: Floats, n_docs: int) -> Floats:
    """Each word's part of equation 9.23 of Capdevila (2019), negated so that high is strange."""
    idf = np.log(n_docs / (1 + frequency))
    return np.asarray(surprise * idf / np.bincount(documents)[documents])


def chances_from_topics(
    tokens: Tokens, share_blocks: Iterable[tuple[slice, Floats]], word_topic: Floats, prior: Floats
) -> Floats:
    """For each distinct word, its chance as one more token of the document's other words' topics.

    The shares were inferred from all the tokens, so each word's own use of the topics is taken out,
    and one token spread as `prior` stands in for it.
    """
    tables, found = (_in_whole_vectors(word_topic), _in_whole_vectors(prior[None])), []
    for rows, shares in share_blocks:
        run = tokens.run(rows.start, rows.stop)
        keys, repeats = np.unique(run.keys(), return_counts=True)
        found.append(np.empty(len(keys)))
        _leave_each_out(keys, repeats, run.lengths, _in_whole_vectors(shares), *tables, found[-1])
    return np.concatenate(found)


def _in_whole_vectors(table: Floats) -> NDArray[np.float32]:
    wide = np.zeros((len(table), padded(table.shape[1])), np.float32)
    wide[:, : table.shape[1]] = table
    return wide


@kernel
def _leave_each_out(
    keys: Offsets,
    repeats: Offsets,
    lengths: Offsets,
    shares: Any,
    word_topic: Any,
    prior: Any,
    chances: Floats,
) -> None:
    width = prior.size
    for entry in range(len(keys)):
        document = keys[entry] >> 32
        theta = row(span(shares), document, width)
        phi = row(span(word_topic), keys[entry] & 0xFFFFFFFF, width)
        joint = emitted = total = splat(0)
        for k in steps(width, LANES):
            joint += load(theta, k) * load(phi, k)
        per_chance = repeats[entry] / max(lane_sum(joint), 1e-30)
        for k in steps(width, LANES):
            rest = load(theta, k) * (lengths[document] - load(phi, k) * per_chance)
            rest = larger(rest, splat(0)) + load(span(prior), k)
            emitted += rest * load(phi, k)
            total += rest
        chances[entry] = lane_sum(emitted) / lane_sum(total)
