"""LDA's held-out likelihood beside the left-to-right estimators of topica and MALLET.

All three score one model on one thread. We get a fifth of each peer's time, and spend it on the
greatest effort that fits. Short documents have an exact truth; long ones have a long run of `ais`.
"""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

import topicsmith as ts
from benchmarks.common import print_head, print_row, print_target, timed
from benchmarks.corpora import split
from benchmarks.estimates import N_SWEEPS, N_TOPICS, Trial, rmse, trial
from benchmarks.lda_tools import start_java

Texts = list[list[str]]
# Given texts, a peer returns its seconds for all of them, and each one's log-likelihood.
Peer = Callable[[Texts], tuple[float, np.ndarray]]

# Corpus: (the most tokens in a document, documents, the peers' particles, our method, the truth's).
SETTINGS = {
    "search-snippets": (17, 1000, (10, 100), "smc", "exact"),
    "ap-news": (400, 40, (10,), "ais", "ais"),
}
REFERENCE_SAMPLES = 32_000
EFFORTS = [round(2 ** (n / 2)) for n in range(2, 29)]


@dataclass(frozen=True)
class State:
    """One Gibbs sample, which every tool turns into the same topics."""

    vocabulary: list[str]
    documents: np.ndarray  # of each token, as are the next two
    words: np.ndarray
    topics: np.ndarray
    alpha: np.ndarray
    beta: float

    @classmethod
    def sampled(cls, texts: Texts) -> "State":
        corpus = ts.Corpus.from_tokens(texts)
        model = ts.LDA(N_TOPICS, inference="gibbs", n_sweeps=N_SWEEPS).fit(corpus)
        tokens, priors = corpus.tokens, model.priors_
        documents = np.repeat(np.arange(len(corpus)), tokens.lengths)
        topics, beta = model.assignments_["topic"], float(np.mean(priors["beta"]))
        return cls(corpus.vocabulary, documents, tokens.ids, topics, priors["alpha"], beta)

    def counts(self) -> np.ndarray:
        counts = np.zeros((N_TOPICS, len(self.vocabulary)), dtype=np.int32)
        np.add.at(counts, (self.topics, self.words), 1)
        return counts

    def ours(self) -> ts.LDA:
        weights = self.counts() + self.beta
        phi = weights / weights.sum(axis=1, keepdims=True)
        return ts.LDA.from_parameters(phi, self.alpha, self.vocabulary).set_params(n_jobs=1)

    def as_topica(self):
        import topica as tc

        alphas = " ".join(map(str, self.alpha))
        head = ["#doc source pos typeindex type topic", f"#alpha : {alphas}"]
        positions = np.arange(len(self.words)) - np.searchsorted(self.documents, self.documents)
        tokens = zip(self.documents, positions, self.words, self.topics, strict=True)
        lines = [f"{d} NA {i} {w} {self.vocabulary[w]} {k}" for d, i, w, k in tokens]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "state.txt"
            path.write_text("\n".join([*head, f"#beta : {self.beta}", *lines]) + "\n")
            return tc.LDA.load_state(str(path))


def topica(state: State, n_particles: int) -> Peer:
    evaluate = partial(state.as_topica().evaluate, num_particles=n_particles)

    def score(texts: Texts) -> tuple[float, np.ndarray]:
        # It returns only a total, so it is timed on all the texts and then asked about each.
        each = [evaluate([text], seed=n)["log_likelihood"] for n, text in enumerate(texts)]
        return timed(partial(evaluate, texts))[0], np.array(each)

    return score


def mallet(state: State, n_particles: int, prefix: Path, resampling: bool) -> Peer:
    import jpype

    start_java(prefix)
    cc, io, counts = jpype.JPackage("cc").mallet, jpype.JPackage("java").io, state.counts()
    integers, alpha = jpype.JArray(jpype.JInt), jpype.JArray(jpype.JDouble)(state.alpha)
    # A word's list holds count << bits | topic, the largest first.
    packed = counts.T << (N_TOPICS - 1).bit_length() | np.arange(N_TOPICS, dtype=np.int32)
    lists = [integers(np.sort(row[n > 0])[::-1]) for row, n in zip(packed, counts.T, strict=True)]
    by_word, totals = jpype.JArray(jpype.JInt, 2)(lists), integers(counts.sum(axis=1).tolist())
    estimator = cc.topics.MarginalProbEstimator(
        N_TOPICS, alpha, state.alpha.sum(), state.beta, by_word, totals
    )
    estimator.setRandomSeed(0)
    alphabet = cc.types.Alphabet(jpype.JArray(jpype.JString)(state.vocabulary))
    numbers = {word: number for number, word in enumerate(state.vocabulary)}

    def score(texts: Texts) -> tuple[float, np.ndarray]:
        instances, printed = cc.types.InstanceList(alphabet, None), io.ByteArrayOutputStream()
        for text in texts:
            sequence = cc.types.FeatureSequence(alphabet, integers([numbers[w] for w in text]))
            instances.add(cc.types.Instance(sequence, None, None, None))
        evaluate = partial(estimator.evaluateLeftToRight, instances, n_particles, resampling)
        evaluate(io.PrintStream(printed))
        times = []
        while sum(times) < 2 and len(times) < 40:  # for Java to finish compiling
            times.append(timed(partial(evaluate, None))[0])
        return min(times), np.array(str(printed.toString()).split(), dtype=float)

    return score


def _peers(state: State, particles: tuple[int, ...], prefix: Path | None) -> Iterator[tuple]:
    """Without resampling, MALLET never revisits a token, unlike Wallach et al. (2009)."""
    for n in particles:
        yield "topica", n, topica(state, n)
        if prefix:
            yield "MALLET", n, mallet(state, n, prefix, resampling=True)
            yield "MALLET without resampling", n, mallet(state, n, prefix, resampling=False)


def _within(milliseconds: float, ours: Callable[[int], Trial]) -> Trial:
    """Our greatest effort that takes no longer, or else our least."""
    best = ours(EFFORTS[0])
    for n_samples in EFFORTS[1:]:
        if (found := ours(n_samples)).milliseconds > milliseconds:
            break
        best = found
    return best


def run(data: Path, prefix: Path | None) -> None:
    columns = "Peer", "Particles", "ms", "RMSE", "Ours", "Samples", "ms", "RMSE", "Share of time"
    print_head("LDA's likelihood beside left-to-right, for each document", "Corpus", *columns)
    wins = defaultdict(list)
    for name, (longest, n_documents, particles, method, reference) in SETTINGS.items():
        training, held_out = split(data, name)
        model = (state := State.sampled(training)).ours()
        known = set(state.vocabulary)
        texts = [[word for word in text if word in known] for text in held_out]
        texts = [text for text in texts if 0 < len(text) <= longest][:n_documents]
        corpus, single = ts.Corpus.from_tokens(texts), [text[:1] for text in texts[:5]]
        truth = model.likelihood(corpus, reference, n_samples=REFERENCE_SAMPLES)
        truth = truth["log_likelihood"].to_numpy()
        ours = cache(partial(trial, model.set_params(random_state=1), corpus, method))
        for tool, n, peer in _peers(state, particles, prefix):
            # One word needs no sampling, which shows that the models are the same.
            np.testing.assert_allclose(peer(single)[1], model.score_samples(single), rtol=1e-6)
            seconds, values = peer(texts)
            theirs, error = 1e3 * seconds / len(texts), rmse(values, truth)
            found = _within(theirs / 5, ours)
            share, own_error = found.milliseconds / theirs, rmse(found.values, truth)
            wins[tool].append(share <= 0.2 and own_error < error)
            mine = method, found.n_samples, f"{found.milliseconds:.3f}", f"{own_error:.2f}"
            print_row(name, tool, n, f"{theirs:.3f}", f"{error:.2f}", *mine, f"{share:.2f}")
    for tool, won in wins.items():
        name = f"Lower error than {tool} in a fifth of its time"
        print_target(name, f"{sum(won)} of {len(won)} rows", "all", all(won))
