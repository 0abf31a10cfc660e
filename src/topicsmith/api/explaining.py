"""`topicsmith.explain`."""

import os
from collections.abc import Mapping
from pathlib import Path

from topicsmith.api.base import TextModel
from topicsmith.api.catalogue import CATALOGUE
from topicsmith.api.choosing import DEFAULT_TOPICS, choose_model
from topicsmith.api.loading import load
from topicsmith.api.models import Model
from topicsmith.api.scripted import ScriptedModel
from topicsmith.compiler.planner import TYPICAL_ENTRIES
from topicsmith.corpus.tokenizer import PRETOKENIZED
from topicsmith.engine.encoding import Encoding
from topicsmith.engine.updates.unbounded import FIRST_ROOM
from topicsmith.errors import TopicsmithError, whole_number
from topicsmith.explanation.explanation import Explanation
from topicsmith.script.network import Kind, Network
from topicsmith.script.shapes import resolve

# Placeholders: the text's vocabulary, any other column's entries, and a size that was not given.
_N_WORDS, _N_ENTRIES, _OTHER_SIZE = 10_000, 100, 10


def explain(
    model: str | os.PathLike[str] | ScriptedModel,
    *,
    n_topics: int | None = None,
    sizes: Mapping[str, int] | None = None,
) -> Explanation:
    """A model's diagram, story, formulas, plan and generated source. Nothing is compiled or fitted.

    Parameters
    ----------
    model : str, path or estimator
        A shipped model's name, a script's text, a `.nomm` file, a saved model, or an estimator.
    n_topics : int, optional
    sizes : dict, optional
        Sizes to plan for, by name. A fitted model has its own, and takes none.
    """
    if not isinstance(sizes, Mapping | None):
        raise TopicsmithError(f"sizes must be a dict of names and numbers, not {sizes!r}.")
    given = dict(sizes or {})
    if n_topics is not None:
        given["n_topics"] = whole_number("The number of topics", n_topics, 1)
    found = _find(model)
    if found.__sklearn_is_fitted__():
        if given:
            raise TopicsmithError("A fitted model has its own sizes, so takes no others.")
        return Explanation(found._fit.estimates.shapes, found._fitted_with["strategy"], ())
    network, own, _ = found._specification(None)
    given = dict(own) | given
    missing = {
        name: DEFAULT_TOPICS if name == "n_topics" else _OTHER_SIZE
        for name in network.size_names
        if name not in given
    }
    columns, assumed = _placeholder_columns(network)
    assumed += [f"{name} = {size}" for name, size in missing.items()]
    return Explanation(resolve(network, given | missing, columns), found.strategy, assumed)


def _find(model: object) -> ScriptedModel:
    if isinstance(model, TextModel):
        return _scripted(model)
    if not isinstance(model, str | os.PathLike):
        what = f"the class {model.__name__}" if isinstance(model, type) else type(model).__name__
        raise TopicsmithError(
            f"explain takes a model's name, a script, a path or a script-based estimator such as "
            f"LDA(), not {what}."
        )
    name = os.fsdecode(model)
    if "\n" in name or name.endswith(".nomm"):
        return Model(name)
    path = Path(name)
    looks_like_file = path.suffix or len(path.parts) > 1 or path.is_file()
    if name.lower() in CATALOGUE or not looks_like_file:
        return _scripted(choose_model(name, None, {}, {}))
    return _scripted(load(path))


def _scripted(model: TextModel) -> ScriptedModel:
    if not isinstance(model, ScriptedModel):
        raise TopicsmithError(
            f"{type(model).__name__} is not written as a script, so has no network to explain. "
            "`topicsmith models` says what it is."
        )
    return model


def _placeholder_columns(network: Network) -> tuple[dict[str, int], list[str]]:
    """The sizes that a corpus would decide, and what was assumed of it, in words."""
    words: dict[str, list[str]] = {}
    assumed = {}
    for loop in (network.text_loop, *network.loops):
        node = loop.emission.node
        if node.counted:
            size = _N_WORDS if node == network.topic_node else _N_ENTRIES
            assumed[loop.column] = len(words.setdefault(node.name, [""] * size))
    entries = {column: [""] * _N_ENTRIES for column in network.list_columns}
    assumed = assumed | {column: _N_ENTRIES for column in entries if column not in assumed}
    phrases = [f"{size:,} different values in {column}" for column, size in assumed.items()]
    picked = dict.fromkeys(v.column for v in network.variables.values() if v.kind is Kind.ENTRY)
    phrases += [f"{TYPICAL_ENTRIES} {column} for each document" for column in picked]
    unbounded = (node for node in network.nodes.values() if node.concentration)
    phrases += [f"room for {FIRST_ROOM} outcomes of {node.name}" for node in unbounded]
    encoding = Encoding(network, PRETOKENIZED, words, entries, dict.fromkeys(entries, 0))
    return encoding.sizes(FIRST_ROOM), phrases
