"""Models of a bag of words whose topics are each either on or off."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, ClassVar, cast

import numpy as np
import polars as pl
from scipy.special import log_expit, logit

from topicsmith.api.base import Arrays, Header, seed_from
from topicsmith.api.binary import BagModel, BinaryModel, refuse_large_result
from topicsmith.api.naming import topic_number
from topicsmith.api.views import HasTopics
from topicsmith.aside import aside
from topicsmith.binary.boltzmann.fitted import FittedMachine, fit_machine
from topicsmith.binary.mixture import Mixture, fit_mixture
from topicsmith.binary.tree import hierarchy
from topicsmith.binary.tree.em import fit_tree
from topicsmith.binary.tree.inference import Tree
from topicsmith.binary.tree.islands import MAX_ISLAND
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.tokens import Offsets, Tokens
from topicsmith.engine.priors import Floats
from topicsmith.errors import TopicsmithError, whole_number
from topicsmith.likelihood.scores import Outcome, Request, Scores

MAX_TOPICS = 2_000
MAX_WEIGHTS = 2**25  # topics x words


@dataclass(eq=False, repr=False)
class LatentModel(HasTopics, BagModel):
    """Its `_parameters` are what `_train` gave: the model proper, and the sweeps that it took."""

    n_topics: int = 20
    _: KW_ONLY
    n_sweeps: int | None = None

    @abstractmethod
    def _train(self, tokens: Tokens, rng: np.random.Generator) -> tuple[Any, int]: ...

    @abstractmethod
    def _restore(self, arrays: Arrays, n_words: int) -> Any: ...

    @abstractmethod
    def _posteriors(self, tokens: Tokens) -> Floats:
        """Documents x topics, for a block."""

    def check(self) -> None:
        super().check()
        if whole_number("n_topics (--topics)", self.n_topics, 1) > MAX_TOPICS:
            raise TopicsmithError(
                f"n_topics (--topics) is at most {MAX_TOPICS:,}, not {self.n_topics:,}."
            )
        if self.n_sweeps is not None:
            whole_number("n_sweeps (--sweeps)", self.n_sweeps, 1)

    def transform(self, documents: Any) -> Floats:
        """Documents x topics: the probability that each is on."""
        known = self._known(self._new_corpus(documents))
        return self._by_block(self._posteriors, known, "Labelling")

    @property
    def n_sweeps_(self) -> int:
        return int(self._parameters[1])

    def _learn(self, tokens: Tokens) -> tuple[Any, int]:
        rng = np.random.default_rng(seed_from(self.random_state))
        return aside(len(tokens.ids), self._train, tokens, rng)

    def _pack_parameters(self) -> tuple[Header, Arrays]:
        return {"n_sweeps": self.n_sweeps_}, self._parameters[0].arrays()

    def _unpack_parameters(self, header: Header, arrays: Arrays, n_words: int) -> tuple[Any, int]:
        return self._restore(arrays, n_words), int(header["n_sweeps"])

    def _table(self, sizes: Floats, words: Sequence[Offsets]) -> pl.DataFrame:
        spelled = [[self.vocabulary_[word] for word in own] for own in words]
        return pl.DataFrame(
            {
                "topic": np.arange(len(words)),
                "size": sizes[: len(words)],
                "words": pl.Series(spelled, dtype=pl.List(pl.String)),
            }
        )

    def _refuse_large_table(self, tokens: Tokens) -> None:
        if self.n_topics * len(tokens.vocabulary) > MAX_WEIGHTS:
            raise TopicsmithError(
                f"{self.n_topics:,} topics by {len(tokens.vocabulary):,} words is over "
                f"{MAX_WEIGHTS:,} weights. Use fewer topics, or fewer words (--max-words)."
            )


@dataclass(eq=False, repr=False, kw_only=True)
class LatentTree(LatentModel, BinaryModel):
    """A hierarchy of topics over the words present, by hierarchical latent tree analysis.

    Parameters
    ----------
    n_topics : int
        Topics at the top level; fewer if the words form fewer groups. The data decide the rest.
    max_island : int
        The most words or topics that are tested as one group, from 2 to 32.
    inference : "auto", "batch" or "stepwise"
        The kind of EM. "auto" is stepwise from 100,000 documents.
    n_sweeps : int or None
        Passes of EM over the corpus. None stops on convergence.
    """

    max_island: int = 15
    inference: str = "auto"

    def check(self) -> None:
        super().check()
        if whole_number("max_island", self.max_island, 2) > MAX_ISLAND:
            raise TopicsmithError(f"max_island is at most {MAX_ISLAND}, not {self.max_island:,}.")
        if self.inference not in ("auto", "batch", "stepwise"):
            raise TopicsmithError(
                f'inference is "auto", "batch" or "stepwise", not {self.inference!r}.'
            )

    def hierarchy(
        self, n_words: int = 10, *, topic: int | str | None = None, depth: int | None = None
    ) -> pl.DataFrame:
        """`topics` for every level, with `level` and `parent`. Each is followed by those under it.

        Parameters
        ----------
        topic : int, str or None
            Only this topic, by number or name, and those under it.
        depth : int or None
            How many generations to list; 2 is the top ones and their children.
        """
        tree, n_words = self._tree, whole_number("n_words (--top)", n_words, 1)
        depth = None if depth is None else whole_number("depth (--depth)", depth, 1)
        tops = range(tree.n_top) if topic is None else [self._number(topic)]
        words = hierarchy.topic_words(tree, tree.n_latents, n_words)
        parent = pl.Series(tree.parents[: tree.n_latents], dtype=pl.Int64)
        table = self._table(hierarchy.sizes(tree), words).with_columns(
            level=hierarchy.levels(tree), parent=pl.when(pl.col("topic") >= tree.n_top).then(parent)
        )
        return self._named(table[hierarchy.outline(tree, tops, depth)])

    def transform(self, documents: Any, topics: Iterable[int | str] | None = None) -> Floats:
        """Documents x topics: the probability that each is on.

        `topics` are numbers or names from `hierarchy`; by default, those of the top level.
        """
        if topics is None:
            return super().transform(documents)
        tree, known = self._tree, self._known(self._new_corpus(documents))
        several = isinstance(topics, Iterable) and not isinstance(topics, str)
        wanted = [self._number(topic) for topic in (topics if several else [topics])]
        refuse_large_result(len(known), len(wanted), "topics")
        return self._by_block(lambda block: tree.posteriors(block, wanted), known, "Labelling")

    @property
    def _tree(self) -> Tree:
        return cast(Tree, self._parameters[0])

    def _number(self, topic: object) -> int:
        return topic_number(topic, self._names, self._tree.n_latents)

    def _train(self, tokens: Tokens, rng: np.random.Generator) -> tuple[Tree, int]:
        sizes = int(self.n_topics), int(self.max_island)
        return fit_tree(tokens, *sizes, self.inference, self.n_sweeps, rng, self.n_jobs)

    def _restore(self, arrays: Arrays, n_words: int) -> Tree:
        return Tree.from_arrays(arrays, n_words)

    def _posteriors(self, tokens: Tokens) -> Floats:
        return self._tree.posteriors(tokens, range(self._tree.n_top))

    def _count_topics(self) -> int:
        return self._tree.n_top

    def _topic_table(self, n_words: int) -> pl.DataFrame:
        tree = self._tree
        return self._table(hierarchy.sizes(tree), hierarchy.topic_words(tree, tree.n_top, n_words))

    def _log_likelihoods(self, tokens: Tokens) -> Floats:
        return self._tree.infer(tokens).log_likelihoods

    def _log_odds(self, present: Tokens, asked: Tokens) -> Floats:
        return self._tree.log_odds(present, asked)

    def _log_rarest(self, lengths: Offsets) -> float:
        return float(logit(self._tree.on[self._tree.n_latents :].min()))


@dataclass(eq=False, repr=False, kw_only=True)
class BernoulliMixture(LatentModel, BinaryModel):
    """One topic for each document, given which its words are present independently.

    Parameters
    ----------
    smoothing : float
        How far a topic's words are drawn to their overall frequency, in occurrences of each.
    n_sweeps : int or None
        Passes of EM over the corpus. None stops on convergence.
    """

    smoothing: float = 0.3

    def check(self) -> None:
        super().check()
        if not isinstance(self.smoothing, Real) or not 1e-6 <= self.smoothing <= 1e6:
            raise TopicsmithError(f"smoothing is from 1e-6 to 1e6, not {self.smoothing!r}.")

    @property
    def weights_(self) -> Floats:
        """The probability of each topic."""
        return self._mixture.weights.copy()

    @property
    def means_(self) -> Floats:
        """Topics x words: the probability of being present."""
        return self._mixture.on.T.copy()

    @property
    def _mixture(self) -> Mixture:
        return cast(Mixture, self._parameters[0])

    def _train(self, tokens: Tokens, rng: np.random.Generator) -> tuple[Mixture, int]:
        self._refuse_large_table(tokens)
        n_topics, smoothing = int(self.n_topics), float(self.smoothing)
        return fit_mixture(tokens, n_topics, smoothing, self.n_sweeps, rng, self.n_jobs)

    def _restore(self, arrays: Arrays, n_words: int) -> Mixture:
        return Mixture.from_arrays(arrays, n_words)

    def _posteriors(self, tokens: Tokens) -> Floats:
        return self._mixture.posteriors(tokens)

    def _count_topics(self) -> int:
        return len(self._mixture.weights)

    def _topic_table(self, n_words: int) -> pl.DataFrame:
        mixture = self._mixture
        return self._table(mixture.weights, mixture.topic_words(self._lexicon.n_documents, n_words))

    def _log_likelihoods(self, tokens: Tokens) -> Floats:
        return self._mixture.log_likelihoods(tokens)

    def _log_odds(self, present: Tokens, asked: Tokens) -> Floats:
        return self._mixture.log_odds(present, asked)

    def _log_rarest(self, lengths: Offsets) -> float:
        return float(logit(self._mixture.on.min()))


@dataclass(eq=False, repr=False, kw_only=True)
class BoltzmannMachine(LatentModel):
    """Topics that are independent given a document, and words given the topics."""

    _counts: ClassVar[bool]

    @property
    def components_(self) -> Floats:
        """Topics x words: the weights."""
        return self._fit.machine.weights.T.copy()

    @property
    def intercept_visible_(self) -> Floats:
        return self._fit.machine.word_bias.copy()

    @property
    def intercept_hidden_(self) -> Floats:
        return self._fit.machine.unit_bias.copy()

    @property
    def _fit(self) -> FittedMachine:
        return cast(FittedMachine, self._parameters[0])

    @property
    def _methods(self) -> tuple[str, ...]:
        return ("exact", "ais")

    def _train(self, tokens: Tokens, rng: np.random.Generator) -> tuple[FittedMachine, int]:
        self._refuse_large_table(tokens)
        n_units = int(self.n_topics)
        return fit_machine(tokens, n_units, self._counts, self.n_sweeps, rng, self.n_jobs)

    def _restore(self, arrays: Arrays, n_words: int) -> FittedMachine:
        return FittedMachine.from_arrays(arrays, n_words, self._counts)

    def _posteriors(self, tokens: Tokens) -> Floats:
        return self._fit.machine.posteriors(tokens)

    def _count_topics(self) -> int:
        return len(self._fit.sizes)

    def _topic_table(self, n_words: int) -> pl.DataFrame:
        share = self._lexicon.document_frequency / self._lexicon.n_documents
        return self._table(self._fit.sizes, self._fit.topic_words(share, n_words))

    def _log_likelihoods(self, tokens: Tokens) -> Floats:
        """Not yet normalised."""
        return self._fit.machine.log_unnormalised(tokens)

    def _log_likelihood(self, corpus: Corpus, known: Tokens, request: Request) -> Scores:
        values = super()._log_likelihood(corpus, known, request).values
        return self._fit.normaliser.scores(values, self._fit.machine.scales(known), request)

    def _log_rarest(self, lengths: Offsets) -> float:
        return self._fit.machine.log_rarest()


@dataclass(eq=False, repr=False, kw_only=True)
class RBM(BoltzmannMachine, BinaryModel):
    """A restricted Boltzmann machine over the words present, with a binary unit for each topic.

    Parameters
    ----------
    n_sweeps : int or None
        Passes of contrastive divergence over the corpus. None makes about 1,000 updates.
    """

    _counts: ClassVar[bool] = False

    def _log_odds(self, present: Tokens, asked: Tokens) -> Floats:
        return self._fit.machine.log_odds(present, asked)


@dataclass(eq=False, repr=False, kw_only=True)
class ReplicatedSoftmax(BoltzmannMachine):
    """A restricted Boltzmann machine over counts: the topics that are on weigh every token.

    Parameters
    ----------
    n_sweeps : int or None
        Passes of contrastive divergence over the corpus. None makes about 1,000 updates.
    """

    _counts: ClassVar[bool] = True

    @property
    def _outcome(self) -> Outcome:
        return Outcome.SEQUENCE

    def _log_word_chances(self, tokens: Tokens) -> Floats:
        """For each distinct word: that a text of the usual length has it, given the other words."""
        length = self._lexicon.document_frequency.sum() / self._lexicon.n_documents
        log_rates = self._fit.machine.log_gains(tokens) - self._fit.log_step(length)
        return np.asarray(log_expit(log_rates + np.log(length)))
