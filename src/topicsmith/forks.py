"""Working after `fork`, as in the pools of `multiprocessing` and in pre-forking servers.

A forked child has none of its parent's threads. Polars, once it has started some, would wait for
them for ever, and so would we for any lock that another thread held. Such a child therefore hands
each public call to a stand-in: a fresh interpreter, started on first use, that ends when it does.
"""

import os
import sys
import threading
from collections.abc import Callable
from functools import wraps
from inspect import getattr_static, isfunction, isgeneratorfunction
from pathlib import Path
from typing import Any, TypeVar, cast

from topicsmith.stand_in import StandIn

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

_POLARS_THREADS = ("polars-0", "tokio", "async-exec")
_ALSO_PUBLIC = ("__getitem__", "_repr_html_")
_ONLY_PARAMETERS = ("get_params", "set_params")

_classes: list[type] = []
_had_threads = False  # at the last fork
_stand_in: StandIn | None = None  # set in a child that needs one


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
        _stand_in = StandIn()
    elif _had_threads:
        _stand_in = StandIn()
        for cls in _classes:
            _forward_members(cls)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)
