"""A vector of eight float32 lanes for Numba, in processor-independent LLVM instructions.

The lane count and the order of every sum are fixed and nothing is fused, so a result is the same
on every processor. Vectors support `+ - * /` with each other and with numbers, and `v[lane]`.
So do wide vectors, of twice the lanes, which serve loops over whole rows.
"""

from typing import Any

from topicsmith.numerics.declare import Emitter, kinds, operation
from topicsmith.numerics.deferred import cgutils, ir, types
from topicsmith.numerics.emitting import (
    address,
    as_index,
    as_vector,
    block,
    floats,
    integers,
    read_lanes,
    shuffle,
    spread,
)
from topicsmith.numerics.lanes import LANES as LANES
from topicsmith.numerics.lanes import WIDE as WIDE
from topicsmith.numerics.lanes import padded as padded

Vector = Any  # exists only inside compiled code


@operation
def splat(value: Any) -> tuple[Any, Emitter]:
    """`value` in every lane."""
    return kinds.vector, lambda context, builder, sig, args: as_vector(
        context, builder, sig, args, 0
    )


@operation
def splat_wide(value: Any) -> tuple[Any, Emitter]:
    return kinds.wide, lambda context, builder, sig, args: as_vector(context, builder, sig, args, 0)


def _loading(view: Any, kind: Any) -> tuple[Any, Emitter]:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        lanes = read_lanes(context, builder, sig, args, kind.lanes)
        if view.dtype == types.float32:
            return lanes
        convert = builder.sitofp if view.dtype.signed else builder.uitofp
        return convert(lanes, context.get_value_type(kind))

    return kind, emit


@operation
def load(view: Any, index: Any) -> tuple[Any, Emitter]:
    """`view[index : index + LANES]`, converted to float32."""
    return _loading(view, kinds.vector)


@operation
def load_wide(view: Any, index: Any) -> tuple[Any, Emitter]:
    return _loading(view, kinds.wide)


@operation
def store(view: Any, index: Any, value: Any) -> tuple[Any, Emitter]:
    """`view[index : index + LANES] = value`, for a span of float32."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        lanes = as_vector(context, builder, sig, args, 2)
        pointer, alignment = block(context, builder, sig, args, lanes.type.count)
        builder.store(lanes, pointer, align=alignment)
        return context.get_dummy_value()

    return types.none, emit


@operation
def store_whole(view: Any, index: Any, value: Any) -> tuple[Any, Emitter]:
    """Store lanes in a span of integers, dropping their fractions. Returns what was stored."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        pointer, alignment = block(context, builder, sig, args)
        whole = builder.fptosi(args[2], integers(0).type)
        narrow = ir.VectorType(context.get_data_type(view.dtype), LANES)
        builder.store(builder.trunc(whole, narrow), pointer, align=alignment)
        return builder.sitofp(whole, args[2].type)

    return kinds.vector, emit


def _copying(lanes: int) -> tuple[Any, Emitter]:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        pointer, alignment = block(context, builder, sig, (args[2], args[1]), lanes)
        builder.store(read_lanes(context, builder, sig, args, lanes), pointer, align=alignment)
        return context.get_dummy_value()

    return types.none, emit


@operation
def copy_lanes(source: Any, index: Any, target: Any) -> tuple[Any, Emitter]:
    """`target[index : index + LANES] = source[index : index + LANES]`, without conversion."""
    return _copying(LANES)


@operation
def copy_wide(source: Any, index: Any, target: Any) -> tuple[Any, Emitter]:
    return _copying(WIDE)


@operation
def gather(indices: Any, index: Any, view: Any) -> tuple[Any, Emitter]:
    """`view[indices[index : index + LANES]]`, for unsigned indices into a span of float32."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        first = as_index(context, builder, sig, args, 1)
        result = floats(0.0).type(ir.Undefined)
        for lane in range(LANES):
            where = address(context, builder, args[0], builder.add(first, cgutils.intp_t(lane)))
            item = address(
                context, builder, args[2], builder.zext(builder.load(where), cgutils.intp_t)
            )
            result = builder.insert_element(result, builder.load(item), cgutils.intp_t(lane))
        return result

    return kinds.vector, emit


@operation
def where_equal(first: Any, second: Any, value: Any) -> tuple[Any, Emitter]:
    """`value` in the lanes where `first == second`, zero in the others."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        left, right, kept = (as_vector(context, builder, sig, args, n) for n in range(3))
        return builder.select(builder.fcmp_ordered("==", left, right), kept, floats(0.0))

    return kinds.vector, emit


@operation
def at_most(value: Any, limit: Any) -> tuple[Any, Emitter]:
    """One in the lanes where `value <= limit`, zero in the others."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        below = builder.fcmp_ordered("<=", args[0], as_vector(context, builder, sig, args, 1))
        return builder.select(below, floats(1.0), floats(0.0))

    return kinds.vector, emit


@operation
def count_at_most(value: Any, limit: Any) -> tuple[Any, Emitter]:
    """How many lanes hold `limit` or less."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        below = builder.fcmp_ordered("<=", args[0], as_vector(context, builder, sig, args, 1))
        return builder.ctpop(
            builder.zext(builder.bitcast(below, ir.IntType(value.lanes)), cgutils.intp_t)
        )

    return types.int64, emit


@operation
def absolute(value: Any) -> tuple[Any, Emitter]:
    def emit(_context: Any, builder: Any, _sig: Any, args: Any) -> Any:
        magnitude = integers(2**31 - 1)
        return builder.bitcast(
            builder.and_(builder.bitcast(args[0], magnitude.type), magnitude), args[0].type
        )

    return kinds.vector, emit


@operation
def larger(first: Any, second: Any) -> tuple[Any, Emitter]:
    return kinds.vector, lambda _context, builder, _sig, args: _pick(builder, ">", *args)


@operation
def smaller(first: Any, second: Any) -> tuple[Any, Emitter]:
    return kinds.vector, lambda _context, builder, _sig, args: _pick(builder, "<", *args)


def _pick(builder: Any, comparison: str, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, first, second), first, second)


@operation
def accumulate(view: Any, index: Any, a: Any, x: Any, b: Any, y: Any) -> tuple[Any, Emitter]:
    """Add a x + b y, for float64 numbers a and b, to float64 `view[index : index + LANES]`.

    Returns the new sums. In float64 they can be kept up by differences without drifting.
    """

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        pointer, alignment = block(context, builder, sig, args)
        sums = builder.load(pointer, align=alignment)
        for factor, lanes in (args[2:4], args[4:6]):
            term = builder.fmul(spread(builder, factor), builder.fpext(lanes, sums.type))
            sums = builder.fadd(sums, term)
        builder.store(sums, pointer, align=alignment)
        return builder.fptrunc(sums, args[3].type)

    return kinds.vector, emit


@operation
def lane_sum(value: Any) -> tuple[Any, Emitter]:
    """The sum of all lanes."""

    def emit(_context: Any, builder: Any, _sig: Any, args: Any) -> Any:
        total = args[0]
        while total.type.count > 1:
            total = _halved(builder, total)
        return builder.extract_element(total, cgutils.intp_t(0))

    return types.float32, emit


@operation
def folded(value: Any) -> tuple[Any, Emitter]:
    """The sum of a wide vector's halves."""
    return kinds.vector, lambda _context, builder, _sig, args: _halved(builder, args[0])


def _halved(builder: Any, value: Any) -> Any:
    half = value.type.count // 2
    low, high = (shuffle(builder, value, value, list(range(n, n + half))) for n in (0, half))
    return builder.fadd(low, high)


@operation
def each_lane_sum(view: Any, index: Any) -> tuple[Any, Emitter]:
    """In lane j, the `lane_sum` of vector j of the LANES vectors stored from `index` on."""
    # Each step adds two shuffles of a pair of vectors; all but the first stay within halves.
    steps = (
        ([0, 1, 2, 3, 8, 9, 10, 11], 4),
        ([0, 1, 8, 9, 4, 5, 12, 13], 2),
        ([0, 2, 8, 10, 4, 6, 12, 14], 1),
    )

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        stored = read_lanes(context, builder, sig, args, LANES * LANES)
        rows = (range(LANES * j, LANES * (j + 1)) for j in (0, 4, 1, 5, 2, 6, 3, 7))
        sums = [shuffle(builder, stored, stored, list(lanes)) for lanes in rows]
        for low, apart in steps:
            high = [lane + apart for lane in low]
            sums = [
                builder.fadd(shuffle(builder, a, b, low), shuffle(builder, a, b, high))
                for a, b in zip(sums[::2], sums[1::2], strict=True)
            ]
        return sums[0]

    return kinds.vector, emit


@operation
def running_sum(value: Any) -> tuple[Any, Emitter]:
    """In each lane, the sum of that lane and those before it."""
    lanes, zero = range(value.lanes), value.lanes
    # The first two steps stay within each four lanes, where shuffles are cheapest. Each later
    # one adds the last lane of a group to all of the next.
    steps = [[lane - n if lane % 4 >= n else zero for lane in lanes] for n in (1, 2)]
    for group in (4, 8)[: value.lanes // LANES]:
        steps.append([lane - lane % group - 1 if lane & group else zero for lane in lanes])

    def emit(_context: Any, builder: Any, _sig: Any, args: Any) -> Any:
        total = args[0]
        for sources in steps:
            total = builder.fadd(total, shuffle(builder, total, total.type(0.0), sources))
        return total

    return value, emit
