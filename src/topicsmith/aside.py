"""Hearing Ctrl-C during long compiled calls, by making them on another thread.

Python runs a signal's handler only on the main thread, and only between calls. So that thread just
waits, and is free to raise at once.
"""

import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from typing import Any, TypeVar

Result = TypeVar("Result")

_MANY_ITEMS = 2**15  # on fewer tokens or cells, no single call takes near a second
_POLL_SECONDS = 0.1
_UNWINDING_SECONDS = 0.3


def aside(n_items: int, work: Callable[..., Result], /, *arguments: Any, **options: Any) -> Result:
    """`work(*arguments, **options)`, on this many tokens or cells.

    After Ctrl-C the work finishes the call that it is in, unwaited for, and is then interrupted. So
    it must change nothing that its caller still uses.
    """
    if n_items < _MANY_ITEMS or threading.current_thread() is not threading.main_thread():
        return work(*arguments, **options)
    return awaited(lambda: work(*arguments, **options), interrupts=True)


def awaited(work: Callable[[], Result], interrupts: bool = False) -> Result:
    """`work()` on another thread, which Ctrl-C leaves running unless it `interrupts`."""
    outcome = Future[Result]()

    def run() -> None:
        with suppress(KeyboardInterrupt):  # it can come just as the work ends
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)
            finally:
                ended.set()

    # An interrupted `join` can mistake a running thread for a finished one, so wait on an event.
    ended = threading.Event()
    thread = threading.Thread(target=copy_context().run, args=(run,), name="topicsmith")
    try:
        thread.start()
        while not ended.wait(_POLL_SECONDS):
            pass
    except BaseException:
        if interrupts and thread.ident is not None and not outcome.done():
            stop = ctypes.c_ulong(thread.ident), ctypes.py_object(KeyboardInterrupt)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(*stop)
            ended.wait(_UNWINDING_SECONDS)
        raise
    thread.join()
    return outcome.result()
