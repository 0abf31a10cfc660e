"""The sweeps and updates that fit PFA and BPFA draw from the right distribution.

Each comparison allows 4.5 standard errors, which a right sampler exceeds about once in 10,000.
"""

from contextlib import contextmanager

import numpy as np
import pytest
from oracle import running
from poisson_reference import State, from_prior, full_sweep
from scipy.special import gammaln, softmax

import topicsmith as ts
from topicsmith.corpus.tokens import offsets
from topicsmith.engine.layout import PADDING
from topicsmith.engine.updates.repeats import replace_tokens
from topicsmith.engine.updates.starting import start_updates

LIMIT = 4.5
N_DOCS, N_WORDS, N_TOPICS = SHAPE = 4, 4, 3


class Chain:
    """The sampler and updates that `fit` runs, with their state as the reference has it."""

    def __init__(self, sampler, updates):
        self.sampler, self.updates = sampler, updates

    def advance(self):
        self.sampler.sweep()
        for update in self.updates.values():
            update.step(settled=True)

    def put(self, x, r, p, eta, rng):
        sampler = self.sampler
        x = x[sampler.layout.order]
        docs, words, topics = np.unravel_index(np.repeat(np.arange(x.size), x.ravel()), x.shape)
        topics = topics[np.lexsort((rng.random(len(docs)), words, docs))]
        padding = np.zeros(PADDING, dtype=np.int64)
        words, topics = np.append(words, padding), np.append(topics, padding)
        starts = offsets(x.sum(axis=(1, 2)))
        replace_tokens(sampler, starts, words.astype(np.uint32), topics.astype(np.uint16))
        sampler.recount()
        sampler.set_priors(sampler.priors | {"eta": np.full((1, 1), eta)})
        self.updates["theta"].publish(r, p)

    def get(self):
        rates = self.updates["theta"]
        return self.tokens(), rates.r, rates.p, self.sampler.priors["eta"].item()

    def tokens(self):
        sampler, state = self.sampler, self.sampler.state
        docs = np.repeat(sampler.layout.order, np.diff(state["word_starts"]))
        sizes = sampler.shapes.sizes
        x = np.zeros((len(sampler.documents), sizes["word"], sizes["topic"]), dtype=np.int64)
        np.add.at(x, (docs, state["word_ids"][: len(docs)], state["topic_state"][: len(docs)]), 1)
        return x


@contextmanager
def chain_of(model, counts):
    corpus = ts.Corpus.from_counts(counts)
    with running(model.set_params(n_jobs=1), corpus) as (_, sampler):
        yield Chain(sampler, start_updates(sampler, corpus))


def stacked(states):
    return State(*map(np.array, zip(*states, strict=True)))


def moments(state):
    """Copies x statistics. They are bounded, or nearly, and ignore the topics' numbering."""
    x, p = state.x, state.p
    r, eta = state.r / (1 + state.r), state.eta / (1 + state.eta)
    size = np.log1p(x.sum(axis=(1, 2)))
    by_doc, by_word = (np.count_nonzero(x.sum(axis=axis), axis=1) for axis in (2, 1))
    by_topic = r, r * r, p, p * p, r * p, size, size * p, size * r, by_doc, by_doc * r, by_word
    y = x.sum(axis=3)
    orders = (gammaln(y + 1) - gammaln(x + 1).sum(axis=3)).sum(axis=(1, 2))
    whole = [eta, eta * by_word.sum(axis=1), np.log1p(orders)]
    whole += [(y == n).sum(axis=(1, 2)) for n in (1, 2, 3)]
    return np.column_stack([*(values.sum(axis=1) for values in by_topic), *whole])


def z_scores(difference, *samples):
    variance = sum(sample.var(axis=0) / len(sample) for sample in samples)
    return np.abs(difference) / np.sqrt(variance + 1e-18)


@pytest.mark.parametrize(
    ("kind", "form", "strategy"),
    [
        (ts.PFA, "gamma-poisson", "dense"),
        (ts.PFA, "beta-gamma", "sparse"),
        (ts.PFA, "beta-gamma-gamma", "dense"),
        (ts.BPFA, "gamma-poisson", "sparse"),
        (ts.BPFA, "beta-gamma", "dense"),
        (ts.BPFA, "beta-gamma-gamma", "sparse"),
    ],
)
def test_geweke(kind, form, strategy, n_copies=1500):
    """Parameters and data drawn from the model are still such a draw after a sweep (Geweke 2004).

    The copies are independent, so there is no burn-in and no autocorrelation.
    """
    rng = np.random.default_rng(0)
    drawn = from_prior(form, (n_copies, *SHAPE), rng)
    # The prior has no mean length. A sweep all but never crosses this limit, so it does no harm.
    kept = np.isin(drawn.x.sum(axis=(1, 2, 3)), np.arange(1, 200))
    before = list(zip(drawn.x[kept], drawn.r[kept], drawn.p[kept], drawn.eta[kept], strict=True))
    after = []
    model = kind(N_TOPICS, form=form, strategy=strategy)
    with chain_of(model, np.ones((N_DOCS, N_WORDS))) as chain:
        for copy in before:
            chain.put(*copy, rng)
            chain.advance()
            chain.advance()
            after.append(chain.get())
    old, new = stacked(before), stacked(after)
    changes = moments(new) - moments(old)
    assert z_scores(changes.mean(axis=0), changes).max() < LIMIT

    # Standing still would pass that, and so would changing the data.
    seen = (lambda y: y > 0) if kind is ts.BPFA else (lambda y: y)
    assert np.array_equal(seen(new.x.sum(axis=3)), seen(old.x.sum(axis=3)))
    assert (new.x != old.x).any(axis=(1, 2, 3)).mean() > 0.5
    assert (new.eta != old.eta).all() and (new.p != old.p).mean() > 0.99
    assert (new.r != old.r).all() != (form == "beta-gamma")
    assert (new.x.sum() != old.x.sum()) == (kind is ts.BPFA)


@pytest.mark.parametrize("kind", [ts.PFA, ts.BPFA])
def test_a_long_chain_agrees_with_the_full_sweep(kind, n_copies=400, n_batches=25):
    counts = np.array([[3, 1, 0, 0], [2, 0, 0, 1], [0, 0, 4, 1], [0, 0, 0, 0], [0, 1, 1, 0]])
    form, rng = "beta-gamma-gamma", np.random.default_rng(0)
    x = rng.multinomial(np.tile(counts, (n_copies, 1, 1)), [1 / N_TOPICS] * N_TOPICS)
    halves = np.full((n_copies, N_TOPICS), 0.5)
    reference = State(x, halves, halves, np.ones(n_copies))
    for _ in range(100):
        reference = full_sweep(reference, form, kind is ts.BPFA, rng)
    with chain_of(kind(N_TOPICS, form=form), counts) as chain:
        states = [chain.advance() or chain.get() for _ in range(100 * (n_batches + 1))]
    ours = moments(stacked(states[100:])).reshape(n_batches, 100, -1).mean(axis=1)
    theirs = moments(reference)
    assert z_scores(ours.mean(axis=0) - theirs.mean(axis=0), ours, theirs).max() < LIMIT


@pytest.mark.parametrize("strategy", ["dense", "sparse"])
@pytest.mark.parametrize("kind", [ts.PFA, ts.BPFA])
def test_tokens_follow_their_exact_posterior(kind, strategy, n_batches=30):
    counts = np.array([[2, 1], [1, 0]])
    r, p, eta = np.array([12.0, 0.4]), np.array([0.15, 0.5]), 0.3
    # Each of the three words that occur has a count for each topic, along an axis of its own.
    a, b, c = np.reshape(np.indices((10,) * 6, np.int8), (3, 2, -1))
    if kind is ts.PFA:
        possible = (a.sum(axis=0) == 2) & (b.sum(axis=0) == 1) & (c.sum(axis=0) == 1)
    else:
        possible = a.any(axis=0) & b.any(axis=0) & c.any(axis=0) & ((a + b + c).sum(axis=0) < 20)
    a, b, c = cells = np.array([a, b, c])[..., possible].transpose(0, 2, 1).astype(float)
    logs = gammaln(r + a + b) + gammaln(r + c) + (a + b + c) * np.log(p)
    logs += gammaln(eta + a + c) + gammaln(eta + b) - gammaln(2 * eta + a + b + c)
    posterior = softmax((logs - gammaln(cells + 1).sum(axis=0)).sum(axis=1))
    exact = np.einsum("s,csk->ck", posterior, np.log1p(cells))

    drawn = []
    with chain_of(kind(2, r=r, eta=eta, strategy=strategy), counts) as chain:
        chain.updates.pop("theta").publish(r, p)
        for _ in range(200 * (n_batches + 1)):
            chain.advance()
            drawn.append(chain.tokens()[counts > 0])
    means = np.log1p(drawn[200:]).reshape(n_batches, 200, 3, 2).mean(axis=1)
    assert z_scores(means.mean(axis=0) - exact, means).max() < LIMIT


@pytest.mark.parametrize("strategy", ["dense", "sparse"])
def test_the_tables_follow_a_growing_number_of_tokens(strategy):
    # A word in eight documents has room for eight topics, until its repeats need more.
    present = np.kron(np.eye(5), np.ones((8, 6)))
    with chain_of(ts.BPFA(30, r=2.0, eta=1.0, strategy=strategy), present) as chain:
        for _ in range(60):
            chain.sampler.sweep()
            chain.updates["theta"].publish(np.full(30, 2.0), np.full(30, 0.8))
            chain.updates["word"].step(settled=True)
        by_word = chain.tokens().sum(axis=0)
        assert np.count_nonzero(by_word, axis=1).max() > 8
        assert np.array_equal(chain.sampler.snapshots()["phi"].toarray(), by_word)
