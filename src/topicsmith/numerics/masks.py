"""Comparing many numbers at once, with one bit of the answer for each."""

from typing import Any

from topicsmith.numerics.declare import Emitter, operation
from topicsmith.numerics.deferred import cgutils, ir, types
from topicsmith.numerics.emitting import as_index, read_lanes, spread

MASK_BITS = 64
SEARCHED = 32


@operation
def differing(first: Any, first_index: Any, second: Any, second_index: Any) -> tuple[Any, Emitter]:
    """Which of MASK_BITS items differ between two spans, each read from its index."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        left, right = (read_lanes(context, builder, sig, args, MASK_BITS, n) for n in (0, 2))
        return builder.bitcast(builder.icmp_unsigned("!=", left, right), cgutils.intp_t)

    return types.int64, emit


@operation
def within(view: Any, index: Any, low: Any, high: Any) -> tuple[Any, Emitter]:
    """Which of MASK_BITS unsigned items, from `index` on, are in `range(low, high)`."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        items = read_lanes(context, builder, sig, args, MASK_BITS)
        least, limit = (
            spread(builder, context.cast(builder, args[n], sig.args[n], view.dtype), MASK_BITS)
            for n in (2, 3)
        )
        inside = builder.icmp_unsigned("<", builder.sub(items, least), builder.sub(limit, least))
        return builder.bitcast(inside, cgutils.intp_t)

    return types.int64, emit


@operation
def first_equal(view: Any, index: Any, value: Any) -> tuple[Any, Emitter]:
    """The first of SEARCHED integers from `index` on that equals `value`, or else SEARCHED."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        items = read_lanes(context, builder, sig, args, SEARCHED)
        wanted = spread(builder, context.cast(builder, args[2], sig.args[2], view.dtype), SEARCHED)
        bits = builder.bitcast(builder.icmp_unsigned("==", items, wanted), ir.IntType(SEARCHED))
        return builder.zext(builder.cttz(bits, cgutils.false_bit), cgutils.intp_t)

    return types.int64, emit


@operation
def reaching(value: Any, limit: Any) -> tuple[Any, Emitter]:
    """Which lanes of one vector are no less than those of another."""

    def emit(_context: Any, builder: Any, _sig: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">=", *args), ir.IntType(value.lanes))
        return builder.zext(bits, cgutils.intp_t)

    return types.int64, emit


@operation
def lowest_bit(bits: Any) -> tuple[Any, Emitter]:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return builder.cttz(as_index(context, builder, sig, args, 0), cgutils.false_bit)

    return types.int64, emit
