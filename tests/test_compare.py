"""`compare`, and choosing the number of topics."""

import json
import time
from dataclasses import dataclass
from functools import reduce

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import gammaln

import topicsmith as ts
from topicsmith.api import trials
from topicsmith.api.binary import BagModel, BinaryModel
from topicsmith.api.topic_count import choose_topics
from topicsmith.cli.rankings import curve_text, print_comparison
from topicsmith.comparison.split import split
from topicsmith.likelihood.scores import Outcome
from topicsmith.numerics import keeping
from topicsmith.numerics.declare import kernel
from topicsmith.numerics.linking import linked


@dataclass(eq=False, repr=False)
class Coins(BinaryModel):
    """Every word is present with one chance. It has no topics and no size."""

    chance: float = 0.5

    def _log_likelihoods(self, tokens):
        return stats.bernoulli.logpmf(tokens.counts().toarray(), self.chance).sum(axis=1)

    _learn = _pack_parameters = _unpack_parameters = _log_odds = _log_rarest = lambda *_: None


class Counts(Coins):
    """Every word's count is Poisson with one mean."""

    _outcome, _observed = BagModel._outcome, BagModel._observed

    def _log_likelihoods(self, tokens):
        return stats.poisson.logpmf(tokens.counts().toarray(), self.chance).sum(axis=1)


@pytest.fixture(scope="module")
def groups():
    """Four groups with disjoint words."""
    rng = np.random.default_rng(0)
    return [" ".join(f"{'abcd'[n % 4]}{w}" for w in rng.integers(20, size=8)) for n in range(300)]


def test_the_true_size_beats_one_topic_which_is_the_unigram_model(groups):
    # All words are equally common, so the baseline smooths them as heavily as this one topic does.
    table = ts.compare(groups, [ts.LDA(4), ts.LDA(1, beta=1000)])
    best, one, unigram = table.sort("n_topics", descending=True, nulls_last=True).to_dicts()
    assert (best["rank"], best["n_topics"], best["difference"]) == (1, 4, 0)
    assert best["perplexity"] == pytest.approx((20**8 * 4) ** (1 / 8), rel=0.05)
    assert best["coherence"] > one["coherence"]
    assert unigram["model"] == "unigram"
    assert one["log_likelihood"] == pytest.approx(unigram["log_likelihood"], rel=0.002)
    assert one["difference"] < -10 * one["std_error"] < 0


def test_figures_are_those_of_the_models_themselves(groups):
    training, new = groups[:200], groups[200:]
    models = {"few": ts.LDA(2), "enough": ts.LDA(4)}
    table = ts.compare(training, models, held_out=[*new, "zzz", ""])
    assert not hasattr(models["few"], "topic_word_")
    few, enough = (model.fit(training).score_samples(new) for model in models.values())
    assert table["model"].to_list() == ["enough", "few", "unigram"]
    assert table.select("log_likelihood", "difference", "std_error").row(1) == pytest.approx(
        (few.mean(), (few - enough).mean(), stats.sem(few - enough))
    )


def test_compiling_is_not_counted_as_fitting(groups, monkeypatch):
    class Compiling(Coins):
        def _learn(self, *_):
            assert kernel(lambda x: x + 1)(1) == 2

    def slowly(*arguments):
        now.append(now[-1] + 100)
        return linked(*arguments)

    now = [0.0]
    monkeypatch.setattr(keeping, "linked", slowly)
    monkeypatch.setattr(time, "perf_counter", lambda: now[-1])
    table = ts.compare(groups, [Compiling()])
    assert now[-1] > 0 and table["fit_seconds"].drop_nulls().to_list() == [pytest.approx(0)]


def test_likelihoods_of_different_things_are_ranked_apart(groups, capsys):
    models = {"coins": Coins(0.1), "never": Coins(0), "lda": "lda", "authors": "author-topic"}
    table = ts.compare(groups, models, 4)
    assert table.select("outcome", "rank").rows() == [
        *[(outcome, rank) for outcome in ("sequence", "presence") for rank in (1, 2)],
        *[(None, None)] * 2,
    ]
    assert table.filter(model="unigram")["outcome"].to_list() == ["sequence", "presence"]
    assert table.filter(model="coins").select("n_topics", "perplexity").row(0) == (None, None)
    assert "no probability" in table["note"][4]
    assert "no column `authors`" in table["note"][5]
    print_comparison(table.to_dicts())
    printed = capsys.readouterr().out
    assert printed.count("Best: ") == 2
    assert "cannot be compared" in printed


def test_a_script_of_pairs_has_a_baseline_of_the_same_pairs(groups):
    script = """
for a, b in pairs(text, 2):
    >> pi | alpha >> topic : 4
    topic >> phi | beta >> a
    topic >> phi | beta >> b
"""
    parts = split(ts.Corpus.from_texts(groups), None, 0)
    found = trials.baseline(Outcome.PAIRS, ts.Model(script), parts)
    # Eight tokens have 13 such pairs, and there are 80 words, about equally common.
    assert found.mean == pytest.approx(-26 * np.log(80), rel=0.005)
    with pytest.raises(ts.TopicsmithError, match="up to 2 and up to 15 apart"):
        ts.compare(groups, [ts.Model(script), "biterm"])


def test_pfa_is_ranked_with_sequences_and_with_bags(groups):
    training, new, pfa = groups[:200], groups[200:], ts.PFA(4, n_sweeps=100)
    assert set(ts.compare(training, [pfa], held_out=new)["outcome"]) == {"sequence"}
    table = ts.compare(training, {"pfa": pfa, "flat": Counts(0.1)}, held_out=new)
    assert table.filter(outcome="bag")["model"].to_list()[0] == "pfa"
    assert table.filter(model="flat")["outcome"].to_list() == ["bag"]
    sequence, bag = table.filter(model="pfa")["log_likelihood"]
    assert bag == pytest.approx(pfa.fit(training).score_samples(new).mean())
    # A bag is a length, a sum of negative binomials, and then any order of its words.
    lengths = reduce(np.convolve, stats.nbinom.pmf(range(9), pfa.r_[:, None], 1 - pfa.p_[:, None]))
    orders = [gammaln(9) - gammaln(np.unique_counts(x.split()).counts + 1).sum() for x in new]
    assert bag - sequence == pytest.approx(np.log(lengths[8]) + np.mean(orders))


def test_the_command_gives_what_python_does(groups, command, tmp_path):
    (data := tmp_path / "d.txt").write_text("\n".join(groups))
    (script := tmp_path / "own.nomm").write_text(
        "model own\nfor word in text:\n"
        "    doc >> theta | alpha >> topic : n_topics\n    topic >> phi | beta >> word\n"
    )
    options = "--topics", "2, 4", "--held-out", 0.3, "--seed", 1, "--out", tmp_path / "t.csv"
    rows = json.loads(command("compare", data, "--models", script, *options, "--json")[1])
    table = ts.compare(groups, "lda", [2, 4], held_out=0.3, random_state=1)
    assert [row["log_likelihood"] for row in rows] == pytest.approx(table["log_likelihood"])
    assert pl.read_csv(tmp_path / "t.csv").columns == table.columns
    _, out, err = command("compare", data, "--models", "lda", "--topics", 4, "--held-out", data)
    assert "Best: lda (4 topics), by over two" in out
    assert "300 held-out document(s) copy a training document" in err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": ["lda", "lad"]}, "no model `lad`"),
        ({"models": []}, "at least one model"),
        ({"models": [ts.LDA]}, "or an estimator"),
        ({"models": "author-topic", "n_topics": 2}, "no column `authors`"),
        ({"n_topics": [5, 0]}, "1 or more"),
        ({"n_topics": "auto"}, "whole number"),
        ({"held_out": 1}, "between 0 and 1"),
        ({"held_out": ["zzz", "qqq"]}, "too little"),
    ],
)
def test_mistakes_are_refused(groups, options, message):
    with pytest.raises(ts.TopicsmithError, match=message):
        ts.compare(groups, **options)


@pytest.mark.parametrize("texts", [["tea cup"], ["tea cup", "red pie"], ["", ""], []])
def test_too_few_documents_are_refused(texts):
    with pytest.raises(ts.DataError):
        ts.compare(texts)


def test_the_number_of_topics_is_found(groups):
    model = ts.LDA(99)
    chosen, curve = choose_topics(model, ts.Corpus.from_texts(groups))
    assert (chosen, model.n_topics) == (4, 99)
    assert curve.filter("chosen").select("n_topics", "difference").row(0) == (4, 0)
    marked = [line for line in curve_text(curve.to_dicts()).splitlines() if "chosen" in line]
    assert [line.split()[0] for line in marked] == ["4"]


def test_a_mixture_does_not_count_blends_of_topics():
    blends = ts.LDA(4, alpha=0.25, beta=0.02).simulate(1500, 16, n_words=300).corpus
    model = ts.auto_model(blends, "auto", n_jobs=1).fit(blends)
    assert (type(model), len(model.topic_word_)) == (ts.MixtureOfUnigrams, 4)


def test_noise_has_one_topic(capsys):
    noise = np.random.default_rng(0).integers(50, size=(200, 8)).astype(str).tolist()
    assert choose_topics(ts.LDA(), ts.Corpus.from_tokens(noise))[0] == 1
    assert "clearly better than one" in capsys.readouterr().err
    with pytest.raises(ts.TopicsmithError, match="no number of topics"):
        choose_topics(ts.HDP(), ts.Corpus.from_tokens(noise))
