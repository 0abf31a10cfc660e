"""Standing in for Numba's modules and functions until something is compiled.

A run that finds all its kernels kept never imports Numba, which would be a third of a small job.
"""

from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import TYPE_CHECKING, Any, cast

from topicsmith.deferred import DeferredModule

if TYPE_CHECKING:
    from llvmlite import ir as ir
    from numba import types as types
    from numba.core import cgutils as cgutils
else:
    ir, types, cgutils = map(DeferredModule, ("llvmlite.ir", "numba.types", "numba.core.cgutils"))


class DeferredFunction:
    """To the kernels that call it, this is `declare(function)`, a function of Numba's."""

    def __init__(self, function: Any, declare: Callable[[Any], Any]) -> None:
        update_wrapper(cast(Any, self), function)
        self.function, self._declare = function, declare

    @cached_property
    def declared(self) -> Any:
        return self._declare(self.function)

    @cached_property
    def _numba_type_(self) -> Any:
        from numba.core.registry import cpu_target

        declared, context = self.declared, cpu_target.typing_context
        context.refresh()  # declaring has added to Numba's registries
        return context.resolve_value_type(declared)

    def __reduce__(self) -> str:
        return str(self.function.__qualname__)
