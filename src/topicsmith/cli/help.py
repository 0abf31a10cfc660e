"""What `--help` shows, and what is said about arguments that cannot be parsed."""

from typing import Any

from cyclopts import CycloptsError, MissingArgumentError, UnusedCliTokensError
from cyclopts.help import DefaultFormatter

EXAMPLE = """\
For example:
  topicsmith fit posts.csv --out posts.topics --report posts.html
  topicsmith label posts.topics posts.csv --out labels.csv

Each command has its own --help."""


class Formatter(DefaultFormatter):
    """Leaves out the docstrings' line breaks, and the default of a flag."""

    def __call__(self, console: Any, options: Any, panel: Any) -> None:
        for entry in panel.entries:
            text = entry.description.primary_renderable
            text.plain = " ".join(text.plain.split())
        entries = [e.copy(default=None) if e.type is bool else e for e in panel.entries]
        super().__call__(console, options, panel.copy(entries=entries))


def complaint(error: CycloptsError) -> str:
    called = " ".join(["topicsmith", *(error.command_chain or ())])
    cause = str(error)
    if isinstance(error, MissingArgumentError) and error.argument and error.keyword is None:
        cause = f"`{called}` needs {error.argument.name}."
    elif isinstance(error, UnusedCliTokensError) and error.unused_tokens:
        cause = (
            f"`{error.unused_tokens[0]}` is an argument too many. "
            "Put quotes around a value with spaces, or a pattern such as '*.csv'."
        )
    return f"Error: {cause}\nSee `{called} --help`."
