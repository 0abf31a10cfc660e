"""The likelihood of LDA, PFA and BPFA, against high-precision values and simple enumerations."""

import json
import signal
import threading
from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.linalg import block_diag
from sklearn.model_selection import GridSearchCV

import topicsmith as ts
from topicsmith.likelihood import exact_presence, running
from topicsmith.likelihood.scores import UNRELIABLE, Scores

CASES = json.loads((Path(__file__).parent / "likelihood-cases.json").read_text())
BY_NAME = {case["name"]: case for case in CASES}
FAMILIES = ("lda", "pfa", "bpfa")


def built(family, phi, r, p=None):
    given = (phi, r) if family == "lda" else (phi, r, p)
    return getattr(ts, family.upper()).from_parameters(*given).set_params(n_jobs=1)


def scored(case, method, **options):
    model = built(case["family"], case["phi"], case.get("r", case.get("alpha")), case.get("p"))
    return model.likelihood([case["counts"]], method, **options).row(0, named=True)


def sparse_topics(family, n_topics=20, n_words=300, r=0.05):
    rng = np.random.default_rng(0)
    phi = rng.dirichlet([0.05] * n_words, n_topics) * 0.99 + 0.01 / n_words
    return built(family, phi, r * rng.uniform(0.5, 2, n_topics), rng.uniform(0.7, 0.95, n_topics))


def documents(model, lengths):
    """Each mostly from three topics."""
    rng, phi = np.random.default_rng(1), model.topic_word_
    mixes = (0.8 * rng.choice(phi, 3).mean(axis=0) + 0.2 * phi.mean(axis=0) for _ in lengths)
    return np.array([rng.multinomial(n, mix) for n, mix in zip(lengths, mixes, strict=True)])


@pytest.mark.parametrize("name", BY_NAME)
def test_reference_cases(name):
    row = scored(BY_NAME[name], "exact")
    assert row["log_likelihood"] == pytest.approx(BY_NAME[name]["log_likelihood"], abs=1e-9, rel=0)
    assert (row["method"], row["std_error"]) == ("exact", 0)


def with_two_topics(counts, copies=(20, 21)):
    """LDA with two topics split into copies, which changes nothing, and a recursion's answer."""
    rng, alpha = np.random.default_rng(0), np.array([0.3, 0.8])
    phi = rng.dirichlet([0.5] * len(counts), 2)
    by_first, log_scale = np.ones(1), 0.0  # by how many tokens the first topic has
    for seen, word in enumerate(rng.permutation(np.repeat(np.arange(len(counts)), counts))):
        n = np.arange(seen + 1)
        first, second = phi[:, word, None] * [alpha[0] + n, alpha[1] + seen - n] * by_first
        by_first = (np.append(0, first) + np.append(second, 0)) / (alpha.sum() + seen)
        by_first, log_scale = by_first / by_first.sum(), log_scale + np.log(by_first.sum())
    model = built("lda", np.repeat(phi, copies, 0), np.repeat(alpha / copies, copies))
    return model, log_scale


@pytest.mark.parametrize("counts", [[1] * 14, [2] * 7, [1, 3, 1, 1, 2, 1, 1, 4, 1], [1, 1, 60, 30]])
def test_exact_counts_against_a_recursion_over_two_topics(counts):
    model, expected = with_two_topics(counts)
    found = model.likelihood([counts], "exact")["log_likelihood"][0]
    assert found == pytest.approx(expected, abs=1e-10, rel=0)


@pytest.mark.parametrize(("method", "repeats"), [("ais", 100), ("smc", 2), ("smc", 5)])
def test_long_documents_against_that_recursion(method, repeats):
    """Of 3,000 tokens; and of 60 and 150, on either side of where `smc` changes kernels."""
    model, expected = with_two_topics(counts := [repeats] * 30, copies=(1, 1))
    _, found, error, *_ = model.likelihood([counts], method).row(0)
    assert abs(found - expected) < 4 * error < 0.8


def test_a_long_document_that_defeats_the_chains_says_so():
    """Thousands of tokens must drift into one of twenty identical topics."""
    model, _ = with_two_topics(counts := [100] * 30)
    assert model.likelihood([counts])["method"].to_list() == ["ais" + UNRELIABLE]


@pytest.mark.parametrize("p", [0.01, 0.5, 0.999])
def test_exact_presence_against_inclusion_and_exclusion_in_fractions(p):
    rng, n, r = np.random.default_rng(0), 9, [1, 2, 1]
    phi = rng.dirichlet([0.3] * (n + 3), 3)
    total, odds = Fraction(0), Fraction(p) / (1 - Fraction(p))
    for allowed in product([0, 1], repeat=n):
        term = Fraction((-1) ** (n - sum(allowed)))
        for row, shape in zip(phi, r, strict=True):
            barred = sum(
                Fraction(x) for x, on in zip(row, (*allowed, 0, 0, 0), strict=True) if not on
            )
            term /= (1 + odds * barred) ** shape
        total += term
    found = built("bpfa", phi, r, p).likelihood([[1] * n + [0] * 3], "exact")["log_likelihood"][0]
    assert found == pytest.approx(np.log(float(total)), abs=1e-11, rel=0)


def test_the_two_quadratures_agree_on_a_long_document(monkeypatch):
    model = sparse_topics("bpfa")
    present = np.zeros((1, 300), dtype=int)
    present[0, np.argsort(model.topic_word_[:2].sum(axis=0))[-15:]] = 1
    by_gauss = model.likelihood(present, "exact")["log_likelihood"][0]
    *rules, sizes = exact_presence._rules()
    monkeypatch.setattr(exact_presence, "_rules", lambda: (*rules, 0 * sizes))
    assert abs(model.likelihood(present, "exact")["log_likelihood"][0] - by_gauss) < 1e-11


@pytest.mark.parametrize("method", ["ais", "smc", "l2r", "l2r-sampled", "lb-vis", "ub-vis", "ds"])
@pytest.mark.parametrize("family", FAMILIES)
def test_estimators_converge_to_the_exact_value(family, method):
    rng = np.random.default_rng(0)
    model = built(family, rng.dirichlet([2] * 6, 3), [1.5, 0.8, 2.0], [0.3, 0.5, 0.4])
    counts = [[2, 0, 1, 3, 0, 0]]
    _, found, error, *_ = model.likelihood(counts, method, n_samples=100_000).row(0)
    assert 0 < error < 0.025
    assert abs(found - model.score(counts)) < max(5 * error, 0.03 * (method == "lb-vis"))


@pytest.mark.parametrize("family", FAMILIES)
def test_the_bounds_enclose_the_truth_and_are_tight_for_one_topic(family):
    case = BY_NAME[f"{family}-distinct-words"]
    lower, upper = (scored(case, bound)["log_likelihood"] for bound in ("elbo", "eubo"))
    assert lower < case["log_likelihood"] < upper < lower + 5
    case, slack = BY_NAME[f"{family}-one-topic"], 0.3 if family == "bpfa" else 0.01
    for bound in ("elbo", "eubo"):
        assert abs(scored(case, bound)["log_likelihood"] - case["log_likelihood"]) < slack


def test_the_two_that_mislead_say_so():
    model = sparse_topics("pfa")
    counts = documents(model, [12] * 10)
    for method, sign, word in (("ds", -1, "low"), ("hm", 1, "high")):
        table = model.likelihood(counts, method, n_samples=300)
        assert set(table["method"]) == {f"{method} (misleading: too {word})"}
        assert sign * (table["log_likelihood"].sum() - model.score(counts)) > 5


@pytest.mark.parametrize("method", ["ais", "smc"])
@pytest.mark.parametrize("family", ["pfa", "bpfa"])
def test_intervals_cover_the_truth(family, method):
    model = sparse_topics(family)
    counts = documents(model, [10] * 120)
    table = model.likelihood(counts, method)
    errors = (table["log_likelihood"] - model.likelihood(counts, "exact")["log_likelihood"]).abs()
    assert (errors <= 1.96 * table["std_error"]).mean() > 0.87  # 0.95 falls below 1 time in 3,000
    assert (errors <= 0.5 * table["std_error"]).mean() < 0.7


def test_intervals_cover_the_truth_for_long_sets_of_words():
    """Ten copies of a model, with no topic or word in common, are independent."""
    model = sparse_topics("bpfa", n_topics=6)
    counts = documents(model, [9] * 400)
    truth = model.likelihood(counts, "exact")["log_likelihood"].to_numpy().reshape(40, 10).sum(1)
    wide = built("bpfa", block_diag(*[model.topic_word_] * 10), *np.tile([model.r_, model.p_], 10))
    table = wide.likelihood(counts.reshape(40, -1))
    assert table["std_error"].max() < 0.5
    assert ((table["log_likelihood"] - truth).abs() <= 1.96 * table["std_error"]).mean() >= 0.8


def test_auto_says_how_each_row_was_scored():
    model = sparse_topics("lda")
    counts = documents(model, [8, 40, 0])
    assert model.likelihood(counts)["method"].to_list() == ["exact", "ais", "exact"]
    hurried = model.likelihood(documents(model, [2000]), n_samples=64)
    assert hurried["method"].to_list() == ["ais" + UNRELIABLE]
    with pytest.raises(ts.TopicsmithError, match=r"Row 1, with \d+ different words in 40 tokens"):
        model.likelihood(counts, "exact")


@pytest.mark.parametrize("family", FAMILIES)
def test_a_row_depends_on_its_own_document_and_the_seed_alone(family):
    model = sparse_topics(family)
    counts = documents(model, [30, 5, 200, 40] * 5)
    for method in ("auto", "smc", "ub-vis"):
        table = model.set_params(n_jobs=2).likelihood(counts, method, n_samples=200).drop("row")
        alone = model.set_params(n_jobs=1).likelihood(counts[7:8], method, n_samples=200)
        assert table[7].equals(alone.drop("row"))
    assert model.score(counts[:1]) != model.set_params(random_state=1).score(counts[:1])


def test_one_topic_is_a_unigram_model_at_any_length():
    table = built("lda", [[0.2, 0.8]], 0.3).likelihood([[700, 900]], "exact")
    assert table["log_likelihood"][0] == pytest.approx(700 * np.log(0.2) + 900 * np.log(0.8))


def test_terms_out_of_range_fall_back_to_an_estimate():
    model = built("lda", np.eye(4), 1e-100)
    _, found, _, method, *_ = model.likelihood([[1, 1, 1, 1]]).row(0)
    assert (found, method) == (pytest.approx(np.log(1e-300 / 24), abs=0.5), "ais" + UNRELIABLE)
    with pytest.raises(ts.TopicsmithError, match="beyond the range"):
        model.likelihood([[1, 1, 1, 1]], "exact")


@pytest.mark.parametrize("family", FAMILIES)
def test_a_word_that_no_topic_emits_is_impossible(family):
    model = built(family, [[0.5, 0.5, 0], [1, 0, 0]], 0.5, 0.5)
    for method in ("auto", *model._methods):
        impossible, possible = model.likelihood([[1, 0, 1], [1, 1, 0]], method)["log_likelihood"]
        assert impossible == -np.inf and np.isfinite(possible)


def test_a_bag_converts_to_a_sequence_given_its_length():
    phi, r = np.random.default_rng(0).dirichlet([1] * 3, 2), [0.4, 1.1]
    sequences = [list(map(str, words)) for words in product(range(3), repeat=4)]
    held_out = built("pfa", phi, r, [0.3, 0.9])._held_out(sequences, as_sequence=True)
    assert held_out.outcome == "sequence"
    assert np.exp(held_out.scores.values).sum() == pytest.approx(1)
    lengths = np.array([0, 7, 3000])
    expected = stats.nbinom.logpmf(lengths, sum(r), 0.4)
    np.testing.assert_allclose(built("pfa", phi, r, 0.6)._log_length(lengths), expected)


@pytest.mark.parametrize("family", FAMILIES)
def test_an_unknown_word_never_does_better_than_a_known_one(family):
    model, start = sparse_topics(family), ["3", "4", "5"]
    best_unknown = model.score_samples([[*start, "zzz"]])[0]
    assert best_unknown <= model.score_samples([[*start, word] for word in model.vocabulary_]).min()
    assert model.score([[*start, "zzz"]]) == model.score([start])
    table = model.likelihood(ts.Corpus.from_tokens([["zzz", "qqq"], start], id=["a", "b"]))
    assert table.row(0) == (0, "a", None, None, None, 2, 2)
    assert model.score_samples([["zzz", "qqq"]])[0] < model.score_samples([start[:2]])[0]


def test_completion_is_a_distribution_over_the_second_half():
    model = built("lda", np.random.default_rng(0).dirichlet([1] * 3, 2), [0.4, 1.1])
    endings = [["2", "zzz", *map(str, words)] for words in product(range(3), repeat=3)]
    table = model.completion(endings)
    assert table["log_likelihood"].exp().sum() == pytest.approx(1)
    assert table.select("n_tokens", "n_unknown").unique().rows() == [(3, 0)]


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: built("lda", [[0.5, 0.6]], 1), "row 0 sums to 1.1"),
        (lambda: built("lda", [[0.2, 0.9], [0.8, 0.1]], 1), "Transpose it"),
        (lambda: built("lda", [[1.5, -0.5]], 1), r"phi\[0, 1\] is -0.5"),
        (lambda: built("lda", [[np.nan, 1]], 1), r"phi\[0, 0\] is nan"),
        (lambda: built("lda", [0.5, 0.5], 1), "topics by words"),
        (lambda: built("lda", [["a"]], 1), "array of numbers"),
        (lambda: built("lda", [[1]], 0), "alpha must be positive"),
        (lambda: built("lda", [[1]], [1, 1]), "one for each"),
        (lambda: built("pfa", [[1]], 1, 1), "strictly between 0 and 1"),
        (lambda: ts.LDA.from_parameters([[0.5, 0.5]], 1, ["a", "a"]), "different words"),
        (lambda: built("lda", [[1]], 1).likelihood([[-1]]), "whole numbers"),
        (lambda: built("lda", [[1]], 1).likelihood([[0.5]]), "whole numbers"),
        (lambda: built("lda", [[1]], 1).likelihood([[1]], "exat"), "Did you mean `exact`"),
        (lambda: built("lda", [[1]], 1).likelihood([[1]], n_samples=0), "n_samples"),
        (lambda: built("bpfa", [[1]], 1e9, 0.5).likelihood([[1]], "ais"), "too many to sample"),
        (lambda: ts.LDA().likelihood(["a"]), "not fitted"),
    ],
)
def test_bad_input_is_refused_with_its_cause(build, cause):
    with pytest.raises(ts.TopicsmithError, match=cause):
        build()


def test_given_topics_transform_and_save_like_fitted_ones(tmp_path):
    phi = [[0.5, 0.5, 0, 0], [0, 0.1, 0.9, 0]]
    model = ts.LDA.from_parameters(phi, [2e-10, 1], ["tea", "cup", "sea", "void"])
    model.save(tmp_path / "given.topics")
    loaded, texts = ts.load(tmp_path / "given.topics"), ["tea tea cup", "sea", "void"]
    assert np.array_equal(loaded.topic_word_, phi)
    assert loaded.likelihood(texts).equals(model.likelihood(texts))
    assert loaded.label(texts)["topic"].to_list()[:2] == [0, 1]
    assert loaded.topics()["words"].to_list() == [["tea", "cup"], ["sea", "cup"]]


def test_a_grid_search_prefers_the_true_number_of_topics(texts):
    search = GridSearchCV(ts.LDA(n_jobs=1), {"n_topics": [1, 3]}, cv=2).fit(texts)
    assert search.best_params_ == {"n_topics": 3}


def test_an_interrupt_reaches_a_long_kernel():
    heard = threading.Event()

    def work(first, last, stop):
        signal.raise_signal(signal.SIGINT)
        for _ in range(3000):
            if stop[0]:
                heard.set()
            heard.wait(0.01)
        return Scores.exact(np.zeros(1))

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    try:
        with pytest.raises(KeyboardInterrupt):
            running.score_stretches(work, np.array([1e10]), 1)
    finally:
        signal.signal(signal.SIGINT, before)
    assert heard.wait(30)


def test_the_command_writes_a_row_for_each(command, model, tmp_path):
    model.save(saved := tmp_path / "m.topics")
    texts = ["apple lemon zzz", "zzz qqq", "", "cat dog comet moon"]
    pl.DataFrame({"id": list("abcd"), "text": texts}).write_csv(data := tmp_path / "new.csv")
    out = tmp_path / "scores.parquet"
    status, printed, notes = command("score", saved, data, "--out", out, "--json")
    assert status == 0 and "3 of 9 tokens are unknown" in notes
    assert pl.read_parquet(out).drop("id").equals(model.likelihood(texts))
    assert json.loads(printed)["methods"] == {"exact": 3}
    total = model.likelihood(texts)["log_likelihood"].sum()
    expected = f"Log-likelihood: {total:.2f}, or {total / 7:.4f} per token\n"
    assert command("score", saved, data, "--out", out)[1] == expected
    command("score", saved, data, "--out", out, "--completion", "--method", "smc", "--samples", 99)
    assert pl.read_parquet(out).drop("id").equals(model.completion(texts, "smc", n_samples=99))
    status, _, message = command("score", saved, data, "--out", out, "--method", "best")
    assert status == 1 and "has no method `best`" in message
