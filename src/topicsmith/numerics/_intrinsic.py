"""A short way to declare an operation as LLVM instructions."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any, cast

from numba.extending import intrinsic

# What Numba calls to emit the instructions: (context, builder, signature, arguments) -> value.
Emitter = Callable[[Any, Any, Any, Any], Any]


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
