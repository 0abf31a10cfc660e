"""Keeping compiled kernels between runs, in place of Numba's `cache=True`.

Numba's own cache misses changes to a callee in another file, fails on a full disk or a damaged
entry, and lets two runs that compile one function for different types overwrite each other's.
"""

import hashlib
import pickle
import sys
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.compiler import CompileResult
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from topicsmith.aside import compile_aside
from topicsmith.notes import note
from topicsmith.storage.cache import keep, recall
from topicsmith.version import __version__

_announced: set[str] = set()


class Keeper:
    """What a Numba dispatcher asks before compiling, and tells afterwards."""

    cache_path = None

    def __init__(self, function: Any, purpose: str) -> None:
        self._function, self._purpose = function, purpose

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # all that kept code needs; `refresh` would import much more
        if (kept := recall(self._key(signature, context))) is not None:
            return CompileResult._rebuild(context, *pickle.loads(kept))  # type: ignore[no-untyped-call]
        if self._purpose not in _announced:
            _announced.add(self._purpose)
            note(f"Compiling {self._purpose}: a few seconds, the first time only.")
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # addresses, which last for one run
            keep(self._key(signature, result.target_context), dumps(result._reduce()))  # type: ignore[no-untyped-call]

    def _key(self, signature: Any, context: Any) -> str:
        function = self._function
        captured = [cell.cell_contents for cell in function.__closure__ or ()]
        which = function.__module__, function.__qualname__, function.__code__.co_firstlineno
        built_for = signature, captured, context.codegen().magic_tuple()
        return repr((which, built_for, _environment(), _sources(function.__module__)))


def keep_compiled(dispatcher: Any, purpose: str) -> None:
    if hasattr(dispatcher, "py_func"):  # it is a plain function under NUMBA_DISABLE_JIT
        dispatcher._cache = Keeper(dispatcher.py_func, purpose)
        compile_aside(dispatcher)


@cache
def _environment() -> str:
    config: Any = numba.config
    settings = __version__, numba.__version__, sys.version, config.BOUNDSCHECK, config.OPT
    helpers = sorted(Path(__file__).parent.glob("*.py"))
    return repr(settings) + _hash(b"".join(path.read_bytes() for path in helpers))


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
            pasted = is_record or isinstance(value, Dispatcher | _Intrinsic)
            if pasted and value.__module__.startswith("topicsmith."):
                waiting.append(value.__module__)
    return sorted(found.values())


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
