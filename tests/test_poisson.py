"""PFA and BPFA as users meet them. What they share with every model is in test_zoo.py."""

from functools import cache

import numpy as np
import pytest
from planted import match
from poisson_reference import presence_probability
from scipy.stats import nbinom

import topicsmith as ts
from topicsmith.api.catalogue import CATALOGUE, shipped_script
from topicsmith.poisson import odds
from topicsmith.storage.archive import read_archive, write_archive

both = pytest.mark.parametrize("kind", [ts.PFA, ts.BPFA])
R, P = np.array([0.05, 0.2, 1.0]), np.array([0.99, 0.95, 0.6])
PHI = np.random.default_rng(0).dirichlet([0.05] * 300, size=3)


@cache
def recovered(kind):
    truth = kind.from_parameters(PHI, R, P).simulate(3000)
    return truth, kind(3, n_jobs=1).fit(truth.corpus)


@both
def test_r_p_and_eta_are_recovered(kind):
    model = recovered(kind)[1]
    paired, distances = match(PHI, model.topic_word_)
    assert distances.max() < 0.1
    assert model.r_[paired] == pytest.approx(R, rel=0.2)
    assert (model.r_ * model.p_ / (1 - model.p_))[paired] == pytest.approx(R * P / (1 - P), rel=0.2)
    assert model.priors_["eta"] == pytest.approx(0.05, rel=0.3)


@pytest.mark.parametrize(
    ("kind", "form"),
    [(ts.PFA, "beta-gamma"), (ts.PFA, "beta-gamma-gamma"), (ts.BPFA, "beta-gamma")],
)
def test_the_beta_forms_find_the_number_of_topics(kind, form, tmp_path):
    truth = kind(4).simulate(400, 30, n_words=200)
    model = kind(16, form=form, n_sweeps=1000, n_jobs=1).fit(truth.corpus)
    assert len(model.topic_word_) == len(model.p_) == model.doc_topic_.shape[1] == 4
    assert match(truth.topic_word, model.topic_word_)[1].max() < 0.2
    assert set(model.assignments_["topic"]) == {0, 1, 2, 3}
    assert (model.r_ == 1).all() == (form == "beta-gamma")
    model.save(tmp_path / "m.topics")
    loaded = ts.load(tmp_path / "m.topics")
    assert loaded.n_topics == 16 and np.array_equal(loaded.p_, model.p_)


def test_a_cap_that_is_reached_is_noted(texts, capsys):
    ts.PFA(2, form="beta-gamma-gamma", n_sweeps=60).fit(texts)
    assert "All 2 topics are in use" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["beta-pfa", "beta-bpfa"])
def test_the_command_fits_the_form_that_learns_its_topics(name, texts, command, tmp_path):
    (data := tmp_path / "d.txt").write_text("\n".join(texts))
    options = "--model", name, "--topics", 5, "--sweeps", 60, "--out", tmp_path / "m.topics"
    assert command("fit", data, *options)[0] == 0
    model = ts.load(tmp_path / "m.topics")
    assert (f"beta-{model.script_name}", model.form) == (name, "beta-gamma-gamma")
    assert np.isfinite(model.score_samples(texts[:2])).all()


def test_bpfa_ignores_repeats_and_their_order(corpus):
    lists = corpus.token_lists()[:100]
    sets = [sorted(set(words)) for words in lists]
    counted, plain = (ts.BPFA(4, n_sweeps=50).fit(documents) for documents in (lists, sets))
    assert np.array_equal(counted.topic_word_, plain.topic_word_)
    assert np.array_equal(counted.transform(lists), plain.transform(sets))
    assert len(counted.assignments_["topic"]) == sum(map(len, sets))
    assert counted.label(lists)["n_tokens"].to_list() == list(map(len, lists))


@both
def test_a_script_fits_as_its_class_does(kind, texts):
    script = ts.Model(shipped_script(kind.script_name), {"n_topics": 3}, n_sweeps=50).fit(texts)
    assert np.array_equal(script.doc_topic_, kind(3, n_sweeps=50).fit(texts).doc_topic_)


@both
@pytest.mark.parametrize("form", ["gamma-poisson", "beta-gamma-gamma"])
@pytest.mark.parametrize("n_topics", [1, 10])
def test_awkward_corpora_fit(kind, form, n_topics):
    for documents in [["tea", "cup"]] * 5, [["tea"]], [["tea"] * 500, [], ["cup"]]:
        model = kind(n_topics, form=form, n_sweeps=60).fit(documents)
        assert model.transform([*documents, []]).sum(axis=1) == pytest.approx(1)
        assert np.isfinite(model.trace_["log_joint"].to_numpy()).all()
        assert (model.p_ > 0).all() and (model.p_ < 1).all()


def test_one_topic_has_the_trace_of_negative_binomial_lengths():
    lengths = [3, 0, 7, 1]
    model = ts.PFA(1, r=2.0, eta=1.0, n_sweeps=1).fit([["tea"] * n for n in lengths])
    exact = nbinom.logpmf(lengths, 2.0, 1 - model.p_).sum() / sum(lengths)
    assert model.trace_["log_joint"][-1] == pytest.approx(exact)


def test_p_weighs_a_words_topics():
    model = ts.PFA.from_parameters([[0.5, 0.5], [0.25, 0.75]], [2.0, 1.0], [0.1, 0.8])
    prior, use = np.array([0.2, 0.8]), np.array([1 / 3, 2 / 3])  # r p, and r p phi normalised
    shares = model.transform(np.array([[1, 0], [0, 0]]))
    assert shares == pytest.approx(np.array([(prior + use) / 2, prior]), abs=1e-6)


@both
def test_simulated_words_are_present_as_often_as_they_should_be(kind):
    truth, n_docs = recovered(kind)[0], 3000
    absent = np.prod(((1 - P) / (1 - P * (1 - PHI.T))) ** R, axis=1)
    counts = truth.corpus.counts()
    errors = (counts > 0).sum(axis=0) - n_docs * (1 - absent)
    assert np.abs(errors / np.sqrt(n_docs * absent * (1 - absent) + 1)).max() < 4.5
    assert (counts.max() == 1) == (kind is ts.BPFA)


def test_a_simulated_length_is_a_mean():
    for model in ts.PFA(3, r=2.0), ts.PFA.from_parameters(PHI, 2.0, 0.5):
        lengths = model.simulate(2000, 20).corpus.tokens.lengths
        assert lengths.mean() == pytest.approx(20, rel=0.05) and lengths.std() > 5


@pytest.mark.parametrize("r", [0.02, 1.0])
def test_a_words_probability_given_the_others_is_the_exact_one(r, monkeypatch):
    monkeypatch.setattr(odds, "_FEWEST_PARTICLES", 100_000)  # so that noise hides no bias
    monkeypatch.setattr(odds, "_MOST_PARTICLES", 100_000)
    rng = np.random.default_rng(1)
    phi, p = rng.dirichlet([0.3] * 9, size=6), rng.uniform(0.3, 0.9, 6)
    documents = [[], [4], [0, 7], [1, 2, 8], [0, 2, 3, 5, 6]]
    exact = np.empty((len(documents), 9))
    for (doc, word), _ in np.ndenumerate(exact):
        others = [other for other in documents[doc] if other != word]
        on, off = (presence_probability(phi, r, p, words) for words in ([*others, word], others))
        exact[doc, word] = on / (on + off)
    model = ts.BPFA.from_parameters(phi, r, p)
    lists = [list(map(str, words)) for words in documents]
    found = model.word_probabilities(lists)
    assert found[0] == pytest.approx(exact[0], rel=1e-9)
    assert found == pytest.approx(exact, rel=0.04)
    assert np.abs(found / exact - 1).mean() < 0.01
    assert np.array_equal(model.word_probabilities(lists[-1:], ["5", "4"]), found[-1:, [5, 4]])


def test_a_word_that_no_topic_emits_is_never_expected_and_tells_nothing():
    model = ts.BPFA.from_parameters([[0.5, 0.5, 0.0]], 1.0, 0.5)
    alone, beside = model.word_probabilities(np.array([[1, 0, 0], [1, 0, 1]]))
    assert alone[2] == beside[2] == 0
    assert beside == pytest.approx(alone, rel=0.05)


@both
def test_given_parameters_are_kept_exactly(kind, tmp_path):
    r, p = [2e-10, 1.0, 20.0], [1e-30, 0.5, 0.999999]
    kind.from_parameters(PHI, r, p, map(str, range(1000, 1300))).save(tmp_path / "m.topics")
    model = ts.load(tmp_path / "m.topics")
    assert type(model) is kind and model.vocabulary_[0] == "1000"
    np.testing.assert_equal([model.topic_word_, model.r_, model.p_], [PHI, r, p])
    assert model.transform([["1000"], []]).sum(axis=1) == pytest.approx(1)


@both
@pytest.mark.parametrize(
    ("phi", "r", "p", "cause"),
    [
        (2 * PHI, R, P, "sums to 2"),
        (-PHI, R, P, "must be a distribution"),
        (PHI, 0, P, "r must be positive"),
        (PHI, R[:2], P, "one for each"),
        (PHI, R, 0, "between 0 and 1"),
        (PHI, R, [0.5, 1, 0.5], "between 0 and 1"),
        (PHI, R, np.nan, "between 0 and 1"),
    ],
)
def test_bad_parameters_are_refused(kind, phi, r, p, cause):
    with pytest.raises(ts.TopicsmithError, match=cause):
        kind.from_parameters(phi, r, p)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"form": "beta"}, "form is one of"), ({"r": -1}, "`r` must be"), ({"r": [1, 2]}, "shape")],
)
def test_bad_options_are_refused(options, cause, texts):
    with pytest.raises(ts.TopicsmithError, match=cause):
        ts.PFA(3, **options).fit(texts)


def test_a_file_with_an_impossible_p_is_refused(tmp_path):
    recovered(ts.PFA)[1].save(path := tmp_path / "m.topics")
    header, arrays = read_archive(path)
    write_archive(path, header, arrays | {"fitted/theta/p": np.ones(3)})
    with pytest.raises(ts.ModelFileError, match=r"theta/p has .* impossible values"):
        ts.load(path)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("gamma_poisson(r)", "gamma_poisson", "needs a name for its shapes"),
        ("gamma_poisson(r)", "logistic_normal(r)", "not a family that can stand here"),
        ("~ gamma_poisson(r)", "| alpha", "can be `at_most`"),
        ("~ gamma_poisson(r) >> topic : at_most(n_topics)", "| a >> topic : 2", "distinct words"),
        ("doc   >>", ">>", "just one loop"),
        (">> word", ">> word\nmean(topic) >> s ~ linear >> label", "just one loop"),
        (">> word", ">> word\nfor tag in tags:\n    >> psi | g >> tag", "just one loop"),
        ("| eta", "| r", "cannot share a prior"),
    ],
)
def test_a_gamma_poisson_node_stands_only_where_it_can_be_fitted(old, new, cause):
    with pytest.raises(ts.ScriptError, match=cause):
        ts.explain(shipped_script("beta-bpfa").replace(old, new))


def test_at_most_is_still_free_as_a_name():
    script = shipped_script("lda").replace("n_topics", "at_most")
    assert ts.explain(script, sizes={"at_most": 7}).sizes["topic"] == 7


def test_explanations_are_of_poisson_counts():
    pfa, bpfa = ts.explain("pfa"), ts.explain(ts.BPFA(form="beta-gamma"))
    assert pfa.conditionals[0].factors[0].text == "p_theta[topic] (n_theta[doc, topic] + r[topic])"
    assert "Poisson(count[doc, word] | rate[doc, word])" in pfa.likelihoods[-1].text
    assert "1 - exp(-rate[doc, word])" in bpfa.likelihoods[-1].text
    assert "not how often" in bpfa.story and "at most n_topics" in bpfa.story


def test_a_model_that_is_no_script_is_not_explained(command):
    assert CATALOGUE["chordal"].class_name == "Chordal"
    status, _, message = command("explain", "chordal")
    assert status == 1 and "Chordal is not written as a script" in message
