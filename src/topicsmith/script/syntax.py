"""Script text to statements, with a plain explanation when that fails."""

import re
from dataclasses import dataclass
from functools import cache
from inspect import cleandoc
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken, v_args

from topicsmith.script.expression import Expression, Name, Operation
from topicsmith.script.source import Place, Source

MAX_CHARACTERS = 20_000
MAX_DEPTH = 30

_GRAMMAR = r'''
start: _NL? [title] [docstring] (_statement _NL)*
title: _MODEL NAME _NL
docstring: DOCSTRING _NL
_statement: loop | draw | formula

loop: FOR NAME _IN NAME _COLON
draw: inputs ARROW NAME [_BAR prior] ARROW NAME [_COLON expression]
inputs: (NAME (_COMMA NAME)*)?
prior: NAME [_OPEN_SQUARE NAME _CLOSE_SQUARE]
formula: NAME _EQUALS expression

?expression: comparison | comparison IF comparison _ELSE expression -> choice
?comparison: sum | sum COMPARE sum -> binary
?sum: product | sum ADD product -> binary
?product: atom | product TIMES atom -> binary
?atom: NUMBER -> number | NAME -> name | _OPEN expression _CLOSE

_MODEL: "model"
FOR: "for"
_IN: "in"
IF: "if"
_ELSE: "else"
ARROW.2: ">>"
COMPARE: /[=!<>]=|[<>]/
ADD: /[+-]/
TIMES: "*"
_EQUALS: "="
_BAR: "|"
_COLON: ":"
_COMMA: ","
_OPEN: "("
_CLOSE: ")"
_OPEN_SQUARE: "["
_CLOSE_SQUARE: "]"
NAME: /[A-Za-z][A-Za-z0-9_]*/
NUMBER: /[0-9]{1,10}/
DOCSTRING: /"""[\s\S]*?"""/
_NL: /(\n[^\S\n]*(#[^\n]*)?)+/
%ignore /[^\S\n]+/
%ignore /#[^\n]*/
'''

_DESCRIPTIONS = {
    "NAME": "a name",
    "NUMBER": "a whole number",
    "ARROW": "`>>`",
    "_BAR": "`|`",
    "_EQUALS": "`=`",
    "_COLON": "`:`",
    "_COMMA": "`,`",
    "_IN": "`in`",
    "_ELSE": "`else`",
    "_CLOSE": "`)`",
    "_CLOSE_SQUARE": "`]`",
    "ADD": "an operator",
    "_NL": "the end of the line",
}
_FORMS = (
    "A line is `for word in text:`, `inputs >> node | prior >> output : size` "
    "or `name = expression`."
)


@dataclass(frozen=True)
class LoopLine:
    place: Place
    variable: Name
    column: Name


@dataclass(frozen=True)
class DrawLine:
    place: Place
    inputs: tuple[Name, ...]
    node: Name
    prior: Name | None
    group: Name | None
    output: Name
    size: Expression | None


@dataclass(frozen=True)
class FormulaLine:
    place: Place
    output: Name
    formula: Expression


Statement = LoopLine | DrawLine | FormulaLine


@dataclass(frozen=True)
class Script:
    name: str
    description: str
    statements: tuple[Statement, ...]


class _TooDeepError(Exception):
    pass


def _place(token: Token) -> Place:
    return Place(token.line or 1, token.column or 1, len(token.split("\n")[0]) or 1)


def _name(token: Token) -> Name:
    return Name(str(token), _place(token))


def _operation(symbol: Token, *operands: Expression) -> Operation:
    depth = 1 + max(part.depth if isinstance(part, Operation) else 0 for part in operands)
    if depth > MAX_DEPTH:
        raise _TooDeepError(_place(symbol))
    return Operation(str(symbol), operands, depth)


@v_args(inline=True)
class _Builder(Transformer[Token, Script]):
    def start(self, title: str | None, description: str | None, *lines: Statement) -> Script:
        return Script(title or "model", description or "", lines)

    def title(self, name: Token) -> str:
        return str(name)

    def docstring(self, text: Token) -> str:
        return cleandoc(text[3:-3])

    def loop(self, keyword: Token, variable: Token, column: Token) -> LoopLine:
        return LoopLine(_place(keyword), _name(variable), _name(column))

    def inputs(self, *names: Token) -> tuple[Name, ...]:
        return tuple(map(_name, names))

    def prior(self, name: Token, group: Token | None) -> tuple[Name, Name | None]:
        return _name(name), _name(group) if group else None

    def draw(self, *parts: Any) -> DrawLine:
        inputs, arrow, node, prior, _, output, size = parts
        place = inputs[0].place if inputs else _place(arrow)
        prior_name, group = prior or (None, None)
        return DrawLine(place, inputs, _name(node), prior_name, group, _name(output), size)

    def formula(self, output: Token, formula: Expression) -> FormulaLine:
        return FormulaLine(_place(output), _name(output), formula)

    def choice(self, chosen: Expression, keyword: Token, *rest: Expression) -> Operation:
        return _operation(keyword, chosen, *rest)

    def binary(self, left: Expression, symbol: Token, right: Expression) -> Operation:
        return _operation(symbol, left, right)

    def number(self, digits: Token) -> int:
        return int(digits)

    def name(self, token: Token) -> Name:
        return _name(token)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Builder())


def parse(source: Source) -> Script:
    if len(source.text) > MAX_CHARACTERS:
        raise source.error(Place(1, 1), f"a script may have at most {MAX_CHARACTERS:,} characters.")
    try:
        script: Any = _parser().parse(source.text + "\n")
    except _TooDeepError as error:
        cause = f"this expression has more than {MAX_DEPTH} levels."
        raise source.error(error.args[0], cause, "Split it into named steps.") from None
    except UnexpectedToken as error:
        found = "the line ends too soon" if error.token.type in ("_NL", "$END") else None
        found = found or f"`{error.token.split()[0]}` does not belong here"
        wanted = [text for kind, text in _DESCRIPTIONS.items() if kind in error.accepts]
        cause = f"{found}; expected {' or '.join(wanted)}."
        raise source.error(_place(error.token), cause, _FORMS) from None
    except UnexpectedInput as error:
        character = source.text[error.pos_in_stream or 0]
        remedy = "Names use the letters A to Z, digits and `_`, and start with a letter."
        cause = f"{character!r} is not part of the language."
        place = Place(error.line, error.column)
        raise source.error(place, cause, remedy if re.match(r"\w", character) else _FORMS) from None
    assert isinstance(script, Script)
    return script
