"""Which short texts to join into longer ones (Mehrotra et al. 2013; Capdevila 2019, 4.1.4)."""

from __future__ import annotations

import numpy as np

from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.series import as_entries, as_text, is_list
from topicsmith.corpus.stored import mapped
from topicsmith.corpus.tokens import Tokens, offsets
from topicsmith.corpus.word_counts import WordCounts
from topicsmith.deferred import pl
from topicsmith.errors import DataError
from topicsmith.notes import note

_HASHTAG = r"(?:^|[^\w&/])(#\w*[^\W\d]\w*)"  # not a link's fragment, an entity or a rank
_KEYWORD_COVERAGE = 0.9


def pools(corpus: Corpus, by: str) -> Tokens:
    """Each pool's documents. One joins every pool that it matches, or else stands alone."""
    keys, wanted = _keys(corpus, by)
    members = keys.counts()[np.flatnonzero(corpus.tokens.lengths)].tocsc()
    if members.nnz == 0:
        raise DataError(f"There is nothing to pool by: no document with words has {wanted}.")
    sizes = np.diff(members.indptr)
    if sizes.max() == 1:
        raise DataError(f"There is nothing to pool by: no two documents share {wanted}.")
    if np.count_nonzero(sizes) == 1 and sizes.max() == members.shape[0]:
        raise DataError(f"Pooling would make one document, since all of them share {wanted}.")
    pooled = np.flatnonzero(corpus.tokens.lengths)[members.indices]
    alone = np.flatnonzero((keys.lengths == 0) & (corpus.tokens.lengths > 0))
    note(
        f"Pooled {members.shape[0] - len(alone):,} documents by {by} into "
        f"{np.count_nonzero(sizes):,}" + (f"; {len(alone):,} stand alone." if len(alone) else ".")
    )
    lengths = np.concatenate([sizes[sizes > 0], np.ones(len(alone), dtype=np.int64)])
    return Tokens(np.concatenate([pooled, alone]).astype(np.int32), offsets(lengths))


def joined(tokens: Tokens, members: Tokens) -> Tokens:
    """The tokens of each pool's documents, end to end."""
    taken = tokens.take(members.ids)
    return Tokens(taken.ids, taken.starts[members.starts], tokens.vocabulary)


def _keys(corpus: Corpus, by: str) -> tuple[Tokens, str]:
    """What each document matches, and a phrase for one such thing."""
    if (column := corpus.find_column(by)) is None and by == "hashtag":
        return _hashtags(corpus), "a hashtag"
    if column is None and by == "keyword":
        return _keywords(corpus.tokens), "a keyword"
    if column is None:
        raise DataError(f"Cannot pool by `{by}`: {corpus.lacks(by)} Or pool by hashtag or keyword.")
    if is_list(column) or by in ("authors", "tags"):
        lists = as_entries(column.alias(by))
    else:
        lists = as_text(column).str.strip_chars().reshape((-1, 1)).arr.to_list()
    return Tokens.from_lists(lists), f"a value of `{by}`"


def _hashtags(corpus: Corpus) -> Tokens:
    if corpus.raw is None:
        return corpus.unpruned.keep(corpus.unpruned.vocabulary.str.starts_with("#").to_numpy())
    found = mapped(corpus.raw, lambda t: as_text(t).str.to_lowercase().str.extract_all(_HASHTAG))
    return Tokens.from_lists(found.list.eval(pl.element().str.extract(_HASHTAG)))


def _keywords(tokens: Tokens) -> Tokens:
    """Only the words best by TF-IDF: as few as leave nine documents in ten with one of them."""
    starts = tokens.starts[:-1][tokens.lengths > 0]
    order = np.argsort(-WordCounts.of(tokens).tfidf(), kind="stable")
    ranks = np.argsort(order)
    best = np.minimum.reduceat(ranks[tokens.ids], starts)
    return tokens.keep(ranks <= np.quantile(best, _KEYWORD_COVERAGE))
