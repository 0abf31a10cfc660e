"""Forward selection, against a search that scores every whole graph afresh."""

import json
from functools import cache
from itertools import combinations
from pathlib import Path
from threading import Event

import networkx as nx
import numpy as np
import pytest
from scipy import sparse, stats

import topicsmith as ts
from topicsmith.binary.chordal import forest, search, structure, tables
from topicsmith.binary.chordal.criteria import criterion_for, regrets
from topicsmith.binary.chordal.search import select_edges


def tangled(seed, n_docs=600, n_words=9):
    """Words that raise and lower each other's chances, along a graph with many cycles."""
    rng = np.random.default_rng(seed)
    weights = rng.normal(0, 2, (n_words, n_words)) * (rng.random((n_words, n_words)) < 0.6)
    table = np.zeros((n_docs, n_words), dtype=int)
    for word in rng.permutation(n_words):
        table[:, word] = rng.logistic(size=n_docs) < table @ weights[word] - 0.5
    return table


def graph_of(model):
    graph = nx.empty_graph(model.vocabulary_)
    graph.add_edges_from(model.edges_.select("source", "target").rows())
    return graph


def pairs_of(model):
    return [(int(a), int(b)) for a, b in model.edges_.select("source", "target").rows()]


def naive_search(table, criterion, max_clique_size):
    n, graph = len(table), nx.empty_graph(table.shape[1])
    normalisers = [None, 1.0, sum(stats.binom.pmf(k, n, k / n) for k in range(n + 1))]
    for r in range(1, 127):
        normalisers.append(normalisers[-1] + n / r * normalisers[-2])

    @cache
    def terms(words):
        """The maximised log-likelihood, parameters and regret of one joint table."""
        counts = np.unique(table[:, sorted(words)] @ 2 ** np.arange(len(words)), return_counts=True)
        cells = 2 ** len(words)
        return np.array([counts[1] @ np.log(counts[1] / n), cells - 1, np.log(normalisers[cells])])

    def whole(cliques):
        overlaps = nx.Graph()
        overlaps.add_weighted_edges_from((c, d, len(c & d)) for c, d in combinations(cliques, 2))
        separators = (c & d for c, d in nx.maximum_spanning_tree(overlaps).edges)
        return sum(map(terms, cliques)) - sum(map(terms, separators))

    added, budget = [], 0.05
    while True:
        before, options = whole(list(map(frozenset, nx.find_cliques(graph)))), []
        for pair in list(nx.non_edges(graph)):
            graph.add_edge(*pair)
            cliques = list(map(frozenset, nx.find_cliques(graph)))
            if max(map(len, cliques)) <= max_clique_size and nx.is_chordal(graph):
                gain, parameters, regret = whole(cliques) - before
                cost = {
                    "qnml": regret - gain,
                    "bic": parameters * np.log(n) / 2 - gain,
                    "smt": stats.chi2.sf(2 * gain, parameters),
                }
                options.append((cost[criterion], parameters, -gain, tuple(sorted(pair))))
            graph.remove_edge(*pair)
        if not options:
            return added
        cost, _, loss, pair = min(options)
        if cost > (budget / len(options) if criterion == "smt" else 0):
            return added
        budget -= cost * len(options)
        graph.add_edge(*pair)
        added.append((pair, -loss))


def test_regrets_match_the_reference():
    cases = json.loads((Path(__file__).parent / "reference" / "qnml-regret.json").read_text())
    found = {n: regrets(4096, n) for n in {case["N"] for case in cases}}
    for case in cases:
        assert found[case["N"]][case["r"]] == pytest.approx(case["log_C"], rel=1e-12)


@pytest.mark.parametrize(
    ("criterion", "max_clique_size", "seed", "n_docs"),
    [
        ("qnml", 7, 0, 600),
        ("qnml", 7, 1, 3000),
        ("qnml", 3, 2, 600),
        ("bic", 7, 3, 2000),
        ("bic", 2, 4, 600),
        ("smt", 7, 5, 300),
        ("smt", 3, 6, 600),
        ("smt", 6, 7, 12_000),  # with p-values that round to zero
    ],
)
def test_search_equals_naive_greedy_search(criterion, max_clique_size, seed, n_docs):
    table = tangled(seed, n_docs)
    model = ts.Chordal(criterion=criterion, max_clique_size=max_clique_size, n_graphs=1).fit(table)
    pairs, gains = zip(*naive_search(table, criterion, max_clique_size), strict=True)
    assert len(pairs) >= 8
    assert pairs_of(model) == list(pairs)
    np.testing.assert_allclose(model.edges_["gain"], gains, atol=1e-6)
    both = np.array([table[:, a] @ table[:, b] for a, b in pairs])
    expected = [table[:, a].mean() * table[:, b].sum() for a, b in pairs]
    assert model.edges_["n_documents"].to_list() == both.tolist()
    np.testing.assert_allclose(model.edges_["lift"], both / expected)


def test_graph_is_chordal_after_every_step_and_lists_its_cliques():
    model = ts.Chordal(n_graphs=1).fit(tangled(0, 3000, 40))
    graph = nx.empty_graph(40)
    for pair in pairs_of(model):
        graph.add_edge(*pair)
        assert nx.is_chordal(graph)
    cliques = model.cliques_
    assert cliques["n_words"][0] >= 4
    assert sorted(map(sorted, cliques["words"].to_list())) == sorted(
        map(sorted, nx.find_cliques(graph_of(model)))
    )


def test_smt_stops_where_its_count_of_legal_edges_says():
    """The budget left depends on that count at every step, so probe it with a last weak edge."""
    table = tangled(8, 400, 8)
    lengths = set()
    for n_docs in range(100, 400, 50):
        pairs = [pair for pair, _ in naive_search(table[:n_docs], "smt", 5)]
        model = ts.Chordal(criterion="smt", max_clique_size=5, n_graphs=1).fit(table[:n_docs])
        assert pairs_of(model) == pairs
        lengths.add(len(pairs))
    assert len(lengths) > 2


@pytest.mark.parametrize("criterion", ["bic", "smt"])
def test_planted_graph_is_recovered(criterion):
    parents = {1: [0], 2: [0, 1], 3: [1, 2], 4: [3], 5: [3], 7: [6], 8: [7]}  # and 9 stands alone
    rng, table = np.random.default_rng(0), np.zeros((20_000, 10), dtype=int)
    for word in range(10):
        drive = 1.5 * table[:, parents.get(word, [])].sum(axis=1) - 1.5
        table[:, word] = rng.logistic(size=len(table)) < drive
    found = pairs_of(ts.Chordal(criterion=criterion, n_graphs=1).fit(table))
    assert set(found) == {(parent, word) for word in parents for parent in parents[word]}


def test_common_words_that_never_meet_are_linked():
    documents = [["tea"]] * 40 + [["coffee"]] * 40 + [["milk"], ["water"]]
    edge = ts.Chordal().fit(documents).edges_.row(0, named=True)
    assert (edge["source"], edge["target"], edge["lift"]) == ("coffee", "tea", 0)


def test_a_stopped_search_returns_at_once():
    stop = Event()
    stop.set()
    assert not len(select_edges(sparse.csr_array(tangled(0)), criterion_for("bic", 600, 4), stop))


def fenced(kernel):
    """The kernel, run on copies of its arrays that lie between stretches of known bytes."""

    def run(*arguments):
        made = []

        def fence(value):
            if isinstance(value, tuple):
                return type(value)(*map(fence, value))
            if not isinstance(value, np.ndarray) or not value.flags.writeable:
                return value
            room = np.full(value.nbytes + 2048, 0xA5, np.uint8)
            inside = room[1024:-1024].view(value.dtype)
            inside[:] = value
            made.append((value, inside, room))
            return inside

        kernel(*map(fence, arguments))
        for value, inside, room in made:
            assert {*room[:1024], *room[-1024:]} == {0xA5}
            value[:] = inside

    return run


@pytest.mark.parametrize("max_clique_size", [2, 3, 4, 10])
def test_kernels_write_only_inside_their_arrays(max_clique_size, monkeypatch):
    """Linked words can share more neighbours than any clique holds, and still be in the heap."""
    kernels = (forest, "_grow"), (search, "_advance"), (structure, "_place_words")
    for module, name in (*kernels, (tables, "_count"), (tables, "_score")):
        monkeypatch.setattr(module, name, fenced(getattr(module, name)))
    rng = np.random.default_rng(0)
    table = (rng.logistic(size=(2000, 40)) < rng.normal(0, 2, (2000, 1))).astype(int)
    model = ts.Chordal(max_clique_size=max_clique_size, n_jobs=1).fit(table)
    assert np.isfinite(model.word_probabilities(table[:5])).all()
