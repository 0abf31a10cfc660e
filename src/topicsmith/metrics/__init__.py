"""Scores for topics, given as lists of words, and for clusterings, given true labels."""

from topicsmith.metrics.clustering import bcubed, f_measure, inverse_purity, nmi, purity
from topicsmith.metrics.cooccurrence import coherence
from topicsmith.metrics.word_lists import diversity, stability, word_intrusion

__all__ = [
    "bcubed",
    "coherence",
    "diversity",
    "f_measure",
    "inverse_purity",
    "nmi",
    "purity",
    "stability",
    "word_intrusion",
]
