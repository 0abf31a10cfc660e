"""The commands, a module each: their arguments, and the library calls that they make."""

from importlib import import_module

from topicsmith.cli.help import COMMANDS


def register(wanted: str | None = None) -> None:
    """Make the application know the command of this name; all of them if there is none such."""
    names = [name for group in COMMANDS.values() for name in group]
    for name in [wanted] if wanted in names else names:
        import_module(f"{__name__}.{name.replace('-', '_')}")
