"""Ctrl-C ends a command with one line and status 130, whatever the command is doing."""

import atexit
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_STATUS = 130
_GRACE_SECONDS = 0.6  # for the command to unwind by itself


class Farewell:
    """The line that an interrupted command prints, once."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.advice: Callable[[], str] = str
        self._unsaid = threading.Lock()

    def say(self) -> None:
        if self._unsaid.acquire(blocking=False):
            start = "\r\033[K" if sys.stderr.isatty() else ""  # over the ^C and any progress bar
            print(f"{start}Interrupted. {self.advice()}".rstrip(), file=sys.stderr, flush=True)


farewell = Farewell()


@contextmanager
def interruptible(owns_process: bool) -> Iterator[None]:
    """If the command `owns_process`, that is ended even from inside a long compiled call."""
    farewell.reset()
    heard = threading.Event()
    # A background job ignores the signal, and must go on ignoring it.
    if owns_process and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        _listen(heard)
    try:
        yield
    except BaseException as error:
        # An import or a compiler can turn the interruption into an error of its own.
        if not (isinstance(error, KeyboardInterrupt) or heard.is_set()):
            raise
        heard.set()
    if heard.is_set():
        if owns_process:  # Python would kill itself had the signal come inside an `exec`
            _end_process()
        farewell.say()
        sys.exit(_STATUS)


def _end_process() -> None:
    farewell.say()
    atexit._run_exitfuncs()  # these remove temporary files
    os._exit(_STATUS)


def _listen(heard: threading.Event) -> None:
    """Python runs handlers only between calls, but it writes to the wake-up socket at once."""

    def on_signal(*_: Any) -> None:
        if not heard.is_set():  # a second one would break into the cleaning up
            heard.set()
            raise KeyboardInterrupt

    def on_unraisable(problem: Any) -> None:
        if not heard.is_set():
            sys.__unraisablehook__(problem)

    def watch(_kept_open: socket.socket) -> None:
        while reader.recv(1) != bytes([signal.SIGINT]):
            pass
        time.sleep(_GRACE_SECONDS)
        _end_process()

    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.fileno())
    signal.signal(signal.SIGINT, on_signal)
    sys.unraisablehook = on_unraisable
    threading.Thread(target=watch, args=(writer,), name="interruption", daemon=True).start()
