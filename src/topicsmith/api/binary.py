"""What models of a bag of words share, and what those of word presence add."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np

from topicsmith.api.anomalies import FindsAnomalies
from topicsmith.api.base import Arrays, Header, seed_from
from topicsmith.api.inputs import training_corpus
from topicsmith.binary import prediction
from topicsmith.corpus.corpus import Corpus
from topicsmith.corpus.lexicon import Lexicon
from topicsmith.corpus.tokenizer import Tokenizer
from topicsmith.corpus.tokens import Tokens, blocks
from topicsmith.engine.priors import Floats
from topicsmith.engine.special import log_expit
from topicsmith.engine.workers import map_stretches, thread_count
from topicsmith.errors import TopicsmithError, did_you_mean, whole_number
from topicsmith.likelihood.scores import Outcome, Request, Scores

MAX_PROBABILITIES = 2**28

_WORDS_PER_BLOCK = 2**11  # few, as a model may have to sample for each


class WordPrediction(FindsAnomalies):
    """A model that can predict whether a word is present from the rest of its document."""

    @abstractmethod
    def _log_odds(self, present: Tokens, asked: Tokens) -> Floats:
        """For each word of `asked`: log p(present) / p(absent), given its document's other words.

        Both hold the same block of documents, each with distinct words in ascending order. The
        caller keeps blocks small and shares them among threads.
        """

    def _presence(self, corpus: Corpus) -> Tokens:
        """The known words of each document, once each."""
        return self._known(corpus).distinct()

    def word_probabilities(self, documents: Any, words: Iterable[str] | None = None) -> Floats:
        """Documents x words: the probability that each is present, given all the other words.

        Whether the word itself is present plays no part. `words` defaults to `vocabulary_`.
        """
        present = self._presence(self._new_corpus(documents))
        index = self._word_numbers
        wanted = list(index if words is None else [words] if isinstance(words, str) else words)
        if unknown := [str(word) for word in wanted if word not in index]:
            hint = did_you_mean(unknown[0], index)
            raise TopicsmithError(f"The model does not know the word `{unknown[0]}`.{hint}")
        refuse_large_result(len(present), len(wanted), "words")
        numbers = np.array([index[word] for word in wanted], dtype=np.int32)
        return prediction.word_probabilities(self._log_odds, present, numbers, self.n_jobs)

    def prediction_scores(
        self, documents: Any, n_words: int | None = None, random_state: int | None = 0
    ) -> dict[str, float]:
        """How well words are predicted from the rest: `pr_area`, its `chance` level, and `rmse`.

        Parameters
        ----------
        n_words : int or None
            Predict this many words of the vocabulary for each document, drawn by `random_state`.
            None predicts them all.
        """
        n_known = len(self.vocabulary_)
        n_asked = n_known if n_words is None else min(whole_number("n_words", n_words, 1), n_known)
        seed = seed_from(random_state, "random_state")
        present = self._presence(self._new_corpus(documents))
        return prediction.prediction_scores(self._log_odds, present, n_asked, seed, self.n_jobs)

    def _log_chances(self, corpus: Corpus, known: Tokens, mean_length: float) -> Floats:
        present = known.distinct()

        def predict(first: int, last: int) -> Floats:
            block = present.run(first, last)
            return np.asarray(log_expit(self._log_odds(block, block)))

        stretches = list(blocks(present.starts, _WORDS_PER_BLOCK))
        return np.concatenate(map_stretches(predict, stretches, self.n_jobs, "Predicting"))


@dataclass(eq=False, repr=False, kw_only=True)
class BagModel(FindsAnomalies):
    """A model of a text's words alone, in no order. It keeps a lexicon, and what `_learn` gives."""

    @abstractmethod
    def _learn(self, tokens: Tokens) -> Any:
        """What becomes `_parameters`, from the training documents as `_observed` gives them."""

    @abstractmethod
    def _pack_parameters(self) -> tuple[Header, Arrays]: ...

    @abstractmethod
    def _unpack_parameters(self, header: Header, arrays: Arrays, n_words: int) -> Any:
        """`_parameters` again. Raises KeyError, TypeError or ValueError if they are damaged."""

    @abstractmethod
    def _log_likelihoods(self, tokens: Tokens) -> Floats:
        """For each of a block of documents, as `_observed` gives them."""

    def check(self) -> None:
        """Raise what `fit` would about the parameters, without needing documents."""
        seed_from(self.random_state)
        thread_count(self.n_jobs, 1)

    def fit(self, documents: Any, y: Any = None, *, client: Any = None) -> Self:
        """Learn from a `Corpus`, texts, token lists, a frame or a matrix of counts."""
        self.check()
        if client is not None:
            self._check_for_cluster()
        corpus = training_corpus(documents)
        lexicon = Lexicon.of(corpus)
        with self._job(documents=corpus):
            return self._adopt((lexicon, self._learn(self._observed(corpus.tokens))))

    @property
    def vocabulary_(self) -> list[str]:
        return self._lexicon.words

    @property
    def tokenizer_(self) -> Tokenizer:
        return self._lexicon.tokenizer

    @property
    def _lexicon(self) -> Lexicon:
        return cast(Lexicon, self._learnt[0])

    @property
    def _parameters(self) -> Any:
        return self._learnt[1]

    @property
    def _outcome(self) -> Outcome:
        return Outcome.BAG

    @property
    def _methods(self) -> tuple[str, ...]:
        return ("exact",)

    def _log_likelihood(self, corpus: Corpus, known: Tokens, request: Request) -> Scores:
        return Scores.exact(self._by_block(self._log_likelihoods, known, "Scoring"))

    def _training_summary(self) -> tuple[int, Floats, float]:
        n_docs, frequency = self._lexicon.n_documents, self._lexicon.document_frequency
        return n_docs, frequency.astype(np.float64), frequency.sum() / n_docs

    def _by_block(self, work: Callable[[Tokens], Floats], known: Tokens, doing: str) -> Floats:
        """What `work` gives for blocks of these documents as the model sees them, end to end."""
        tokens = self._observed(replace(known, vocabulary=self._lexicon.spellings))
        stretches = list(blocks(tokens.starts + np.arange(len(tokens) + 1)))
        return np.concatenate(
            map_stretches(lambda a, b: work(tokens.run(a, b)), stretches, self.n_jobs, doing)
        )

    def _observed(self, tokens: Tokens) -> Tokens:
        """What the model sees of these tokens."""
        return tokens

    def _pack(self) -> tuple[Header, Arrays]:
        (header, arrays), (more, more_arrays) = self._lexicon.pack(), self._pack_parameters()
        return header | more, arrays | more_arrays

    def _unpack(self, header: Header, arrays: Arrays) -> Self:
        self.check()
        lexicon = Lexicon.unpack(header, arrays)
        return self._adopt((lexicon, self._unpack_parameters(header, arrays, len(lexicon.words))))


@dataclass(eq=False, repr=False, kw_only=True)
class BinaryModel(BagModel, WordPrediction):
    """A model of which words are present, however often."""

    @property
    def _outcome(self) -> Outcome:
        return Outcome.PRESENCE

    def _observed(self, tokens: Tokens) -> Tokens:
        return tokens.distinct()


def refuse_large_result(n_documents: int, n_columns: int, columns: str) -> None:
    if n_documents * n_columns > MAX_PROBABILITIES:
        raise TopicsmithError(
            f"{n_documents:,} documents by {n_columns:,} {columns} is over "
            f"{MAX_PROBABILITIES:,} probabilities. Pass fewer documents, or name fewer {columns}."
        )
