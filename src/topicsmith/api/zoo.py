"""The models that ship: each a thin class over a script in `scripts/`.

A prior is learnt unless given a number. The parameters that all share are in `ScriptedModel`.
"""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from topicsmith.api.base import Arrays, Header
from topicsmith.api.branches import super_topics
from topicsmith.api.catalogue import shipped_script
from topicsmith.api.given import GivenFit, given_fit, unpack_given
from topicsmith.api.models import ShippedModel
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.numbers import as_numbers, filled_text, refuse_stray_text
from topicsmith.engine.priors import Floats
from topicsmith.errors import TopicsmithError, one_of
from topicsmith.report.topics import Branch, Topics

_LINK_COLUMNS = ("links", "references", "citations")


@dataclass(eq=False, repr=False)
class _Topics(ShippedModel):
    n_topics: int = 20
    _: KW_ONLY
    alpha: Any = None
    beta: Any = None


@dataclass(eq=False, repr=False, kw_only=True)
class _ThreePriors(_Topics):
    gamma: Any = None


class LDA(_Topics):
    """Latent Dirichlet allocation (Blei, Ng and Jordan 2003; Griffiths and Steyvers 2004).

    Parameters
    ----------
    n_topics : int
    alpha : float, array of n_topics, or None
        The prior on a document's topic shares. None learns a value for each topic.
    beta : float or None
        The symmetric prior on a topic's words. None learns it.
    """

    script_name = "lda"

    @classmethod
    def from_parameters(cls, phi: Any, alpha: Any, vocabulary: Iterable[str] | None = None) -> Self:
        """A fitted model with these topics (topics x words) and this prior on their shares.

        Without a `vocabulary` it takes count matrices, whose columns are those of `phi`.
        """
        fit = given_fit(phi, alpha, vocabulary)
        return cls(len(fit.phi))._adopt(fit)

    def _pack(self) -> tuple[Header, Arrays]:
        return self._fit.pack() if isinstance(self._fit, GivenFit) else super()._pack()

    def _unpack(self, header: Header, arrays: Arrays) -> Self:
        fit = unpack_given(header, arrays)
        return super()._unpack(header, arrays) if fit is None else self._adopt(fit)


class MixtureOfUnigrams(_Topics):
    """One topic for each document. Its shares are the probability of each."""

    script_name = "mixture"


class Biterm(_Topics):
    """One topic for each pair of words up to 15 apart. A document's shares average its pairs'."""

    script_name = "biterm"


@dataclass(eq=False, repr=False, kw_only=True)
class HDP(ShippedModel):
    """The hierarchical Dirichlet process. `alpha` and `gamma` are its two concentrations."""

    script_name = "hdp"
    alpha: float | None = None
    beta: float | None = None
    gamma: float | None = None


class AuthorTopic(_Topics):
    """Each word is by one of the document's `authors`. `parameters_["theta"]` has their topics."""

    script_name = "author-topic"


class ExpertTagTopic(_ThreePriors):
    """The author-topic model, with topics that also emit `tags` under the prior `gamma`."""

    script_name = "expert-tag-topic"


@dataclass(eq=False, repr=False, kw_only=True)
class ExpertTagSwitch(_ThreePriors):
    """A word takes its topic from an author or, under the prior `delta`, from one of the `tags`.

    `gamma` is the prior of each tag's switch between the two.
    """

    script_name = "expert-tag-switch"
    delta: Any = None


@dataclass(eq=False, repr=False, kw_only=True)
class ExpertTagDocument(_ThreePriors):
    """LDA whose topics also emit `tags`, under the prior `gamma`, and `authors`, under `delta`."""

    script_name = "expert-tag-document"
    delta: Any = None


@dataclass(eq=False, repr=False)
class Pachinko(ShippedModel):
    """Four-level Pachinko allocation. `alphas` holds each super-topic's prior over the topics."""

    script_name = "pachinko"
    n_super: int = 5
    n_topics: int = 20
    _: KW_ONLY
    alpha: Any = None
    alphas: Any = None
    beta: Any = None

    def _describe(self, shown: Topics) -> None:
        super()._describe(shown)
        shown.hierarchy = self._branches()
        shown.hierarchy_key = "Each percentage is a share of the words that reach the line above."

    def _branches(self) -> list[Branch]:
        return super_topics(self._fit, self.topics(5), emit=False, stops=0)


@dataclass(eq=False, repr=False, kw_only=True)
class HierarchicalPachinko(Pachinko):
    """Pachinko whose topics are the root, then the `n_super` super-topics, then `n_topics` more.

    In `variant` 2 a word can stop at any level on its way down. In 1 it takes a whole path, then
    picks a level under the prior `gamma`.
    """

    script_name = "hierarchical-pachinko"
    variant: int = 2
    gamma: Any = None

    def _script(self, corpus: Corpus | None) -> str:
        if self.variant not in (1, 2):
            raise TopicsmithError(f"variant is 1 or 2, not {self.variant!r}.")
        return shipped_script(self.script_name + ("-1" if self.variant == 1 else ""))

    def _branches(self) -> list[Branch]:
        return super_topics(self._fit, self.topics(5), emit=True, stops=int(self.variant == 2))


class LinkLDA(_ThreePriors):
    """Topics that also emit `cites` (or else `links`, `references`, `citations`, `tags`)."""

    script_name = "link-lda"
    stand_in = "cites", (*_LINK_COLUMNS, "tags")


class MultimodalLDA(_ThreePriors):
    """Topics that also emit `tags`, under the prior `gamma`."""

    script_name = "multimodal-lda"


class CorrespondenceLDA(_ThreePriors):
    """Each of the `tags` takes its topic from one of the document's words."""

    script_name = "correspondence-lda"


@dataclass(eq=False, repr=False, kw_only=True)
class LabeledLDA(ShippedModel):
    """Topic k belongs to `entries_["tags"][k]`. A document without tags may use any topic."""

    script_name = "labeled-lda"
    stand_in = "tags", ("labels", "label")
    alpha: Any = None
    beta: Any = None


@dataclass(eq=False, repr=False, kw_only=True)
class SupervisedLDA(_Topics):
    """Topics that `predict` the column `label`, or `y`.

    `target` is "number" or "class"; "auto" takes numbers as numbers, and anything else as classes.
    """

    script_name = "supervised-lda"
    target: str = "auto"

    def _script(self, corpus: Corpus | None) -> str:
        one_of("target", self.target, ("auto", "number", "class"))
        classes = self.target == "class" or (self.target == "auto" and _has_classes(corpus))
        return shipped_script(self.script_name + ("-classes" if classes else ""))


def _has_classes(corpus: Corpus | None) -> bool:
    if corpus is None or (labels := corpus.find_column("label")) is None:
        return False
    if labels.dtype.to_python() is bool:
        return True
    if labels.dtype.is_temporal() or as_numbers(labels.alias("label")) is not None:
        return False
    refuse_stray_text(labels.alias("label"))
    return not filled_text(labels).str.contains(r"^\d{4}-\d\d-\d\d").all()


@dataclass(eq=False, repr=False)
class CorrelatedTopics(ShippedModel):
    """A logistic-normal prior on the shares, so that topics can be correlated."""

    script_name = "correlated-topics"
    n_topics: int = 20
    _: KW_ONLY
    beta: Any = None

    @property
    def correlation_(self) -> Floats:
        """Topics x topics: the correlation of their log-shares, each less the document's mean."""
        covariance = self.coefficients_["theta"]["covariance"]
        centring = np.eye(len(covariance)) - 1 / len(covariance)
        centred = centring @ covariance @ centring + 1e-12 * np.eye(len(covariance))
        deviations = np.sqrt(np.diag(centred))
        return np.asarray(centred / np.outer(deviations, deviations))


class BackgroundLDA(_ThreePriors):
    """Topic 0 is the background, and `n_topics` more follow. `gamma` is the switch's prior."""

    script_name = "background-lda"


@dataclass(eq=False, repr=False, kw_only=True)
class MultiGrainLDA(_ThreePriors):
    """`n_topics` global topics, then `n_local` for windows of three ten-word segments."""

    script_name = "multi-grain-lda"
    n_local: int = 10
    mix: Any = None
    alpha_local: Any = None


class RelationalTopics(_Topics):
    """Documents linked by `cites` (their ids, or without ids their rows from 0) share topics."""

    script_name = "relational-topics"
    stand_in = "cites", _LINK_COLUMNS


@dataclass(eq=False, repr=False, kw_only=True)
class GaussianTopics(_Topics):
    """Topics with a place or time: `coefficients_["mu"]` has their means and variances.

    `over` is "place" (`lat` and `lon`) or "time" (in years); "auto" takes a place if there is one.
    """

    script_name = "gaussian-topics"
    over: str = "auto"

    def _script(self, corpus: Corpus | None) -> str:
        one_of("over", self.over, ("auto", "place", "time"))
        placeless = corpus is not None and corpus.find_column("lat") is None
        in_time = self.over == "time" or (self.over == "auto" and placeless)
        return shipped_script(self.script_name + ("-time" if in_time else ""))
