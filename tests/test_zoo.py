"""Every model that ships finds what its own script planted, and behaves as an estimator."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
import polars as pl
import pytest
from planted import match
from shipped import SCRIPTED
from sklearn.base import clone

import topicsmith as ts
from topicsmith.api.catalogue import CATALOGUE
from topicsmith.engine import methods

SEED = 0  # of the simulations


@dataclass(frozen=True)
class Case:
    options: dict = field(default_factory=lambda: {"n_topics": 6})
    priors: dict = field(default_factory=dict)  # that draw the corpus; the fit is not told them
    amounts: dict = field(default_factory=dict)
    fitting: dict = field(default_factory=dict)  # what the fit needs beyond its defaults
    n_starts: int = 4
    name: str = ""  # in the catalogue, if that is not the case's own


TWO_GROUPS = np.kron(np.eye(2), np.ones(3)) + 0.01
LEVELS = {"n_super": 2, "n_topics": 4}
EVEN_LEVELS = {"alpha": 0.1, "alphas": 0.1, "gamma": 300}
# The forms that learn their number of topics are slow to fit, and have tests of their own.
CASES = {name: Case() for name in SCRIPTED if not name.startswith("beta-")} | {
    "bpfa": Case(amounts={"n_docs": 1500}),
    "hdp": Case({}, {"alpha": 2, "gamma": 2}),
    "biterm": Case(amounts={"n_docs": 15_000}),
    "background-lda": Case(priors={"gamma": [2, 4]}, fitting={"gamma": 5}, n_starts=6),
    "pachinko": Case(
        {"n_super": 2, "n_topics": 6},
        {"alphas": TWO_GROUPS},
        {"n_docs": 300, "n_words": 200},
        {"n_sweeps": 1000},
    ),
    "hierarchical-pachinko": Case(LEVELS, {"alpha": [0.15, 0.3, 0.3], "alphas": 0.1}),
    "hierarchical-pachinko-1": Case(
        LEVELS, EVEN_LEVELS, {"n_docs": 300, "length": 100, "n_words": 150}, EVEN_LEVELS, n_starts=6
    ),
    "multi-grain-lda": Case({"n_topics": 3, "n_local": 3}, amounts={"n_docs": 400}),
    "expert-tag-topic": Case(fitting={"n_sweeps": 300}),
    "labeled-lda": Case({}),
    "classes": Case({"n_topics": 6, "target": "class"}, name="supervised-lda"),
    "times": Case({"n_topics": 6, "over": "time"}, name="gaussian-topics"),
}
every_model = pytest.mark.parametrize("name", CASES)


def unfitted(name, **more):
    entry = CATALOGUE[CASES[name].name or name]
    return getattr(ts, entry.class_name)(**entry.parameters, **CASES[name].options, **more)


def best_fit(model, corpus, n_starts=4):
    """A chain can stay in a local optimum, so take the likeliest of a few."""
    fits = (
        clone(model).set_params(random_state=seed, n_jobs=1).fit(corpus) for seed in range(n_starts)
    )
    return max(fits, key=lambda fit: fit.trace_["log_joint"][-1])


@cache
def recovered(name):
    """(the truth, a model fitted to it, the model's number for each true topic)."""
    case = CASES[name]
    amounts = {"n_docs": 600, "n_words": 300, "random_state": SEED} | case.amounts
    truth = unfitted(name, **case.priors).simulate(**amounts)
    model = best_fit(unfitted(name, **case.fitting), truth.corpus, case.n_starts)
    return truth, model, match(truth.topic_word, model.topic_word_)[0]


def distance(first, second):
    """Total variation, row by row."""
    return np.abs(first - second).sum(axis=1) / 2


@pytest.mark.parametrize("name", [name for name in CASES if name != "hdp"])
def test_topics_and_shares_are_recovered(name):
    truth, model, paired = recovered(name)
    assert model.vocabulary_ == truth.corpus.vocabulary
    assert distance(truth.topic_word, model.topic_word_[paired]).max() < 0.15
    assert distance(truth.doc_topic, model.doc_topic_[:, paired]).mean() < 0.15


def test_hdp_finds_about_as_many_topics_as_were_used():
    truth, model, _ = recovered("hdp")
    sizes, found = truth.doc_topic.mean(axis=0), model.topics()["size"].to_numpy()
    assert match(truth.topic_word[sizes > 0.05], model.topic_word_)[1].max() < 0.15
    assert abs((found > 0.01).sum() - (sizes > 0.01).sum()) <= 2
    assert len(found) <= 2 * np.count_nonzero(sizes)


def test_hdp_finds_a_handful_of_topics_in_three_themes(texts):
    model = best_fit(ts.HDP(), texts)
    labels = model.label(texts)["topic"].to_numpy().reshape(-1, 3)
    assert 3 <= len(model.topic_word_) <= 6
    assert len(set(labels[0])) == 3 and (labels == labels[0]).all()


def test_mixture_finds_each_documents_cluster():
    truth, model, paired = recovered("mixture")
    assert (model.assignments_["topic"] == paired[truth.assignments["topic"]]).mean() > 0.99
    assert distance(model.parameters_["pi"][:, paired], truth.parameters["pi"]) < 0.1


def test_biterm_labels_a_document_of_one_word():
    truth, model, paired = recovered("biterm")
    assert distance(model.parameters_["theta"][:, paired], truth.parameters["theta"]) < 0.03
    joint = truth.parameters["theta"].T * truth.topic_word
    telling = (joint * (joint > 0.9 * joint.sum(axis=0))).argmax(axis=1)
    labels = model.label([[model.vocabulary_[word]] for word in telling])
    assert labels["topic"].to_list() == list(paired)


def test_the_background_is_topic_zero():
    _, model, paired = recovered("background-lda")
    assert paired[0] == 0
    assert model.topics()["size"][0] == pytest.approx(1 / 3, abs=0.05)


def test_the_background_is_topic_zero_by_default():
    truth = recovered("background-lda")[0]
    model = best_fit(unfitted("background-lda"), truth.corpus, 2)
    assert match(truth.topic_word, model.topic_word_)[0][0] == 0


def test_correlations_are_recovered():
    truth, model, paired = recovered("correlated-topics")
    logs = np.log(truth.parameters["theta"])
    planted = np.corrcoef((logs - logs.mean(axis=1, keepdims=True)).T)
    assert np.abs(planted - np.eye(6)).max() > 0.5
    assert model.correlation_[np.ix_(paired, paired)] == pytest.approx(planted, abs=0.2)


def test_super_topics_group_the_topics():
    _, model, paired = recovered("pachinko")
    planted, found = (a / a.sum(axis=1)[:, None] for a in (TWO_GROUPS, model.priors_["alphas"]))
    assert match(planted, found[:, paired])[1].max() < 0.15


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        pytest.param(
            "hierarchical-pachinko",
            [0, 1, 1, 2, 2, 2, 2],
            marks=pytest.mark.xfail(reason="A topic stays at the level where it first forms."),
        ),
        ("hierarchical-pachinko-1", [0, 1, 1, 2, 2, 2, 2]),
        ("multi-grain-lda", [0, 0, 0, 1, 1, 1]),
    ],
)
def test_topics_are_found_at_their_own_level(name, levels):
    assert [levels[topic] for topic in recovered(name)[2]] == levels


@pytest.mark.parametrize("name", ["author-topic", "expert-tag-topic"])
def test_authors_topics_are_recovered(name):
    truth, model, paired = recovered(name)
    assert model.entries_["authors"] == truth.entries["authors"]
    assert distance(truth.parameters["theta"], model.parameters_["theta"][:, paired]).mean() < 0.06


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("expert-tag-topic", "tags"),
        ("multimodal-lda", "tags"),
        ("correspondence-lda", "tags"),
        ("link-lda", "cites"),
    ],
)
def test_topics_tags_are_recovered(name, column):
    truth, model, paired = recovered(name)
    seen = [truth.entries[column].index(entry) for entry in model.entries_[column]]
    assert (
        distance(truth.parameters["psi"][:, seen], model.parameters_["psi"][paired]).mean() < 0.12
    )


def test_labels_name_the_topics_and_are_respected():
    truth, model, paired = recovered("labeled-lda")
    assert model.entries_["tags"] == truth.entries["tags"]
    assert list(paired) == list(range(10))
    allowed = truth.parameters["theta"] > 0
    assert allowed[np.repeat(np.arange(600), 50), model.assignments_["topic"]].all()
    assert model.doc_topic_[~allowed].max() < 1e-6


def held_out_predictions(name):
    """For the documents from 400 on, from their words alone, by a model of the others."""
    corpus = recovered(name)[0].corpus
    return best_fit(unfitted(name), corpus[:400]).predict(corpus[400:].token_lists())


def test_slopes_are_recovered_and_predict_new_numbers():
    truth, model, paired = recovered("supervised-lda")
    planted, found = truth.coefficients["eta"], model.coefficients_["eta"]
    assert found["slopes"][paired] == pytest.approx(planted["slopes"], abs=0.25)
    assert found["deviation"] == pytest.approx(planted["deviation"], rel=0.2)
    errors = held_out_predictions("supervised-lda") - truth.corpus.column("label").to_numpy()[400:]
    assert np.sqrt(np.mean(errors**2)) < 1.3 * planted["deviation"]


def test_slopes_are_recovered_and_predict_new_classes():
    truth, model, paired = recovered("classes")
    planted, found = truth.coefficients["eta"], model.coefficients_["eta"]
    assert list(found["slopes"].argmax(axis=0)[paired]) == list(planted["slopes"].argmax(axis=0))
    likeliest = planted["classes"][(truth.doc_topic @ planted["slopes"].T).argmax(axis=1)]
    assert (held_out_predictions("classes") == likeliest[400:]).mean() > 0.9


@pytest.mark.parametrize("name", ["gaussian-topics", "times"])
def test_gaussians_are_recovered(name):
    truth, model, paired = recovered(name)
    planted, found = truth.coefficients["mu"], model.coefficients_["mu"]
    assert found["means"][paired] == pytest.approx(planted["means"], abs=0.5)
    assert found["variances"][paired] == pytest.approx(planted["variances"], abs=0.8)


def linked_rows(corpus):
    return np.array([(d, int(e)) for d, cell in enumerate(corpus.column("cites")) for e in cell]).T


def test_link_slopes_say_how_much_agreeing_on_a_topic_raises_the_rate():
    truth, model, paired = recovered("relational-topics")
    shares, (later, earlier) = truth.doc_topic, linked_rows(truth.corpus)
    linked, anyhow = (shares[later] * shares[earlier]).mean(axis=0), shares.mean(axis=0) ** 2
    ratios = (linked / anyhow) / ((1 - linked.sum()) / (1 - anyhow.sum()))
    assert model.coefficients_["eta"]["slopes"][paired] == pytest.approx(np.log(ratios), abs=0.25)


def test_links_raise_agreement_between_linked_documents():
    # In texts this short, the words leave room for the links to matter.
    truth = unfitted("relational-topics").simulate(1500, 5, n_words=100, random_state=SEED)
    later, earlier = linked_rows(truth.corpus)

    def agreement(model):
        topics = best_fit(model, truth.corpus).assignments_["topic"].reshape(-1, 5)
        return (topics[later, :, None] == topics[earlier, None]).mean()

    assert agreement(unfitted("relational-topics")) > agreement(ts.LDA(6)) + 0.03


def results(model):
    named = [model.parameters_, model.priors_, model.assignments_, *model.coefficients_.values()]
    return [model.doc_topic_.copy(), *({k: v.copy() for k, v in x.items()} for x in named)]


@every_model
def test_a_clone_gives_the_same_results_on_any_number_of_threads(name, monkeypatch):
    truth, model, _ = recovered(name)
    assert clone(model).get_params() == model.get_params()
    assert not hasattr(clone(model), "topic_word_")
    monkeypatch.setattr(methods, "_TOKENS_PER_THREAD", 1)  # or so small a corpus gets one thread
    copies = (clone(model).set_params(n_jobs=n, n_sweeps=50) for n in (1, 2, 8))
    one, two, eight = (results(copy.fit(truth.corpus[:300])) for copy in copies)
    np.testing.assert_equal(two, one)
    np.testing.assert_equal(eight, one)


@every_model
def test_a_loaded_model_is_the_same(name, tmp_path):
    model = recovered(name)[1]
    model.save(tmp_path / "m.topics")
    loaded = ts.load(tmp_path / "m.topics")
    assert (type(loaded), loaded.get_params()) == (type(model), model.get_params())
    np.testing.assert_equal(results(loaded), results(model))
    new, again = model.simulate(30).corpus, loaded.simulate(30).corpus
    assert new.token_lists() == again.token_lists()
    assert pl.DataFrame(dict(new.columns)).equals(pl.DataFrame(dict(again.columns)))
    assert np.array_equal(loaded.transform(new), model.transform(new))


@every_model
def test_new_documents_are_transformed_and_change_nothing(name):
    truth, model, _ = recovered(name)
    before, known = results(model), model.transform(truth.corpus[:20])
    texts = [*truth.corpus[:2].token_lists(), [], ["unheard"]]
    strangers = dict.fromkeys(("authors", "tags", "cites"), (["new"], [], ["new", "newer"], []))
    numbers = dict.fromkeys(("lat", "lon", "time", "label"), (1e6, None, 0.0, None))
    for columns in {}, strangers | numbers:
        new = ts.Corpus.from_tokens(texts, **columns)
        shares = model.transform(new)
        assert shares.shape == (4, len(model.topic_word_)) and shares.min() >= 0
        assert shares.sum(axis=1) == pytest.approx(1)
        assert shares[1] == pytest.approx(model.transform(new[1])[0], abs=1e-6)
        assert model.label(new)["topic"].is_null().to_list() == [False, False, True, True]
    np.testing.assert_equal(results(model), before)
    assert np.array_equal(model.transform(truth.corpus[:20]), known)
    assert known == pytest.approx(model.doc_topic_[:20], abs=1e-6)


@every_model
def test_the_command_fits_and_labels_a_csv(name, command, tmp_path):
    corpus = unfitted(name).simulate(80, n_words=60).corpus
    table = pl.DataFrame({"text": corpus.token_lists(), **corpus.columns})
    table = table.with_columns(pl.col("text").list.join(" "))
    data, saved, labels = (tmp_path / file for file in ("data.csv", "m.topics", "labels.csv"))
    table.with_columns(pl.col(pl.List(pl.String)).list.join("; ")).write_csv(data)
    sizes = [f"--size={k}={n}" for k, n in CASES[name].options.items() if k.startswith("n_")]
    options = "--model", CASES[name].name or name, *sizes, "--sweeps", 40, "--pretokenized"
    assert command("fit", data, *options, "--out", saved)[0] == 0
    assert command("label", saved, data, "--out", labels)[0] == 0
    in_python = unfitted(name, n_sweeps=40).fit(table := ts.read(data, pretokenized=True))
    assert pl.read_csv(labels)["topic"].to_list() == in_python.label(table)["topic"].to_list()
    assert in_python.entries_ == unfitted(name, n_sweeps=1).fit(corpus).entries_
