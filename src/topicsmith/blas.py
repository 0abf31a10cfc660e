"""Keeping BLAS to one thread, so that its sums have one order."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

_lock = threading.Lock()
_limits = ExitStack()
_n_inside = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting is the whole process's, so only the last thread to leave puts it back."""
    global _n_inside
    with _lock:
        _limits.enter_context(_libraries(len(sys.modules)).limit(limits=1))
        _n_inside += 1
    try:
        yield
    finally:
        with _lock:
            _n_inside -= 1
            if not _n_inside:
                _limits.close()


@lru_cache(maxsize=1)
def _libraries(n_modules: int) -> Any:
    """Finding them takes a millisecond, and only an import brings another."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
