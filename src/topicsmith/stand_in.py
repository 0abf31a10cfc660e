"""A fresh interpreter that makes calls for a forked child, and ends when that does."""

import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from topicsmith.errors import TopicsmithError
from topicsmith.notes import is_quiet, quiet

_blocks: list[ExitStack] = []  # in a stand-in: the `with` blocks that its caller is inside


class StandIn:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: Any = None
        self._line: Any = None

    def ask(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        import cloudpickle

        given = [*map(_listed, arguments)], {name: _listed(v) for name, v in options.items()}
        request = cloudpickle.dumps((function, *given, is_quiet(), Path.cwd()))
        with self._lock:
            try:
                if self._process is None:
                    self._start()
                self._line.send_bytes(request)
                reply = self._line.recv_bytes()
            except BaseException as error:
                self._stop()
                if isinstance(error, EOFError | ConnectionError):
                    raise TopicsmithError(
                        "The process that works for this forked one has died."
                    ) from error
                raise
        result, raised = pickle.loads(reply)
        if raised is not None:
            raise raised
        return result

    @contextmanager
    def block(self, function: Any, arguments: Any, options: Any) -> Iterator[None]:
        self.ask(_enter, function, arguments, options)
        try:
            yield
        except BaseException:
            if self._process is not None:  # else it was stopped, and the block with it
                self.ask(_leave, True)
            raise
        self.ask(_leave, False)

    def _start(self) -> None:
        import subprocess
        from multiprocessing import Pipe

        self._line, far = Pipe()
        start = f"import sys; sys.path = {[*map(str, sys.path)]!r}; from {__name__} import serve"
        command = [sys.executable, "-c", f"{start}; serve({far.fileno()})"]
        with far:
            self._process = subprocess.Popen(command, pass_fds=[far.fileno()])

    def _stop(self) -> None:
        if self._process is not None:
            self._line.close()
            self._process.kill()
            self._process.wait()
        self._process = self._line = None


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, Iterator) else value


def serve(descriptor: int) -> None:
    """Be the stand-in at the other end of this socket."""
    import signal
    from multiprocessing.connection import Connection
    from queue import SimpleQueue

    import cloudpickle

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller hears it, and ends this process
    line, requests = Connection(descriptor), SimpleQueue[bytes]()

    def listen() -> None:
        with suppress(EOFError, OSError):
            while True:
                requests.put(line.recv_bytes())
        os._exit(0)  # even in the middle of a fit: nobody waits for it any more

    threading.Thread(target=listen, daemon=True).start()
    while request := requests.get():
        try:
            function, arguments, options, silent, folder = pickle.loads(request)
            os.chdir(folder)
            with quiet(silent):
                reply = cloudpickle.dumps((function(*arguments, **options), None))
        except Exception as error:
            reply = cloudpickle.dumps((None, error))
        line.send_bytes(reply)


def _enter(function: Any, arguments: Any, options: Any) -> None:
    stack = ExitStack()
    stack.enter_context(function(*arguments, **options))
    _blocks.append(stack)


def _leave(failed: bool) -> None:
    if _blocks:  # none if the stand-in was replaced after an interrupt
        _blocks.pop().__exit__(*((Exception, Exception(), None) if failed else (None, None, None)))
