from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import chisquare

import topicsmith as ts
from topicsmith.binary.boltzmann import chains, gibbs, summits, training
from topicsmith.binary.boltzmann.fitted import FittedMachine
from topicsmith.binary.boltzmann.levelling import Leveller, lower_overrated
from topicsmith.binary.boltzmann.machine import Machine
from topicsmith.binary.boltzmann.partition import Normaliser
from topicsmith.corpus.tokens import Tokens
from topicsmith.likelihood.scores import UNRELIABLE, Request

both_kinds = pytest.mark.parametrize("counts", [False, True])


def random_machine(n_words, n_units, counts, spread=1.0, seed=0):
    rng = np.random.default_rng(seed)
    weights = rng.normal(0, spread, (n_words, n_units))
    return Machine(weights, rng.normal(-1, 1, n_words), rng.normal(0, 0.5, n_units), counts)


def bits(n):
    return np.array(list(product((0.0, 1.0), repeat=n)))


def outcomes(n_words, counts, length=3):
    """Every set of words, or the counts of every sequence of a length."""
    if not counts:
        return bits(n_words)
    sequences = product(range(n_words), repeat=length)
    return np.array([np.bincount(sequence, minlength=n_words) for sequence in sequences])


def log_joint(machine, visible):
    """Outcomes x states of the units, straight from the energy."""
    hidden = bits(len(machine.unit_bias))
    scale = visible.sum(axis=1, keepdims=True) if machine.counts else 1
    logs = visible @ machine.weights @ hidden.T + scale * (hidden @ machine.unit_bias)
    logs += (visible @ machine.word_bias)[:, None]
    return logs - logsumexp(logs)


def scores(machine, visible, method, landmarks=None, **options):
    tokens = Tokens.from_counts(visible, None)
    values, scales = machine.log_unnormalised(tokens), machine.scales(tokens)
    return Normaliser(machine, landmarks).scores(
        values, scales, Request(method, **{"n_jobs": 1} | options)
    )


@both_kinds
@pytest.mark.parametrize("n_units", [1, 5])
def test_exact_likelihoods_and_posteriors_follow_the_energy(counts, n_units):
    machine, visible = random_machine(6, n_units, counts), outcomes(6, counts)
    joint = log_joint(machine, visible)
    posteriors = machine.posteriors(Tokens.from_counts(visible, None))
    assert np.allclose(posteriors, softmax(joint, axis=1) @ bits(n_units))
    for same in (machine, machine.flipped(np.arange(n_units) % 2 == 0)):
        assert np.allclose(scores(same, visible, "exact").values, logsumexp(joint, axis=1))


@pytest.mark.parametrize("spread", [2, 12])
def test_a_normaliser_beyond_the_range_of_floats_is_exact(spread):
    machine, hidden = random_machine(5001, 3, False, spread), bits(3)
    heights = np.logaddexp(0, hidden @ machine.weights.T + machine.word_bias).sum(axis=1)
    expected = logsumexp(hidden @ machine.unit_bias) - logsumexp(
        heights + hidden @ machine.unit_bias
    )
    assert expected < -5000
    assert np.allclose(scores(machine, np.zeros((1, 5001)), "exact").values, expected, rtol=1e-12)


@both_kinds
def test_a_sweep_preserves_the_distribution_of_the_units(counts):
    machine, rng, n_chains = random_machine(5, 3, counts, 0.5), np.random.default_rng(0), 40_000
    exact = np.exp(logsumexp(log_joint(machine, outcomes(5, counts)), axis=0))
    before = rng.choice(bits(3), n_chains, p=exact)
    after = before.copy()
    chains.Landscape(machine).sweep(after, np.full(n_chains, 3.0 if counts else 1.0), rng)
    seen = (after[:, None] == bits(3)).all(axis=2).sum(axis=0)
    assert chisquare(seen, n_chains * exact).pvalue > 1e-4
    assert (after != before).any(axis=1).mean() > 0.3


@both_kinds
@pytest.mark.parametrize(("n_words", "spread"), [(70, 0.3), (70, 6), (2500, 1)])
def test_a_steep_sweep_in_single_precision_climbs_as_exact_heights_do(counts, n_words, spread):
    machine = random_machine(n_words, 6, counts, spread)
    landscape, sampler = chains.Landscape(machine), gibbs.UnitSampler(machine)
    expected, states, heights = bits(6), bits(6), np.empty(64)
    for unit in range(6):
        is_uphill = landscape.neighbours(expected)[:, unit] > landscape.heights(expected)
        expected[is_uphill, unit] = 1 - expected[is_uphill, unit]
    sampler.sweep(states, np.full(64, 1e9), np.arange(64), gibbs.table(64, sampler.width), heights)
    assert np.array_equal(states, expected)
    assert np.allclose(heights, landscape.heights(states), rtol=2e-6, atol=1e-5)


@both_kinds
@pytest.mark.parametrize("n_rounds", [0, 1])  # more would leave the chains little to estimate
def test_annealing_agrees_with_enumeration_within_its_error(counts, n_rounds, monkeypatch):
    monkeypatch.setattr(summits, "_N_ROUNDS", n_rounds)
    machine = random_machine(40, 12, counts, 0.7)
    visible = np.outer([0, 1, 5, 40, 3000] if counts else [0, 1], np.arange(40) == 0)
    exact = scores(machine, visible, "exact").values
    runs = [scores(machine, visible, "ais", seed=seed, n_samples=32) for seed in range(4)]
    misses = np.array([run.values - exact for run in runs])
    errors = np.array([run.errors for run in runs])
    assert np.all(abs(misses) <= 5 * errors + 1e-9)
    assert 0 < errors.max() < 0.15
    assert errors.mean() < 5 * abs(misses).mean()


def with_summit(counts):
    """A machine whose likeliest state by far has every unit on, and is lower just around that."""
    machine = random_machine(400, 20, counts, 0.05)
    words = slice(1) if counts else slice(300)
    machine.weights[words], machine.word_bias[words], machine.unit_bias[:] = 8, -155.0, -0.2
    return machine


@both_kinds
def test_annealing_counts_a_state_that_chains_cannot_reach(counts, monkeypatch):
    machine = with_summit(counts)
    machine.word_bias[0] += 7 * counts
    visible = 20 * np.eye(400)[-1:] if counts else np.eye(400)[-1:]
    exact = scores(machine, visible, "exact").values
    options = {"n_samples": 8, "landmarks": None if counts else np.ones((1, 20))}
    assert np.allclose(scores(machine, visible, "ais", **options).values, exact, atol=0.01)
    monkeypatch.setattr(summits, "_N_ROUNDS", 0)
    assert scores(machine, visible, "ais", **options).values > exact + 10


@both_kinds
def test_training_levels_such_a_state(counts):
    visible = np.random.default_rng(0).poisson(0.05, (100, 400))
    visible[0, :300] = 1  # a long document in that state
    tokens = Tokens.from_counts(visible if counts else (visible > 0) * 1, None)
    learner = training._Learner(tokens, 20, counts, 100, np.random.default_rng(0))
    machine = learner.machine
    for name in "weights", "word_bias", "unit_bias":
        getattr(machine, name)[:] = getattr(with_summit(counts), name)
    machine.word_bias[0] += 7 * counts

    corners = np.array([np.ones(20), np.zeros(20)])
    before = -np.diff(chains.Landscape(machine).heights(corners))
    for _ in range(30):
        learner.step(np.arange(len(tokens)), 1)
    assert -np.diff(chains.Landscape(machine).heights(corners)) < 0.5 * before


def test_levelling_lowers_a_summit_and_leaves_the_mean_state():
    machine, corners = with_summit(True), np.array([np.ones(20), np.full(20, 0.3)])
    machine.word_bias[0] += 7
    before = chains.Landscape(machine).heights(corners)
    ceiling = before[0] - 3
    Leveller(machine, corners[1], ceiling).lower_all(corners[:0], 0.01, np.random.default_rng(0), 1)
    after = chains.Landscape(machine).heights(corners)
    assert np.allclose(after, [ceiling, before[1]], atol=0.02)


@pytest.mark.parametrize("is_deserved", [False, True])
def test_a_summit_over_sets_is_lowered_unless_documents_are_there(is_deserved):
    machine, rng, states = random_machine(60, 6, False, 0.1), np.random.default_rng(0), bits(6)
    machine.word_bias[:] -= 2
    machine.weights[:20], machine.word_bias[:20], machine.unit_bias[:] = 4, -23.0, -3.4
    before = softmax(chains.Landscape(machine).heights(states))
    assert before[-1] > 0.8
    wanted = before if is_deserved else np.append(before[:-1] / before[:-1].sum(), 0)
    hidden = rng.choice(states, 2000, p=wanted)
    present = rng.logistic(size=(2000, 60)) < hidden @ machine.weights.T + machine.word_bias
    tokens = Tokens.from_counts(present * 1, None)
    lower_overrated(machine, tokens, hidden.mean(axis=0), hidden[:32], states[-1:], rng, 1)
    after = softmax(chains.Landscape(machine).heights(states))
    assert after[-1] == before[-1] if is_deserved else after[-1] < 0.04


@both_kinds
def test_neighbours_have_the_heights_of_the_energy(counts):
    machine = random_machine(5, 3, counts)
    heights = logsumexp(log_joint(machine, outcomes(5, counts, 1)), axis=0)
    found = chains.Landscape(machine).neighbours(bits(3))
    assert np.ptp(chains.Landscape(machine).heights(bits(3)) - heights) < 1e-9
    assert np.ptp(found - heights[np.arange(8)[:, None] ^ [4, 2, 1]]) < 1e-9


def test_annealing_ignores_threads_and_owns_up_to_few_chains(monkeypatch):
    monkeypatch.setattr(gibbs, "_WORK_PER_GROUP", 20_000)  # two groups
    machine, visible = random_machine(8, 30, False), bits(8)[:3]
    one, two = (scores(machine, visible, "auto", n_samples=20, n_jobs=n) for n in (1, 2))
    assert np.array_equal(one.values, two.values)
    assert set(one.methods) == {"ais"}
    assert set(scores(machine, visible, "ais", n_samples=3).methods) == {"ais" + UNRELIABLE}
    with pytest.raises(ts.TopicsmithError, match="ais"):
        scores(machine, visible, "exact")
    with pytest.raises(ts.TopicsmithError, match="chains"):
        scores(machine, visible, "ais", n_samples=1)


def test_a_token_gains_what_it_adds_to_the_other_words():
    machine, visible = random_machine(4, 3, True), np.array([[2, 0, 1, 0], [0] * 4, [0, 5, 0, 0]])
    with_it = np.array([[1, 0, 1, 0], [2, 0, 1, 0], [0, 1, 0, 0]])
    without = np.array([[0, 0, 1, 0], [2, 0, 0, 0], [0, 0, 0, 0]])
    more, less = (machine.log_unnormalised(Tokens.from_counts(x, None)) for x in (with_it, without))
    assert np.allclose(machine.log_gains(Tokens.from_counts(visible, None)), more - less)


@both_kinds
def test_a_unit_is_described_by_its_own_words_not_by_what_long_documents_have(counts):
    rng = np.random.default_rng(0)
    on = rng.random((3000, 2)) < 0.3
    long = on.any(axis=1, keepdims=True)
    chances = np.hstack(
        [np.where(on, 0.4, 0.01).repeat(5, axis=1), (0.1 + 0.8 * long).repeat(5, 1)]
    )
    weights = np.zeros((15, 2))
    weights[:5, 0] = weights[5:10, 1] = 3
    machine = Machine(weights + 2 * counts, np.zeros(15), np.full(2, -3.0), counts)
    present = rng.random(chances.shape) < chances
    fit = FittedMachine(machine, on.mean(axis=0), present.T @ (on / on.sum(axis=0)), on)
    words = [sorted(own) for own in fit.topic_words(present.mean(axis=0), 10)]
    assert words == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]


@pytest.mark.parametrize("seed", range(5))
def test_units_do_not_all_learn_one_theme(texts, seed):
    labels = ts.RBM(3, random_state=seed).fit(texts).label(texts)["topic"].to_list()
    assert sorted(labels[:3]) == [0, 1, 2]
    assert labels == labels[:3] * 20


@both_kinds
@pytest.mark.parametrize("seed", range(3))
def test_training_finds_a_planted_distribution(counts, seed):
    weights = np.kron(np.eye(2), np.full((3, 1), 2.0 if counts else 4.0))
    truth = Machine(weights, np.full(6, -2.0), np.full(2, -1.2 if counts else -6.5), counts)
    visible = outcomes(6, counts, 4)
    chances = np.exp(logsumexp(log_joint(truth, visible), axis=1))
    drawn = np.random.default_rng(0).choice(visible, 5000, p=chances)
    model = (ts.ReplicatedSoftmax if counts else ts.RBM)(4, random_state=seed).fit(drawn)

    means = chances @ visible / (4 if counts else 1)
    independent = visible @ np.log(means) + (0 if counts else (1 - visible) @ np.log1p(-means))
    learnt = model.score_samples(visible)
    assert np.isclose(logsumexp(learnt), 0)
    assert chances @ (np.log(chances) - learnt) < 0.1 * chances @ (np.log(chances) - independent)
    shown = Machine(model.components_.T, model.intercept_visible_, model.intercept_hidden_, counts)
    assert np.allclose(logsumexp(log_joint(shown, visible), axis=1), learnt)
