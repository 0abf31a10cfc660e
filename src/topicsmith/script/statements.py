"""The lines of a script, as parsed."""

from dataclasses import dataclass

from topicsmith.script.expression import Expression, Name
from topicsmith.script.source import Place


@dataclass(frozen=True)
class LoopLine:
    """`for variables in over:` or `for variables in over(arguments):`."""

    place: Place
    variables: tuple[Name, ...]
    over: Name
    arguments: tuple[Expression, ...]


@dataclass(frozen=True)
class BranchLine:
    """`if test:`, or `else:` with no test."""

    place: Place
    test: Expression | None


@dataclass(frozen=True)
class Prior:
    """`| name[group] in labels`, or `~ family(name)`."""

    name: Name
    group: Name | None
    labels: Name | None
    family: Name | None = None


@dataclass(frozen=True)
class Unbounded:
    concentration: Name


@dataclass(frozen=True)
class AtMost:
    size: Name


@dataclass(frozen=True)
class DrawLine:
    place: Place
    inputs: tuple[Name, ...]
    node: Name
    law: Prior | Name | None  # a prior, `~ family`, or neither
    output: Name
    size: Expression | Unbounded | AtMost | None


@dataclass(frozen=True)
class FormulaLine:
    place: Place
    output: Name
    formula: Expression


@dataclass(frozen=True)
class ResponseLine:
    """`summary(variable) >> node ~ family >> column`."""

    place: Place
    summary: Name
    variable: Name
    node: Name
    family: Name
    column: Name


Statement = LoopLine | BranchLine | DrawLine | FormulaLine | ResponseLine


@dataclass(frozen=True)
class Script:
    name: str
    description: str
    statements: tuple[Statement, ...]
