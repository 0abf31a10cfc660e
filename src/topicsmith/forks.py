"""Working after `fork`, as in the pools of `multiprocessing` and in pre-forking servers.

A forked child has none of its parent's threads. Polars, once it has started some, would wait for
them for ever, and so would we for any lock that another thread held. Such a child therefore hands
each public call to a stand-in: a fresh interpreter, started on first use, that ends when it does.
"""

import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import wraps
from inspect import getattr_static, isfunction, isgeneratorfunction
from pathlib import Path
from typing import Any, TypeVar, cast

from topicsmith.errors import TopicsmithError
from topicsmith.notes import is_quiet, quiet

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

_POLARS_THREADS = ("polars-0", "tokio", "async-exec")
_ALSO_PUBLIC = ("__getitem__", "_repr_html_")
_ONLY_PARAMETERS = ("get_params", "set_params")

_classes: list[type] = []
_had_threads = False  # at the last fork
_stand_in: "_StandIn | None" = None  # set in a child that needs one
_blocks: list[ExitStack] = []  # in a stand-in: the `with` blocks that its caller is inside


def fork_safe(function: Function) -> Function:
    """A public function or context manager that is run by the stand-in, if there is one."""
    is_block = isgeneratorfunction(getattr(function, "__wrapped__", None))

    @wraps(function)
    def safe(*arguments: Any, **options: Any) -> Any:
        if _stand_in is None:
            return function(*arguments, **options)
        if is_block:
            return _stand_in.block(safe, arguments, options)
        return _stand_in.ask(safe, *arguments, **options)

    return cast(Function, safe)


def fork_safe_class(cls: Class) -> Class:
    """The same for a class's public methods and properties. It is changed only in such a child."""
    _classes.append(cls)
    if _stand_in is not None:
        _forward_members(cls)
    return cls


def _forward_members(cls: type) -> None:
    for name in dir(cls):
        member = getattr_static(cls, name)
        if (name.startswith("_") and name not in _ALSO_PUBLIC) or name in _ONLY_PARAMETERS:
            continue
        if isinstance(member, property):
            setattr(cls, name, property(_forwarder(_get, cls, name)))
        elif isinstance(member, classmethod):
            setattr(cls, name, classmethod(_forwarder(_construct, cls, name)))
        elif isfunction(member):
            setattr(cls, name, wraps(member)(_forwarder(_invoke, cls, name)))


def _forwarder(action: Callable[..., Any], cls: type, name: str) -> Callable[..., Any]:
    def forward(owner: Any, /, *arguments: Any, **options: Any) -> Any:
        assert _stand_in is not None
        result, changed = _stand_in.ask(action, cls, name, owner, *arguments, **options)
        if changed is not None:
            vars(owner).clear()
            vars(owner).update(vars(changed))
        return owner if changed is not None and result is changed else result

    return forward


# What the stand-in does for a member. Each gives its result, and the object if that has changed.


def _get(cls: type, name: str, owner: Any) -> tuple[Any, None]:
    return getattr(cls, name).fget(owner), None


def _construct(cls: type, name: str, owner: Any, /, *arguments: Any, **options: Any) -> Any:
    return getattr(cls, name).__func__(owner, *arguments, **options), None


def _invoke(cls: type, name: str, owner: Any, /, *arguments: Any, **options: Any) -> Any:
    result = getattr(cls, name)(owner, *arguments, **options)
    return result, owner if result is owner or "fit" in name.split("_") else None


def _enter(function: Any, arguments: Any, options: Any) -> None:
    stack = ExitStack()
    stack.enter_context(function(*arguments, **options))
    _blocks.append(stack)


def _leave(failed: bool) -> None:
    if _blocks:  # none if the stand-in was replaced after an interrupt
        _blocks.pop().__exit__(*((Exception, Exception(), None) if failed else (None, None, None)))


class _StandIn:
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
        start = f"import sys; sys.path = {[*map(str, sys.path)]!r}; import {__name__} as forks"
        command = [sys.executable, "-c", f"{start}; forks.serve({far.fileno()})"]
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


def _before_fork() -> None:
    global _had_threads
    _had_threads = "polars" in sys.modules and (threading.active_count() > 1 or _polars_started())


def _polars_started() -> bool:
    try:
        names = [(task / "comm").read_text() for task in Path("/proc/self/task").iterdir()]
    except OSError:  # no way to tell
        return True
    return "POLARS_THREAD_NAME" in os.environ or any(n.startswith(_POLARS_THREADS) for n in names)


def _after_fork() -> None:
    global _stand_in
    if _stand_in is not None:  # a grandchild, whose classes are already changed
        _stand_in = _StandIn()
    elif _had_threads:
        _stand_in = _StandIn()
        for cls in _classes:
            _forward_members(cls)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)
