"""What a command is declared with, free of Cyclopts, for which `app.py` translates it."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from topicsmith.notes import quiet

Options = TypeVar("Options", bound=type)


class Parameter:
    """The settings of Cyclopts's `Parameter`: in an annotation, or on a dataclass of options."""

    def __init__(self, **settings: Any) -> None:
        self.settings = settings

    def __call__(self, options: Options) -> Options:
        options.parameter = self  # type: ignore[attr-defined]
        return options


def command(run: Callable[..., None]) -> Callable[..., None]:
    """A command's `output` says whether it runs quietly."""

    @wraps(run)
    def obeying(*arguments: Any, **options: Any) -> None:
        with quiet("output" in options and options["output"].quiet):
            run(*arguments, **options)

    return obeying
