"""Use after `fork`, and from several threads."""

import multiprocessing
import os
import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import samples
from threadpoolctl import threadpool_info, threadpool_limits

import topicsmith as ts
from topicsmith.blas import one_blas_thread

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]
FAMILIES = "lda", "expert-tag-topic", "pfa", "chordal", "latent-tree", "bernoulli-mixture", "rbm"


def everyday_work(texts, earlier, folder):
    class Mine(ts.LDA):
        def first_words(self):
            return self.topics(1)["words"].to_list()

    corpus = ts.read(Path(folder, "posts.csv"))
    with ts.checkpoint(Path(folder, "progress")):
        model = Mine(3, n_sweeps=20, n_jobs=2)
        assert model.fit(corpus[:50]) is model
    model.name_topics({0: "first"}).save(Path(folder, "m.topics"))
    with pytest.raises(ts.NotFittedError):
        ts.LDA().topics()
    found = [
        model.first_words(),
        ts.load(Path(folder, "m.topics")).label(text for text in texts).to_dicts(),
        ts.LDA(3, n_sweeps=20).fit_transform(ts.Corpus.from_texts(texts)),
        earlier.transform(texts * 200),
        earlier.score_samples(texts[:3]),
        ts.metrics.nmi([0, 0, 1], ["a", "a", "b"]),
        len(earlier.report(texts).html),
    ]
    for kind in FAMILIES:
        other = ts.load(samples.SAVED / f"v2-{kind}.topics")
        found += [other.topics().to_dicts(), other.transform(texts[:2])]
    return found


def test_a_forked_child_gives_what_its_parent_does(texts, model, tmp_path):
    pl.DataFrame({"text": texts}).write_csv(tmp_path / "posts.csv")
    expected = everyday_work(texts, model, tmp_path)  # which starts Polars' threads
    with multiprocessing.get_context("fork").Pool(1) as pool:
        found = pool.apply_async(everyday_work, (texts, model, tmp_path)).get(600)
    np.testing.assert_equal(found, expected)


def start_stand_in():
    from topicsmith import forks

    return forks._stand_in.ask(os.getpid)


def is_running(process):
    status = Path(f"/proc/{process}/stat")
    try:
        return status.read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.skipif(not Path("/proc").is_dir(), reason="looks at /proc")
def test_no_process_outlives_the_child(model, texts):
    model.label(texts)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        stand_in = pool.apply_async(start_stand_in).get(600)
        assert is_running(stand_in)
    deadline = time.monotonic() + 60
    while is_running(stand_in) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not is_running(stand_in)


@pytest.mark.parametrize("kind", FAMILIES)
def test_threads_can_share_a_model(kind, texts):
    def use(model):
        return model.transform(texts), model.topics().to_dicts(), model.label(texts).to_dicts()

    shared, alone = (ts.load(samples.SAVED / f"v2-{kind}.topics") for _ in range(2))
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(use, [shared] * 4))
    np.testing.assert_equal(found, [use(alone)] * 4)
    np.testing.assert_equal(use(pickle.loads(pickle.dumps(shared))), found[0])


def test_overlapping_fits_keep_blas_to_one_thread_and_then_restore_it():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        before, (first, second) = threads(), (one_blas_thread(), one_blas_thread())
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert threads() <= {1}
        second.__exit__(None, None, None)
        assert threads() == before
