"""Generated source to a compiled module, kept on disk between runs."""

import atexit
import hashlib
import importlib.util
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import platformdirs

from topicsmith import numerics
from topicsmith.notes import note
from topicsmith.storage.atomic import replacing

_lock = threading.Lock()


class Kernels:
    """A generated module, whose functions are called with arguments picked by name."""

    def __init__(self, module: ModuleType, purpose: str) -> None:
        self._module = module
        self._notice: str | None = f"Compiling {purpose}: a few seconds, once for this model."
        # Numba keeps no record that can be read in advance, so we leave one beside the source.
        self._compiled = Path(str(module.__file__)).with_suffix(".compiled")

    def __call__(self, name: str, arguments: Mapping[str, Any], **more: Any) -> Any:
        kernel = getattr(self._module, name)
        code = kernel.py_func.__code__
        names = code.co_varnames[: code.co_argcount]
        with _lock:
            notice, self._notice = self._notice, None
        if notice and not self._compiled.exists():
            note(notice)
            self._compiled.touch()
        return kernel(*(more[n] if n in more else arguments[n] for n in names))


@cache
def load_kernels(source: str, purpose: str) -> Kernels:
    name = "kernels_" + hashlib.sha256((_environment() + source).encode()).hexdigest()[:24]
    path = _folder() / f"{name}.py"
    with _lock:
        if name not in sys.modules:
            if not path.exists() or path.read_bytes() != source.encode():
                with replacing(path) as file:
                    file.write(source.encode())
            spec = importlib.util.spec_from_file_location(name, path)
            assert spec is not None and spec.loader is not None
            # Numba finds a cached function's module by name, so register it before it runs.
            sys.modules[name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])
    return Kernels(sys.modules[name], purpose)


@cache
def _environment() -> str:
    """What compiled code depends on besides its source; Numba would not notice most of it."""
    helpers = sorted(Path(numerics.__file__).parent.glob("*.py"))
    config: Any = numba.config
    settings = numba.__version__, sys.version, config.BOUNDSCHECK, config.CPU_NAME, config.CACHE_DIR
    return repr(settings) + "".join(path.read_text(encoding="utf-8") for path in helpers)


@cache
def _folder() -> Path:
    """The user's cache folder or, if that is not theirs to write, one for this run only."""
    root = Path(os.environ.get("TOPICSMITH_CACHE") or platformdirs.user_cache_dir("topicsmith"))
    folder = root / "kernels"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Code is run from here, so nobody else may be able to put any there.
        status = folder.stat()
        private = os.name == "nt" or (status.st_uid == os.getuid() and not status.st_mode & 0o022)
        if private and os.access(folder, os.W_OK):
            return folder
    except OSError:
        pass
    note(f"Cannot keep compiled models in {folder}; set TOPICSMITH_CACHE to a folder of your own.")
    temporary = tempfile.mkdtemp(prefix="topicsmith-")
    atexit.register(shutil.rmtree, temporary, ignore_errors=True)
    return Path(temporary)
