"""Simulated corpora follow their scripts. Each chi-square test fails one seed in 10,000."""

import networks
import numpy as np
import pytest
from oracle import fit_of
from scipy.special import softmax
from scipy.stats import kstest

import topicsmith as ts
from topicsmith.engine.simulation import draws

RARE = 1e-4


def assert_drawn_from(table, rows, outcomes):
    """Given how often each row was used, are the outcomes as the table says?"""
    expected = table * np.bincount(rows, minlength=len(table))[:, None] / len(rows)
    seen = np.bincount(rows * table.shape[1] + outcomes, minlength=table.size)
    possible = expected.ravel() > 0
    assert not seen[~possible].any()
    assert fit_of(seen[possible], expected.ravel()[possible]) > RARE


def docs_of(drawn):
    return np.repeat(np.arange(len(drawn.corpus)), drawn.corpus.tokens.lengths)


def numbered(drawn, column):
    return [[drawn.entries[column].index(x) for x in cell] for cell in drawn.corpus.column(column)]


def test_lda_draws_each_line_from_its_node():
    drawn = ts.LDA(4, alpha=[2, 1, 0.5, 0.1], beta=0.5).simulate(2000, 30, n_words=40)
    theta, topics = drawn.parameters["theta"], drawn.assignments["topic"]
    assert drawn.corpus.shape == (2000, 40)
    assert_drawn_from(theta, docs_of(drawn), topics)
    assert_drawn_from(drawn.topic_word, topics, drawn.corpus.tokens.ids)
    for shares, alpha in zip(theta.T, drawn.priors["alpha"], strict=True):
        assert kstest(shares, "beta", (alpha, 3.6 - alpha)).pvalue > RARE
    assert drawn.doc_topic[7] == pytest.approx(np.bincount(topics[210:240], minlength=4) / 30)


@pytest.mark.parametrize("name", networks.CASES)
def test_any_script_gives_a_corpus_and_distributions(name):
    case = networks.CASES[name]
    drawn = case.model().simulate(30, 8, n_words=20)
    assert drawn.corpus.n_tokens == 240
    assert drawn.corpus.columns.keys() == case.columns.keys() - {"text"}
    assert drawn.topic_word.shape == (drawn.doc_topic.shape[1], 20)
    for table in drawn.doc_topic, *drawn.parameters.values():
        assert table.sum(axis=1) == pytest.approx(1)


def test_the_seed_decides_everything():
    first, again, other = (ts.ExpertTagTopic().simulate(20, random_state=s) for s in (1, 1, None))
    assert first.corpus.token_lists() == again.corpus.token_lists() != other.corpus.token_lists()
    assert numbered(first, "authors") == numbered(again, "authors")


def test_lengths_can_differ_and_be_zero():
    drawn = ts.CorrespondenceLDA(3).simulate(3, [4, 0, 1], entries_per_doc={"tags": [2, 2, 5]})
    assert list(drawn.corpus.tokens.lengths) == [4, 0, 1]
    assert list(map(len, numbered(drawn, "tags"))) == [2, 0, 5]  # no word, so no topic to copy
    assert list(drawn.doc_topic.sum(axis=1)) == [1, 0, 1]
    assert ts.SupervisedLDA().simulate(2, [0, 3]).corpus.column("label")[0] is None


def test_a_variable_outside_the_loop_holds_for_the_whole_document():
    drawn = ts.MixtureOfUnigrams(4).simulate(3000, 5, n_words=30)
    topics = drawn.assignments["topic"]
    assert_drawn_from(drawn.parameters["pi"], 0 * topics, topics)
    assert_drawn_from(drawn.topic_word, np.repeat(topics, 5), drawn.corpus.tokens.ids)


def test_segments_branches_and_computed_indices():
    drawn = ts.MultiGrainLDA(2, n_local=3).simulate(300, 35, n_words=30)
    offset, grain, topic, aspect = map(
        drawn.assignments.get, ("offset", "grain", "topic", "aspect")
    )
    local = grain == 1
    assert not topic[local].any() and not aspect[~local].any()
    n_windows = len(drawn.parameters["pi"]) // 300
    windows = docs_of(drawn) * n_windows + np.tile(np.arange(35) // 10, 300) + offset
    assert_drawn_from(drawn.parameters["theta_local"], windows[local], aspect[local])
    assert_drawn_from(drawn.topic_word, np.where(local, 2 + aspect, topic), drawn.corpus.tokens.ids)


def test_each_group_follows_its_own_prior():
    alphas = np.array([[3, 1, 0.2], [0.2, 1, 3]])
    thetas = ts.Pachinko(2, 3, alphas=alphas).simulate(4000, 1).parameters["thetas"]
    assert thetas.reshape(-1, 2, 3).mean(axis=0) == pytest.approx(alphas / 4.2, abs=0.02)


def test_loops_share_a_node_and_pick_the_documents_own_entries():
    drawn = ts.ExpertTagTopic(3).simulate(
        200, 60, n_entries={"authors": 8, "tags": 6}, entries_per_doc={"tags": 60}
    )
    authors, values = np.array(numbered(drawn, "authors")), drawn.assignments
    own = np.eye(8)[authors].mean(axis=1)
    for who, what in ("author", "topic"), ("tagger", "tag_topic"):
        assert_drawn_from(own, docs_of(drawn), values[who])
        assert_drawn_from(drawn.parameters["theta"], values[who], values[what])
    tags = np.ravel(numbered(drawn, "tags"))
    assert_drawn_from(drawn.parameters["psi"], values["tag_topic"], tags)


def test_every_set_of_entries_is_equally_likely():
    lists = draws.subsets(np.tile([3, 1], 5000), 5, np.random.default_rng(0))
    sets, seen = np.unique(lists.sum_by_document(2**lists.ids)[::2], return_counts=True)
    assert [int(bits).bit_count() for bits in sets] == [3] * 10
    assert fit_of(seen, np.full(10, 0.1)) > RARE


def test_a_document_is_one_pair():
    drawn = ts.Biterm(3).simulate(5000, n_words=20)
    topics = np.repeat(drawn.assignments["topic"], 2)
    assert set(drawn.corpus.tokens.lengths) == {2}
    assert_drawn_from(drawn.topic_word, topics, drawn.corpus.tokens.ids)


def test_labels_restrict_topics():
    drawn = ts.LabeledLDA().simulate(100)
    for labels, shares in zip(numbered(drawn, "tags"), drawn.parameters["theta"], strict=True):
        assert set(np.flatnonzero(shares)) == set(labels)


def test_copies_follow_the_documents_own_values():
    drawn = ts.CorrespondenceLDA(4, alpha=1).simulate(100, 3, entries_per_doc={"tags": 60})
    assert_drawn_from(drawn.doc_topic, np.arange(100).repeat(60), drawn.assignments["tag_topic"])


def test_an_unbounded_size_grows_with_its_concentration():
    few, many = (ts.HDP(gamma=gamma, alpha=3).simulate(10) for gamma in (1, 20))
    assert 4 * len(few.topic_word) < len(many.topic_word)
    assert few.priors["alpha"].sum() == pytest.approx(3)


def test_logistic_normal_shares_have_the_stated_covariance():
    drawn = ts.CorrelatedTopics(4).simulate(20_000, 1)
    contrast = np.array([1, -1, 2, -2])
    variance = contrast @ drawn.coefficients["theta"]["covariance"] @ contrast
    logs = np.log(drawn.parameters["theta"]) @ contrast
    assert kstest(logs / np.sqrt(variance), "norm").pvalue > RARE


def test_points_and_numbers_are_normal():
    drawn = ts.GaussianTopics(3).simulate(2000, 1)
    points = np.column_stack([drawn.corpus.column("lat"), drawn.corpus.column("lon")])
    errors = points - drawn.coefficients["mu"]["means"][drawn.assignments["point_topic"]]
    assert kstest(errors.ravel(), "norm").pvalue > RARE
    drawn = ts.SupervisedLDA(3).simulate(2000, 5)
    eta = drawn.coefficients["eta"]
    errors = drawn.corpus.column("label").to_numpy() - drawn.doc_topic @ eta["slopes"]
    assert kstest(errors / eta["deviation"], "norm").pvalue > RARE


def test_classes_follow_the_softmax():
    drawn = ts.SupervisedLDA(3, target="class", alpha=5).simulate(9000, 2, n_entries={"label": 4})
    eta = drawn.coefficients["eta"]
    means, rows = np.unique(drawn.doc_topic, axis=0, return_inverse=True)
    classes = np.searchsorted(eta["classes"], drawn.corpus.column("label").to_list())
    assert_drawn_from(softmax(means @ eta["slopes"].T, axis=1), rows, classes)


def test_links_come_at_the_stated_rate():
    drawn = ts.RelationalTopics(4).simulate(1000, 2, entries_per_doc={"cites": 8})
    eta, means = drawn.coefficients["eta"], drawn.doc_topic
    chances = np.exp(eta["intercept"] + means * eta["slopes"] @ means.T).round(9)
    links = [(d, int(e)) for d, cell in enumerate(drawn.corpus.column("cites")) for e in cell]
    assert len(set(links)) == len(links) == pytest.approx(8000, rel=0.1)
    levels, n_pairs = np.unique(chances[np.tril_indices(1000, -1)], return_counts=True)
    seen = np.bincount(np.searchsorted(levels, [chances[link] for link in links]))
    assert fit_of(seen, levels * n_pairs / (levels @ n_pairs)) > RARE


def test_a_fitted_model_draws_from_what_it_learnt(model):
    drawn = model.simulate(500, 20)
    assert drawn.corpus.vocabulary == model.vocabulary_
    assert np.array_equal(drawn.priors["alpha"], model.priors_["alpha"])
    assert_drawn_from(model.topic_word_, drawn.assignments["topic"], drawn.corpus.tokens.ids)
    with pytest.raises(ts.TopicsmithError, match="its own words"):
        model.simulate(5, n_words=10)


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (ts.LDA(), {"n_docs": 0}, "n_docs must be a whole number"),
        (ts.LDA(), {"n_docs": 10**12}, "over the limit"),
        (ts.LDA(), {"length": 2.5}, "length must be a whole number"),
        (ts.LDA(), {"length": [1, 2]}, "one for each of 5 documents"),
        (ts.LDA(), {"length": 0}, "above 0 for some document"),
        (ts.LDA(), {"length": 10**30}, "over the limit"),
        (ts.LDA(), {"n_words": "many"}, "n_words must be a whole number"),
        (ts.LDA(), {"random_state": -1}, "random_state must be"),
        (ts.LDA(0), {}, "n_topics must be"),
        (ts.LDA(3, alpha=[1, 2]), {}, "an array of shape"),
        (ts.Biterm(), {"length": 20}, "each document is one pair"),
        (ts.AuthorTopic(), {"n_entries": 5}, "must be a dict by column"),
        (ts.AuthorTopic(), {"n_entries": {"author": 5}}, "Did you mean `authors`"),
        (ts.AuthorTopic(), {"entries_per_doc": {"authors": 0}}, "1 or more"),
        (ts.AuthorTopic(), {"entries_per_doc": {"authors": 51}}, "only 50"),
        (
            ts.Model(networks.ONE_VOCABULARY, {"n_topics": 2}),
            {"n_entries": {"tags": 5}},
            "shares its words with `text`",
        ),
        (
            ts.Model(networks.LABELS + "for tag in tags:\n  >> psi | gamma >> tag"),
            {},
            "`tags` is also read on line 3",
        ),
    ],
)
def test_bad_arguments_are_explained(estimator, options, message):
    with pytest.raises(ts.TopicsmithError, match=message):
        estimator.simulate(**{"n_docs": 5} | options)
