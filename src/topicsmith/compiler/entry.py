"""The decorator of the generated functions that the engine calls."""

import ast
import inspect
from collections.abc import Callable
from typing import Any

from topicsmith.numerics.declare import compiled
from topicsmith.numerics.keeping import Kernel
from topicsmith.numerics.span import span


def entry(function: Callable[..., Any]) -> Kernel:
    """Compile a kernel that takes arrays, and sees them as spans. Its numbers are annotated."""
    return Kernel(function, _with_spans)


def _with_spans(function: Callable[..., Any]) -> Any:
    lines, first_line = inspect.getsourcelines(function)
    tree = ast.parse("".join(lines))
    (definition,) = tree.body
    assert isinstance(definition, ast.FunctionDef)
    arrays = [given.arg for given in definition.args.args if given.annotation is None]
    definition.body[1:1] = ast.parse("; ".join(f"{x} = span({x})" for x in arrays)).body
    definition.decorator_list = []
    code = compile(
        ast.increment_lineno(tree, first_line - 1), function.__code__.co_filename, "exec"
    )
    scope = function.__globals__ | {"span": span}
    exec(code, scope)
    return compiled(scope[function.__name__])
