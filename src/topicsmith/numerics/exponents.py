"""Long products without underflow: a vector's lanes split into mantissa and power of two."""

from typing import Any

from topicsmith.numerics.declare import Emitter, kinds, operation
from topicsmith.numerics.emitting import integers

_BIAS, _MANTISSA_BITS = 127, 23


@operation
def mantissa(value: Any) -> tuple[Any, Emitter]:
    """Positive lanes scaled by powers of two into [1, 2)."""

    def emit(_context: Any, builder: Any, _sig: Any, args: Any) -> Any:
        low = integers(2**_MANTISSA_BITS - 1)
        bits = builder.and_(builder.bitcast(args[0], low.type), low)
        return builder.bitcast(builder.or_(bits, integers(_BIAS << _MANTISSA_BITS)), args[0].type)

    return kinds.vector, emit


@operation
def exponent(value: Any) -> tuple[Any, Emitter]:
    """The powers of two that `mantissa` takes out."""

    def emit(_context: Any, builder: Any, _sig: Any, args: Any) -> Any:
        shift = integers(_MANTISSA_BITS)
        biased = builder.lshr(builder.bitcast(args[0], shift.type), shift)
        return builder.sitofp(builder.sub(biased, integers(_BIAS)), args[0].type)

    return kinds.vector, emit


@operation
def power_of_two(value: Any) -> tuple[Any, Emitter]:
    """2 ** value, for whole numbers from -127 (which gives zero) to 127."""

    def emit(_context: Any, builder: Any, _sig: Any, args: Any) -> Any:
        bias = integers(_BIAS)
        biased = builder.add(builder.fptosi(args[0], bias.type), bias)
        return builder.bitcast(builder.shl(biased, integers(_MANTISSA_BITS)), args[0].type)

    return kinds.vector, emit
