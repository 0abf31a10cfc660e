"""Chordal and PoissonNetwork as distributions, against enumeration and the formulas."""

import json
from itertools import product

import networkx as nx
import numpy as np
import polars as pl
import pytest
from conftest import THEMES
from scipy import optimize, stats
from sklearn.base import clone
from test_chordal_search import graph_of, tangled

import topicsmith as ts
from topicsmith.binary.chordal import tables
from topicsmith.storage.archive import read_archive, write_archive

N_WORDS = 7
TABLE = tangled(0, 400, N_WORDS)
OUTCOMES = np.array(list(product([0, 1], repeat=N_WORDS)))
BOTH = pytest.mark.parametrize("kind", [ts.Chordal, ts.PoissonNetwork])


def matching(outcome, words):
    return int((TABLE[:, words] == outcome[words]).all(axis=1).sum())


@pytest.fixture(scope="module")
def counts():
    """A chain of three words."""
    rng = np.random.default_rng(0)
    first = rng.poisson(0.7, 20_000)
    second = rng.poisson(0.1 + 0.5 * first)
    return np.stack([first, second, rng.poisson(0.05 + 0.3 * second)], axis=1)


@pytest.mark.parametrize("n_graphs", [1, 4])
@pytest.mark.parametrize("smoothing", ["backoff", "bayes", "markov"])
def test_probabilities_sum_to_one_and_give_the_conditionals(smoothing, n_graphs):
    model = ts.Chordal(smoothing=smoothing, n_graphs=n_graphs).fit(TABLE)
    joint = np.exp(model.score_samples(OUTCOMES)).reshape([2] * N_WORDS)
    assert joint.sum() == pytest.approx(1, abs=1e-12)
    given_rest = [
        np.broadcast_to(joint.take([1], word) / joint.sum(word, keepdims=True), joint.shape).ravel()
        for word in range(N_WORDS)
    ]
    np.testing.assert_allclose(model.word_probabilities(OUTCOMES), np.transpose(given_rest))


def test_markov_estimate_is_cliques_over_separators():
    model = ts.Chordal(smoothing="markov", m=3, n_graphs=1).fit(TABLE)
    tree = nx.junction_tree(graph_of(model))
    assert model.cliques_["n_words"].max() > 2

    def joint(outcome, words):
        return (matching(outcome, list(map(int, words))) + 3 / 2 ** len(words)) / (len(TABLE) + 3)

    powers = {
        words: 1 if kind == "clique" else 1 - tree.degree[words]
        for words, kind in tree.nodes("type")
    }
    expected = [np.prod([joint(x, words) ** n for words, n in powers.items()]) for x in OUTCOMES]
    np.testing.assert_allclose(np.exp(model.score_samples(OUTCOMES)), expected)


@pytest.mark.parametrize("smoothing", ["backoff", "bayes"])
def test_directed_estimates_follow_their_formulas(smoothing):
    model = ts.Chordal(smoothing=smoothing, m=2, n0=7, n_graphs=1).fit(TABLE)

    def chance(outcome, word, parents):
        n = matching(outcome, parents)
        estimate = (matching(outcome, [word, *parents]) + 1) / (n + 2)
        if smoothing == "bayes" or not parents:
            return estimate
        return (n * estimate + 7 * chance(outcome, word, parents[:-1])) / (n + 7)

    parents_of = model._networks[0].structure.parents_of
    expected = [np.prod([chance(x, w, parents_of(w)) for w in range(N_WORDS)]) for x in OUTCOMES]
    np.testing.assert_allclose(np.exp(model.score_samples(OUTCOMES)), expected)


def test_samples_follow_the_likelihood():
    model = ts.Chordal(m=30, n_graphs=3).fit(TABLE)
    drawn = model.sample(100_000).counts() @ 2 ** np.arange(N_WORDS)[::-1]
    expected = 100_000 * np.exp(model.score_samples(OUTCOMES))
    assert stats.chisquare(np.bincount(drawn, minlength=len(OUTCOMES)), expected).pvalue > 1e-4
    assert model.sample(1, 3).token_lists() == model.sample(1, 3).token_lists()


def test_averaging_predicts_better_and_keeps_the_graph():
    table = tangled(1, 3000, 30)
    one, several = (ts.Chordal(n_graphs=n).fit(table[:500]) for n in (1, 8))
    assert several.score(table[500:]) > one.score(table[500:])
    assert several.edges_.equals(one.edges_)


def test_poisson_network_is_a_distribution_that_it_samples_from(counts):
    model = ts.PoissonNetwork(n_graphs=3).fit(counts[:300])
    outcomes = np.array(list(product(range(25), repeat=3)))
    joint = np.exp(model.score_samples(outcomes))
    assert joint.sum() == pytest.approx(1, abs=1e-6)
    drawn = model.sample(50_000).counts() @ [625, 25, 1]
    seen, common = np.bincount(drawn, minlength=len(joint)), joint > 2e-4
    observed, expected = (
        [*seen[common], seen[~common].sum()],
        [*joint[common], joint[~common].sum()],
    )
    assert stats.chisquare(observed, np.array(expected) / joint.sum() * 50_000).pvalue > 1e-4

    asked = np.array([[2, 0, 1], [1, 3, 2]])
    joint, once = joint.reshape(25, 25, 25), []
    for row, word in zip(*np.nonzero(asked), strict=True):
        along = joint[tuple(slice(None) if w == word else n for w, n in enumerate(asked[row]))]
        once.append(along[1] / along[:2].sum())
    corpus = ts.Corpus.from_counts(asked)
    found = model._log_chances(corpus, corpus.tokens, 0)
    np.testing.assert_allclose(np.exp(found), once)


def test_poisson_network_recovers_planted_rates(counts):
    network = ts.PoissonNetwork(criterion="smt", max_clique_size=2).fit(counts)._networks[0]
    assert [network.structure.parents_of(word) for word in range(3)] == [[], [0], [1]]
    np.testing.assert_allclose(network.base, [0.7, 0.1, 0.05], atol=0.02)
    np.testing.assert_allclose(network.weights, [0.5, 0.3], atol=0.02)

    def loss(rates):
        return -stats.poisson.logpmf(counts[:, 1], rates[0] + rates[1] * counts[:, 0]).mean()

    best = optimize.minimize(loss, [0.3, 0.3], bounds=[(1e-3, 1)] * 2).x
    np.testing.assert_allclose([network.base[1], network.weights[0]], best, atol=2e-3)


@pytest.mark.parametrize("criterion", ["qnml", "bic", "smt"])
@pytest.mark.parametrize(
    "table",
    [
        np.column_stack([TABLE[:, :3], np.ones(400, int), np.zeros(400, int), TABLE[:, [0, 0]]]),
        np.array([[1], [0], [1]]),
        np.array([[1]]),
        np.array([[1, 1, 1]]),
        np.array([[0, 0], [0, 0], [1, 1]]),
    ],
    ids=["constant and copied words", "one word", "one cell", "one document", "empty documents"],
)
def test_degenerate_corpora(table, criterion):
    outcomes = np.array(list(product([0, 1], repeat=table.shape[1])))
    model = ts.Chordal(criterion=criterion).fit(table)
    assert np.exp(model.score_samples(outcomes)).sum() == pytest.approx(1)
    assert np.isfinite(model.word_probabilities(outcomes)).all()
    constant = {str(word) for word in np.flatnonzero(table.std(axis=0) == 0)}
    assert not constant & {*model.edges_["source"], *model.edges_["target"]}
    for fitted in (model, ts.PoissonNetwork(criterion=criterion).fit(table)):
        assert np.isfinite(fitted.score_samples(outcomes)).all()
        assert np.isfinite(fitted.anomalies(outcomes)["anomaly_score"].to_numpy()).all()
        assert fitted.topics()["size"].sum() == pytest.approx(1)
        assert len(fitted.sample(5)) == 5


def test_an_unknown_word_costs_what_a_word_in_no_document_does():
    model = ts.Chordal().fit(np.column_stack([TABLE, np.zeros(400, int)]))
    absent, unknown = model.score_samples([["0", "7"], ["0", "zzz", "zzz"]])
    assert unknown == pytest.approx(absent)


def test_a_copied_word_has_one_edge_and_is_predicted():
    table = np.column_stack([TABLE, TABLE[:, 2]])
    model = ts.Chordal().fit(table)
    assert graph_of(model).has_edge("2", "7")
    assert len(model.edges_) == len(ts.Chordal().fit(TABLE).edges_) + 1
    np.testing.assert_allclose(model.word_probabilities(table, "7")[:, 0], table[:, 2], atol=0.05)


@BOTH
def test_topics_are_the_themes(kind, texts):
    model = kind().fit(texts)
    themes = [set(words.split()) for words in THEMES.values()]
    assert sorted(map(sorted, model.topics()["words"].to_list())) == sorted(map(sorted, themes))
    labels = model.label(["apple plum cat", "", "zzz"])
    assert labels["probability"].to_list() == [pytest.approx(2 / 3), None, None]
    assert "apple" in model.topics()["words"][labels["topic"][0]]


@BOTH
def test_results_depend_on_neither_threads_nor_batch_nor_file(kind, tmp_path):
    table = tangled(2, 300, 20) * np.random.default_rng(0).integers(1, 4, (300, 20))
    model = kind(n_jobs=1).fit(table)
    scores = model.score_samples(table)
    assert np.array_equal(clone(model).set_params(n_jobs=3).fit(table).score_samples(table), scores)
    assert model.score_samples(table[7:8])[0] == scores[7]
    model.set_params(n_graphs=2).save(tmp_path / "m")
    loaded = ts.load(tmp_path / "m")
    assert np.array_equal(loaded.score_samples(table), scores)
    assert loaded.edges_.equals(model.edges_)
    assert loaded.topics().equals(model.topics())
    assert len(model.fit(TABLE).edges_) < len(loaded.edges_)


@pytest.mark.parametrize(
    ("kind", "name", "damage"),
    [
        (ts.Chordal, "graph1/parents", lambda x: x + 100),
        (ts.Chordal, "graph0/parents", np.zeros_like),
        (ts.Chordal, "graph0/order", lambda x: x[::-1]),
        (ts.Chordal, "graph0/order", np.zeros_like),
        (ts.Chordal, "graph0/n_parents", lambda x: x[1:]),
        (ts.Chordal, "graph0/log_odds", lambda x: x[1:]),
        (ts.Chordal, "graph0/log_odds", lambda x: x * np.nan),
        (ts.Chordal, "graph0/high", lambda x: x + 1),
        (ts.PoissonNetwork, "graph0/base", np.zeros_like),
        (ts.PoissonNetwork, "graph1/weights", lambda x: x[1:]),
    ],
)
def test_damaged_files_are_refused(kind, name, damage, tmp_path):
    kind(n_graphs=2).fit(TABLE).save(tmp_path / "m")
    header, arrays = read_archive(tmp_path / "m")
    write_archive(tmp_path / "m", header, arrays | {name: damage(arrays[name])})
    with pytest.raises(ts.ModelFileError, match="damaged"):
        ts.load(tmp_path / "m")


@pytest.mark.parametrize(
    "wrong",
    [
        {"criterion": "aic"},
        {"smoothing": None},
        {"max_clique_size": 0},
        {"max_clique_size": 21},
        {"n_graphs": 1.5},
        {"m": 0},
        {"n0": float("nan")},
    ],
)
def test_wrong_parameters_are_named(wrong):
    with pytest.raises(ts.TopicsmithError, match=f"^{next(iter(wrong))} "):
        ts.Chordal(**wrong).fit(TABLE)


def test_huge_tables_are_refused(monkeypatch):
    monkeypatch.setattr(tables, "MAX_CELLS", 20)
    with pytest.raises(ts.TopicsmithError, match="max_clique_size"):
        ts.Chordal(n_jobs=2).fit(TABLE)


def test_graphml_keeps_words_as_text(tmp_path):
    odd = ["</node><b>", 'a"&b', "é\x01"]
    model = ts.Chordal().fit([odd] * 20 + [["tea"], []] * 20 + [["alone"]])
    model.save_graph(tmp_path / "g.graphml")
    graph = nx.read_graphml(tmp_path / "g.graphml")
    assert set(graph) == {"</node><b>", 'a"&b', r"é\x01", "tea", "alone"}
    assert graph.number_of_edges() == len(model.edges_)
    assert graph.nodes["tea"]["n_documents"] == 20
    assert graph.edges["</node><b>", 'a"&b']["lift"] == pytest.approx(61 / 20)


@pytest.mark.parametrize("name", ["chordal", "poisson-network"])
def test_commands(name, command, texts, tmp_path):
    data, saved = tmp_path / "texts.txt", tmp_path / "m.topics"
    data.write_text("\n".join(texts))
    status, out, _ = command("fit", data, "--out", saved, "--model", name, "--size", "n_graphs=2")
    assert status == 0
    assert "apple" in out
    edges = ts.load(saved).edges_
    status, out, _ = command("graph", saved, "--out", tmp_path / "g.graphml", "--json")
    assert json.loads(out)["n_edges"] == len(nx.read_graphml(tmp_path / "g.graphml").edges)
    command("graph", saved, "--out", tmp_path / "edges.parquet")
    assert pl.read_parquet(tmp_path / "edges.parquet").equals(edges)
    command("graph", saved, "--out", tmp_path / "cliques.csv", "--cliques")
    assert pl.read_csv(tmp_path / "cliques.csv").columns == ["clique", "n_words", "words"]


def test_only_graph_models_have_a_graph(command, model, tmp_path):
    model.save(tmp_path / "m")
    status, _, error = command("graph", tmp_path / "m", "--out", tmp_path / "g.graphml")
    assert status == 1
    assert "no graph" in error
