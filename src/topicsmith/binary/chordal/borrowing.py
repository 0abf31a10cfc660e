"""Passing tuples of arrays between the steps of a kernel at no cost."""

from typing import Any

from topicsmith.numerics.declare import Emitter, operation
from topicsmith.numerics.deferred import types


@operation
def borrowed(arguments: Any) -> tuple[Any, Emitter]:
    """An array, or nested tuples of them, without owners. Use it only on a kernel's arguments.

    Numba would otherwise count a reference to every array, atomically, at each step.
    """

    def disown(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, value)
            array.meminfo, array.parent = array.meminfo.type(None), array.parent.type(None)
            return array._getvalue()
        for place, member in enumerate(getattr(kind, "types", ())):
            item = disown(context, builder, member, builder.extract_value(value, place))
            value = builder.insert_value(value, item, place)
        return value

    return arguments, lambda context, builder, _, args: disown(context, builder, arguments, args[0])
