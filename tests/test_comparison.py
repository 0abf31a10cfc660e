"""The parts of a fair comparison: the split, the baselines, paired errors and the search."""

import numpy as np
import pytest
from scipy import stats

import topicsmith as ts
from topicsmith.comparison.baselines import unigram
from topicsmith.comparison.copies import families
from topicsmith.comparison.paired import Scored, difference
from topicsmith.comparison.search import search
from topicsmith.comparison.split import split
from topicsmith.likelihood.scores import Outcome, Scores


def posts(n_posts=200, n_words=300):
    rng = np.random.default_rng(0)
    return [[f"w{n}" for n in rng.integers(n_words, size=12)] for _ in range(n_posts)]


def test_copies_are_found_and_documents_on_one_theme_are_not():
    own = posts()
    copies = [own[0][::-1], ["rt", *own[1]], [*own[2][:-1], "http"], own[3][:6] + own[4][6:]]
    found = families(ts.Corpus.from_tokens(own + copies).unpruned)
    assert found[200:203].tolist() == found[:3].tolist()
    assert len(set(found)) == 201
    assert len(set(families(ts.Corpus.from_tokens(posts(n_words=12)).unpruned))) == 200


@pytest.mark.parametrize("seed", range(3))
def test_no_copy_crosses_the_split(seed):
    own = posts()
    corpus = ts.Corpus.from_tokens(own * 2 + [["rt", *post] for post in own])
    parts = split(corpus, 0.25, seed)
    trained, held = ({n % 200 for n in x.column("id")} for x in (parts.training, parts.held_out))
    assert len(trained & held) <= 2  # near copies are found by chance, if nearly always
    assert len(parts.held_out) == pytest.approx(150, abs=3)
    assert len(set(parts.family)) == len(held)


@pytest.mark.parametrize("min_df", [1, 3])
def test_the_vocabulary_is_what_the_training_part_alone_would_give(min_df):
    texts = [" ".join(post) for post in posts(n_words=900)]
    parts = split(ts.Corpus.from_texts(texts, pretokenized=True, min_df=min_df), None, 0)
    alone = ts.Corpus.from_texts(parts.training.texts, pretokenized=True, min_df=min_df)
    assert parts.training.vocabulary == parts.held_out.vocabulary == alone.vocabulary
    assert parts.held_out.token_lists() == [
        [word for word in texts[row].split() if word in alone.vocabulary]
        for row in parts.held_out.column("id")
    ]


@pytest.mark.parametrize(("most_tokens", "n_held"), [(np.inf, 200), (1800, 150), (12, 100)])
def test_long_documents_are_held_out_only_so_far(most_tokens, n_held):
    corpus = ts.Corpus.from_tokens(posts(1000))
    assert len(split(corpus, None, 0, most_tokens).held_out) == n_held


def test_a_few_texts_repeated_are_split_with_a_warning(capsys):
    parts = split(ts.Corpus.from_tokens([["tea", "cup"], ["red", "pie"]] * 20), None, 0)
    assert parts.training.vocabulary == ["cup", "pie", "red", "tea"]
    assert "both sides" in capsys.readouterr().err


def test_baselines_are_independent_words():
    counts = np.random.default_rng(0).poisson([0.2, 1, 3, 0.5], size=(60, 4))
    training, new = (ts.Corpus.from_counts(part).tokens for part in (counts[:50], counts[50:]))
    chance = ((counts[:50] > 0).sum(axis=0) + 0.5) / 51
    assert unigram(Outcome.PRESENCE, training, new) == pytest.approx(
        stats.bernoulli.logpmf(counts[50:] > 0, chance).sum(axis=1)
    )
    totals, priors = counts[:50].sum(axis=0), np.geomspace(0.1, 10, 2000)
    evidence = stats.dirichlet_multinomial.logpmf(totals, np.outer(priors, [1] * 4), totals.sum())
    words = stats.dirichlet.mean(totals + priors[evidence.argmax()])
    assert unigram(Outcome.SEQUENCE, training, new) == pytest.approx(
        counts[50:] @ np.log(words), rel=1e-4
    )
    assert unigram(Outcome.BAG, training, new) == pytest.approx(
        stats.poisson.logpmf(counts[50:], words * totals.sum() / 50).sum(axis=1), rel=1e-4
    )


def scored(values, errors=0.0, errs_alike=False):
    scores = Scores.estimated(values, np.full(len(values), errors), "ais")
    return Scored(Outcome.SEQUENCE, scores, errs_alike)


def test_errors_are_paired_and_copies_add_no_evidence():
    rng = np.random.default_rng(0)
    a = rng.normal(-100, 30, size=50)
    b = a + rng.normal(1, 2, size=50)
    expected = (b - a).mean(), stats.sem(b - a), 0
    assert difference(scored(b), scored(a), np.arange(50)) == pytest.approx(expected)
    thrice = (scored(np.tile(values, 3)) for values in (b, a))
    assert difference(*thrice, np.arange(150) % 50) == pytest.approx(expected)


def test_errors_cover_monte_carlo_noise_once():
    rng = np.random.default_rng(0)
    zero = scored(np.zeros(100))
    noisy = (rng.normal(0, 4, 100) + rng.normal(0, 3, 100) for _ in range(200))
    found = np.array([difference(scored(x, 3.0), zero, np.arange(100)) for x in noisy])
    assert found[:, 1:].mean(axis=0) == pytest.approx([0.5, 0.3], rel=0.03)


def test_an_error_that_all_documents_share_is_not_averaged_away():
    values = np.random.default_rng(0).normal(size=100)
    found = difference(scored(values, 0.3, True), scored(0 * values, 0.4, True), np.arange(100))
    assert found[1:] == pytest.approx((np.hypot(stats.sem(values), 0.5), 0.5))


@pytest.mark.parametrize("true", [2, 3, 5, 8, 13, 20, 28, 50, 70, 100])
@pytest.mark.parametrize("overfitting", [0, 0.1])
def test_the_search_finds_a_knee_in_few_steps(true, overfitting):
    tried = []

    def gain(size):
        tried.append(size)
        return np.log(min(size, true)) - overfitting * np.log(max(size / true, 1))

    assert search(gain, 1, 200) == pytest.approx(true, rel=0.2)
    assert len(set(tried)) == len(tried) <= 10


def test_the_search_keeps_to_its_limits():
    assert search(lambda size: -size, 1, 200) == 1
    assert search(lambda size: size, 1, 33) == 33
    assert search(lambda size: size, 1, 2) == 2
    assert search(lambda size: min(size, 3), 7, 200) == 7
