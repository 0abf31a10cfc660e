"""CVB0 and mean-field Bayes against brute force, and the default mix of methods.

To try more random networks, set TOPICSMITH_NETWORKS to a range of seeds, such as 100:140.
"""

import os

import numpy as np
import pytest
from networks import CASES, EXPERTS
from planted import match, planted
from random_networks import random_network
from structured import STRUCTURES
from variational_reference import collapsed_counts, mean_field_bounds

import topicsmith as ts
from topicsmith.corpus.tokens import Tokens, offsets
from topicsmith.engine import methods
from topicsmith.engine.variational import convergence, general, search
from topicsmith.engine.variational.rounding import rounded

MORE = range(*map(int, os.environ.get("TOPICSMITH_NETWORKS", "0:0").split(":")))
TOLD = {
    name: STRUCTURES[name][0]
    for name in ("mixture, 11 topics", "author-topic", "biterm, 11 topics", "labels", "multi-grain")
} | {seed: random_network(seed)[0] for seed in MORE or (125, 236)}
CLUSTERED_LDA = """
>> pi | gamma >> group : 2
for word in text:
    group >> theta | alpha >> topic : n_topics
    topic >> phi   | beta  >> word
"""


@pytest.fixture(scope="module")
def long_texts():
    return planted(n_docs=700, length=160, n_words=600, alpha=(0.15,) * 12)


def n_tokens(model):
    documents = model._fit.training.documents
    return sum(len(documents.of(loop).ids) for loop in model._fit.encoding.network.loops)


@pytest.mark.parametrize("name", TOLD)
def test_the_bound_rises_to_an_optimum_below_the_evidence(name, monkeypatch):
    monkeypatch.setattr(convergence, "_INTERVAL", 1)
    told = TOLD[name]
    evidence, optima = mean_field_bounds(told.story)
    model = told.model(inference="vb", n_sweeps=200).fit(told.corpus())
    bounds = model.trace_["bound"].to_numpy() * n_tokens(model)
    assert np.diff(bounds).min() > -2e-5
    assert bounds[-1] < evidence + 2e-5
    assert np.abs(optima - bounds[-1]).min() < 2e-4


@pytest.mark.parametrize("make", [ts.AuthorTopic, ts.MixtureOfUnigrams, ts.Biterm])
def test_the_bound_never_falls_while_priors_are_learnt(corpus, make, monkeypatch):
    monkeypatch.setattr(convergence, "_INTERVAL", 1)
    model = make(7, inference="vb", n_sweeps=30).fit(corpus)
    steps = np.diff(model.trace_["bound"])
    assert steps.min() > -1e-6
    assert steps.sum() > 1e-4
    assert model.priors_["beta"] != 0.01


@pytest.mark.parametrize("name", ["lda", "hierarchical", "experts", "a component twice"])
def test_cvb0_stops_at_a_fixed_point_of_the_textbook_update(name):
    case = CASES[name]
    model = case.model(inference="cvb0", n_sweeps=300).fit(case.corpus())
    found = np.sort(model._fit.estimates.counts["phi"].toarray().ravel())
    emitter = list(case.draws("text", 0, 0, dict.fromkeys(case.hidden["text"], 0)))[-1][0]
    optima = [collapsed_counts(case, emitter, seed) for seed in range(4)]
    # The fit drops counts below a hundredth.
    assert min(np.abs(np.where(o < 0.01, 0, o) - found[-len(o) :]).max() for o in optima) < 1e-3


@pytest.mark.parametrize("inference", ["cvb0", "vb"])
@pytest.mark.parametrize(
    "make",
    [ts.MixtureOfUnigrams, lambda n, **more: ts.Model(CLUSTERED_LDA, {"n_topics": n}, **more)],
    ids=["mixture", "clustered"],
)
def test_variables_drawn_once_are_inferred(make, inference):
    known = make(4)
    priors = {"alpha": 5.0 if isinstance(known, ts.MixtureOfUnigrams) else 0.3, "beta": 0.05}
    known.set_params(
        **({"priors": priors | {"gamma": 9.0}} if hasattr(known, "priors") else priors)
    )
    truth = known.simulate(500, 30, n_words=100)
    model = make(4, inference=inference).fit(truth.corpus)
    assert model._fit.estimates.counts["phi"].sum() == pytest.approx(15_000, rel=1e-3)
    assert model._fit.estimates.counts["pi"].sum() == pytest.approx(500, rel=1e-3)
    name = "group" if "group" in truth.assignments else "topic"
    shares = np.bincount(truth.assignments[name]) / 500
    assert np.sort(model.parameters_["pi"][0]) == pytest.approx(np.sort(shares), abs=0.01)
    mixed = model.doc_topic_ @ model.topic_word_ - truth.doc_topic @ truth.topic_word
    assert np.abs(mixed).sum(axis=1).mean() / 2 < 0.08


@pytest.mark.parametrize(
    ("script", "inference"),
    [(None, "auto"), (None, "vb"), (EXPERTS, "cvb0")],
    ids=["lda", "vb", "experts"],
)
def test_topics_are_recovered_alike_on_any_number_of_threads(
    long_texts, script, inference, monkeypatch
):
    monkeypatch.setattr(general, "_ITEMS_PER_CALL", 2**16)  # so that shards take several calls
    corpus, phi, _ = long_texts
    model = ts.Model(script, {"n_topics": 12}) if script else ts.LDA(12)
    one, three = (
        model.set_params(inference=inference, n_jobs=n).fit(corpus).topic_word_ for n in (1, 3)
    )
    assert np.array_equal(one, three)
    # The authors' model does not fit these documents as well.
    assert match(phi, one)[1].max() < (0.35 if script else 0.08)


def test_cvb0_learns_the_prior_and_stops_by_itself(long_texts):
    model = ts.LDA(12, inference="cvb0").fit(long_texts[0])
    assert model.n_sweeps_ < 100
    assert np.median(model.priors_["alpha"]) == pytest.approx(0.15, rel=0.25)


@pytest.mark.parametrize(
    "model", [ts.LDA(12), ts.Model(EXPERTS, {"n_topics": 12})], ids=["lda", "experts"]
)
def test_the_default_uses_cvb0_on_long_text_and_still_has_assignments(long_texts, model, tmp_path):
    corpus = long_texts[0]
    assert model.fit(corpus).inference_ == "cvb0"
    drawn = np.zeros(model.topic_word_.shape)
    np.add.at(drawn, (model.assignments_["topic"], corpus.tokens.ids), 1)
    sizes, phi = drawn.sum(axis=1).astype(int), model.topic_word_
    afresh = np.random.default_rng(0).multinomial(sizes, phi / phi.sum(axis=1, keepdims=True))
    # Given the words, the draws should be no further from the topics than new tokens would be.
    assert np.abs(drawn - sizes[:, None] * phi).sum() < np.abs(afresh - sizes[:, None] * phi).sum()
    model.save(tmp_path / "m")
    again = ts.load(tmp_path / "m")
    assert again.inference_ == "cvb0"
    assert np.array_equal(again.assignments_["topic"], model.assignments_["topic"])


@pytest.mark.parametrize("seed", range(3))
def test_the_search_finds_every_one_of_many_topics(seed):
    corpus, phi, _ = planted(n_docs=3000, length=15, n_words=1500, alpha=(0.02,) * 40, beta=0.01)
    model = ts.LDA(40, random_state=seed).fit(corpus)
    assert model.inference_ == "gibbs"
    assert match(phi, model.topic_word_)[1].max() < 0.2


@pytest.mark.parametrize("inference", ["auto", "cvb0", "vb"])
def test_past_the_memory_budget_the_plan_changes(long_texts, inference, capsys):
    model = ts.LDA(12, inference=inference, memory_gb=0.0002 + 0.0015 * (inference != "vb"))
    assert model.set_params(n_sweeps=10).fit(long_texts[0]).inference_ == "gibbs"
    assert "Using Gibbs sampling" in capsys.readouterr().err


def test_the_search_keeps_to_the_memory_budget(long_texts, monkeypatch):
    sizes, honest = [], search.Tiled

    def measured(counts, n_topics, team):
        state = honest(counts, n_topics, team)
        sizes.append(state._beliefs.nbytes + state.by_doc.nbytes + state.by_word.nbytes)
        return state

    monkeypatch.setattr(search, "Tiled", measured)
    for budget in 1, 0.002:
        ts.LDA(12, memory_gb=budget, n_sweeps=1).fit(long_texts[0])
    assert sizes[1] < 0.002 * 2**30 < sizes[0]


def test_a_sample_thins_long_documents_evenly_before_dropping_any():
    lengths = np.array([50] * 100 + [4000] * 10)
    text = Tokens(
        np.concatenate([np.arange(n) for n in lengths]).astype(np.int32), offsets(lengths)
    )
    sample = search.sample_of(text, 10_000, np.random.default_rng(0))
    assert sample.lengths.tolist() == [50] * 100 + [500] * 10
    assert set(np.diff(sample.ids[-500:])) == {8}
    assert len(search.sample_of(text, 3000, np.random.default_rng(0)).ids) == pytest.approx(
        3000, rel=0.3
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("inference", ["auto", "cvb0", "vb"])
def test_no_token_is_lost_where_nothing_tells_topics_apart(inference):
    model = ts.LDA(2, inference=inference).fit(ts.Corpus.from_tokens([["a"]] * 20_000))
    assert model._fit.estimates.counts["phi"].sum() == pytest.approx(20_000, rel=1e-3)


def test_rounding_keeps_each_cells_mean():
    table = np.random.default_rng(0).gamma(0.3, 20, (50, 16)).astype(np.float32)
    table[:, 11:] = 0
    found = rounded(table, np.arange(11)[None])
    sums = np.bincount(found.cells, found.values * found.times)
    assert sums == pytest.approx(table.sum(axis=0)[:11], abs=1.0)
    assert np.bincount(found.cells, found.times) == pytest.approx(
        table.clip(0, 1).sum(0)[:11], 1e-4
    )


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (ts.HDP, "unbounded"),
        (ts.CorrelatedTopics, "logistic_normal"),
        (ts.CorrespondenceLDA, "copies"),
        (ts.SupervisedLDA, "linear"),
        (ts.PFA, "gamma_poisson"),
    ],
)
def test_other_kinds_of_node_are_refused_by_name(make, cause):
    with pytest.raises(ts.TopicsmithError, match=f"vb needs .*{cause}"):
        make(inference="vb").check()
    assert methods.not_conjugate(ts.Pachinko()._settings()[0]) == ""


def test_a_variational_fit_saves_without_assignments(corpus, tmp_path):
    model = ts.AuthorTopic(3, inference="vb").fit(corpus)
    model.save(tmp_path / "m")
    again = ts.load(tmp_path / "m")
    assert again.trace_.equals(model.trace_)
    assert np.array_equal(again.transform(corpus[:5]), model.transform(corpus[:5]))
    assert not hasattr(again, "assignments_")
