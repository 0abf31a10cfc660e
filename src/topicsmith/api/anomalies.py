"""The strangest documents under any fitted model, and the words that make them so."""

import numpy as np
import polars as pl
from scipy.special import log_expit

from topicsmith.api.binary import BagModel, WordPrediction
from topicsmith.api.scoring import Scoring
from topicsmith.api.topical import TopicModel
from topicsmith.binary.presence import presence
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.tokens import Offsets, Tokens, blocks
from topicsmith.engine.inference import USE
from topicsmith.engine.workers import map_stretches
from topicsmith.errors import TopicsmithError, did_you_mean, listing, whole_number
from topicsmith.likelihood.scores import Floats
from topicsmith.likelihood.surprise import chances_from_topics, idf_weighted, rarity, unexplained
from topicsmith.script.network import Unit

METHODS = ("auto", "likelihood", "idf")

_IMAGINED_DOCUMENTS = 10**6  # of one word each, for topics that were given rather than fitted
_WORDS_PER_BLOCK = 2**11  # few, as a model may have to sample for each
_LEAST_CHANCE = 1e-100


def anomaly_table(model: Scoring, corpus: Corpus, method: str, n_words: int) -> pl.DataFrame:
    if method not in METHODS:
        hint = did_you_mean(str(method), METHODS)
        raise TopicsmithError(f"method is one of {listing(METHODS)}; not {method!r}.{hint}")
    n_words = whole_number("n_words (--top)", n_words, 1)
    tokens, numbers = corpus.unpruned, model._numbers(corpus)
    known = tokens.renumber(numbers, pl.Series(model.vocabulary_, dtype=pl.String))
    # A word that was pruned for being everywhere is unknown to the model, but no surprise.
    common = tokens.vocabulary.is_in(model.tokenizer_.too_common).to_numpy()
    tokens, numbers = tokens.keep(~common), numbers[~common]
    keys, repeats = np.unique(tokens.keys(), return_counts=True)
    documents, words = np.divmod(keys, 2**32)

    n_docs, training_frequency, mean_length = _training_summary(model)
    frequency = np.append(training_frequency, 0)[numbers[words]]
    surprise = rarity(frequency, n_docs)
    entries = np.flatnonzero(numbers[words] >= 0)
    entries = entries[np.argsort(documents[entries] << 32 | numbers[words[entries]])]
    if (log_chances := _log_chances(model, corpus, known, mean_length)) is not None:
        surprise[entries] = -log_chances

    if method == "likelihood":
        parts, scores = surprise, -model.score_samples(corpus)
    else:
        parts = (
            idf_weighted(documents, surprise, frequency, n_docs)
            if method == "idf"
            else unexplained(documents, repeats, surprise, frequency, n_docs, training_frequency)
        )
        scores = np.bincount(documents, parts, len(corpus)).astype(np.float64)
    table = {
        "row": np.arange(len(corpus)),
        **({"id": corpus.columns["id"]} if "id" in corpus.columns else {}),
        "anomaly_score": scores,
        "words": _largest(tokens, documents, words, parts, n_words),
        "n_tokens": corpus.unpruned.lengths,
        "n_unknown": corpus.unpruned.lengths - known.lengths,
    }
    return pl.DataFrame(table)


def _training_summary(model: Scoring) -> tuple[int, Floats, float]:
    """The number of training documents, how many held each word, and their mean length."""
    if isinstance(model, BagModel):
        n_docs, frequency = model._lexicon.n_documents, model._lexicon.document_frequency
        return n_docs, frequency.astype(np.float64), frequency.sum() / n_docs
    assert isinstance(model, TopicModel)
    totals = model._fit.estimates.counts[model._emitter].sum(axis=1, dtype=np.float64)
    overview, text = model._fit.training.overview, model._fit.encoding.network.text_loop
    lengths = overview.expected[USE].sum(axis=1, dtype=np.float64)
    if not (n_docs := overview.n_documents):
        n_docs, totals = _IMAGINED_DOCUMENTS, totals * _IMAGINED_DOCUMENTS / totals.sum()
    elif text.unit is Unit.PAIRS:  # which count a token once for each of its partners
        totals *= overview.weights @ _paired_lengths(lengths, text.reach) / totals.sum()
    else:  # pooling counts a token once for each of its pools
        totals *= overview.weights @ lengths / totals.sum()
    # A topic model keeps only a word's tokens; take those to have fallen at random.
    return n_docs, -n_docs * np.expm1(-totals / n_docs), totals.sum() / n_docs


def _paired_lengths(n_pairs: Floats, reach: int) -> Floats:
    """The lengths of documents that have this many pairs of tokens at most `reach` apart."""
    all_in_reach = np.where(n_pairs > 0, 0.5 + np.sqrt(0.25 + 2 * n_pairs), 0)
    return np.where(all_in_reach <= reach, all_in_reach, n_pairs / reach + (reach + 1) / 2)


def _log_chances(
    model: Scoring, corpus: Corpus, known: Tokens, mean_length: float
) -> Floats | None:
    """For each distinct known word, in ascending order: log p(present | the other words)."""
    if isinstance(model, WordPrediction):
        present = presence(known)

        def predict(first: int, last: int) -> Floats:
            block = present.run(first, last)
            return np.asarray(log_expit(model._log_odds(block, block)))

        stretches = list(blocks(present.starts, _WORDS_PER_BLOCK))
        return np.concatenate(map_stretches(predict, stretches, model.n_jobs, "Predicting"))
    if isinstance(model, TopicModel):
        word_topic = np.ascontiguousarray(model.topic_word_.T)
        sizes = model.topics(1)["size"].to_numpy()
        chances = [
            chances_from_topics(known.run(rows.start, rows.stop), shares, word_topic, sizes)
            for rows, shares in model._share_blocks(corpus)
        ]
        # In a document of the usual length, so that its own length plays no part.
        rates = np.maximum(np.concatenate(chances) * mean_length, _LEAST_CHANCE)
        return np.asarray(np.log(-np.expm1(-rates)))
    if isinstance(model, BagModel) and hasattr(model, "_log_word_chances"):
        return model._by_block(model._log_word_chances, known, "Predicting")
    return None


def _largest(
    tokens: Tokens, documents: Offsets, words: Offsets, parts: Floats, n_words: int
) -> pl.Series:
    """For each document, a list of the words with the largest parts."""
    order = np.lexsort((-parts, documents))
    places = np.arange(len(order)) - np.searchsorted(documents, documents)
    shown = order[places < n_words]
    named = pl.DataFrame({"row": documents[shown], "words": tokens.vocabulary.gather(words[shown])})
    lists = named.group_by("row", maintain_order=True).agg("words")
    rows = pl.DataFrame({"row": np.arange(len(tokens))})
    return rows.join(lists, "row", "left", maintain_order="left")["words"].fill_null([])
