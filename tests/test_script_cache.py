"""A checked script is kept between runs."""

import networks
import pytest

from topicsmith.script import check, rules


def test_a_kept_network_is_the_same_under_its_own_label(tmp_path, monkeypatch):
    monkeypatch.setenv("TOPICSMITH_CACHE", str(tmp_path))
    read = check.read_network.__wrapped__  # as in a new run
    first = read(networks.PACHINKO, "first")
    monkeypatch.setattr(rules, "checked_network", lambda _: pytest.fail("checked again"))
    kept = read(networks.PACHINKO, "second")
    assert (kept.loops, kept.nodes, kept.source.label) == (first.loops, first.nodes, "second")
    monkeypatch.setattr(check, "_language", lambda: "a later release")
    with pytest.raises(pytest.fail.Exception):
        read(networks.PACHINKO, "first")
