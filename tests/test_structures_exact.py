"""The samplers for structures beyond LDA, against answers computed without them.

A correct sampler fails each comparison with chance `FALSE_ALARMS`, unless a test says otherwise.
"""

from collections import Counter

import numpy as np
import pytest
from oracle import (
    FALSE_ALARMS,
    assert_batches_match_serial,
    fit_of,
    input_order,
    plant_bug,
    running,
)
from planted import planted
from scipy import stats
from scipy.integrate import cumulative_trapezoid
from scipy.special import gammaln, softmax
from stories import runs, states_in_batches, sweeps_from_exact_draws
from structured import STRUCTURES, franchise, mixture, pachinko, ramp

import topicsmith as ts
from topicsmith.api.catalogue import shipped_script
from topicsmith.engine.updates.logistic_normal import metropolis_pass
from topicsmith.engine.updates.starting import start_updates
from topicsmith.engine.updates.unbounded import sample_concentration

PAIRS = [(name, s) for name, (_, strategies) in STRUCTURES.items() for s in strategies]


def uniformity(places, n_bins=20):
    return fit_of(np.histogram(places, n_bins, (0, 1))[0], np.full(n_bins, 1 / n_bins))


def places_of(new, p, rng):
    """Where an outcome falls in its distribution, in numerical order and by falling probability."""
    rank, within = np.argsort(np.argsort(-p)), rng.random() * p[new]
    return p[:new].sum() + within, p[rank < rank[new]].sum() + within


@pytest.mark.parametrize(("name", "strategy"), PAIRS)
def test_sweeps_preserve_the_exact_posterior(name, strategy):
    p_value, used = sweeps_from_exact_draws(STRUCTURES[name][0], strategy)
    assert strategy in used
    assert p_value > FALSE_ALARMS


@pytest.mark.parametrize(("name", "strategy"), PAIRS)
def test_batches_commit_the_same_moves_on_any_number_of_threads(name, strategy):
    told = STRUCTURES[name][0]
    assert states_in_batches(told, strategy, 1) == states_in_batches(told, strategy, 2)


@pytest.mark.parametrize(
    ("name", "strategy", "right", "wrong"),
    [
        ("mixture", "cluster", "direction * n_earlier", "0 * n_earlier"),
        ("biterm", "enumerate", "float32(first_value == second_value)", "float32(0)"),
        ("linear", "dense", "(target - after) ** 2) / 2", "(target - after) ** 2) / 3"),
    ],
)
def test_a_planted_bug_is_caught(monkeypatch, name, strategy, right, wrong):
    plant_bug(monkeypatch, right, wrong)
    assert sweeps_from_exact_draws(STRUCTURES[name][0], strategy)[0] < FALSE_ALARMS


@pytest.mark.parametrize("strategy", ["cluster", "enumerate"])
def test_long_documents_follow_their_conditional(strategy):
    """The weights are far below the smallest float. Documents are alike, so that they compete."""
    rng = np.random.default_rng(0)
    counts = np.array([*rng.multinomial(2000, [0.6, 0.3, 0.1], 8), *[[3000, 0, 0]] * 4])
    told = mixture(11, [np.repeat(range(3), row) for row in counts])
    alpha, beta = told.priors["alpha"], told.priors["beta"]
    places, doubts = [], []
    with running(told.model(strategy=strategy), told.corpus()) as (_, sampler):
        state, order = sampler.state["topic_state"][:12], sampler.layout.order
        for _ in range(400):
            state[:] = topics = rng.integers(11, size=12)
            sampler.recount()
            sampler.sweep()
            for place, own in enumerate(counts[order]):
                members = (topics == np.arange(11)[:, None]) & (np.arange(12) != place)
                seen = members @ counts[order] + beta
                logs = (gammaln(seen + own) - gammaln(seen)).sum(axis=1)
                logs -= gammaln(seen.sum(axis=1) + own.sum()) - gammaln(seen.sum(axis=1))
                p = softmax(logs + np.log(members.sum(axis=1) + alpha))
                topics[place] = state[place]
                places.append(places_of(topics[place], p, rng))
                doubts.append(1 - p.max())
    assert np.mean(doubts) > 0.2
    assert min(map(uniformity, np.transpose(places))) > FALSE_ALARMS


@pytest.mark.parametrize("model", ["pachinko", "hierarchical", "author-topic"])
def test_elimination_follows_the_conditional_beyond_one_vector(model):
    """Replay sweeps over 11 x 19 pairs (x, y) with the textbook formula."""
    rng = np.random.default_rng(0)
    text = [rng.permutation(np.arange(40) % 10) // rng.integers(1, 3, 40) for _ in range(6)]
    text[0][:10] = range(10)
    words, docs = np.concatenate(text), np.repeat(range(6), 40)
    stops, by_author = model == "hierarchical", model == "author-topic"
    told = pachinko(11 - stops, 19 - stops, text, stops)
    alpha, alphas, beta = (told.priors[name] for name in ("alpha", "alphas", "beta"))
    x, y = np.indices((11, 19))
    emitters = np.where(stops & ((x == 0) | (y == 0)), 19 + x, y)
    names, writes = ("upper", "lower"), np.ones((6, 11), dtype=bool)
    if by_author:
        names, alphas, writes[1, :9], writes[2, 4] = ("author", "topic"), ramp(19), False, False
        told.script, told.sizes = shipped_script(model), {"n_topics": 19}
        told.priors = {"alpha": alphas, "beta": beta}
        told.others = {"authors": [[f"{a:02}" for a in np.flatnonzero(w)[::-1]] for w in writes]}
    n_xy, n_kw, places = np.zeros((6, 11, 19)), np.zeros((30, 10)), []

    def count(i, pair, change):
        n_xy[0 if by_author else docs[i], *pair] += change
        n_kw[emitters[*pair], words[i]] += change

    def conditional(i):
        own = n_xy[0 if by_author else docs[i]]
        first = writes[docs[i]] if by_author else own.sum(axis=1) + alpha
        second = (own + alphas) / (own + alphas).sum(axis=1, keepdims=True)
        emitted = (n_kw[:, words[i]] + beta) / (n_kw + beta).sum(axis=1)
        p = first[:, None] * second * emitted[emitters]
        return p.ravel() / p.sum()

    with running(told.model(strategy="eliminate"), told.corpus()) as (_, sampler):
        assert sampler.plan.strategies == ("eliminate",)

        def pairs():
            return np.transpose([sampler.assignments().in_input_order()[name] for name in names])

        now = pairs()
        for i, pair in enumerate(now):
            count(i, pair, 1)
        for _ in range(80):
            sampler.sweep()
            before, now = now, pairs()
            for i in input_order(sampler):
                count(i, before[i], -1)
                places.append(places_of(now[i] @ [19, 1], conditional(i), rng))
                count(i, now[i], 1)
    assert min(map(uniformity, np.transpose(places))) > FALSE_ALARMS


@pytest.mark.parametrize("told_of_counts", [True, False], ids=["honest", "planted bug"])
def test_metropolis_passes_preserve_the_joint_of_log_shares_and_counts(told_of_counts):
    """Draw both from the model and resample the log-shares: they must still look drawn so."""
    rng, n_docs = np.random.default_rng(0), 50_000
    mean, root = np.array([0.5, -1, 0]), np.array([[1.5, 0, 0], [0.9, 0.8, 0], [-1, 0.3, 1.2]])
    before = mean[:, None] + root @ rng.standard_normal((3, n_docs))
    lengths = rng.choice([0, 1, 5, 60], n_docs)
    counts = rng.multinomial(lengths, softmax(before, axis=0).T).T.astype(float)
    eta = before.copy()
    for _ in range(4):
        metropolis_pass(eta, counts * told_of_counts, mean, np.linalg.inv(root @ root.T), rng)
    white = np.linalg.solve(root, eta - mean[:, None])
    law = stats.binom(lengths, softmax(eta, axis=0))
    places = [
        *stats.norm.cdf(white),
        stats.chi2.cdf((white**2).sum(axis=0), 3),
        *(law.cdf(counts) - rng.random(counts.shape) * law.pmf(counts)),
    ]
    assert (min(map(uniformity, places)) > FALSE_ALARMS) == told_of_counts
    assert (eta != before).mean() > 0.8


def test_the_hdp_preserves_the_franchises_posterior_over_partitions():
    """Start from exact seatings, and alternate sweeps with draws of tables and weights."""
    told, n_draws = franchise([[0, 1, 0], [], [1, 0]], alpha=1.7, gamma=0.8), 6000
    seatings, exact = list(runs(told.story)), Counter()
    p = np.array([seating.probability for seating in seatings])
    p /= p.sum()
    for seating, chance in zip(seatings, p, strict=True):
        exact[tuple(seating.values["topic"])] += chance
    model, corpus, seen, n_changed = told.model(), told.corpus(), Counter(), 0
    with running(model, corpus) as (_, sampler):
        update = start_updates(sampler, corpus)["theta"]
        order, state = input_order(sampler), sampler.state["topic_state"][:5]
        for chosen in np.random.default_rng(0).choice(len(p), n_draws, p=p):
            values = seatings[chosen].values
            state[:] = np.array(values["topic"])[order]
            sampler.recount()
            update._publish(np.bincount(values["dish"], minlength=sampler.shapes.sizes["topic"]))
            for _ in range(2):
                sampler.sweep()
                update.step(settled=True)
            sampler.sweep()
            numbers = {}
            found = [numbers.setdefault(k, len(numbers)) for k in state[np.argsort(order)]]
            seen[tuple(found)] += 1
            n_changed += found != values["topic"]
    assert len(exact) == 52  # the partitions of five tokens
    assert (
        fit_of(np.array([seen[key] for key in exact]), np.array([*exact.values()])) > FALSE_ALARMS
    )
    assert n_changed > 0.3 * n_draws


@pytest.mark.parametrize(("n_tables", "sizes"), [(1, [1]), (3, [12]), (9, [1, 2, 7, 40])])
def test_a_concentration_keeps_its_posterior(n_tables, sizes):
    """That is its Gamma(1, rate 0.1) prior times a^tables, times G(a) / G(a + n) for each size."""
    rng, sizes, grid = np.random.default_rng(0), np.array(sizes), np.geomspace(1e-7, 400, 20_000)
    logs = n_tables * np.log(grid) - 0.1 * grid
    logs += (gammaln(grid) - gammaln(grid + sizes[:, None])).sum(axis=0)
    below = cumulative_trapezoid(np.exp(logs - logs.max()), grid, initial=0)
    below /= below[-1]
    before = np.interp(rng.random(20_000), below, grid)
    after = np.array([sample_concentration(now, n_tables, sizes, rng) for now in before])
    assert uniformity(np.interp(after, grid, below)) > FALSE_ALARMS
    assert stats.spearmanr(before, after).statistic < 0.9


@pytest.mark.parametrize(
    ("name", "sizes", "alpha"), [("mixture", {"n_topics": 20}, 0.002), ("hdp", {}, 0.1)]
)
def test_batches_reach_the_quality_of_serial_gibbs(monkeypatch, name, sizes, alpha):
    """If the two are equally good, this fails about 1 time in 2,000 (Student's t, 18 degrees)."""
    corpus = planted(n_docs=1000, length=20, n_words=500, alpha=(alpha,) * 10)[0]

    def reached():
        script, options = shipped_script(name), {"n_sweeps": 150, "n_jobs": 1}
        models = (ts.Model(script, sizes, random_state=seed, **options) for seed in range(10))
        return np.array([model.fit(corpus).trace_["log_joint"][-1] for model in models])

    assert_batches_match_serial(monkeypatch, reached, len(corpus), 0.03)
