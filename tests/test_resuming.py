"""A resumed fit ends exactly as an unbroken one, and a checkpoint of anything else is refused."""

import os
import shutil
import signal
import subprocess
import sys
import time
from functools import cache, partial
from itertools import count

import numpy as np
import polars as pl
import pytest
from planted import planted
from sklearn.base import clone

import topicsmith as ts
from topicsmith.api.catalogue import shipped_script
from topicsmith.corpus.stored import StoredColumn
from topicsmith.errors import TopicsmithError
from topicsmith.storage import checkpoint as checkpoints
from topicsmith.storage.archive import read_archive, write_archive
from topicsmith.storage.fingerprint import fingerprint


class Points:
    """Counts the points at which a checkpoint could be written, and writes only at chosen ones."""

    def __init__(self, monkeypatch):
        offer = checkpoints._Store.offer
        self.start()

        def counted(store, *more):
            self.n_passed += 1
            if self.n_passed in self.writing:
                store._last = -np.inf
                offer(store, *more)
                self.after_writing(store.path)

        monkeypatch.setattr(checkpoints._Store, "offer", counted)

    def start(self, writing=(), after_writing=None):
        self.n_passed, self.writing, self.after_writing = 0, writing, after_writing

    def stop_at(self, number):
        def interrupt(path):
            raise KeyboardInterrupt

        self.start({number}, interrupt)


@pytest.fixture
def points(monkeypatch):
    return Points(monkeypatch)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.checkpoint"


def interrupt(points, number, path, work):
    points.stop_at(number)
    with pytest.raises(KeyboardInterrupt), ts.checkpoint(path):
        work()
    points.start()


def saved_form(model):
    header, arrays = model._pack()
    return {"header": repr(header)} | {name: fingerprint(a) for name, a in arrays.items()}


@cache
def papers():
    corpus, _, theta = planted(n_docs=150, length=25, n_words=120)
    rng, main = np.random.default_rng(0), theta.argmax(axis=1)
    columns = {
        "label": main % 3,
        "class": [f"kind{k % 3}" for k in main],
        "links": [[str(rng.choice(np.flatnonzero(main == k)))] for k in main],
        "lat": main + rng.normal(0, 0.1, len(main)),
        "lon": rng.normal(0, 1, len(main)),
    }
    return corpus.with_columns(columns)


@cache
def many_documents():
    return planted(n_docs=1100, length=8, n_words=40)[0]


def fitting(model, documents=papers):
    return lambda n_jobs: saved_form(clone(model).set_params(n_jobs=n_jobs).fit(documents()))


def updating(model):
    def work(n_jobs):
        earlier = clone(model).set_params(n_jobs=n_jobs).fit(papers()[:70])
        return saved_form(earlier.partial_fit(papers()[70:]))

    return work


def choosing_a_size(n_jobs):
    model = ts.LDA("auto", n_sweeps=20, n_jobs=n_jobs).fit(many_documents()[:200])
    return saved_form(model), model.topic_curve_.rows()


def comparing(n_jobs):
    models = [ts.LDA(n_sweeps=20, n_jobs=n_jobs), ts.BernoulliMixture(n_sweeps=3, n_jobs=n_jobs)]
    labelled = dict(zip(("lda", "mixture"), models, strict=True))
    return ts.compare(many_documents()[:200], labelled, [2, 3]).drop("fit_seconds").rows()


def finding_events(detector):
    def work(n_jobs):
        found = clone(detector).set_params(n_jobs=n_jobs).fit(city())
        assert len(found.events_)
        return found.labels_.tolist(), fingerprint(found.probabilities_), found.events_.rows()

    return work


city = cache(ts.simulate_city)
JOBS = {
    "search and gibbs": fitting(ts.LDA(5)),
    "gibbs": fitting(ts.LDA(5, inference="gibbs")),
    "sparse tables": fitting(ts.LDA(20, strategy="sparse", n_sweeps=73)),
    "tiled cvb0": fitting(ts.LDA(5, inference="cvb0")),
    "vb": fitting(ts.LDA(5, inference="vb", n_sweeps=23)),
    "general cvb0": fitting(ts.AuthorTopic(5, inference="cvb0", n_sweeps=33)),
    "authors": fitting(ts.AuthorTopic(5, n_sweeps=60)),
    "growing hdp": fitting(ts.HDP(alpha=20, gamma=40, n_sweeps=60)),
    "logistic normal": fitting(ts.CorrelatedTopics(5, n_sweeps=60)),
    "poisson": fitting(ts.PFA(5, n_sweeps=90)),
    "repeats": fitting(ts.BPFA(5, n_sweeps=90)),
    "labels": fitting(ts.LabeledLDA(n_sweeps=70)),
    "linear": fitting(ts.SupervisedLDA(5, target="number", n_sweeps=70)),
    "softmax": fitting(ts.SupervisedLDA(5, target="class", n_sweeps=70)),
    "links": fitting(ts.RelationalTopics(5, n_sweeps=70)),
    "gaussian": fitting(ts.GaussianTopics(5, n_sweeps=70)),
    "update": updating(ts.LDA(5, n_sweeps=40)),
    "update of repeats": updating(ts.BPFA(5, n_sweeps=50)),
    "auto": choosing_a_size,
    "compare": comparing,
    "chordal": fitting(ts.Chordal(n_graphs=4)),
    "batch tree": fitting(ts.LatentTree(n_sweeps=5)),
    "stepwise tree": fitting(ts.LatentTree(inference="stepwise", n_sweeps=5), many_documents),
    "bernoulli mixture": fitting(ts.BernoulliMixture(5)),
    "rbm": fitting(ts.RBM(4, n_sweeps=5), many_documents),
    "replicated softmax": fitting(ts.ReplicatedSoftmax(4, n_sweeps=5), many_documents),
    "warble": finding_events(ts.Warble(n_init=2)),
    "tweet-scan": finding_events(ts.TweetScan(n_topics=5, pool="keyword")),
}


@pytest.mark.parametrize("name", JOBS)
def test_a_job_resumed_from_any_point_on_other_threads_ends_the_same(name, points, path):
    work, copies = JOBS[name], []
    expected = work(1)
    points.start(range(10**6), lambda at: copies.append(at.read_bytes()))
    with ts.checkpoint(path):
        assert work(1) == expected
    assert len(copies) >= 4 and not path.exists()
    n_left = []
    for number in np.unique(np.linspace(0, len(copies) - 1, 6).round().astype(int)):
        path.write_bytes(copies[number])
        points.start()
        with ts.checkpoint(path):
            assert work(2) == expected, f"from point {number} of {len(copies)}"
        n_left.append(points.n_passed)
        assert not path.exists()
    # It did go on, and not start afresh. A graph that is kept still passes its point.
    assert n_left[-1] < n_left[0] or name == "chordal"


def test_finished_graphs_are_not_searched_again(points, path, monkeypatch):
    from topicsmith.binary.chordal import averaging

    interrupt(points, 3, path, partial(JOBS["chordal"], 1))
    searches, select = count(), averaging.select_edges
    monkeypatch.setattr(averaging, "select_edges", lambda *x: (next(searches), select(*x))[1])
    with ts.checkpoint(path):
        JOBS["chordal"](1)
    assert next(searches) == 1


def test_the_hdp_of_these_tests_grows_its_tables():
    assert len(ts.HDP(alpha=20, gamma=40, n_sweeps=60).fit(papers()).topic_word_) > 48


@pytest.mark.parametrize("name", ["gibbs", "compare"])
def test_a_job_interrupted_again_and_again_gets_to_the_same_end(name, points, path):
    expected = JOBS[name](1)
    for n_runs in count(1):
        points.stop_at(2)
        try:
            with ts.checkpoint(path):
                found = JOBS[name](1 + n_runs % 2)
            break
        except KeyboardInterrupt:
            assert n_runs < 100
    assert n_runs > 5 and found == expected


def test_a_fresh_seed_is_kept(points, path):
    work = fitting(ts.LDA(5, n_sweeps=40, random_state=None))
    points.start({4}, lambda at: shutil.copy(at, at.with_name("copy")))
    with ts.checkpoint(path):
        expected = work(1)
    points.start()
    with ts.checkpoint(path.with_name("copy")):
        assert work(1) == expected
    assert work(1) != expected


LDA = partial(ts.LDA, 5, n_sweeps=40)


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (lambda: LDA(random_state=1).fit(papers()), "differs in random_state"),
        (lambda: LDA(alpha=0.3, pool="class").fit(papers()), "differs in pool, alpha"),
        (lambda: LDA().fit(papers()[1:]), "differs in documents"),
        (lambda: LDA().fit(papers().with_columns({"class": ["x"] * 150})), "differs in documents"),
        (lambda: ts.Chordal().fit(papers()), "differs in model"),
        (lambda: ts.compare(papers()), "differs in model"),
    ],
)
def test_another_jobs_checkpoint_is_refused_and_left(other, cause, points, path):
    interrupt(points, 3, path, lambda: LDA().fit(papers()))
    before = path.read_bytes()
    with pytest.raises(ts.CheckpointError, match=cause), ts.checkpoint(path):
        other()
    assert path.read_bytes() == before


def test_large_files_are_told_by_their_contents_and_not_their_place(points, path, monkeypatch):
    monkeypatch.setattr("topicsmith.corpus.parts.PART_BYTES", 2000)
    texts = [" ".join(words) or "w0001" for words in papers().token_lists()]

    def work(name, group):
        pl.DataFrame({"text": texts, "group": [group, "b"] * 75}).write_csv(path.with_name(name))
        corpus = ts.read(path.with_name(name), pretokenized=True)
        assert isinstance(corpus.raw, StoredColumn)
        return saved_form(LDA().fit(corpus))

    interrupt(points, 3, path, partial(work, "first.csv", "a"))
    with pytest.raises(ts.CheckpointError, match="differs in documents"), ts.checkpoint(path):
        work("first.csv", "c")
    with ts.checkpoint(path):
        found = work("copy.csv", "a")
    assert found == work("copy.csv", "a") and not path.exists()


def test_an_edited_script_is_another_job(points, path):
    script = path.with_name("own.nomm")
    text, own = shipped_script("lda"), ts.Model(script, {"n_topics": 5})
    script.write_text(text)
    interrupt(points, 3, path, lambda: own.fit(papers()))
    script.write_text(text.replace(": n_topics", ": n_topics + 1"))
    with pytest.raises(ts.CheckpointError, match="differs in script"), ts.checkpoint(path):
        own.fit(papers())


def test_other_files_and_versions_are_refused_and_left(points, path, model, monkeypatch):
    interrupt(points, 3, path, lambda: LDA().fit(papers()))
    whole = path.read_bytes()
    model.save(path)
    for content, cause in [
        (path.read_bytes(), "is not a checkpoint"),
        (whole[:-100], "damaged"),
        (b"my notes", "not a checkpoint"),
        (whole, f"made with topicsmith {ts.__version__}, and this is 99"),
    ]:
        path.write_bytes(content)
        monkeypatch.setattr(ts, "__version__", "99")
        with pytest.raises(ts.CheckpointError, match=cause), ts.checkpoint(path):
            pass
        assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("name", "point"),
    [("sparse tables", 6), ("authors", 6), ("repeats", 25), ("chordal", 2), ("warble", 1)],
)
def test_every_wrong_shape_and_index_is_refused(name, point, points, path):
    interrupt(points, point, path, partial(JOBS[name], 1))
    header, arrays = read_archive(path)
    counts = "n_shared", "n_both"  # of a graph's edges; nothing is indexed with them
    harmless = [
        key
        for key in arrays
        for field in counts
        if f"'{field}': {{'array': '{key}'}}" in str(header)
    ]
    for key, array in arrays.items():
        wrong = [np.stack([array, array], axis=-1)]
        if array.dtype.kind in "iu" and key not in harmless:
            wrong.append(np.full_like(array, -1 if array.dtype.kind == "i" else 60_000))
        for changed in wrong:
            write_archive(path, header, arrays | {key: changed}, scratch=True)
            with pytest.raises(ts.CheckpointError, match="damaged"), ts.checkpoint(path):
                JOBS[name](1)


def test_a_short_fit_writes_nothing_and_a_model_knows_no_path(path, monkeypatch):
    monkeypatch.setattr(checkpoints, "_LEAST_SECONDS", 3600)
    with ts.checkpoint(path):
        model = LDA().fit(papers())
        assert not list(path.parent.iterdir())
    assert path.name not in repr(vars(model)) + repr(model.get_params())


def test_writes_wait_until_the_work_outweighs_them(path, monkeypatch):
    now, written = [0.0], []

    def slow_write(*_, scratch):
        now[0] += 2
        written.append(now[0])

    monkeypatch.setattr(checkpoints.time, "monotonic", lambda: now[0])
    monkeypatch.setattr(checkpoints, "write_archive", slow_write)
    with ts.checkpoint(path), checkpoints.resumable("loop", list, list) as safe_point:
        for _ in range(1000):
            now[0] += 1
            safe_point()
    assert written[0] < 10 and 0.015 < 2 * len(written) / now[0] < 0.03


def test_a_full_disk_does_not_end_the_fit(points, path, monkeypatch, capsys):
    def refuse(*_, scratch):
        raise TopicsmithError("No space left on device.")

    expected = JOBS["gibbs"](1)
    monkeypatch.setattr(checkpoints, "write_archive", refuse)
    points.start({2}, str)
    with ts.checkpoint(path):
        assert JOBS["gibbs"](1) == expected
    assert "No space left" in capsys.readouterr().err


def test_a_model_saved_under_the_checkpoints_name_is_kept(points, path):
    points.start({2}, str)
    with ts.checkpoint(path):
        LDA().fit(papers()).save(path)
    assert ts.load(path).n_topics == 5


@pytest.fixture
def fit(tmp_path):
    data = tmp_path / "papers.csv"
    pl.DataFrame({"text": list(map(" ".join, papers().token_lists()))}).write_csv(data)
    return "fit", data, "--pretokenized", "--model", "lda", "--topics", 5, "--out"


def test_the_command_says_how_to_go_on_and_goes_on(fit, command, points, tmp_path):
    out, kept = tmp_path / "a.topics", tmp_path / "a.topics.checkpoint"
    status, expected, notes = command(*fit, tmp_path / "whole.topics", "--resume")
    assert status == 0 and "starting afresh" in notes
    points.stop_at(5)
    said = "Interrupted. To go on, run the same command with --resume.\n"
    assert command(*fit, out, "--quiet") == (130, "", said)
    assert not out.exists() and (os.name == "nt" or kept.stat().st_mode & 0o777 == 0o600)
    points.start()
    status, _, notes = command(*fit, out, "--resume", "--seed", 1)
    assert status == 1 and "differs in random_state" in notes
    status, topics, notes = command(*fit, out, "--resume", "--threads", 2)
    assert (status, topics) == (0, expected) and "Resuming" in notes and not kept.exists()
    assert saved_form(ts.load(out)) == saved_form(ts.load(tmp_path / "whole.topics"))


def test_the_command_never_destroys_an_earlier_checkpoint(fit, command, points, tmp_path):
    out, kept = tmp_path / "a.topics", tmp_path / "a.topics.checkpoint"
    points.stop_at(5)
    command(*fit, out)
    earlier = kept.read_bytes()
    points.start()
    status, _, notes = command(*fit, out)
    assert status == 0 and "--resume" in notes and kept.read_bytes() == earlier
    points.start({2}, str)
    status, _, notes = command(*fit, out)
    assert status == 0 and "a.topics.checkpoint.1" in notes and not kept.exists()
    assert (tmp_path / "a.topics.checkpoint.1").read_bytes() == earlier


def test_with_nothing_to_resume_the_command_gives_no_advice(fit, command, monkeypatch, tmp_path):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(ts.LDA, "fit", interrupted)
    assert command(*fit, tmp_path / "a.topics", "--quiet") == (130, "", "Interrupted.\n")


# The real command, but it writes at its `n`th safe point, says so, and then runs `stall`.
CHILD = """
import hashlib, itertools, time
from topicsmith.cli import main
from topicsmith.storage.checkpoint import _Store
offer, passed = _Store.offer, itertools.count(1)
def stalling(store, *more):
    if next(passed) == {n}:
        store._last = -1e9
        offer(store, *more)
        print("written", flush=True)
        {stall}
_Store.offer = stalling
main()
"""
DEAF = "hashlib.pbkdf2_hmac('sha256', b'', b'', 2**31 - 1)"  # many minutes in one call


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
def test_a_real_command_survives_ctrl_c_in_a_long_call_and_then_a_kill(fit, command, tmp_path):
    out = tmp_path / "a.topics"
    assert command(*fit, tmp_path / "whole.topics")[0] == 0
    for stall, sent, status in (DEAF, signal.SIGINT, 130), ("time.sleep(600)", signal.SIGKILL, -9):
        arguments = [*map(str, fit), out, "--resume", "--quiet"]
        before = signal.signal(signal.SIGINT, signal.default_int_handler)  # CI may ignore it
        child = subprocess.Popen(
            [sys.executable, "-c", CHILD.format(n=5, stall=stall), *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        signal.signal(signal.SIGINT, before)
        try:
            assert child.stdout.readline() == "written\n"
            time.sleep(0.2)
            child.send_signal(sent)
            said = child.communicate(timeout=60)[1]
        finally:
            child.kill()
        assert child.returncode == status
        assert said == "" or (said.count("\n") == 1 and "--resume" in said)
        assert bool(said) == (sent == signal.SIGINT)
    assert "Resuming" in command(*fit, out, "--resume")[2]
    assert saved_form(ts.load(out)) == saved_form(ts.load(tmp_path / "whole.topics"))
