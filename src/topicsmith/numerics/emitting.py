"""LLVM instructions that several operations share."""

from typing import Any

from topicsmith.deferred import DeferredModule
from topicsmith.numerics.deferred import cgutils, ir, types
from topicsmith.numerics.lanes import LANES

_config = DeferredModule("numba.core.config")


def as_index(context: Any, builder: Any, sig: Any, args: Any, position: int) -> Any:
    """One of an operation's integer arguments, widened to 64 bits."""
    return context.cast(builder, args[position], sig.args[position], types.int64)


def address(context: Any, builder: Any, view: Any, index: Any, extent: Any = 1) -> Any:
    """A pointer to `extent` items of a span, starting at `index`."""
    if context.enable_boundscheck or _config.BOUNDSCHECK:
        extent = index.type(extent) if isinstance(extent, int) else extent
        room = builder.sub(builder.extract_value(view, 1), extent)
        cgutils.do_boundscheck(context, builder, index, builder.add(room, index.type(1)))
    return builder.gep(builder.extract_value(view, 0), [index], inbounds=True)


def floats(value: float) -> Any:
    """A constant vector."""
    return ir.VectorType(ir.FloatType(), LANES)([value] * LANES)


def integers(value: int) -> Any:
    return ir.VectorType(cgutils.int32_t, LANES)([value] * LANES)


def shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(cgutils.int32_t, len(lanes))(lanes))


def spread(builder: Any, value: Any, lanes: int = LANES) -> Any:
    empty = ir.VectorType(value.type, lanes)(ir.Undefined)
    first = builder.insert_element(empty, value, cgutils.intp_t(0))
    return shuffle(builder, first, empty, [0] * lanes)


def as_vector(context: Any, builder: Any, sig: Any, args: Any, position: int) -> Any:
    """An argument, spread if it is a number to as many lanes as the operation's vectors have."""
    if hasattr(sig.args[position], "lanes"):
        return args[position]
    number = context.cast(builder, args[position], sig.args[position], types.float32)
    widths = (kind.lanes for kind in (*sig.args, sig.return_type) if hasattr(kind, "lanes"))
    return spread(builder, number, next(widths, LANES))


def block(
    context: Any, builder: Any, sig: Any, args: Any, lanes: int = LANES, at: int = 0
) -> tuple[Any, int]:
    """Pointer to, and alignment of, the lanes at the (span, index) from argument `at` on."""
    dtype = sig.args[at].dtype
    first = address(
        context, builder, args[at], as_index(context, builder, sig, args, at + 1), lanes
    )
    whole = ir.VectorType(context.get_data_type(dtype), lanes)
    return builder.bitcast(first, whole.as_pointer()), dtype.bitwidth // 8


def read_lanes(
    context: Any, builder: Any, sig: Any, args: Any, lanes: int = LANES, at: int = 0
) -> Any:
    pointer, alignment = block(context, builder, sig, args, lanes, at)
    return builder.load(pointer, align=alignment)
