"""Choosing the number of topics by held-out likelihood."""

from functools import partial

import polars as pl

from topicsmith.api import trials
from topicsmith.api.base import TextModel, seed_from
from topicsmith.api.catalogue import CATALOGUE
from topicsmith.comparison.paired import Scored, difference
from topicsmith.comparison.search import search
from topicsmith.comparison.split import split
from topicsmith.corpus.corpus import Corpus
from topicsmith.errors import TopicsmithError
from topicsmith.notes import note, quiet
from topicsmith.storage.checkpoint import remembered

MOST_TOPICS = 200
_MOST_SCORED = 50_000  # tokens; on long documents, scoring more would take longer than fitting


def choose_topics(model: TextModel, corpus: Corpus, least: int = 1) -> tuple[int, pl.DataFrame]:
    """The number of topics for this model and corpus, and a row for each number tried.

    The model itself is left as it is, and its own `n_topics` is ignored.
    """
    if not trials.has_size(model):
        raise TopicsmithError(f"This {type(model).__name__} has no number of topics to choose.")
    trials.unfitted(model, least + 1)
    model = _counter(model)
    parts = split(corpus, None, seed_from(model.random_state), _MOST_SCORED)
    curve: dict[int, Scored] = {}

    def tried(n_topics: int) -> Scored:
        note(f"Trying {n_topics} topics.")
        with quiet():
            return trials.scored(trials.unfitted(model, n_topics).fit(parts.training), parts)

    def gain_of(n_topics: int) -> float:
        restore = partial(Scored.restored, n_documents=len(parts.held_out))
        found = remembered("trial", partial(tried, n_topics), restore, Scored.state)
        if not curve:
            with quiet():
                curve[1] = trials.baseline(found.outcome, model, parts)
        curve[n_topics] = found
        return difference(found, curve[1], parts.family).mean

    most = max(least + 1, min(MOST_TOPICS, len(parts.training) // 2, parts.training.shape[1]))
    with model._job(documents=corpus, n_topics=("auto", least)):
        chosen = search(gain_of, least, most)
    gain = difference(curve[chosen], curve[1], parts.family)
    if gain.mean <= 2 * gain.std_error:
        note("No number of topics predicts these documents clearly better than one does.")
        chosen = least
    elif chosen == most:
        note(f"{most} topics is the most that is tried. More may predict better still.")
    rows = [
        (n, found.mean, *difference(found, curve[chosen], parts.family)[:2], n == chosen)
        for n, found in sorted(curve.items())
    ]
    columns = ["n_topics", "log_likelihood", "difference", "std_error", "chosen"]
    return chosen, pl.DataFrame(rows, columns, orient="row")


def _counter(model: TextModel) -> TextModel:
    """LDA counts for a mixture, which would spend a topic on each common blend of themes.

    Where documents do have one topic each, LDA learns so, and the two counts agree.
    """
    if not isinstance(model, CATALOGUE["mixture"].load_class()):
        return model
    note("Counting the topics with LDA, as a mixture would count blends of them too.")
    lda: TextModel = CATALOGUE["lda"].load_class()()
    shared = lda.get_params().keys() - {"alpha", "beta"}
    return lda.set_params(**{k: value for k, value in model.get_params().items() if k in shared})
