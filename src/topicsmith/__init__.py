"""Topic models written as short scripts and compiled to fast samplers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from topicsmith.api.catalogue import CATALOGUE
from topicsmith.errors import (
    CheckpointError,
    ClusterError,
    DataError,
    ModelFileError,
    NotFittedError,
    ScriptError,
    TopicsmithError,
)
from topicsmith.forks import fork_safe as _fork_safe
from topicsmith.notes import quiet
from topicsmith.version import __version__ as __version__

if TYPE_CHECKING:
    from topicsmith import metrics
    from topicsmith.api.bernoulli_mixture import BernoulliMixture
    from topicsmith.api.boltzmann import RBM, ReplicatedSoftmax
    from topicsmith.api.choosing import auto_model
    from topicsmith.api.chordal import Chordal, PoissonNetwork
    from topicsmith.api.comparing import compare
    from topicsmith.api.events import simulate_city
    from topicsmith.api.explaining import explain
    from topicsmith.api.inputs import Files
    from topicsmith.api.latent_tree import LatentTree
    from topicsmith.api.loading import load
    from topicsmith.api.models import Model
    from topicsmith.api.poisson import BPFA, PFA
    from topicsmith.api.reporting import comparison_report
    from topicsmith.api.tweet_scan import TweetScan
    from topicsmith.api.warble import Warble
    from topicsmith.api.zoo import (
        HDP,
        LDA,
        AuthorTopic,
        BackgroundLDA,
        Biterm,
        CorrelatedTopics,
        CorrespondenceLDA,
        ExpertTagDocument,
        ExpertTagSwitch,
        ExpertTagTopic,
        GaussianTopics,
        HierarchicalPachinko,
        LabeledLDA,
        LinkLDA,
        MixtureOfUnigrams,
        MultiGrainLDA,
        MultimodalLDA,
        Pachinko,
        RelationalTopics,
        SupervisedLDA,
    )
    from topicsmith.corpus.corpus import Corpus
    from topicsmith.corpus.read import read
    from topicsmith.storage.checkpoint import checkpoint


__all__ = [
    "BPFA",
    "HDP",
    "LDA",
    "PFA",
    "RBM",
    "AuthorTopic",
    "BackgroundLDA",
    "BernoulliMixture",
    "Biterm",
    "CheckpointError",
    "Chordal",
    "ClusterError",
    "Corpus",
    "CorrelatedTopics",
    "CorrespondenceLDA",
    "DataError",
    "ExpertTagDocument",
    "ExpertTagSwitch",
    "ExpertTagTopic",
    "Files",
    "GaussianTopics",
    "HierarchicalPachinko",
    "LabeledLDA",
    "LatentTree",
    "LinkLDA",
    "MixtureOfUnigrams",
    "Model",
    "ModelFileError",
    "MultiGrainLDA",
    "MultimodalLDA",
    "NotFittedError",
    "Pachinko",
    "PoissonNetwork",
    "RelationalTopics",
    "ReplicatedSoftmax",
    "ScriptError",
    "SupervisedLDA",
    "TopicsmithError",
    "TweetScan",
    "Warble",
    "auto_model",
    "checkpoint",
    "compare",
    "comparison_report",
    "explain",
    "load",
    "metrics",
    "quiet",
    "read",
    "simulate_city",
]

# Imported on first use, so that `topicsmith --help` waits for neither Numba nor Polars.
_HOMES = {
    "Corpus": "corpus.corpus",
    "read": "corpus.read",
    "Files": "api.inputs",
    "Model": "api.models",
    "load": "api.loading",
    "auto_model": "api.choosing",
    "checkpoint": "storage.checkpoint",
    "compare": "api.comparing",
    "comparison_report": "api.reporting",
    "explain": "api.explaining",
    "TweetScan": "api.tweet_scan",
    "Warble": "api.warble",
    "simulate_city": "api.events",
} | {entry.class_name: entry.home for entry in CATALOGUE.values()}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "metrics":
            return import_module("topicsmith.metrics")
        if name not in _HOMES:
            raise AttributeError(f"module 'topicsmith' has no attribute {name!r}")
        found = getattr(import_module(f"topicsmith.{_HOMES[name]}"), name)
        if not isinstance(found, type):
            found = _fork_safe(found)
            found.__module__ = __name__  # where pickle will look for it
        return globals().setdefault(name, found)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
