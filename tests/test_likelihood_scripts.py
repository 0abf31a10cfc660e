"""Generated likelihoods, against enumeration of stories that share no code with the compiler.

To try more networks, set TOPICSMITH_NETWORKS to a range of seeds, such as 100:140.
"""

import os
from functools import cache
from itertools import combinations_with_replacement

import numpy as np
import pytest
from random_networks import random_network
from scipy import sparse, special, stats
from stories import runs

import topicsmith as ts
from topicsmith.api.catalogue import shipped_script
from topicsmith.engine.encoding import learn_encoding
from topicsmith.engine.estimates import Estimates
from topicsmith.engine.fitted import Fitted
from topicsmith.engine.fold_in import FoldIn
from topicsmith.engine.priors import check_fixed, starting_priors
from topicsmith.likelihood.copied import Copied
from topicsmith.likelihood.correlated import Effort
from topicsmith.likelihood.replicates import combine
from topicsmith.script.check import read_network
from topicsmith.script.shapes import resolve
from topicsmith.storage.sparse import Sparse

MORE = range(*map(int, os.environ.get("TOPICSMITH_NETWORKS", "0:0").split(":")))
# Chosen by structure alone, to cover the most with the fewest kernels.
CHOSEN = [(80, "auto"), (148, "ais"), (197, "smc")]


def with_random_counts(script, corpus, sizes=None, priors=None, normals=None):
    """A model that no sampler had to be compiled for, and its counts: components x outcomes."""
    network, rng = read_network(script), np.random.default_rng(0)
    encoding = learn_encoding(network, corpus)[0]
    shapes = resolve(network, sizes or {}, encoding.sizes(0))
    tables = {
        node: rng.gamma(0.3, 20, (shapes.components(node), shapes.outcomes(node)))
        for node in network.shared_nodes
    }
    counts = {n.name: Sparse.of(sparse.csr_array(t.T if n.emits else t)) for n, t in tables.items()}
    priors = starting_priors(shapes, check_fixed(network, priors or {}))
    fitted = {
        name: {
            "mean": np.array(mean),
            "covariance": np.array(spread),
            "dirichlet": np.ones(len(mean)),
        }
        for name, (mean, spread) in (normals or {}).items()
    }
    fit = Fitted(encoding, FoldIn(Estimates(shapes, priors, counts, fitted)), None, None)
    by_inputs = {n.name: t.reshape(*shapes.inputs(n), -1) for n, t in tables.items()}
    return ts.Model(script, n_jobs=1)._adopt(fit), by_inputs


class FixedUrns:
    """Urns of which the shared ones hold `counts`, and never change."""

    def __init__(self, urns, counts):
        self.urns, self.counts, self.skip = urns, counts, urns.skip

    def entry(self, name, entries):
        self.urns.weigh(1 / len(entries))
        return self.urns.entry(name, entries)

    def draw(self, name, urn, prior):
        self.observe(value := self.urns.pick(name, range(len(prior))), urn, prior)
        return value

    def observe(self, value, urn, prior):
        node, doc, *given = urn
        if doc is not None:
            return self.urns.observe(value, urn, prior)
        weights = self.counts[node][tuple(given)] + prior
        return self.urns.weigh(weights[value] / weights.sum())


def enumerated(story, counts):
    return np.log(sum(run.probability for run in runs(lambda u: story(FixedUrns(u, counts)))))


def assert_matches(table, expected, precision=0.03):
    errors = table["std_error"].to_numpy()
    assert errors.max() < precision
    allowed = np.where(table["method"] == "exact", 1e-12, 6 * errors + 1e-6)
    assert np.all(abs(table["log_likelihood"].to_numpy() - expected) <= allowed), (table, expected)


@pytest.mark.parametrize(
    ("seed", "method"), [(seed, m) for seed in MORE for m in ("ais", "smc")] or CHOSEN
)
def test_random_networks(seed, method):
    told = random_network(seed)[0]
    model, counts = with_random_counts(told.script, corpus := told.corpus(), priors=told.priors)
    expected = []
    for text, authors in list(zip(told.columns["text"], told.columns["authors"], strict=True)):
        told.columns.update(text=[text], tags=[[]], authors=[authors])  # which the story reads
        expected.append(enumerated(told.story, counts))
    assert_matches(model.likelihood(corpus, method, n_samples=200_000), expected)


def named(documents):
    return [[f"x{word}" for word in document] for document in documents]


def test_segments_have_windows_of_their_own():
    script = shipped_script("multi-grain-lda").replace("text, 10", "text, 2")
    priors = {"gamma": 0.3, "mix": 0.4, "alpha": 0.2, "alpha_local": 0.5, "beta": 0.1}
    corpus = ts.Corpus.from_tokens(named([text := [0, 1, 2]]))
    model, counts = with_random_counts(script, corpus, {"n_topics": 2, "n_local": 2}, priors)

    def story(urns, words=text):
        for position, word in enumerate(words):
            window = position // 2 + urns.draw("", ("psi", 0, position // 2), [0.3] * 3)
            if urns.draw("", ("pi", 0, window), [0.4] * 2):
                source = 2 + urns.draw("", ("local", 0, window), [0.5] * 2)
            else:
                source = urns.draw("", ("theta", 0), [0.2] * 2)
            urns.observe(word, ("phi", None, source), [0.1] * 3)

    whole, first = enumerated(story, counts), enumerated(lambda u: story(u, text[:1]), counts)
    assert_matches(model.likelihood(corpus, n_samples=200_000), [whole])
    assert_matches(model.completion(corpus, n_samples=200_000), [whole - first])
    with pytest.raises(ts.TopicsmithError, match="multi_grain_lda` has no exact likelihood"):
        model.likelihood(corpus, "exact")


def test_labels_are_conditioned_on():
    text, tags = [[0, 1, 2, 0]] * 3, [[0, 2], [1], []]
    corpus = ts.Corpus.from_tokens(named(text), tags=named(tags))
    priors = {"alpha": 0.3, "beta": 0.1}
    model, counts = with_random_counts(shipped_script("labeled-lda"), corpus, priors=priors)

    def story(urns, allowed):
        for word in text[0]:
            topic = allowed[urns.draw("", ("theta", 0), [0.3] * len(allowed))]
            urns.observe(word, ("phi", None, topic), [0.1] * 3)

    expected = [enumerated(lambda u, a=own: story(u, a or [0, 1, 2]), counts) for own in tags]
    assert_matches(table := model.likelihood(corpus, n_samples=200_000), expected)
    assert model._given == ("tags",)
    assert model.likelihood(corpus[2], n_samples=200_000).row(0)[1:] == table.row(2)[1:]


def test_auto_tries_particles_where_annealing_is_in_doubt():
    """Words say nothing of `idle`, so this is LDA, but annealing cannot know that."""
    script = """
for word in text:
    doc >> mood | a >> idle : 6
    doc >> theta | alpha >> topic : 2
    source = topic + 0 * idle
    source >> phi | beta >> word
"""
    corpus = ts.Corpus.from_tokens(named([[0, 1], [0, 1, 2] * 50]))
    model, _ = with_random_counts(script, corpus, priors={"a": 0.05, "alpha": 0.5})
    lda = ts.LDA.from_parameters(model.topic_word_, 0.5, model.vocabulary_)
    table, truth = model.likelihood(corpus), lda.likelihood(corpus, "exact")
    assert table["method"].to_list() == ["ais", "smc"]
    assert (
        (table["log_likelihood"] - truth["log_likelihood"]).abs() < 5 * table["std_error"]
    ).all()


def test_a_mixture_is_exact_at_any_length():
    text = [[0, 1, 1], [2] * 3000 + [0] * 2000]
    corpus = ts.Corpus.from_tokens(named(text))
    model, _ = with_random_counts(shipped_script("mixture"), corpus, {"n_topics": 4})
    logs = np.log(model.parameters_["pi"]) + corpus.counts() @ np.log(model.topic_word_.T)
    table = model.likelihood(corpus, "smc")
    assert table["method"].to_list() == ["exact"] * 2
    np.testing.assert_allclose(table["log_likelihood"], np.logaddexp.reduce(logs, 1), rtol=1e-12)


def test_pairs_are_told_apart_and_unknown_words_cost_their_pairs():
    corpus = ts.Corpus.from_tokens(named([[0, 1, 2]]))
    model, _ = with_random_counts(shipped_script("biterm"), corpus, {"n_topics": 3})
    pair = np.log(model.topic_word_.T * model.parameters_["theta"] @ model.topic_word_)
    three, one, unknown = model.score_samples(named([[0, 1, 2], [1], [0, 1, 9]]))
    assert (three, one) == pytest.approx((pair[0, 1] + pair[0, 2] + pair[1, 2], pair[1, 1]))
    assert unknown < three
    assert model._held_out(corpus, as_sequence=True).outcome == "pairs"
    with pytest.raises(ts.TopicsmithError, match="Completion needs"):
        model.completion(corpus)


def test_lda_is_recognised_by_its_structure():
    script = """
for tag in tags:
    doc >> mix | a >> about : 3
    about >> psi | c >> tag
for term in text:
    doc >> mix | a >> subject
    subject >> words | b >> term
"""
    corpus = ts.Corpus.from_tokens(named([[0, 1, 2, 1]]), tags=[["t", "u"]])
    model, _ = with_random_counts(script, corpus, priors={"a": [0.2, 0.5, 1.0]})
    lda = ts.LDA.from_parameters(model.topic_word_, [0.2, 0.5, 1.0], model.vocabulary_)
    assert model.likelihood(corpus, "exact").equals(lda.likelihood(corpus, "exact"))


SAMPLED = """
>> pi | a >> mood : 2
for tag in tags:
    doc >> theta | alpha >> topic : 2
    doc >> eta ~ logistic_normal >> tone : 2
    topic, tone >> psi | c >> tag
for word in text:
    doc >> topic >> source
    doc >> tone >> voice
    doc >> mix ~ logistic_normal >> upper : 2
    doc, upper >> thetas | b >> lower : 2
    mood, source, voice, lower >> phi | beta >> word
"""
NORMALS = {
    "eta": ([1.0, 0.0], [[2.0, -1.0], [-1.0, 3.0]]),
    "mix": ([0.0, 0.5], [[4.0, 1.0], [1.0, 3.0]]),
}


@cache
def moment(node, *counts):
    """The mean of a product of powers of two logistic-normal shares, by quadrature."""
    (mean, spread), sign = NORMALS[node], np.array([1, -1])
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    share = special.expit(sign @ mean + nodes * np.sqrt(sign @ spread @ sign))
    return weights @ (share ** counts[0] * (1 - share) ** counts[1]) / weights.sum()


def normal_draw(urns, node, counts):
    before = moment(node, *counts)
    counts[value := urns.urns.pick("", range(2))] += 1
    urns.urns.weigh(moment(node, *counts) / before)
    return value


@pytest.mark.parametrize("method", ["ais", "smc"])
def test_copies_and_logistic_normal_shares_beside_other_variables(method):
    text, tags = [[0, 1], [2, 2], [0, 0], [1], []], [[0, 1], [0, 0], [], [1, 0, 1], [0]]
    corpus = ts.Corpus.from_tokens(named(text), tags=named(tags))
    priors = {"a": 0.5, "alpha": [0.3, 0.9], "b": 0.2, "beta": 0.1}
    model, counts = with_random_counts(SAMPLED, corpus, None, priors, NORMALS)

    @cache
    def exact(words, n_tags):
        def story(urns):
            mood, tones, uppers = urns.draw("", ("pi", None), [0.5] * 2), [0, 0], [0, 0]
            sources = [urns.draw("", ("theta", 0), [0.3, 0.9]) for _ in range(n_tags or 1)]
            voices = [normal_draw(urns, "eta", tones) for _ in sources]
            for word in words:
                source, voice = urns.entry("", sources), urns.entry("", voices)
                lower = urns.draw("", ("thetas", 0, normal_draw(urns, "mix", uppers)), [0.2] * 2)
                urns.observe(word, ("phi", None, mood, source, voice, lower), [0.1] * 3)

        return enumerated(story, counts)

    whole = np.array([exact(tuple(t), len(own)) for t, own in zip(text, tags, strict=True)])
    assert_matches(table := model.likelihood(corpus, method, n_samples=50_000), whole, 0.08)
    assert abs((table["log_likelihood"].to_numpy() - whole).mean()) < 0.04
    assert model._given == ("number of tags",)
    alone, among = (model.likelihood(part, method) for part in (corpus[1], corpus))
    assert alone.row(0)[1:] == among.row(1)[1:]
    second = model.completion(corpus[2], method, n_samples=50_000)
    assert_matches(second, [whole[2] - exact((0,), 0)], 0.08)


@pytest.mark.parametrize("n_slots", [1, 3, 12])
def test_a_long_text_that_copies_against_every_filling_of_its_slots(n_slots):
    rng, alpha = np.random.default_rng(0), np.array([0.1, 0.2, 0.5, 0.1, 1.0])
    phi = rng.dirichlet([0.2] * 60, 5) * 0.994 + 1e-4
    repeats = rng.multinomial(400, [0.5, 0.3, 0, 0.2, 0] @ phi).astype(float)
    fillings = combinations_with_replacement(range(5), n_slots)
    copies = np.array([np.bincount(slots, minlength=5) for slots in fillings])
    prior = stats.dirichlet_multinomial.logpmf(copies, alpha, n_slots)
    expected = special.logsumexp(prior + np.log(copies / n_slots @ phi) @ repeats)
    logs = (
        Copied(alpha, n_slots).anneal(phi.T, repeats, Effort(32, 400), rng, np.zeros(1, int)).logs
    )
    found = combine(logs[None], "ais")
    assert abs(found.values - expected) <= 5 * found.errors < 0.6


def test_logistic_normal_shares_against_quadrature():
    rng = np.random.default_rng(0)
    mean, root = np.array([0.5, 0, -1]), rng.normal(size=(3, 3))
    counts = np.array([[1, 0, 2, 0, 0, 1], [9, 3, 0, 7, 1, 0], [0] * 6])
    corpus, normals = ts.Corpus.from_counts(counts), {"theta": (mean, root @ root.T)}
    script = shipped_script("correlated-topics")
    model, _ = with_random_counts(script, corpus, {"n_topics": 3}, None, normals)
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    grid = np.indices([60] * 3).reshape(3, -1).T
    shares = special.softmax(mean + nodes[grid] @ root.T, axis=1)
    given = np.exp(np.log(shares @ model.topic_word_) @ counts.T)
    expected = np.log((weights / weights.sum())[grid].prod(axis=1) @ given)
    assert_matches(model.likelihood(corpus, n_samples=8000), expected)
