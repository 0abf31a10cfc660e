"""Latent trees, Bernoulli mixtures and Boltzmann machines: speed, likelihood and prediction."""

from functools import partial
from pathlib import Path

import numpy as np
from sklearn.neural_network import BernoulliRBM
from threadpoolctl import threadpool_limits

import topicsmith as ts
from benchmarks.binary_split import binary_split, shuffled
from benchmarks.common import print_head, print_row, print_target, timed
from topicsmith.binary.boltzmann.machine import Machine
from topicsmith.binary.boltzmann.partition import Normaliser
from topicsmith.likelihood.scores import Request

LATENT = ts.LatentTree, ts.BernoulliMixture, ts.RBM
# Java HLTA on this split at 500 words: measured once on the same kind of machine, not in this run.
HLTA_SECONDS, HLTA_SCORE = 54.0, -26.46
N_ASKED = 50  # words predicted in each document


def run(data: Path) -> None:
    train, _ = binary_split(data, 50)
    for kind in (*LATENT, ts.Chordal, ts.BPFA):
        kind(n_jobs=1).fit(train[:200]).prediction_scores(train[:5])
    ts.RBM(2).fit(train[:200]).score(train[:5])
    with threadpool_limits(1):
        run_snippets(data)
    run_annealing(data)
    run_newsgroups(data)


def run_snippets(data: Path) -> None:
    columns = "Words", "Model", "Seconds", "Held-out log-likelihood", "PR area", "Chance", "RMSE"
    print_head("Models of presence with 20 topics: Search Snippets, on one thread", *columns)
    found = {}
    for n_words in (500, 2000):
        train, test = binary_split(data, n_words)
        models = {kind.__name__: kind(n_jobs=1) for kind in (*LATENT, ts.Chordal, ts.BPFA)}
        models["LatentTree, stepwise EM"] = ts.LatentTree(inference="stepwise", n_jobs=1)
        models["Independent words"] = ts.BernoulliMixture(1, n_jobs=1)
        for name, model in models.items():
            seconds, score = timed(partial(model.fit, train))[0], model.score(test) / len(test)
            found[name, n_words] = seconds, score
            predicted = (f"{x:.4f}" for x in model.prediction_scores(test, N_ASKED).values())
            print_row(n_words, name, f"{seconds:.2f}", f"{score:.3f}", *predicted)
        if n_words == 500:
            seconds, score = _scikit_learn(train, test)
            name = "scikit-learn BernoulliRBM, defaults"
            print_row(n_words, name, f"{seconds:.2f}", f"{score:.3f}", "", "", "")
    seconds, score = found["LatentTree", 500]
    name, ratio = f"Times faster than HLTA's recorded {HLTA_SECONDS:.0f} s", HLTA_SECONDS / seconds
    print_target(name, f"{ratio:.0f}", "20", ratio >= 20)
    print_target("Latent tree at 500 words", f"{score:.3f}", str(HLTA_SCORE), score > HLTA_SCORE)


def _scikit_learn(train: ts.Corpus, test: ts.Corpus) -> tuple[float, float]:
    """Seconds, and the exact likelihood of its weights."""
    peer = BernoulliRBM(20, random_state=0)
    seconds, _ = timed(partial(peer.fit, train.counts().toarray().astype(np.float64)))
    return seconds, likelihood_of_machine(peer, test, "exact")


def likelihood_of_machine(peer: BernoulliRBM, test: ts.Corpus, method: str) -> float:
    """Of a held-out document, which scikit-learn cannot give itself."""
    machine = Machine(peer.components_.T, peer.intercept_visible_, peer.intercept_hidden_, False)
    values, scales = machine.log_unnormalised(test.tokens), machine.scales(test.tokens)
    return Normaliser(machine).scores(values, scales, Request(method)).values.mean()


def run_annealing(data: Path) -> None:
    columns = "Corpus", "Model", "Mean error", "Largest error", "Mean reported std_error"
    print_head("Annealing against enumeration: 20 topics, 2,000 words, nats a document", *columns)
    for name in ("search-snippets", "ap-news"):
        corpus = shuffled(ts.read(data / f"{name}.parquet", max_words=2000))
        for kind in (ts.RBM, ts.ReplicatedSoftmax):
            model = kind().fit(corpus[300:])
            exact, annealed = (model.likelihood(corpus[:300], way) for way in ("exact", "ais"))
            errors = (annealed["log_likelihood"] - exact["log_likelihood"]).abs()
            figures = errors.mean(), errors.max(), annealed["std_error"].mean()
            print_row(name, kind.__name__, *(f"{figure:.3f}" for figure in figures))


def run_newsgroups(data: Path) -> None:
    corpus = shuffled(ts.read(data / "20-newsgroups.parquet", max_words=20_000))
    train, test = corpus[1000:], corpus[:1000]
    columns = "Model", "Seconds to fit", "Seconds to score", "Held-out log-likelihood", "NPMI"
    print_head(f"20 Newsgroups at {corpus.shape[1]:,} words, on every thread", *columns)
    for kind in LATENT:
        fitting, model = timed(partial(kind().fit, train))
        scoring, score = timed(partial(model.score, test))
        figures = f"{fitting:.1f}", f"{scoring:.2f}", f"{score / len(test):.1f}"
        print_row(kind.__name__, *figures, f"{model.coherence(train)['coherence'].mean():.3f}")
