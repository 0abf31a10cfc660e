"""`topicsmith.load`."""

import os
from dataclasses import fields
from pathlib import Path

from topicsmith.api import zoo
from topicsmith.api.catalogue import CATALOGUE
from topicsmith.api.models import Model
from topicsmith.api.scripted import ScriptedModel
from topicsmith.engine.saving import unpack
from topicsmith.errors import ModelFileError
from topicsmith.storage.archive import read_archive

_CLASSES: dict[str, type[ScriptedModel]] = {"Model": Model} | {
    entry.class_name: getattr(zoo, entry.class_name) for entry in CATALOGUE.values()
}


def load(path: str | os.PathLike[str]) -> ScriptedModel:
    """Open a saved model. The file holds only data, and nothing in it is run."""
    header, arrays = read_archive(Path(path).expanduser())
    if str(header.get("class")) not in _CLASSES:
        raise ModelFileError(f"{path} holds a kind of model that needs a later topicsmith.")
    try:
        kind = _CLASSES[header["class"]]
        model = kind(**{field.name: header["parameters"][field.name] for field in fields(kind)})
        return model._adopt(unpack(header, arrays))
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise ModelFileError(f"{path} is damaged: its parts do not agree ({error}).") from error
