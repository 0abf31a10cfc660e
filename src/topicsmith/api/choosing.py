"""A model from the name, sizes and priors that a user gives in words."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from topicsmith.api import models
from topicsmith.api.base import TextModel
from topicsmith.api.catalogue import CATALOGUE
from topicsmith.errors import TopicsmithError, did_you_mean, listing, whole_number

DEFAULT_TOPICS = 20


def choose_model(
    name: str,
    n_topics: int | None,
    sizes: Mapping[str, int],
    priors: Mapping[str, float],
    **common: Any,
) -> Any:
    """The checked, unfitted model for "auto", a shipped name, or the path of a script."""
    given = dict(sizes)
    if n_topics is not None:
        given["n_topics"] = whole_number("The number of topics", n_topics, 1)
    name = "lda" if name == "auto" else name
    common = {option: value for option, value in common.items() if value is not None}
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
