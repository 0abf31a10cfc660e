"""Random numbers computed from a key and a position, so no draw depends on the order of work."""

from typing import Any

from topicsmith.numerics.declare import Emitter, kinds, operation
from topicsmith.numerics.deferred import ir, types
from topicsmith.numerics.emitting import as_index, read_lanes, spread
from topicsmith.numerics.lanes import LANES

_GOLDEN = 0x9E3779B97F4A7C15
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))
_MANTISSA = 24


def _splitmix64(builder: Any, key: Any, position: Any) -> Any:
    """For numbers, or for vectors of them."""
    whole = key.type
    bits = builder.add(key, builder.mul(builder.add(position, whole(1)), whole(_GOLDEN)))
    for shift, multiplier in _ROUNDS:
        bits = builder.mul(builder.xor(bits, builder.lshr(bits, whole(shift))), whole(multiplier))
    return builder.xor(bits, builder.lshr(bits, whole(31)))


def _fraction(builder: Any, bits: Any, whole: Any, real: Any) -> Any:
    top = builder.trunc(builder.lshr(bits, bits.type(64 - _MANTISSA)), whole)
    return builder.fmul(builder.sitofp(top, real), real(2.0**-_MANTISSA))


def _bits(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return _splitmix64(builder, *(as_index(context, builder, sig, args, n) for n in (0, 1)))


@operation
def random_bits(key: Any, position: Any) -> tuple[Any, Emitter]:
    """Output number `position` of SplitMix64 started at `key`; itself fit to be a key."""
    return types.int64, _bits


@operation
def uniform(key: Any, position: Any) -> tuple[Any, Emitter]:
    """A float32 in [0, 1), from the top of `random_bits`."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        bits = _bits(context, builder, sig, args)
        return _fraction(builder, bits, ir.IntType(32), ir.FloatType())

    return types.float32, emit


@operation
def uniforms(key: Any, starts: Any, index: Any, step: Any) -> tuple[Any, Emitter]:
    """In lane j, `uniform(key, starts[index + j] + step)`, for a span of int64."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        keys, onward = (spread(builder, as_index(context, builder, sig, args, n)) for n in (0, 3))
        positions = builder.add(read_lanes(context, builder, sig, args, at=1), onward)
        vectors = (ir.VectorType(item, LANES) for item in (ir.IntType(32), ir.FloatType()))
        return _fraction(builder, _splitmix64(builder, keys, positions), *vectors)

    return kinds.vector, emit
