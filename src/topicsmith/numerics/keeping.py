"""Kernels, which are compiled once for each kind of arguments and kept between runs.

Numba's own cache needs Numba imported, misses changes to a callee in another file, fails on a full
disk or a damaged entry, and lets two runs that compile one function overwrite each other's.
"""

import hashlib
import os
import pickle
import sys
import threading
import time
from collections.abc import Callable, Hashable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from topicsmith.aside import awaited
from topicsmith.notes import note
from topicsmith.numerics.deferred import DeferredFunction
from topicsmith.numerics.linking import MachineCode, linked, machine_code, toolchain
from topicsmith.storage.cache import keep, recall
from topicsmith.version import __version__

# By NumPy's flags. As to Numba, an array that is in both orders is in C's.
_ORDERS, _ORDER_FLAGS, _WRITEABLE_FLAG = "ACFC", 0x3, 0x400

_SETTINGS = ("NUMBA_BOUNDSCHECK", "NUMBA_OPT", "NUMBA_CPU_", "NUMBA_ENABLE_AVX")  # change the code

_lock = threading.Lock()
_announced: set[str] = set()
_preparing: list[float] = []


def seconds_preparing() -> float:
    """All that this process has spent on compiling and loading kernels."""
    return sum(_preparing)


class Kernel(DeferredFunction):
    purpose = "numerical routines"

    def __init__(self, function: Any, declare: Callable[[Any], Any]) -> None:
        super().__init__(function, declare)
        self._ready: dict[Hashable, Callable[..., Any]] = {}

    def __call__(self, *arguments: Any) -> Any:
        kinds = tuple(map(_kind, arguments))
        return (self._ready.get(kinds) or self._prepare(kinds, arguments))(*arguments)

    def _prepare(self, kinds: Hashable, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        with _lock:
            began = time.perf_counter()
            if kinds not in self._ready:
                key = self._key(kinds)
                kept = recall(key)
                found = kept and linked(pickle.loads(kept), self.function.__name__)
                self._ready[kinds] = found or self._compile(key, arguments)
            _preparing.append(time.perf_counter() - began)
        return self._ready[kinds]

    def _compile(self, key: str, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        if self.purpose not in _announced:
            _announced.add(self.purpose)
            note(f"Compiling {self.purpose}: a few seconds, the first time only.")

        def compile_and_keep() -> MachineCode:
            plain = tuple(tuple(a) if isinstance(a, Constants) else a for a in arguments)
            keep(key, pickle.dumps(code := machine_code(self.declared, plain)))
            return code

        # Raised inside one of LLVM's callbacks Ctrl-C would be lost, and elsewhere it could leave
        # Numba's registries half filled. So the caller hears it, and compiling runs to its end.
        code = awaited(compile_and_keep)
        function: Callable[..., Any] | None = linked(code, self.function.__name__)
        assert function is not None, code.needs
        return function

    def _key(self, kinds: Hashable) -> str:
        function = self.function
        captured = [cell.cell_contents for cell in function.__closure__ or ()]
        which = function.__module__, function.__qualname__, function.__code__.co_firstlineno
        return repr((which, kinds, captured, _environment(), _sources(function.__module__)))


class Constants(tuple[Any, ...]):
    """Arguments for many short calls. A kernel gets them as a tuple, whose kind is told once."""

    @cached_property
    def kind(self) -> str:
        return repr(_kind(tuple(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Constants, (tuple(self),)  # a copy of an array can be of another kind


def _kind(value: Any) -> Hashable:
    """Equal for two arguments if Numba would give them one type."""
    if isinstance(value, np.ndarray):
        flags = value.flags.num
        return value.dtype, value.ndim, _ORDERS[flags & _ORDER_FLAGS], flags & _WRITEABLE_FLAG
    if isinstance(value, Constants):
        return value.kind
    if isinstance(value, tuple):
        return type(value), *map(_kind, value)
    kind: Any = type(value)
    return _scalar_kind(kind)


@cache
def _scalar_kind(kind: type) -> Hashable:
    if issubclass(kind, int | float | np.number | np.bool_):
        return np.dtype(kind).str
    assert kind in (type(None), np.random.Generator), f"no kernel takes a {kind}"
    return kind.__name__


@cache
def _environment() -> str:
    settings = sorted(item for item in os.environ.items() if item[0].startswith(_SETTINGS))
    helpers = b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))
    return _hash(repr((__version__, toolchain(), settings)).encode() + helpers)


@cache
def _sources(name: str) -> list[str]:
    """A module's text and constants, and those of the modules whose functions and types it uses."""
    found, waiting = {}, [name]
    while waiting:
        if (name := waiting.pop()) in found:
            continue
        members = vars(sys.modules[name])
        # A generated module has no file: its name is a hash of its text.
        text = Path(members["__file__"]).read_bytes() if "__file__" in members else b""
        numbers = [(n, v) for n, v in members.items() if n.isupper() and isinstance(v, int | float)]
        found[name] = _hash(text + repr(numbers).encode())
        for value in members.values():
            is_record = isinstance(value, type) and issubclass(value, tuple)
            pasted = is_record or isinstance(value, DeferredFunction)
            if pasted and value.__module__.startswith("topicsmith."):
                waiting.append(value.__module__)
    return sorted(found.values())


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
