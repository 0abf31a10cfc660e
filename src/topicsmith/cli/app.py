"""The commands as an application of Cyclopts's, which gives their help and explains mistakes."""

import sys
from collections.abc import Sequence
from dataclasses import is_dataclass
from typing import Annotated, Any, get_args, get_origin

from cyclopts import App, CycloptsError, Group, Parameter

import topicsmith as ts
from topicsmith.cli import declaring
from topicsmith.cli.commands import COMMANDS, find
from topicsmith.cli.help import EXAMPLE, Formatter, complaint


def run(arguments: Sequence[str]) -> None:
    try:
        app(arguments, result_action="return_value", print_error=False, exit_on_error=False)
    except CycloptsError as error:
        print(complaint(error), file=sys.stderr)
        sys.exit(2)


def _application() -> App:
    made = App(
        name="topicsmith",
        help=f"Find topics, events, anomalies and experts in a pile of text.\n\n{EXAMPLE}",
        help_format="plaintext",
        help_formatter=Formatter(),
        group_commands=Group("About", sort_key=len(COMMANDS)),
        version=ts.__version__,
        default_parameter=Parameter(negative=()),
        suppress_keyboard_interrupt=False,
    )
    for rank, (title, names) in enumerate(COMMANDS.items()):
        group = Group(title, sort_key=rank)
        for place, name in enumerate(names):
            made.command(_translated(find(name)), group=group, sort_key=place)
    return made


def _translated(declared: Any) -> Any:
    """The function or dataclass, changed to have Cyclopts's `Parameter`s in place of ours."""
    declared.__annotations__ = {name: _hint(x) for name, x in declared.__annotations__.items()}
    return declared


def _hint(hint: Any) -> Any:
    if get_origin(hint) is Annotated and isinstance(get_args(hint)[1], declaring.Parameter):
        kind, ours = get_args(hint)
        return Annotated[kind, Parameter(**ours.settings)]
    if isinstance(hint, type) and is_dataclass(hint):
        for kind in hint.__mro__[:-1]:
            _translated(kind)
        return Annotated[hint, Parameter(**hint.parameter.settings)]  # type: ignore[attr-defined]
    return hint


app = _application()
