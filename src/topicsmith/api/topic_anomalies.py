"""How surprising a document's words are under a topic model."""

import numpy as np

from topicsmith.api.anomalies import FindsAnomalies
from topicsmith.api.topical import TopicModel
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.tokens import Tokens
from topicsmith.engine.expected import USE
from topicsmith.likelihood.scores import Floats
from topicsmith.likelihood.surprise import chances_from_topics
from topicsmith.script.network import Unit

_IMAGINED_DOCUMENTS = 10**6  # of one word each, for topics that were given rather than fitted
_LEAST_CHANCE = 1e-100


class TopicAnomalies(TopicModel, FindsAnomalies):
    def _training_summary(self) -> tuple[int, Floats, float]:
        totals = self._fit.estimates.counts[self._emitter].sum(axis=1, dtype=np.float64)
        overview, text = self._fit.training.overview, self._fit.encoding.network.text_loop
        lengths = overview.expected[USE].sum(axis=1, dtype=np.float64)
        if not (n_docs := overview.n_documents):
            n_docs, totals = _IMAGINED_DOCUMENTS, totals * _IMAGINED_DOCUMENTS / totals.sum()
        elif text.unit is Unit.PAIRS:  # which count a token once for each of its partners
            totals *= overview.weights @ _paired_lengths(lengths, text.reach) / totals.sum()
        else:  # pooling counts a token once for each of its pools
            totals *= overview.weights @ lengths / totals.sum()
        # A topic model keeps only a word's tokens; take those to have fallen at random.
        return n_docs, -n_docs * np.expm1(-totals / n_docs), totals.sum() / n_docs

    def _log_chances(self, corpus: Corpus, known: Tokens, mean_length: float) -> Floats:
        sizes = self.topics(1)["size"].to_numpy()
        chances = chances_from_topics(known, self._share_blocks(corpus), self.topic_word_.T, sizes)
        # In a document of the usual length, so that its own length plays no part.
        rates = np.maximum(chances * mean_length, _LEAST_CHANCE)
        return np.asarray(np.log(-np.expm1(-rates)))


def _paired_lengths(n_pairs: Floats, reach: int) -> Floats:
    """The lengths of documents that have this many pairs of tokens at most `reach` apart."""
    all_in_reach = np.where(n_pairs > 0, 0.5 + np.sqrt(0.25 + 2 * n_pairs), 0)
    return np.where(all_in_reach <= reach, all_in_reach, n_pairs / reach + (reach + 1) / 2)
