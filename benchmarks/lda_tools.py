"""Gibbs sampling for LDA by each tool, with the same fixed priors, timing only the sweeps."""

import tempfile
import warnings
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import gammaln

import topicsmith as ts
from benchmarks.common import timed
from benchmarks.sampling import sampling
from topicsmith.api.catalogue import shipped_script
from topicsmith.engine.priors import check_fixed
from topicsmith.engine.problem import Settings
from topicsmith.script.check import read_network

BETA = 0.01


@dataclass(frozen=True)
class Job:
    documents: list[list[str]]
    n_topics: int
    n_sweeps: int
    n_threads: int
    seed: int

    @property
    def alpha(self) -> float:
        return min(0.1, 10 / self.n_topics)


@dataclass(frozen=True)
class Run:
    seconds: float
    log_joint: float  # per token
    n_sweeps: int


def log_joint(job: Job, state: pl.DataFrame) -> float:
    """log p(words, topics) per token, from a table of doc, word and topic: one judge for all."""

    def dirichlet(component: str, outcome: str, prior: float, n_outcomes: int) -> float:
        counts = state.group_by(component, outcome).len()["len"].to_numpy()
        totals = state.group_by(component).len()["len"].to_numpy()
        mass = prior * n_outcomes
        gained = (gammaln(counts + prior) - gammaln(prior)).sum()
        return float(gained - (gammaln(totals + mass) - gammaln(mass)).sum())

    assert len(state) == sum(map(len, job.documents))
    topics = dirichlet("doc", "topic", job.alpha, job.n_topics)
    return (topics + dirichlet("topic", "word", BETA, state["word"].n_unique())) / len(state)


@contextmanager
def our_sampler(job: Job, corpus: ts.Corpus):
    network = read_network(shipped_script("lda"))
    priors = check_fixed(network, {"alpha": job.alpha, "beta": BETA})
    settings = Settings({"n_topics": job.n_topics}, priors, seed=job.seed, n_jobs=job.n_threads)
    with sampling(network, corpus, settings) as sampler:
        yield sampler


def topicsmith(job: Job, must_reach: float = -np.inf) -> Run:
    """Sweeps on past `n_sweeps`, on the clock, while the log joint is below `must_reach`."""
    corpus = ts.Corpus.from_tokens(job.documents)
    tokens = {
        "doc": np.repeat(np.arange(len(corpus)), corpus.tokens.lengths),
        "word": corpus.tokens.ids,
    }
    seconds, done, step = 0.0, 0, job.n_sweeps
    with our_sampler(job, corpus) as sampler:
        while True:
            seconds += timed(lambda n=step: sampler.sweep(n))[0]
            done, step = done + step, job.n_sweeps // 20
            reached = log_joint(job, pl.DataFrame(tokens | sampler.assignments().in_input_order()))
            if reached >= must_reach or done >= 3 * job.n_sweeps:
                return Run(seconds, reached, done)


def tomotopy(job: Job) -> Run:
    import tomotopy as tp

    model = tp.LDAModel(k=job.n_topics, alpha=job.alpha, eta=BETA, seed=job.seed)
    model.optim_interval = 0
    for document in job.documents:
        model.add_doc(document)
    with warnings.catch_warnings(action="ignore"):
        model.train(0, workers=job.n_threads)
        seconds, _ = timed(
            lambda: model.train(job.n_sweeps, workers=job.n_threads, callback_interval=0)
        )
    words, topics = [doc.words for doc in model.docs], [doc.topics for doc in model.docs]
    docs = np.repeat(np.arange(len(words)), list(map(len, words)))
    state = {"doc": docs, "word": np.concatenate(words), "topic": np.concatenate(topics)}
    return Run(seconds, log_joint(job, pl.DataFrame(state)), job.n_sweeps)


def topica(job: Job) -> Run:
    import topica as tc

    corpus = tc.Corpus.from_documents(job.documents)
    priors = {"alpha_sum": job.alpha * job.n_topics, "beta": BETA, "optimize_interval": 0}
    bare = {"num_samples": 1, "sample_interval": 0, "keep_theta_draws": False, "check_every": 0}

    def fit(n_sweeps: int) -> tuple[float, object]:
        model = tc.LDA(job.n_topics, seed=job.seed, num_threads=job.n_threads, **priors)
        return timed(lambda: model.fit(corpus, iters=n_sweeps, progress=False, **bare))[0], model

    # It has no separate step for setting up, so a fit of no sweeps is timed and taken off.
    with warnings.catch_warnings(action="ignore"):
        setup, (seconds, model) = fit(0)[0], fit(job.n_sweeps)
    return Run(seconds - setup, _judge_state_file(job, model.save_state), job.n_sweeps)


def mallet(job: Job, prefix: Path) -> Run:
    import jpype

    start_java(prefix)
    types, topics = jpype.JPackage("cc").mallet.types, jpype.JPackage("cc").mallet.topics
    corpus = ts.Corpus.from_tokens(job.documents)
    alphabet = types.Alphabet(jpype.JArray(jpype.JString)(corpus.vocabulary))
    instances = types.InstanceList(alphabet, None)
    for ids in np.split(corpus.tokens.ids, corpus.tokens.starts[1:-1]):
        sequence = types.FeatureSequence(alphabet, jpype.JArray(jpype.JInt)(ids))
        instances.add(types.Instance(sequence, None, None, None))
    model = topics.ParallelTopicModel(job.n_topics, job.alpha * job.n_topics, BETA)
    model.logger.setLevel(jpype.JClass("java.util.logging.Level").OFF)
    model.printLogLikelihood = False
    model.setTopicDisplay(0, 0)
    model.setOptimizeInterval(0)
    model.setRandomSeed(job.seed)
    model.setNumThreads(job.n_threads)
    model.setNumIterations(job.n_sweeps)
    model.addInstances(instances)
    seconds, _ = timed(model.estimate)
    file = jpype.JClass("java.io.File")
    return Run(
        seconds, _judge_state_file(job, lambda path: model.printState(file(path))), job.n_sweeps
    )


@cache
def start_java(prefix: Path) -> None:
    import jpype

    jars = [str(prefix / "dist" / name) for name in ("mallet.jar", "mallet-deps.jar")]
    jpype.startJVM(str(next(prefix.rglob("libjvm.*"))), "-Xmx4g", classpath=jars)


def _judge_state_file(job: Job, write) -> float:
    """MALLET's state format: doc, source, position, word number, word, topic."""
    with tempfile.TemporaryDirectory() as folder:
        write(path := f"{folder}/state.gz")
        table = pl.read_csv(
            path,
            separator=" ",
            comment_prefix="#",
            has_header=False,
            quote_char=None,
            infer_schema=False,
        )
    return log_joint(job, table.select(doc=pl.nth(0), word=pl.nth(3), topic=pl.nth(5)))
