"""Fitting a model to one part of a corpus and scoring it on the other."""

import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from topicsmith import metrics
from topicsmith.api.base import TextModel
from topicsmith.api.binary import BagModel
from topicsmith.api.scoring import Scoring
from topicsmith.api.views import HasTopics
from topicsmith.comparison.baselines import unigram
from topicsmith.comparison.paired import Scored
from topicsmith.comparison.split import Split
from topicsmith.corpus.corpus import Corpus
from topicsmith.engine.units import as_units
from topicsmith.errors import TopicsmithError
from topicsmith.likelihood.scores import Outcome, Scores
from topicsmith.notes import quiet
from topicsmith.numerics.keeping import seconds_preparing
from topicsmith.script.network import Loop, Unit


def has_size(model: Any) -> bool:
    params = model.get_params()  # a user's own script takes its sizes as one mapping
    return "n_topics" in (model.network.size_names if "sizes" in params else params)


def unfitted(model: TextModel, n_topics: int | None = None) -> Any:
    """A checked copy with the same parameters, but for `n_topics` if that is given."""
    params = model.get_params()
    if n_topics is not None and "sizes" in params:
        params["sizes"] = {**(params["sizes"] or {}), "n_topics": n_topics}
    elif n_topics is not None:
        params["n_topics"] = n_topics
    copy = type(model)(**params)
    copy.check()
    return copy


def scores_only_bags(model: TextModel) -> bool:
    """Whether its likelihood is of counts, with no way to condition on a document's length."""
    return isinstance(model, BagModel) and model._outcome is Outcome.BAG


def timed_fit(model: TextModel, parts: Split) -> float:
    """Seconds, without those spent compiling or loading kernels: only a first fit has them."""
    began = time.perf_counter() - seconds_preparing()
    model.fit(parts.training)
    return time.perf_counter() - seconds_preparing() - began


def scored(model: TextModel, parts: Split, as_sequence: bool = True) -> Scored:
    """The held-out likelihood of a fitted model; by default of the sequence, if that can be had."""
    if not isinstance(model, Scoring):
        raise TopicsmithError(f"A {type(model).__name__} gives documents no likelihood.")
    found = model._held_out(parts.held_out, as_sequence=as_sequence)
    if len(found.known.ids) < parts.held_out.n_tokens:
        raise TopicsmithError("It models only some of the words, so its likelihood is of less.")
    if n_impossible := int((~np.isfinite(found.scores.values)).sum()):
        raise TopicsmithError(f"It gives {n_impossible:,} held-out document(s) no probability.")
    # A model of bags is exact but for its normaliser.
    return Scored(found.outcome, found.scores, errs_alike=isinstance(model, BagModel))


def _pairing(model: Any) -> Loop | None:
    """The loop over the text, if the model is a script of pairs."""
    loop = model._specification(None)[0].text_loop if hasattr(model, "_specification") else None
    return loop if loop and loop.unit is Unit.PAIRS else None


def refuse_unlike_pairs(models: Iterable[TextModel]) -> None:
    reaches = sorted({loop.reach for loop in map(_pairing, models) if loop})
    if len(reaches) > 1:
        raise TopicsmithError(
            f"Pairs of tokens up to {reaches[0]} and up to {reaches[-1]} apart are different "
            "things, so their likelihoods cannot be compared. Give the scripts' `pairs` one reach."
        )


def baseline(outcome: Outcome, model: TextModel, parts: Split) -> Scored:
    """Independent words; for a model of pairs, both words of each pair that it scores."""
    training, held_out = parts.training.tokens, parts.held_out.tokens
    if loop := _pairing(model):
        sides = as_units(loop, held_out).values()
        words = (replace(held_out, ids=side.ids, starts=side.starts) for side in sides)
        values = np.sum([unigram(Outcome.SEQUENCE, training, side) for side in words], axis=0)
        return Scored(outcome, Scores.exact(values))
    return Scored(outcome, Scores.exact(unigram(outcome, training, held_out)))


def described(model: TextModel, corpus: Corpus) -> dict[str, Any]:
    """A fitted model's number of topics, and the mean coherence of those that have words."""
    if not isinstance(model, HasTopics):
        return {}
    topics = model.topics()["words"].to_list()
    worded = [words for words in topics if len(words) > 1]
    with quiet():
        coherence = float(metrics.coherence(worded, corpus).mean()) if worded else None
    return {"n_topics": len(topics), "coherence": coherence}
