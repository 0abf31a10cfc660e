"""Counters that threads share, and waiting on one without leaving compiled code."""

import sys
from typing import Any

from topicsmith.numerics.declare import Emitter, inlined, operation
from topicsmith.numerics.deferred import cgutils, ir, types
from topicsmith.numerics.emitting import address, as_index
from topicsmith.numerics.span import Span

_SPINS_BEFORE_YIELDING = 2000


@operation
def fetch_add(view: Any, index: Any, amount: Any) -> tuple[Any, Emitter]:
    """Add to an integer atomically, returning what it was."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        item = address(context, builder, args[0], as_index(context, builder, sig, args, 1))
        step = context.cast(builder, args[2], sig.args[2], view.dtype)
        return builder.atomic_rmw("add", item, step, "acq_rel")

    return view.dtype, emit


@operation
def _read_atomically(view: Any, index: Any) -> tuple[Any, Emitter]:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        item = address(context, builder, args[0], as_index(context, builder, sig, args, 1))
        return builder.load_atomic(item, "acquire", view.dtype.bitwidth // 8)

    return view.dtype, emit


@operation
def _yield_processor() -> tuple[Any, Emitter]:
    def emit(context: Any, builder: Any, _sig: Any, _args: Any) -> Any:
        name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
        kind = ir.FunctionType(cgutils.int32_t, [])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [])
        return context.get_dummy_value()

    return types.none, emit


@inlined
def wait_until(counters: Span, index: int, value: int) -> None:
    """Return once a counter has reached `value`. Waits last microseconds, too short to sleep."""
    spins = 0
    while _read_atomically(counters, index) < value:
        spins += 1
        if spins > _SPINS_BEFORE_YIELDING:
            _yield_processor()
