"""Short loops that LLVM leaves rolled.

It would unroll a `range` eight times, and choosing among the leftover iterations costs more than
a loop over a few vectors does.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_model

from topicsmith.numerics.declare import Emitter, operation
from topicsmith.numerics.span import INDEX, as_index


class _StepsType(types.SimpleIteratorType):
    def __init__(self) -> None:
        super().__init__("steps", types.int64)


@register_model(_StepsType)
class _StepsModel(models.StructModel):
    def __init__(self, manager: Any, kind: _StepsType) -> None:
        counter = types.EphemeralPointer(types.int64)
        members = [("counter", counter), ("stop", types.int64), ("step", types.int64)]
        super().__init__(manager, kind, members)


@operation
def steps(stop: Any, step: Any) -> tuple[Any, Emitter]:
    """`range(0, stop, step)`, for a positive step."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        counter = cgutils.alloca_once_value(builder, INDEX(0))
        limits = [as_index(context, builder, sig, args, n) for n in (0, 1)]
        return cgutils.make_anonymous_struct(builder, [counter, *limits])

    return _StepsType(), emit


@lower_builtin("iternext", _StepsType)
@iternext_impl(RefType.UNTRACKED)
def _next(_context: Any, builder: Any, _sig: Any, args: Any, result: Any) -> None:
    counter, stop, step = (builder.extract_value(args[0], n) for n in range(3))
    index = builder.load(counter)
    result.set_valid(builder.icmp_signed("<", index, stop))
    result.yield_(index)
    # Empty assembly hides the next index, and so the number of iterations, from the optimiser.
    same = ir.FunctionType(INDEX, [INDEX])
    builder.store(builder.asm(same, "", "=r,0", [builder.add(index, step)], False), counter)
