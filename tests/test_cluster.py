"""Fitting, scoring and finding events with a scheduler and two worker processes."""

import gzip
import os
import pickle
import socket
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import distributed
import numpy as np
import polars as pl
import psutil
import pytest
from clusters import before_sweeps, kill_a_worker, same_model
from oracle import running
from planted import match, planted
from scipy import sparse
from scipy.special import gammaln

import topicsmith as ts
from topicsmith.api import elsewhere, topic_report
from topicsmith.cluster import connection, cuts, reading, sampler, shard, surveying, tally, versions
from topicsmith.corpus import parts
from topicsmith.engine import fitting
from topicsmith.engine.encoding import learn_encoding
from topicsmith.engine.estimates import Estimates
from topicsmith.storage import checkpoint
from topicsmith.storage.sparse import Sparse


@pytest.fixture(scope="module")
def client():
    with (
        connection.local_workers(2) as workers,
        distributed.Client(workers, set_as_default=False) as own,
    ):
        yield own


@pytest.fixture(scope="module")
def frame():
    corpus = planted(300)[0]
    authors = [names * (n % 7 > 0) for n, names in enumerate(corpus.column("authors").to_list())]
    return pl.DataFrame(
        {
            "id": [f"d{n}" for n in range(len(corpus))],
            "text": [
                " ".join(["The", *words, f"rare{n}"])
                for n, words in enumerate(corpus.token_lists())
            ],
            "authors": ["; ".join(names) for names in authors],
            "tags": corpus.column("tags").list.join(";"),
        }
    )


@pytest.fixture
def files(frame, tmp_path, monkeypatch):
    """A folder that counts as large: three kinds of file, each of several parts."""
    monkeypatch.setattr(parts, "PART_BYTES", 10_000)
    monkeypatch.setattr(reading, "_SAMPLE_TOKENS", 3000)
    (folder := tmp_path / "data").mkdir()
    frame[:100].write_ndjson(folder / "part-1.jsonl")
    (folder / "part-2.csv.gz").write_bytes(gzip.compress(frame[100:220].write_csv().encode()))
    frame[220:].write_parquet(folder / "part-10.parquet")
    return folder


def counts_of(model, node):
    return model._fit.estimates.counts[node].toarray()


def tabulated(rows, columns, shape):
    return sparse.coo_array((np.ones(len(rows)), (rows, columns)), shape).toarray()


def test_everything_listens_on_loopback_alone(client):
    pids = map(psutil.Process, [*client.run(os.getpid).values(), None])  # we have the nannies
    ports = [c.laddr for p in pids for c in p.net_connections() if c.status == psutil.CONN_LISTEN]
    assert len(ports) >= 8  # the scheduler and two workers with their HTTP servers, and two nannies
    assert {address.ip for address in ports} == {"127.0.0.1"}


def test_shards_find_the_planted_topics_and_their_prior(client):
    alpha = (0.8, 0.4, 0.2, 0.1, 0.1)
    corpus, phi, _ = planted(800, alpha=alpha)
    ts.LDA(5, n_sweeps=10).fit(corpus)  # compiles once, for both workers
    model = ts.LDA(5).fit(corpus, client=client, n_shards=8)
    order, distances = match(phi, model.topic_word_)
    assert distances.max() < 0.1
    assert model.priors_["alpha"][order] == pytest.approx(alpha, rel=0.25)
    assert model.doc_topic_.shape == (800, 5)


@pytest.mark.parametrize(
    "model",
    [
        ts.LDA(5, seed_words=[["w0001"]]),
        ts.LDA(5, strategy="sparse", inference="gibbs"),
        ts.MixtureOfUnigrams(5),
        ts.ExpertTagTopic(5),
        ts.LabeledLDA(),
        ts.PFA(8, form="beta-gamma-gamma"),
    ],
    ids=repr,
)
def test_the_summed_changes_are_the_counts_of_the_assignments(client, corpus, model):
    model.set_params(n_sweeps=10).fit(corpus, client=client, n_shards=1)  # one worker compiles
    model.fit(corpus, client=client, n_shards=5)
    topics, words = model.assignments_["topic"], corpus.tokens
    if isinstance(model, ts.MixtureOfUnigrams):
        topics = np.repeat(topics, words.lengths)
    found = counts_of(model, "phi")
    if isinstance(model, ts.PFA):  # one more sweep has emptied the smallest topics
        assert np.array_equal(np.unique(topics), np.arange(found.shape[1]))
    else:
        assert np.array_equal(found, tabulated(words.ids, topics, found.shape))
    if isinstance(model, ts.ExpertTagTopic):
        own, theta = model.assignments_, counts_of(model, "theta")
        of_tags = tabulated(own["tagger"], own["tag_topic"], theta.shape)
        assert np.array_equal(theta, tabulated(own["author"], topics, theta.shape) + of_tags)
    if isinstance(model, ts.LabeledLDA):
        names, tags = np.array(model.entries_["tags"]), corpus.column("tags").to_list()
        used = np.split(names[topics], words.starts[1:-1])
        assert all(set(own) <= set(given) for own, given in zip(used, tags, strict=True) if given)


def test_evidence_from_shards_gives_the_joint_of_one_machine(client, corpus):
    model = ts.LDA(5, n_sweeps=10).fit(corpus, client=client, n_shards=7)

    def log_marginal(counts, prior):
        prior = np.broadcast_to(prior, counts.shape[1])
        per_cell = gammaln(counts + prior) - gammaln(prior)
        return (
            per_cell.sum()
            - (gammaln(counts.sum(axis=1) + prior.sum()) - gammaln(prior.sum())).sum()
        )

    docs = np.repeat(np.arange(len(corpus)), corpus.tokens.lengths)
    in_docs = tabulated(docs, model.assignments_["topic"], (len(corpus), 5))
    joint = log_marginal(in_docs, model.priors_["alpha"])
    joint += log_marginal(counts_of(model, "phi").T.astype(float), model.priors_["beta"])
    assert model.trace_["log_joint"][-1] == pytest.approx(joint / corpus.n_tokens)


def test_the_model_depends_on_seed_and_shards_but_not_on_workers(client, monkeypatch):
    corpus = planted(900, 120)[0]  # enough for threads to be worth starting

    def fit(n_shards=3, seed=0):
        return ts.LDA(5, n_sweeps=20, random_state=seed).fit(
            corpus, client=client, n_shards=n_shards
        )

    usual = fit()
    assert not same_model(usual, fit(n_shards=4))
    assert not same_model(usual, fit(seed=1))
    one = [(min(client.nthreads()), 3)]
    monkeypatch.setattr(connection.Cluster, "places", lambda _, n_tasks: one * n_tasks)
    assert same_model(usual, fit())
    monkeypatch.undo()
    monkeypatch.setattr(sampler, "FAN_IN", 2)
    gone = [(f"tcp://127.0.0.1:{n}/gone", 1) for n in range(3)]  # so Dask places them at will
    monkeypatch.setattr(connection.Cluster, "places", lambda _, n_tasks: gone[:n_tasks])
    assert same_model(usual, fit())


@pytest.mark.parametrize("strategy", ["dense", "sparse"])
def test_cutting_the_history_changes_nothing_even_with_unseen_repeats(
    client, corpus, monkeypatch, strategy
):
    model = partial(ts.BPFA, 5, n_sweeps=40, strategy=strategy)
    model().set_params(n_sweeps=2).fit(corpus, client=client, n_shards=1)
    whole = model().fit(corpus, client=client, n_shards=2)
    assert counts_of(whole, "phi").sum() > corpus.counts().nnz  # repeats have been born
    assert len(whole.assignments_["topic"]) == corpus.counts().nnz
    # After a cut the counts are made afresh, so this also shows that the changes added up.
    before_sweeps(monkeypatch, events := dict.fromkeys((10, 34, 38), sampler.ShardedSampler.saved))
    assert same_model(whole, model().fit(corpus, client=client, n_shards=2))
    assert not events


def test_killed_workers_change_nothing_and_history_stays_short(client, files, monkeypatch, capsys):
    fit = partial(ts.LDA(5, n_sweeps=60).fit, files, client=client, n_shards=4)
    calm = ts.LDA(5, n_sweeps=60).fit(files, client=client, n_shards=4)
    n_rounds = []

    def kill(own):
        """Once the next rounds are under way."""

        def play(turns):
            del own._play
            own._play(turns)
            kill_a_worker(client)

        own._play = play

    def count_rounds(_):
        keys = client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks))
        n_rounds.append(sum(key.startswith("advance") for key in keys) // 4)

    def cut(own):
        count_rounds(own)
        own._next_cut = 0

    before_sweeps(monkeypatch, events := {10: kill, 30: cut, 40: count_rounds, 50: kill})
    assert same_model(calm, fit())
    assert not events
    assert n_rounds == [6, 2]
    assert "Repeating the sweeps since the last checkpoint" in capsys.readouterr().err


def test_a_stopped_client_resumes(client, files, tmp_path, monkeypatch, command):
    def fit(name, *more):
        where = "--cluster", client.scheduler.address, "--model", "pfa", "--topics", 5
        return command("fit", files, "--out", tmp_path / name, "--sweeps", 60, *where, *more)

    def interrupt(_):
        raise KeyboardInterrupt

    assert fit("calm", "--shards", 3)[0] == 0
    monkeypatch.setattr(checkpoint, "_LEAST_SECONDS", 0)
    monkeypatch.setattr(checkpoint, "_WORK_PER_WRITE", 0)
    before_sweeps(monkeypatch, events := {40: interrupt})
    assert fit("hurt", "--shards", 3)[0] == 130
    assert "differs in n_shards" in fit("hurt", "--shards", 4, "--resume")[2]
    events |= {30: lambda _: pytest.fail("It started afresh.")}
    assert fit("hurt", "--shards", 3, "--resume")[0] == 0
    assert same_model(ts.load(tmp_path / "calm"), ts.load(tmp_path / "hurt"))
    assert not list(tmp_path.glob("*.checkpoint"))


@pytest.mark.parametrize(
    "model", [ts.ExpertTagTopic(5), ts.Biterm(3), ts.LDA(5, seed_words=[["w0001"]])], ids=repr
)
def test_workers_reading_files_gives_the_model_of_the_corpus(
    client, files, frame, model, monkeypatch, tmp_path
):
    monkeypatch.setattr("topicsmith.api.scripted.MOST_KEPT_TOKENS", 0)
    corpus = ts.read(frame, min_df=2)
    model.set_params(n_sweeps=10).fit(corpus, client=client, n_shards=1)
    model.fit(corpus, client=client, n_shards=7)
    read = type(model)(**model.get_params()).fit(
        ts.Files(files, min_df=2), client=client, n_shards=7
    )
    read.save(tmp_path / "model")
    read = ts.load(tmp_path / "model")
    assert (read.vocabulary_, read.entries_) == (model.vocabulary_, model.entries_)
    assert read.tokenizer_ == model.tokenizer_
    assert same_model(read, model)
    with pytest.raises(ts.TopicsmithError, match=r"\(300 documents\).*Use `transform`"):
        _ = read.doc_topic_
    if isinstance(model, ts.ExpertTagTopic):
        with pytest.raises(ts.TopicsmithError, match="no index to search"):
            read.experts("w0001")
        monkeypatch.setattr("topicsmith.api.scripted.MOST_KEPT_TOKENS", 10**6)
        read.fit(ts.Files(files, min_df=2), client=client, n_shards=7)
        assert read.experts(model.vocabulary_[0]).equals(model.experts(model.vocabulary_[0]))


def test_the_command_chooses_pools_and_reports_from_files(client, files, frame, tmp_path, command):
    def fit(*options):
        where = "--cluster", client.scheduler.address, "--out", tmp_path / "model"
        status, _, said = command("fit", files, "--topics", 5, "--sweeps", 10, *where, *options)
        assert status == 0, said
        return ts.load(tmp_path / "model"), said

    model, said = fit("--report", page := tmp_path / "page.html")
    assert "Read 300 documents" in said and "Picked lda" in said
    assert "a sample of its 300 documents" in page.read_text("utf-8")
    sample = elsewhere.training_source(files, connection.Cluster(client)).sample
    rows = topic_report._sample(sample, SimpleNamespace(facts=[]))[1]
    assert 20 < len(rows) < 200 and sample.texts.equals(frame["text"].gather(rows))
    assert model._fit.training.overview.n_documents == 300
    pooled = ts.LDA(5, n_sweeps=10, pool="tags").fit(frame, client=client)
    assert same_model(fit("--pool", "tags")[0], pooled)


def test_shards_without_words_or_tags_do_no_harm(client):
    texts = [[], ["a", "b"] * 50, [], ["c"], ["a"], [], []]
    corpus = ts.Corpus.from_tokens(texts, authors=[["x"]] * 7, tags=[["t"], *[[]] * 6])
    model = ts.ExpertTagTopic(2, n_sweeps=10).fit(corpus, client=client, n_shards=1000)
    assert (counts_of(model, "phi").sum(), counts_of(model, "psi").sum()) == (102, 1)
    assert model.doc_topic_.shape == (7, 2)


@pytest.mark.parametrize("action", ["label", "score", "anomalies"])
def test_tables_are_those_of_one_machine(client, files, frame, tmp_path, command, action):
    model = ts.LDA(2, n_sweeps=10).fit(frame)
    model.save(path := tmp_path / "model")
    cluster = "--cluster", client.scheduler.address
    here = command(action, path, files, "--out", tmp_path / "here.parquet")
    there = command(action, path, files, "--out", tmp_path / "there.parquet", *cluster)
    assert here[:2] == there[:2] and here[0] == 0
    table = pl.read_parquet(tmp_path / "here.parquet")
    assert table.equals(pl.read_parquet(tmp_path / "there.parquet"))
    method = getattr(model, action.replace("score", "likelihood"))
    assert method(frame, client=client).equals(method(frame))
    assert method(files, client=client).equals(method(ts.Files(files)))


def test_workers_that_label_are_sent_no_training_documents(client, frame, monkeypatch):
    frame = frame.filter(pl.col("authors") != "")  # each would be an author of its own
    sizes, keep = [], connection.Cluster.keep

    def measured(cluster, value, at=None):
        sizes.append(len(pickle.dumps(value)))
        return keep(cluster, value, at)

    monkeypatch.setattr(connection.Cluster, "keep", measured)
    for copies in (1, 10):
        model = ts.AuthorTopic(3, n_sweeps=1).fit(
            ts.read(pl.concat([frame] * copies), min_df=2 * copies)
        )
        model.name_topics({0: "first"})
        assert model.label(frame[:9], client=client).equals(model.label(frame[:9]))
    assert sizes[1] < 1.5 * sizes[0]


def test_a_lost_cluster_or_a_full_disk_is_not_blamed_on_the_checkpoint(
    client, corpus, tmp_path, monkeypatch
):
    def fail(error, *_):
        raise error

    def fit():
        with ts.checkpoint(tmp_path / "kept"):
            ts.LDA(5, n_sweeps=20).fit(corpus, client=client, n_shards=2)

    monkeypatch.setattr(checkpoint, "_LEAST_SECONDS", 0)
    monkeypatch.setattr(checkpoint, "_WORK_PER_WRITE", 0)
    before_sweeps(monkeypatch, {10: partial(fail, KeyboardInterrupt())})
    with pytest.raises(KeyboardInterrupt):
        fit()
    monkeypatch.setattr(connection.Cluster, "send", partial(fail, ts.ClusterError("It is lost.")))
    with pytest.raises(ts.ClusterError, match=r"^It is lost"):
        fit()
    monkeypatch.setattr(tempfile, "TemporaryFile", partial(fail, OSError(28, "No space")))
    with pytest.raises(ts.ClusterError, match=r"No space\. Set TMPDIR"):
        fit()
    assert (tmp_path / "kept").exists()


def test_compare_gives_the_table_of_one_machine(client, tmp_path, capsys):
    (script := tmp_path / "own.nomm").write_text(ts.api.catalogue.shipped_script("lda"))
    compare = partial(ts.compare, planted(150, 8)[0], ["lda", str(script)], [2, 4])
    assert compare(client=client).drop("fit_seconds").equals(compare().drop("fit_seconds"))
    assert capsys.readouterr().err.count("Fitting lda with 4 topics.") == 2


@pytest.mark.parametrize("n_shards", [None, 7, 150])
def test_tweet_scan_by_time_is_exact(client, n_shards):
    posts = ts.simulate_city(3000, 2, 5)
    topics = np.random.default_rng(0).dirichlet([0.3] * 4, len(posts))
    scan = partial(ts.TweetScan, min_posts=4, user_diversity=0.85)
    whole = scan().fit(posts, topics=topics)
    split = scan().fit(posts, topics=topics, client=client, n_shards=n_shards)
    assert len(whole.events_) > 20
    assert split.events_.equals(whole.events_) and split.posts_.equals(whole.posts_)
    assert np.array_equal(split.core_sample_indices_, whole.core_sample_indices_)


def test_events_by_default_are_those_of_one_machine(client, tmp_path, command):
    ts.simulate_city(1500, 2, 3).write_csv(posts := tmp_path / "posts.csv")
    here = command("events", posts, "--out", tmp_path / "here")
    there = command("events", posts, "--out", tmp_path / "x", "--cluster", client.scheduler.address)
    assert here[1] and there[:2] == here[:2]
    assert "one worker runs it" in there[2]


def test_counts_may_pass_32_bits_in_all_but_not_in_one_topic(corpus):
    network, settings = ts.LDA(4, n_sweeps=1)._settings()
    problem = fitting.pose(*learn_encoding(network, corpus), corpus, settings)
    own, state = shard.start(1, problem, None)
    n_words = corpus.shape[1]
    mine = np.arange(n_words)[:, None] % 4 == np.arange(4)
    others = sparse.csr_array((mine * (1_500_000_000 // mine.sum(axis=0))).astype(np.int32))
    change = partial(tally.changed, {"phi": True}, corpus.n_tokens)
    counts = change({"phi": others}, [state.tally])
    assert counts["phi"].sum() > 2**32
    after = shard.advance(shard.Round(0, 1, problem.priors, {}, True), 1, own, state, counts)
    # So many tokens elsewhere leave a word no choice of topic.
    expected = mine * corpus.tokens.word_counts(n_words)[:, None]
    assert np.array_equal((change(counts, [after.tally])["phi"] - others).toarray(), expected)
    with pytest.raises(ts.DataError, match=r"`phi` has 3,000,00.* Counts are 32-bit"):
        change(counts, [state.tally._replace(changes={"phi": others})])
    large = sparse.csr_array(np.full((n_words, 4), [[1e8], *[[3]] * (n_words - 1)], np.float32))
    totals = Estimates(problem.shapes, {}, {"phi": Sparse.of(large)}, {}).totals(network.topic_node)
    assert totals.tolist() == [1e8 + 3 * (n_words - 1)] * 4
    with pytest.raises(ts.TopicsmithError, match="at least 19 shards"):
        cuts.marks(10**10, 8)
    assert [len(cuts.marks(n, None)) + 1 for n in (10, 5 * 10**7, 10**10)] == [2, 8, 128]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "hdp"], "HDP cannot be fitted on a cluster"),
        (["--model", "correlated-topics"], "here `theta` is logistic"),
        (["--model", "chordal"], "Chordal cannot be fitted on a cluster"),
        (["--inference", "vb"], "by Gibbs sampling, not vb"),
        (["--shards", 0], "n_shards (--shards) must be a whole number"),
    ],
)
def test_what_cannot_be_sharded_is_refused_before_connecting(command, tmp_path, options, message):
    said = command("fit", "none.csv", "--out", tmp_path / "m", "--cluster", "local", *options)[2]
    assert message in said


def test_a_bad_file_gives_the_same_message(client, files, tmp_path, command):
    with (files / "part-1.jsonl").open("a") as file:
        file.write('{"text": "cut short\n')
    here = command("fit", files, "--out", tmp_path / "m")
    assert here[0] == 1 and "part-1.jsonl" in here[2]
    there = command("fit", files, "--out", tmp_path / "m", "--cluster", client.scheduler.address)
    assert there == here


def test_files_that_workers_cannot_see_are_named(client, files, monkeypatch):
    # Where the workers have another disk, they find no file of this size under this name.
    monkeypatch.setattr(surveying, "_sizes", lambda paths: dict.fromkeys(paths, 1))
    with pytest.raises(ts.ClusterError, match=r"The worker tcp://.* cannot read .*part-1.jsonl"):
        ts.LDA().fit(files, client=client)


def test_other_versions_are_refused(client, corpus):
    def claim(version):
        import numba

        numba.__version__ = version

    real, worker = versions._versions()["numba"], max(client.nthreads())
    client.run(claim, "0.1", workers=[worker])
    try:
        with pytest.raises(ts.ClusterError, match=f"{worker} has numba 0.1, and this .* {real}"):
            ts.LDA().fit(corpus, client=client)
    finally:
        client.run(claim, real, workers=[worker])


@pytest.mark.parametrize("listens", [False, True])
def test_a_scheduler_that_does_not_answer_is_an_error(corpus, monkeypatch, listens):
    monkeypatch.setattr(connection, "_SECONDS_TO_ANSWER", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        if not listens:
            server.close()
        with pytest.raises(ts.ClusterError, match=f"No Dask scheduler answers at {address}"):
            ts.LDA().fit(corpus, client=address)


def test_only_a_cluster_needs_dask(tmp_path):
    program = (
        "import sys; sys.modules['distributed'] = sys.modules['dask'] = None\n"
        "import topicsmith as ts; ts.compare, ts.TweetScan, ts.Warble, ts.Files\n"
        "ts.LDA().fit(['some words'], client='local')"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert 'ClusterError: A cluster needs Dask: pip install "topicsmith[cluster]"' in done.stderr
    source = Path(ts.__file__).parent
    importers = [p for p in source.rglob("*.py") if "import distributed" in p.read_text("utf-8")]
    assert {path.parent.name for path in importers} == {"cluster"}


def test_topics_from_another_worker_start_a_shard_as_its_own_would(monkeypatch):
    topics = np.random.default_rng(0).gamma(0.1, size=(20_000, 100)).astype(np.float32)
    received = np.frombuffer(b"." + topics.tobytes(), np.float32, offset=1).reshape(topics.shape)
    sums = []
    monkeypatch.setattr(shard, "warm_start", lambda given: sums.append(given.sum()))
    with running(ts.LDA(2), planted()[0]) as (_, own):
        shard.start(1, own.problem, received)
    assert sums == [topics.sum()]
