"""Saving and loading."""

import hashlib
import io
import json
import os
import tracemalloc
import zipfile
from pathlib import Path

import networks
import numpy as np
import pytest
import samples
from confined import python
from fingerprints import SPECIMENS

import topicsmith as ts
from topicsmith.api.base import TextModel
from topicsmith.storage import archive


@pytest.fixture
def path(tmp_path, model):
    model.save(tmp_path / "fruit.topics")
    return tmp_path / "fruit.topics"


@pytest.mark.parametrize("name", SPECIMENS)
def test_a_reloaded_model_is_identical(tmp_path, corpus, name):
    model = SPECIMENS[name]().fit(corpus)
    model.save(tmp_path / "first")
    loaded = ts.load(tmp_path / "first")
    assert (type(loaded), loaded.vocabulary_, loaded.entries_) == (
        type(model),
        model.vocabulary_,
        model.entries_,
    )
    for results in "parameters_", "assignments_", "priors_":
        np.testing.assert_equal(dict(getattr(loaded, results)), dict(getattr(model, results)))
    assert np.array_equal(loaded.doc_topic_, model.doc_topic_)
    assert np.array_equal(loaded.transform(corpus[:50]), model.transform(corpus[:50]))
    assert loaded.topics().equals(model.topics())
    assert loaded.trace_.equals(model.trace_)
    loaded.save(tmp_path / "second")
    assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()


def test_the_file_carries_the_script_and_tokeniser_but_no_path_or_text(tmp_path):
    script = tmp_path / "private-folder.nomm"
    script.write_text(networks.LDA)
    corpus = ts.Corpus.from_texts(
        ["New York runs"] * 6 + ["cats secret"], stem=True, phrases=True, min_df=2
    )
    model = ts.Model(script, {"n_topics": np.int64(2)}, n_sweeps=5).fit(corpus)
    script.unlink()
    model.save(tmp_path / "model")
    header, _ = archive.read_archive(tmp_path / "model")
    assert "private-folder" not in str(header)
    assert "secret" not in str(header)
    assert ts.load(tmp_path / "model").label(["new york, running"]).row(0)[3:] == (2, 0)


def test_any_flipped_bit_or_cut_is_noticed(path):
    content = path.read_bytes()
    places = [*range(60), *range(60, len(content), 37), *range(len(content) - 120, len(content))]
    flipped = (content[:n] + bytes([content[n] ^ 1 << n % 8]) + content[n + 1 :] for n in places)
    for damaged in (*flipped, content[: len(content) // 2], content[:-1], b"", b"id,text"):
        path.write_bytes(damaged)
        with pytest.raises(ts.ModelFileError, match=path.name):
            ts.load(path)


@pytest.mark.parametrize(
    "tamper",
    [
        lambda header, arrays: arrays["counts/phi/indices"].fill(99),
        lambda header, arrays: arrays["counts/phi/indptr"][1:-1].fill(9999),
        lambda header, arrays: arrays["counts/phi/data"].fill(np.nan),
        lambda header, arrays: arrays["priors/alpha"].fill(-1),
        lambda header, arrays: arrays.pop("priors/beta"),
        lambda header, arrays: header["words"]["phi"].append("extra"),
        lambda header, arrays: header["sizes"].update(n_topics=2),
        lambda header, arrays: header.update(script="import os"),
        lambda header, arrays: header.update({"class": "Path"}),
    ],
)
def test_parts_that_disagree_are_refused_despite_a_good_checksum(path, tamper):
    header, arrays = archive.read_archive(path)
    tamper(header, arrays)
    archive.write_archive(path, header, arrays)
    with pytest.raises(ts.ModelFileError, match=path.name):
        ts.load(path)


def test_pickles_are_not_loaded(path, monkeypatch):
    header, arrays = archive.read_archive(path)
    save = np.save
    with monkeypatch.context() as patch:
        patch.setattr(np, "save", lambda file, array, allow_pickle: save(file, array))
        archive.write_archive(path, header, arrays | {"extra": np.array([Path()])})
    with pytest.raises(ts.ModelFileError, match="pickled objects"):
        ts.load(path)


def test_a_later_format_asks_for_an_upgrade(path):
    header, arrays = archive.read_archive(path)
    archive.write_archive(path, header | {"format_version": 99}, arrays)
    with pytest.raises(ts.ModelFileError, match="Upgrade"):
        ts.load(path)


def resealed(path, name, content, method=zipfile.ZIP_DEFLATED):
    """Add a member to the file, and mend its checksum."""
    with zipfile.ZipFile(path, "a", method) as zipped:
        zipped.writestr(name, content)
    body = path.read_bytes()[:-64]
    path.write_bytes(body + hashlib.sha256(body).hexdigest().encode())


def claiming(shape, kind="<f8"):
    header = {"descr": kind, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "method", "cause"),
    [
        (lambda: claiming((2**23,)) + bytes(2**26), zipfile.ZIP_DEFLATED, "would unpack to"),
        (lambda: claiming((2**28,)), zipfile.ZIP_DEFLATED, "size that it claims"),
        (lambda: claiming((2**40,), "<U0"), zipfile.ZIP_DEFLATED, "size that it claims"),
        (lambda: claiming((0,)), zipfile.ZIP_BZIP2, "unknown way"),
    ],
)
def test_sizes_are_checked_before_unpacking(path, content, method, cause):
    resealed(path, "extra.npy", content(), method)
    tracemalloc.start()
    try:
        with pytest.raises(ts.ModelFileError, match=cause):
            ts.load(path)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_the_most_compressible_file_that_we_write_is_read(tmp_path):
    archive.write_archive(tmp_path / "zeros", {}, {"zeros": np.zeros(2**26, dtype=np.uint8)})
    assert archive.MAX_EXPANSION * (tmp_path / "zeros").stat().st_size > 2**26
    assert len(archive.read_archive(tmp_path / "zeros")[1]["zeros"]) == 2**26


def test_an_update_cannot_overflow_the_counts_of_any_node(tmp_path):
    header, arrays = archive.read_archive(samples.SAVED / "v2-expert-tag-topic.topics")
    arrays["counts/psi/data"][0] = 2**31 - 1
    archive.write_archive(tmp_path / "model", header, arrays)
    with pytest.raises(ts.DataError, match="2,147,483,647"):
        ts.load(tmp_path / "model").partial_fit(samples.with_columns(samples.TEXTS))


def test_a_file_names_no_other_file(tmp_path):
    header, arrays = archive.read_archive(samples.SAVED / "v2-script.topics")
    header["parameters"] |= {"script": "private.nomm"}
    archive.write_archive(tmp_path / "model", header, arrays)
    with pytest.raises(ts.ModelFileError, match="other than its own"):
        ts.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("arguments", "checked"),
    [((24,), "0"), ((150, "lda"), "1")],
    ids=["every kind", "with bounds checks"],
)
def test_a_changed_model_works_or_is_refused(arguments, checked):
    code = "import runpy; runpy.run_module('mutations', run_name='__main__')"
    done = python(code, *arguments, env=os.environ | {"NUMBA_BOUNDSCHECK": checked})
    assert done.returncode == 0, done.stderr[-2000:]
    for kind, (n_loaded, faults) in json.loads(done.stdout).items():
        assert not faults
        assert 0 < n_loaded < arguments[0], kind


def test_saving_again_keeps_the_files_permissions(path, model):
    path.chmod(0o600)
    model.save(path)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "saved", sorted(samples.SAVED.glob("*.topics")), ids=lambda path: path.stem
)
def test_files_of_every_format_version_still_open(saved):
    expected = json.loads(saved.with_suffix(".json").read_text())
    model = ts.load(saved)
    assert type(model).__name__ == expected["class"]
    assert model.topics(3)["words"].to_list() == expected["words"]
    if "doc_topic" in expected:
        assert model.doc_topic_[:3] == pytest.approx(np.array(expected["doc_topic"]), abs=1e-6)
    if "n_left_out" in expected:
        with pytest.raises(ts.TopicsmithError, match=f"{expected['n_left_out']} documents"):
            model.doc_topic_  # noqa: B018
    if "log_likelihood" in expected:
        found = model.score_samples(expected["texts"])
        assert found == pytest.approx(expected["log_likelihood"], abs=0.02)
    for name, values in expected.get("learnt", {}).items():
        assert samples.learnt_numbers(model)[name] == values
    if "expert" in expected:
        assert model.experts("moon")["author"][0] == expected["expert"]
    assert model.topic_names_[0] == expected.get("name")
    assert model.transform(expected["texts"]) == pytest.approx(
        np.array(expected["shares"]), abs=1e-3
    )


def test_every_kind_of_model_has_a_file_of_every_format_since_it_came():
    public = (getattr(ts, name) for name in ts.__all__)
    classes = {c.__name__ for c in public if isinstance(c, type) and issubclass(c, TextModel)}
    assert classes == {name for name, _ in samples.KINDS.values()}, "Add it to samples.KINDS."
    for kind, (name, _) in samples.KINDS.items():
        versions = sorted(int(path.name[1]) for path in samples.SAVED.glob(f"v?-{kind}.topics"))
        assert archive.FORMAT_VERSION in versions, f"Run tests/samples.py to save a {kind}."
        for version in range(versions[0], versions[-1] + 1):
            header = archive.read_archive(samples.SAVED / f"v{version}-{kind}.topics")[0]
            assert (header["format_version"], header["class"]) == (version, name)
