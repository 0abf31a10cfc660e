"""The kernel cache: private, shared between runs, and never a reason to fail."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import numpy as np
import pytest
from confined import NOBODY, full_disk, ordinary_folder, ordinary_user, python

from topicsmith.numerics import keeping
from topicsmith.numerics.declare import kernel
from topicsmith.storage.cache import keep, recall


def double(number):
    return 2 * number


@kernel
def total(pair):
    return (pair[0] * pair[1]).sum()  # which allocates


def compiles(value=21):
    """Whether a kernel that a new run declared would have to be compiled."""
    declared = kernel(double)
    assert declared(value) == 2 * value
    return "declared" in vars(declared)


@pytest.fixture
def root(monkeypatch):
    compiles()  # so that all is imported before any user loses the right to read it
    with ordinary_folder() as folder:
        monkeypatch.setenv("TOPICSMITH_CACHE", str(folder))
        yield folder


def test_a_kernel_is_compiled_once_for_each_type_and_kept_privately(root):
    assert [compiles(value) for value in (1, 1.5, 1, 1.5)] == [True, True, False, False]
    assert [path.stat().st_mode & 0o077 for path in root.rglob("*")] == [0, 0, 0]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.write_bytes(path.read_bytes()[:-9]),
        lambda path: path.write_bytes(b""),
        lambda path: path.chmod(0o666),
        pytest.param(
            lambda path: os.chown(path, NOBODY, NOBODY),
            marks=pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away"),
        ),
    ],
    ids=["cut", "emptied", "open to all", "another's"],
)
def test_an_entry_that_is_damaged_or_not_private_is_replaced(root, spoil):
    compiles()
    spoil(*root.glob("*/*"))
    assert [compiles(), compiles()] == [True, False]


def test_an_entry_is_not_taken_for_another(root):
    keep("a", b"first"), keep("b", b"second")
    one, other = root.glob("*/*")
    one.replace(other)
    assert (recall("a"), recall("b")) == (None, None)


def test_nothing_is_kept_where_others_can_write(root, capsys):
    (root / f"kernels-{os.geteuid()}").mkdir()
    next(root.iterdir()).chmod(0o777)
    assert [compiles(), compiles()] == [True, True]
    assert capsys.readouterr().err.count("Set TOPICSMITH_CACHE") == 1


def test_a_read_only_cache_is_read(root, capsys):
    with ordinary_user():
        compiles(1)
        next(root.iterdir()).chmod(0o500)
        assert [compiles(1), compiles(1.5), compiles(1.5)] == [False, True, True]
    assert "Cannot keep" in capsys.readouterr().err


@pytest.mark.skipif(os.geteuid() != 0, reason="needs two users")
def test_users_share_a_folder_but_no_code(root):
    assert [compiles(), compiles()] == [True, False]
    with ordinary_user():
        assert [compiles(), compiles()] == [True, False]


def test_a_full_disk_only_costs_compiling(root, capsys):
    with full_disk():
        assert compiles()
    assert not list(root.glob("*/*"))
    assert "Cannot keep" in capsys.readouterr().err


def test_a_change_to_a_callee_in_another_file_is_noticed(root, tmp_path, monkeypatch):
    import topicsmith

    monkeypatch.setattr(topicsmith, "__path__", [*topicsmith.__path__, str(tmp_path)])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    declare = "from topicsmith.numerics.declare import inlined, kernel\n"
    caller = "from topicsmith.callee import part\n@kernel\ndef whole():\n    return part()\n"
    (tmp_path / "caller.py").write_text(declare + caller)
    for value in 1, 2:
        (tmp_path / "callee.py").write_text(f"{declare}@inlined\ndef part():\n    return {value}\n")
        keeping._sources.cache_clear()
        assert import_module("topicsmith.caller").whole() == value
        del sys.modules["topicsmith.caller"], sys.modules["topicsmith.callee"]


def test_runs_at_once_fill_one_cache(root):
    code = "from test_cache import compiles; compiles(eval(sys.argv[1]))"
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda value: python(code, value), ["1", "1.5", "1"]))
    assert [run.returncode for run in runs] == [0, 0, 0], runs
    assert [compiles(1), compiles(1.5)] == [False, False]
    assert len(list(root.glob("*/*"))) == 2


def test_a_kept_kernel_runs_without_numba_and_beside_it(root):
    code = """
import numpy as np
from test_cache import total
assert total((np.arange(4.0), 2)) == 12
print("numba" in sys.modules)
import numba
assert numba.njit(lambda n: np.ones(n).sum())(3) == 3 == total((np.ones(3), 1))
"""
    runs = [python(code), python(code)]
    assert [(run.returncode, run.stdout.strip()) for run in runs] == [(0, "True"), (0, "False")]


def test_arrays_of_another_order_or_type_get_code_of_their_own(root):
    table = np.arange(6.0).reshape(2, 3)
    corner = kernel(lambda cells: cells[1, 0])
    views = table, table.T, table[:, ::-1], table.astype(np.int32), np.broadcast_to(table, (2, 3))
    assert [corner(view) for view in views] == [3, 1, 5, 3, 3]
