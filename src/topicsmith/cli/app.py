"""The application that commands register with."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from cyclopts import App, Group, Parameter

import topicsmith as ts
from topicsmith.cli.help import COMMANDS, EXAMPLE, Formatter
from topicsmith.cli.options import Output
from topicsmith.notes import quiet

_GROUPS = {title: Group(title, sort_key=place) for place, title in enumerate(COMMANDS)}

app = App(
    name="topicsmith",
    help=f"Find topics, events, anomalies and experts in a pile of text.\n\n{EXAMPLE}",
    help_format="plaintext",
    help_formatter=Formatter(),
    group_commands=Group("About", sort_key=len(_GROUPS)),
    version=ts.__version__,
    default_parameter=Parameter(negative=()),
    suppress_keyboard_interrupt=False,
)


def command(run: Callable[..., None]) -> Callable[..., None]:
    """Register a command that `COMMANDS` lists. Its `output` says whether it runs quietly."""

    @wraps(run)
    def obeying(*arguments: Any, output: Output = Output(), **options: Any) -> None:
        with quiet(output.quiet):
            run(*arguments, output=output, **options)

    name = run.__name__.replace("_", "-")
    [title] = (title for title, names in COMMANDS.items() if name in names)
    return app.command(obeying, group=_GROUPS[title], sort_key=COMMANDS[title].index(name))
