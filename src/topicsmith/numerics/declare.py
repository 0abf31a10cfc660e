"""Declaring kernels, and the steps that they call: as LLVM instructions, or in Python."""

from collections.abc import Callable
from functools import partial, wraps
from importlib import import_module
from inspect import signature
from typing import TYPE_CHECKING, Any, TypeVar, cast

from topicsmith.deferred import DeferredModule
from topicsmith.numerics.deferred import DeferredFunction
from topicsmith.numerics.keeping import Kernel

_KINDS = "topicsmith.numerics.kinds"
if TYPE_CHECKING:
    from topicsmith.numerics import kinds as kinds
else:
    kinds = DeferredModule(_KINDS)

# What Numba calls to emit the instructions: (context, builder, signature, arguments) -> value.
Emitter = Callable[[Any, Any, Any, Any], Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a hand-written function on first use, to run without the interpreter's lock."""
    return cast(Function, Kernel(function, compiled))


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function to be pasted into kernels. It cannot be called from Python."""
    return step(function, forceinline=True)


def step(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile a function for kernels to call, with these options of Numba's."""
    options |= {"no_cpython_wrapper": True}
    return cast(Callable[..., Any], DeferredFunction(function, partial(compiled, **options)))


def operation(describe: Callable[..., tuple[Any, Emitter]]) -> Callable[..., Any]:
    """Make a kernel operation from a function of argument types giving (result type, emitter).

    The instructions are pasted at each use, which compiles far sooner than a jitted helper.
    """
    return cast(Callable[..., Any], DeferredFunction(describe, _intrinsic))


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Numba's dispatcher for a function."""
    from numba import njit

    import_module(_KINDS)
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return njit(**options)(function)


def _intrinsic(describe: Callable[..., tuple[Any, Emitter]]) -> Any:
    from numba.extending import intrinsic

    @wraps(describe)
    def typer(_context: Any, *arguments: Any) -> tuple[Any, Emitter]:
        result, emit = describe(*arguments)
        return result(*arguments), emit

    declared = signature(describe)
    leading = next(iter(signature(typer, follow_wrapped=False).parameters.values()))
    cast(Any, typer).__signature__ = declared.replace(
        parameters=[leading, *declared.parameters.values()]
    )
    return intrinsic(typer)
