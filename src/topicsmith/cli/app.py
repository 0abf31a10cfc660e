"""The application that commands register with."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from cyclopts import App, Parameter

import topicsmith as ts
from topicsmith.cli.options import Output
from topicsmith.notes import quiet

app = App(
    name="topicsmith",
    help="Find the topics in a pile of text.",
    help_format="plaintext",
    version=ts.__version__,
    default_parameter=Parameter(negative=()),
    suppress_keyboard_interrupt=False,
)


def command(sort_key: int) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Register a command, whose `output` says whether it runs quietly."""

    def register(run: Callable[..., None]) -> Callable[..., None]:
        @wraps(run)
        def obeying(*arguments: Any, output: Output = Output(), **options: Any) -> None:
            with quiet(output.quiet):
                run(*arguments, output=output, **options)

        return app.command(obeying, sort_key=sort_key)

    return register
