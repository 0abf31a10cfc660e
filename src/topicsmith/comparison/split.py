"""Documents to train on, and others to hold out."""

from dataclasses import dataclass, replace

import numpy as np

from topicsmith.aside import aside
from topicsmith.comparison.copies import families
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.lexicon import require_words
from topicsmith.corpus.tokens import Offsets, numbering
from topicsmith.errors import DataError
from topicsmith.likelihood.scores import document_keys
from topicsmith.notes import note

SHARE = 0.2
MOST_HELD_OUT = 2_000  # unless a share is asked for
_ENOUGH = 100  # documents that are held out however long they are
_LARGEST_FAMILY = 0.1  # of the corpus; holding out a larger one would remove a whole theme
_HIGHEST_FLOOR = 5
_FLATTERS = "That flatters larger models."


@dataclass(frozen=True, eq=False)
class Split:
    """Both parts have the training part's vocabulary, and each held-out document has a word."""

    training: Corpus
    held_out: Corpus
    family: Offsets  # of each held-out document: copies are not independent evidence


def split(corpus: Corpus, share: float | None, seed: int, most_tokens: float = np.inf) -> Split:
    """Hold out a random share, keeping a document and its copies on the same side.

    Without a `share`, long documents are held out only up to about `most_tokens`.
    """
    require_words(corpus)
    if "id" not in corpus.columns:  # links name documents by row, which splitting would change
        corpus = corpus.with_columns({"id": np.arange(len(corpus))})
    rows = np.flatnonzero(corpus.tokens.lengths)
    family = _splittable(aside(corpus.n_tokens, families, corpus.unpruned.take(rows)))
    sizes = np.bincount(family)
    order = np.random.default_rng(seed).permutation(len(sizes))
    affordable = max(most_tokens * len(rows) / corpus.n_tokens, _ENOUGH)
    wanted = share * len(rows) if share else min(SHARE * len(rows), MOST_HELD_OUT, affordable)
    n_families = min(int(np.searchsorted(np.cumsum(sizes[order]), wanted)) + 1, len(sizes) - 1)
    held = np.isin(family, order[:n_families])
    training = _pruned_again(corpus[np.delete(np.arange(len(corpus)), rows[held])], corpus)
    return _matched(training, corpus[rows[held]], family[held])


def given_split(training: Corpus, held_out: Corpus) -> Split:
    """The user's own split. Words that the training part lacks are dropped."""
    require_words(training)
    seen = training.unpruned.word_counts(len(training.kept)) > 0
    training = replace(training, kept=training.kept & seen)
    own, others = training.unpruned, held_out.unpruned
    index = numbering(own.vocabulary)
    alike = others.renumber(others.lookup(index, unknown=len(index)))
    copied = np.isin(document_keys(alike, 0), document_keys(own, 0)) & (others.lengths > 0)
    if copied.any():
        note(f"{copied.sum():,} held-out document(s) copy a training document. {_FLATTERS}")
    return _matched(training, held_out, families(others))


def _splittable(family: Offsets) -> Offsets:
    """The families, numbered from 0, once those too large to keep together are broken up."""
    sizes = np.bincount(family)
    too_large = sizes[family] > max(_LARGEST_FAMILY * len(family), 2)
    if too_large.any():
        note(
            f"{too_large.sum():,} documents are copies of a few texts, and fall on both sides of "
            f"the split. {_FLATTERS}"
        )
    if n_copies := int((sizes[np.unique(family[~too_large])] - 1).sum()):
        note(f"{n_copies:,} document(s) copy another, and stay on its side of the split.")
    alone = len(sizes) + np.arange(len(family))
    return np.unique(np.where(too_large, alone, family), return_inverse=True)[1]


def _pruned_again(training: Corpus, whole: Corpus) -> Corpus:
    """Without the words that only held-out documents had saved from pruning."""
    in_whole, in_training = whole.unpruned.frequencies()[1], training.unpruned.frequencies()[1]
    floor = 1 if whole.kept.all() else np.clip(in_whole[whole.kept].min(), 1, _HIGHEST_FLOOR)
    return replace(training, kept=whole.kept & (in_training >= floor))


def _matched(training: Corpus, held_out: Corpus, family: Offsets) -> Split:
    index = numbering(training.vocabulary)
    tokens = held_out.unpruned
    known = tokens.renumber(tokens.lookup(index), training.tokens.vocabulary)
    usable = known.lengths > 0
    if len(np.unique(family[usable])) < 2:
        raise DataError(
            "There is too little to compare on: at least two different held-out documents must "
            "have words that the training documents have."
        )
    every_word = np.ones(len(index), dtype=np.bool_)
    matched = Corpus(known, every_word, training.tokenizer, None, held_out.columns)[usable]
    note(
        f"Training on {len(training):,} documents, with {len(index):,} words. Scoring "
        f"{len(matched):,} others, without the {1 - len(known.ids) / len(tokens.ids):.0%} of their "
        "tokens that are of other words."
    )
    return Split(training, matched, np.unique(family[usable], return_inverse=True)[1])
