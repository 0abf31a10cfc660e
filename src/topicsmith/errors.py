"""The errors that a user's input can cause, and help in wording them."""

import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real


class TopicsmithError(ValueError):
    """Bad input. The message names the cause and, where there is one, the remedy."""


class DataError(TopicsmithError):
    """Documents that cannot be read or used."""


class ScriptError(TopicsmithError):
    """A fault in a model script, at `line` and `column` (both from 1)."""

    def __init__(self, message: str, line: int = 1, column: int = 1) -> None:
        super().__init__(message)
        self.line = line
        self.column = column


class ModelFileError(TopicsmithError):
    """A model file that is missing, damaged or from a later version."""


class CheckpointError(TopicsmithError):
    """A checkpoint that is damaged, or is of another job or version."""


class ClusterError(TopicsmithError):
    """A cluster that cannot be reached, or cannot do the work."""


class LeftOutError(TopicsmithError, AttributeError):
    """A model of a large corpus was asked about its training documents, which it does not hold."""


class NotFittedError(TopicsmithError, AttributeError):
    """A model was asked for results before `fit`."""


def closest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` most likely misspells."""
    import difflib

    return next(iter(difflib.get_close_matches(name, list(known), n=1)), None)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence suggesting the closest known name, with a leading space, or nothing."""
    match = closest(name, known)
    return f" Did you mean `{match}`?" if match else ""


def listing(names: Iterable[object], most: int = 20) -> str:
    """Names joined by commas, cut short if there are many."""
    items = [str(name) for name in names]
    return ", ".join(items[:most]) + (", ..." if len(items) > most else "") or "none"


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    """`value` as an int, if it is a whole number within these bounds."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise TopicsmithError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    if most is not None and int(value) > most:
        raise TopicsmithError(f"{name} can be at most {most:,}, not {int(value):,}.")
    return int(value)


def real_number(name: str, value: object, least: float, most: float = math.inf) -> float:
    """`value` as a float, if it is a finite number in this range."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise TopicsmithError(f"{name} must be a number, not {value!r}.")
    if not least <= float(value) <= most:
        limits = f"{least:g} or more" if most == math.inf else f"from {least:g} to {most:g}"
        raise TopicsmithError(f"{name} must be {limits}, not {value!r}.")
    return float(value)


def one_of(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        hint = did_you_mean(str(value).lower(), choices)
        raise TopicsmithError(f"{name} is one of {listing(choices)}; not {value!r}.{hint}")
