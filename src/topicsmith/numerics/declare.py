"""Declaring kernels, and the steps that they call: as LLVM instructions, or in Python."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event
from numba.extending import intrinsic

from topicsmith.notes import note

# What Numba calls to emit the instructions: (context, builder, signature, arguments) -> value.
Emitter = Callable[[Any, Any, Any, Any], Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def operation(describe: Callable[..., tuple[Any, Emitter]]) -> Callable[..., Any]:
    """Make a kernel operation from a function of argument types giving (result type, emitter).

    The instructions are pasted at each use, which compiles far sooner than a jitted helper.
    """

    @wraps(describe)
    def typer(_context: Any, *arguments: Any) -> tuple[Any, Emitter]:
        result, emit = describe(*arguments)
        return result(*arguments), emit

    declared = signature(describe)
    leading = next(iter(signature(typer, follow_wrapped=False).parameters.values()))
    cast(Any, typer).__signature__ = declared.replace(
        parameters=[leading, *declared.parameters.values()]
    )
    return cast(Callable[..., Any], intrinsic(typer))


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function to be pasted into kernels. It cannot be called from Python."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(
        Callable[..., Any], njit(forceinline=True, error_model="numpy", **options)(function)
    )


def kernel(function: Function) -> Function:
    """Compile a hand-written function on first use, to run without the interpreter's lock.

    Numba keeps the result, and does not notice edits to a callee in another file.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        compiled = njit(cache=True, **options)(function)
    except RuntimeError:  # there is no folder that it may write to
        compiled = njit(**options)(function)
    _notice.kernels.add(compiled)
    return cast(Function, compiled)


class _Notice(event.Listener):
    """Explains the first wait for a hand-written kernel."""

    def __init__(self) -> None:
        self.kernels: set[Any] = set()
        self._given = False

    def on_start(self, event: Any) -> None:
        if not self._given and event.data["dispatcher"] in self.kernels:
            self._given = True
            note("Compiling: a few seconds, the first time only.")

    def on_end(self, event: Any) -> None:
        pass


_notice = _Notice()
event.register("numba:compile", _notice)  # type: ignore[no-untyped-call]
