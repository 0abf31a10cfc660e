"""The types that we add to Numba, and what Python's operators do to them.

Importing this imports Numba, so only compiling does.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_model, type_callable

from topicsmith.numerics.emitting import address, as_index, as_vector
from topicsmith.numerics.lanes import LANES, WIDE


class SpanType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"span({dtype})")


@register_model(SpanType)
class _SpanModel(models.StructModel):
    def __init__(self, manager: Any, kind: SpanType) -> None:
        members = [("data", types.CPointer(kind.dtype)), ("length", types.int64)]
        super().__init__(manager, kind, members)


@type_callable(len)
def _type_len(_context: Any) -> Any:
    return lambda view: types.int64 if isinstance(view, SpanType) else None


@lower_builtin(len, SpanType)
def _len(_context: Any, builder: Any, _sig: Any, args: Any) -> Any:
    return builder.extract_value(args[0], 1)


@type_callable(operator.getitem)
def _type_getitem(_context: Any) -> Any:
    # Integers are read as 64-bit, so that index arithmetic has one type throughout.
    def typer(view: Any, index: Any) -> Any:
        if not isinstance(view, SpanType):
            return None
        return types.int64 if isinstance(view.dtype, types.Integer) else view.dtype

    return typer


@lower_builtin(operator.getitem, SpanType, types.Integer)
def _getitem(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    item = address(context, builder, args[0], as_index(context, builder, sig, args, 1))
    return context.cast(builder, builder.load(item), sig.args[0].dtype, sig.return_type)


@type_callable(operator.setitem)
def _type_setitem(_context: Any) -> Any:
    return lambda view, index, value: types.none if isinstance(view, SpanType) else None


@lower_builtin(operator.setitem, SpanType, types.Integer, types.Any)
def _setitem(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    item = address(context, builder, args[0], as_index(context, builder, sig, args, 1))
    builder.store(context.cast(builder, args[2], sig.args[2], sig.args[0].dtype), item)
    return context.get_dummy_value()


class VectorType(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(name=f"vector({lanes})")


vector, wide = VectorType(LANES), VectorType(WIDE)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.FloatType(), kind.lanes))


@type_callable(operator.getitem)
def _type_lane(_context: Any) -> Any:
    return lambda value, lane: types.float32 if isinstance(value, VectorType) else None


@lower_builtin(operator.getitem, VectorType, types.Integer)
def _lane(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    lane = builder.and_(
        as_index(context, builder, sig, args, 1), cgutils.intp_t(sig.args[0].lanes - 1)
    )
    return builder.extract_element(args[0], lane)


def _vector_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, VectorType)), None)


def _define_arithmetic(instruction: str, *functions: Any) -> None:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        left, right = (as_vector(context, builder, sig, args, n) for n in (0, 1))
        return getattr(builder, instruction)(left, right)

    def typing(_context: Any) -> Any:
        return lambda left, right: _vector_among(left, right)

    for function in functions:
        type_callable(function)(typing)
        for pair in (
            (VectorType, VectorType),
            (VectorType, types.Number),
            (types.Number, VectorType),
        ):
            lower_builtin(function, *pair)(emit)


_define_arithmetic("fadd", operator.add, operator.iadd)
_define_arithmetic("fsub", operator.sub, operator.isub)
_define_arithmetic("fmul", operator.mul, operator.imul)
_define_arithmetic("fdiv", operator.truediv, operator.itruediv)


class StepsType(types.SimpleIteratorType):
    def __init__(self) -> None:
        super().__init__("steps", types.int64)


@register_model(StepsType)
class _StepsModel(models.StructModel):
    def __init__(self, manager: Any, kind: StepsType) -> None:
        counter = types.EphemeralPointer(types.int64)
        members = [("counter", counter), ("stop", types.int64), ("step", types.int64)]
        super().__init__(manager, kind, members)


@lower_builtin("iternext", StepsType)
@iternext_impl(RefType.UNTRACKED)
def _next(_context: Any, builder: Any, _sig: Any, args: Any, result: Any) -> None:
    counter, stop, step = (builder.extract_value(args[0], n) for n in range(3))
    index = builder.load(counter)
    result.set_valid(builder.icmp_signed("<", index, stop))
    result.yield_(index)
    # Empty assembly hides the next index, and so the number of iterations, from the optimiser.
    same = ir.FunctionType(cgutils.intp_t, [cgutils.intp_t])
    builder.store(builder.asm(same, "", "=r,0", [builder.add(index, step)], False), counter)
