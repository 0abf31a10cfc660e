"""A script's text, and errors that point into it."""

from dataclasses import dataclass

from topicsmith.errors import ScriptError


@dataclass(frozen=True)
class Place:
    """A stretch of one line. Lines and columns count from 1."""

    line: int
    column: int
    length: int = 1


@dataclass(frozen=True)
class Source:
    text: str
    label: str = "script"

    def error(self, place: Place, cause: str, remedy: str = "") -> ScriptError:
        lines = self.text.split("\n")
        line = lines[place.line - 1].replace("\t", " ").rstrip() if place.line <= len(lines) else ""
        shown = line.lstrip()
        indent = max(0, place.column - 1 - (len(line) - len(shown)))
        message = (
            f"{self.label}, line {place.line}, column {place.column}: {cause}\n\n"
            f"    {shown[:200]}\n    {' ' * min(indent, 200)}{'^' * min(place.length, 200)}\n"
            f"{remedy.strip()}"
        )
        return ScriptError(message.rstrip(), place.line, place.column)
