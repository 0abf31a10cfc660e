"""The models that ship, by their `--model` names."""

from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Entry:
    class_name: str
    summary: str
    parameters: dict[str, Any] = field(default_factory=dict)
    home: str = "api.zoo"  # the module that holds the class

    def load_class(self) -> Any:
        return getattr(import_module(f"topicsmith.{self.home}"), self.class_name)


_BETA = {"form": "beta-gamma-gamma"}

CATALOGUE = {
    "lda": Entry("LDA", "Latent Dirichlet allocation: each document mixes a few topics."),
    "hdp": Entry("HDP", "LDA that finds the number of topics itself."),
    "mixture": Entry("MixtureOfUnigrams", "One topic for each document; for short text."),
    "biterm": Entry("Biterm", "One topic for each pair of words; for short text."),
    "background-lda": Entry("BackgroundLDA", "LDA with one more topic for words used everywhere."),
    "correlated-topics": Entry("CorrelatedTopics", "Topics whose shares rise and fall together."),
    "pachinko": Entry("Pachinko", "Super-topics that group topics."),
    "hierarchical-pachinko": Entry("HierarchicalPachinko", "Pachinko with words at every level."),
    "hierarchical-pachinko-1": Entry(
        "HierarchicalPachinko", "The same, choosing a path and then a level.", {"variant": 1}
    ),
    "multi-grain-lda": Entry("MultiGrainLDA", "Topics for documents, and others for passages."),
    "author-topic": Entry("AuthorTopic", "Authors have topics. Needs `authors`."),
    "expert-tag-topic": Entry("ExpertTagTopic", "Authors' topics emit words and tags. Needs both."),
    "expert-tag-switch": Entry("ExpertTagSwitch", "Authors and tags have topics. Needs both."),
    "expert-tag-document": Entry("ExpertTagDocument", "Topics emit authors and tags. Needs both."),
    "labeled-lda": Entry("LabeledLDA", "One topic for each tag. Needs `tags`."),
    "multimodal-lda": Entry("MultimodalLDA", "Topics emit words and tags. Needs `tags`."),
    "correspondence-lda": Entry("CorrespondenceLDA", "Tags describe the words. Needs `tags`."),
    "link-lda": Entry("LinkLDA", "Topics emit words and citations. Needs `cites`."),
    "relational-topics": Entry("RelationalTopics", "Linked documents share topics. Needs `cites`."),
    "supervised-lda": Entry(
        "SupervisedLDA", "Topics that predict a number or class. Needs `label`."
    ),
    "gaussian-topics": Entry(
        "GaussianTopics", "Topics with a place or time. Needs `lat` and `lon`, or `time`."
    ),
    "pfa": Entry("PFA", "Poisson factor analysis: topics that explain counts.", home="api.poisson"),
    "bpfa": Entry("BPFA", "The same, for which words are present.", home="api.poisson"),
    "beta-pfa": Entry(
        "PFA", "PFA that uses only the topics it needs, up to --topics.", _BETA, "api.poisson"
    ),
    "beta-bpfa": Entry("BPFA", "The same, for which words are present.", _BETA, "api.poisson"),
    "chordal": Entry("Chordal", "A graph of words that depend on each other.", home="api.chordal"),
    "poisson-network": Entry("PoissonNetwork", "Counts on that graph.", home="api.chordal"),
    "latent-tree": Entry(
        "LatentTree", "A hierarchy of topics, each on or off.", home="api.latent_tree"
    ),
    "bernoulli-mixture": Entry(
        "BernoulliMixture",
        "One topic for each document's set of words.",
        home="api.bernoulli_mixture",
    ),
    "rbm": Entry("RBM", "A restricted Boltzmann machine over sets of words.", home="api.boltzmann"),
    "replicated-softmax": Entry("ReplicatedSoftmax", "The same, for counts.", home="api.boltzmann"),
}


@cache
def shipped_script(name: str) -> str:
    return (Path(__file__).parent / "scripts" / f"{name}.nomm").read_text(encoding="utf-8")
