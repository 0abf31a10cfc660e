"""Integer expressions: sizes and computed indices."""

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from topicsmith.script.source import Place

LARGEST = 2**31 - 1

_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass(frozen=True)
class Name:
    text: str
    place: Place


@dataclass(frozen=True)
class Operation:
    """`left symbol right`, or with the symbol "if", `chosen if condition else otherwise`."""

    symbol: str
    operands: tuple["Expression", ...]
    depth: int


Expression = int | Name | Operation


def names_in(expression: Expression) -> Iterator[Name]:
    if isinstance(expression, Name):
        yield expression
    elif isinstance(expression, Operation):
        for operand in expression.operands:
            yield from names_in(operand)


def evaluate(expression: Expression, values: Mapping[str, Any]) -> Any:
    """The value, for numbers or broadcasting arrays. Raises OverflowError past `LARGEST`."""
    if isinstance(expression, Operation):
        operands = [evaluate(operand, values) for operand in expression.operands]
        if expression.symbol == "if":
            result = np.where(operands[1], operands[0], operands[2])
        else:
            result = (_ARITHMETIC | _COMPARISONS)[expression.symbol](*operands)
    else:
        result = values[expression.text] if isinstance(expression, Name) else expression
    if np.max(np.abs(result)) > LARGEST:
        raise OverflowError
    return np.asarray(result, dtype=np.int64)


def as_python(
    expression: Expression, rename: Callable[[str], str] = str, as_test: bool = False
) -> str:
    """Python for the expression, rebuilt from its tree rather than copied from the script."""

    def write(part: Expression, nested: bool = True, as_test: bool = False) -> str:
        if not isinstance(part, Operation):
            return rename(part.text) if isinstance(part, Name) else str(part)
        if part.symbol == "if":
            chosen, condition, otherwise = part.operands
            text = f"{write(chosen)} if {write(condition, as_test=True)} else {write(otherwise)}"
        else:
            text = f" {part.symbol} ".join(map(write, part.operands))
        if part.symbol in _COMPARISONS:
            return text if as_test else f"int({text})"
        return f"({text})" if nested else text

    return write(expression, nested=as_test, as_test=as_test)
