"""`topicsmith.load`."""

import os
from pathlib import Path
from typing import Any

from topicsmith.api.catalogue import CATALOGUE, Entry
from topicsmith.errors import ModelFileError
from topicsmith.storage.archive import read_archive

_KINDS = {e.class_name: e for e in (Entry("Model", "", home="api.models"), *CATALOGUE.values())}


def load(path: str | os.PathLike[str]) -> Any:
    """Open a saved model. The file holds only data, and nothing in it is run."""
    header, arrays = read_archive(Path(path).expanduser())
    if str(header.get("class")) not in _KINDS:
        raise ModelFileError(f"{path} holds a kind of model that needs a later topicsmith.")
    try:
        # A parameter that is younger than the file keeps its default.
        model = _KINDS[header["class"]].load_class()(**header["parameters"])
        return model._unpack(header, arrays)._restore_remarks(header)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise ModelFileError(f"{path} is damaged: its parts do not agree ({error}).") from error
