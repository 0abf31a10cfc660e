"""Random numbers computed from a key and a position, so no draw depends on the order of work."""

from typing import Any

from llvmlite import ir
from numba import types

from topicsmith.numerics._intrinsic import Emitter, operation
from topicsmith.numerics.span import INDEX, as_index

_GOLDEN = 0x9E3779B97F4A7C15
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))
_MANTISSA = 24


@operation
def uniform(key: Any, position: Any) -> tuple[Any, Emitter]:
    """A float32 in [0, 1): output number `position` of SplitMix64 started at `key`."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        start, steps = (as_index(context, builder, sig, args, n) for n in (0, 1))
        bits = builder.add(start, builder.mul(steps, INDEX(_GOLDEN)))
        # SplitMix64's last shift changes only low bits, which are dropped here.
        for shift, multiplier in _ROUNDS:
            bits = builder.xor(bits, builder.lshr(bits, INDEX(shift)))
            bits = builder.mul(bits, INDEX(multiplier))
        top = builder.sitofp(builder.lshr(bits, INDEX(64 - _MANTISSA)), ir.FloatType())
        return builder.fmul(top, ir.FloatType()(2.0**-_MANTISSA))

    return types.float32, emit
