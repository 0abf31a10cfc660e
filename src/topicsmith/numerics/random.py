"""Random numbers computed from a key and a position, so no draw depends on the order of work."""

from typing import Any

from llvmlite import ir
from numba import types

from topicsmith.numerics.declare import Emitter, operation
from topicsmith.numerics.span import INDEX, as_index

_GOLDEN = 0x9E3779B97F4A7C15
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))
_MANTISSA = 24


def _splitmix64(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    key, position = (as_index(context, builder, sig, args, n) for n in (0, 1))
    bits = builder.add(key, builder.mul(builder.add(position, INDEX(1)), INDEX(_GOLDEN)))
    for shift, multiplier in _ROUNDS:
        bits = builder.mul(builder.xor(bits, builder.lshr(bits, INDEX(shift))), INDEX(multiplier))
    return builder.xor(bits, builder.lshr(bits, INDEX(31)))


@operation
def random_bits(key: Any, position: Any) -> tuple[Any, Emitter]:
    """Output number `position` of SplitMix64 started at `key`; itself fit to be a key."""
    return types.int64, _splitmix64


@operation
def uniform(key: Any, position: Any) -> tuple[Any, Emitter]:
    """A float32 in [0, 1), from the top of `random_bits`."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        top = builder.lshr(_splitmix64(context, builder, sig, args), INDEX(64 - _MANTISSA))
        return builder.fmul(builder.sitofp(top, ir.FloatType()), ir.FloatType()(2.0**-_MANTISSA))

    return types.float32, emit
