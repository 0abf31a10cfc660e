"""The model classes: a user's own script, and thin classes over the scripts that ship."""

import os
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from topicsmith.api.catalogue import shipped_script
from topicsmith.api.scripted import ScriptedModel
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

    def _specification(self) -> Specification:
        return self.network, self.sizes or {}, self.priors or {}


@dataclass(eq=False, repr=False)
class LDA(ScriptedModel):
    """Latent Dirichlet allocation. The other parameters are those of `ScriptedModel`.

    Parameters
    ----------
    n_topics : int
    alpha : float, array of n_topics, or None
        The prior on a document's topic shares. None learns a value for each topic.
    beta : float or None
        The symmetric prior on a topic's words. None learns it.

    References
    ----------
    Blei, Ng and Jordan (2003); Griffiths and Steyvers (2004).
    """

    n_topics: int = 20
    _: KW_ONLY
    alpha: Any = None
    beta: float | None = None

    def _specification(self) -> Specification:
        network = read_network(shipped_script("lda"), "lda.nomm")
        return network, {"n_topics": self.n_topics}, {"alpha": self.alpha, "beta": self.beta}
