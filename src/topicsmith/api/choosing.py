"""A model from the name, sizes and priors that a user gives in words, or from the corpus."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from topicsmith.api import models
from topicsmith.api.base import TextModel
from topicsmith.api.catalogue import CATALOGUE
from topicsmith.api.inputs import training_corpus
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.lexicon import require_words
from topicsmith.corpus.series import as_text, is_list
from topicsmith.errors import TopicsmithError, did_you_mean, listing, whole_number
from topicsmith.notes import note

DEFAULT_TOPICS = 20
_SHORT_TEXT = 25  # words in a document, on average
_MIXTURE_PRIOR = 0.1  # learnt priors predict words better, but cluster worse


def auto_model(documents: Any, n_topics: int | str = DEFAULT_TOPICS, **parameters: Any) -> Any:
    """The unfitted model that suits these documents, with a note that says which and why.

    Short texts get one topic each (`MixtureOfUnigrams`), and longer or pooled ones get `LDA`.
    """
    corpus = training_corpus(documents)
    require_words(corpus)
    length = corpus.n_tokens / np.count_nonzero(corpus.tokens.lengths)
    if "pool" not in parameters and _needs_users(corpus):
        parameters["pool"] = "user"
    pool = parameters.get("pool")
    short = length <= _SHORT_TEXT and pool is None
    priors = dict.fromkeys(("alpha", "beta"), _MIXTURE_PRIOR) if short else {}
    name, meaning = ("mixture", "one topic") if short else ("lda", "a mix of topics")
    model = CATALOGUE[name].load_class()(n_topics).set_params(**priors | parameters)
    model.check()
    note(
        f"Picked {name} ({meaning} for each document), "
        f"{f'pooled by {pool}' if pool else 'without pooling'}: "
        f"documents have {length:,.0f} words on average."
    )
    return model


def _needs_users(corpus: Corpus) -> bool:
    """Are most texts one word, so that only their users can show which words go together?"""
    lengths, users = corpus.tokens.lengths, corpus.find_column("user")
    if users is None or is_list(users) or np.median(lengths[lengths > 0]) > 1:
        return False
    named = as_text(users.filter(lengths > 0)).str.strip_chars().replace("", None).drop_nulls()
    return 1 < named.n_unique() < len(named) / 2


def choose_model(
    name: str,
    n_topics: int | None,
    sizes: Mapping[str, int],
    priors: Mapping[str, float],
    **common: Any,
) -> Any:
    """The checked, unfitted model for a shipped name or the path of a script; LDA for "auto"."""
    given: dict[str, Any] = dict(sizes)
    if n_topics is not None:
        given["n_topics"] = whole_number("The number of topics", n_topics, 1)
    name = "lda" if name == "auto" else name
    model: TextModel
    if name.lower() in CATALOGUE:
        entry = CATALOGUE[name.lower()]
        model = entry.load_class()(**entry.parameters)
        if n_topics is not None and "n_topics" not in model.get_params():
            raise TopicsmithError(f"{name} finds its own number of topics, so takes no --topics.")
        model.set_params(**common, **given, **priors)
    elif name.endswith(".nomm") or Path(name).is_file():
        model = own = models.Model(Path(name), given, priors, **common)
        if "n_topics" in own.network.size_names:
            given.setdefault("n_topics", DEFAULT_TOPICS)
    else:
        raise TopicsmithError(
            f"There is no model `{name}`.{did_you_mean(name, CATALOGUE)} "
            f"Choose from {listing(['auto', *CATALOGUE])}, or give a .nomm file."
        )
    model.check()
    return model
