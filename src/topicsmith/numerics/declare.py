"""Declaring kernels, and the steps that they call: as LLVM instructions, or in Python."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import intrinsic

from topicsmith.numerics.keeping import keep_compiled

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
    """Compile a hand-written function on first use, to run without the interpreter's lock."""
    compiled = njit(nogil=True, error_model="numpy")(function)
    keep_compiled(compiled, "numerical routines")
    return cast(Function, compiled)
