"""The same seed gives the same model, however the work is divided and wherever it is compiled."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from fingerprints import SPECIMENS, fingerprints
from oracle import running

import topicsmith as ts
from topicsmith.compiler import gibbs
from topicsmith.engine.schedule import Trials


def assert_same(first, second):
    for name in first.assignments_:
        assert np.array_equal(first.assignments_[name], second.assignments_[name])
    assert np.array_equal(first.topic_word_, second.topic_word_)
    assert np.array_equal(first.doc_topic_, second.doc_topic_)


@pytest.mark.parametrize("name", SPECIMENS)
def test_threads_do_not_change_the_result(corpus, name):
    one, two, eight = (SPECIMENS[name](n_jobs=n) for n in (1, 2, 8))
    with running(eight, corpus) as (_, sampler):
        assert sampler.team.size == 8
    assert_same(one.fit(corpus), two.fit(corpus))
    assert_same(one, eight.fit(corpus))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in SPECIMENS if name != "dense, full"),
        ("dense", {"strategy": "enumerate"}),
    ],
)
def test_documents_seated_together_are_sampled_as_if_alone(corpus, monkeypatch, name, options):
    together = SPECIMENS[name](**options).fit(corpus)
    monkeypatch.setattr(gibbs, "seats", lambda plan, shapes: 1)
    assert_same(together, SPECIMENS[name](**options).fit(corpus))


@pytest.mark.parametrize("name", SPECIMENS)
def test_committed_tables_equal_a_fresh_count(corpus, name):
    with running(SPECIMENS[name](n_jobs=3), corpus) as (_, sampler):
        sampler.sweep(15)
        committed = sampler.snapshots()
        totals = {
            n: t.arrays.get("totals", t.arrays["counts"]).copy() for n, t in sampler.tables.items()
        }
        sampler.recount()
        for node, table in sampler.tables.items():
            assert np.array_equal(committed[node].toarray(), table.snapshot().toarray())
            assert np.array_equal(totals[node], table.arrays.get("totals", table.arrays["counts"]))


def test_trials_follow_the_quicker_way_to_sweep_and_lose_little():
    trials = Trials()
    for together, alone in (1, 1.5), (2, 1.5), (1, 1.5):
        spent = 0
        for _ in range(300):
            seconds = alone if trials.alone else together
            trials.record(trials.alone, 10 * seconds, 10)
            spent += seconds
        assert spent < 1.06 * 300 * min(together, alone)


def test_seeds_differ(corpus):
    first, second = (
        ts.LDA(5, n_sweeps=2, random_state=s, inference="gibbs").fit(corpus) for s in (0, 1)
    )
    assert (first.assignments_["topic"] != second.assignments_["topic"]).mean() > 0.5


@pytest.mark.parametrize("name", ["dense", "experts", "hierarchical"])
def test_a_document_is_inferred_the_same_alone_or_in_a_batch(corpus, name):
    model = SPECIMENS[name]().fit(corpus)
    together = model.transform(corpus[list(range(len(corpus))) * 12])
    for row in (0, 17, 399):
        assert np.array_equal(model.transform(corpus[row])[0], together[row + 11 * len(corpus)])


def test_fits_can_run_in_several_threads_at_once(corpus):
    with ThreadPoolExecutor(3) as pool:
        models = list(pool.map(lambda _: SPECIMENS["dense"](n_jobs=2).fit(corpus), range(3)))
    assert_same(models[0], models[1])
    assert_same(models[0], models[2])


def fingerprints_in_new_process(**environment):
    script = Path(__file__).with_name("fingerprints.py")
    done = subprocess.run(
        [sys.executable, script], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_kernels_stay_in_bounds():
    checked = fingerprints_in_new_process(NUMBA_BOUNDSCHECK="1")
    assert checked.pop("a bad index is noticed") is True
    assert checked == fingerprints()


def test_a_generic_processor_gives_the_same_result():
    assert (
        fingerprints_in_new_process(NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="")
        == fingerprints()
    )
