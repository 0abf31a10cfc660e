"""Saving and loading."""

import json
import os
from pathlib import Path

import networks
import numpy as np
import pytest
from fingerprints import SPECIMENS

import topicsmith as ts
from topicsmith.storage import archive

# Written by earlier releases, and never to be written again.
SAVED = Path(__file__).with_name("saved")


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
    with pytest.raises(ts.ModelFileError, match="allow_pickle"):
        ts.load(path)


def test_a_later_format_asks_for_an_upgrade(path):
    header, arrays = archive.read_archive(path)
    archive.write_archive(path, header | {"format_version": 99}, arrays)
    with pytest.raises(ts.ModelFileError, match="Upgrade"):
        ts.load(path)


def test_a_failed_save_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    other, before = ts.LDA(2, n_sweeps=1).fit(["tea cup"]), path.read_bytes()
    other.transform(["tea"])  # so that no kernel is left to write
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(ts.TopicsmithError, match=f"{path.name}: No space left"):
        other.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_saving_again_keeps_the_files_permissions(path, model):
    path.chmod(0o600)
    model.save(path)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("saved", sorted(SAVED.glob("*.topics")), ids=lambda path: path.stem)
def test_files_of_every_format_version_still_open(saved):
    expected = json.loads(saved.with_suffix(".json").read_text())
    model = ts.load(saved)
    assert type(model).__name__ == expected["class"]
    assert model.topics(3)["words"].to_list() == expected["words"]
    if "doc_topic" in expected:
        assert model.doc_topic_[:3] == pytest.approx(np.array(expected["doc_topic"]), abs=1e-6)
    if "log_likelihood" in expected:
        found = model.score_samples(expected["texts"])
        assert found == pytest.approx(expected["log_likelihood"], abs=0.02)
    if "expert" in expected:
        assert model.experts("moon")["author"][0] == expected["expert"]
    assert model.topic_names_[0] == expected.get("name")
    assert model.transform(expected["texts"]) == pytest.approx(
        np.array(expected["shares"]), abs=1e-3
    )
