"""Grouping a script's lines by their indentation: into loops, and under `if` and `else`."""

from dataclasses import dataclass, field
from itertools import zip_longest

from topicsmith.script.expression import Name
from topicsmith.script.network import TEXT, Guard, Unit
from topicsmith.script.source import Source
from topicsmith.script.statements import (
    BranchLine,
    DrawLine,
    FormulaLine,
    LoopLine,
    ResponseLine,
    Script,
)

MAX_LOOPS = 8
MAX_LINES_IN_LOOP = 32
MAX_BRANCHES = 3
DEFAULT_REACH = {Unit.PAIRS: 15, Unit.SEGMENTS: 10}
_DISTINCT = "distinct"
_FORMS = {
    Unit.TOKENS: (1, "for word in text:"),
    Unit.PAIRS: (2, "for first, second in pairs(text, 15):"),
    Unit.SEGMENTS: (2, "for word, segment in segments(text, 10):"),
    Unit.NUMBERS: (1, "for place in numbers(lat, lon):"),
}


@dataclass
class Block:
    """A loop or, with no names, the lines before the first loop."""

    unit: Unit = Unit.DOCUMENT
    names: tuple[Name, ...] = ()
    columns: tuple[str, ...] = ()
    reach: int = 0
    distinct: bool = False
    lines: list[tuple[DrawLine | FormulaLine, Guard | None]] = field(default_factory=list)

    @property
    def emitted(self) -> list[str]:
        return [name.text for name in self.names[: 2 if self.unit is Unit.PAIRS else 1]]


def outline(source: Source, script: Script) -> tuple[list[Block], list[ResponseLine]]:
    """The blocks, the document's own first, and the responses."""
    blocks, responses = [Block()], []
    loop: LoopLine | None = None
    branch: tuple[BranchLine, Guard] | None = None
    for line, following in zip_longest(script.statements, script.statements[1:]):
        in_loop = loop is not None and line.place.column > loop.place.column
        in_branch = in_loop and branch is not None and line.place.column > branch[0].place.column
        if isinstance(line, LoopLine | ResponseLine) and in_loop:
            cause = (
                "loops cannot be nested." if isinstance(line, LoopLine) else "this is in a loop."
            )
            raise source.error(line.place, cause, "Line it up with the `for` above.")
        if isinstance(line, LoopLine):
            loop, branch = line, None
            blocks.append(_open_loop(source, line))
        elif isinstance(line, ResponseLine):
            loop = None
            responses.append(line)
        elif not in_loop and (len(blocks) > 1 or isinstance(line, BranchLine)):
            remedy = "Indent it under the `for`, or put a draw for the whole document first."
            raise source.error(line.place, "this line is outside any loop.", remedy)
        elif isinstance(line, BranchLine):
            branch = line, _guard(source, line, branch[1] if branch else None, in_branch)
            if following is None or following.place.column <= line.place.column:
                remedy = "Indent the draws that depend on it, or delete it."
                raise source.error(line.place, "nothing is indented under this line.", remedy)
        else:
            branch = branch if in_branch else None
            blocks[-1].lines.append((line, branch[1] if branch else None))
        tests = {guard.test for _, guard in blocks[-1].lines if guard}
        too_long = len(blocks[-1].lines) > MAX_LINES_IN_LOOP or len(responses) > MAX_LOOPS
        if len(blocks) > MAX_LOOPS + 1 or too_long or len(tests) > MAX_BRANCHES:
            cause = (
                f"a script may have {MAX_LOOPS} loops, each with at most {MAX_LINES_IN_LOOP} "
                f"lines and {MAX_BRANCHES} `if`s."
            )
            raise source.error(line.place, cause)
    return blocks, responses


def _guard(source: Source, line: BranchLine, before: Guard | None, nested: bool) -> Guard:
    if nested:
        remedy = "Compute an index from both conditions, and test that."
        raise source.error(line.place, "an `if` cannot be inside another.", remedy)
    if line.test is not None:
        return Guard(line.test, True)
    if before is None or not before.holds:
        raise source.error(line.place, "this `else` follows no `if`.", "Put it right after one.")
    return Guard(before.test, False)


def _open_loop(source: Source, line: LoopLine) -> Block:
    units = {_DISTINCT if unit is Unit.TOKENS else str(unit): unit for unit in _FORMS}
    if line.arguments and line.over.text not in units:
        remedy = f"Choose from: {', '.join(units)}."
        raise source.error(
            line.over.place, f"there is no loop over `{line.over.text}(...)`.", remedy
        )
    unit = units[line.over.text] if line.arguments else Unit.TOKENS
    arguments = list(line.arguments or [line.over])
    reach = DEFAULT_REACH.get(unit, 0)
    if reach and isinstance(last := arguments[-1], int) and 1 <= last <= 10_000:
        reach, arguments = last, arguments[:-1]
    columns = tuple(item.text for item in arguments if isinstance(item, Name))
    n_variables, form = _FORMS[unit]
    well_formed = len(columns) == len(arguments) and (len(columns) == 1 or unit is Unit.NUMBERS)
    if len(line.variables) != n_variables or not well_formed:
        raise source.error(line.place, "this loop is not well formed.", f"Write it like `{form}`")
    if unit is Unit.NUMBERS and TEXT in columns:
        cause = f"`{TEXT}` holds words, not numbers."
        raise source.error(line.place, cause, f"Write it like `{form}`")
    distinct = bool(line.arguments) and line.over.text == _DISTINCT
    return Block(unit, line.variables, columns, reach, distinct)
