"""Spans: views of an array as a pointer and a length.

Unlike Numba's slices, spans count no references and do not wrap negative indices, so they cost
nothing in an inner loop. They are bounds-checked whenever Numba's own arrays are. A span does not
keep its array alive: make spans only of a kernel's arguments.
"""

import operator
from typing import Any, cast

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from topicsmith.numerics.declare import Emitter, operation

INDEX = ir.IntType(64)

Span = Any  # exists only inside compiled code


class SpanType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"span({dtype})")


@register_model(SpanType)
class _SpanModel(models.StructModel):
    def __init__(self, manager: Any, kind: SpanType) -> None:
        members = [("data", types.CPointer(kind.dtype)), ("length", types.int64)]
        super().__init__(manager, kind, members)


def as_index(context: Any, builder: Any, sig: Any, args: Any, position: int) -> Any:
    """One of an operation's integer arguments, widened to 64 bits."""
    return context.cast(builder, args[position], sig.args[position], types.int64)


def address(context: Any, builder: Any, view: Any, index: Any, extent: Any = 1) -> Any:
    """A pointer to `extent` items of a span, starting at `index`."""
    if context.enable_boundscheck or cast(Any, config).BOUNDSCHECK:
        extent = INDEX(extent) if isinstance(extent, int) else extent
        room = builder.sub(builder.extract_value(view, 1), extent)
        cgutils.do_boundscheck(context, builder, index, builder.add(room, INDEX(1)))
    return builder.gep(builder.extract_value(view, 0), [index], inbounds=True)


@operation
def span(array: Any) -> tuple[Any, Emitter]:
    """All of a contiguous array, flattened."""
    if array.layout != "C":
        raise TypeError(f"a span needs a contiguous array, not {array}")

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        source = context.make_array(array)(context, builder, args[0])
        return cgutils.make_anonymous_struct(builder, [source.data, source.nitems])

    return SpanType(array.dtype), emit


@operation
def part(view: Any, start: Any, length: Any) -> tuple[Any, Emitter]:
    """`view[start : start + length]`."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        first, count = (as_index(context, builder, sig, args, n) for n in (1, 2))
        data = address(context, builder, args[0], first, count)
        return cgutils.make_anonymous_struct(builder, [data, count])

    return view, emit


@operation
def row(view: Any, number: Any, width: Any) -> tuple[Any, Emitter]:
    """One row of a span that holds a table `width` wide."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        index, count = (as_index(context, builder, sig, args, n) for n in (1, 2))
        data = address(context, builder, args[0], builder.mul(index, count), count)
        return cgutils.make_anonymous_struct(builder, [data, count])

    return view, emit


@operation
def choose(condition: Any, chosen: Any, otherwise: Any) -> tuple[Any, Emitter]:
    """`chosen if condition else otherwise`, without a branch to mispredict."""
    result = chosen if chosen == otherwise else types.int64

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        first, second = (context.cast(builder, args[n], sig.args[n], result) for n in (1, 2))
        selected = builder.select(args[0], first, second)
        selected.set_metadata("unpredictable", builder.module.add_metadata([]))
        return selected

    return result, emit


def _prefetching(to_write: bool) -> tuple[Any, Emitter]:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        index = as_index(context, builder, sig, args, 1)
        target = builder.gep(builder.extract_value(args[0], 0), [index])
        word = cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        keep_in_every_cache, data = word(3), word(1)
        pointer = builder.bitcast(target, cgutils.voidptr_t)
        builder.call(hint, [pointer, word(int(to_write)), keep_in_every_cache, data])
        return context.get_dummy_value()

    return types.none, emit


@operation
def prefetch(view: Any, index: Any) -> tuple[Any, Emitter]:
    """Ask for the cache line of `view[index]`. Harmless outside the span."""
    return _prefetching(to_write=False)


@operation
def claim(view: Any, index: Any) -> tuple[Any, Emitter]:
    """Like `prefetch`, but take the line from other cores, ready to write it."""
    return _prefetching(to_write=True)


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
