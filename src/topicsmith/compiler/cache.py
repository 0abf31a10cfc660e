"""Generated source to a module of kernels, which are compiled once and kept between runs."""

import hashlib
import linecache
import sys
import threading
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from topicsmith.compiler import entry
from topicsmith.numerics.keeping import Kernel

_lock = threading.Lock()


class Kernels:
    """A generated module, whose functions are called with arguments picked by name."""

    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def __call__(self, name: str, arguments: Mapping[str, Any], **more: Any) -> Any:
        kernel = getattr(self._module, name)
        code = kernel.function.__code__
        names = code.co_varnames[: code.co_argcount]
        return kernel(*(more[n] if n in more else arguments[n] for n in names))


@cache
def load_kernels(source: str, purpose: str) -> Kernels:
    # Kept code is found by this name, so it covers all that decides what is compiled.
    digest = hashlib.sha256(source.encode() + Path(entry.__file__).read_bytes())
    name = f"kernels_{digest.hexdigest()[:24]}"
    with _lock:
        if name not in sys.modules:
            # Registered last, so that an interrupt cannot leave half a module to be found.
            sys.modules[name] = _module(name, source, purpose)
    return Kernels(sys.modules[name])


def _module(name: str, source: str, purpose: str) -> ModuleType:
    module, label = ModuleType(name), f"{name}.py"
    linecache.cache[label] = len(source), None, source.splitlines(True), label  # for tracebacks
    exec(compile(source, label, "exec"), vars(module))
    for value in vars(module).values():
        if isinstance(value, Kernel):
            value.purpose = purpose
    return module
