"""What makes generated lines read well: none that is useless, and none that is too long."""

import re
from collections import Counter
from collections.abc import Sequence

LINE_LENGTH = 100

_INDENT = "    "
_NAME = re.compile(r"[A-Za-z_]\w*")
_ASSIGNMENT = re.compile(r"( *)(\w+) = ([^=#]*|.* == [^#]*)")
_CALLED = re.compile(r"(\w+)\(")
_WITHOUT_EFFECT = {"float32", "float64", "int", "len", "part", "readable", "row"}
_STATEMENT = re.compile(r"( *)(for .* in |(?:el)?if |while |return |.* [-+*/&|]?= |)(.*?)(:?)")
_ITEM_OF_CALL = re.compile(r"(\w+)\((.*?)\)(\[.*)")
# Where an expression may be broken, weakest first.
_JOINTS = (", ",), (" if ", " else "), (" or ",), (" and ",), (" + ", " - "), (" * ", " / ", " // ")


def without_unread(lines: Sequence[str]) -> list[str]:
    """A function's body, without the assignments to names that it never reads."""
    targets = [_ASSIGNMENT.fullmatch(line) for line in lines]
    mentions = Counter(_NAME.findall("\n".join(line.partition("#")[0] for line in lines)))
    mentions.subtract(found[2] for found in targets if found)
    kept: list[str] = []
    for line, found, following in zip(lines, targets, [*lines[1:], ""], strict=True):
        if not found or mentions[found[2]]:
            kept.append(line)
        elif set(_CALLED.findall(found[3])) - _WITHOUT_EFFECT:
            kept.append(found[1] + found[3])
        elif kept and kept[-1].endswith(":") and not following.startswith(found[1]):
            kept.append(f"{found[1]}pass")
    return kept if kept == list(lines) else without_unread(kept)


def laid_out(line: str) -> str:
    """One statement, on as many lines as it needs, and without brackets around its whole value."""
    if "#" in line or (len(line) <= LINE_LENGTH and "= (" not in line):
        return line
    found = _STATEMENT.fullmatch(line)
    assert found is not None
    indent, opening, value, closing = found.groups()
    if _opening_of_last(value) == 0:
        value = value[1:-1]
    if len(whole := f"{indent}{opening}{value}{closing}") <= LINE_LENGTH:
        return whole
    if len(indent + opening) >= LINE_LENGTH and (target := _ITEM_OF_CALL.fullmatch(whole.strip())):
        return bracketed(target[1], f"{target[2]},", target[3], indent)
    start = _opening_of_last(value)
    if start > 0 and value[:start].isidentifier():
        return bracketed(opening + value[:start], f"{value[start + 1 : -1]},", closing, indent)
    return bracketed(opening, value, closing, indent) if opening else line


def bracketed(before: str, inside: str, after: str, indent: str = "") -> str:
    """`before(inside)after`, with lines of its own for what is inside."""
    return "\n".join(
        [f"{indent}{before}(", *_filled(inside, indent + _INDENT), f"{indent}){after}"]
    )


def _filled(text: str, indent: str) -> list[str]:
    """An expression, broken at its weakest joints."""
    if len(indent + text) <= LINE_LENGTH:
        return [indent + text]
    pieces = next((found for joints in _JOINTS if len(found := _split(text, joints)) > 1), None)
    if pieces is None:
        item = text.removesuffix(",")
        if (start := _opening_of_last(item)) < 0:
            return [indent + text]
        return bracketed(item[:start], item[start + 1 : -1], text[len(item) :], indent).split("\n")
    lines = _filled(pieces[0], indent)
    for piece in pieces[1:]:
        if len(longer := f"{lines[-1]} {piece}") <= LINE_LENGTH:
            lines[-1] = longer
        else:
            lines += _filled(piece, indent)
    return lines


def _split(text: str, joints: tuple[str, ...]) -> list[str]:
    """At these joints outside any brackets: after a comma, and before an operator."""
    pieces, start, depth = [], 0, 0
    for at, character in enumerate(text):
        depth += (character in "([") - (character in ")]")
        if depth == 0 and at > 1 and text.startswith(joints, at):
            end = at + (character == ",")
            pieces.append(text[start:end])
            start = end + 1
    return [*pieces, text[start:]]


def _opening_of_last(text: str) -> int:
    """Where the round bracket that ends the text was opened; -1 if it ends otherwise."""
    depth = 0
    for at in reversed(range(len(text) if text.endswith(")") else 0)):
        depth += (text[at] == ")") - (text[at] == "(")
        if depth == 0:
            return at
    return -1
