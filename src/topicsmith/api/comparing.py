"""`topicsmith.compare`."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import cache
from numbers import Real
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import polars as pl

from topicsmith.api import trials
from topicsmith.api.base import TextModel, seed_from
from topicsmith.api.choosing import choose_model
from topicsmith.api.elsewhere import cluster_of
from topicsmith.api.inputs import as_list, new_corpus, training_corpus
from topicsmith.api.models import Model
from topicsmith.api.scoring import Scoring
from topicsmith.comparison.paired import Scored, difference
from topicsmith.comparison.split import Split, given_split, split
from topicsmith.corpus.corpus import Corpus
from topicsmith.errors import CheckpointError, TopicsmithError, whole_number
from topicsmith.likelihood.scores import UNRELIABLE, Outcome
from topicsmith.notes import note
from topicsmith.storage.checkpoint import job, remembered

if TYPE_CHECKING:
    from topicsmith.cluster.tasks import Cluster

Candidate = tuple[str, int | None, TextModel]

BASELINE = "unigram"
SIZES = (10, 20, 50)

_COLUMNS = {
    "outcome": pl.String,
    "rank": pl.Int64,
    "model": pl.String,
    "n_topics": pl.Int64,
    "log_likelihood": pl.Float64,
    "difference": pl.Float64,
    "std_error": pl.Float64,
    "monte_carlo_error": pl.Float64,
    "perplexity": pl.Float64,
    "coherence": pl.Float64,
    "fit_seconds": pl.Float64,
    "method": pl.String,
    "note": pl.String,
}


@dataclass(eq=False)
class _Entry:
    row: dict[str, Any]
    scored: Scored | None
    remarks: list[str] = field(default_factory=list)


def compare(
    documents: Any,
    models: Any = ("lda", "pfa"),
    n_topics: int | Iterable[int] | None = None,
    *,
    held_out: Any = None,
    random_state: int | None = 0,
    n_jobs: int | None = -1,
    client: Any = None,
) -> pl.DataFrame:
    """Fit models to some documents, and rank them by the likelihood that they give to the rest.

    A row's `outcome` says what its likelihood is the probability of. Ranks and differences are
    within one outcome, and each outcome has a row for the unigram baseline.

    Parameters
    ----------
    models
        Names from `topicsmith models`, `.nomm` paths and estimators; or a dict of those, by the
        label to show. Estimators are copied, and keep their own seeds and threads.
    n_topics : int, list of int, or None
        The sizes to try, for models that have one. None is 10, 20 and 50 for a model given by
        name, and an estimator's own.
    held_out : float, documents, or None
        The share of documents to score, or other documents. None is a fifth, up to 2,000.
    client : dask.distributed.Client, an address, "local" or None
        Its workers try the models side by side, with the same results.
    """
    seed = seed_from(random_state)
    candidates = _candidates(models, _sizes(n_topics), random_state=seed, n_jobs=n_jobs)
    trials.refuse_unlike_pairs(model for *_, model in candidates)
    corpus = training_corpus(documents)
    parts = _split(corpus, held_out, seed)
    asked = [(label, n, model._identity()) for label, n, model in candidates]
    with (
        cluster_of(client, n_jobs) as cluster,
        job(
            lambda: {
                "model": asked,
                "documents": corpus,
                "held_out": parts.held_out,
                "random_state": seed,
            }
        ),
    ):
        tables = _try_all(candidates, corpus, parts, cluster)
    unscored = tables.pop(None, [])
    if not tables and not any("fit_seconds" in entry.row for entry in unscored):
        raise TopicsmithError(unscored[0].remarks[0])
    ranked = [e for kind in Outcome if kind in tables for e in _ranked(tables[kind], parts)]
    rows = [entry.row | {"note": " ".join(entry.remarks) or None} for entry in ranked + unscored]
    return pl.DataFrame(rows, _COLUMNS)


def _sizes(n_topics: Any) -> list[int] | None:
    if n_topics is None:
        return None
    sizes = [whole_number("n_topics (--topics)", n, 1) for n in as_list(n_topics)]
    if not sizes:
        raise TopicsmithError("Give at least one number of topics.")
    return list(dict.fromkeys(sizes))


def _candidates(models: Any, sizes: list[int] | None, **common: Any) -> list[Candidate]:
    """(label, size, checked model), so that a mistake is found before anything is fitted."""
    if not isinstance(models, Mapping):
        models = _labelled(as_list(models))
    if not models:
        raise TopicsmithError("Give at least one model to compare.")
    candidates = []
    for label, model in models.items():
        tried: Iterable[int | None] = sizes or [None]
        if isinstance(model, str | os.PathLike):
            model, tried = choose_model(str(model), None, {}, {}, **common), sizes or SIZES
        elif not isinstance(model, TextModel):
            raise TopicsmithError(f'A model is a name like "lda" or an estimator, not {model!r}.')
        tried = tried if trials.has_size(model) else [None]
        candidates += [(str(label), n, trials.unfitted(model, n)) for n in tried]
    return candidates


def _labelled(models: Iterable[Any]) -> dict[str, Any]:
    labelled: dict[str, Any] = {}
    for model in models:
        label = str(model)
        if label in labelled and isinstance(model, TextModel):  # long scripts are shown cut short
            label += f" #{len(labelled) + 1}"
        labelled[label] = model
    return labelled


def _split(corpus: Corpus, held_out: Any, seed: int) -> Split:
    if held_out is None:
        return split(corpus, None, seed)
    if not isinstance(held_out, Real):
        return given_split(corpus, new_corpus(held_out, corpus.tokenizer, corpus.vocabulary))
    if not 0 < float(held_out) < 1:
        raise TopicsmithError(f"held_out (--held-out) is a share between 0 and 1, not {held_out}.")
    return split(corpus, float(held_out), seed)


def _try_all(
    candidates: list[Candidate], corpus: Corpus, parts: Split, cluster: "Cluster | None"
) -> dict[Outcome | None, list[_Entry]]:
    def state(entries: list[_Entry]) -> list[Any]:
        return [[e.row, e.scored and e.scored.state(), e.remarks] for e in entries]

    def restore(saved: list[Any]) -> list[_Entry]:
        n_docs = len(parts.held_out)
        return [
            _Entry(dict(row), scored and Scored.restored(scored, n_docs), [*map(str, remarks)])
            for row, scored, remarks in saved
        ]

    tables: dict[Outcome | None, list[_Entry]] = {}
    with_bags = any(trials.scores_only_bags(model) for *_, model in candidates)

    @cache
    def elsewhere(cluster: "Cluster") -> Iterator[list[_Entry]]:
        """Of those that are left when the first is asked for: a checkpoint may hold the others."""
        from topicsmith.cluster.rows import detached

        n_jobs = cluster.threads_each(len(candidates))
        left = [(label, n, _portable(model, n_jobs)) for label, n, model in candidates]
        halves = Split(detached(parts.training), detached(parts.held_out), parts.family)
        return cluster.map(_try, left, detached(corpus), halves, with_bags)

    def trial() -> list[_Entry]:
        return (
            next(elsewhere(cluster)) if cluster else _try(corpus, parts, with_bags, candidates[0])
        )

    while candidates:  # each fitted model is dropped before the next is made
        entries = remembered("trial", trial, restore, state)
        model = candidates.pop(0)[2]
        for entry in entries:
            kind = entry.scored.outcome if entry.scored else None
            if kind is not None and kind not in tables:
                tables[kind] = [_Entry({"model": BASELINE}, trials.baseline(kind, model, parts))]
            tables.setdefault(kind, []).append(entry)
    return tables


def _portable(model: TextModel, n_jobs: int) -> TextModel:
    """A worker has threads of its own, and may not see a script's file."""
    script = {"script": model.network.source.text + "\n"} if isinstance(model, Model) else {}
    return copy(model).set_params(n_jobs=n_jobs, **script)


def _try(corpus: Corpus, parts: Split, with_bags: bool, candidate: Candidate) -> list[_Entry]:
    """Fit and score a model. If it cannot be, its entry says why, and the others carry on.

    `with_bags` gives a second entry to a model whose likelihood was converted from a bag's.
    """
    (label, asked, model), remarks = candidate, []
    row: dict[str, Any] = {"model": label, "n_topics": asked}
    note(f"Fitting {row['model']}" + (f" with {asked:,} topics." if asked else "."))
    try:
        row["fit_seconds"] = trials.timed_fit(model, parts)
        row |= trials.described(model, corpus)
        if asked and row["n_topics"] < asked:
            remarks.append(f"It uses {row['n_topics']:,} of them.")
        row["n_topics"] = asked or row["n_topics"]
        found = [trials.scored(model, parts)]
        if with_bags and cast(Scoring, model)._outcome is not found[0].outcome:
            found.append(trials.scored(model, parts, as_sequence=False))
    except CheckpointError:
        raise
    except TopicsmithError as error:
        return [_Entry(row, None, [str(error)])]
    if given := cast(Scoring, model)._given:
        remarks.append(f"It is told each document's {' and '.join(given)}.")
    if n_shaky := sum(method.endswith(UNRELIABLE) for method in found[0].scores.methods):
        remarks.append(f"The error bars of {n_shaky:,} document(s) may be too small.")
    return [_Entry(dict(row), scored, remarks) for scored in found]


def _ranked(entries: list[_Entry], parts: Split) -> list[_Entry]:
    scored = {entry: entry.scored for entry in entries if entry.scored is not None}
    ranked = sorted(entries, key=lambda entry: -scored[entry].mean)
    for rank, entry in enumerate(ranked, start=1):
        own = scored[entry]
        gap = difference(own, scored[ranked[0]], parts.family)
        methods = Counter(method.removesuffix(UNRELIABLE) for method in own.scores.methods)
        entry.row |= {
            "outcome": own.outcome.value,
            "rank": rank,
            "log_likelihood": own.mean,
            "difference": gap.mean,
            "std_error": gap.std_error,
            "monte_carlo_error": gap.monte_carlo_error,
            "method": ", ".join(method for method, _ in methods.most_common()),
        }
        if own.outcome is Outcome.SEQUENCE:
            entry.row["perplexity"] = np.exp(-own.scores.values.sum() / parts.held_out.n_tokens)
    return ranked
