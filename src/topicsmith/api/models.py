"""The model classes: one for a user's own script, and the base of those that ship."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from topicsmith.api.catalogue import shipped_script
from topicsmith.api.scripted import ScriptedModel
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.files import read_text
from topicsmith.errors import TopicsmithError
from topicsmith.script.check import read_network
from topicsmith.script.network import Network

Specification = tuple[Network, Mapping[str, Any], Mapping[str, Any]]


@dataclass(eq=False, repr=False)
class Model(ScriptedModel):
    """A topic model of your own. The other parameters are those of `ScriptedModel`.

    Parameters
    ----------
    script : str or path
        The script's text, or the path of a `.nomm` file.
    sizes : dict
        A whole number for each size that the script names.
    priors : dict
        A number for each prior to fix. The others are learnt.
    """

    script: str | os.PathLike[str]
    sizes: Mapping[str, int] | None = None
    priors: Mapping[str, Any] | None = None

    @property
    def network(self) -> Network:
        """The checked script."""
        script = self.script
        if not isinstance(script, str | os.PathLike):
            raise TopicsmithError(f"script must be text or a path, not {type(script).__name__}.")
        if isinstance(script, str) and ("\n" in script or not script.endswith(".nomm")):
            return read_network(script)
        return read_network(read_text(Path(script).expanduser()), str(script))

    def _identity(self) -> dict[str, Any]:
        return super()._identity() | {"script": self.network.source.text}

    def _specification(self, corpus: Corpus | None) -> Specification:
        return self.network, self.sizes or {}, self.priors or {}


@dataclass(eq=False, repr=False)
class ShippedModel(ScriptedModel):
    """A class over a script that ships. Its fields are the script's sizes and priors, by name."""

    script_name: ClassVar[str]
    # A column that the script names, and those that stand in for it if the corpus lacks it.
    stand_in: ClassVar[tuple[str, tuple[str, ...]]] = "", ()

    def _script(self, corpus: Corpus | None) -> str:
        return shipped_script(self.script_name)

    def _specification(self, corpus: Corpus | None) -> Specification:
        network = read_network(self._script(corpus), f"{self.script_name}.nomm")
        sizes, priors = (
            {name: getattr(self, name) for name in names}
            for names in (network.size_names, network.prior_names)
        )
        return network, sizes, priors

    def _prepared(self, corpus: Corpus) -> Corpus:
        wanted, others = self.stand_in
        found = (
            column for name in (wanted, *others) if (column := corpus.find_column(name)) is not None
        )
        return corpus.with_columns({wanted: next(found, None)})
