"""Spans: views of an array as a pointer and a length.

Unlike Numba's slices, spans count no references and do not wrap negative indices, so they cost
nothing in an inner loop. They are bounds-checked whenever Numba's own arrays are. A span does not
keep its array alive: make spans only of a kernel's arguments.
"""

from typing import Any

from topicsmith.numerics.declare import Emitter, kinds, operation
from topicsmith.numerics.deferred import cgutils, ir, types
from topicsmith.numerics.emitting import address, as_index

Span = Any  # exists only inside compiled code


@operation
def span(array: Any) -> tuple[Any, Emitter]:
    """All of a contiguous array, flattened."""
    if array.layout != "C":
        raise TypeError(f"a span needs a contiguous array, not {array}")

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        source = context.make_array(array)(context, builder, args[0])
        return cgutils.make_anonymous_struct(builder, [source.data, source.nitems])

    return kinds.SpanType(array.dtype), emit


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
