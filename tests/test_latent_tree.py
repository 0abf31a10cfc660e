import json
from dataclasses import replace
from itertools import islice, product

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import mutual_info_score

import topicsmith as ts
from topicsmith.binary.tree import em, hierarchy
from topicsmith.binary.tree.inference import Tree
from topicsmith.binary.tree.moving import move_words
from topicsmith.binary.tree.partners import Partners
from topicsmith.corpus.tokens import Tokens

N_LATENTS, N_WORDS = 5, 6
SETS = np.array(list(product((0, 1), repeat=N_WORDS)))


def as_tokens(matrix):
    return Tokens.from_counts(matrix, None)


def random_tree(seed):
    rng = np.random.default_rng(seed)
    above = [rng.integers(node) for node in range(1, N_LATENTS)]
    parents = np.array([-1, *above, *rng.integers(N_LATENTS, size=N_WORDS)], dtype=np.int32)
    on = rng.beta(0.4, 0.4, (len(parents), 2)).clip(1e-6, 1 - 1e-6)
    on[0, 1] = on[0, 0]
    return Tree(parents, on, N_LATENTS, 2)


def enumerated(tree):
    """Every state of every node, and its probability: latents' states x sets of words."""
    states = np.array(list(product((0, 1), repeat=len(tree.parents))))
    on = tree.on[np.arange(len(tree.parents)), states[:, tree.parents]]
    joint = np.where(states, on, 1 - on).prod(axis=1)
    return states.reshape(-1, len(SETS), len(tree.parents)), joint.reshape(-1, len(SETS))


@pytest.mark.parametrize("seed", range(5))
def test_inference_equals_enumeration(seed):
    tree, documents = random_tree(seed), as_tokens(SETS)
    states, joint = enumerated(tree)
    posterior = joint / joint.sum(axis=0)
    counts = np.zeros((len(tree.parents), 2, 2))
    for node, parent in enumerate(tree.parents):
        above = states[..., parent] * (parent >= 0)
        np.add.at(counts[node], (above, states[..., node]), posterior)

    assert np.allclose(tree.infer(documents).log_likelihoods, np.log(joint.sum(axis=0)))
    latents = np.einsum("hd,hdn->dn", posterior, states[..., :N_LATENTS])
    assert np.allclose(tree.posteriors(documents, [4, 0, 2]), latents[:, [4, 0, 2]])
    assert np.allclose(em.expect(tree, documents, 1)[0], counts)
    assert np.allclose(hierarchy.sizes(tree), np.einsum("hd,hdn->n", joint, states))
    assert np.allclose(enumerated(hierarchy.oriented(tree))[1].sum(axis=0), joint.sum(axis=0))


def test_partners_are_the_free_variables_of_most_mutual_information():
    rng = np.random.default_rng(0)
    matrix = (rng.random((300, 60)) < rng.random((300, 1)) * rng.random(60)).astype(int)
    matrix[:, 1] = 1 - matrix[:, 0]
    related = [v for v in range(1, 60) if np.cov(matrix[:, 0], matrix[:, v])[0, 1] > 1e-12]
    expected = sorted(300 * mutual_info_score(matrix[:, 0], matrix[:, v]) for v in related)
    partners, found = Partners(as_tokens(matrix), 60, 1), []
    while (best := partners.best(0))[1] >= 0:
        found.append(best[0])
        partners.free[best[1]] = False
    assert len(found) > 40  # more than one list holds
    assert np.allclose(found, expected[::-1])


def planted(n_documents, seed):
    """Word a1x is under topic a1, which is under a. Three such families, linked weakly."""
    rng = np.random.default_rng(seed)

    def child(parent, off, on):
        return rng.random(n_documents) < np.where(parent, on, off)

    columns, family = {}, np.zeros(n_documents, dtype=bool)
    for letter in "abc":
        family = child(family, 0.25, 0.35)
        for digit in "123":
            topic = child(family, 0.03, 0.7)
            columns |= {letter + digit + end: child(topic, 0.01, 0.65) for end in "wxyz"}
    return ts.Corpus.from_counts(np.column_stack(list(columns.values())), list(columns))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("inference", ["batch", "stepwise"])
def test_a_planted_tree_is_recovered(inference, seed):
    model = ts.LatentTree(3, inference=inference).fit(planted(6000, seed))
    table = model.hierarchy(100)
    words = {topic: set(own) for topic, own in table["topic", "words"].iter_rows()}

    assert table["level"].to_list() == [2, 1, 1, 1] * 3
    assert table["parent"].null_count() == 3
    for own, level, parent in zip(words.values(), table["level"], table["parent"], strict=True):
        prefix = min(own)[: 3 - level]
        assert own == {word for word in model.vocabulary_ if word.startswith(prefix)}
        assert parent is None or own < words[parent]
    assert np.allclose(model._tree.on[12:], [0.01, 0.65], atol=0.06)
    assert np.allclose(model._tree.on[3:12], [0.03, 0.7], atol=0.07)
    assert model.topics().equals(model.hierarchy(depth=1).drop("level", "parent"))

    document = ["b1w", "b1z", "b2w", "b2x"]
    on = model.transform([document], topics=table["topic"])[0] > 0.5
    assert on.tolist() == [bool(own.intersection(document)) for own in words.values()]


def test_the_command_prints_the_hierarchy_as_an_outline(command, model, tmp_path):
    path, out = tmp_path / "tree.topics", tmp_path / "out.csv"
    tree = ts.LatentTree(3).fit(planted(6000, 0)).name_topics({1: "second"})
    tree.save(path)
    _, *lines = command("hierarchy", path, "--top", 1, "--out", out)[1].splitlines()
    indents = [line.rindex(" ") for line in lines]
    assert [indent - indents[0] for indent in indents] == [0, 2, 2, 2] * 3
    assert [line.split()[-1][0] for line in lines[::4]] == [x.split()[-1][0] for x in lines[3::4]]
    assert pl.read_csv(out)["topic"].to_list() == tree.hierarchy()["topic"].to_list()

    branch = json.loads(command("hierarchy", path, "--topic", "second", "--json")[1])
    assert [row["parent"] for row in branch] == [None, 1, 1, 1]
    assert tree.hierarchy(topic=branch[2]["topic"]).to_dicts() == [branch[2]]
    assert np.array_equal(tree.transform([["a1w"]], "second"), tree.transform([["a1w"]])[:, 1:2])
    assert "1 or more" in command("hierarchy", path, "--depth", 0)[2]
    model.save(path)
    assert "--model latent-tree" in command("hierarchy", path)[2]


def test_a_misplaced_word_moves_home():
    corpus = planted(3000, 0)
    tree = ts.LatentTree(3).fit(corpus)._tree
    parents, on = tree.parents.copy(), tree.on.copy()
    parents[-1], on[-1] = parents[tree.n_latents], 0.15
    near = np.random.default_rng(0).permuted(np.tile(np.arange(36), (36, 1)), axis=1)
    moved, counts = move_words(replace(tree, parents=parents, on=on), corpus.tokens, near, 1)
    assert np.array_equal(moved, tree.parents)
    assert np.allclose(counts.sum(axis=(1, 2)), 3000)
    assert counts[-1, 1, 1] > 3 * counts[-1, 0, 1]


def test_batch_em_climbs():
    documents = as_tokens(np.repeat(SETS, np.random.default_rng(0).geometric(0.01, 64), axis=0))
    values = [value for _, value in islice(em.batch_em(random_tree(0), documents, 1, {}), 15)]
    assert np.all(np.diff(values) > 0)


@pytest.mark.parametrize("max_island", [2, 3, 32])
@pytest.mark.parametrize("n_topics", [1, 2, 5, 8])
def test_the_top_level_has_as_many_topics_as_asked(n_topics, max_island):
    model = ts.LatentTree(n_topics, max_island=max_island, n_sweeps=1).fit(planted(1500, 0))
    assert len(model.topics()) == n_topics


def test_unrelated_groups_still_make_one_tree():
    documents = [[f"a{n}", f"b{n}"] for n in range(30)] * 5
    model = ts.LatentTree(4).fit(documents)
    assert len(model.topics()) == 4
    assert model.word_probabilities([["a7"]], ["b7", "b8"]).round().tolist() == [[1, 0]]


def test_a_topic_outside_the_hierarchy_is_refused(texts):
    model = ts.LatentTree().fit(texts)
    for topics in ([len(model.hierarchy())], [-1], [0.5], ["fruit"]):
        with pytest.raises(ts.TopicsmithError, match="topic"):
            model.transform(texts, topics=topics)
