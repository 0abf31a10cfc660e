"""Keeping BLAS to one thread, so that its sums have one order."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import threadpool_limits

_lock = threading.Lock()
_limits = ExitStack()
_n_inside = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting is the whole process's, so only the last thread to leave puts it back."""
    global _n_inside
    with _lock:
        _limits.enter_context(threadpool_limits(1, "blas"))
        _n_inside += 1
    try:
        yield
    finally:
        with _lock:
            _n_inside -= 1
            if not _n_inside:
                _limits.close()
