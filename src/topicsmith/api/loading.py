"""`topicsmith.load`."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from topicsmith.api.catalogue import CATALOGUE, Entry
from topicsmith.errors import ModelFileError
from topicsmith.storage import checked
from topicsmith.storage.archive import read_archive

_KINDS = {e.class_name: e for e in (Entry("Model", "", home="api.models"), *CATALOGUE.values())}


def load(path: str | os.PathLike[str]) -> Any:
    """Open a saved model. The file holds only data, and nothing in it is run."""
    header, arrays = read_archive(Path(path).expanduser())
    if str(header.get("class")) not in _KINDS:
        raise ModelFileError(f"{path} holds a kind of model that needs a later topicsmith.")
    try:
        # A parameter that is younger than the file keeps its default.
        parameters = header["parameters"]
        model = _KINDS[header["class"]].load_class()(**parameters)
        if "script" in parameters and parameters["script"] != header["script"]:
            raise ValueError("it names a script other than its own")  # a path, which would be read
        checked.strings("given_words", header.get("given_words", []))
        arrays = {name: checked.plain(name, array) for name, array in arrays.items()}
        with np.errstate(invalid="raise"):  # as when NaN is cast to a whole number
            model = model._unpack(header, arrays)._restore_remarks(header)
        if hasattr(model, "_specification"):
            _check_script(model)
        return model
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise ModelFileError(f"{path} is damaged: its parts do not agree ({error}).") from error


def _check_script(model: Any) -> None:
    """A class looks for its own nodes in what was fitted."""
    expected, found = model._specification(None)[0], model._fit.encoding.network
    for name, node in expected.nodes.items():
        if found.nodes[name].family is not node.family:
            raise ValueError(f"its script is not that of a {type(model).__name__}")
