"""What `--help` shows, and what is said about arguments that cannot be parsed."""

from typing import Any

from cyclopts import CycloptsError, MissingArgumentError, UnusedCliTokensError

# In the order that they are listed.
COMMANDS = {
    "Start here": ("demo", "fit", "topics", "label", "report"),
    "Read and refine a model": ("typical", "shares", "name", "update"),
    "Choose a model": ("models", "compare", "score", "explain"),
    "Events and anomalies": ("events", "anomalies"),
    "Experts": ("experts", "related", "coauthors", "tag"),
    "Word graphs and binary topics": ("graph", "hierarchy", "predict-words"),
}
EXAMPLE = """\
For example:
  topicsmith fit posts.csv --out posts.topics --report posts.html
  topicsmith label posts.topics posts.csv --out labels.csv

Each command has its own --help."""


class Formatter:
    """Leaves out the docstrings' line breaks, and the default of a flag."""

    def __call__(self, console: Any, options: Any, panel: Any) -> None:
        for entry in panel.entries:
            text = entry.description.primary_renderable
            text.plain = " ".join(text.plain.split())
        entries = [e.copy(default=None) if e.type is bool else e for e in panel.entries]
        _default_formatter()(console, options, panel.copy(entries=entries))

    def render_usage(self, console: Any, options: Any, usage: Any) -> None:
        _default_formatter().render_usage(console, options, usage)


def _default_formatter() -> Any:
    from cyclopts.help import DefaultFormatter  # only --help waits for it

    return DefaultFormatter()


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
