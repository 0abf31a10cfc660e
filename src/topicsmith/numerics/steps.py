"""Short loops that LLVM leaves rolled.

It would unroll a `range` eight times, and choosing among the leftover iterations costs more than
a loop over a few vectors does.
"""

from typing import Any

from topicsmith.numerics.declare import Emitter, kinds, operation
from topicsmith.numerics.deferred import cgutils
from topicsmith.numerics.emitting import as_index


@operation
def steps(stop: Any, step: Any) -> tuple[Any, Emitter]:
    """`range(0, stop, step)`, for a positive step."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        counter = cgutils.alloca_once_value(builder, cgutils.intp_t(0))
        limits = [as_index(context, builder, sig, args, n) for n in (0, 1)]
        return cgutils.make_anonymous_struct(builder, [counter, *limits])

    return kinds.StepsType(), emit
