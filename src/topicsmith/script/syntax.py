"""Script text to statements, with a plain explanation when that fails."""

import re
from functools import cache
from inspect import cleandoc
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken, v_args

from topicsmith.script.expression import Expression, Name, Operation
from topicsmith.script.source import Place, Source
from topicsmith.script.statements import (
    AtMost,
    BranchLine,
    DrawLine,
    FormulaLine,
    LoopLine,
    Prior,
    ResponseLine,
    Script,
    Statement,
    Unbounded,
)

MAX_CHARACTERS = 20_000
MAX_DEPTH = 30

_GRAMMAR = r'''
start: _NL? [title] [docstring] (_statement _NL)*
title: _MODEL NAME _NL
docstring: DOCSTRING _NL
_statement: loop | draw | formula | branch | otherwise | response

loop: FOR inputs _IN NAME [_OPEN arguments _CLOSE] _COLON
arguments: atom (_COMMA atom)*
branch: IF comparison _COLON
otherwise: ELSE _COLON
draw: inputs ARROW NAME [_BAR prior | family | shaped] ARROW NAME [_COLON size]
response: NAME _OPEN NAME _CLOSE ARROW NAME family ARROW NAME
inputs: (NAME (_COMMA NAME)*)?
prior: NAME [_OPEN_SQUARE NAME _CLOSE_SQUARE] [_IN NAME]
family: _TILDE NAME
shaped: _TILDE NAME _OPEN NAME _CLOSE
?size: expression | _UNBOUNDED _OPEN NAME _CLOSE -> unbounded
    | _AT_MOST _OPEN NAME _CLOSE -> at_most
formula: NAME _EQUALS expression

?expression: comparison | comparison IF comparison ELSE expression -> choice
?comparison: sum | sum COMPARE sum -> binary
?sum: product | sum ADD product -> binary
?product: atom | product TIMES atom -> binary
?atom: NUMBER -> number | NAME -> name | _OPEN expression _CLOSE

_MODEL: "model"
FOR: "for"
_IN: "in"
IF: "if"
ELSE: "else"
_UNBOUNDED: "unbounded"
_AT_MOST.2: /at_most(?=[^\S\n]*\()/
_TILDE: "~"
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
    "ELSE": "`else`",
    "_TILDE": "`~`",
    "_OPEN": "`(`",
    "_CLOSE": "`)`",
    "_CLOSE_SQUARE": "`]`",
    "ADD": "an operator",
    "_NL": "the end of the line",
}
_FORMS = (
    "A line is `for word in text:`, `inputs >> node | prior >> output : size` "
    "or `name = expression`."
)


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

    def loop(
        self, keyword: Token, names: tuple[Name, ...], over: Token, arguments: Any
    ) -> LoopLine:
        return LoopLine(_place(keyword), names, _name(over), arguments or ())

    def arguments(self, *items: Expression) -> tuple[Expression, ...]:
        return items

    def branch(self, keyword: Token, test: Expression) -> BranchLine:
        return BranchLine(_place(keyword), test)

    def otherwise(self, keyword: Token) -> BranchLine:
        return BranchLine(_place(keyword), None)

    def inputs(self, *names: Token) -> tuple[Name, ...]:
        return tuple(map(_name, names))

    def prior(self, name: Token, *more: Token | None) -> Prior:
        group, labels = (_name(token) if token else None for token in more)
        return Prior(_name(name), group, labels)

    def family(self, name: Token) -> Name:
        return _name(name)

    def shaped(self, family: Token, prior: Token) -> Prior:
        return Prior(_name(prior), None, None, _name(family))

    def at_most(self, size: Token) -> AtMost:
        return AtMost(_name(size))

    def unbounded(self, concentration: Token) -> Unbounded:
        return Unbounded(_name(concentration))

    def draw(self, *parts: Any) -> DrawLine:
        inputs, arrow, node, law, _, output, size = parts
        place = inputs[0].place if inputs else _place(arrow)
        return DrawLine(place, inputs, _name(node), law, _name(output), size)

    def response(self, *parts: Any) -> ResponseLine:
        summary, variable, _, node, family, _, column = parts
        names = _name(summary), _name(variable), _name(node), family, _name(column)
        return ResponseLine(_place(summary), *names)

    def formula(self, output: Token, formula: Expression) -> FormulaLine:
        return FormulaLine(_place(output), _name(output), formula)

    def choice(self, *parts: Any) -> Operation:
        chosen, keyword, condition, _, otherwise = parts
        return _operation(keyword, chosen, condition, otherwise)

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
